from dataclasses import replace

import pytest
from textual.events import Key

from condortop.model.finding import Finding, Severity
from condortop.model.machine import Link, LinkState
from condortop.model.pool import Pool
from condortop.model.process import Role
from condortop.model.slot import Origin
from condortop.model.state import State
from condortop.tui.features.actions.feature import Actions
from condortop.tui.features.pool.feature import PoolViews
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine, process
from support.screen import screen_of
from support.waiting import eventually


def state_of(ads, *others, findings=()):
    head = machine(HEAD, "SCHEDD", process(93, Role.SHADOW, job="1.0")._replace(ppid=60), local=True)
    machines = {each.key: replace(each, time=ads.now) for each in (head, *others)}
    return State(now=ads.now, machines=machines, pool=ads.pool, findings=tuple(findings), settled=True)


def exec1(ads, *processes):
    slots = [slot._replace(origin=Origin.STARTD) for slot in ads.pool.machines[EXEC1].slots]
    own = (slots[0], slots[1]._replace(starter=70), slots[2]._replace(activity="Idle", job=None))
    return machine(EXEC1, "STARTD", process(70, Role.STARTER, slot="slot1_1", job="1.0"), *processes, slots=own)


def pool_screen(state, size=(200, 50)):
    return screen_of(state, size, features=[PoolViews])


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_head_opens_on_the_pool_with_its_users_and_one_key_turns_the_views(size):
    async with pool_screen(state_of(Ads()), size) as screen:
        await screen.shows("Pool  2 machines, 7 of 16 CPUs claimed", "USERS  alice 7 CPUs, 2 idle, 1 held  bob 1 CPU")
        assert screen.line_with("exec1", "3 of 8 CPUs", "3 jobs", "/8.0G", "10.7")
        assert size[0] == 80 or screen.line_with("exec1", "2s", "not yet")
        assert screen.line_with("slot1_1", "Claimed/Busy", "1.0", "alice")
        await screen.press("v", "t", "z")
        await screen.shows("Jobs  7 running, 2 idle, 1 held")
        assert screen.line_with("4.0", "Held", "output")
        assert screen.line_with("5.0", "bob", "Running", "slot1_5@exec2")
        await screen.press("v", "down", "enter")
        await screen.shows("Pool", "slot1_5")
        assert [row.name for row in screen.controller.view_widget.rows] == [EXEC2, "slot1_5"]


async def test_the_machines_word_stands_beside_the_collectors():
    ads = Ads()
    ended = process(80, Role.JOB, state="Z")._replace(ppid=70)
    async with pool_screen(state_of(ads)) as screen:
        screen.controller.show_view("pool")
        await screen.publish(state_of(ads, exec1(ads, ended)))
        await screen.press("z")
        assert screen.line_with("exec1", "ssh")
        assert screen.line_with("slot1_1", "Claimed/Busy", "≠ job has ended")
        assert screen.line_with("slot1_2", "Claimed/Busy", "≠ Claimed/Idle")
        assert screen.line_with("slot1_3", "Claimed/Busy", "≠ no such slot")
        lost = state_of(ads, replace(exec1(ads), link=Link(LinkState.DOWN)))
        await screen.publish(replace(lost, now=ads.now + 200))
        assert screen.line_with("exec1", "lost 3m")
        assert "≠" not in screen.text


async def test_a_job_leads_to_its_shadow_here_and_its_starter_there():
    ads = Ads()
    async with pool_screen(state_of(ads, exec1(ads))) as screen:
        screen.controller.show_view("jobs")
        await screen.press("right", "down", "S")
        await eventually(lambda: screen.controller.selection.process and screen.controller.selection.process.pid == 70)
        assert screen.controller.machine.name == EXEC1
        await screen.press("s")
        await eventually(lambda: screen.controller.selection.process and screen.controller.selection.process.pid == 93)
        assert screen.controller.machine.name == HEAD


async def test_an_idle_job_has_no_starter_to_go_to():
    async with pool_screen(state_of(Ads())) as screen:
        await screen.press("v", "t", "slash", *"3.1", "enter", "S")
        await screen.shows("Job 3.1 is not running")


async def test_choosing_a_finding_finds_its_row_in_a_large_folded_pool():
    ads = Ads()
    for number in range(300):
        for slot in ("slot1", "slot1_1"):
            ads.update_slot(f"{slot}@n{number}", like=f"{slot}@{EXEC1}", Machine=f"n{number}")
    stale = Finding("stale-slot", Severity.WARNING, "n250", "slot1_1", "Late.", "", ads.now, ads.now)
    async with pool_screen(state_of(ads, findings=[stale])) as screen:
        assert "Claimed/Busy" not in await screen.shows("302 machines", "n9 ", "n10 ")
        await screen.press("3")
        await screen.shows("n250")
        assert screen.controller.view_widget.current.full_name == "slot1_1@n250"


async def test_names_in_ads_stay_text():
    ads = Ads()
    ads.update_slot("[bold]x\x1b[2J@[/]", like=f"slot1_1@{EXEC1}", Machine="[/]", RemoteUser="[red]\x07")
    async with pool_screen(state_of(ads)) as screen:
        await screen.press("z")
        text = await screen.shows("[/]", "[bold]x\\x1b[2J", "[red]\\x07")
        assert "\x1b" not in text


async def test_a_silent_collector_is_said_to_be_so():
    ads = Ads()
    async with pool_screen(replace(state_of(ads), pool=Pool())) as screen:
        await screen.shows("Asking the collector")
        ads.send("pool_outage", since=ads.now, failures=1, why="Connection refused")
        await screen.publish(state_of(ads))
        await screen.shows("the collector does not answer", "exec1")
        await screen.publish(replace(state_of(ads), pool=replace(ads.pool, machines={})))
        await screen.shows("No answer from the collector: Connection refused")


async def test_the_flat_list_names_each_slots_machine():
    async with pool_screen(state_of(Ads()), (80, 24)) as screen:
        await screen.press("z", "t")
        await screen.shows("slot1_1@exec1", "slot1_5@exec2")
        await screen.press("t")
        assert "@exec" not in screen.text


async def test_the_menu_offers_what_suits_the_jobs_status():
    async with screen_of(state_of(Ads()), features=[PoolViews, Actions]) as screen:
        await screen.press("v", "slash", *"held", "enter", "K")
        held = await screen.shows("Release job 4.0", "Remove job 4.0")
        assert "Hold job" not in held and "Vacate job" not in held
        await screen.press("escape", "escape", "g", "right", "down", "K")
        assert "Release job" not in await screen.shows("Vacate job 1.0", "Hold job 1.0")


async def test_nobody_is_said_to_be_asked_in_the_past():
    async with pool_screen(state_of(Ads())) as screen:
        screen.controller.show_past(replace(screen.controller.state, pool=Pool()))
        screen.controller.show_view("pool")
        assert "Asking" not in await screen.shows("had not been heard from at this time")


async def test_a_machine_that_only_a_failed_collector_listed_keeps_its_row():
    state = state_of(Ads())
    failed_over = replace(state.pool, machines={EXEC2: state.pool.machines[EXEC2]}, unlisted=frozenset([EXEC1]))
    async with pool_screen(replace(state, pool=failed_over)) as screen:
        await screen.shows("not listed")
        assert screen.line_with("exec1", "not listed")


async def test_a_machine_that_left_while_the_view_had_never_been_shown_has_its_row():
    state = state_of(Ads())
    async with pool_screen(replace(state, pool=None)) as screen:
        await screen.press("h")
        await screen.publish(state)
        await screen.publish(replace(state, pool=replace(state.pool, machines={EXEC2: state.pool.machines[EXEC2]})))
        await screen.press("5")
        await screen.shows("shut down")
        assert screen.line_with("exec1", "shut down")


async def test_keys_in_a_burst_reach_a_view_that_is_shown_for_the_first_time():
    async with pool_screen(state_of(Ads())) as screen:
        for key in ("6", "slash", *"held", "enter"):
            screen.app.post_message(Key(key, {"slash": "/", "enter": None}.get(key, key)))
        await screen.shows("1 Jobs", "/held")
        assert screen.controller.table.id == "jobs"
