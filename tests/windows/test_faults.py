"""Each fault gives its finding on the node, and from a Linux head whose login there gets cmd.exe."""

import re

import pytest

from support.waiting import wait_until
from support.windows import await_finding


def found_from_both_sides(node, fault, kind, severity=None):
    """Brings the fault about, and returns each side's finding and report."""
    with node.serving():
        node.script("fault", fault)
        outcomes = node.from_both_sides(lambda check: await_finding(check, kind, severity))
    for _, report in outcomes:
        assert not re.search(r"condortop (kill|restart)|SIGCONT|kill -9|systemctl", str(report))
    return outcomes


def commands_in(finding):
    return re.findall(r"`([^`]+)`", finding["remedy"])


def follow_taskkill(node, finding):
    (command,) = (each for each in commands_in(finding) if each.startswith("taskkill"))
    node.script("on", *(word for word in command.split() if word != "/T"))  # Wine's lacks that option


@pytest.mark.parametrize("node", ["unusual"], indirect=True)
def test_hooks_that_hang_and_then_hang_the_startd(node):
    """The configuration spells its paths otherwise than the processes do."""
    node.configure(r"SITE_HOOK_FETCH_WORK = c:/program files/HT CONDOR/HOOKS/Fetch.BAT", "TOUCH_LOG_INTERVAL = 2")
    node.tune("hung-hook", seconds=5)
    for finding, _ in found_from_both_sides(node, "hung-hook", "hung-hook"):
        assert "SITE_HOOK_FETCH_WORK" in finding["summary"]
        assert "3 copies" in finding["summary"]
    for finding, _ in found_from_both_sides(node, "hooks-hang-startd", "hung-daemon", "critical"):
        assert finding["subject"] == "STARTD"
        assert "That ends 3 running jobs" in finding["remedy"]
        assert "Hooks that it has open: SITE_HOOK_FETCH_WORK" in finding["summary"]
        assert commands_in(finding) == [f"taskkill /F /T /PID {finding['pid']}"]


def test_spinning_startd(node):
    for finding, _ in found_from_both_sides(node, "spinning-startd", "hung-daemon", "critical"):
        assert (finding["subject"], finding["severity"]) == ("STARTD", "critical")
        assert "is spinning" in finding["summary"]
        assert commands_in(finding) == [f"taskkill /F /T /PID {finding['pid']}"]


@pytest.mark.parametrize(
    ("node", "fault", "state", "execute"),
    [
        ("exe", "spinning-starter", "is spinning", r"C:\condor\execute"),
        ("unusual", "frozen-starter", "neither logs nor answers", r"c:\Job Space"),
    ],
    indirect=["node"],
)
def test_a_stuck_starter_whose_job_has_ended(node, fault, state, execute):
    sandbox = node.sandbox.name
    for finding, report in found_from_both_sides(node, fault, "stuck-starter"):
        assert report["findings"] == [finding]
        assert (finding["subject"], finding["severity"]) == ("slot1_1", "critical")
        assert "Job 1.0 on slot1_1 has ended" in finding["summary"]
        assert state in finding["summary"]
        assert commands_in(finding) == [
            rf'robocopy "{execute}\{sandbox}" "%USERPROFILE%\rescue\1.0-{sandbox}" /E /B /XJ /SL /R:0',
            "condor_hold 1.0",
            f"taskkill /F /T /PID {sandbox.removeprefix('dir_')}",
        ]
    follow_taskkill(node, finding)
    wait_until(lambda: finding["pid"] not in node.pids("condor_starter"), "the starter's end")


def test_schedd_crash(node):
    for finding, _ in found_from_both_sides(node, "schedd-crash", "daemon-crash"):
        assert finding["subject"] == "SCHEDD"
        assert "ACCESS_VIOLATION" in finding["summary"]


def test_the_service_will_not_stop(node):
    for finding, report in found_from_both_sides(node, "service-will-not-stop", "hung-daemon"):
        assert finding["subject"] == "SCHEDD"
        assert re.search(r"The master has been stopping for \w+, and waits for it", finding["summary"])
        kill = f"taskkill /F /T /PID {finding['pid']}"
        assert commands_in(finding) == [kill, "sc.exe query condor", "sc.exe start condor"]
        assert not re.search("condor_on|Do not restart", str(report))
    follow_taskkill(node, finding)
    wait_until(lambda: "STOPPED" in node.script("on", "sc", "query", "condor"), "the service to stop")
    finding, _ = await_finding(node.check, "daemon-down")
    assert (finding["subject"], commands_in(finding)) == ("MASTER", ["sc.exe start condor"])


def test_the_service_will_not_stop_since_a_starter_hangs(node):
    """The startd answers, and waits."""
    node.tune("hung-daemon", stopping=1)
    node.script("order", "STARTER", "hang")
    node.script("on", "sc", "stop", "condor")
    finding, _ = await_finding(node.check, "hung-daemon")
    assert "does not end, and still has the starter of slot1_1. The master has been stopping" in finding["summary"]
    assert [command.split()[0] for command in commands_in(finding)] == ["robocopy", "taskkill", "sc.exe", "sc.exe"]


def test_a_job_that_outlives_its_starter(node):
    node.configure(r"EXECUTE = c:\CONDOR/Execute", r"STARTER_LOG = C:\condor/log/starterlog")
    node.script("on", "taskkill", "/F", "/PID", node.sandbox.name.removeprefix("dir_"))
    finding, _ = await_finding(node.check, "orphan-process")
    assert "of job 1.0 on slot1_1" in finding["summary"]
    assert commands_in(finding) == [f"taskkill /F /T /PID {finding['pid']}"]
