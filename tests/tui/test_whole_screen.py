"""The screen with every feature plugged in, on the recording that ships with it."""

from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.opening import build_engine
from condortop.tui.app import CondortopApp
from support.screen import Session


async def test_every_pane_and_dialog_can_be_drawn():
    async with CondortopApp(build_engine(parse(["--demo"]), Config())).run_test(size=(80, 24)) as pilot:
        screen = Session(pilot)
        await screen.shows("REPLAY", "2 Processes on", "3 Findings", "4 Log")
        await screen.press("2", "j", "3", "4", "k", "z", "z", "T", "?", "tab")
        await screen.shows("General")
        await screen.press("escape", ":", *"theme")
        await screen.shows("Next theme")
