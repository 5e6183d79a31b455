"""A rescue is deleted only with proof that all in it has a copy, or on the user's word."""

import pytest

from condortop.actions import plan_clearing
from condortop.actions.planner import make_plan
from condortop.actions.routes import DeliveryRoute
from condortop.model.intent import Intent
from condortop.model.plan import Choices
from condortop.model.problem import Problem
from condortop.model.verbs import Verb
from support.planning import HEAD, ScriptedProbe

ENTRY = {"job": "5.0", "path": "/saved/job-5.0", "files": 3, "size": 9, "delivered": {"host": HEAD, "folder": "/job"}}
JOB = {"global_job_id": f"{HEAD}#5.0#1", "owner": "bob", "folder": "/job", "slots": [], "dag_node": None}


@pytest.fixture
def clear(monkeypatch):
    probe = ScriptedProbe("spinning-starter")

    async def plan(entry=(), only_copies=(), job=(), trouble=None, discard=False):
        async def find_entry(*_):
            return ENTRY | dict(entry)

        async def find_route(_, source, entry, **__):
            if trouble:
                raise Problem(trouble)
            queued = JOB | {"held_for_rescue": False, "spooled": False} | dict(job)
            destination = {"without_copy": len(only_copies), "first_without_copy": only_copies, "sequel": None}
            return DeliveryRoute("5.0", source, entry, source, {}, [], destination | {"job": queued})

        monkeypatch.setattr(plan_clearing, "find_entry", find_entry)
        monkeypatch.setattr(plan_clearing, "find_route", find_route)
        return await make_plan(probe, Intent(Verb.CLEAR, probe.machine.key), Choices(discard=discard))

    return plan


def orders(plan):
    return [step.order["do"] for step in plan.steps]


async def test_the_copies_are_proven_again_just_before_it_goes(clear):
    plan = await clear()
    assert (plan.obstacle, orders(plan), plan.deletions) == (None, ["prove-copies", "discard"], ())


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ({"entry": {"delivered": None}}, "has not been delivered"),
        ({"only_copies": ["sub/notes.txt"]}, "only copy of 1 file: sub/notes.txt"),
        ({"trouble": "the job is not in the history"}, "not known which of its files have a copy"),
    ],
)
async def test_without_proof_it_takes_discard(clear, case, why):
    assert why in (await clear(**case)).obstacle.why
    plan = await clear(**case, discard=True)
    assert (plan.obstacle, orders(plan)[-1]) == (None, "discard")


async def test_a_held_job_goes_with_its_rescue_unless_its_folder_would_go_too(clear):
    assert "jobs" in orders(await clear(job={"held_for_rescue": True}))
    assert "jobs" not in orders(await clear(job={"held_for_rescue": True, "spooled": True}))
