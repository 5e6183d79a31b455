"""What the screen opens on: titles, folded panes, folded findings and the help's first page."""

from dataclasses import replace

import pytest

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.finding import BlindSpot, Finding, Severity
from condortop.model.flow import Stage, StageFlow
from condortop.model.state import Mode, State
from condortop.tui.app import CondortopApp
from condortop.tui.features.pool.feature import PoolViews
from condortop.tui.help import _HINTS, key_map
from condortop.widgets.base.selection import Selection
from support.ads import HEAD, Ads, machine
from support.screen import screen_of
from support.states import Capture

SMALL, LARGE = (80, 24), (200, 50)
SENTENCE = "No job has started on exec1 for 20 minutes, though 41 were matched to it: its port 9618 refuses the head."


def finding(kind="job-held", severity=Severity.WARNING, subject="exec1", summary=SENTENCE, **fields):
    return Finding(kind, severity, HEAD, subject, summary, "Mend it.", 1.0, 1.0, **fields)


def head_state(*findings, user="root"):
    ads = Ads("busy-day-25.14")
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now, user=user)
    return State(now=ads.now, machines={head.key: head}, pool=ads.pool, settled=True, findings=findings)


def head_screen(state, size):
    return screen_of(state, size, features=[PoolViews])


def lines_between(screen, first, second):
    lines = screen.text.splitlines()
    return lines.index(screen.line_with(second)) - lines.index(screen.line_with(first))


@pytest.mark.parametrize("on_head", [True, False])
async def test_a_findings_row_holds_a_whole_sentence_at_200_columns(on_head):
    state = head_state() if on_head else Capture("healthy").state
    async with head_screen(replace(state, findings=(finding(),)), LARGE) as screen:
        assert screen.line_with("warning", "job-held", SENTENCE)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_views_stand_in_the_first_panes_title_and_can_be_clicked(size):
    async with head_screen(head_state(), size) as screen:
        assert screen.line_with("1 Pool", "machines", "6 Jobs", "7 Users")
        assert "5 Pool" not in screen.text
        await screen.click_on("6 Jobs")
        assert screen.line_with("1 Jobs", "running", "5 Pool", "7 Users")
        assert lines_between(screen, "2 Processes", "3 Findings") == 1


async def test_at_80_columns_a_machines_state_and_memory_outlast_how_it_was_seen():
    async with head_screen(head_state(), SMALL) as screen:
        heading = screen.line_with("NAME", "STATE", "CPUS", "MEMORY")
        assert "LOOKED INTO" not in heading and "HEARD" not in heading


async def test_the_views_that_do_not_fit_are_a_key_away():
    async with head_screen(head_state(), (50, 24)) as screen:
        assert screen.line_with("1 Pool", "v More")
        await screen.click_on("v More")
        await screen.shows("1 Jobs")


async def test_a_pane_with_nothing_to_say_takes_one_line_until_it_is_entered():
    async with screen_of(State(Mode.FILES, settled=True), SMALL) as screen:
        assert screen.line_with("2 Processes", "Logs do not show processes.")
        assert screen.line_with("3 Findings", "✓ Nothing wrong was found.")
        assert lines_between(screen, "2 Processes", "4 Log") == 2
        await screen.click_on("3 Findings")
        assert lines_between(screen, "3 Findings", "✓ Nothing wrong was found.") == 1


async def test_notes_on_unexplained_errors_are_one_row_and_a_warning_keeps_its_own():
    notes = [finding("unexplained-error", Severity.INFO, f"Log{n}", f"odd line {n}") for n in range(7)]
    loud = finding("unexplained-error", Severity.WARNING, "ShadowLog", "a line that floods")
    async with head_screen(head_state(loud, *notes), LARGE) as screen:
        assert "odd line" not in await screen.shows("▸ 7 unexplained errors", "a line that floods")
        await screen.press("3", "j", "enter")
        await screen.shows("odd line 0", "odd line 2")
        await screen.press("enter", "d")
        assert "unexplained errors" not in await screen.shows("7 dismissed", "a line that floods")


@pytest.mark.parametrize(("user", "seen"), [("alice", {"alice"}), ("bob", {"bob"}), ("root", {"alice", "bob"})])
async def test_an_ordinary_user_has_the_findings_on_others_jobs_folded(user, seen):
    jobs = {job.owner: job for job in head_state().pool.queues[HEAD].jobs.values()}
    held = [finding(subject=job.id, job=job.key, summary=f"trouble of {owner}") for owner, job in jobs.items()]
    async with head_screen(head_state(*held, finding("disk-full"), user=user), LARGE) as screen:
        text = await screen.shows("disk-full")
        assert {owner for owner in jobs if f"trouble of {owner}" in text} == seen
        assert ("1 of other users" in text) == (user != "root")
        assert ("2 warnings  1 of others" in text) == (user != "root")


async def test_a_pane_with_only_folds_and_blind_spots_shows_them_all():
    notes = [finding("unexplained-error", Severity.INFO, f"Log{n}") for n in range(2)]
    state = replace(head_state(*notes), blind_spots=(BlindSpot(HEAD, "StartLog", "permission denied"),))
    async with head_screen(state, LARGE) as screen:
        await screen.shows("2 unexplained errors", "permission denied")


async def test_help_opens_on_one_page_of_the_keys_that_work_here():
    async with head_screen(head_state(finding()), SMALL) as screen:
        await screen.press("6", "?")
        text = await screen.shows("Group by batch", "Mark one row", "Next view")
        assert "Dismiss" not in text and "Run the plan" not in text
        await screen.press("escape", "5", "3", "?")
        assert "Group by batch" not in await screen.shows("Dismiss the finding")


def test_helps_first_page_names_only_keys_that_exist():
    known = {entry.id for entry in key_map(CondortopApp(Engine(Config())).main)}
    assert {name for _, names in _HINTS for name in names.split()} <= known


async def test_the_gravest_finding_returns_once_the_row_of_a_lesser_one_is_left():
    lesser = replace(finding("broken-slot", Severity.INFO, summary="A slot is broken."), host="exec1.example.org")
    async with head_screen(head_state(finding(), lesser), SMALL) as screen:
        controller = screen.app.controller
        controller.link(Selection(finding=lesser, pane="slots"))
        assert controller.panes.findings.table.current == lesser
        controller.link(Selection(pane="slots"))
        assert controller.panes.findings.table.current == finding()


def flowing(per_minute, **held_up_by):
    return tuple(StageFlow(stage, per_minute, 40, held_up_by.get(stage.value, ())) for stage in Stage)


@pytest.mark.parametrize(("per_minute", "shown"), [(None, "-"), (0, "0"), (0.02, "0.1"), (12.4, "12"), (4321, "4.3k")])
async def test_the_strip_has_every_stage_with_its_rate_in_80_columns(per_minute, shown):
    async with head_screen(replace(head_state(), flow=flowing(per_minute)), SMALL) as screen:
        strip = screen.line_with("submit")
        assert all(f"{stage.value} {shown}" in strip for stage in Stage if stage is not Stage.JOIN)
        assert screen.line_with("? Help")


async def test_the_strip_says_where_work_is_held_up():
    claims = replace(finding("stage-failure", Severity.CRITICAL, stage=Stage.CLAIM), host="exec1.example.org")
    missing = replace(finding("missing-node", stage=Stage.JOIN), host="exec2.example.org")
    state = replace(head_state(claims, missing), flow=flowing(120, claim=(claims.id,), join=(missing.id,)))
    async with head_screen(state, SMALL) as screen:
        assert screen.line_with("match 120", "✗claim 120", "output 120", "!join")
    async with head_screen(state, LARGE) as screen:
        assert screen.line_with("match 120 (40 idle)", "Held up at claim on exec1; join on exec2")


async def test_an_execute_nodes_own_screen_has_no_strip():
    async with head_screen(replace(Capture("healthy").state, flow=flowing(3)), SMALL) as screen:
        assert "submit" not in screen.text
