"""From files, through the probe's watcher, to the records that rules are fed."""

import os
import pwd
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from condortop.engine.logs import store as engine_logs
from condortop.model.log import LogKind
from condortop.probe.base.owner import UserAccount
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.logs import history as logs_history
from condortop.probe.logs import watch as logs_watch
from condortop.sources.remote.protocol import Unreadable
from condortop.sources.tail.buffer import HELD
from condortop.sources.tail.zone import Zone
from support.routing import records_from
from support.tailing import Site, site_fixture  # noqa: F401


def numbered(start, stop, padding=0):
    return [f"line {number}{' x' * padding}" for number in range(start, stop)]


def test_the_last_hour_is_read_with_line_numbers_and_across_a_rotation(site):
    node, now = site.node(east=9 * 3600), int(time.time())
    node.write("StartLog", *numbered(0, 7000), at=now - 7200, step=1)
    node.rotate("StartLog")
    node.write("StartLog", *numbered(7000, 7200), at=now - 200, step=1)
    node.write("StarterLog.slot1", "from yesterday", at=now - 86400)
    assert not site.logs.ready("exec1")
    node.connect().settle()
    first = int(node.texts[0].split()[1])
    assert 3450 < first <= 3600
    assert node.texts == numbered(first, 7200)
    assert [record.line for record in node.records] == [*range(first + 1, 7001), *range(1, 201)]
    last = node.records[-1]
    assert (last.host, last.source, last.kind) == ("exec1", "StartLog", LogKind.STARTD)
    assert (last.time, last.zoned) == (now - 1, True)
    assert site.logs.ready("exec1")


def test_history_is_bounded_and_the_tail_comes_first(site):
    node = site.node()
    with open(node.folder / "StartLog", "wb") as file:
        file.seek(1 << 30)
        file.write(b"\n")
    node.write("StartLog", *numbered(0, 30_000, 100))
    node.connect().settle()
    data = [message["data"] for message in node.messages]
    assert (
        sum(len(chunk["text"]) for each in data for chunk in each.get("chunks", ()))
        < logs_history.MOST_OF_ONE_LOG + 300
    )
    assert "line 29999" in data[2]["tails"][0]["text"]
    assert node.records[-1].text.startswith("line 29999")
    assert node.records[-1].line is None


def test_after_a_lost_connection_no_line_is_lost_or_repeated(site):
    node = site.node()
    node.write("StartLog", *numbered(0, 3000, 20))
    node.write("StarterLog.slot1", "idle since yesterday", at=time.time() - 86400)
    node.connect().watch.step()
    assert 0 < len(node.records) < 3000
    node.connect().settle().disconnect()
    node.write("StartLog", *numbered(3000, 3010, 20))
    node.rotate("StartLog")
    node.write("StartLog", *numbered(3010, 3020, 20))
    node.write("StarterLog.slot1", "woken")
    node.write("StarterLog.slot2", "new")
    node.connect().settle()
    assert [text for text in node.texts if text.startswith("line")] == numbered(0, 3020, 20)
    assert sorted(text for text in node.texts if not text.startswith("line")) == ["new", "woken"]
    assert not site.logs.blind_spots("exec1")


def test_lines_that_were_destroyed_while_the_connection_was_lost_are_a_blind_spot(site):
    node = site.node()
    node.write("StartLog", "seen")
    node.connect().settle().disconnect()
    for text in ("never seen", "old", "new"):
        node.write("StartLog", text, at=time.time() + 5)
        if text != "new":
            node.rotate("StartLog")
    assert node.connect().settle().texts == ["seen", "old", "new"]
    assert [spot.what for spot in site.logs.blind_spots("exec1")] == ["part of StartLog"]


def test_a_record_written_in_parts_stays_one_record(site):
    node = site.node()
    node.connect().settle().write("SchedLog", "An ad follows")
    node.watch.next_survey = 0
    node.watch.step()
    node.write_raw("SchedLog", b"Owner = 1\n")
    assert node.settle().texts == ["An ad follows\nOwner = 1"]


def test_only_logs_are_read_and_secrets_are_masked(site):
    node = site.node()
    secret = "0123456789abcdef0123456789abcdef"
    for name in (".startd_claim_id.slot1", "StarterLog.slot1.old", "StarterLog.slot1.20260101T000000", "notes"):
        node.write(name, "not to be followed", at=time.time() - 86400)
    node.write("StarterLog.slot1", f"claim <10.0.0.1:9618>#1700000000#5#{secret} \N{SNOWMAN}", "next")
    node.connect().settle()
    assert [buffer.log.name for buffer in site.logs.buffers("exec1")] == ["StarterLog.slot1"]
    assert secret not in str(node.messages)
    assert node.records[0].text.endswith("\N{SNOWMAN}")
    assert node.records[1].offset == (node.folder / "StarterLog.slot1").read_bytes().index(b"\n") + 1


def test_an_idle_machine_sends_nothing_and_holds_few_files_open(site):
    node = site.node()
    for number in range(300):
        node.write(f"StarterLog.slot1_{number}", "done", at=time.time() - 86400)
    node.connect().settle()
    sent = len(node.messages)
    assert len(node.settle().messages) == sent
    assert not any(follower.is_open for follower in node.watch.followers.values())


def test_starters_logs_named_after_jobs_do_not_pile_up(site, monkeypatch):
    monkeypatch.setattr(logs_watch, "MOST_LOGS", 20)
    node = site.node().connect().settle()
    for job in range(60):
        node.write(f"StarterLog.{job}.0", f"job {job}", at=time.time() + job)
        node.settle()
    assert node.texts == [f"job {job}" for job in range(60)]
    assert len(site.logs.buffers("exec1")) <= 20


def test_memory_is_bounded_and_a_flood_pushes_out_no_quiet_log(site, monkeypatch):
    monkeypatch.setattr(engine_logs, "HELD_IN_ALL", HELD)
    node = site.node()
    node.write("MasterLog", "quiet")
    node.connect().settle()
    for name in ("StartLog", "SchedLog", "ShadowLog"):
        node.write(name, *numbered(0, 3000, 500))
    held = {buffer.log.name: buffer.held for buffer in node.settle().site.logs.buffers("exec1")}
    assert len(node.records) == 9001
    assert sum(held.values()) <= HELD
    assert held["MasterLog"]


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"STARTD_LOG": "SYSLOG"}, "syslog"),
        ({"LOG_TO_SYSLOG": "True"}, "syslog"),
        ({"STARTD_LOG": "/dev/null"}, "no log file"),
        ({"STARTD_LOG": "/var/log/condor/.startd_claim_id"}, "no log file"),
        ({"STARTD_LOG": "/"}, "not a regular file"),
    ],
)
def test_a_log_that_cannot_be_followed_is_a_blind_spot(site, settings, why):
    node = site.node()
    node.installation.settings.update(settings)
    node.connect().settle()
    spots = site.logs.blind_spots("exec1")
    assert spots and all(why in spot.why and not spot.blocking for spot in spots)
    assert site.logs.ready("exec1")


def test_a_running_daemons_missing_log_is_a_blind_spot_until_it_appears(site):
    node = site.node()
    node.installation.master = 29
    node.write("MasterLog", "up")
    node.connect().settle()
    assert [spot.what for spot in site.logs.blind_spots("exec1")] == ["StartLog"]
    node.write("StartLog", "up too")
    assert node.settle().texts == ["up", "up too"]
    assert not site.logs.blind_spots("exec1")


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can read as another user")
def test_an_untrusted_masters_logs_are_read_as_its_owner():
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        site = Site(Path(folder))
        node = site.node()
        node.write("StartLog", "for root only")
        (node.folder / "StartLog").chmod(0o600)
        node.write("StarterLog.slot1", "for anyone")
        personal = MasterInstallation(77, UserAccount("nobody", nobody.pw_uid, nobody.pw_gid), False, {})
        personal.settings = {**node.installation.settings, "DAEMON_LIST": "STARTD", "MASTER_LOG": ""}
        node.installation.settings = {}
        node.installations.append(personal)
        node.connect().settle().disconnect()
    assert [(record.source, record.text) for record in node.records] == [("StarterLog.slot1@77", "for anyone")]
    assert [(spot.what, "denied" in spot.why) for spot in site.logs.blind_spots("exec1")] == [("StartLog@77", True)]


def test_the_daemons_zone_is_taken_from_the_masters_log_where_it_is_not_the_probes(site):
    node, now = site.node(), int(time.time())
    node.connect().east = 5 * 3600 + 2700
    node.write("MasterLog", "up", at=now)
    node.write("StartLog", "up", at=now)
    assert [record.time for record in node.settle().records] == [now, now]


def test_a_zone_made_of_the_probes_changes_agrees_with_the_real_one(monkeypatch):
    start = datetime(2026, 1, 1, tzinfo=timezone.utc).timestamp()
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Chicago")
        time.tzset()
        zone, real = Zone(logs_history.zone(start)), ZoneInfo("America/Chicago")
    time.tzset()
    for moment in range(int(start), int(start) + 360 * 86400, 1800):
        wall = datetime.fromtimestamp(moment, real)
        assert wall.replace(tzinfo=zone).timestamp() == moment
        assert datetime.fromtimestamp(moment, zone).timestamp() == moment


@pytest.mark.parametrize(
    "data", [None, {"zone": [["a"]]}, {"zone": []}, {"logs": [{}]}, {"chunks": [5]}, {"blind": [[1]]}, {"gone": [[]]}]
)
def test_a_message_that_makes_no_sense_is_a_blind_spot(site, data):
    with pytest.raises(Unreadable):
        records_from(site.logs, "exec1", "exec1", {"fact": "logs", "data": data})
    assert "could not be read" in site.logs.blind_spots("exec1")[0].why


def test_lines_that_fast_rotation_took_away_are_a_blind_spot(site):
    node = site.node()
    node.write("StartLog", "first")
    node.connect().settle()
    for rotations, missing in ((1, []), (3, ["part of StartLog"])):
        for number in range(rotations):
            node.rotate("StartLog")
            node.write("StartLog", f"line {number} of {rotations}", at=time.time() + 10 * rotations + number)
        node.settle()
        assert [spot.what for spot in site.logs.blind_spots("exec1")] == missing
