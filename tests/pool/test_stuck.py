"""Where real processes are stuck, and daemons under other names. The tests share a pool, each with its own fault."""

import pytest

from support.acting import RESCUE, state_of
from support.pool import CONDORTOP
from support.stacks import install_eu_stack
from support.terminal import Terminal
from support.waiting import wait_until

SOONER = "[thresholds.stalled-job]\nunanswered = 4\n[thresholds.hung-hook]\nseconds = 3\n"


@pytest.fixture(scope="module")
def pool(new_pool):
    with new_pool() as shared:
        yield shared


def of_kind(report, kind):
    return [each for each in report["findings"] if each["kind"] == kind and each["active"]]


def test_a_stopped_shadow(pool):
    shadow = int(pool.site("stopped-shadow"))
    code, report = pool.check("head", user="bob")
    [finding] = of_kind(report, "stuck-shadow")
    assert (code, finding["job"], finding["pid"]) == (2, "1.0", shadow)
    pool.sh("head", f"kill -CONT {shadow}")
    wait_until(lambda: not pool.pids("exec1", "condor_starter"))


def test_a_spinning_starters_stack_is_on_the_screen_in_a_report_and_with_the_rescue(pool):
    install_eu_stack(pool, "exec1")
    starter = int(pool.fault("spinning-starter"))
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        terminal.shows("stuck-starter")
        terminal.press("3", "g", "B")
        terminal.shows("samples, by eu-stack", "spin.so")
    assert "spin.so" in pool.condortop("exec1", "report", "-o", "-").stdout.partition("Where processes are stuck")[2]
    assert state_of(pool, starter) == "R"
    assert "stuck.txt" in pool.condortop("exec1", "kill", starter, "--yes").stdout
    assert "/usr/local/lib/spin.so" in pool.sh("exec1", f"cat {RESCUE}/job-*/stuck.txt")


def test_an_upload_that_no_server_answers(pool):
    pool.sh("exec1", "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin=SOONER)
    pool.site("plugin-upload")
    code, report = pool.check("exec1")
    [finding] = of_kind(report, "stalled-job")
    assert (code, finding["severity"]) == (1, "warning")
    assert "uploading to http://head.example.org:8099/result.txt (192.0.2.10:8099)" in finding["summary"]


def test_a_cron_job_hangs_only_past_its_period_and_the_finding_names_its_lock(pool):
    pool.sh("exec2", "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin=SOONER)
    for name, period, script in (("SLOW", "1h", "sleep 999"), ("LOCKED", "4", "flock /run/scan.lock true")):
        pool.sh("exec2", f"cd /usr/local/bin; cat >{name}; chmod 755 {name}", stdin=f"#!/bin/sh\n{script}\nexit\n")
        settings = f"STARTD_CRON_{name}_EXECUTABLE = /usr/local/bin/{name}\nSTARTD_CRON_{name}_PERIOD = {period}\n"
        pool.sh("exec2", "cat >>/etc/condor/config.d/90-test", stdin=settings)
    holder = pool.sh("exec2", "flock -F /run/scan.lock sleep 999 >/dev/null 2>&1 & echo $!")
    wait_until(lambda: pool.run("exec2", "flock", "-n", "/run/scan.lock", "true").returncode)
    pool.configure("exec2", "STARTD_CRON_JOBLIST = SLOW LOCKED")
    wait_until(lambda: pool.pids("exec2", "SLOW") and pool.pids("exec2", "flock"))
    [finding] = of_kind(pool.check("exec2", "--for", "6")[1], "hung-hook")
    assert "STARTD_CRON_LOCKED_EXECUTABLE" in finding["summary"]
    assert f"flock waits in flock for a lock on /run/scan.lock, held by sleep (pid {holder})" in finding["summary"]
    pool.configure("exec2", "STARTD_CRON_JOBLIST =")
    pool.sh("exec2", f"kill {holder}; pkill -x SLOW; rm /etc/condortop/config.toml")


def test_a_second_startd_is_queried_and_scripts_are_known_by_their_names(pool):
    programs = {"condor_credmon_oauth": "#!/usr/bin/python3\nimport time\ntime.sleep(9999)\n"}
    programs["watcher"] = "#!/bin/sh\nexec sleep 9999\n"
    for name, text in programs.items():
        pool.sh("exec2", f"cd /usr/local/sbin; cat >{name}; chmod 755 {name}", stdin=text)
    pool.sh("exec2", "install -d -o condor /var/lib/condor/execute2")
    pool.configure(
        "exec2",
        "STARTD2 = $(STARTD)",
        "STARTD2.STARTD_NAME = second",
        "STARTD2.EXECUTE = /var/lib/condor/execute2",
        "CREDMON_OAUTH = /usr/local/sbin/condor_credmon_oauth",
        "WATCHER = /usr/local/sbin/watcher",
        "DAEMON_LIST = $(DAEMON_LIST) STARTD2 CREDMON_OAUTH WATCHER",
    )
    jobs = [
        pool.submit("exec sleep 86400", f'requirements = Name == "slot1@{name}exec2.example.org"')
        for name in ("", "second@")
    ]
    wait_until(lambda: len(pool.run("exec2", "pgrep", "-u", "alice", "sleep").stdout.split()) == 2)
    assert pool.check("exec2", "--for", "12") == (0, {"schema": 1, "findings": [], "blind_spots": []})
    slots, processes = pool.snapshot("exec2")
    busy = {name: (slot["job"], slot["origin"]) for name, slot in slots.items() if slot["starter"]}
    assert busy == {"slot1_1": (jobs[0], "startd"), "slot1_1@second": (jobs[1], "startd")}
    second = processes[slots["slot1_1@second"]["starter"]]["ppid"]
    pool.sh("exec2", f"kill -STOP {second}")
    assert [each["subject"] for each in of_kind(pool.check("exec2")[1], "hung-daemon")] == ["STARTD2"]
