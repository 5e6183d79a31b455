"""What a plan says of jobs and daemons in unusual states, and what is said when a step gives no result."""

from pathlib import Path

import pytest

from condortop.actions.offers import intent_for
from condortop.actions.planner import PAST, make_plan
from condortop.actions.runner import Execution
from condortop.actions.wording import plan_rows
from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.attach import attach_replay
from condortop.model.intent import Intent
from condortop.model.plan import Choices, PlanEnding, Saving
from condortop.model.process import Role
from condortop.model.verbs import Verb
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.remote.client import Unanswered
from support.planning import ScriptedProbe
from support.waiting import eventually

RELEASED_RECORDING = str(Path(__file__).parents[1] / "samples" / "released" / "screen.ctr")


@pytest.fixture
def probe():
    return ScriptedProbe("healthy")


def words(plan):
    return "\n".join(row.text for row in plan_rows(plan, {}))


async def kill(probe, role=Role.STARTER, **choices):
    return await make_plan(probe, probe.intent(Verb.KILL, role=role), Choices(**choices))


async def restart(probe):
    return await make_plan(probe, Intent(Verb.RESTART, probe.machine.name, daemon="STARTD"))


@pytest.mark.parametrize(
    ("run", "saving", "fate"),
    [
        ({"checkpoints": True}, Saving.ENDED, "starts over from its last checkpoint"),
        ({"parallel": True}, Saving.ENDED, "on all of its nodes"),
        ({"state": "unknown", "doubt": "no log"}, Saving.ENDED, "may have ended (no log); its files are saved"),
        ({"state": "unknown"}, Saving.NONE, "may have ended; its results are DELETED"),
        (
            {"state": "ended", "output_in_place": "/nfs/a"},
            Saving.NONE,
            "stays in /nfs/a, where it wrote it, it is held",
        ),
        ({"state": "ended", "schedd": "other"}, Saving.ENDED, "its files are saved, and it runs again"),
    ],
)
async def test_a_jobs_fate(probe, run, saving, fate):
    probe.run = run
    [loss] = (await kill(probe, saving=saving)).losses
    assert fate in loss.fate


async def test_a_glideins_log_cannot_have_the_sites_job_held(probe):
    probe.run = {"state": "ended", "slot": probe.first(role=Role.STARTER).slot + "@mallory.7"}
    assert [bool(step.skip) for step in (await kill(probe)).steps if step.text.startswith("Hold")] == [True]


async def test_a_sandbox_out_of_sight_blocks_only_a_plan_that_should_save_it(probe):
    probe.run = {"amount": None, "sandbox_trouble": {"why": "it is empty", "cure": ""}}
    assert (await kill(probe)).obstacle is None
    probe.run["state"] = "unknown"
    assert "it is empty" in (await kill(probe)).obstacle.why
    assert (await kill(probe, saving=Saving.NONE)).obstacle is None


@pytest.mark.parametrize(("chosen", "wait"), [(None, 77), (0, 0), (5, 5)])
async def test_a_job_gets_its_vacate_time_or_what_the_user_chose(probe, chosen, wait):
    probe.run = {"vacate_time": 77}
    assert (await kill(probe, vacate_time=chosen)).steps[0].order["wait"] == wait


async def test_a_suspended_job_that_nobody_may_requeue_is_said_to_stay_suspended(probe):
    probe.run = {"suspended": True}
    assert "condortop continue" in (await kill(probe, Role.JOB)).obstacle.cure
    assert (await kill(probe)).steps[-1].order["do"] == "requeue"
    probe.denied = {probe.machine.key: "no WRITE"}
    assert "stays Suspended" in words(await kill(probe))


async def test_a_job_is_requeued_only_once_its_starter_is_gone(probe):
    probe.run = {"suspended": True}
    probe.outcomes = [{"outcome": "no effect"}] * 3
    outcome = await Execution(probe, await kill(probe), lambda _: None).run()
    assert (outcome.ending, [order["do"] for order in probe.orders]) == (PlanEnding.FAILED, ["signal"] * 3)


@pytest.mark.parametrize(
    ("afterwards", "said"),
    [("nothing", "it is put back"), ("resume", "takes jobs again"), ("exit", "exits too"), ("unknown", "cancelled")],
)
async def test_what_becomes_of_a_drain(probe, afterwards, said):
    probe.daemon = {"drain": "new disks", "after_drain": afterwards}
    assert said in words(await restart(probe))


async def test_a_step_without_a_result_tells_what_was_done_and_where_a_rescue_is(probe):
    async def drop():
        raise Unanswered("the connection ended")

    probe.run = {"state": "unknown"}
    probe.outcomes = [{}, drop]
    outcome = await Execution(probe, await kill(probe), lambda _: None).run()
    assert outcome.ending is PlanEnding.FAILED
    for known in ("Step 2 gave no result", "Steps done before it: 1.", "exec1.example.org:/saved"):
        assert known in outcome.text


async def test_a_survey_that_the_first_release_recorded_gives_a_dry_run():
    frames = RecordingReader(RELEASED_RECORDING).frames()
    surveys = [(frame.time, reply) for frame in frames for reply in frame.replies if reply.name == "steps.survey"]
    time, reply = next(each for each in surveys if each[1].args["target"]["role"] == "starter")
    engine = Engine(Config())
    player = attach_replay(engine, RELEASED_RECORDING)
    player.paused = True
    async with engine:
        await eventually(lambda: engine.finished and player.position and not player.seeking)
        player.seek(time)
        await eventually(lambda: not player.seeking)
        machine = engine.state.machines[reply.key]
        intent = intent_for(Verb.KILL, machine, machine.processes[reply.args["target"]["pid"]])
        plan = await make_plan(engine, intent)
    assert plan.obstacle == PAST
    assert "1 job of alice" in words(plan) and "in 7 files" in words(plan)
