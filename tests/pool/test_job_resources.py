"""Containers, glideins, GPUs, mapped files and scratch space, on real nodes without cgroups."""

from pathlib import Path

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

APPTAINER = Path("/var/tmp/condortop-apptainer")
QUICK = "[thresholds.idle-gpu]\nseconds = 3\n[thresholds.stale-slot]\ncontradiction = 1\n"


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(bind=[APPTAINER], version=version) as pool:
        for node in ("exec1", "exec2"):
            pool.sh(node, "mkdir -p /etc/condortop; cat >/etc/condortop/config.toml", stdin=QUICK)
        yield pool


@pytest.fixture(autouse=True)
def no_jobs_left(pool):
    yield
    pool.run("head", "condor_rm", "-all")
    wait_until(lambda: not pool.pids("exec2", "condor_starter"), "the starters to end")


def findings(pool, node, *args, user="root"):
    return [each for each in pool.check(node, *args, user=user)[1]["findings"] if each["active"]]


def named(processes, name):
    return [each for each in processes.values() if each["name"] == name]


def test_an_idle_gpu_beside_a_busy_one(pool):
    pool.site("gpu-jobs")
    busy, idle = pool.sh("head", "condor_q -allusers -af:j ClusterId | cut -d' ' -f1").split()
    (finding,) = wait_until(lambda: findings(pool, "exec2", "--for", "6"))
    assert (finding["kind"], finding["job"], finding["severity"]) == ("idle-gpu", idle, "info")
    with Terminal(pool.argv("exec2", CONDORTOP)) as terminal:
        row = next(line for line in terminal.shows("0.9/1", "30G").splitlines() if "0.9/1" in line)
        assert busy in row
        terminal.press("/")
        terminal.type(busy)
        terminal.press("Enter", "End", "Enter")
        terminal.shows("7 Resources")
        terminal.press("7")
        terminal.shows("87% in use, 1 process", "NVIDIA A100", "30G of 40G", "30G  sleep")
    pool.sh("exec2", "touch /srv/gpus/broken")
    code, report = pool.check("exec2", "--for", "6")
    assert (code, report["findings"]) == (0, [])
    assert "couldn't communicate with the NVIDIA driver" in report["blind_spots"][0]["why"]


def test_a_mapped_file_is_no_overuse_and_is_scratch_space(pool):
    touch = "m = mmap.mmap(os.open('big', 0), 0, prot=mmap.PROT_READ); m[::4096]; os.mkdir('ready'); time.sleep(9e4)"
    script = f'head -c 300M /dev/zero >big; exec python3 -c "import mmap, os, time; {touch}"'
    job = pool.submit(script, "request_disk = 400000", node="exec2")
    wait_until(lambda: pool.run("exec2", "find", "/var/lib/condor/execute", "-name", "ready").stdout)
    with Terminal(pool.argv("exec2", CONDORTOP)) as terminal:
        for user in ("root", "bob"):
            slots, processes = pool.snapshot("exec2", user)
            assert named(processes, "python3")[0]["rss"] > 300 << 20
            assert [slot["memory_used_mb"] < 20 for slot in slots.values() if slot["job"] == job] == [True]
        assert findings(pool, "exec2", user="bob") == []
        assert "over-memory" not in terminal.shows("300M/39")


def test_runtimes_are_named_and_a_stranger_in_a_sandbox_is_not_to_be_killed(pool):
    pool.sh(
        "exec2",
        """mkdir -p /srv/image/etc; cd /srv/image; mkdir -p dev proc sys tmp var/tmp var/lib/condor/execute
        cp -L --parents /bin/sh /bin/sleep $(ldd /bin/sh /bin/sleep | grep -o '/lib[^ ]*' | sort -u) .""",
    )
    pool.configure(
        "exec2",
        "USE_PID_NAMESPACES = true",
        f"SINGULARITY = {APPTAINER}/bin/apptainer",
        "SINGULARITY_IS_SETUID = false",
        "SINGULARITY_RUN_TEST_BEFORE_JOB = false",
        "SINGULARITY_JOB = TARGET.SingularityImage =!= undefined",
        "SINGULARITY_IMAGE_EXPR = TARGET.SingularityImage",
    )
    escaping = "(sleep 86400 &); exec sleep 86400"
    contained = pool.submit(escaping, '+SingularityImage = "/srv/image"', node="exec2")
    plain = pool.submit(escaping, node="exec2")
    wait_until(lambda: len(pool.run("exec2", "pgrep", "-u", "alice", "-x", "sleep").stdout.split()) == 4)
    with Terminal(pool.argv("exec2", CONDORTOP)) as terminal:
        assert terminal.shows("starter image", "apptainer image").count("─▾ starter") == 2
    slots, processes = pool.snapshot("exec2")
    assert sorted((each["role"], each["job"]) for each in named(processes, "sleep")) == [
        ("job", job) for job in (contained, contained, plain, plain)
    ]
    assert (plain, "pid-namespace") in {(each["job"], each["runtime"]) for each in processes.values()}

    starter = next(slot["starter"] for slot in slots.values() if slot["job"] == plain)
    marks = f"_CONDOR_SCRATCH_DIR=/var/lib/condor/execute/dir_{starter}"
    pid = int(pool.sh("exec2", f"{marks} setsid sleep 600 >/dev/null 2>&1 & echo $!", "bob"))
    (stray,) = [each for each in findings(pool, "exec2") if each["kind"] != "unexplained-error"]
    pool.sh("exec2", f"kill {pid}")
    assert (stray["kind"], stray["pid"], stray["job"], stray["severity"]) == ("orphan-process", pid, None, "info")
    assert "cannot tell which job" in stray["summary"] and "kill" not in stray["remedy"].lower()


def test_a_glidein_is_under_its_job_and_its_dead_ads_are_not_the_hosts(pool):
    starter = int(pool.site("glidein"))
    (stuck,) = findings(pool, "exec1")
    assert (stuck["kind"], stuck["subject"], stuck["pid"]) == ("stuck-starter", "slot1_1@glidein_7", starter)
    assert stuck["job"] == pool.sh("head", "condor_q bob -af:j Owner").split()[0]
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        lines = terminal.shows("slot1@glidein_7", "slot1_1@glidein_7", "● 1 glidein").splitlines()
    names = ("─▾ slot1_1 ", "slot1@glidein_7", "slot1_1@glidein_7")
    indents = [next(line.index(name.lstrip("─▾ ")) for line in lines if name in line[:50]) for name in names]
    assert indents == sorted(set(indents))

    # The job that was the glidein goes on, so the host's slot1_1 stays as it is.
    inner = "condor_status -af JobId -constraint 'Name == \"slot1_1@glidein_7@exec1.example.org\"'"
    wait_until(lambda: pool.sh("head", inner) == stuck["job"])
    pool.sh("exec1", "pkill -STOP -u alice '^job'; pkill -KILL -u alice condor_")
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        terminal.shows("slot1_1")
        stale = [each for each in findings(pool, "exec1", "--for", "12") if each["kind"] == "stale-slot"]
        assert "≠" not in terminal.screen()
    assert pool.sh("head", inner) == stuck["job"]
    assert stale == []
