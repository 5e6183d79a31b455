"""A finished job's files go from under a stuck starter to its submit folder, on each version of HTCondor."""

import json

import pytest

from support.acting import ANSWER, RESCUE, job_attribute
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

FINISH = "until [ -e finish ]; do sleep 0.2; done"


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as shared:
        yield shared


def queued(pool):
    return pool.sh("head", "condor_q -allusers -af:j JobStatus | cut -d' ' -f1").split()


def kill_from_head(pool, starter):
    done = pool.condortop("head", "kill", starter, "--host", "exec1", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr


def rescues(pool):
    return json.loads(pool.condortop("head", "rescues", "--json", "--host", "exec1").stdout)["rescues"]


def waiting_rescues(pool, node):
    findings = pool.check(node)[1]["findings"]
    return [(each["severity"], each["host"], each["job"]) for each in findings if each["kind"] == "undelivered-rescue"]


def ending_of(pool, job):
    """Its status, its exit code and its number of starts, once it has left the queue."""
    return wait_until(lambda: pool.sh("head", f"condor_history -limit 1 {job} -af JobStatus ExitCode NumJobStarts"))


def stick(pool):
    """Blocks the one starter once its job is ready, lets the job end, and returns the starter's pid."""
    wait_until(lambda: pool.sh("exec1", "find /var/lib/condor -name ready"), "the job", 180)
    starter = pool.sh("exec1", "pgrep -nx condor_starter")
    pool.sh("exec1", f"kill -41 {starter}; touch $(dirname $(find /var/lib/condor -name ready))/finish")
    wait_until(lambda: pool.run("exec1", "pgrep", "-r", "Z").returncode == 0, "the job's end")
    return starter


def assert_alice_has_the_results(pool, output):
    for name in ("result.txt", output):
        assert pool.sh("head", f"stat -c '%U %G %s' {name}; cat {name}", "alice") == f"alice alice 17\n{ANSWER}"
    assert not {".job.ad", "_condor_stdout"} & set(pool.sh("head", "ls -A", "alice").split())
    pool.sh("head", f"rm result.txt {output} finish", "alice")


def test_after_a_spinning_starter(pool):
    kill_from_head(pool, pool.fault("spinning-starter"))
    [job] = queued(pool)
    output = job_attribute(pool, job, "Out")
    [rescue] = rescues(pool)
    assert (rescue["job"], rescue["owner"], rescue["exit_code"], rescue["delivered"]) == (job, "alice", 0, False)
    story = pool.condortop("head", "why", job).stdout
    assert (
        "has finished: it exited with status 0" in story and rescue["path"] in story and "condor_release" not in story
    )

    assert pool.condortop("head", "deliver", job, "--dry-run").returncode == 0
    assert pool.condortop("head", "deliver", job, "--yes", "--read-only").returncode == 3
    assert pool.condortop("head", "deliver", job).returncode == 3  # there is no terminal to ask on
    assert pool.run("head", "test", "-e", "/home/alice/result.txt").returncode == 1

    for node in ("head", "exec1"):
        assert waiting_rescues(pool, node) == [("warning", "exec1.example.org", job)]

    assert pool.condortop("head", "deliver", job, "--yes").returncode == 0
    assert rescues(pool)[0]["delivered_to"] == "head.example.org:/home/alice"
    assert ending_of(pool, job) == "4 0 1"
    assert waiting_rescues(pool, "head") == waiting_rescues(pool, "exec1") == []
    again = pool.condortop("head", "deliver", job, "--yes", "--remove")
    assert (again.returncode, "3 there already" in again.stdout) == (0, True)
    assert_alice_has_the_results(pool, output)
    assert rescues(pool) == []
    steps = [json.loads(line) for line in pool.sh("head", "cat /var/lib/condortop/audit.log").splitlines()]
    assert any(each.get("step", "").startswith("As alice") and each["outcome"] == "done" for each in steps)


def test_names_are_htcondors_and_nothing_is_overwritten(pool):
    work = """mkdir -p deep/er tree/empty; echo a >deep/er/a.txt; echo b >tree/b.txt; echo new >taken.txt
        echo up >up.dat; echo c >alice.cc; echo t >token=abc; echo s >scratch.tmp; echo out; echo err >&2
        head -c 5000000 /dev/urandom >big; sha256sum big >big.sum; truncate -s 8G holes; echo end >>holes
        ln -s big.sum link; rm -f .job.ad; printf 'Iwd = "/tmp"\\nOwner = "bob"\\n' >.job.ad"""
    pool.sh("head", "mkdir -p run/logs; echo old >run/taken.txt; : >run/logs/e", "alice")
    files = "deep/er/a.txt, tree, taken.txt, up.dat, alice.cc, token=abc, big, big.sum, holes, link, absent"
    job = pool.submit(
        f"{work}\ntouch ready\n{FINISH}\n",
        *("initialdir = run", "output = logs/o", "error = logs/e", f"transfer_output_files = {files}"),
        'transfer_output_remaps = "a.txt = logs/renamed.txt; up.dat = http://head.example.org:9/up.dat"',
        node="exec1",
    )
    kill_from_head(pool, stick(pool))
    done = pool.condortop("head", "deliver", job, "--host", "exec1", "--yes", "--remove")
    assert done.returncode == 1, done.stdout + done.stderr
    said = ("Bound for a URL", "not in the rescue: absent", "got another", "stays held", "the only copy of")
    assert all(words in done.stdout for words in said), done.stdout
    assert "scratch.tmp" in done.stdout and (len(rescues(pool)), queued(pool)) == (1, [job])
    assert pool.condortop("head", "deliver", job, "--yes", "--discard").returncode == 0
    assert rescues(pool) == []
    wait_until(lambda: not queued(pool), "the job to leave the queue")
    found = pool.sh(
        "head", "cd run; grep -r . --exclude=big* --exclude=link --exclude=holes --exclude=job.log", "alice"
    )
    assert sorted(found.splitlines()) == [
        "alice.cc:c",
        "logs/e:err",
        "logs/o:out",
        "logs/renamed.txt:a",
        f"taken.txt.rescued-{job}:new",
        "taken.txt:old",
        "token=abc:t",
        "tree/b.txt:b",
        "up.dat:up",
    ]
    pool.sh("head", "cd run; sha256sum -c big.sum; sha256sum -c link && test -d tree/empty", "alice")
    size, blocks = map(int, pool.sh("head", "stat -c '%s %b' /home/alice/run/holes").split())
    assert (size, blocks < 100) == (8 * 2**30 + 4, True)
    assert pool.sh("head", "find /home/alice/run ! -user alice") == ""


def submit_dag(pool, name):
    """Its second node passes on the result of its first."""
    script = f'#!/bin/sh\necho "{ANSWER}" >node.txt\ntouch ready\n{FINISH}\n'
    pool.sh("head", f"mkdir {name}; cat >{name}/node.sh; chmod +x {name}/node.sh", "alice", script)
    description = (
        'executable = node.sh\nshould_transfer_files = yes\nrequirements = Machine == "exec1.example.org"\nqueue\n'
    )
    submit = f"""cd {name}; cat >node.sub
        printf 'universe = local\\nexecutable = /bin/cp\\narguments = node.txt plot.txt\\nqueue\\n' >plot.sub
        printf 'JOB align node.sub\\nJOB plot plot.sub\\nPARENT align CHILD plot\\n' >flow.dag
        condor_submit_dag flow.dag"""
    pool.sh("head", submit, "alice", description)


def assert_the_dag_ends_well(pool, name, node):
    assert ending_of(pool, node) == "4 0 1"
    wait_until(lambda: not queued(pool), "the DAG to end", 120)
    assert pool.sh("head", f"tail -1 {name}/flow.dag.dagman.out", "alice").endswith("EXITING WITH STATUS 0")
    assert pool.sh("head", f"cat {name}/plot.txt", "alice") == ANSWER


def test_a_dag_goes_on_after_kill_and_deliver(pool):
    submit_dag(pool, "dag")
    kill_from_head(pool, stick(pool))
    node = queued(pool)[-1]
    done = pool.condortop("head", "deliver", node, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert_the_dag_ends_well(pool, "dag", node)
    with Terminal(pool.argv("head", CONDORTOP, "exec1"), 160, 40) as terminal:
        terminal.shows("slot1")
        terminal.press("U")
        terminal.shows("0 of 1 to deliver", "alice", "exited with status 0")
        terminal.press("Enter")
        terminal.shows("Run (y)", "Delete the rescue")
        terminal.press("y")
        terminal.shows("is deleted")
    assert pool.sh("exec1", f"ls {RESCUE}") == ""


def test_three_keys_on_head_take_a_dags_node_from_a_stuck_starter_to_completed(pool):
    pool.configure("exec1", "STARTER_ALLOW_RUNAS_OWNER = false")
    submit_dag(pool, "flow")
    stick(pool)
    node = queued(pool)[-1]
    with Terminal(pool.argv("head", CONDORTOP), 160, 40) as terminal:
        terminal.shows("stuck-starter", timeout=120)
        terminal.press("3", "r")
        terminal.shows("Run (y)", "Rescue the sandbox", "Deliver the output", timeout=120)
        terminal.press("y")
        terminal.shows("verified by checksum", "without running again", timeout=180)
    assert pool.sh("exec1", f"stat -c %U {RESCUE}/*/files/node.txt") == "nobody"
    assert_the_dag_ends_well(pool, "flow", node)
