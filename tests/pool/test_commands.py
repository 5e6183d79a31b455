"""The commands that act on jobs and machines, from the head, on each version of HTCondor."""

import json
import sys
from pathlib import Path

import pytest

from support.acting import ANSWER, RESCUE, carried_out
from support.waiting import wait_until

FIRST, SECOND = "head.example.org", "second@head.example.org"
SLEEP = "exec sleep 86400"
# A job tells its starter's pid outside its sandbox, and ends when it is told to.
WORK = f"""echo "{ANSWER}" >result.txt
echo $PPID >/srv/jobs/$1$_CONDOR_PROCNO.new; mv /srv/jobs/$1$_CONDOR_PROCNO.new /srv/jobs/$1$_CONDOR_PROCNO
until [ -e /srv/jobs/end.$PPID ]; do sleep 0.5; done
"""
WITH_A_NEW_VERB = """
import importlib.util, sys, textwrap
spec = importlib.util.find_spec("condortop.model.verbs")
verbs = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
declaration = textwrap.indent(sys.argv.pop(1), "    ")
exec(open(spec.origin).read().replace("    REMOVE = ", declaration + "    REMOVE = "), vars(verbs))
from condortop.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
YES = ("--yes", "--confirm", "head")


@pytest.fixture(scope="module")
def shared(new_pool, version):
    with new_pool(version=version) as pool:
        for node in ("exec1", "exec2"):
            pool.sh(node, "install -d -m 777 /srv/jobs")
            dedicated = f'DedicatedScheduler = "DedicatedScheduler@{FIRST}"'
            pool.configure(node, dedicated, "STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler")
        pool.configure("head", "UNUSED_CLAIM_TIMEOUT = 5")
        pool.site("two-schedds")
        yield pool


@pytest.fixture
def pool(shared):
    yield shared
    for schedd in (FIRST, SECOND):
        shared.run("head", "condor_rm", "-name", schedd, "-all")
    for node in ("exec1", "exec2"):
        for pid in shared.pids(node, "condor_starter"):
            shared.run(node, "kill", "-KILL", pid)
        shared.sh(node, f"rm -rf /srv/jobs/* {RESCUE}")
        shared.sh(node, "cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys")
    wait_until(lambda: not statuses(shared) and not statuses(shared, SECOND), "the queues to empty")


def statuses(pool, schedd=FIRST):
    rows = pool.sh("head", f"condor_q -name {schedd} -allusers -af:j JobStatus").splitlines()
    return {job: int(status) for job, status in map(str.split, rows)}


def command(pool, *args, exits=0, user="root"):
    done = pool.condortop("head", *args, user=user)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout + done.stderr


def starter_of(pool, name, node="exec1"):
    return wait_until(
        lambda: pool.run(node, "sh", "-c", f"cat /srv/jobs/{name}*").stdout.split(), f"{name} to start", 180
    )[0]


def start(pool, name):
    return pool.submit(WORK, f"arguments = {name}", node="exec1"), starter_of(pool, name)


def end_under_a_stopped_starter(pool, starter, node="exec1"):
    pool.sh(node, f"kill -STOP {starter}; touch /srv/jobs/end.{starter}")
    wait_until(lambda: pool.run(node, "pgrep", "-r", "Z", "-P", starter).stdout, "the job's end")


def rescued(pool, job, node="exec1"):
    return pool.run(node, "sh", "-c", f"cat {RESCUE}/job-{job}-*/files/result.txt").stdout.split("\n")[0]


def test_with_two_schedds_and_one_id_each_verb_reaches_only_the_chosen_job(pool):
    """It comes first, since it needs the jobs that the pool begins with."""
    refusal = command(pool, "hold", "1.0", "--yes", exits=3)
    assert FIRST in refusal and SECOND in refusal
    run_of_first = pool.sh("head", "condor_q -allusers 1.0 -af JobStatus JobCurrentStartDate NumShadowStarts")
    for verb, status in (("suspend", 7), ("continue", 2), ("hold", 5)):
        assert "of bob" in command(pool, verb, "1.0", "--name", SECOND, "--yes")
        assert statuses(pool, SECOND) == {"1.0": status}
        if verb == "suspend":
            assert "suspended, and only a running job" in command(pool, "vacate", "1", "--name", SECOND, *YES, exits=3)
    assert "neither the job's owner" in command(pool, "release", "1.0", "--name", SECOND, *YES, exits=3, user="alice")
    command(pool, "release", "--user", "bob", "--yes", user="bob")
    wait_until(lambda: pool.run("exec1", "pgrep", "-u", "bob", "sleep").stdout, "bob's job to run again")
    command(pool, "vacate", "--constraint", 'Owner == "bob"', "--yes", "--pool", "head.example.org")
    wait_until(lambda: pool.sh("head", f"condor_q -name {SECOND} -all -run -af NumShadowStarts") == "3")
    command(pool, "remove", "1", "--name", SECOND, "--yes")
    wait_until(lambda: not statuses(pool, SECOND), "bob's job to go")
    assert pool.sh("head", "condor_q -allusers 1.0 -af JobStatus JobCurrentStartDate NumShadowStarts") == run_of_first


def test_a_second_schedds_job_is_delivered_and_completed(pool):
    pool.sh("head", "cat >work.sh; chmod +x work.sh", "bob", "#!/bin/sh\n" + WORK)
    description = (
        'executable=work.sh\narguments=b\nshould_transfer_files=yes\nrequirements=Machine=="exec1.example.org"\nqueue\n'
    )
    job = pool.sh("head", f"condor_submit -name {SECOND} -terse", "bob", description).split()[0]
    starter = starter_of(pool, "b")
    end_under_a_stopped_starter(pool, starter)
    command(pool, "kill", starter, "--host", "exec1", "--yes", "--even-if-stopped")
    command(pool, "deliver", job, "--yes", "--remove")
    wait_until(lambda: not statuses(pool, SECOND), "the job to complete")
    assert (
        pool.sh("head", f"cat result.txt; condor_history -name {SECOND} -limit 1 -af JobStatus", "bob")
        == f"{ANSWER}\n4"
    )


def test_no_run_is_ended_over_a_finished_job_that_cannot_be_rescued(pool):
    (healthy, _), (ended, starter) = start(pool, "healthy"), start(pool, "ended")
    end_under_a_stopped_starter(pool, starter)
    pool.sh("exec1", ": >/root/.ssh/authorized_keys")
    assert "may have ended" in command(pool, "remove", ended, "--yes", exits=3)
    assert "may have ended" in command(pool, "drain", "exec1", "--yes", "--confirm", "exec1", exits=3)
    command(pool, "hold", healthy, ended, *YES, exits=2)
    assert statuses(pool) == {healthy: 5, ended: 2}
    pool.sh("exec1", "cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys")
    command(pool, "remove", ended, "--yes")
    assert rescued(pool, ended) == ANSWER


def test_a_job_whose_shadow_is_stopped_is_rescued_though_its_starter_may_answer(pool):
    job, starter = start(pool, "ended")
    shadow = pool.sh("head", "pgrep -nx condor_shadow")
    pool.sh("head", f"kill -STOP {shadow}")
    pool.sh("exec1", f"touch /srv/jobs/end.{starter}")
    wait_until(lambda: not pool.run("exec1", "pgrep", "-u", "alice").stdout, "the job's end")
    command(pool, "kill", shadow, "--yes", "--even-if-stopped")
    assert rescued(pool, job) == ANSWER


def test_removing_a_dag_rescues_its_finished_node(pool):
    pool.sh("head", "mkdir dag; cat >dag/work.sh; chmod +x dag/work.sh", "alice", "#!/bin/sh\n" + WORK)
    description = (
        'executable=work.sh\narguments=n\nshould_transfer_files=yes\nrequirements=Machine=="exec1.example.org"\nqueue\n'
    )
    pool.sh("head", "cd dag; cat >n.sub; echo JOB n n.sub >flow.dag; condor_submit_dag flow.dag", "alice", description)
    end_under_a_stopped_starter(pool, starter_of(pool, "n"))
    dagman, node = statuses(pool)
    assert "stops 2 jobs" in command(pool, "remove", dagman, "--yes", exits=3)
    command(pool, "remove", dagman, *YES)
    assert rescued(pool, node) == ANSWER


def test_a_spooled_job_is_removed_only_once_its_output_is_fetched(pool):
    description = "executable = /bin/echo\narguments = hello\noutput = hello.out\nshould_transfer_files = yes\nqueue\n"
    job = pool.sh("head", "condor_submit -spool -terse", "alice", description).split()[0]
    wait_until(lambda: statuses(pool) == {job: 4}, "the job to complete")
    assert "condor_transfer_data" in command(pool, "remove", job, "--yes", exits=3)
    assert "DELETED" in command(pool, "remove", job, "--no-rescue", "--dry-run")
    assert pool.sh("head", f"condor_transfer_data {job} >/dev/null; cat hello.out", "alice") == "hello"


def test_a_factory_is_paused_resumed_and_removed_with_its_cluster(pool):
    first = pool.submit(SLEEP, "max_materialize = 3", "requirements = false", count=50)
    cluster = first.partition(".")[0]
    paused = "condor_q -allusers -factory -af JobMaterializePaused"
    wait_until(lambda: len(statuses(pool)) == 3, "the first jobs")
    assert "goes on, with 47 jobs to come" in command(pool, "hold", first, "--yes")
    command(pool, "hold", cluster, "--yes")
    assert (pool.sh("head", paused), set(statuses(pool).values())) == ("1", {5})
    command(pool, "release", "--user", "alice", "--yes")
    assert (pool.sh("head", paused), set(statuses(pool).values())) == ("0", {1})
    assert "47 jobs to come" in command(pool, "remove", cluster, *YES)
    wait_until(lambda: not pool.sh("head", paused) and not statuses(pool), "the factory to go")


def test_killing_one_starter_of_a_parallel_job_saves_and_counts_the_other_node(pool):
    job = pool.submit(WORK, "universe = parallel", "machine_count = 2", "arguments = p", "request_cpus = 8")
    starters = {node: starter_of(pool, "p", node) for node in ("exec1", "exec2")}
    end_under_a_stopped_starter(pool, starters["exec1"])
    said = command(pool, "kill", starters["exec1"], "--host", "exec1", "--yes", "--even-if-stopped")
    assert "is another node of that job" in said and "no run time is lost" not in said
    assert rescued(pool, job) == rescued(pool, job, "exec2") == ANSWER


def test_the_manuals_one_declaration_is_a_whole_command(pool):
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    declaration = manual[manual.index("EVICT = JobAction(") :].partition("```")[0]
    (healthy, _), (ended, starter) = start(pool, "healthy"), start(pool, "ended")
    end_under_a_stopped_starter(pool, starter)
    done = pool.run("head", sys.executable, "-c", WITH_A_NEW_VERB, declaration, "evict", healthy, ended, *YES)
    assert done.returncode == 2, done.stdout + done.stderr
    assert f"Job {healthy} was evicted" in done.stdout and "its starter is stuck" in done.stdout


def test_a_job_that_is_given_a_gpu_waits_for_one(pool):
    job = pool.submit(SLEEP, "hold = true")
    carried_out(pool, "head", "edit", "--jobs", job, "--choices", json.dumps({"requests": [["RequestGPUs", 1]]}))
    assert "0 slots match" in pool.sh("head", f"condor_q -analyze {job}").replace("0 are able to run", "0 slots match")
    assert "TARGET.GPUs >= RequestGPUs" in pool.sh("head", f"condor_q -allusers {job} -af:r Requirements")


def test_a_drain_works_wherever_condor_drain_does(pool, version):
    """The node admits no administrator. Only 25's tool gets in, with a capability from the collector."""
    settings = "ALLOW_ADMINISTRATOR = nobody@nowhere\n"
    pool.sh("exec2", "cat >/etc/condor/config.d/95-closed; kill -HUP $(pgrep -x condor_startd)", stdin=settings)
    ping = ("condor_ping", "-type", "startd", "-name", "exec2.example.org", "-table", "ADMINISTRATOR")
    wait_until(lambda: "ALLOW" not in pool.run("head", *ping).stdout, "the node to close")
    if version == "23":
        assert pool.run("head", "condor_drain", "exec2.example.org").returncode != 0
        assert "condor_drain failed" in command(pool, "drain", "exec2", "--yes", exits=2)
        return
    wait_until(lambda: pool.run("head", "condor_drain", "exec2.example.org").returncode == 0, "the capability")
    command(pool, "undrain", "exec2", "--yes")
    command(pool, "drain", "--constraint", 'Machine == "exec2.example.org"', "--reason", "new disks", "--yes")
    assert "new disks" in pool.sh("head", "condor_status -direct exec2.example.org -af DrainReason")
