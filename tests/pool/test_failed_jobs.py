"""DAGs and jobs that fail on a live submit host, as `check` and `why` tell them. The tests share one pool."""

import json

import pytest

from support.waiting import wait_until

SLEEP = "exec sleep 86400"
FLOW = r"""
printf '#!/bin/sh\n[ $1 != align -o -e genome ] || { echo no reference genome >&2; exit 3; }\n' >step.sh
chmod +x step.sh
printf 'universe = local\nexecutable = step.sh\narguments = $(JOB)\nerror = $(JOB).err\nqueue\n' >step.sub
printf 'JOB fetch step.sub\nJOB align step.sub\nPARENT fetch CHILD align\n' >flow.dag
"""


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as shared:
        shared.configure("head", "PERIODIC_EXPR_INTERVAL = 1", "DAGMAN_USER_LOG_SCAN_INTERVAL = 1")
        yield shared


def why(pool, job, *args):
    done = pool.condortop("head", "why", job, "--json", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def found(pool, kind):
    findings = pool.check("head")[1]["findings"]
    return [finding for finding in findings if finding["kind"] == kind and finding["active"]]


def await_history(pool, job):
    wait_until(lambda: pool.sh("head", f"condor_history {job} -limit 1 -af ClusterId"), f"the end of {job}")


def run_dag(pool):
    pool.sh("head", "condor_submit_dag flow.dag", "alice")
    job = pool.sh("head", "condor_q -allusers -constraint 'JobUniverse == 7' -af ClusterId") + ".0"
    await_history(pool, job)
    return job


def test_a_failed_dag_is_told_until_its_rescue_run_succeeds(pool):
    pool.sh("head", FLOW, "alice")
    job = run_dag(pool)
    (finding,) = found(pool, "dag-failed")
    assert (finding["job"], finding["severity"]) == (job, "info")
    assert "node align" in finding["summary"] and "flow.dag.rescue001" in finding["summary"]

    pool.sh("head", "touch genome", "alice")
    summary = why(pool, job)["summary"]
    for words in ("node align", "status 3", '/home/alice/align.err, ends: "no reference genome"', "flow.dag.rescue001"):
        assert words in summary

    again = run_dag(pool)
    assert found(pool, "dag-failed") == []
    assert "has succeeded" in why(pool, again)["summary"]


def test_stderr_is_read_with_its_owners_rights(pool):
    pool.sh("head", "rm -f flow.dag.* genome", "alice")
    job = run_dag(pool)
    pool.sh("head", "echo private words >/root/notes; chmod 600 /root/notes; ln -sf /root/notes /home/alice/align.err")
    story = why(pool, job)
    assert "private words" not in json.dumps(story)
    assert ["stderr" in spot["what"] for spot in story["blind_spots"]] == [True]


def test_holds_removals_and_crashes(pool):
    held = pool.submit(SLEEP, "periodic_hold = true", 'periodic_hold_reason = "over the allowance"', count=12)
    by_hand = pool.submit(SLEEP, "hold = true")
    removed = pool.submit(SLEEP, "requirements = false", "periodic_remove = true")
    crashed = pool.submit("kill -SEGV $$")
    pool.sh("head", f"condor_rm {by_hand}")
    for job in (by_hand, removed, crashed):
        await_history(pool, job)
    wait_until(lambda: len(pool.sh("head", "condor_q -allusers -hold -af ProcId").split()) == 12, "the holds")
    findings = {finding["kind"]: finding for finding in pool.check("head")[1]["findings"]}
    assert (findings["job-held"]["job"], len(findings["job-held"]["jobs"])) == (held, 12)
    assert findings["job-held"]["severity"] == "warning"
    assert (findings["job-removed"]["jobs"], findings["job-removed"]["severity"]) == ([removed], "info")
    assert (findings["job-failed"]["jobs"], findings["job-failed"]["severity"]) == ([crashed], "info")


def test_why_knows_a_job_that_is_yet_to_be_made(pool):
    cluster = pool.submit(SLEEP, "requirements = false", "max_materialize = 2", count=20).partition(".")[0]
    wait_until(lambda: len(pool.sh("head", f"condor_q {cluster} -af ProcId").split()) == 2, "two jobs")
    assert "has made 2 of 20" in why(pool, f"{cluster}.7")["summary"]


def test_why_on_the_submit_host_with_only_the_execute_node_named(pool):
    job = pool.submit("true", node="exec1")
    await_history(pool, job)
    story = why(pool, job, "--host", "exec1")
    assert {"job.log", "ShadowLog", "StartLog"} <= {each["source"] for each in story["timeline"]}
    assert story["blind_spots"] == []


def test_the_epoch_history_tells_of_runs_that_no_log_holds(pool):
    job = pool.submit(SLEEP, "log = /dev/null", node="exec2")
    wait_until(lambda: pool.run("exec2", "pgrep", "-u", "alice", "-x", "sleep").stdout, "the run")
    pool.sh("head", f"condor_qedit {job} Requirements false")
    pool.sh("exec2", "condor_vacate -fast")
    wait_until(lambda: pool.sh("head", f"condor_q {job} -af JobStatus") == "1", "the eviction")
    wait_until(lambda: not pool.pids("head", "condor_shadow"), "the shadow's end")
    for node in ("head", "exec2"):
        pool.sh(node, "truncate -s 0 /var/log/condor/S*Log*")
    story = why(pool, job)
    if pool.version == "23":
        assert story["attempts"] == [] and "earlier runs" in [spot["what"] for spot in story["blind_spots"]]
    else:
        (attempt,) = story["attempts"]
        assert (attempt["host"], attempt["outcome"]) == ("exec2.example.org", "evicted")
        assert "condor_vacate" in attempt["cause"]
        pool.sh("head", "truncate -s 0 /var/spool/condor/epoch_history")
        assert "1 time as an admin evicted it with condor_vacate" in why(pool, job)["summary"]
