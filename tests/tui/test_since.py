import pytest

from condortop.tui.app import CondortopApp
from condortop.tui.features.since import Since
from support.screen import Session
from support.since import CapturedEngine, captured_heads
from support.waiting import eventually

captured = pytest.fixture(captured_heads)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_from_the_summary_to_a_batchs_jobs_and_back(captured, size):
    app = CondortopApp(CapturedEngine(captured()), [Since])
    async with app.run_test(size=size, notifications=True) as pilot:
        screen = Session(pilot)
        await eventually(lambda: app._shown_at)
        await screen.press("H")
        await screen.shows("1d00h ago", "8 completed, 5 failed")
        await screen.press("3", "slash", *"long", "enter", "enter")
        text = await screen.shows("Jobs of batch long", "6.2")
        assert screen.line_with("6.1", "removed") and text.count("evicted") == 2 and "5.0" not in text
        await screen.press("escape", "6")
        await screen.shows("NEGOTIATOR died due to signal 11")
        await screen.press("s", *"soon", "enter")
        await screen.shows("neither a length of time nor a time", "1d00h ago")
        await screen.press("1", "w")
        await screen.shows("7d00h ago")
        await screen.press("enter")
        await screen.shows("All jobs since", "exit 1")
