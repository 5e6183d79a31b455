"""What the step on jobs checks as it acts, against a queue that HTCondor's own ClassAd library evaluates."""

from types import SimpleNamespace

import pytest

from condortop.actions.schedd import Queued
from condortop.model.verbs import JOB_VERBS, Verb
from condortop.probe.context import Context, Request
from condortop.probe.steps import jobs, requests
from condortop.probe.steps.schedd import Schedd
from condortop.probe.steps.session import Session, Work
from support.needs import bindings

classad = bindings("classad2")

SEEN = {"queued": 100, "entered": 200, "started": 200}
RUNNING = {"JobStatus": 2, "JobCurrentStartDate": 200, "RemoteHost": "slot1@exec9"}
SPOOLED_AND_DONE = {"JobStatus": 4, "StageInFinish": 100}


class FakeSchedd(Schedd):
    """Takes any command for a removal."""

    def __init__(self):
        self.name, self.ads, self.removed, self.silent = "head", {}, [], set()

    def add(self, job, **attributes):
        cluster, proc = map(int, job.split("."))
        common = {"ClusterId": cluster, "ProcId": proc, "Owner": "alice", "QDate": 100, "EnteredCurrentStatus": 200}
        self.ads[job] = classad.ClassAd({**common, "JobStatus": 1, "JobUniverse": 5, **attributes})

    def matching(self, constraint, columns=()):
        def value(ad, expression):
            found = classad.ExprTree(expression).eval(ad)
            return None if isinstance(found, classad.Value) else found

        chosen = {job: ad for job, ad in self.ads.items() if value(ad, constraint) is True}
        return {job: [value(ad, column) for column in columns] for job, ad in chosen.items()}

    def run(self, tool, *arguments):
        hit = list(self.matching(arguments[-1]))
        self.removed += hit
        self.ads = {job: ad for job, ad in self.ads.items() if job not in hit}
        return SimpleNamespace(out="ActionResult = 1\n" + "".join(f"job_{job.replace('.', '_')} = 1\n" for job in hit))

    def vouch_for(self, _context, _pool, runs):
        return [{"verdict": "doubt" if run["job"] in self.silent else "answered", "why": "silent"} for run in runs]

    def remove(self, waiting=(), running=(), **changes):
        order = Queued(None, self.name, None, {"seen": SEEN}).order(JOB_VERBS[Verb.REMOVE], waiting, running)
        work = Work(Context(lambda _: None), Request(1, {"plan": "a plan"}, lambda _: None), Session())
        return jobs.act(work, {**order, **changes})


@pytest.fixture
def schedd(monkeypatch):
    fake = FakeSchedd()
    monkeypatch.setattr(jobs, "Schedd", lambda *_: fake)
    monkeypatch.setattr(jobs, "vouch_for", fake.vouch_for)
    return fake


@pytest.mark.parametrize(
    ("since_the_plan", "planned_as"),
    [
        ({**RUNNING, "TransferringOutput": True}, "running"),
        ({**RUNNING, "JobStatus": 6}, "running"),
        ({**RUNNING, "JobCurrentStartDate": 201}, "running"),
        (RUNNING, "waiting"),
        (SPOOLED_AND_DONE, "waiting"),
        ({"QDate": 101}, "waiting"),
    ],
)
def test_the_schedd_passes_over_a_job_that_has_changed(schedd, since_the_plan, planned_as):
    schedd.add("1.0", **since_the_plan)
    schedd.add("1.1", **(RUNNING if planned_as == "running" else {}))
    outcome, _ = schedd.remove(**{planned_as: ["1.0", "1.1"]})
    assert (outcome, schedd.removed) == ("failed", ["1.1"])


def test_a_starter_that_has_fallen_silent_since_the_plan_keeps_its_job(schedd):
    schedd.add("1.0", **RUNNING)
    schedd.silent = {"1.0"}
    outcome, text = schedd.remove(running=["1.0"])
    assert (outcome, schedd.removed, "may have ended" in text) == ("failed", [], True)
    assert schedd.remove(running=["1.0"], seen_to=[["1.0", "slot1@exec9"]])[0] == "done"


def test_fetched_output_and_given_up_output_may_go(schedd):
    schedd.add("1.0", **SPOOLED_AND_DONE, StageOutFinish=300)
    schedd.add("2.0", **SPOOLED_AND_DONE)
    assert (schedd.remove(["1.0"])[0], schedd.remove(["2.0"], gives_up_results=True)[0]) == ("done", "done")


def test_a_dag_stays_if_a_node_that_began_after_the_plan_is_in_doubt(schedd):
    def dagman(job, **more):
        removes = classad.ExprTree(f"DAGManJobId =?= {job.partition('.')[0]}")
        schedd.add(job, JobStatus=2, JobUniverse=7, JobCurrentStartDate=200, OtherJobRemoveRequirements=removes, **more)

    dagman("1.0")
    dagman("2.0", DAGManJobId=1)
    schedd.add("3.0", **RUNNING, DAGManJobId=2)
    schedd.silent = {"3.0"}
    assert "job 3.0 would go with it" in schedd.remove(running=["1.0"])[1]
    schedd.add("3.0", **SPOOLED_AND_DONE, DAGManJobId=2)
    assert "still in SPOOL" in schedd.remove(running=["1.0"])[1]
    schedd.add("3.0", **RUNNING, DAGManJobId=2)
    schedd.silent = set()
    assert (schedd.remove(running=["1.0"])[0], schedd.removed) == ("done", ["1.0"])


def test_all_procs_of_a_parallel_job_stay_with_one_silent_node(schedd):
    schedd.add("1.0", **RUNNING, JobUniverse=11, AllRemoteHosts="slot1@a,slot1@b")
    schedd.add("1.1", JobStatus=2, JobUniverse=11)
    schedd.silent = {"1.0"}
    schedd.remove(running=["1.0", "1.1"])
    assert schedd.removed == []


@pytest.mark.parametrize(
    ("before", "wanted", "slot", "fits"),
    [
        ("true", {"RequestGPUs": 1}, {}, False),
        ("false || true", {"RequestGPUs": 1}, {"GPUs": 1}, True),
        ("true", {"JobPrio": 4}, {}, True),
        ("true", {"RequestCpus": 4}, {"Cpus": 1}, False),
        ("(TARGET.Gpus >= RequestGPUs)", {"RequestGPUs": 0}, {}, True),
    ],
)
def test_a_new_request_binds_the_match(before, wanted, slot, fits):
    expression = requests.with_clauses(before, wanted).replace("TARGET.", "")
    assert (classad.ExprTree(expression).eval(classad.ClassAd({**wanted, **slot})) is True) == fits
