"""Each guard against the loss of a result, by a case in which it alone stands in the way."""

from dataclasses import replace

from condortop.actions.planner import make_plan
from condortop.model.intent import Intent, Verb
from condortop.probe.steps.many_jobs import _constraints
from support.planning import ScriptedProbe

CLOSED = "exec9.example.org"
SEEN = {"queued": 1, "entered": 1, "started": 1}


def answering(name, reply):
    probe = ScriptedProbe("spinning-starter")
    scripted = probe.call

    async def call(host, called, args, on_progress=None):
        return reply if called == name else await scripted(host, called, args)

    probe.call = call
    return probe


async def test_one_uploading_job_on_a_closed_machine_is_not_ended():
    ad = {"globaljobid": "head#5.0#1", "jobstatus": 6, "remotehost": f"slot1@{CLOSED}"}
    probe = answering("steps.job", {"ad": ad, "denied": None})
    assert "results are still on" in (await make_plan(probe, Intent(Verb.HOLD, "head", job="5.0"))).obstacle.why


async def test_an_uploading_job_among_many_is_left_out():
    group = {"owner": "a", "batch": None, "status": 2, "rescued": False, "dag_node": False, "denied": None}
    run = {"job": "5.0", "remote_host": f"slot1@{CLOSED}", "seconds": 5, "uploading": True}
    reply = {"groups": [{**group, "jobs": ["5.0"]}], "runs": [run], "seen": SEEN, "read_only": False}
    plan = await make_plan(answering("steps.jobs", reply), Intent(Verb.HOLD, "head", jobs=("5.0",)))
    assert plan.steps == ()


async def test_a_closed_machine_with_a_stuck_starter_is_not_drained():
    node = {"host": CLOSED, "trouble": None, "is_off": False, "may_administer": True, "drain": None}
    probe = answering("steps.nodes", {"nodes": [{**node, "finishing": False, "jobs": []}], "read_only": False})
    probe.state = replace(probe.state, findings=(replace(probe.state.findings[0], host=CLOSED),))
    assert "a starter is stuck" in (await make_plan(probe, Intent(Verb.DRAIN, CLOSED))).obstacle.why


def test_the_schedd_passes_over_a_job_that_has_begun_to_upload():
    order = {"verb": "hold", "waiting": [], "running": ["5.0"], "guarded": [], "seen": SEEN}
    assert "!(JobStatus==6||TransferringOutput=?=true)" in _constraints(order)[0]
