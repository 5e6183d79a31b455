"""A fact is the same whether it is seen live or in files, and in a finding or in the queue."""

from dataclasses import replace

import pytest

from condortop.diagnosis.queue.held import why_held
from condortop.diagnosis.runner import Runner
from condortop.model.absence import Absence
from condortop.model.machine import Daemon, Disk
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.sources.machine.facts import _without_prefixes
from support.log_rules import HOST, START, Tail, check_texts, events, held, log, stamp
from support.machines import captured_samples

HEALTHY = captured_samples("healthy")[-1]
PROGRAM = "/usr/sbin/condor_startd"
STARTED = f'Started DaemonCore process "{PROGRAM}", pid and pgroup = 61'
SIGNALLED, OFF = "Sent SIGTERM to STARTD (pid 61)", "Handling DAEMON_OFF command for STARTD"
EXITED = "The STARTD (pid 61) exited with status {}"
LATER = (3600, 'Started DaemonCore process "/usr/sbin/condor_defrag", pid and pgroup = 99')


def live(lines, pattern="%m/%d/%y %H:%M:%S"):
    sent = [(START + at, f"{stamp(at, pattern)} {text}") for at, text in lines]
    daemon = Daemon("STARTD", HEALTHY.main_master, None, absence=Absence(PROGRAM, tuple(_without_prefixes(sent))))
    runner = Runner(Tuning(), live=True)
    for now in (START + 3600, START + 3610):
        verdict = runner.judge(State(machines={"": replace(HEALTHY, time=now, daemons=(daemon,))}))
    return next(each for each in verdict.findings if each.kind == "daemon-down")


@pytest.mark.parametrize(
    ("lines", "severity", "words"),
    [
        ([(100, SIGNALLED), (101, EXITED.format(0))], "warning", "was switched off"),
        ([(100, OFF), (100, SIGNALLED), (2000, EXITED.format(0))], "warning", "was switched off"),
        ([(100, EXITED.format("99 (daemon will not restart automatically)"))], "warning", "is not restarted"),
        ([(100, EXITED.format(0)), (100, f"restarting {PROGRAM} in 10 seconds")], "critical", "not been started again"),
        ([(1, EXITED.format(1)), (1, f"restarting {PROGRAM} in 10 seconds")], "critical", "as soon as it was started"),
        ([(100, "Handling admin command RESTART."), (101, EXITED.format(0))], "critical", "restart that does not"),
        ([(100, "Got SIGTERM. Performing graceful shutdown."), (101, EXITED.format(0))], "warning", "shutdown of the"),
        ([(100, f"{PROGRAM}: Cannot execute (errno=13, Permission denied)")], "critical", "Permission denied"),
        ([(100, "Handling admin command DAEMON_OFF."), (900, EXITED.format(1))], "critical", "exited with status 1"),
    ],
)  # fmt: skip
def test_a_daemons_fate_is_the_same_live_and_in_files(tmp_path, lines, severity, words):
    lines = [(0, STARTED), *lines]
    on_machine = live(lines)
    in_files = check_texts(tmp_path, {"MasterLog": log([*lines, LATER])})["daemon-down"]
    assert (on_machine.severity.value, on_machine.remedy) == (severity, in_files["remedy"])
    assert in_files["severity"] == severity
    assert words in on_machine.summary and words in in_files["summary"]


@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M:%S+0000", "%m/%d %H:%M:%S (pid:30)", "%b %d %H:%M:%S", "%s"])
def test_the_masters_lines_are_read_in_any_time_format(pattern):
    assert "was switched off" in live([(0, STARTED), (100, OFF), (101, EXITED.format(0))], pattern).summary


def test_a_second_schedd_that_is_started_again_is_not_down(tmp_path):
    started = 'Started DaemonCore process "/usr/sbin/condor_schedd", pid and pgroup = {}'
    lines = [(0, started.format(7)), (0, started.format(8)), (99, "The SCHEDD2 (pid 8) exited with status 1")]
    again = [(99, "restarting /usr/sbin/condor_schedd in 10 seconds"), (109, started.format(9))]
    assert check_texts(tmp_path, {"MasterLog": log([*lines, *again, LATER])}) == {}


@pytest.mark.parametrize(
    ("reason", "code", "words"),
    [
        ("Error from slot1@ep1: Job has gone over cgroup memory limit of 128 megabytes.", 34, "RequestMemory 256"),
        ("Error from slot1@ep1: Failed to execute '/a/b': (errno=13: 'Permission denied')", 6, "executable"),
        ("The system macro SYSTEM_PERIODIC_HOLD expression 'x' evaluated to TRUE", 26, "SYSTEM_PERIODIC_HOLD"),
    ],
)
def test_the_queue_and_the_finding_give_one_remedy_for_a_hold(tmp_path, reason, code, words):
    [finding] = check_texts(tmp_path, {"job.log": events([held(0, "7.0", reason, code)])}).values()
    assert words in finding["remedy"]
    assert why_held("7.0", reason, code).remedy == finding["remedy"]


@pytest.mark.parametrize(("free_percent", "is_still_full"), [(5, False), (20, True)])
def test_a_logged_full_disk_clears_by_the_configured_thresholds(free_percent, is_still_full):
    tail = Tail(Tuning({"disk-full": {"free_percent": free_percent}}))
    tail.feed("SchedLog", log([(0, "Failed to create /var/spool/12/0: No space left on device (errno 28)")]))
    machine = replace(HEALTHY, name=HOST, time=0.0, disks=(Disk("SPOOL", "/var/spool", 100, 10, 100, 50),))
    assert ("disk-full" in tail.active(100, machine)) == is_still_full
