"""What cannot be seen is said, with its cause and cure, and the rest goes on working."""

import json
import sys
from pathlib import Path

import pytest

from support.acting import job_attribute
from support.pool import CONDORTOP
from support.waiting import wait_until

SNAPSHOT = Path(__file__).with_name("snapshot.py")


def snapshot(pool, node, *calls, user="root"):
    done = pool.run(node, sys.executable, SNAPSHOT, json.dumps(calls), user=user)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def busy_slots(seen):
    return {slot["name"]: (slot["job"], slot["starter"]) for slot in seen["slots"] if slot["job"]}


def spot(report, what):
    [found] = [each for each in report["blind_spots"] if what in each["what"]]
    return found["why"]


@pytest.fixture
def running(pool):
    """A job on exec1: its id, its slot and its starter's pid."""
    job = pool.submit("echo out; ln -s /etc/shadow link; mkfifo fifo; touch ready; exec sleep 86400", node="exec1")
    wait_until(lambda: pool.run("exec1", "sh", "-c", "ls /var/lib/condor/execute/dir_*/ready").returncode == 0)
    slot = job_attribute(pool, job, "RemoteHost").partition("@")[0]
    return job, slot, int(pool.sh("exec1", "pgrep -ox condor_starter"))


def test_daemons_down_then_no_htcondor_then_no_terminal(pool):
    pool.sh("exec1", "condor_off -daemon startd")
    wait_until(lambda: not pool.pids("exec1", "condor_startd"))
    assert "not running" in spot(pool.check("exec1")[1], "STARTD")

    pool.sh("exec1", "condor_off -master")
    wait_until(lambda: not pool.pids("exec1", "condor_master"))
    code, report = pool.check("exec1")
    assert code == 1
    assert "condor_master is not running" in spot(report, "daemons")

    pool.sh("exec1", "echo 'not a setting' >/etc/condor/config.d/99-broken")
    code, report = pool.check("exec1")
    assert code == 3
    assert "99-broken" in spot(report, "configuration")

    pool.sh("exec1", "rm /usr/bin/condor_config_val")
    done = pool.condortop("exec1", "check")
    assert done.returncode == 3
    assert done.stdout.startswith("UNKNOWN: ") and "--demo" in done.stdout

    done = pool.condortop("exec1")
    assert done.returncode == 3
    assert "needs a terminal" in done.stderr and "condortop check" in done.stderr


def test_static_slots(pool):
    pool.configure("exec1", "NUM_SLOTS_TYPE_1 = 2", "SLOT_TYPE_1 = 50%", "SLOT_TYPE_1_PARTITIONABLE = false")
    pool.sh("exec1", "condor_restart -fast -daemon startd")
    pool.submit("exec sleep 86400", node="exec1")
    wait_until(lambda: pool.run("exec1", "pgrep", "-u", "alice", "sleep").returncode == 0)
    slots = snapshot(pool, "exec1")["slots"]
    assert [(slot["name"], slot["kind"]) for slot in slots] == [("slot1", "Static"), ("slot2", "Static")]
    assert [slot["job"] for slot in slots if slot["starter"]] == ["1.0"]


class TestWhatCanBeUndone:
    def test_sudo_lifts_the_probe_or_says_why_not(self, pool, request):
        request.addfinalizer(lambda: pool.sh("exec1", "rm -f /etc/sudoers.d/bob"))
        code, report = pool.check("exec1", "--sudo", user="bob")
        assert code == 3
        assert "sudo" in spot(report, "the whole machine")
        pool.sh("exec1", "echo 'bob ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/bob")
        assert pool.check("exec1", "--sudo", user="bob") == (0, {"schema": 1, "findings": [], "blind_spots": []})

    def test_hidepid_and_an_unreadable_log(self, pool, running, request):
        job, slot, _ = running
        logs = "/var/log/condor/ProcLog /var/log/condor/MasterLog"
        request.addfinalizer(lambda: pool.sh("exec1", f"mount -o remount,hidepid=0 /proc; chmod 644 {logs}"))
        pool.sh("exec1", f"mount -o remount,hidepid=2 /proc; chmod 600 {logs}")
        code, report = pool.check("exec1", user="bob")
        assert (code, report["findings"]) == (0, [])
        assert "hidepid" in spot(report, "processes")
        assert "MasterLog" in json.dumps(report["blind_spots"])
        assert busy_slots(snapshot(pool, "exec1", user="bob")) == {slot: (job, None)}

    def test_drill_downs_read_the_sandbox_as_its_owner_and_follow_nothing(self, pool, running):
        job, slot, starter = running
        pool.sh("exec1", f"cd /var/lib/condor/execute/dir_{starter}; ln /etc/shadow hard")
        names = ["_condor_stdout", "link", "fifo", "hard", "../../../../../etc/shadow", ".chirp.config"]
        reads = [["sandbox.read", {"starter": starter, "name": name, "offset": None}] for name in names]
        ads = [["details.ad", {"slot": slot}], ["details.ad", {"job": job, "slot": slot}]]
        slot_ad, job_ad, listing, stdout, *refused = snapshot(
            pool, "exec1", *ads, ["sandbox.list", {"starter": starter}], *reads
        )["replies"]
        assert (slot_ad["origin"], dict(slot_ad["attributes"])["JobId"]) == ("startd", f'"{job}"')
        assert (job_ad["origin"], dict(job_ad["attributes"])["Owner"]) == ("sandbox", '"alice"')
        assert {each["name"]: each["target"] for each in listing["files"]}["link"] == "/etc/shadow"
        assert stdout["text"] == "out\n"
        assert all(list(reply) == ["problem"] for reply in refused), refused
        [denied] = snapshot(pool, "exec1", ["sandbox.list", {"starter": starter}], user="bob")["replies"]
        assert "belongs to alice" in denied["problem"]

    def test_a_reused_shadow_is_labelled_with_its_present_job(self, pool):
        script = '[ "$1" = 0 ] || exec sleep 86400'
        first = pool.submit(script, "arguments = $(Process)", "request_cpus = 8", node="exec1", count=2)
        second = first.removesuffix(".0") + ".1"
        wait_until(lambda: f"switching to job {second}" in pool.sh("head", "cat /var/log/condor/SchedLog"))
        [shadow] = [each for each in snapshot(pool, "head")["processes"] if each["role"] == "shadow"]
        assert (shadow["argv"][1], shadow["job"]) == (first, second)

    def test_rows_come_without_the_startd_and_the_collector(self, pool, running):
        job, slot, starter = running
        pool.sh("head", "kill -STOP $(pgrep -ox condor_collecto)")
        pool.sh("exec1", "kill -STOP $(pgrep -x condor_startd)")
        for user in ("root", "bob"):
            seen = snapshot(pool, "exec1", user=user)
            assert busy_slots(seen) == {slot: (job, starter)}
            assert seen["slots"][1]["user"] == "alice"
            assert seen["slots"][1]["memory_mb"] == (128 if user == "root" else None)

    def test_a_killed_condortop_leaves_no_probe_and_no_query(self, pool):
        pool.sh("exec1", "kill -STOP $(pgrep -x condor_startd)")
        pid = pool.sh("exec1", f"{CONDORTOP} check --for 300 >/dev/null 2>&1 & echo $!")
        try:
            wait_until(lambda: "-direct" in pool.run("exec1", "pgrep", "-ax", "condor_status").stdout)
        finally:
            pool.sh("exec1", f"kill -KILL {pid}")
        wait_until(lambda: pool.run("exec1", "pgrep", "python|condor_status|condortop").returncode == 1, timeout=15)

    def test_a_personal_pool_is_asked_and_read_only_as_its_owner(self, pool, request):
        request.addfinalizer(lambda: pool.run("exec1", "pkill", "-KILL", "-U", "bob"))
        configuration = """
            LOCAL_DIR = /home/bob/condor
            RELEASE_DIR = /usr
            LIBEXEC = /usr/libexec/condor
            DAEMON_LIST = MASTER STARTD
            USE_SHARED_PORT = false
            COLLECTOR_HOST =
            ALLOW_READ = *
            RUNBENCHMARKS = false
            NEGOTIATOR_LOG = /etc/shadow
            include command : /home/bob/witness
        """
        pool.sh("exec1", "cat >witness; chmod +x witness", "bob", "#!/bin/sh\nid -un >>/tmp/ran-as\n")
        start = "mkdir -p condor/log condor/spool condor/execute; cat >config; CONDOR_CONFIG=$PWD/config condor_master"
        pool.sh("exec1", start + " >/dev/null 2>&1", "bob", configuration)
        wait_until(lambda: pool.run("exec1", "test", "-s", "/home/bob/condor/log/.startd_address").returncode == 0)
        master = pool.sh("exec1", "pgrep -U bob -x condor_master")
        wait_until(lambda: f"slot1@bob.{master}" in [slot["name"] for slot in snapshot(pool, "exec1")["slots"]])
        assert f"master {master}" in json.dumps(pool.check("exec1", user="alice")[1]["blind_spots"])
        assert set(pool.sh("exec1", "cat /tmp/ran-as").split()) == {"bob"}
