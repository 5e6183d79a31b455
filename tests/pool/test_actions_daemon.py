"""Restarts on the real pool. They share one, so those that leave the deepest marks come last."""

import subprocess

import pytest

from support import job_kinds
from support.acting import (
    ANSWER,
    DIRECT,
    EXECUTE,
    RESCUE,
    carried_out,
    job_attribute,
    pretend_systemd,
    run_sleeper,
    starter_of,
    state_of,
    take_remedy,
)
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


@pytest.fixture(scope="module")
def shared(new_pool):
    with new_pool() as pool:
        yield pool


@pytest.fixture
def pool(shared):
    job_kinds.clear(shared)
    shared.sh("head", "rm -f /home/alice/job.log")
    return shared


def assert_takes_jobs_with_nothing_left(pool, old_startd):
    assert state_of(pool, old_startd) == ""
    assert pool.run("exec1", "pgrep", "-r", "Z", "condor_").stdout == ""
    assert pool.run("exec1", "pgrep", "-u", "alice").stdout == ""
    return run_sleeper(pool)


def test_a_stopped_startd_is_only_continued(pool):
    startd = pool.fault("stopped-startd")
    [starter] = pool.pids("exec1", "condor_starter")
    done = pool.condortop("exec1", "restart", "startd", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert pool.pids("exec1", "condor_startd") == [int(startd)]

    pool.sh("exec1", f"kill -STOP {startd}")
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        take_remedy(terminal, "hung-daemon", ["No job is stopped"], ["runs again"])
    pool.sh("exec1", f"touch {EXECUTE}/dir_{starter}/finish")
    wait_until(lambda: pool.run("head", "cat", "/home/alice/result.txt").stdout == ANSWER + "\n", "the job's output")
    assert pool.sh("head", "grep -c '^001 ' /home/alice/job.log") == "1"


def test_a_zombie_starter_then_a_hung_startd_then_their_phantom_jobs(pool):
    zombie = pool.fault("zombie-starter")
    [first] = job_kinds.queue(pool)
    [startd] = pool.pids("exec1", "condor_startd")
    done = pool.condortop("exec1", "kill", zombie, "--yes")
    assert done.returncode == 3
    assert "zombie" in done.stderr and "condortop restart startd" in done.stderr
    assert state_of(pool, startd) == "S"

    done = pool.condortop("exec1", "restart", "startd", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Stranded as Running on the submit side: {first} of alice" in done.stdout
    job, _ = assert_takes_jobs_with_nothing_left(pool, startd)

    [startd] = pool.pids("exec1", "condor_startd")
    pool.sh("exec1", f"kill -41 {startd}")
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        take_remedy(terminal, "hung-daemon", ["strands 1 job"], ["The new startd", f"{job} of alice"])
    assert_takes_jobs_with_nothing_left(pool, startd)
    assert "daemon-crash" not in [each["kind"] for each in pool.check("exec1")[1]["findings"]]

    shadow = pool.sh("head", f"pgrep -f '^condor_shadow {job} '")
    done = pool.condortop("head", "kill", shadow, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    wait_until(lambda: starter_of(pool, job), f"job {job} to run again")


def test_the_remedy_has_a_phantom_job_run_again(pool):
    pool.fault("phantom-job")
    [job] = job_kinds.queue(pool)
    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        wait_until(lambda: terminal.press("F5") or "phantom-job" in terminal.screen(), terminal.screen, 150)
        take_remedy(terminal, "phantom-job", [f"Kill the shadow of job {job}"], ["is gone"])
    wait_until(lambda: pool.sh("head", "grep -c '^001 ' /home/alice/job.log") == "2", f"job {job} to run again")


def test_daemons_that_answer(pool):
    job, starter = run_sleeper(pool)
    for daemon in ("schedd", "negotiator"):
        [old] = pool.pids("head", f"condor_{daemon}")
        done = pool.condortop("head", "restart", daemon, "--yes")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "skipped: not needed" in done.stdout
        assert state_of(pool, old, "head") == ""
    assert (state_of(pool, starter), job_attribute(pool, job, "JobStatus")) == ("S", "2")

    pool.sh("exec2", "echo 'FAVOURITE = blue' >/etc/condor/config.d/95-test")
    carried_out(pool, "exec2", "reconfigure", "--daemon", "STARTD")
    assert pool.sh("exec2", "condor_config_val -startd FAVOURITE") == "blue"
    carried_out(pool, "exec2", "reconfigure")
    carried_out(pool, "exec2", "drain")
    assert "true" in pool.sh("exec2", f"{DIRECT} -af Draining")
    carried_out(pool, "exec2", "cancel-drain")
    assert "true" not in pool.sh("exec2", f"{DIRECT} -af Draining")

    pool.sh("exec2", "condor_off -daemon startd")
    wait_until(lambda: not pool.pids("exec2", "condor_startd"))
    assert pool.condortop("exec2", "restart", "startd", "--yes").returncode == 0
    [startd] = pool.pids("exec2", "condor_startd")

    done = pool.condortop("exec2", "restart", "master", "--yes", "--confirm", "exec2")
    assert done.returncode == 3 and "condor_restart" in done.stderr
    [master] = pool.pids("exec2", "condor_master")
    pool.sh("exec2", f"kill -STOP {master}")
    done = pool.condortop("exec2", "restart", "startd", "--yes")
    assert done.returncode == 3 and "master is stopped" in done.stderr
    assert state_of(pool, startd, "exec2") == "S"

    pretend_systemd(pool, "exec2")
    pool.sh("exec2", f"kill -CONT {master}")
    done = pool.condortop("exec2", "restart", "master", "--yes", "--confirm", "exec2")
    assert done.returncode == 0, done.stdout + done.stderr
    assert master not in pool.pids("exec2", "condor_master")


def test_a_restart_rescues_keeps_the_drain_and_outlives_its_connection(pool):
    pool.configure("exec1", "MAXJOBRETIREMENTTIME = 3600")
    running, _ = run_sleeper(pool)
    pool.fault("frozen-starter")
    [ended] = job_kinds.queue(pool).keys() - {running}
    [startd] = pool.pids("exec1", "condor_startd")
    pool.sh("exec1", "condor_drain -reason 'new disks' exec1.example.org")
    wait_until(lambda: "new disks" in pool.sh("head", "condor_status -af DrainReason"))
    pool.sh("exec1", f"kill -STOP {startd}")
    restart = ["restart", "startd", "--host", "exec1", "--even-if-stopped", "--yes"]
    done = pool.condortop("head", *restart)
    assert done.returncode == 3 and "--confirm exec1.example.org" in done.stderr
    assert "new disks" in done.stdout

    # Slow to start, so that the connection is gone before the new startd is there.
    pool.sh(
        "exec1",
        "printf '#!/bin/sh\\nsleep 5; exec /usr/sbin/real/condor_startd \"$@\"\\n' >/tmp/slow; chmod +x /tmp/slow",
    )
    pool.sh(
        "exec1",
        "cd /usr/sbin; mkdir real; mv condor_startd real; cp /tmp/slow condor_startd; touch -r real/* condor_startd",
    )
    with subprocess.Popen(pool.argv("head", CONDORTOP, *restart, "--confirm", "exec1"), stdout=subprocess.PIPE):
        wait_until(lambda: state_of(pool, startd) == "", "the startd to be killed")
        pool.sh("head", f"kill -KILL {pool.pids('head', 'condortop')[0]}")
    wait_until(lambda: "new disks" in pool.run("exec1", "sh", "-c", f"{DIRECT} -af DrainReason").stdout, "the drain")
    assert pool.sh("exec1", f"cat {RESCUE}/job-{ended}-*/files/result.txt") == ANSWER
    assert job_attribute(pool, ended, "JobStatus") == "5"
    wait_until(lambda: "The drain was put back" in pool.sh("exec1", "cat /var/lib/condortop/audit.log"))
