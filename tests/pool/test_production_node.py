"""All that needs exec3, the virtual machine with systemd, cgroups and Docker. Its boot is slow, so they share one.

Each test finds exec3 running HTCondor with its first configuration, and the queue empty. One that changes more than
jobs and `/etc/condor/config.d/[89]*` undoes that itself. With RUNNING_POOL=NAME, the tests use a pool that is up.
"""

import json
import os
import re

import pytest

from support.acting import ANSWER, RESCUE
from support.pool import CONDORTOP, Pool
from support.terminal import Terminal
from support.waiting import wait_until

EXEC3 = "exec3.example.org"

pytestmark = pytest.mark.timeout(1200)  # the first test also waits for the boot


@pytest.fixture(scope="module")
def booted(new_pool):
    if name := os.environ.get("RUNNING_POOL"):
        yield Pool(name, vm=True)
        return
    with new_pool(vm=True) as pool:
        yield pool


@pytest.fixture
def pool(booted):
    yield booted
    booted.run("head", "condor_rm", "-all")
    booted.run("exec3", "sh", "-c", "pkill -CONT condor_; rm /etc/condor/config.d/[89]* && systemctl restart condor")
    booted.sh("exec3", "systemctl start condor")
    wait_until(lambda: not booted.pids("exec3", "condor_starter"), "exec3's starters to end", 240)
    booted.run("head", "condor_rm", "-all", "-forcex")
    booted.sh("exec3", "pkill -KILL -u alice; rm -f /dev/shm/table")
    wait_until(lambda: slot_states(booted) == ["Unclaimed"], "exec3 to be empty", 240)


def slot_states(pool):
    return pool.run("head", "condor_status", "-direct", EXEC3, "-af", "State").stdout.split()


def check(pool, *args):
    """From the head, since the emulated processor is too slow to run more than the probe."""
    return pool.check("head", "--host", "exec3", *args)


def test_an_empty_node_raises_nothing(pool):
    assert check(pool) == (0, {"schema": 1, "findings": [], "blind_spots": []})


def act(pool, *args):
    done = pool.run("head", CONDORTOP, *args, "--host", "exec3", "--yes", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_no_job_again(pool):
    pool.sh("head", "condor_qedit -constraint true Requirements false", "alice")


def starters(slots):
    """Their slots, in the order of their jobs."""
    return sorted((slot for slot in slots.values() if slot["starter"]), key=lambda slot: float(slot["job"]))


def screen(pool):
    return Terminal(pool.argv("head", CONDORTOP, "exec3"))


def containers(pool):
    return pool.sh("exec3", "docker ps --format '{{.Names}}'").split()


def test_docker_jobs_are_well_and_under_their_starters(pool):
    """Comes before any test that leaves a fault in the logs."""
    pool.site("docker-jobs")
    with screen(pool) as terminal:
        terminal.shows("starter mini:1", "docker-init", timeout=240)
        code, report = check(pool, "--for", "20")
        assert "orphan" not in terminal.screen()
    assert (code, report["findings"]) == (0, [])
    slots, processes = pool.snapshot("exec3")
    inits = {each["starter"]: each for each in processes.values() if each["name"] == "docker-init"}
    for slot in starters(slots):
        assert (inits[slot["starter"]]["role"], inits[slot["starter"]]["job"]) == ("job", slot["job"])
    # HTCondor itself leaves the container of a starter that it did not end.
    run_no_job_again(pool)
    first, second = starters(slots)
    pool.sh("exec3", f"kill -KILL {first['starter']}")
    (orphan,) = wait_until(lambda: found(pool, "orphan-process"), "the orphan", 300)
    assert (orphan["pid"], orphan["job"]) == (inits[first["starter"]]["pid"], first["job"])
    assert "Docker container" in orphan["summary"]
    act(pool, "kill", orphan["pid"])
    wait_until(lambda: len(containers(pool)) == 1, "its container to end")
    assert containers(pool)[0].endswith(f"_PID{second['starter']}")


def found(pool, kind, *args):
    return [each for each in check(pool, *args)[1]["findings"] if each["kind"] == kind and each["active"]]


def test_neither_kill_nor_restart_loses_an_ended_docker_jobs_files(pool):
    pool.site("docker-ended")
    stuck = wait_until(lambda: (each := found(pool, "stuck-starter"))[1:] and each, "two stuck starters", 300)
    assert all("has ended with status 0" in finding["summary"] for finding in stuck)
    act(pool, "kill", stuck[0]["pid"])
    act(pool, "restart", "startd", "--confirm", EXEC3)
    assert pool.pids("exec3", "condor_starter") == []
    for finding in stuck:
        rescue = f"{RESCUE}/job-{finding['job']}-*"
        assert pool.sh("exec3", f"cat {rescue}/files/result.txt") == ANSWER
        manifest = json.loads(pool.sh("exec3", f"cat {rescue}/manifest.json"))
        assert (manifest["owner"], manifest["account"]) == ("alice", "alice")
        assert pool.sh("head", f"condor_q -allusers {finding['job']} -af JobStatus") == "5"


def cgroup_of(slot):
    return f"/sys/fs/cgroup/system.slice/condor.service/htcondor/*_{slot['name']}@*"


def cgroup_pids(pool, slot):
    return pool.run("exec3", "sh", "-c", f"cat {cgroup_of(slot)}/cgroup.procs").stdout.split()


def test_the_cgroup_tells_a_jobs_memory_and_its_processes(pool):
    pool.site("cgroup-memory")
    hold = "python3 -c 'import time; held = b\"x\" * (116 << 20); time.sleep(86400)'"
    near = pool.submit(f"(cd /; env -i setsid {hold} &)\nexec sleep 86400", "request_memory = 128", node="exec3")
    writing = "(cd /; env -i setsid sleep 86399 &)\nhead -c 150M /dev/zero >big; exec sleep 86400"
    reader = pool.submit(writing, "request_memory = 128", "request_disk = 200000", node="exec3")
    wait_until(lambda: len(pool.run("exec3", "pgrep", "-xf", "sleep 86400").stdout.split()) == 3, "the jobs", 300)
    warned = wait_until(lambda: found(pool, "near-memory-limit"), "the warning", 300)
    assert [(each["job"], each["severity"]) for each in warned] == [(near, "info")]

    slots, processes = pool.snapshot("exec3")
    shared, escaping, holding, reading = starters(slots)
    for slot, least in ((shared, 200), (escaping, 150)):
        current = int(pool.sh("exec3", f"cat {cgroup_of(slot)}/memory.current")) / 2**20
        assert least <= slot["memory_used_mb"] == pytest.approx(current, rel=0.1)
    assert reading["job"] == reader and reading["memory_used_mb"] < 10
    escaped = [each for each in processes.values() if each["name"] == "python3"]
    assert {(each["ppid"], each["role"], each["job"]) for each in escaped} == {
        (1, "job", escaping["job"]),
        (1, "job", near),
    }

    pool.sh("head", f"condor_suspend {shared['job']}")
    pool.sh("exec3", f"echo 1 >$(echo {cgroup_of(reading)})/cgroup.freeze")
    stalled = wait_until(lambda: found(pool, "stalled-job", "--for", "25"), "the frozen job", 300)
    assert [(each["job"], "frozen" in each["summary"]) for each in stalled] == [(reader, True)]
    pool.sh("head", f"condor_continue {shared['job']}; condor_suspend {reader}")
    wait_until(
        lambda: "Suspended" in pool.sh("head", f"condor_status -direct {EXEC3} -af JobId Activity | grep ^{reader}")
    )
    pool.sh("head", f"condor_continue {reader}")
    wait_until(lambda: "frozen 0" in pool.sh("exec3", f"cat {cgroup_of(reading)}/cgroup.events"), "the advised thaw")

    # A cgroup outlives a starter that is killed, with all that is in it.
    run_no_job_again(pool)
    pool.sh("exec3", f"kill -KILL {holding['starter']}")
    (orphan,) = wait_until(lambda: found(pool, "orphan-process"), "the orphan", 300)
    assert (orphan["job"], orphan["subject"]) == (near, holding["name"])
    assert len(cgroup_pids(pool, escaping)) >= len(cgroup_pids(pool, reading)) == 2
    act(pool, "kill", escaping["starter"])
    assert cgroup_pids(pool, escaping) == []
    act(pool, "restart", "startd", "--confirm", EXEC3)
    assert [cgroup_pids(pool, slot) for slot in (shared, reading)] == [[], []]


def stalled_on(pool, mount):
    return [each for each in found(pool, "stalled-job") if f"the mount {mount} " in each["summary"]]


def test_jobs_on_a_dead_nfs_server_and_a_silent_fuse_server(pool):
    pool.site("dead-mount")
    try:
        server = pool.site("dead-fuse")
        [nfs] = wait_until(
            lambda: [each for each in stalled_on(pool, "/data") if each["severity"] == "warning"], "the job on NFS", 300
        )
        assert "statx on /data, on the mount /data (nfs4" in nfs["summary"]
        [fuse] = wait_until(lambda: stalled_on(pool, "/cvmfs"), "the job on FUSE", 300)
        assert f"served by python3 (pid {server})" in fuse["summary"]

        def is_dated_from_before(mount, earlier):
            return [each for each in stalled_on(pool, mount) if each["since"] < earlier["last_seen"]]

        wait_until(lambda: is_dated_from_before("/data", nfs), "a time that outlasts one check", 300)
        wait_until(lambda: is_dated_from_before("/cvmfs", fuse), "a time that outlasts one check", 300)
    finally:
        pool.run("exec3", "sh", "-c", "pkill -f silent-[f]use; umount -l /cvmfs; systemctl start nfs-server")
        pool.run("exec3", "umount", "-l", "/data")


def test_logs_in_the_journal_are_followed_like_files(pool):
    pool.site("journal")
    held = pool.sh("head", "condor_q -allusers -hold -af:j Owner").split()[0]
    [hold] = wait_until(lambda: found(pool, "memory-hold"), "the hold, from the journal", 300)
    assert hold["job"] == held
    assert any(each["source"].startswith("StarterLog.slot1_") for each in hold["evidence"])
    with screen(pool) as terminal:
        terminal.shows("memory-hold", timeout=240)
        pool.sh("exec3", "condor_off -fast -daemon startd")
        terminal.shows("STARTD was switched off", timeout=240)
        terminal.press("q")
        terminal.shows("[exit 0]")
    wait_until(lambda: "condortop-journal" not in pool.sh("exec3", "ls /tmp"), "the copies to be removed")


def test_a_master_that_systemd_is_restarting(pool):
    longer = "/run/systemd/system/condor.service.d"  # than a check takes on a loaded host
    pool.sh("exec3", f"mkdir -p {longer}; printf '[Service]\\nRestartSec=20min\\n' >{longer}/slow.conf")
    pool.sh("exec3", "systemctl daemon-reload; systemctl kill --kill-whom=main --signal=KILL condor")
    wait_until(lambda: "auto-restart" in pool.sh("exec3", "systemctl show -p SubState condor"), "systemd to notice")
    try:
        [down] = wait_until(lambda: found(pool, "daemon-down"), "the finding", 300)
        assert (down["subject"], down["severity"]) == ("MASTER", "critical")
        assert re.search("ended by SIGKILL .* and systemd is restarting it", down["summary"])
    finally:
        pool.sh("exec3", f"rm -r {longer}; systemctl daemon-reload; systemctl restart condor")
