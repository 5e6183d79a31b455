import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from condortop.actions.audit import parse_entry
from condortop.actions.planner import make_plan
from condortop.actions.runner import Execution
from condortop.model.plan import PlanEnding
from condortop.model.problem import Problem
from condortop.model.process import Role
from condortop.model.state import Mode
from condortop.model.verbs import Verb
from condortop.sources.remote.client import Unanswered
from support.planning import ScriptedProbe

NO_EFFECT, FAILED, CHANGED = ({"outcome": each} for each in ("no effect", "failed", "changed"))


async def prepared(name, *outcomes):
    probe = ScriptedProbe(name)
    probe.outcomes = list(outcomes)
    plan = await make_plan(probe, probe.intent(Verb.KILL, role=Role.STARTER))
    return probe, Execution(probe, plan, lambda _: None)


@pytest.mark.parametrize(
    ("name", "outcomes", "steps", "ending"),
    [
        ("healthy", [{}], 1, PlanEnding.DONE),
        ("healthy", [NO_EFFECT, {}], 2, PlanEnding.DONE),
        ("healthy", [NO_EFFECT] * 3, 3, PlanEnding.FAILED),
        ("healthy", [NO_EFFECT, CHANGED], 2, PlanEnding.FAILED),
        ("healthy", [{"outcome": "splendid"}], 1, PlanEnding.FAILED),
        ("spinning-starter", [FAILED], 1, PlanEnding.FAILED),  # the rescue
        ("spinning-starter", [{}, FAILED, {}], 3, PlanEnding.DONE),  # the hold, which is only an offer
        ("spinning-starter", [{}, CHANGED], 2, PlanEnding.FAILED),
        ("spinning-starter", [{}, {}, NO_EFFECT], 3, PlanEnding.FAILED),
    ],
)
async def test_how_far_a_plan_goes(name, outcomes, steps, ending):
    probe, execution = await prepared(name, *outcomes)
    assert (await execution.run()).ending is ending
    assert len(probe.orders) == steps
    assert probe.calls[-1][1] == "steps.finish" and probe.calls[-1][2]["outcome"] == ending.value


async def test_the_user_stops_between_steps():
    async def stop_meanwhile():
        await execution.stop()
        return {}

    probe, execution = await prepared("spinning-starter", stop_meanwhile)
    assert (await execution.run()).ending is PlanEnding.STOPPED
    assert [order["do"] for order in probe.orders] == ["rescue"]
    assert "steps.stop" in [name for _, name, _ in probe.calls]


async def test_a_lost_connection_ends_the_plan():
    async def drop():
        raise Unanswered("the connection ended")

    probe, execution = await prepared("healthy", drop)
    outcome = await execution.run()
    assert (outcome.ending, len(probe.orders)) == (PlanEnding.FAILED, 1)
    assert "audit log" in outcome.text


async def test_nothing_runs_on_a_recording():
    probe, execution = await prepared("healthy")
    probe.state = replace(probe.state, mode=Mode.REPLAY)
    with pytest.raises(Problem, match="recording"):
        await execution.run()
    assert probe.orders == []


async def test_outside_text_is_no_syntax_in_the_delivery_command():
    saved = {"starter": 1, "slot": None, "job": "1.0; $(id)", "owner": "a", "submit_host": None, "path": "/saved"}
    saved |= {"files": 1, "size": 1, "ending": "ended", "left_out": []}
    probe = ScriptedProbe("spinning-starter")
    probe.outcomes = [{"rescued": [saved]}]
    plan = await make_plan(probe, probe.intent(Verb.RESCUE, role=Role.STARTER))
    outcome = await Execution(probe, plan, lambda _: None).run()
    assert shlex.split(outcome.rescued[0].delivery) == [
        "condortop",
        "deliver",
        "1.0; $(id)",
        "--host",
        probe.machine.name,
    ]


def test_the_audit_logs_first_format_is_read():
    sample = Path(__file__).parents[1] / "samples" / "audit-v1.log"
    entries = [parse_entry(json.loads(line)) for line in sample.read_text().splitlines()]
    assert [(each.outcome, bool(each.step)) for each in entries] == [("began", True), ("done", True), ("done", False)]
    assert {each.user for each in entries} == {"root"}
