"""What differs on a live tail: severity, clearing, tuning, and state that levels off."""

import gc
import sys
from dataclasses import replace

import pytest

from condortop.model.finding import Severity
from condortop.model.literals import required_literal
from condortop.model.machine import Disk, Machine
from condortop.model.process import Process, Role
from condortop.model.tuning import SiteRule, Tuning
from support.log_rules import HOST, START, Tail, disconnected, events, evicted, executing, held, log, ran, terminated

HUNG = log([(0, 'Started DaemonCore process "condor_startd", pid and pgroup = 50'), (9, "Child pid 50 appears hung!")])
MEMORY = "Job has gone over memory limit of 10 megabytes."


def machine(*pids, **more):
    processes = {pid: Process(pid, 1, 0, START - 100, "condor", Role.DAEMON) for pid in (1, *pids)}
    return Machine("here", HOST, processes=processes, **more)


def loop(count, job="5.0"):
    return [each for n in range(count) for each in (executing(n * 60, job), evicted(n * 60 + 30, job))]


def test_a_past_event_stays_for_an_hour_of_the_machine_s_clock():
    tail = Tail().feed("MasterLog", log([(0, "The SCHEDD (pid 5) died due to signal 11")]))
    assert [len(tail.at(seconds, machine())) for seconds in (3599, 3601)] == [1, 0]
    assert len(tail.at(4000, machine(skew=-1000))) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MasterLog", HUNG),
        ("StartLog", log([(9, "slot1: starter (pid 50) is not responding to the request to hardkill its job.")])),
        ("StartLog", log((n * 5, "Send_Signal error: kill(50,3) failed: errno=3") for n in range(3))),
    ],
)
def test_a_process_that_is_gone_is_history(name, text):
    tail = Tail().feed(name, text)
    assert [finding.active for finding in tail.at(20, machine(50))] == [True]
    assert [finding.active for finding in tail.at(20, machine(51))] == [False]
    assert [finding.active for finding in tail.at(20, Machine("here", HOST))] == [True], "no processes were seen"


def test_killing_a_hung_daemon_is_no_new_crash():
    killed = log([(30, "The STARTD (pid 50) died due to signal 9 (Killed)")])
    assert set(Tail().feed("MasterLog", killed).active(40)) == {"daemon-crash"}
    tail = Tail()
    tail.at(20, findings=Tail().feed("MasterLog", HUNG).at(20))
    assert tail.feed("MasterLog", killed).active(40) == {}


def test_the_collector_is_back_when_the_next_failure_does_not_come():
    tail = Tail().feed("StartLog", log((n * 300, "Failed to send update to <192.0.2.1:9618>.") for n in range(3)))
    assert [bool(tail.active(seconds)) for seconds in (1000, 1300)] == [True, False]


def test_a_full_disk_clears_once_there_is_room():
    tail = Tail().feed("SchedLog", log([(0, "Failed to create /var/spool/1: No space left on device")]))
    disks = [(Disk("SPOOL", "/var/spool", 100, free, 100, 50),) for free in (1, 50)]
    assert [bool(tail.active(100, machine(disks=each))) for each in disks] == [True, False]


def test_a_job_s_fault_is_a_warning_only_when_many_share_it():
    for count, severity in ((1, Severity.INFO), (9, Severity.INFO), (10, Severity.WARNING)):
        tail = Tail().feed("job.log", events(held(n, f"5.{n}", MEMORY, 34) for n in range(count)))
        assert [(each.severity, each.count) for each in tail.at(20)] == [(severity, count)]


def test_a_released_or_finished_job_is_history():
    tail = Tail().feed("job.log", events([held(0, "6.0", MEMORY, 34), *loop(3)]))
    assert set(tail.active(200)) == {"memory-hold", "eviction-loop"}
    tail.feed("job.log", events([(210, 13, "6.0", "Job was released."), *ran(220, 9, "5.0", "ep1")]))
    assert (tail.active(240), len(tail.at(240))) == ({}, 2)


def test_a_disconnection_waits_out_its_grace_and_clears():
    tail = Tail().feed("job.log", events([executing(0, "5.0"), disconnected(100, "5.0")]))
    assert [bool(tail.at(seconds)) for seconds in (105, 130, 9000)] == [False, True, False]
    assert (
        tail.feed("ShadowLog", log([(100, "(5.0) (9): JobLeaseDuration remaining: 600")]))
        .at(130)[0]
        .summary.endswith("9m30s are left.")
    )
    assert tail.feed("ShadowLog", log([(140, "(5.0) (9): Reconnect SUCCESS: connection re-established")])).at(150) == ()


def test_a_black_hole_clears_when_a_job_succeeds_there():
    failures = [each for n in range(12) for each in ran(n, 1, f"7.{n}", "ep2", 1)]
    tail = Tail().feed("job.log", events([*failures, *ran(0, 50, "7.50", "ep1"), executing(-99, "7.51", "ep2")]))
    assert set(tail.feed("job.log", events([terminated(60, "7.51")])).active(70)) == {"black-hole"}, "it began before"
    assert tail.feed("job.log", events(ran(80, 50, "7.52", "ep2"))).active(140) == {}


def test_thresholds_can_be_tuned():
    tuning = Tuning(limits={"eviction-loop": {"count": 5}})
    assert [bool(Tail(tuning).feed("job.log", events(loop(count))).at(400)) for count in (4, 5)] == [False, True]


def test_a_site_s_rule():
    rule = SiteRule(
        "stale-mount", r"Stale \w+ handle", "A mount is stale", 3, 60, Severity.CRITICAL, "Remount", "Starter*"
    )
    tail = Tail(Tuning(site_rules=(rule,)))
    for name, moments in (("StartLog", (0, 1, 2)), ("StarterLog.slot1", (0, 50, 100))):
        assert tail.feed(name, log((at, "/data: Stale file handle") for at in moments)).at(100) == ()
    (finding,) = tail.feed("StarterLog.slot2", log([(105, "/data: Stale NFS handle")])).at(110)
    assert (finding.kind, finding.severity, finding.count, finding.remedy) == (
        "stale-mount",
        rule.severity,
        4,
        "Remount",
    )
    assert tail.at(4000) == ()
    anything = Tail(Tuning(site_rules=(replace(rule, pattern="(?i)stale|gone", count=1),)))
    assert anything.rules.logs.interest is None
    assert anything.feed("StarterLog.slot1", log([(0, "STALE")])).at(1)


@pytest.mark.parametrize(
    ("pattern", "literal"),
    [
        ("Stale file handle", "Stale file handle"),
        (r"mount \S+ is (very )?stale\.", "mount "),
        ("colou?r is wrong", "r is wrong"),
        ("abcde{0,2}f", "abcd"),
        ("[(]x[]abcdefgh]1234", "1234"),
        ("first|second", ""),
        (r"\x41bcdef", ""),
        (r"\d+", ""),
    ],
)
def test_what_a_pattern_needs(pattern, literal):
    assert required_literal(pattern) == literal


def size_of(root):
    seen, waiting, total = set(), [root], 0
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type) and type(item).__name__ not in ("function", "module"):
            seen.add(id(item))
            total += sys.getsizeof(item)
            waiting += gc.get_referents(item)
    return total


def test_troubled_jobs_are_let_go_once_no_rule_looks_back_to_them():
    tail = Tail().feed("EventLog", events([held(n, f"{n + 1}.0", MEMORY, 34) for n in range(300)]))
    assert "memory-hold" in tail.active(400)
    full = size_of(tail.rules)
    assert tail.at(2 * 86400) == ()
    assert size_of(tail.rules) < 0.8 * full


def test_a_week_levels_off():
    """Every job, host, pid and peer is new, and much goes wrong."""
    tail, sizes = Tail(), []
    for hour in range(7 * 24):
        entries, lines = [], []
        for n in range(hour * 130, hour * 130 + 130):
            at, job, host = n * 3600 / 130, f"{n}.0", f"ep{n}"
            entries += ran(at, 5, job, host, n % 2) if n % 5 else [executing(at, job, host)]
            entries += [held(at + 9, job, MEMORY, 34), executing(at, "1.1"), evicted(at + 20, "1.1")]
            lines += [(at, f"The STARTD (pid {n + 1}) died due to signal 11"), (at, f"Sent SIGTERM to X (pid {n + 9})")]
        tail.feed("EventLog", events(entries)).feed("MasterLog", log(lines))
        if hour in (5 * 24, 7 * 24 - 1):
            assert tail.at(hour * 3600 + 3600)
            sizes.append(size_of(tail.rules))
    # Keeping everything would make it 1.4 times as much. The archive of jobs' ids is bounded, but not yet full.
    assert sizes[1] < 1.1 * sizes[0] and sizes[1] < 50e6, sizes
