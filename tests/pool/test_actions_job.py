"""Job actions, leftover processes, and targets that change between the plan and its run."""

import pytest

from support.acting import EXECUTE, RESCUE, carried_out, job_attribute, planned, run_sleeper, starter_of, state_of
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

FINISHES = "echo precious >out; until [ -e finish ]; do sleep 0.2; done"


@pytest.fixture(scope="module")
def shared(new_pool):
    with new_pool() as pool:
        yield pool


@pytest.fixture
def pool(shared):
    yield shared
    shared.run("head", "condor_rm", "-all")
    for pid in shared.pids("exec1", "condor_starter"):
        shared.run("exec1", "kill", "-KILL", pid)
    wait_until(lambda: not shared.pids("exec1", "condor_starter"))


def slot_of(pool, job):
    return job_attribute(pool, job, "RemoteHost").partition("@")[0]


def freeze_and_finish(pool, starter):
    pool.sh("exec1", f"kill -STOP {starter}; touch {EXECUTE}/dir_{starter}/finish")
    wait_until(lambda: pool.run("exec1", "pgrep", "-r", "Z", "-P", starter).stdout)


def test_hold_release_remove_by_the_owner_and_not_by_bob(pool):
    job, starter = run_sleeper(pool)
    with planned(pool, "head", "hold", "--job", job, user="bob") as (plan, _):
        assert "neither the job's owner nor a queue superuser" in plan["obstacle"]["why"]
    plan, _ = carried_out(pool, "head", "hold", "--job", job, user="alice")
    assert [(loss["job"], loss["user"]) for loss in plan["losses"]] == [(job, "alice")]
    assert job_attribute(pool, job, "JobStatus") == "5"
    wait_until(lambda: state_of(pool, starter) == "")
    carried_out(pool, "head", "release", "--job", job)
    assert job_attribute(pool, job, "JobStatus") in ("1", "2")
    wait_until(lambda: starter_of(pool, job))
    carried_out(pool, "exec1", "remove", "--job", job, "--slot", slot_of(pool, job))
    assert job_attribute(pool, job, "JobStatus") in ("3", "")


def test_a_hold_from_head_rescues_a_job_that_ended_after_the_plan(pool):
    job, starter = run_sleeper(pool, script=FINISHES)
    with planned(pool, "head", "hold", "--job", job, "--open", "exec1") as (plan, run):
        assert not any(each["saved"] for each in plan["sandboxes"])
        freeze_and_finish(pool, starter)
        assert run()["ending"] == "done"
    assert pool.sh("exec1", f"cat {RESCUE}/job-{job}-*/files/out") == "precious"
    assert f"{RESCUE}/job-{job}-" in job_attribute(pool, job, "HoldReason")


def test_a_kill_rescues_a_job_that_ended_after_the_plan(pool):
    job, starter = run_sleeper(pool, script=FINISHES)
    with planned(pool, "exec1", "kill", "--pid", starter) as (plan, run):
        assert all("Rescue" not in step["text"] for step in plan["steps"])
        freeze_and_finish(pool, starter)
        assert run()["ending"] == "done"
    assert pool.sh("exec1", f"cat {RESCUE}/job-{job}-*/files/out") == "precious"


def test_a_rescue_alone_disturbs_nothing_and_vacate_requeues(pool):
    job, starter = run_sleeper(pool, script=FINISHES)
    _, outcome = carried_out(pool, "exec1", "rescue", "--pid", starter)
    assert outcome["rescued"][0]["ending"] == "was still running"
    assert state_of(pool, starter) == "S"
    carried_out(pool, "exec1", "vacate", "--job", job, "--slot", slot_of(pool, job))
    wait_until(lambda: state_of(pool, starter) == "")
    assert job_attribute(pool, job, "JobStatus") in ("1", "2")


def test_the_job_changes_in_the_slot(pool):
    first, starter = run_sleeper(pool)
    slot = slot_of(pool, first)
    with (
        planned(pool, "exec1", "kill", "--pid", starter) as (_, kill),
        planned(pool, "exec1", "remove", "--job", first, "--slot", slot) as (_, remove),
    ):
        pool.sh("head", f"condor_vacate_job -fast {first}")
        again = wait_until(lambda: (pid := starter_of(pool, first)) != starter and pid, "the job to run again")
        for outcome, why in ((kill(), "no longer fits"), (remove(), "has started a new run")):
            assert outcome["ending"] == "failed" and why in outcome["text"]
    assert (state_of(pool, again), job_attribute(pool, first, "JobStatus")) == ("S", "2")


def test_the_pid_is_reused_while_the_dialog_is_open(pool):
    job, starter = run_sleeper(pool, script=FINISHES)
    freeze_and_finish(pool, starter)
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        terminal.shows("stuck-starter")
        terminal.press("r")
        terminal.shows("Run (y)")
        pool.sh("head", f"condor_rm {job}")
        pool.sh("exec1", f"kill -KILL {starter}")
        wait_until(lambda: state_of(pool, starter) == "")
        # The node has a process table of its own, so this sets only its next pid.
        reuse = f"echo {starter - 1} >/proc/sys/kernel/ns_last_pid; sleep 600 >/dev/null 2>&1 & echo $!"
        wait_until(lambda: pool.sh("exec1", reuse) == str(starter))
        pool.sh("exec1", f"kill -STOP {starter}")
        terminal.press("y")
        terminal.shows("now belongs to another process")
    assert state_of(pool, starter) == "T"


def test_a_leftover_that_ignores_sigterm_goes_with_its_children(pool):
    script = "(trap '' TERM; sleep 86401 & sleep 86402; :) & exec sleep 86400"
    job, _ = run_sleeper(pool, script=script)
    child = wait_until(lambda: pool.run("exec1", "pgrep", "-f", "^sleep 86402").stdout.strip())
    parent = pool.sh("exec1", f"ps -o ppid= -p {child}")
    done = pool.condortop("exec1", "kill", parent, "--yes", user="alice")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "no effect" in done.stdout
    assert pool.run("exec1", "pgrep", "-f", "^sleep 8640[12]").stdout == ""
    assert job_attribute(pool, job, "JobStatus") == "2"
