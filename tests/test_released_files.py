"""Files that commit 798c3bc wrote on the real pool open whole. Each `*-check.json` is what it made of them itself."""

import json
from pathlib import Path

import pytest

from condortop.actions.audit import parse_entry
from condortop.sources.recording.reader import RecordingReader
from support.declarations import CALLS, FACTS
from support.recordings import check

RELEASED = Path(__file__).parent / "samples" / "released"


@pytest.mark.parametrize("name", ["pool.ctr", "screen.ctr"])
def test_every_message_and_reply_of_a_recording_is_understood(name):
    reader = RecordingReader(str(RELEASED / name))
    frames = list(reader.frames())
    assert (reader.header["version"], reader.damage) == (1, None)
    reports = [each.message for frame in frames for each in frame.heard if "data" in each.message]
    assert {"processes", "slots", "logs", "pool_slots", "pool_jobs"} <= {each["fact"] for each in reports}
    for report in reports:
        FACTS[report["fact"]].read(report["data"])
    for reply in (reply for frame in frames for reply in frame.replies):
        CALLS[reply.name].read(reply.result)


@pytest.mark.parametrize(
    ("option", "name"),
    [("--replay", "pool.ctr"), ("--replay", "screen.ctr"), ("--logs", "report.txt"), ("--logs", "report.tar.gz")],
)
def test_what_was_found_in_a_file_is_still_found(option, name):
    then = json.loads((RELEASED / f"{name.partition('.')[0]}-check.json").read_text())
    _, now = check(option, RELEASED / name)

    def incidents(report):
        fields = ("id", "kind", "severity", "active", "host", "subject", "job", "pid")
        return {tuple(each[field] for field in fields) for each in report["findings"]}

    assert incidents(then) and incidents(then) <= incidents(now)
    assert [spot for spot in now["blind_spots"] if "could not be read" in spot["why"] or "fault" in spot["why"]] == []
    assert all(old.keys() <= new.keys() for old in then["findings"] for new in now["findings"])


def test_every_line_of_an_audit_log_is_read():
    lines = [json.loads(line) for line in (RELEASED / "audit.log").read_text().splitlines()]
    entries = list(map(parse_entry, lines))
    assert [(each.action, each.outcome) for each in entries] == [(each["action"], each["outcome"]) for each in lines]
    assert len({each.action for each in entries}) == 2
