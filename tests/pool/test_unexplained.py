"""Healthy pools raise no warning, and a strange line is told. One pool of each version serves all tests."""

import json
import subprocess
import time

import pytest

from support.log_rules import check_logs
from support.waiting import wait_until

NODES = ("head", "exec1", "exec2")
DAG = "JOB a node.sub\nJOB b node.sub\nSCRIPT POST b /bin/true\nPARENT a CHILD b\n"
NODE = "executable = /bin/true\nshould_transfer_files = yes\nrequest_memory = 64\nrequest_disk = 1024\nqueue\n"


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as shared:
        yield shared


def statuses(pool):
    done = pool.run("head", "condor_q", "-allusers", "-af", "JobStatus")
    return done.stdout.split() if done.returncode == 0 else None


def restart(pool, node, daemon, *options):
    before = pool.pids(node, daemon)
    pool.sh(node, f"condor_restart {' '.join(options)}")
    wait_until(lambda: pool.pids(node, daemon) not in ([], before), f"a new {daemon}", timeout=180)


def copied_logs(pool, folder):
    for node in NODES:
        (folder / node).mkdir()
        packed = subprocess.run(pool.argv(node, "tar", "-C", "/var/log/condor", "-c", "."), capture_output=True)
        subprocess.run(["tar", "-C", folder / node, "-x"], input=packed.stdout, check=True)
    for name in ("job.log", "flow.dag.dagman.out"):
        (folder / "head" / name).write_text(pool.sh("head", f"cat {name}", "alice") + "\n")
    return folder


def live_errors(pool, node, *options):
    done = pool.condortop(node, "check", "--json", *options)
    report = json.loads(done.stdout)
    errors = [each for each in report["findings"] if each["kind"] == "unexplained-error"]
    return done.returncode, errors, report["coverage"]


def test_churn_a_reconfig_and_restarts_at_default_and_full_debug(pool, tmp_path):
    pool.sh("head", "cat >node.sub", "alice", NODE)
    pool.sh("head", "cat >flow.dag; condor_submit_dag flow.dag", "alice", DAG)
    pool.submit("sleep 1", count=20)
    wait_until(lambda: statuses(pool) == [], "the first jobs", timeout=240)
    for node in ("head", "exec2"):
        pool.configure(node, "ALL_DEBUG = D_FULLDEBUG")
    pool.sh("exec1", "condor_reconfig")
    restart(pool, "exec1", "condor_startd")
    restart(pool, "exec2", "condor_startd", "-fast")
    restart(pool, "head", "condor_schedd")
    wait_until(lambda: statuses(pool) == [], "the new schedd")
    for node in ("exec1", "exec2"):
        pool.submit("sleep 1", node=node, count=3)
    wait_until(lambda: statuses(pool) == [], "the last jobs", timeout=240)

    code, findings = check_logs(copied_logs(pool, tmp_path))
    assert code == 0, [each["summary"] for each in findings]
    for node in NODES:
        _, errors, coverage = live_errors(pool, node)
        assert [each["summary"] for each in errors if each["severity"] != "info"] == []
        assert coverage["machines"] == [f"{node}.example.org"] and "MasterLog" in coverage["logs"][0]["names"]


def test_a_repeating_line_is_a_warning_only_if_the_logs_history_lacks_it(pool):
    """The history lies in the rotated file, and further back than the hour that the rules read."""

    def lines(text, *ages):
        now = float(pool.sh("exec1", "date +%s"))
        return "".join(f"{time.strftime('%m/%d/%y %H:%M:%S', time.gmtime(now - age))} {text}\n" for age in ages)

    everyday, new = "Cannot oil lever 7: errno=13", "Cannot turn the widget at <192.0.2.99:9618>"
    history = lines(everyday, 86400) + lines("Changing activity: Idle -> Busy", *range(80000, 8000, -20))
    old = "/var/log/condor/StartLog.old"
    pool.sh("exec1", f"cat >{old}; chown condor {old}; touch -d '2 hours ago' {old}", stdin=history)
    recent = "".join(lines(everyday, age) + lines(new, age) for age in range(330, 0, -3))
    pool.sh("exec1", "cat >>/var/log/condor/StartLog", stdin=recent)

    code, errors, coverage = live_errors(pool, "exec1", "--record", "/tmp/errors.ctr")
    by_severity = {each["severity"]: each for each in errors if each["summary"].startswith('"Cannot ')}
    assert (code, len(by_severity), coverage["complete"]) == (1, 2, False)
    assert "widget" in by_severity["warning"]["summary"] and "EACCES" in by_severity["info"]["summary"]
    assert live_errors(pool, "exec1", "--replay", "/tmp/errors.ctr")[0] == 1

    key = by_severity["warning"]["remedy"].split('"')[1]
    pool.sh("exec1", "cat >/tmp/silence.toml", stdin=f'[[silence]]\nshape = "{key}"\n')
    done = pool.condortop("exec1", "check", "--config", "/tmp/silence.toml")
    assert done.returncode == 0
    assert done.stdout.startswith("OK: no known fault on exec1.example.org;")
    assert '"Cannot oil' in done.stdout and '"Cannot turn' not in done.stdout
