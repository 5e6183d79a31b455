"""The lines are a real master's."""

from dataclasses import replace

import pytest

from condortop.diagnosis.merge import merge
from condortop.diagnosis.runner import Runner
from condortop.model.absence import Absence, Service
from condortop.model.finding import Finding, Severity
from condortop.model.machine import Daemon
from condortop.model.state import State
from condortop.model.tuning import Tuning
from support.machines import captured_samples

HEALTHY = captured_samples("healthy")[-1]
BOOT = (-900, "** condor_master (CONDOR_MASTER) STARTING UP")
STARTED = 'Started DaemonCore process "/usr/sbin/condor_startd", pid and pgroup = 61'
SIGNALLED = "Sent SIGTERM to STARTD (pid 61)"
EXITED = "The STARTD (pid 61) exited with status {}"
AGAIN = "restarting /usr/sbin/condor_startd in {} seconds"
MASTER_EXITED = "**** condor_master (condor_MASTER) pid 30 EXITING WITH STATUS {}"


def judged(name, *lines, service=None, **more):
    """The finding six seconds on. Times are counted from now."""
    timed = tuple((HEALTHY.time + at, text) for at, text in (BOOT, (-899, STARTED), *lines))
    service = service and service._replace(ended=HEALTHY.time + service.ended)
    absence = Absence("/usr/sbin/condor_startd", timed, service=service, **more)
    daemon = Daemon(name, None if name == "MASTER" else HEALTHY.main_master, None, absence=absence)
    rules = Runner(Tuning(), live=True)
    for seconds in (-6, 0):
        verdict = rules.judge(State(machines={"": replace(HEALTHY, time=HEALTHY.time + seconds, daemons=(daemon,))}))
    return next((each for each in verdict.findings if each.kind == "daemon-down"), None)


@pytest.mark.parametrize(
    ("lines", "severity", "words"),
    [
        ([(-70, "Handling DAEMON_OFF command for STARTD"), (-60, EXITED.format(0))], "warning", "off 1m"),
        ([(-70, "Handling admin command DAEMONS_OFF."), (-60, EXITED.format(0))], "warning", "switched off"),
        ([(-70, SIGNALLED), (-60, EXITED.format(0))], "warning", "switched off"),
        ([(-60, EXITED.format("99 (daemon will not restart automatically)"))], "warning", "status 99"),
        ([(-1, "/usr/sbin/condor_startd: Cannot execute (errno=13, Permission denied)")], "critical", "denied"),
        ([(-2, STARTED), (-1, EXITED.format(1)), (-1, AGAIN.format(10))], "critical", "cannot start"),
        ([(-9, EXITED.format(4)), (-9, AGAIN.format(1033))], "critical", "tries again in 17m"),
        ([(-30, EXITED.format(0)), (-30, AGAIN.format(10))], "critical", "has not been started again"),
        ([(-200, "Handling admin command RESTART."), (-100, EXITED.format(0))], "critical", "does not finish"),
        ([], "critical", "does not say why"),
    ],
)  # fmt: skip
def test_a_daemon_is_down_and_the_finding_says_why(lines, severity, words):
    finding = judged("STARTD", *lines)
    assert (finding.subject, finding.severity.value) == ("STARTD", severity)
    assert words in finding.summary


@pytest.mark.parametrize(
    "lines",
    [
        [(-9, EXITED.format(0)), (-9, AGAIN.format(10))],
        [(-20, "The STARTD (pid 61) died due to signal 9 (Killed)"), (-20, AGAIN.format(25))],
        [(-9, SIGNALLED), (-8, EXITED.format(0)), (-8, AGAIN.format(10))],
        [(-50, "Handling admin command RESTART."), (-50, SIGNALLED), (-40, EXITED.format(0))],
        [(-4, "Handling DAEMON_OFF command for STARTD"), (-3, EXITED.format(0))],
        [(-60, SIGNALLED), (-60, EXITED.format(0)), (-1, "Handling DAEMON_ON command for STARTD")],
        [(-10, BOOT[1])],
    ],
)
def test_a_restart_raises_nothing(lines):
    assert judged("STARTD", *lines) is None


def test_a_standby_daemon_is_down_only_if_it_cannot_start():
    assert judged("STARTD", stands_by=True) is None
    assert judged("STARTD", (-1, "/usr/sbin/condor_startd: Cannot execute"), stands_by=True)


def test_the_master():
    stopped = judged("MASTER", (-70, "Got SIGQUIT.  Performing fast shutdown."), (-60, MASTER_EXITED.format(0)))
    assert (stopped.severity, stopped.since) == (Severity.WARNING, HEALTHY.time - 60)
    killed = judged("MASTER", touched=HEALTHY.time - 30)
    assert (killed.severity, killed.since) == (Severity.CRITICAL, HEALTHY.time - 30)
    assert judged("MASTER", has_log=False) is None


def test_a_master_that_systemd_is_restarting():
    service = Service("condor.service", "activating", "auto-restart", "signal", True, -20, 9, 60)
    killed = judged("MASTER", service=service)
    assert killed.severity is Severity.CRITICAL
    assert killed.summary == "The master ended by SIGKILL 20s ago, and systemd is restarting it, in about 40s."
    lines = (-20, "Systemd services in use, exiting to be restarted by systemd"), (-20, MASTER_EXITED.format(1))
    asked = judged("MASTER", *lines, service=service._replace(result="exit-code", wait_status=1 << 8))
    assert (asked.severity, "systemd is restarting it" in asked.summary) == (Severity.INFO, True)


def test_a_master_that_is_down_comes_before_older_and_graver_findings():
    down = judged("MASTER", (-60, MASTER_EXITED.format(0)))
    older = Finding("daemon-crash", Severity.CRITICAL, down.host, "STARTD", "", "", 1, 2)
    assert [each.kind for each in merge([older, down])] == ["daemon-down", "daemon-crash"]
