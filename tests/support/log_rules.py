"""Logs written for the rules' tests, and two ways to judge them: as files, and as a live tail."""

import contextlib
import io
import json
from datetime import datetime, timezone
from unittest import mock

from condortop.cli.main import main
from condortop.diagnosis.runner import Runner
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.sources.parsing.parser import LogParser

START = datetime(2025, 3, 4, 10, tzinfo=timezone.utc).timestamp()
HOST = "ep1.example.org"


def stamp(seconds, pattern="%m/%d/%y %H:%M:%S"):
    return datetime.fromtimestamp(START + seconds, timezone.utc).strftime(pattern)


def log(lines):
    """A daemon's log of (seconds, text), in the order of time."""
    return "".join(f"{stamp(seconds)} {text}\n" for seconds, text in sorted(lines, key=lambda line: line[0]))


def events(entries):
    """An event log of (seconds, number, job, text)."""
    text = ""
    for seconds, number, job, body in sorted(entries, key=lambda entry: entry[0]):
        cluster, process = map(int, job.split("."))
        text += f"{number:03} ({cluster:03}.{process:03}.000) {stamp(seconds, '%Y-%m-%d %H:%M:%S')} {body}\n...\n"
    return text


def executing(at, job, host="ep1"):
    return at, 1, job, f"Job executing on host: <198.51.100.7:9618?alias={host}.example.org&noUDP>"


def terminated(at, job, code=0):
    return at, 5, job, f"Job terminated.\n\t(1) Normal termination (return value {code})"


def evicted(at, job, code=0, reason=""):
    head = "Job was evicted." + (f" Code {code} Subcode 0" if code else "")
    return at, 4, job, f"{head}\n\t(0) CPU times" + (f"\n\tReason: {reason}" if reason else "")


def held(at, job, reason, code=None):
    return at, 12, job, f"Job was held.\n\t{reason}" + (f"\n\tCode {code} Subcode 0" if code is not None else "")


def disconnected(at, job, host="ep1"):
    why = "Socket between submit and execute hosts closed unexpectedly"
    where = f"slot1@{host}.example.org <198.51.100.7:9618>"
    return at, 22, job, f"Job disconnected, attempting to reconnect\n    {why}\n    Trying to reconnect to {where}"


def lost(at, job, host="ep1", why="Job not found at execution machine"):
    where = f"slot1@{host}.example.org"
    return at, 24, job, f"Job reconnection failed\n    {why}\n    Can not reconnect to {where}, rescheduling job"


def ran(at, seconds, job, host, code=0):
    return [executing(at, job, host), terminated(at + seconds, job, code)]


def check_logs(*paths):
    """The exit code and the findings of `condortop check --json --logs`."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        code = main(["check", "--json", "--logs", *map(str, paths)])
    report = json.loads(output.getvalue())
    assert report["blind_spots"] == []
    return code, report["findings"]


def check_texts(folder, files):
    """The named findings for these files, taken as whole logs, by kind; each kind must come once."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with mock.patch("condortop.sources.files.survey.NAMED_EXCERPT_LINES", 0):
        findings = [each for each in check_logs(folder)[1] if each["kind"] != "unexplained-error"]
    by_kind = {finding["kind"]: finding for finding in findings}
    assert len(by_kind) == len(findings), [finding["summary"] for finding in findings]
    return by_kind


def assert_finds(folder, files, expected):
    """Exactly the kinds in `expected`, each with its words in the summary."""
    found = check_texts(folder, files)
    assert set(found) == set(expected), found
    for kind, words in expected.items():
        assert words in found[kind]["summary"], found[kind]["summary"]


class Tail:
    """Live rules, fed as the tail feeds them: only with what their interest lets through."""

    def __init__(self, tuning=None, unexplained=False):
        self.unexplained = unexplained
        self.rules = Runner(tuning or Tuning(), live=True)

    def feed(self, name, text, host=HOST):
        parser = LogParser(name, host, zone=timezone.utc, interest=self.rules.logs.interest)
        self.rules.logs.feed(parser.feed(text.encode()) + parser.flush())
        return self

    def at(self, seconds, machine=None, findings=()):
        state = State(now=START + seconds, machines={machine.key: machine} if machine else {}, findings=findings)
        findings = self.rules.judge(state).findings
        return tuple(each for each in findings if self.unexplained or each.kind != "unexplained-error")

    def active(self, seconds, machine=None, findings=()):
        return {finding.kind: finding for finding in self.at(seconds, machine, findings) if finding.active}
