"""Rules are declared once, and a fault in one costs nothing else."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from condortop.cli.main import main
from condortop.diagnosis import kinds
from condortop.diagnosis.burst_rule import BurstRule
from condortop.diagnosis.facts.daemon_life.reader import DaemonLives
from condortop.diagnosis.kind import Kind
from condortop.diagnosis.rule import built_in_kinds, built_in_rules
from condortop.diagnosis.rules.daemons import daemon_crash
from condortop.diagnosis.rules.jobs import idle_gpu
from condortop.diagnosis.rules.machines import disk_full
from condortop.diagnosis.runner import Runner
from condortop.model.finding import KindName, Severity
from condortop.model.machine import Disk
from condortop.model.rescue import Rescue
from condortop.model.state import State
from condortop.model.tuning import Tuning
from support.log_rules import START, Tail, log
from support.machines import captured_samples

ROOT = Path(__file__).parents[2]
HEALTHY = captured_samples("healthy")[-1]
CRASH = log([(0, "The STARTD (pid 5) died due to signal 11")])
SLOW = log((n, "WARNING: Saw slow DNS query: getaddrinfo(cm) took 4.1 seconds.") for n in range(3))


def sick(name):
    full, rescue = Disk("LOG", f"/{name}", 10**9, 0, 100, 50), Rescue(name, "/rescues/1.0", 1.0, "1.0")
    return replace(HEALTHY, key=name, name=name, disks=(full,), rescues=(rescue,))


def failing_for(function, is_chosen):
    def patched(*arguments):
        if is_chosen(*arguments):
            raise ZeroDivisionError("a bug")
        return function(*arguments)

    return patched


def told(verdict):
    return {(each.kind, each.host) for each in verdict.findings}, [each[:2] for each in verdict.faults]


def test_a_rule_that_raises_costs_only_its_own_findings_on_that_machine(monkeypatch):
    monkeypatch.setattr(disk_full, "_lack", failing_for(disk_full._lack, lambda _, disk: disk.path == "/a"))
    verdict = Runner(Tuning(), live=True).judge(State(machines={"a": sick("a"), "b": sick("b")}))
    found = {("undelivered-rescue", "a"), ("undelivered-rescue", "b"), ("disk-full", "b")}
    assert told(verdict) == (found, [("a", "disk-full findings")])


def test_a_fault_on_many_machines_is_told_once(monkeypatch):
    monkeypatch.setattr(disk_full, "_lack", failing_for(None, lambda *_: True))
    verdict = Runner(Tuning(), live=True).judge(State(machines={f"n{n}": sick(f"n{n}") for n in range(20)}))
    assert told(verdict)[1] == [(None, "disk-full findings on 20 machines")]


def test_a_log_rule_that_raises_costs_only_its_own_findings_on_that_machine(monkeypatch):
    fails_on_a = failing_for(daemon_crash.finding_of_deaths, lambda _, daemon, *rest: daemon.host == "a")
    monkeypatch.setattr(daemon_crash, "finding_of_deaths", fails_on_a)
    tail = Tail().feed("MasterLog", CRASH, "a").feed("MasterLog", CRASH, "b").feed("StartLog", SLOW, "a")
    found, faults = told(tail.rules.judge(State(now=START + 9)))
    assert {("daemon-crash", "b"), ("slow-dns", "a")} <= found
    assert ("daemon-crash", "a") not in found
    assert faults == [("a", "daemon-crash findings")]


def test_a_reader_that_raises_misses_that_record_alone(monkeypatch):
    monkeypatch.setattr(DaemonLives, "take", failing_for(DaemonLives.take, lambda _, record, *rest: record.host == "a"))
    tail = Tail().feed("MasterLog", CRASH + SLOW, "a").feed("MasterLog", CRASH, "b")
    found, [(host, what)] = told(tail.rules.judge(State(now=START + 9)))
    assert {("daemon-crash", "b"), ("slow-dns", "a")} <= found
    assert host == "a" and "daemon-crash" in what


def test_the_demo_stays_critical_and_shows_a_blind_spot_when_a_rule_raises(monkeypatch, capsys):
    def check():
        code = main(["check", "--demo", "--json"])
        return code, json.loads(capsys.readouterr().out)

    code, before = check()
    monkeypatch.setattr(idle_gpu, "IDLE_GPU", None)
    code_after, after = check()
    assert code == code_after == 2
    assert [each["id"] for each in after["findings"]] == [each["id"] for each in before["findings"]]
    assert any(spot["what"] == "idle-gpu findings" for spot in after["blind_spots"])


def test_every_kind_has_a_rule_and_every_name_a_kind():
    declared = {kind.name for kind in vars(kinds).values() if isinstance(kind, Kind)}
    named = {name for constant, name in vars(KindName).items() if constant.isupper()}
    assert declared | named <= built_in_kinds().keys()


def test_causes_are_judged_before_their_symptoms():
    rules = [rule for rule in built_in_rules() if len(rule.kinds) == 1]
    for at, rule in enumerate(rules):
        causes = {cause.kind for cause in rule.kinds[0].causes} - {rule.kinds[0]}
        assert not any(later.kinds[0] in causes for later in rules[at + 1 :]), rule.kinds[0].name


def test_every_package_is_installed():
    """A rule in a package that an installation lacks would silently never run."""
    listed = (ROOT / "pyproject.toml").read_text()
    packages = [path.parent.relative_to(ROOT) for path in (ROOT / "diagnosis").rglob("__init__.py")]
    assert [each for each in packages if f'"condortop.{".".join(each.parts)}"' not in listed] == []


def test_a_pattern_by_which_no_log_could_be_sifted_is_refused():
    with pytest.raises(ValueError, match="plain text"):
        BurstRule(
            Kind("x", Severity.INFO, count=1, window=1), lambda _: ("", ""), patterns=["a fault|another"]
        ).declare()


def test_the_manuals_rule_is_the_real_one():
    manual = (ROOT / "docs/architecture.md").read_text()
    entry = manual[manual.index("KnownCause(") :].partition("```")[0]
    real = (ROOT / "diagnosis/causes/network.py").read_text()
    assert re.sub(r'[\s"]', "", entry).replace(",)", ")") in re.sub(r'[\s"]', "", real)
