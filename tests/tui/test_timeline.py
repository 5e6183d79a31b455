"""The keys that move in time, on the demo and on a live screen."""

import gzip
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.attach import DEMO, attach_replay
from condortop.model.machine import Machine
from condortop.model.process import Process, Role
from condortop.model.state import Mode, State
from condortop.tui.app import CondortopApp
from condortop.tui.features.timeline import TimelineFeature
from condortop.widgets.base.sheet import Sheet
from support.screen import Session, StillEngine
from support.waiting import eventually

RELEASED_DEMO = Path(__file__).parents[1] / "samples" / "released" / "screen.ctr"
old_and_new = pytest.mark.parametrize("recording", [DEMO, RELEASED_DEMO], ids=["now", "version-1"])


@asynccontextmanager
async def demo(size=(200, 50), recording=DEMO):
    engine = Engine(Config(), Mode.REPLAY)
    player = attach_replay(engine, str(recording))
    player.paused = True
    async with CondortopApp(engine).run_test(size=size, notifications=True) as pilot:
        screen = Session(pilot)
        await screen.shows("paused", "3 Findings", "following")
        yield screen, player


async def jump(screen, key, kind):
    await screen.press(key)
    await eventually(lambda: getattr(screen.controller.selection.finding, "kind", None) == kind, kind, 20)


async def test_the_demo_opens_on_the_map_with_an_incident_and_its_tests():
    async with demo() as (screen, _):
        await screen.shows("1 Map", "202 machines", "Held up at claim on node042")
        await screen.press("3", "down")
        await screen.shows("reach (failed)", "clock (sound)")


async def test_the_demos_queue_has_reasons_and_each_jump_selects_a_fault():
    async with demo() as (screen, _):
        await screen.press("6")
        await screen.shows("1 Jobs", "over the weekly allowance", "limit license: 1 of 1 in use", "DAG failed")
        assert not screen.controller.state.blind_spots and "CRITICAL" not in screen.text
        assert "cannot be read" not in screen.text
        for kind in ("stuck-starter", "eviction-loop", "hung-daemon"):
            await jump(screen, "}", kind)
        await jump(screen, "{", "eviction-loop")
        assert "hung-daemon" not in screen.text
        await screen.press(*"}" * 9)
        await screen.shows("No finding appears after this")


async def test_enter_on_a_batch_opens_its_summary_and_not_its_submit_host():
    async with demo() as (screen, _):
        await screen.press("6")
        await screen.shows("1 Jobs", "train")
        assert screen.controller.table.select(lambda row: len(getattr(row, "job_keys", ())) == 90)
        await screen.press("1", "enter")
        await eventually(lambda: isinstance(screen.app.screen, Sheet))
        assert screen.controller.view == "jobs"


async def test_the_log_follows_a_finding_that_a_jump_finds_on_another_machine():
    async with demo() as (screen, _):
        for kind in ("stuck-starter", "eviction-loop"):
            await jump(screen, "}", kind)
        await screen.shows("Log: job 11.0", "head Shadow (11.0)")


@old_and_new
async def test_the_demos_kill_plan_is_a_dry_run_that_saves_the_output(recording):
    async with demo(recording=recording) as (screen, _):
        await jump(screen, "}", "stuck-starter")
        await screen.press("r")
        text = await screen.shows("Dry run", "SIGKILL", "/var/lib/condortop/rescue")
        assert "Not saved" not in text


@old_and_new
async def test_every_tab_of_the_demos_drill_down_is_alive(recording):
    async with demo(recording=recording) as (screen, _):
        await jump(screen, "}", "stuck-starter")
        await screen.press("enter")
        for text in ("Remedy", "from the startd", "ClusterId", "Open files", "result.txt", "converged after"):
            await screen.shows(text)
            await screen.press("tab")


@old_and_new
async def test_the_demo_tells_why_a_job_is_evicted(recording):
    async with demo(recording=recording) as (screen, _):
        await jump(screen, "}", "stuck-starter")
        await jump(screen, "}", "eviction-loop")
        await screen.press("W")
        await screen.shows("TARGET.RequestMemory > 2048")


async def test_pause_speed_step_and_click_on_a_small_screen():
    async with demo((80, 24), RELEASED_DEMO) as (screen, player):
        await screen.press("]", "]", "[")
        assert round(player.position - player.start) == 2
        y, line = next((y, line) for y, line in enumerate(screen.text.splitlines()) if "paused" in line)
        await screen.pilot.click(offset=(line.rindex("─"), y))
        await screen.shows(" end ", "again", "hung-daemon")
        await screen.press(",", "P")
        await screen.shows("0.5x")
        await eventually(lambda: "hung-daemon" not in {each.kind for each in screen.controller.state.findings})


def test_the_demo_is_small_and_holds_no_path_of_the_machine_that_made_it():
    assert DEMO.stat().st_size < 400_000
    text = gzip.decompress(DEMO.read_bytes())
    assert not [word for word in (b".venv", b"site-packages", b"pyenv", b"/var/tmp/condor-pool") if word in text]


def live(now, *names):
    processes = {pid: Process(pid, 1, pid, 90.0, name, Role.JOB, (name,)) for pid, name in enumerate(names, 50)}
    return State(now=now, machines={"exec1": Machine("exec1", "exec1", now, processes=processes, complete=True)})


async def test_the_live_screen_steps_back_to_a_process_that_has_gone():
    engine = StillEngine(live(98))
    engine.mode = Mode.LIVE
    async with CondortopApp(engine, [TimelineFeature]).run_test(size=(200, 50), notifications=True) as pilot:
        screen = Session(pilot)
        for state in (live(100), live(102, "mayfly"), live(104), replace(live(104), now=105)):
            await screen.publish(state)
        assert "mayfly" not in screen.text
        await screen.press("[")
        await screen.shows("mayfly", "PAST", "3s ago")
        assert not screen.controller.is_live
        engine.publish(live(106))
        await screen.shows("mayfly", "4s ago")
        await screen.press("[", "[")
        await screen.shows("as far back")
        await screen.press("]", "]", "]", "]")
        assert screen.controller.is_live
        await screen.press("P")
        assert not screen.controller.is_live
        await screen.press("P")
        assert screen.controller.is_live and "PAST" not in screen.text


async def test_a_key_that_needs_live_machines_says_so_and_is_not_in_the_palette():
    async with demo() as (screen, _):
        for key, words in (("U", "Show the rescues"), ("0", "machine's settings"), ("o", "Open a host")):
            screen.app.clear_notifications()
            await screen.press(key)
            await screen.shows(words, "needs live")
            assert next(iter(screen.app._notifications)).message.endswith("this is a recording.")
        screen.app.clear_notifications()
        await screen.press(":", *"show the")
        assert "rescues" not in await screen.shows("Show the pool's users")


async def test_a_findings_job_ad_is_found_though_the_demo_asked_for_it_by_other_words():
    async with demo() as (screen, _):
        findings = screen.controller.panes.findings.table
        await eventually(lambda: findings.select(lambda row: getattr(row, "kind", None) == "dag-failed"))
        await screen.press("3", "enter", "tab")
        await screen.shows("attributes, from the history")
