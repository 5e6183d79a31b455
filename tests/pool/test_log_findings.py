"""Findings from logs on a real pool: live on head, and from copies of its logs."""

import json
import re
import subprocess

from support.pool import CONDORTOP
from support.waiting import wait_until

SLEEP = "exec sleep 86400"


def found(pool, node="head", user="root"):
    """The active findings by kind."""
    return {each["kind"]: each for each in pool.check(node, user=user)[1]["findings"] if each["active"]}


def from_copies(pool, folder):
    for node in ("head", "exec1", "exec2"):
        (folder / node).mkdir()
        script = "cd /var/log/condor; tar c *Log*" + (" -C /home/alice job.log" if node == "head" else "")
        archive = subprocess.run(pool.argv(node, "sh", "-c", script), capture_output=True).stdout
        subprocess.run(["tar", "x", "-C", folder / node], input=archive, check=True)
    done = subprocess.run([CONDORTOP, "check", "--json", "--logs", folder], capture_output=True, text=True)
    return {each["kind"]: each for each in json.loads(done.stdout)["findings"]}


def wait_for_events(pool, pattern, count):
    script = f"grep -c '{pattern}' /home/alice/job.log; true"
    wait_until(lambda: int(pool.sh("head", script) or 0) >= count, f"{count} of {pattern}", timeout=200)


def sleepers_executing(pool):
    """Of jobs 2.1 to 2.3, by their event log."""
    events = re.findall(r"^(00[14]) \(002\.00([123])", pool.sh("head", "cat /home/alice/job.log"), re.MULTILINE)
    latest = {job: number for number, job in events}
    return list(latest.values()).count("001")


def test_an_eviction_loop_an_exec_failure_and_a_crash(pool, tmp_path):
    evicted = pool.fault("eviction-loop")
    broken = pool.submit("exit 0", "executable = /etc/hostname", node="exec2")
    wait_for_events(pool, "^012 ", 1)
    on_head = found(pool)
    assert {kind: each["job"] for kind, each in on_head.items()} == {"eviction-loop": evicted, "exec-failure": broken}
    assert on_head["exec-failure"]["severity"] == "info"
    assert "/home/alice/job.log" in {each["source"] for each in on_head["eviction-loop"]["evidence"]}
    assert "PREEMPT" in found(pool, "exec1")["eviction-loop"]["summary"]
    assert set(found(pool, user="bob")) == set(on_head), "bob cannot read the job's log, but the ShadowLog and queue"

    pool.sh("head", "condor_rm -all")
    wait_for_events(pool, "^009 ", 2)
    assert found(pool) == {}

    schedd = int(pool.fault("schedd-crash"))
    code, report = pool.check("head")
    crash = next(each for each in report["findings"] if each["kind"] == "daemon-crash")
    assert (code, crash["subject"], crash["pid"], crash["count"]) == (2, "SCHEDD", schedd, 1)
    copied = from_copies(pool, tmp_path)
    assert {"eviction-loop", "exec-failure", "daemon-crash"} <= set(copied)
    assert "PREEMPT" in copied["eviction-loop"]["summary"]


def test_a_black_hole_is_found_from_the_history_alone(pool, tmp_path):
    host = pool.fault("black-hole")
    assert set(from_copies(pool, tmp_path)) == {"black-hole"}
    hole = found(pool)["black-hole"]
    assert (hole["subject"], hole["severity"]) == (host, "critical")
    assert "alice" in hole["summary"]

    pool.sh("head", "condor_rm -all; sleep 1; : >/var/log/condor/ShadowLog; rm /home/alice/job.log; true")
    assert {each["source"] for each in found(pool)["black-hole"]["evidence"]} == {"history"}


def test_ordinary_life_blames_no_machine(pool, tmp_path):
    pool.fault("healthy")
    pool.sh("head", "condor_rm 1 2.0")
    pool.submit("exit 1", count=40)  # fails on every host
    pool.submit("exit 1", "max_retries = 4")
    pool.submit("sleep 1", count=60)
    wait_for_events(pool, "^005 ", 101)
    for node, daemon in (("exec1", "startd"), ("head", "schedd"), ("head", "collector")):
        # A job that the startd evicted, and that is just starting again when its schedd goes, is really lost.
        wait_until(lambda: sleepers_executing(pool) == 3, "jobs 2.1 to 2.3 to run", timeout=200)
        (before,) = pool.pids(node, f"condor_{daemon}")[:1]
        pool.sh(node, f"condor_restart -daemon {daemon}")
        wait_until(lambda node=node, pid=before: pool.run(node, "kill", "-0", pid).returncode, "the daemon's exit")
    wait_until(lambda: pool.run("head", "sh", "-c", "condor_q && condor_status | grep exec1").returncode == 0, "them")
    reconnected = "condor_q -allusers -run -af ClusterId | wc -l; grep -A2 '^0.. (002' /home/alice/job.log"
    wait_until(lambda: "job-disconnected" not in found(pool), lambda: pool.sh("head", reconnected))
    assert [set(found(pool, node)) for node in ("head", "exec1", "exec2")] == [{"job-failed"}, set(), set()]
    copied = from_copies(pool, tmp_path)
    assert [kind for kind, each in copied.items() if each["severity"] != "info"] == ["job-failed"]
    assert copied["job-failed"]["job"].startswith("3.")  # whichever of them ended first


def test_a_dag_that_never_hears_of_its_node_s_end(pool):
    pool.configure("head", "DAGMAN_PENDING_REPORT_INTERVAL = 2", "DAGMAN_USER_LOG_SCAN_INTERVAL = 1")
    node = (
        "executable=/bin/sleep\narguments=86400\nshould_transfer_files=yes\nrequest_memory=64\nrequest_disk=99\nqueue\n"
    )
    pool.sh("head", "cat >n.sub; echo JOB render n.sub >shot.dag; condor_submit_dag shot.dag", "alice", node)
    wait_until(lambda: pool.run("head", "grep", "STATUS_SUBMITTED", "/home/alice/shot.dag.dagman.out").stdout)
    wait_until(lambda: pool.run("head", "grep", "ULOG_EXECUTE", "/home/alice/shot.dag.dagman.out").stdout)
    assert found(pool) == {}, "a long job gives the same reports"

    # The job leaves the queue without a word in the node log, the history or the daemons' logs that are left.
    pool.configure("head", "HISTORY =")
    pool.sh("head", "condor_qedit 2.0 DAGManNodesLog '\"/dev/null\"'; pkill -STOP condor_shadow; condor_rm 2.0")
    pool.sh("head", "condor_rm -forcex 2.0; pkill -KILL condor_shadow; true")
    stalled = wait_until(lambda: found(pool).get("stalled-dag"), "the finding")
    assert stalled["job"] == "2.0"
    assert "render" in stalled["summary"]
