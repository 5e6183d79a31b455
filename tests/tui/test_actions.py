import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from condortop.engine.config.settings import Config
from condortop.model.process import Role
from condortop.tui.features.actions.feature import Actions
from support.planning import ScriptedProbe
from support.screen import screen_of
from support.waiting import eventually


@asynccontextmanager
async def screen_on(name, config=None):
    probe = ScriptedProbe(name)
    async with screen_of(probe.state, (80, 24), probe.call, config, [Actions]) as screen:
        yield probe, screen


async def test_cancel_has_the_focus():
    async with screen_on("spinning-starter") as (probe, screen):
        await screen.press("r")
        await screen.shows("exec1.example.org", "1 job of alice", "1.0K in 3 files", "1.0G free", "SIGKILL", "Run (y)")
        await screen.press("enter")
        assert "Run (y)" not in screen.text
        assert probe.orders == []


async def test_a_key_typed_before_the_plan_is_in_sight_runs_nothing():
    async with screen_on("spinning-starter") as (probe, screen):
        surveyed = asyncio.Event()

        async def slow(*call):
            await surveyed.wait()
            return await probe.call(*call)

        screen.engine._answer = slow
        await screen.press("r", "y")
        surveyed.set()
        await screen.shows("Run (y)")
        assert probe.orders == []


async def test_the_target_is_the_one_chosen_though_the_rows_move():
    async with screen_on("healthy") as (probe, screen):
        await screen.press("down")
        chosen = screen.controller.selection.process
        assert chosen.role is Role.STARTER
        await screen.press("K")
        others = tuple(slot for slot in reversed(probe.machine.slots) if slot.name != chosen.slot)
        moved = replace(probe.state, machines={probe.machine.key: replace(probe.machine, slots=others)})
        await screen.publish(moved)
        await screen.press("enter")
        await screen.shows("Run (y)")
        await screen.press("y")
        await screen.shows("Done")
        assert [order["target"]["pid"] for order in probe.orders] == [chosen.pid]


async def test_more_than_one_job_takes_the_hosts_name():
    async with screen_on("healthy") as (probe, screen):
        await screen.press("K", *"restart startd", "enter")
        await screen.shows("3 jobs of alice", "type the name")
        await screen.press("y", "y", "enter")
        assert probe.orders == []
        await screen.press("backspace", *"exec1", "enter")
        await screen.shows("Done")
        assert probe.orders[0]["way"] == "ask"


async def test_options_remake_the_plan():
    async with screen_on("spinning-starter") as (probe, screen):
        await screen.press("r")
        await screen.shows("hold the job: yes")
        await screen.press("h")
        await screen.shows("hold the job: no", "and it runs again")
        await screen.press("d", *"/big", "enter")
        await screen.shows("Run (y)")
        await screen.press("y")
        await screen.shows("Done")
        assert [(order["do"], order["rescue"]["dir"]) for order in probe.orders] == [
            ("rescue", "/big"),
            ("signal", "/big"),
        ]


async def test_escape_stops_a_run_before_its_next_step():
    async with screen_on("spinning-starter") as (probe, screen):

        async def until_stopped():
            await eventually(lambda: probe.calls[-1][1] == "steps.stop")
            return {"outcome": "failed", "text": "The rescue was cancelled [/b]\x1b[2J"}

        probe.outcomes = [until_stopped]
        await screen.press("r")
        await screen.shows("Run (y)")
        await screen.press("y", "escape")
        await screen.shows("Stopped", r"cancelled [/b]\x1b[2J", "not taken")
        assert len(probe.orders) == 1


async def test_a_zombie_offers_its_parents_remedy():
    async with screen_on("zombie-starter") as (_, screen):
        await screen.press("2", "slash", *"condor_starter", "enter", "G", "K")
        assert "Kill the starter" not in await screen.shows("which has not reaped it")
        await screen.press("enter")
        await screen.shows("Restart the startd", "Run (y)")


async def test_the_past_is_only_a_dry_run():
    async with screen_on("spinning-starter") as (probe, screen):
        screen.controller.show_past(replace(probe.state))
        await screen.press("r")
        assert "unknown" not in await screen.shows(
            "Dry run", "SIGKILL", "1 sandbox, not measured, to the rescue folder"
        )
        await screen.press("y", "tab", "enter")
        assert probe.calls == []


async def test_read_only_removes_every_action():
    async with screen_on("spinning-starter", Config(read_only=True)) as (probe, screen):
        await screen.press("r", "K", "f9", "y", "exclamation_mark")
        commands = [command.id for command in Actions(screen.controller).commands()]
        assert commands == ["actions.audit", "actions.rescues", "actions.tokens"]
        assert probe.calls == []


async def test_a_cure_names_the_dialogs_key_and_not_an_option():
    async with screen_on("spinning-starter") as (probe, screen):
        probe.survey = {"rescue_dir": {"path": "/saved", "free": 10, "trouble": None}}
        await screen.press("r")
        assert "--rescue" not in await screen.shows("Name another place with the key d.")


async def test_quitting_in_the_middle_of_a_plan_says_what_was_left():
    async with screen_on("spinning-starter") as (probe, screen):
        probe.outcomes = [{}, asyncio.Event().wait]
        said = []
        leave = screen.app.exit
        screen.app.exit = lambda message=None, **more: said.append(str(message)) or leave(**more)
        await screen.press("r")
        await screen.shows("Run (y)")
        await screen.press("y")
        await eventually(lambda: len(probe.orders) == 2)
    assert "Left unfinished: Kill the starter" in said[-1]
