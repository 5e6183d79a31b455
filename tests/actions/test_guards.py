"""Each guard against the loss of a result, by a case in which it alone stands in the way."""

from dataclasses import replace

import pytest

from condortop.actions.planner import make_plan
from condortop.actions.runner import Execution
from condortop.actions.wording import plan_rows
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.plan import Choices, PlanEnding, Saving
from condortop.model.process import Role
from condortop.model.verbs import JOB_VERBS, Verb
from support.planning import CLOSED, HEAD, SILENT, ScriptedProbe

ENDING_VERBS = [verb for verb, action in JOB_VERBS.items() if action.ends_run]


@pytest.fixture
def probe():
    return ScriptedProbe("spinning-starter")


async def plan_for(probe, verb, *ids, **choices):
    return await make_plan(probe, Intent(verb, jobs=JobKey.all_of(HEAD, ids)), Choices(**choices))


def commanded(plan):
    orders = [step.order for step in plan.steps if step.order.get("do") == "jobs"]
    return sorted(job for order in orders for job in (*order["waiting"], *order["running"]))


def words(plan):
    return "\n".join(row.text for row in plan_rows(plan, {}))


@pytest.mark.parametrize("verb", ENDING_VERBS)
async def test_a_job_in_doubt_on_a_closed_machine_is_not_ended(probe, verb):
    probe.run_elsewhere("5.0", SILENT)
    plan = await plan_for(probe, verb, "5.0")
    assert (plan.steps, probe.opened) == ((), [CLOSED])
    assert "may have ended" in plan.obstacle.why


async def test_a_job_in_doubt_is_left_out_of_many_and_the_plan_counts_as_failed(probe):
    probe.run_elsewhere("5.0", SILENT)
    probe.run_elsewhere("5.1")
    plan = await plan_for(probe, Verb.HOLD, "5.0", "5.1")
    assert (commanded(plan), [loss.job.id for loss in plan.losses]) == (["5.1"], ["5.1"])
    assert plan.steps[0].order["seen_to"] == []  # so its starter is asked again
    assert (await Execution(probe, plan, lambda _: None).run()).ending is PlanEnding.FAILED


async def test_a_machine_whose_starters_answer_is_not_opened(probe):
    probe.run_elsewhere("5.0")
    assert (commanded(await plan_for(probe, Verb.REMOVE, "5.0")), probe.opened) == (["5.0"], [])


async def test_a_user_who_cannot_see_the_starter_does_not_take_it_for_gone(probe):
    probe.run_elsewhere("5.0", slot=f"slot9@{probe.machine.name}")
    assert commanded(await plan_for(probe, Verb.HOLD, "5.0")) == ["5.0"]
    probe.machine = replace(probe.machine, privileged=False, processes={})
    probe.state = replace(probe.state, machines={probe.machine.key: probe.machine})
    assert "cannot see its starter" in (await plan_for(probe, Verb.HOLD, "5.0")).obstacle.why


async def test_only_the_user_gives_results_up(probe):
    probe.run_elsewhere("5.0", SILENT, uploading=True)
    plan = await plan_for(probe, Verb.HOLD, "5.0", saving=Saving.NONE)
    assert (commanded(plan), plan.losses[0].deletes) == (["5.0"], True)


async def test_a_closed_machine_with_a_job_in_doubt_is_not_drained(probe):
    probe.run_elsewhere("5.0", SILENT)
    drain = Intent(Verb.DRAIN, hosts=(CLOSED,))
    assert "job 5.0 may have ended" in (await make_plan(probe, drain)).obstacle.why
    assert (await make_plan(probe, drain, Choices(finish_jobs=True))).obstacle is None


async def test_a_dag_stays_while_a_node_that_would_go_with_it_is_in_doubt(probe):
    probe.run_elsewhere("4.0", slot=None)
    probe.run_elsewhere("5.0", SILENT)
    probe.queue = {"dependants": {"4.0": ["5.0"]}}
    assert "job 5.0 would be removed with it" in (await plan_for(probe, Verb.REMOVE, "4.0")).obstacle.why


async def test_a_dags_finished_node_is_rescued_and_counted(probe):
    probe.run_elsewhere("4.0", slot=None)
    probe.queue = {"dependants": {"4.0": ["1.0"]}}
    plan = await plan_for(probe, Verb.REMOVE, "4.0")
    assert ([each.saved for each in plan.sandboxes], commanded(plan), plan.jobs_stopped) == ([True], ["4.0"], 2)


async def test_unfetched_spooled_output_is_not_removed(probe):
    probe.run_elsewhere("5.0")
    probe.group, probe.queue = {"status": 4, "has_spooled_output": True}, {"runs": []}
    assert "condor_transfer_data" in (await plan_for(probe, Verb.REMOVE, "5.0")).obstacle.why
    assert (await plan_for(probe, Verb.REMOVE, "5.0", saving=Saving.NONE)).losses[0].deletes


async def test_a_finished_and_rescued_job_is_not_released(probe):
    probe.run_elsewhere("5.0")
    probe.group, probe.queue = {"status": 5, "rescued": True}, {"runs": []}
    assert "would run again" in (await plan_for(probe, Verb.RELEASE, "5.0")).obstacle.why


async def test_a_parallel_jobs_other_nodes_are_counted_and_block_the_kill_while_in_doubt(probe):
    probe.run = {"parallel": True}
    probe.run_elsewhere("1.0", parallel=True)
    kill = probe.intent(Verb.KILL, role=Role.STARTER)
    plan = await make_plan(probe, kill)
    assert "1m30s of run time is lost" in words(plan)
    assert [step.order["do"] for step in plan.steps if not step.skip] == ["rescue", "vouch", "jobs", "signal"]
    probe.verdicts["1.0"] = SILENT
    assert "may have ended" in (await make_plan(probe, kill)).obstacle.why


async def test_a_verb_that_ends_no_run_costs_nothing(probe):
    probe.run_elsewhere("5.0", SILENT)
    plan = await plan_for(probe, Verb.SUSPEND, "5.0")
    assert (plan.losses, commanded(plan)) == ((), ["5.0"])
    assert "No job is stopped" in words(plan) and "is paused" in words(plan)


async def test_a_suspended_job_is_not_vacated_and_the_plan_says_why(probe):
    probe.run_elsewhere("5.0")
    probe.group = {"status": 7}
    assert "suspended, and only a running job" in (await plan_for(probe, Verb.VACATE, "5.0")).obstacle.why


async def test_a_plan_names_every_owner_and_batch(probe):
    flags = dict.fromkeys(("rescued", "dag_node", "awaits_input", "has_spooled_output"), False)
    kinds = [(f"user{number % 7}", f"batch{number}", f"{number}.0") for number in range(10, 40)]
    like = {"status": 1, "universe": 5, "denied": None, **flags}
    probe.queue = {"groups": [{"owner": owner, "batch": batch, "jobs": [job], **like} for owner, batch, job in kinds]}
    shown = words(await plan_for(probe, Verb.HOLD, *(job for _, _, job in kinds)))
    assert all(f"1 of {owner} in {batch}" in shown for owner, batch, _ in kinds)
