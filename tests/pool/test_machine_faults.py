"""Each real fault gives the right finding, slot and pid on its own machine, for root and for a user with no rights."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.waiting import wait_until

EXEC1 = "exec1.example.org"


def check_as_root_and_bob(pool, node, *awaited):
    """For each, the first check that finds all of the awaited kinds."""

    def check(user):
        seen = []

        def has_all():
            seen.append(pool.check(node, user=user))
            return {each["kind"] for each in seen[-1][1]["findings"] if each["active"]} >= set(awaited)

        wait_until(has_all, lambda: f"{awaited} in {seen[-1]}", 60)
        return seen[-1]

    with ThreadPoolExecutor() as threads:
        return list(threads.map(check, ["root", "bob"]))


def only(report, kind):
    found = [finding for finding in report["findings"] if finding["kind"] == kind and finding["active"]]
    assert len(found) == 1, report
    return found[0]


def kinds(report):
    return {each["kind"] for each in report["findings"] if each["active"] and each["severity"] != "info"}


def configure_condortop(pool, node, text):
    pool.sh(node, "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin=text)


@pytest.mark.parametrize(("fault", "word"), [("spinning-starter", "spinning"), ("frozen-starter", "stopped")])
def test_stuck_starter(pool, fault, word):
    starter = int(pool.fault(fault))
    for code, report in check_as_root_and_bob(pool, "exec1", "stuck-starter"):
        finding = only(report, "stuck-starter")
        assert (code, kinds(report)) == (2, {"stuck-starter"})
        assert (finding["host"], finding["subject"], finding["job"]) == (EXEC1, "slot1_1", "1.0")
        assert finding["pid"] == starter
        assert word in finding["summary"] and "has ended" in finding["summary"]


def test_zombie_starter_is_a_symptom_of_its_hung_startd(pool):
    starter = int(pool.fault("zombie-starter"))
    chain = ("zombie-starter", "hung-daemon", "orphan-process")
    for code, report in check_as_root_and_bob(pool, "exec1", *chain):
        zombie, startd, orphan = (only(report, kind) for kind in chain)
        assert code == 2
        assert (zombie["subject"], zombie["job"], zombie["pid"]) == ("slot1_1", "1.0", starter)
        assert (zombie["caused_by"], orphan["caused_by"]) == (startd["id"], zombie["id"])
        assert (orphan["subject"], orphan["job"]) == ("slot1_1", "1.0")


@pytest.mark.parametrize(
    ("fault", "severity"),
    [
        ("hung-startd", "warning"),
        ("spinning-startd", "critical"),
        ("stopped-startd", "critical"),
        ("hooks-hang-startd", "warning"),
    ],
)
def test_hung_startd(pool, fault, severity):
    startd = int(pool.fault(fault))
    for _, report in check_as_root_and_bob(pool, "exec1", "hung-daemon"):
        finding = only(report, "hung-daemon")
        assert (finding["subject"], finding["pid"], finding["severity"]) == ("STARTD", startd, severity)
        assert ("SITE_HOOK_FETCH_WORK" in finding["summary"]) == (fault == "hooks-hang-startd")
        assert ("Do not restart" in finding["remedy"]) == (severity == "warning")
        assert kinds(report) <= {"hung-daemon", "hung-hook", "stale-slot"}


def test_a_silent_startd_turns_critical_after_two_missed_log_touches(pool):
    pool.configure("exec1", "TOUCH_LOG_INTERVAL = 2")
    pool.fault("hung-startd")
    code, report = pool.check("exec1", "--for", "15")
    assert code == 2
    assert "last touched its log" in only(report, "hung-daemon")["summary"]


def test_hung_hook_and_not_a_cron_job_that_is_meant_to_stay(pool):
    configure_condortop(pool, "exec1", "[thresholds.hung-hook]\nseconds = 4\n")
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
    for code, report in check_as_root_and_bob(pool, "exec1", "hung-hook"):
        finding = only(report, "hung-hook")
        assert (code, finding["pid"], finding["count"]) == (1, hook, 1)
        assert "slot1" in finding["summary"]


def test_orphan(pool):
    pool.submit("setsid -f sleep 86399; exec sleep 86400", node="exec1")
    escaped = wait_until(lambda: pool.run("exec1", "pgrep", "-f", "^sleep 86399").stdout.strip())
    assert pool.check("exec1", "--for", "7")[1]["findings"] == []
    # With the procd stopped, nobody clears up after the starter.
    [procd], [startd], [starter] = (pool.pids("exec1", f"condor_{name}") for name in ("procd", "startd", "starter"))
    pool.sh("exec1", f"kill -STOP {procd} {startd}; kill -KILL {starter} $(pgrep -f '^sleep 86400')")
    _, report = pool.check("exec1", "--for", "8")
    finding = only(report, "orphan-process")
    assert (finding["pid"], finding["subject"], finding["job"]) == (int(escaped), "slot1_1", "1.0")


def test_over_memory_and_not_for_pages_that_are_shared(pool):
    hold = "exec python3 -c \"import os, time; x = b'x' * ({} << 20); {}; time.sleep(9999)\""
    pool.submit(hold.format(60, "[os.fork() for _ in range(3)]"), node="exec1")
    job = pool.submit(hold.format(400, "pass"), node="exec1")
    wait_until(lambda: len(pool.run("exec1", "pgrep", "-u", "alice", "python3").stdout.split()) == 9)
    for code, report in check_as_root_and_bob(pool, "exec1", "over-memory"):
        finding = only(report, "over-memory")
        assert (code, finding["job"], finding["severity"]) == (0, job, "info")


class TestFaultsThatCanBeUndone:
    @pytest.fixture(scope="class")
    def pool(self, new_pool):
        with new_pool() as shared:
            yield shared

    def test_a_finding_clears_with_its_cause(self, pool):
        starter = pool.fault("frozen-starter")
        assert pool.check("exec1")[0] == 2
        pool.sh("exec1", f"kill -CONT {starter}")
        assert pool.check("exec1") == (0, {"schema": 1, "findings": [], "blind_spots": []})

    def test_disk_full(self, pool):
        pool.sh("exec2", "mount -t tmpfs -o size=4m,mode=755,uid=condor tmpfs /var/lib/condor/execute")
        assert pool.check("exec2")[0] == 0
        pool.run("exec2", "sh", "-c", "cat /dev/zero >/var/lib/condor/execute/filler")
        code, report = pool.check("exec2")
        pool.sh("exec2", "umount -l /var/lib/condor/execute")
        assert code == 2
        assert "EXECUTE (/var/lib/condor/execute) has 0B of 4.0M left" in only(report, "disk-full")["summary"]

    @pytest.mark.parametrize("daemon", ["master", "shared_port", "procd", "collector", "negotiator", "schedd"])
    def test_any_stopped_daemon_is_named_and_no_other(self, pool, daemon):
        [pid] = pool.sh("head", f"pgrep -ox {f'condor_{daemon}'[:15]}").split()
        pool.sh("head", f"kill -STOP {pid}")
        try:
            checks = check_as_root_and_bob(pool, "head", "hung-daemon")
        finally:
            pool.sh("head", f"kill -CONT {pid}")
        for code, report in checks:
            finding = only(report, "hung-daemon")
            assert (code, finding["subject"], finding["pid"]) == (2, daemon.upper(), int(pid))
