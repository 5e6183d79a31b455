"""Every destructive action against every kind of job: no result is lost, and the plan's cost is what happens."""

import pytest

from support import job_kinds
from support.acting import pretend_systemd
from support.acting_on_many import act_on_many
from support.job_kinds import APPTAINER, KINDS
from support.waiting import wait_until

IDLE, RUNNING, REMOVED, HELD = 1, 2, 3, 5
# The glidein is acted on after all others, and takes this job with it.
GLIDEIN, LAST_INSIDE = "glidein", "last-in-glidein"


def kill_starter(pool, job):
    return {"verb": "kill", "host": "exec1", "pid": job.starter}


def kill_shadow(pool, job):
    return {"verb": "kill", "host": "head", "pid": int(pool.sh("head", f"pgrep -of '^condor_shadow {job.id} '"))}


def kill_process(pool, job):
    """What the starter waits for: a plug-in, a post command, or the glidein's script."""
    if job.kind == GLIDEIN:
        return {"verb": "kill", "host": "exec1", "pid": int(pool.sh("exec1", f"pgrep -P {job.starter}"))}
    if KINDS[job.kind].then:
        return {"verb": "kill", "host": "exec1", "pid": job_kinds.helper_of(pool, job, KINDS[job.kind])}
    return None


def in_the_queue(verb):
    return lambda pool, job: {"verb": verb, "host": "head", "jobs": [job.id]}


ON_EACH_JOB = {
    "kill-starter": kill_starter,
    "kill-shadow": kill_shadow,
    "kill-process": kill_process,
    "vacate": in_the_queue("vacate"),
    "hold": in_the_queue("hold"),
    "remove": in_the_queue("remove"),
}
ON_THE_NODE = {
    "drain": {"verb": "drain", "host": "exec1"},
    "restart-startd": {"verb": "restart", "host": "exec1", "daemon": "STARTD"},
    "restart-master": {"verb": "restart", "host": "exec1", "daemon": "MASTER"},
}


@pytest.fixture(scope="module")
def prepared(new_pool, version):
    assert APPTAINER.exists(), f"micromamba create -p {APPTAINER} -c conda-forge apptainer"
    with new_pool(bind=[APPTAINER], version=version) as pool:
        job_kinds.prepare(pool)
        yield pool


class Aftermath:
    """One action, taken on a node that is full of all kinds of job."""

    def __init__(self, pool, action):
        self.pool = pool
        self.action = action
        self.jobs = job_kinds.bring_about(pool)
        if action == "restart-master":
            pretend_systemd(pool, "exec1")  # not earlier: it covers a part of /proc, and then no container starts
        if action in ON_THE_NODE:
            self.results = act_on_many(pool, {"node": ON_THE_NODE[action]})
        else:
            wishes = {name: ON_EACH_JOB[action](pool, job) for name, job in self.jobs.items() if name != LAST_INSIDE}
            last = {GLIDEIN: wishes.pop(GLIDEIN)}
            self.results = act_on_many(pool, {name: wish for name, wish in wishes.items() if wish})
            self.results |= act_on_many(pool, last)
        self.manifests = job_kinds.manifests(pool)

    def loss_of(self, job):
        """What the first plan to name it said."""
        carried_out = (each["plan"] for each in self.results.values() if each["outcome"])
        return next((loss for plan in carried_out for loss in plan["losses"] if loss["job"] == job.id), None)


def promised(loss):
    if loss is None:
        return {"untouched"}
    meanings = {
        "may hold it or run it again": {"held", "again", "gone"},
        "may count as running until its lease ends": {"again", "gone", "untouched"},
        "unless its starter delivers first": {"again", "gone"},
        "leaves the queue": {"gone"},
        "removed": {"gone"},
        "is held": {"held"},
        "runs again": {"again"},
        "starts over": {"again"},
    }
    return next(shown for words, shown in meanings.items() if words in loss["fate"])


class TestEachAction:
    @pytest.fixture(scope="class", params=[*ON_EACH_JOB, *ON_THE_NODE])
    def after(self, request, prepared):
        job_kinds.clear(prepared)
        return Aftermath(prepared, request.param)

    def test_every_plan_ends_well(self, after):
        for name, result in after.results.items():
            obstacle = result["plan"]["obstacle"]
            if after.action == "vacate" and KINDS[name].starter_hangs:
                assert "would report success and do nothing" in obstacle["why"]
            else:
                assert obstacle is None, name
                assert result["outcome"]["ending"] == "done", (name, result["outcome"])

    @pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.ends])
    def test_no_result_is_lost(self, after, kind):
        job = after.jobs[kind]
        loss = after.loss_of(job)
        if kind == "shared-files":
            folder = "/home/alice"
            assert loss is None or f"its output stays in {folder}" in loss["fate"]
        elif loss is None:
            folder = job.sandbox
        else:
            assert loss["fate"].startswith("has ended; its files are saved")
            # The action on its glidein saves a job once more, when the queue no longer confirms whose it is.
            saved = [each for each in after.manifests if each["starter"] == job.starter]
            manifest = min(saved, key=lambda each: each["time"])
            assert (manifest["job"], manifest["owner"], manifest["exit_code"]) == (job.id, KINDS[kind].owner, 0)
            assert manifest["owner_confirmed"] and manifest["global_job_id"].startswith(f"head.example.org#{job.id}#")
            folder = manifest["folder"]
        assert after.pool.sh("exec1", f"cat {folder}/result.{kind}") == f"the result of {kind}"

    @pytest.mark.parametrize("kind", KINDS)
    def test_the_cost_is_what_the_queue_shows(self, after, kind):
        job = after.jobs[kind]
        loss = after.loss_of(job)
        if loss:
            assert loss["user"] == KINDS[kind].owner
            assert ("ended" in loss["fate"]) == KINDS[kind].ends, loss

        def shown():
            ad = job_kinds.queue(after.pool).get(job.id)
            if ad is None or ad["JobStatus"] == REMOVED:
                return "gone"
            if ad["JobStatus"] == HELD:
                return "held"
            return "again" if ad["JobStatus"] == IDLE or ad["NumShadowStarts"] > 1 else "untouched"

        wait_until(lambda: shown() in promised(loss), lambda: f"{loss}, but the job is {shown()}", 90)
