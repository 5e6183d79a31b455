from dataclasses import replace

import pytest

from condortop.diagnosis.merge import link_causes
from condortop.diagnosis.runner import Runner
from condortop.model.finding import Severity
from condortop.model.machine import Contact, Disk
from condortop.model.process import Role
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.model.verbs import Verb
from support.machines import captured_samples

HEALTHY = captured_samples("healthy")[-1]
STARTER = next(each for each in HEALTHY.processes.values() if each.role is Role.STARTER)
JOB = HEALTHY.processes[STARTER.job_pid]
STARTD = HEALTHY.processes[HEALTHY.daemon("STARTD").pid]
GIGABYTE = 1 << 30


def verdicts(machines, tuning=None):
    rules = Runner(tuning or Tuning(), live=True)
    judged = [rules.judge(State(machines={"localhost": machine})) for machine in machines]
    return [each._replace(findings=tuple(link_causes(each.findings))) for each in judged]


def at(seconds, *processes, without=(), silent=None, **changes):
    """The healthy machine so much later, with those processes changed and those daemons silent since then."""
    table = {pid: each for pid, each in HEALTHY.processes.items() if pid not in without}
    daemons = [replace(each, log_touched=HEALTHY.time) for each in HEALTHY.daemons]
    daemons = [
        replace(each, contact=Contact(silent_since=HEALTHY.time + silent[each.name]))
        if each.name in (silent or {})
        else each
        for each in daemons
    ]
    table |= {each.pid: each for each in processes}
    return replace(HEALTHY, time=HEALTHY.time + seconds, processes=table, daemons=tuple(daemons), **changes)


def found(*machines):
    return [(each.kind, each.subject, each.severity.value) for each in verdicts(machines)[-1].findings]


def test_a_healthy_machine_is_silent_at_every_sample():
    assert not any(verdict.findings for verdict in verdicts(captured_samples("healthy")))


def test_a_frozen_starter_is_suspicious_at_once_and_a_finding_after_five_seconds():
    samples = captured_samples("frozen-starter")
    for machine, verdict in zip(samples, verdicts(samples), strict=True):
        assert bool(verdict.findings) == (machine.time - samples[0].time >= 5) != verdict.unsettled
    [finding] = verdicts(samples)[-1].findings
    assert (finding.kind, finding.job.id, finding.intent.verb) == ("stuck-starter", "1.0", Verb.CONTINUE)
    assert "has ended with status 0" in finding.summary


def test_a_threshold_can_be_tuned():
    tuning = Tuning({"stuck-starter": {"seconds": 60}})
    assert verdicts(captured_samples("frozen-starter"), tuning)[-1].findings == ()


def test_a_zombies_remedy_is_aimed_at_its_parent():
    startd, zombie, orphan = verdicts(captured_samples("zombie-starter"))[-1].findings
    assert (zombie.intent.verb, zombie.intent.process.pid) == (Verb.RESTART, startd.pid)
    assert (zombie.caused_by, orphan.caused_by) == (startd.id, zombie.id)


def test_a_starter_without_a_job_may_be_uploading():
    job_pids = [pid for pid, each in HEALTHY.processes.items() if each.starter == STARTER.pid != pid]
    assert found(at(0, without=job_pids), at(3000, without=job_pids)) == []


@pytest.mark.parametrize("progress", [{"wakeups": 10**6}, {"io_bytes": 10**9}])
def test_a_starter_that_waits_or_reads_is_working_not_spinning(progress):
    busy = STARTER._replace(state="R", cpu=99.0, io_bytes=1)
    assert found(at(0, busy), at(6, busy)) == [("stuck-starter", STARTER.slot, "critical")]
    assert found(at(0, busy), at(6, busy._replace(**progress))) == []


def test_two_short_pauses_are_not_one_long_one():
    stopped = STARTD._replace(state="T")
    assert found(at(0, stopped), at(6, stopped._replace(wakeups=stopped.wakeups + 3))) == []


def test_a_reused_pid_starts_the_clock_again():
    zombie = STARTER._replace(state="Z")
    assert found(at(0, zombie), at(6, zombie._replace(birth=zombie.birth + 1))) == []


def test_a_startd_that_hangs_just_after_a_query_is_found_within_fifteen_seconds():
    assert found(at(0), at(13, silent={"STARTD": 10})) == []
    assert found(at(0), at(13.6, silent={"STARTD": 10})) == [("hung-daemon", "STARTD", "warning")]
    awake = STARTD._replace(wakeups=STARTD.wakeups + 1)
    assert found(at(0), at(13.6, awake, silent={"STARTD": 10})) == []


def test_silence_turns_critical_after_two_missed_touches():
    assert found(at(119, silent={"STARTD": 0}))[0][2] == "warning"
    assert found(at(126, silent={"STARTD": 0}))[0][2] == "critical"


def test_a_silent_shared_port_takes_the_blame_for_those_behind_it():
    everyone = dict.fromkeys(("MASTER", "STARTD", "SHARED_PORT"), 0)
    assert found(at(12, silent=everyone)) == [("hung-daemon", "SHARED_PORT", "warning")]


def test_a_process_that_outlives_its_job_is_an_orphan_and_one_in_the_background_is_not():
    adopted = JOB._replace(pid=9999, ppid=1)
    family = [pid for pid, each in HEALTHY.processes.items() if each.starter == STARTER.pid != pid]
    assert found(at(0, adopted), at(6, adopted)) == []
    assert found(*(at(time, adopted, without=family) for time in (0, 6))) == [("orphan-process", JOB.slot, "warning")]


def test_over_memory_is_a_warning_once_many_jobs_share_it():
    slots = tuple(slot._replace(memory_own_mb=900) for slot in HEALTHY.slots)
    samples = [at(0, slots=slots), at(6, slots=slots)]
    assert {each.severity for each in verdicts(samples)[-1].findings} == {Severity.INFO}
    assert {each.severity for each in verdicts(samples, Tuning({"over-memory": {"many": 2}}))[-1].findings} == {
        Severity.WARNING
    }


@pytest.mark.parametrize(
    ("total", "free", "inodes", "free_inodes", "full"),
    [
        (100 * GIGABYTE, GIGABYTE // 2, 10**6, 10**5, True),
        (100 * GIGABYTE, 50 * GIGABYTE, 10**6, 12, True),
        (10**6 * GIGABYTE, 10**4 * GIGABYTE, 0, 0, False),
        (GIGABYTE // 2, GIGABYTE // 4, 500, 400, False),
    ],
)
def test_disk_full(total, free, inodes, free_inodes, full):
    assert bool(found(at(0, disks=(Disk("LOG", "/log", total, free, inodes, free_inodes),)))) == full


def test_a_remedys_command_names_the_host_unless_it_is_this_one():
    def commands(**changes):
        findings = verdicts([replace(each, **changes) for each in captured_samples("zombie-starter")])[-1].findings
        return [part for each in findings for part in each.remedy.split("`") if part.startswith("condortop ")]

    local = commands(local=True)
    assert local and not any("--host" in each for each in local)
    assert commands(local=False, key="bob@exec1") == [f"{each} --host bob@exec1" for each in local]
