from dataclasses import replace

import pytest

from condortop.actions.planner import PAST, make_plan
from condortop.actions.wording import plan_rows
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.machine import Link, LinkState
from condortop.model.plan import Choices, Loss, Saving
from condortop.model.process import Role
from condortop.model.verbs import Verb
from support.planning import HEAD, ScriptedProbe

JOB = JobKey(HEAD, "1.0")


@pytest.fixture
def stuck():
    return ScriptedProbe("spinning-starter")


@pytest.fixture
def healthy():
    return ScriptedProbe("healthy")


def taken(plan):
    orders = (step.order for step in plan.steps if not step.skip)
    return [
        order.get("signal") or order.get("way") or order.get("command", {}).get("done") or order["do"]
        for order in orders
    ]


def words(plan):
    return "\n".join(row.text for row in plan_rows(plan, {}))


async def kill_starter(probe, **choices):
    return await make_plan(probe, probe.intent(Verb.KILL, role=Role.STARTER), Choices(**choices))


async def restart(probe, daemon="STARTD", **choices):
    return await make_plan(probe, Intent(Verb.RESTART, probe.machine.name, daemon=daemon), Choices(**choices))


async def test_a_stuck_starter_is_rescued_held_and_killed_in_that_order(stuck):
    plan = await kill_starter(stuck)
    assert (taken(plan), plan.obstacle, plan.needs_name) == (["rescue", "held", "KILL"], None, False)
    assert stuck.orders == []


async def test_without_a_rescue_the_loss_is_spelled_out_and_nothing_is_held(stuck):
    plan = await kill_starter(stuck, saving=Saving.NONE)
    assert taken(plan) == ["KILL"]
    assert "DELETED" in words(plan) and "NOT saved" in words(plan)


async def test_a_healthy_starter_is_asked_first_and_saved_only_on_request(healthy):
    assert taken(await kill_starter(healthy)) == ["TERM", "QUIT", "KILL"]
    assert taken(await kill_starter(healthy, saving=Saving.ALL)) == ["rescue", "TERM", "QUIT", "KILL"]


async def test_a_job_that_may_have_ended_is_saved_but_not_held(healthy):
    healthy.run = {"state": "unknown"}
    assert taken(await kill_starter(healthy))[:2] == ["rescue", "TERM"]


async def test_a_stopped_process_is_continued_unless_the_user_insists(healthy):
    healthy.change(healthy.first(role=Role.STARTER), state="T")
    plan = await kill_starter(healthy)
    assert (taken(plan), plan.losses) == (["continue"], ())
    assert taken(await kill_starter(healthy, even_if_stopped=True)) == ["KILL"]


async def test_a_zombie_leads_to_its_parents_remedy():
    probe = ScriptedProbe("zombie-starter")
    plan = await kill_starter(probe)
    assert (plan.steps, plan.instead.verb, plan.instead.daemon) == ((), Verb.RESTART, "STARTD")
    assert taken(await make_plan(probe, plan.instead)) == ["KILL"]
    probe.change(probe.first(name="condor_startd"), state="T")
    assert (await kill_starter(probe)).instead.verb is Verb.CONTINUE


async def test_a_starter_under_a_stopped_startd_is_not_made_a_zombie(stuck):
    stuck.change(stuck.first(name="condor_startd"), state="T")
    assert (await kill_starter(stuck)).instead.verb is Verb.CONTINUE


@pytest.mark.parametrize(
    ("survey", "run", "why"),
    [
        ({"may_signal": False}, {}, "root"),
        ({"untouchable": "it is sshd"}, {}, "sshd"),
        ({"read_only": True}, {}, "read-only"),
        ({"rescue_dir": {"path": "/small", "free": 10, "trouble": None}}, {}, "10B free"),
        ({"rescue_dir": {"path": "/x", "free": None, "trouble": {"why": "in EXECUTE", "cure": ""}}}, {}, "in EXECUTE"),
        ({}, {"sandbox_trouble": {"why": "Permission denied", "cure": ""}}, "Permission denied"),
        ({"runs": 7}, {}, "could not be read"),
        ({}, {"run_time": "soon"}, "could not be read"),
    ],
)
async def test_obstacles_are_named_before_anything_starts(stuck, survey, run, why):
    stuck.survey, stuck.run = survey, run
    assert why in (await kill_starter(stuck)).obstacle.why


async def test_an_intent_does_not_carry_over_to_a_new_owner_of_the_pid_or_another_job(healthy):
    intent = healthy.intent(Verb.KILL, role=Role.STARTER)
    healthy.change(healthy.first(role=Role.STARTER), job="9.9")
    assert "now has job 9.9" in (await make_plan(healthy, intent)).obstacle.why
    healthy.change(healthy.first(role=Role.STARTER), birth=1)
    assert "has ended" in (await make_plan(healthy, intent)).obstacle.why


async def test_the_hold_goes_through_a_machine_that_has_the_right(stuck):
    stuck.denied = {stuck.machine.key: "no WRITE"}
    assert taken(await kill_starter(stuck)) == ["rescue", "KILL"]
    laptop = replace(stuck.machine, key="other", name="other.example.org")
    stuck.state = replace(stuck.state, machines={**stuck.state.machines, "other": laptop})
    assert [step.host for step in (await kill_starter(stuck)).steps[:2]] == [stuck.machine.key, "other"]


async def test_a_restart_goes_through_htcondor_when_it_answers(healthy):
    plan = await restart(healthy)
    assert (taken(plan), len(plan.losses), plan.needs_name) == (["ask", "ask-fast", "KILL"], 3, True)
    assert plan.is_named_by("EXEC1") and not any(map(plan.is_named_by, ("", "exec", "exec2")))
    healthy.daemon = {"answers": False}
    assert taken(await restart(healthy)) == ["QUIT", "KILL"]
    healthy.daemon = {"may_administer": False}
    assert taken(await restart(healthy)) == ["TERM", "QUIT", "KILL"]


async def test_killing_a_daemon_is_a_restart(healthy):
    assert taken(await make_plan(healthy, healthy.intent(Verb.KILL, name="condor_startd")))[0] == "ask"


async def test_no_daemon_is_left_switched_off(healthy):
    healthy.daemon = {"master_trouble": "does not answer"}
    assert "master does not answer" in (await restart(healthy)).obstacle.why
    assert "condor_restart" in (await restart(healthy, "MASTER")).obstacle.cure
    assert "cannot be restarted alone" in (await restart(healthy, "PROCD")).obstacle.why
    healthy.daemon = {"unit": "condor.service"}
    plan = await restart(healthy, "MASTER")
    assert (taken(plan), plan.obstacle, plan.needs_name) == (["service"], None, True)


@pytest.mark.parametrize("verb", [Verb.HOLD, Verb.REMOVE, Verb.VACATE, Verb.DRAIN])
async def test_whatever_starts_a_deletion_timer_rescues_first(stuck, verb):
    plan = await make_plan(stuck, Intent(verb, jobs=(JOB,), hosts=(stuck.machine.name,)))
    then = {Verb.HOLD: ["held"], Verb.REMOVE: ["removed"], Verb.VACATE: [], Verb.DRAIN: ["held", "drain"]}
    assert taken(plan) == ["rescue-each", *then[verb]]
    assert (plan.obstacle is not None) == (verb is Verb.VACATE)


async def test_a_starter_chosen_by_its_slot_is_found_only_while_it_has_that_job(stuck):
    plan = await make_plan(stuck, Intent(Verb.KILL, stuck.machine.name, slot="slot1_1", jobs=(JOB,)))
    assert (plan.obstacle, taken(plan)[:2]) == (None, ["rescue", "held"])
    other = await make_plan(stuck, Intent(Verb.KILL, stuck.machine.name, slot="slot1_1", jobs=(JobKey(HEAD, "7.0"),)))
    assert "No starter runs job 7.0" in other.obstacle.why
    namesake = Intent(Verb.KILL, stuck.machine.name, slot="slot1_1", jobs=(JobKey("second@" + HEAD, "1.0"),))
    assert "No starter runs job 1.0" in (await make_plan(stuck, namesake)).obstacle.why


async def test_a_machine_that_is_not_open_or_not_connected(stuck):
    plan = await make_plan(stuck, Intent(Verb.KILL, "exec9", slot="slot1_1", jobs=(JOB,)))
    assert (stuck.opened, plan.obstacle.why) == (["exec9"], "exec9 could not be opened")
    down = replace(stuck.machine, link=Link(LinkState.DOWN, "no route"))
    stuck.state = replace(stuck.state, machines={down.key: down})
    assert "no route" in (await kill_starter(stuck)).obstacle.why


async def test_the_past_gives_a_dry_run_without_asking_the_probe(stuck):
    plan = await make_plan(stuck, stuck.state.findings[0].intent, past=stuck.state)
    assert (taken(plan), plan.obstacle, stuck.calls) == (["rescue", "held", "KILL"], PAST, [])


async def test_a_dead_starters_job_is_held_at_the_schedd_that_its_slot_names(stuck):
    stuck.run = {"dead": True, "schedd": "second@head.example.org"}
    stuck.queue = (await stuck.call("", "steps.queued", {"schedd": HEAD, "jobs": ["1.0"]})) | {"read_only": False}
    assert "condor_hold -name second@head.example.org 1.0" in words(await restart(stuck))


async def test_restarting_a_daemon_that_is_only_silent_says_that_it_may_be_busy(healthy):
    assert "may be busy" not in words(await restart(healthy))
    healthy.daemon = {"answers": False}
    assert "may be busy" in words(await restart(healthy))


async def test_a_starter_is_not_said_to_be_missing(healthy):
    assert "condortop kill PID" in (await restart(healthy, "STARTER")).obstacle.cure


async def test_deleted_results_head_the_cost_and_jobs_follow_in_order(healthy):
    plan = await restart(healthy)
    losses = [Loss(JobKey(HEAD, job), "alice", None, 0, "x", deletes=job == "11.0") for job in ("10.0", "9.0", "11.0")]
    rows = list(plan_rows(replace(plan, losses=tuple(losses)), {}))[2:5]
    assert [row.text.split()[1] for row in rows] == ["11.0", "9.0", "10.0"]
