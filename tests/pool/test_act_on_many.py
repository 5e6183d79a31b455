"""One plan for many jobs or machines, from the head, on each version of HTCondor."""

import json

import pytest

from support.acting import ANSWER, RESCUE, carried_out, job_attribute, planned
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

EXEC1, EXEC2 = "exec1.example.org", "exec2.example.org"
NOTES = "condor_status -any -constraint 'MyType == \"CondortopDrain\"'"


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as shared:
        shared.site("busy-day")
        yield shared


def ids(pool, constraint):
    return pool.sh("head", f"condor_q -allusers -constraint '{constraint}' -af:j JobStatus | cut -d' ' -f1").split()


def batch(pool, name):
    return ids(pool, f'JobBatchName == "{name}"')


def results(outcome):
    return {each["text"]: (each["done"], each["count"]) for each in outcome["results"]}


def slots(pool, host, attributes):
    return pool.run("head", "condor_status", "-direct", host, "-af", *attributes.split()).stdout.splitlines()


def test_five_keys_release_the_batch_and_no_other_job(pool):
    pool.sh("head", "condor_qedit -constraint 'JobBatchName == \"train\"' PeriodicHold false")
    with Terminal(pool.argv("head", CONDORTOP), 80, 24) as terminal:
        terminal.shows("exec1")
        terminal.press("v")
        terminal.shows("scan", "train")
        terminal.press("j", "K")
        terminal.shows("Release 90 jobs")
        terminal.press("Enter")
        terminal.shows("Release 90 jobs of alice", "90 of alice in train", "Run (y)")
        terminal.press("y")
        terminal.shows("90 jobs were released", "2.0-2.89")
        terminal.press("Escape")
        terminal.shows("50 held", timeout=30)  # the schedd is otherwise asked once a minute
    assert ids(pool, "ReleaseReason =!= undefined") == batch(pool, "train")
    assert len(ids(pool, "JobStatus == 5")) == 50


def test_a_job_that_has_changed_since_the_plan_is_left_alone(pool):
    jobs = batch(pool, "fit")[:6]
    with planned(pool, "head", "release", "--jobs", *jobs, "999.0") as (plan, run):
        assert plan["title"] == "Release 6 jobs of bob"
        assert ["Left out", "Job 999.0: no longer in the queue"] in plan["details"]
        pool.sh("head", f"condor_qedit {jobs[1]} Requirements false; condor_release {jobs[1]}; condor_hold {jobs[1]}")
        pool.sh("head", f"condor_rm {jobs[2]}")
        wait_until(lambda: jobs[2] not in batch(pool, "fit"), "the job to go")
        outcome = run()
    assert (outcome["ending"], outcome["text"]) == ("failed", "4 of 6 jobs were released.")
    assert results(outcome) == {
        "released": (True, 4),
        "left alone: since the plan it has been held anew": (False, 1),
        "no longer in the queue": (False, 1),
    }
    assert job_attribute(pool, jobs[1], "JobStatus") == "5"


def test_a_user_acts_on_her_own_jobs_only(pool):
    own, bobs = batch(pool, "huge"), batch(pool, "late")
    plan, outcome = carried_out(pool, "head", "hold", "--jobs", *own, *bobs, user="alice")
    assert (plan["title"], results(outcome)) == ("Hold 5 jobs of alice", {"held": (True, 5)})
    assert ids(pool, 'JobBatchName == "late" && JobStatus == 5') == []


def test_more_memory_then_release(pool):
    jobs = batch(pool, "huge")
    choices = json.dumps({"requests": [["RequestMemory", 99999]]})
    _, outcome = carried_out(pool, "head", "edit", "--jobs", *jobs[:3], "--choices", choices)
    assert results(outcome) == {"changed": (True, 3), "released": (True, 3)}
    assert ids(pool, "RequestMemory == 99999 && JobStatus == 1") == jobs[:3]
    assert ids(pool, 'JobBatchName == "huge" && RequestMemory == 65536 && JobStatus == 5') == jobs[3:]
    choices = json.dumps({"requests": [["JobPrio", -5]]})
    _, outcome = carried_out(pool, "head", "edit", "--jobs", jobs[3], "--choices", choices)
    assert outcome["text"] == f"Job {jobs[3]} was changed."
    assert ids(pool, "JobPrio == -5 && JobStatus == 5") == [jobs[3]]


def test_vacate_and_remove(pool):
    running = batch(pool, "fill")
    plan, outcome = carried_out(pool, "head", "vacate", "--jobs", *running)
    assert (sorted(loss["job"] for loss in plan["losses"]), results(outcome)) == (running, {"vacated": (True, 3)})

    def all_are_gone():
        """A job that starts between the plan and its run is left for the next."""
        with planned(pool, "head", "remove", "--jobs", *ids(pool, "true") or ["1.0"]) as (plan, run):
            if plan["obstacle"] is None:
                assert "removed" in run()["text"]
        return not ids(pool, "true")

    wait_until(all_are_gone, "an empty queue", 180)


def test_the_ended_job_among_many_is_rescued_first(pool):
    healthy, _ = run_sleeper_on(pool)
    ended, starter = run_sleeper_on(pool, f'echo "{ANSWER}" >result.txt; until [ -e finish ]; do sleep 0.2; done')
    pool.sh("exec1", f"kill -STOP {starter}; find /var/lib/condor -name result.txt -execdir touch finish ';'")
    wait_until(lambda: pool.run("exec1", "pgrep", "-r", "Z").returncode == 0, "the job's end")
    plan, _ = carried_out(pool, "head", "hold", "--jobs", healthy, ended)
    pool.run("exec1", "kill", "-KILL", starter)
    assert {loss["job"]: "its files are saved" in loss["fate"] for loss in plan["losses"]} == {
        healthy: False,
        ended: True,
    }
    assert pool.sh("exec1", f"cat {RESCUE}/job-{ended}-*/files/result.txt") == ANSWER
    assert ids(pool, "JobStatus == 5") == [healthy, ended]
    assert RESCUE in job_attribute(pool, ended, "HoldReason")
    with planned(pool, "head", "release", "--jobs", healthy, ended) as (plan, _):
        assert plan["title"] == f"Release job {healthy} of alice"  # the other would run again
    pool.sh("head", "condor_rm -all")


def run_sleeper_on(pool, script="exec sleep 86400"):
    job = pool.submit(
        f"echo $PPID >starter.new; mv starter.new starter.$1\n{script}\n", "arguments = $(Cluster)", node="exec1"
    )
    find = f"find /var/lib/condor -name starter.{job.partition('.')[0]} -exec cat {{}} +"
    return job, wait_until(lambda: pool.run("exec1", "sh", "-c", find).stdout.strip(), f"job {job} to start", 180)


def test_drains_without_ssh(pool):
    pool.run("head", "condor_rm", "-all")
    for node in ("exec1", "exec2"):
        pool.sh(node, "kill $(cat /run/sshd.pid)")
    plan, outcome = carried_out(pool, "head", "cancel-drain", "--hosts", EXEC1, EXEC2)
    assert (plan["title"], outcome["text"]) == (f"Cancel the drain of {EXEC2}", f"{EXEC2}: takes jobs again.")

    job, _ = run_sleeper_on(pool, "until [ -e finish ]; do sleep 0.2; done")
    choices = json.dumps({"reason": "new kernel", "finish_jobs": True})
    plan, outcome = carried_out(pool, "head", "drain", "--hosts", EXEC1, EXEC2, "--choices", choices)
    assert plan["losses"] == []
    assert slots(pool, EXEC2, "State DrainReason") == ["Drained new kernel"]
    assert "Retiring new kernel" in slots(pool, EXEC1, "Activity DrainReason")
    pool.sh("exec1", "find /var/lib/condor -name 'starter.*' -execdir touch finish ';'")
    ending = f"condor_history -limit 1 {job} -af JobStatus NumJobStarts ExitCode"
    assert wait_until(lambda: pool.sh("head", ending), "the job to finish") == "4 1 0"
    wait_until(lambda: not pool.sh("head", f"condor_status {EXEC1} -af Name"), "the startd to leave")
    pinned = pool.submit("exit 0", node="exec1")
    assert f"{EXEC1} is out of service (new kernel)" in pool.condortop("head", "why", pinned).stdout
    pool.sh("head", f"condor_rm {pinned}")
    with Terminal(pool.argv("exec2", CONDORTOP, user="bob"), 80, 24) as colleague:
        colleague.shows("Slots")
        colleague.press("R")
        colleague.shows("startd off", "drained", "root@head", "new kernel")

    carried_out(pool, "head", "cancel-drain", "--hosts", "exec1", "exec2")
    assert pool.sh("head", f"{NOTES} -af Name") == ""
    job, _ = run_sleeper_on(pool)
    plan, _ = carried_out(pool, "head", "drain", "--host", EXEC1)
    assert [(loss["job"], loss["fate"]) for loss in plan["losses"]] == [(job, "is evicted at once, and starts over")]
    wait_until(lambda: job_attribute(pool, job, "JobStatus") == "1", "the eviction")


def test_a_drains_reason_is_noted_as_text_whatever_it_holds(pool):
    reason = 'the "café" rack \\"x\\'
    wait_until(lambda: slots(pool, EXEC2, "State"), "exec2 to be listed")
    carried_out(pool, "head", "drain", "--hosts", EXEC2, "--choices", json.dumps({"reason": f"a\nExtra = 1\n{reason}"}))
    noted = pool.sh("head", f"{NOTES} -af Name Extra DrainReason | grep {EXEC2}")
    assert noted == f"{EXEC2} undefined a Extra = 1 {reason}"
