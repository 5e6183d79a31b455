"""What `K` and `r` act on: marks, a group, the filter's result or the row."""

from contextlib import asynccontextmanager
from dataclasses import replace

from condortop.actions.past_pool import jobs_from_state
from condortop.actions.permissions import Permissions
from condortop.engine.config.settings import Config
from condortop.model.finding import Finding, Severity
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.state import State
from condortop.model.verbs import Verb
from condortop.tui.features.actions.feature import Actions
from condortop.tui.features.actions.offered import offered, remedy_of, selected_finding
from condortop.tui.features.pool.feature import PoolViews
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine
from support.screen import screen_of

TRAIN = JobKey.all_of(HEAD, (f"2.{proc}" for proc in range(90)))
FIT = JobKey.all_of(HEAD, (f"3.{proc}" for proc in range(40)))


@asynccontextmanager
async def busy_day(findings=(), config=None, answer=None, user="root"):
    ads = Ads("busy-day-25.14")
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now, user=user, privileged=user == "root")
    state = State(now=ads.now, machines={head.key: head}, pool=ads.pool, findings=tuple(findings), settled=True)
    async with screen_of(state, (120, 40), answer, config, [Actions, PoolViews]) as screen:
        yield screen


async def on_train(screen):
    screen.controller.show_view("jobs")
    screen.controller.focus_pane("slots")
    await screen.press("z", "down")


def offers(screen, granted=None):
    return dict(offered(screen.controller, Permissions(granted)))


async def test_a_held_batch_is_offered_only_what_suits_it():
    async with busy_day() as screen:
        await on_train(screen)
        assert [(intent.verb, intent.jobs) for intent in offers(screen).values()] == [
            (verb, TRAIN) for verb in (Verb.RELEASE, Verb.EDIT, Verb.REMOVE)
        ]


async def test_marks_belong_to_jobs_and_outlast_folding_sorting_filtering_and_regrouping():
    async with busy_day() as screen:
        await on_train(screen)
        await screen.press("X", "X", "up", "up", "space", "down", "X")
        await screen.shows("129 jobs marked")
        assert "+" in screen.line_with("train", "0/90")[:3]
        assert "*" in screen.line_with(" 2.1 ")[:3]
        await screen.press("greater_than_sign", "I", "b")
        assert offers(screen)["Release 129 jobs with a mark"].jobs == TRAIN[1:] + FIT
        await screen.press("slash", *"huge", "enter")
        await screen.shows("129 jobs marked, hidden by the filter")
        assert {job.cluster for intent in offers(screen).values() for job in intent.jobs} == {"4"}
        await screen.press("escape", "slash", *"bob", "enter")
        assert offers(screen)["Release 40 jobs with a mark"].jobs == FIT
        await screen.press("escape", "V")
        assert "marked" not in screen.text


async def test_the_filters_result_is_offered_beside_the_row():
    async with busy_day() as screen:
        await on_train(screen)
        await screen.press("slash", *"bob", "enter")
        found = offers(screen)
        assert found["Release 40 jobs of this group"].jobs == FIT
        assert len(found["Remove 43 jobs that the filter shows"].jobs) == 43
        await screen.press("V")
        await screen.shows("43 jobs marked")


async def test_machines_are_drained_or_undrained_as_suits_each():
    async with busy_day() as screen:
        await screen.press("asterisk")
        assert [intent.verb for intent in offers(screen).values()] == [
            Verb.DRAIN,
            Verb.RECONFIGURE,
            Verb.RESTART,
            Verb.DEBUG_ON,
            Verb.DEBUG_ON,
            Verb.TRACE,
            Verb.SHELL,
        ]
        await screen.press("X", "X")
        assert {label: intent.hosts for label, intent in offers(screen).items()} == {
            "Drain 1 machine with a mark": (EXEC1, EXEC2),
            "Cancel the drain of 1 machine with a mark": (EXEC1, EXEC2),
        }


async def test_the_remedy_is_the_selected_rows_and_for_its_jobs_alone():
    release = Intent(Verb.RELEASE, jobs=TRAIN + FIT)
    finding = Finding("job-held", Severity.WARNING, HEAD, "2.0", "Held", "Release them", 0, 0, intent=release)
    finding = replace(finding, jobs=TRAIN + FIT)
    async with busy_day([finding]) as screen:
        await on_train(screen)
        assert remedy_of(screen.controller, selected_finding(screen.controller)).jobs == TRAIN
        await screen.press("down", "down", "r")
        await screen.shows("No finding applies to the selected row")


async def test_a_user_is_offered_only_her_own_jobs_and_no_machine():
    granted = {"queues": {HEAD: {"user": "bob", "on_all_jobs": False}}, "may_administer": False}
    async with busy_day() as screen:
        await screen.press("asterisk")
        assert [intent.verb for intent in offers(screen, granted).values()] == [Verb.TRACE]
        await on_train(screen)
        assert not offers(screen, granted)
        await screen.press("X", "X")
        assert "Release 40 jobs with a mark" in offers(screen, granted)


async def test_a_users_rights_are_asked_for_only_when_she_opens_the_menu():
    async def answer(*_):
        return {"queues": {HEAD: {"user": "carol", "on_all_jobs": False}}, "may_administer": False}

    async with busy_day(answer=answer, user="carol") as screen:
        await on_train(screen)
        assert screen.controller.engine.calls == []
        await screen.press("K")
        await screen.shows("You have no right")
        await screen.press("K")
        assert [name for _, name, _ in screen.controller.engine.calls] == ["steps.rights"]


async def test_a_finding_on_other_jobs_is_no_remedy_for_the_row():
    finding = Finding(
        "job-held", Severity.WARNING, HEAD, "2.0", "Held", "", 0, 0, intent=Intent(Verb.RELEASE, jobs=FIT)
    )
    async with busy_day([finding]) as screen:
        await on_train(screen)
        assert remedy_of(screen.controller, finding) is None


async def test_the_plans_keys_are_in_the_help_and_can_be_rebound():
    async def answer(host, name, args):
        if name == "steps.queued":
            return jobs_from_state(screen.controller.state, args["schedd"], args["jobs"])
        return {"outcome": "done", "text": "Seen.", "rescued": [], "notes": [], "stranded": []}

    async with busy_day(config=Config(keys={"plan.run": "G"}), answer=answer) as screen:
        await on_train(screen)
        await screen.press("question_mark", "tab", "slash", *"plan.run", "enter")
        assert screen.line_with(" G ", "Run the plan", "plan.run")
        await screen.press("escape", "escape", "X", "K", "enter")
        await screen.shows("Release 90 jobs of alice", "Run (G)")
        await screen.press("y")
        assert "steps.run" not in [name for _, name, _ in screen.engine.calls]
        await screen.press("G")
        await screen.shows("Seen.")
        await screen.press("escape")
        assert (screen.engine.refreshes, "marked" in screen.text) == (1, False)


async def test_the_past_shows_the_plan_for_many_as_a_dry_run():
    async with busy_day() as screen:
        await on_train(screen)
        screen.controller.show_past(screen.controller.state)
        await screen.press("K", "enter")
        await screen.shows("Release 90 jobs of alice", "Dry run", "90 of alice in train")
        await screen.press("y")
        assert [name for _, name, _ in screen.engine.calls if name.startswith("steps.")] == []
