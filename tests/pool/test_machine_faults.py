"""Each real fault gives the right finding, slot and pid: on its own machine for root and for a user with no rights, and
on head over SSH."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.acting import job_attribute
from support.waiting import wait_until

EXEC1 = "exec1.example.org"


def checks_until(pool, node, user, awaited):
    """Every check up to the first that finds all of the awaited kinds."""
    seen = []

    def has_all():
        seen.append(pool.check(node, user=user))
        return {each["kind"] for each in seen[-1][1]["findings"] if each["active"]} >= set(awaited)

    wait_until(has_all, lambda: f"{awaited} in {seen[-1]}", 60)
    return seen


def check_as_root_and_bob(pool, node, *awaited):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda user: checks_until(pool, node, user, awaited)[-1], ["root", "bob"]))


def check_on_exec1_and_from_head(pool, pid, kind, *also_awaited):
    """Root's and bob's checks on exec1. Root's very first must name that process, and head's must say the same."""
    awaited = (kind, *also_awaited)
    with ThreadPoolExecutor() as threads:
        on_exec1 = threads.map(lambda user: checks_until(pool, "exec1", user, awaited), ["root", "bob"])
        named, among_all = threads.map(lambda way: pool.check("head", *way), [["--host", "exec1"], ["--all-hosts"]])
        roots, bobs = on_exec1

    def about_the_process(check):
        findings = [each for each in check[1]["findings"] if (each["kind"], each["pid"]) == (kind, pid)]
        return [[each[name] for name in ("id", "severity", "host", "subject", "job", "pid")] for each in findings]

    local = about_the_process(roots[0])
    assert len(local) == 1, roots[0]
    assert about_the_process(named) == about_the_process(among_all) == local
    return roots[-1], bobs[-1]


def only(report, kind):
    found = [finding for finding in report["findings"] if finding["kind"] == kind and finding["active"]]
    assert len(found) == 1, report
    return found[0]


def kinds(report):
    return {each["kind"] for each in report["findings"] if each["active"] and each["severity"] != "info"}


def configure_condortop(pool, node, text):
    pool.sh(node, "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin=text)


def assert_stuck_starter(pool, fault, word):
    starter = int(pool.fault(fault))
    job = pool.sh("head", "condor_q -allusers -af:j JobStatus").split()[0]
    slot = job_attribute(pool, job, "RemoteHost").partition("@")[0]
    for code, report in check_on_exec1_and_from_head(pool, starter, "stuck-starter"):
        finding = only(report, "stuck-starter")
        assert (code, kinds(report)) == (2, {"stuck-starter"})
        assert (finding["host"], finding["subject"], finding["job"]) == (EXEC1, slot, job)
        assert finding["pid"] == starter
        assert word in finding["summary"] and "has ended" in finding["summary"]


def assert_hung_startd(pool, fault, severity):
    startd = int(pool.fault(fault))
    for _, report in check_on_exec1_and_from_head(pool, startd, "hung-daemon"):
        finding = only(report, "hung-daemon")
        assert (finding["subject"], finding["pid"], finding["severity"]) == ("STARTD", startd, severity)
        assert ("SITE_HOOK_FETCH_WORK" in finding["summary"]) == (fault == "hooks-hang-startd")
        assert ("Do not restart" in finding["remedy"]) == (severity == "warning")
        assert kinds(report) <= {"hung-daemon", "hung-hook", "stale-slot"}


def test_spinning_starter(pool):
    assert_stuck_starter(pool, "spinning-starter", "spinning")


def test_zombie_starter_is_a_symptom_of_its_hung_startd(pool):
    starter = int(pool.fault("zombie-starter"))
    chain = ("zombie-starter", "hung-daemon", "orphan-process")
    for code, report in check_on_exec1_and_from_head(pool, starter, *chain):
        zombie, startd, orphan = (only(report, kind) for kind in chain)
        assert code == 2
        assert (zombie["subject"], zombie["job"], zombie["pid"]) == ("slot1_1", "1.0", starter)
        assert (zombie["caused_by"], orphan["caused_by"]) == (startd["id"], zombie["id"])
        assert (orphan["subject"], orphan["job"]) == ("slot1_1", "1.0")


@pytest.mark.parametrize(
    ("fault", "severity"),
    [("hung-startd", "warning"), ("spinning-startd", "critical"), ("hooks-hang-startd", "warning")],
)
def test_hung_startd(pool, fault, severity):
    assert_hung_startd(pool, fault, severity)


def test_a_silent_startd_turns_critical_after_two_missed_log_touches(pool):
    pool.configure("exec1", "TOUCH_LOG_INTERVAL = 2")
    pool.fault("hung-startd")
    code, report = pool.watch_until("exec1", "hung-daemon", "critical")
    assert code == 2
    assert "last touched its log" in only(report, "hung-daemon")["summary"]


def test_orphan(pool):
    pool.submit("setsid -f sleep 86399; exec sleep 86400", node="exec1")
    escaped = wait_until(lambda: pool.run("exec1", "pgrep", "-f", "^sleep 86399").stdout.strip())
    assert pool.check("exec1", "--for", "7")[1]["findings"] == []
    # With the procd stopped, nobody clears up after the starter.
    [procd], [startd], [starter] = (pool.pids("exec1", f"condor_{name}") for name in ("procd", "startd", "starter"))
    pool.sh("exec1", f"kill -STOP {procd} {startd}; kill -KILL {starter} $(pgrep -f '^sleep 86400')")
    _, report = pool.watch_until("exec1", "orphan-process", "warning")
    finding = only(report, "orphan-process")
    assert (finding["pid"], finding["subject"], finding["job"]) == (int(escaped), "slot1_1", "1.0")


class TestFaultsThatCanBeUndone:
    def test_a_finding_clears_with_its_cause(self, pool):
        starter = pool.fault("frozen-starter")
        assert pool.check("exec1")[0] == 2
        pool.sh("exec1", f"kill -CONT {starter}")
        assert pool.check("exec1") == (0, {"schema": 1, "findings": [], "blind_spots": []})

    def test_over_memory_and_not_for_pages_that_are_shared(self, pool):
        hold = "exec python3 -c \"import os, time; x = b'x' * ({} << 20); {}; time.sleep(9999)\""
        pool.submit(hold.format(60, "[os.fork() for _ in range(3)]"), node="exec1")
        job = pool.submit(hold.format(400, "pass"), node="exec1")
        wait_until(lambda: len(pool.run("exec1", "pgrep", "-u", "alice", "python3").stdout.split()) == 9)
        for code, report in check_as_root_and_bob(pool, "exec1", "over-memory"):
            finding = only(report, "over-memory")
            assert (code, finding["job"], finding["severity"]) == (0, job, "info")

    def test_disk_full(self, pool, request):
        pool.sh("exec2", "mount -t tmpfs -o size=4m,mode=755,uid=condor tmpfs /var/lib/condor/execute")
        request.addfinalizer(lambda: pool.sh("exec2", "umount -l /var/lib/condor/execute"))
        assert pool.check("exec2")[0] == 0
        pool.run("exec2", "sh", "-c", "cat /dev/zero >/var/lib/condor/execute/filler")
        code, report = pool.check("exec2")
        assert code == 2
        assert "EXECUTE (/var/lib/condor/execute) has 0B of 4.0M left" in only(report, "disk-full")["summary"]

    def test_frozen_starter(self, pool):
        assert_stuck_starter(pool, "frozen-starter", "stopped")

    def test_stopped_startd(self, pool):
        assert_hung_startd(pool, "stopped-startd", "critical")

    def test_hung_hook_and_not_a_cron_job_that_is_meant_to_stay(self, pool):
        for node in ("head", "exec1"):
            configure_condortop(pool, node, "[thresholds.hung-hook]\nseconds = 4\n")
        pool.sh("exec1", "cd /usr/local/bin; cat >stays; chmod 755 stays", stdin="#!/bin/sh\nexec sleep 86400\n")
        pool.configure(
            "exec1",
            "STARTD_CRON_JOBLIST = STAYS",
            "STARTD_CRON_STAYS_EXECUTABLE = /usr/local/bin/stays",
            "STARTD_CRON_STAYS_MODE = WaitForExit",
            "STARTD_CRON_STAYS_PERIOD = 1",
        )
        wait_until(lambda: pool.run("exec1", "pgrep", "-u", "condor", "-x", "sleep").returncode == 0)
        hook = int(pool.fault("hung-hook"))
        # A check does not wait for a hook that is still young.
        wait_until(lambda: int(pool.sh("exec1", f"ps -o etimes= -p {hook}")) > 4)
        for code, report in check_on_exec1_and_from_head(pool, hook, "hung-hook"):
            finding = only(report, "hung-hook")
            assert (code, finding["pid"], finding["count"]) == (1, hook, 1)
            assert "slot1" in finding["summary"]

    @pytest.mark.parametrize("daemon", ["master", "shared_port", "procd", "collector", "negotiator", "schedd"])
    def test_any_stopped_daemon_is_named_and_no_other(self, pool, daemon):
        [pid] = pool.sh("head", f"pgrep -ox {f'condor_{daemon}'[:15]}").split()
        pool.sh("head", f"kill -STOP {pid}")
        for code, report in check_as_root_and_bob(pool, "head", "hung-daemon"):
            finding = only(report, "hung-daemon")
            assert (code, finding["subject"], finding["pid"]) == (2, daemon.upper(), int(pid))
