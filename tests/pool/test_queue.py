"""The queue's rows and `why` on a busy day, and then with one more reason to be idle after another."""

import json
import sys

import pytest

from condortop.probe.condor.ads import quote, read_rows
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

SLEEP = "exec sleep 86400"


@pytest.fixture(scope="module")
def shared_pool(new_pool, version):
    with new_pool(version=version) as pool:
        pool.site("busy-day")
        yield pool


@pytest.fixture
def pool(shared_pool):
    """With an empty queue, open machines and the settings that it began with."""
    shared_pool.run("head", "condor_rm", "-all")
    shared_pool.run("head", "condor_drain", "-cancel", "exec2.example.org")
    for node in ("head", "exec1", "exec2"):
        shared_pool.sh(node, "cd /etc/condor/config.d; [ ! -e 90-test ] || { rm 90-test; condor_reconfig; }")
    left = "condor_q -allusers -af ClusterId; condor_status -constraint 'State != \"Unclaimed\"' -af Name"
    wait_until(lambda: not shared_pool.sh("head", left), "an empty pool", 120)
    return shared_pool


def why_says(pool, job, *texts):
    said = [""]

    def says_all():
        said[0] = json.loads(pool.condortop("head", "why", job, "--json").stdout)["summary"]
        return all(text in said[0] for text in texts)

    wait_until(says_all, lambda: f"{texts} in: {said[0]}", 90)
    return said[0]


def await_running(pool, count):
    running = "condor_q -allusers -constraint 'JobStatus == 2' -af ClusterId | wc -l"
    wait_until(lambda: pool.sh("head", running) == str(count), f"{count} running jobs", 120)


def await_setting(pool, name, value, daemon="-negotiator"):
    wait_until(lambda: pool.run("head", "condor_config_val", daemon, name).stdout.strip() == value, name, 60)


def left_idle(pool, job):
    """Of that job's cluster. They do not always start in order."""
    constraint = f"ClusterId == {job.partition('.')[0]} && JobStatus == 1"
    return pool.sh("head", f"condor_q -allusers -constraint '{constraint}' -af:j JobStatus").split()[0]


def row(screen, *texts):
    return any(all(text in line for text in texts) for line in screen.splitlines())


def open_queue(terminal):
    terminal.shows("2 machines")
    terminal.press("v")


def test_why_gives_the_true_causes_of_a_busy_day(shared_pool):
    why_says(shared_pool, "4.0", "even when empty", "TARGET.Memory >= RequestMemory", "65536", "at most 8192")
    why_says(
        shared_pool, left_idle(shared_pool, "5.0"), "because the concurrency limit license is reached: 1 of 1 in use"
    )
    assert "START" not in why_says(shared_pool, "6.0", "because exec2.example.org is drained (new disks)")
    why_says(shared_pool, "9.0", "exec1.example.org is full", "The priority of bob", "alice")
    findings = [each for each in shared_pool.check("head")[1]["findings"] if each["kind"] == "unmatchable-job"]
    assert [(each["subject"], each["count"]) for each in findings] == [("4.0", 5)]


def test_a_busy_day_fits_a_small_screen(shared_pool):
    rows = {
        "scan": "in.dat: No such file",
        "train": "over the weekly allowance",
        "fit": "submitted on hold",
        "huge": "no slot has 64G of memory",
        "licensed": "limit license: 1 of 1 in use",
        "pinned": "exec2 is drained: new disks",
        "wasteful": "@exec1",
        "fill": "on exec1",
        "late": "exec1 is full; priority",
        "flow.dag": "DAG failed: align (exit 3)",
    }
    with Terminal(shared_pool.argv("head", CONDORTOP), 80, 24) as terminal:
        open_queue(terminal)
        terminal.press("z")
        screen = terminal.shows(*rows.values())
        assert [batch for batch, reason in rows.items() if not row(screen, batch, reason)] == []

        terminal.type("/RequestMemory > 100")
        terminal.press("Enter")
        assert "train" not in terminal.shows("huge", "wasteful", "2 shown")
        terminal.press("C")
        terminal.shows("An attribute or an expression")
        terminal.type("RequestMemory*3")
        terminal.press("Enter")
        terminal.shows("196608", "12288")

        terminal.type("/ > >")
        terminal.press("Enter")
        terminal.shows("The filter could not be evaluated")


def test_an_ordinary_user_starts_on_their_own_jobs(shared_pool):
    with Terminal(shared_pool.argv("head", CONDORTOP, user="bob")) as terminal:
        assert "▸ train" not in terminal.shows("only bob's, 0 running, 3 idle, 40 held", "▸ fit", "▸ late")
        terminal.press("u")
        terminal.shows("5 running, 13 idle, 140 held", "▸ train")


def test_reasons_in_the_job_or_the_machine(pool):
    policy = ['START = Owner == "bob" || Welcome', "Welcome = TARGET.Badge =?= Rack", "Rack = 2"]
    pool.configure("exec2", *policy, "STARTD_ATTRS = Rack Welcome")
    causes = {
        ('requirements = Machine == "exec2.example.org"',): ["exec2.example.org refuses it", 'START = Owner == "bob"'],
        ("deferral_time = time() + 7200",): ["it is deferred"],
        ("requirements = Rack == 2", "+Badge = 2", "concurrency_limits = none"): ["because the concurrency limit none"],
        ("deferral_time = 1000",): ["it missed the time"],
        ("request_gpus = 1",): ["even when empty", "RequestGPUs"],
        ("request_cpus = 9",): ["even when empty", "RequestCpus = 9", "at most 8"],
        ("requirements = Site == MY.Wanted", '+Wanted = "far"'): ['where Wanted = "far"', "Site is undefined"],
        ("request_disk = 9000 TB",): ["even when empty", "RequestDisk = ", "Disk is at most"],
        ("requirements = Rack == Home", "+Home = Half * 2", "+Half = 1"): ["exec2.example.org refuses it"],
        ('requirements = Rack == 2 && Machine == "exec1.example.org"',): ["together", "Rack == 2", "exec1"],
        ("requirements = time() > 4000000000",): ["at present no slot meets"],
        ("universe = parallel", "machine_count = 2"): ["even when empty", "DedicatedScheduler"],
        ("universe = local", "requirements = false"): ["runs on the submit machine", "Requirements = "],
    }
    pool.configure("head", "NONE_LIMIT = 0")
    await_setting(pool, "NONE_LIMIT", "0")
    wait_until(lambda: "bob" in pool.sh("head", "condor_status -af:r Start"), "the new START", 60)
    jobs = {pool.submit(SLEEP, *lines): texts for lines, texts in causes.items()}
    for job, texts in jobs.items():
        why_says(pool, job, *texts)


def test_tabs_quotes_and_backslashes_in_an_ad_hide_no_job(pool):
    name = 'a\tb C:\\temp\\new "c" é\\'
    pool.submit(SLEEP, "hold = true", '+JobBatchName = "a\tb C:\\temp\\new \\"c\\" é\\"')
    pool.submit(SLEEP, "hold = true", "batch_name = plain")
    output = pool.run("head", "condor_q", "-allusers", "-af:tV", "ProcId", "JobBatchName", "Owner").stdout
    assert sorted(read_rows(output, 3)) == [[0, name, "alice"], [0, "plain", "alice"]]
    constraint = f"substr(JobBatchName, 0, -1) == {quote(name[:-1])}"
    assert pool.run("head", "condor_q", "-allusers", "-constraint", constraint, "-af", "ProcId").stdout == "0\n"


def test_reasons_in_the_schedd(pool):
    pool.configure("head", "MAX_JOBS_RUNNING = 1", "START_LOCAL_UNIVERSE = TotalLocalJobsRunning < 1")
    await_setting(pool, "MAX_JOBS_RUNNING", "1", "-schedd")
    pool.submit(SLEEP)
    local = pool.submit(SLEEP, "universe = local", count=2)
    await_running(pool, 2)
    capped = pool.submit(SLEEP)  # HTCondor 25 can start two that come together, in spite of the limit
    why_says(pool, capped, "MAX_JOBS_RUNNING = 1")
    why_says(pool, left_idle(pool, local), "START_LOCAL_UNIVERSE = TotalLocalJobsRunning < 1")
    pool.sh("head", f"condor_qedit {capped} JobCoolDownExpiration $(($(date +%s) + 3600))")
    why_says(pool, capped, "cool down", "Also: MAX_JOBS_RUNNING")


def test_reasons_in_the_negotiator(pool):
    pool.configure("head", "GROUP_NAMES = physics", "GROUP_QUOTA_physics = 2", "CONCURRENCY_LIMIT_DEFAULT_db = 3")
    pool.sh("head", "condor_userprio -setceiling carol@example.org 1")
    await_setting(pool, "CONCURRENCY_LIMIT_DEFAULT_db", "3")
    kinds = ["accounting_group = physics", "accounting_group_user = carol", "concurrency_limits = db.main:2"]
    for line, count in zip(kinds, (2, 1, 1), strict=True):
        pool.submit(SLEEP, line, count=count)
    await_running(pool, 4)  # submitted at once, more would start on what is left of a slot, without the negotiator
    counted = "condor_status -any -constraint 'MyType == \"Accounting\" && ResourcesUsed > 0' -af Name"
    wait_until(lambda: {"physics", "carol@example.org"} <= set(pool.sh("head", counted).split()), "the books", 60)
    in_group, capped, weighty = (pool.submit(SLEEP, line) for line in kinds)
    why_says(pool, in_group, "because the group physics has reached its quota: 2 of 2 in use")
    why_says(pool, capped, "because carol has reached the ceiling")
    why_says(pool, weighty, "because the concurrency limit db.main is reached: 2 of 3 in use, and it needs 2")


def test_gpus_that_are_in_use_and_gpus_that_are_not_there(pool):
    inventory = (
        'DetectedGPUs="GPU-a, GPU-b"\nGPU_a = [ id="GPU-a"; Capability=8.0 ]\nGPU_b = [ id="GPU-b"; Capability=6.0 ]'
    )
    pool.sh("exec1", "cat >/etc/gpus", stdin=inventory + "\n")
    pool.configure("exec1", "MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat /etc/gpus")
    pool.sh("exec1", "condor_restart -fast -daemon startd")
    jobs = pool.submit(SLEEP, "request_gpus = 1", "require_gpus = Capability > 7", count=2)
    await_running(pool, 1)
    why_says(pool, left_idle(pool, jobs), "exec1.example.org is full. Too little is free of: GPUs")
    why_says(pool, pool.submit(SLEEP, "request_gpus = 1", "require_gpus = Capability > 9"), "even when empty")


def test_constraints_of_the_negotiator_and_no_negotiation(pool):
    pool.configure("head", "NEGOTIATOR_SLOT_CONSTRAINT = Cpus > 100")
    await_setting(pool, "NEGOTIATOR_SLOT_CONSTRAINT", "Cpus > 100")
    job = pool.submit(SLEEP)
    why_says(pool, job, "Cpus > 100", "from the site's NEGOTIATOR_SLOT_CONSTRAINT")
    pool.configure("head", "NEGOTIATOR_SLOT_CONSTRAINT =", "NEGOTIATOR_SUBMITTER_CONSTRAINT = false")
    why_says(pool, job, "no cause was found", "2 free slots suit it", "Not evaluated: NEGOTIATOR_SUBMITTER_CONSTRAINT")
    pool.sh("head", "condor_off -daemon negotiator")
    try:
        why_says(pool, job, "because there is no negotiation")
    finally:
        pool.sh("head", "condor_on -daemon negotiator")


def test_factories_dags_places_and_output(pool):
    pool.configure("head", "DAGMAN_QUEUE_UPDATE_INTERVAL = 1", "DAGMAN_USER_LOG_SCAN_INTERVAL = 1")
    talker = pool.submit("echo to stdout; echo to stderr >&2; " + SLEEP, "error = talker.err", "batch_name = talker")
    pool.submit(SLEEP, "max_materialize = 2", "batch_name = lazy", count=50)
    pool.submit("echo it went wrong; exit 7", "batch_name = doomed")
    pool.submit(SLEEP, "universe = local", "batch_name = here")
    dag = "".join(f"JOB {node} {node}.sub\\n" for node in "abc") + "PARENT a CHILD b\\nPARENT b CHILD c\\n"
    pool.sh(
        "head",
        f"printf '{dag}' >steps.dag; printf 'universe = local\\nexecutable = /bin/true\\nqueue\\n' | tee a.sub >c.sub;"
        "printf 'executable = /bin/sleep\\narguments = 86400\\nrequest_memory = 64\\nqueue\\n' >b.sub;"
        "condor_submit_dag steps.dag",
        "alice",
    )
    progress = "condor_q -allusers -constraint 'DAG_NodesDone == 1' -af ClusterId"
    wait_until(lambda: pool.sh("head", progress), "the DAG's first node", 120)
    await_running(pool, 6)
    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        open_queue(terminal)
        screen = terminal.shows("48 to materialize", "1 of 3 nodes done", "exit 7", "head, local job")
        assert row(screen, "lazy", "0/50")
        terminal.press("g", "Enter")
        terminal.shows(f"job {talker}", "Status     Running", "/home/alice/job.log")
        terminal.press("3")
        assert "to stderr" not in terminal.shows("by condor_tail", "to stdout")
        terminal.press("4")
        terminal.shows("to stderr")
        terminal.press("Escape")
        terminal.shows("48 to materialize")
        terminal.type("/doomed")
        terminal.shows("1 shown")
        terminal.press("Enter", "Enter")
        terminal.shows("Status     Failed")
        terminal.press("3")
        terminal.shows("it went wrong")


READ_BOTH_WAYS = """
import json, time
from condortop.probe.condor.query import QUEUE, ToolQuery, ask, columns_with
from condortop.probe.context import Context
from condortop.probe.queue import ranges, reading, watch
from condortop.sources.ads.job import JOB

context = Context(print)
while not (context.family() and context.installations()):
    time.sleep(0.1)
query = ToolQuery(QUEUE, columns_with(watch.COLUMNS, JOB.columns()))
streamed = reading.QueueReader(context.installation())._read_distinct(query)
each = ranges.ranges_in(ask(context.installation(), query))
print(json.dumps([(sorted(found, key=lambda each: each.row[:2]), count) for found, count in (streamed, each)]))
"""


def test_a_long_queue_reads_as_if_condor_q_had_evaluated_every_job(pool):
    pool.submit(SLEEP, "hold = true", "log =", count=400)
    pool.submit(SLEEP, "hold = true", "request_memory = Base + Extra", "+Base = 70", "+Extra = Base * 2", count=3)
    pool.submit(SLEEP, "hold = true", "request_memory = ProcId + 500", count=3)
    pool.submit(SLEEP, "hold = true", "batch_name = é; ProcId = 7; x \\ ]", count=3)
    job = pool.submit(SLEEP, "hold = true", count=3)
    pool.sh("head", f"""condor_qedit {job} RequestCpus '[a = 1; b = {{2, "x"}}]'""", "alice")

    done = pool.run("head", sys.executable, "-c", READ_BOTH_WAYS)
    assert done.returncode == 0, done.stderr
    streamed, each = json.loads(done.stdout)
    assert streamed == each
    ranges, count = streamed
    assert (count, [jobs for _, jobs in ranges]) == (412, [400, 3, 1, 1, 1, 3, 1, 2])
    assert 210 in ranges[1][0]
    assert 502 in ranges[4][0]
