"""Plans on sites that are set up otherwise, and for jobs in unusual states: what each says must be what happens."""

import subprocess

import pytest

from support import job_kinds
from support.acting import DIRECT, RESCUE, carried_out, state_of
from support.job_kinds import APPTAINER, KINDS, WORK, Kind
from support.pool import CONDORTOP
from support.waiting import wait_until

RUNNING, HELD = 2, 5
PLAIN, RUNS_ON = KINDS["plain"], KINDS["running"]
OWN_VACATE_TIME = "job_max_vacate_time = 500"
SECOND = ("-name", "second@head.example.org")
SECOND_SCHEDD = """
SCHEDD2 = $(SCHEDD)
SCHEDD2_ARGS = -local-name SCHEDD2
SCHEDD2.SCHEDD_NAME = second
SCHEDD2.SCHEDD_LOG = $(LOG)/SchedLog2
SCHEDD2.SPOOL = /var/spool/condor2
SCHEDD2.SCHEDD_ADDRESS_FILE = /var/spool/condor2/.schedd_address
SCHEDD2.SCHEDD_DAEMON_AD_FILE = /var/spool/condor2/.schedd_classad
DAEMON_LIST = $(DAEMON_LIST) SCHEDD2
DC_DAEMON_LIST = + SCHEDD2
"""
# exec2 differs from exec1 in all of these at once.
ODD_SITE = """
STARTD.EXECUTE = /var/lib/condor/elsewhere
STARTER_LOG = SYSLOG
STARTER_LOG_NAME_APPEND = false
USE_PID_NAMESPACES = true
"""


@pytest.fixture(scope="module")
def prepared(new_pool, version):
    with new_pool(bind=[APPTAINER], version=version) as pool:
        pool.sh("head", "install -d -o condor /var/spool/condor2")
        pool.configure("head", SECOND_SCHEDD)
        pool.sh("exec2", "install -d -o condor /var/lib/condor/elsewhere")
        pool.configure("exec2", ODD_SITE)
        pool.script("fault", "spinnable", "exec2")
        job_kinds.prepare(pool)
        pool.configure("exec1", "MachineMaxVacateTime = 600")
        yield pool


@pytest.fixture
def pool(prepared):
    for node in ("exec1", "exec2"):
        job_kinds.clear(prepared, node)
    return prepared


def one(pool, kind, node="exec1"):
    return job_kinds.bring_about(pool, {"one": kind}, node)["one"]


def succeeds(pool, node, *args):
    done = pool.condortop(node, *args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def status(pool, job, *schedd):
    return job_kinds.queue(pool, *schedd)[job]["JobStatus"]


def rescued(pool, job, node="exec1"):
    return pool.sh(node, f"cat {RESCUE}/job-{job.id}-*/files/result.{job.kind}") == f"the result of {job.kind}"


def test_of_two_schedds_with_one_job_id_the_right_one_holds_it(pool):
    """First, while both queues begin at 1."""
    bystander = one(pool, RUNS_ON)
    wait_until(lambda: pool.run("head", "condor_q", *SECOND).returncode == 0, "the second schedd")
    assert job_kinds.submit(pool, "second", PLAIN, schedd=SECOND) == bystander.id
    found = wait_until(lambda: job_kinds.sandboxes(pool).get("second"), "the second schedd's job")
    job = job_kinds.Job("second", bystander.id, *found)
    job_kinds.end(pool, job, PLAIN)
    wait_until(lambda: job_kinds.has_ended(pool, job, PLAIN))
    assert f"condor_hold {' '.join(SECOND)} {job.id}" in succeeds(pool, "exec1", "kill", job.starter, "--yes")
    assert (status(pool, job.id, *SECOND), status(pool, bystander.id)) == (HELD, RUNNING)


def test_without_a_starter_log_in_a_pid_namespace_and_another_execute_folder(pool):
    jobs = job_kinds.bring_about(pool, {"plain": PLAIN, "running": RUNS_ON}, "exec2")
    ended, running = jobs["plain"], jobs["running"]
    assert "/elsewhere/" in ended.sandbox
    plan = succeeds(pool, "exec2", "kill", running.starter, "--dry-run")
    assert f"job {running.id} in" in plan and "ended" not in plan
    assert f"Job {ended.id} of alice exited with status 0" in succeeds(pool, "exec2", "kill", ended.starter, "--yes")
    assert rescued(pool, ended, "exec2") and status(pool, ended.id) == HELD


def test_a_checkpointing_job_is_judged_by_its_current_process(pool):
    exits_to_checkpoint = PLAIN._replace(lines=KINDS["checkpointing"].lines, script=WORK + "exit 85\n")
    jobs = job_kinds.bring_about(pool, {"done": KINDS["checkpointing"], "midway": exits_to_checkpoint})
    summaries = [each["summary"] for each in pool.check("exec1")[1]["findings"] if each["kind"] == "stuck-starter"]
    assert any(f"Job {jobs['done'].id} " in each and "with status 0" in each for each in summaries), summaries
    said = succeeds(pool, "exec1", "kill", jobs["midway"].starter, "--yes")
    assert "it exited to take a checkpoint" in said and "condor_hold" not in said
    assert rescued(pool, jobs["midway"]) and status(pool, jobs["midway"].id) != HELD


def test_sandboxes_that_are_covered_moved_or_empty(pool):
    jobs = job_kinds.bring_about(pool, dict.fromkeys(("covered", "moved", "empty"), PLAIN))
    tops = {name: job.sandbox.removesuffix("/scratch") for name, job in jobs.items()}
    pool.sh("exec1", f"mount -t tmpfs x {tops['covered']}; mv {tops['moved']} /var/tmp/moved")
    pool.sh("exec1", f"find {jobs['empty'].sandbox} -mindepth 1 -delete")
    try:
        carried_out(pool, "exec1", "rescue", "--pid", jobs["covered"].starter)  # a startd cannot delete a mount point
    finally:
        pool.run("exec1", "umount", tops["covered"])
    assert rescued(pool, jobs["covered"])
    for name, why in (("moved", "has no sandbox in /var/lib/condor/execute"), ("empty", "is empty as seen from here")):
        done = pool.condortop("exec1", "kill", jobs[name].starter, "--yes")
        assert (done.returncode, state_of(pool, jobs[name].starter)) == (3, "S")
        assert why in done.stderr and "--no-rescue" in done.stderr
    assert "DELETED" in succeeds(pool, "exec1", "kill", jobs["moved"].starter, "--yes", "--no-rescue")


def test_an_open_ssh_to_job_session_is_not_the_job(pool):
    job = job_kinds.start(pool, {"visited": PLAIN})["visited"]
    wait_until(lambda: pool.run("head", "condor_ssh_to_job", job.id, "true", user="alice").returncode == 0, "ssh")
    with subprocess.Popen(pool.argv("head", "condor_ssh_to_job", job.id, "sleep", "600", user="alice")) as visit:
        try:
            wait_until(lambda: pool.run("exec1", "pgrep", "-xf", "sleep 600").stdout, "the session")
            assert "ended" not in succeeds(pool, "exec1", "kill", job.starter, "--dry-run")
            job_kinds.end(pool, job, PLAIN)
            wait_until(lambda: job_kinds.has_ended(pool, job, PLAIN))
            assert "exited with status 0" in succeeds(pool, "exec1", "kill", job.starter, "--yes")
        finally:
            visit.terminate()
    assert rescued(pool, job) and status(pool, job.id) == HELD


def test_a_wrapper_that_outlasts_its_job_does_not_make_it_a_running_one(pool):
    wrapper = '#!/bin/sh\n"$@"\nsleep 86400\n'
    pool.sh("exec1", "cat >/usr/local/bin/wrapper; chmod 755 /usr/local/bin/wrapper", stdin=wrapper)
    pool.sh("exec1", "echo USER_JOB_WRAPPER = /usr/local/bin/wrapper >/etc/condor/config.d/85-wrapper")
    try:
        job = job_kinds.start(pool, {"wrapped": PLAIN})["wrapped"]
    finally:
        pool.sh("exec1", "rm /etc/condor/config.d/85-wrapper")
    assert "ended" not in succeeds(pool, "exec1", "kill", job.starter, "--dry-run")
    pool.sh("exec1", f"touch {job.sandbox}/finish")
    wait_until(lambda: pool.run("exec1", "pgrep", "-xf", "sleep 86400").stdout, "the wrapper to hang")
    assert "may have ended" in succeeds(pool, "exec1", "kill", job.starter, "--yes")
    assert rescued(pool, job)


def test_a_suspended_job_is_not_continued_and_not_left_suspended(pool):
    job = one(pool, RUNS_ON)
    pool.sh("head", f"condor_suspend {job.id}")
    process = wait_until(lambda: pool.run("exec1", "pgrep", "-r", "T", "-P", job.starter).stdout.strip())
    done = pool.condortop("exec1", "kill", process, "--yes")
    assert (done.returncode, state_of(pool, process)) == (3, "T")
    assert f"condortop continue {job.id}" in done.stderr and "loses nothing" not in done.stdout
    assert "starts over" in succeeds(pool, "exec1", "kill", job.starter, "--yes")
    wait_until(lambda: job_kinds.queue(pool)[job.id]["NumShadowStarts"] == 2, "the job to run again")


def test_a_job_gets_its_own_vacate_time_and_a_lost_probe_ends_the_wait(pool):
    stubborn = RUNS_ON._replace(lines=(OWN_VACATE_TIME,), script="trap '' TERM\n" + WORK)
    jobs = job_kinds.start(pool, {"waited-for": stubborn, "cut-short": stubborn})
    said = succeeds(pool, "exec1", "kill", jobs["cut-short"].starter, "--yes", "--vacate-time", "1")
    assert "wait 1 s, in place of the job's vacate time of" in said

    job = jobs["waited-for"]
    command = pool.argv("head", CONDORTOP, "kill", job.starter, "--host", "exec1", "--yes", "--rescue-running")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as kill:
        wait_until(lambda: "SIGTERM" in pool.sh("exec1", "tail -1 /var/lib/condortop/audit.log"), "the wait to begin")
        pool.sh("exec1", f"kill -KILL {pool.sh('exec1', 'pgrep -u root -nx python3')}")
        try:
            said = kill.communicate(timeout=120)[0]
        finally:
            kill.terminate()
    assert kill.returncode == 2
    assert "wait up to 8m20s" in said and "Whether it took effect is not known" in said
    assert pool.sh("exec1", f"echo {RESCUE}/job-{job.id}-*/files") in said


def test_a_stuck_starter_is_not_given_its_jobs_vacate_time(pool):
    job = one(pool, RUNS_ON._replace(lines=(OWN_VACATE_TIME,)))
    pool.sh("exec1", f"kill -{job_kinds.BLOCK} {job.starter}")
    assert "has not begun to vacate" in succeeds(pool, "exec1", "kill", job.starter, "--yes")


def test_a_restart_of_the_schedd_names_the_jobs_that_it_stops(pool):
    leased = one(pool, RUNS_ON)
    sleeps = "exec sleep 86400\n"
    stopped = [
        job_kinds.submit(pool, "scheduler", Kind(("universe = scheduler", "requirements = true"), sleeps)),
        job_kinds.submit(pool, "local", Kind(("universe = local", "requirements = true"), sleeps)),
    ]
    starts = f"condor_q -allusers {' '.join(stopped)} -af JobStatus JobCurrentStartDate"
    wait_until(lambda: len(pool.run("head", "pgrep", "-xf", "sleep 86400").stdout.split()) == 2, "the jobs on head")
    before = pool.sh("head", starts).splitlines()
    said = succeeds(pool, "head", "restart", "schedd", "--yes", "--confirm", "head")
    assert "2 jobs of alice" in said and f"job {leased.id} " not in said
    for job in stopped:
        assert any(f"job {job} " in line and "starts over" in line for line in said.splitlines()), said
    wait_until(lambda: not set(before) & set(pool.sh("head", starts).splitlines()), "them to leave their runs")
    assert state_of(pool, leased.starter) == "S"


def test_a_restart_completes_a_drain_that_was_to_resume(pool):
    one(pool, RUNS_ON._replace(script="trap '' TERM\n" + WORK))
    pool.configure("exec1", "MAXJOBRETIREMENTTIME = 3600")
    pool.sh("exec1", "condor_drain -resume-on-completion -reason kernel exec1.example.org")
    [startd] = pool.pids("exec1", "condor_startd")
    pool.sh("exec1", f"kill -STOP {startd}")
    assert "takes jobs again" in succeeds(pool, "exec1", "restart", "startd", "--yes", "--even-if-stopped")
    assert "true" not in pool.sh("exec1", f"{DIRECT} -af Draining")


def test_a_restart_does_not_undo_a_peaceful_shutdown(pool):
    one(pool, RUNS_ON)
    pool.sh("exec1", "condor_off -peaceful")
    wait_until(lambda: "Retiring" in pool.sh("exec1", f"{DIRECT} -af Activity"))
    said = succeeds(pool, "exec1", "restart", "startd", "--yes")
    assert "is in a shutdown" in said and "stays off as its master was told" in said
    assert pool.pids("exec1", "condor_startd") == []
    succeeds(pool, "exec1", "restart", "startd", "--yes")
    assert pool.pids("exec1", "condor_startd")
