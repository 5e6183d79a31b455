from pathlib import Path

import pytest

from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.opening import build_engine
from condortop.tui.app import CondortopApp
from condortop.tui.features.why import Why
from support.screen import Session
from support.waiting import eventually

LOOP = Path(__file__).parents[1] / "cases" / "eviction-loop-6.6"


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_from_a_finding_to_the_verdict_and_the_timeline_and_back(size):
    app = CondortopApp(build_engine(parse(["--logs", str(LOOP)]), Config()), [Why])
    async with app.run_test(size=size) as pilot:
        screen = Session(pilot)
        await eventually(lambda: screen.controller.state.findings)
        await screen.press("3", "W")
        text = await screen.shows("Why job 7312.0?", "17m39s of run time was wasted")
        assert sum("▇" in line for line in text.splitlines()) == 6
        await screen.press("tab")
        await screen.shows("Remote job ID is 7312.0", "NegotiatorLog")
        await screen.press("escape")
        await screen.shows("Findings")
