"""Pictures of the screen on states from the real pool. After a wanted change: `pytest tests/tui --snapshot-update`."""

import time

import pytest

from condortop.engine.config.settings import Config
from condortop.tui.app import CondortopApp
from support.screen import Session, StillEngine
from support.states import Capture

SMALL, LARGE = (80, 24), (200, 50)
SCENES = {
    "healthy-small": ("healthy", SMALL, "dark", [], "Claimed/Busy"),
    "healthy-large": ("healthy", LARGE, "dark", ["j"], "Claimed/Busy"),
    "stuck-small": ("spinning-starter", SMALL, "dark", ["3"], "Remedy"),
    "stuck-light": ("spinning-starter", LARGE, "light", ["3"], "Remedy"),
    "zombie-colorblind": ("zombie-starter", (120, 45), "colorblind", ["3", "j"], "Remedy"),
    "finding-in-full": ("spinning-starter", SMALL, "dark", ["3", "enter"], "EVIDENCE"),
    "ad-searched": ("spinning-starter", SMALL, "dark", ["j", "enter", "/", *"cpus"], "TotalCpus"),
    "sandbox": ("spinning-starter", SMALL, "light", ["j", "enter", "4"], "result.txt"),
}


@pytest.fixture(autouse=True)
def plain_surroundings(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("NO_COLOR", raising=False)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("scene", SCENES)
def test_picture(snap_compare, scene):
    name, size, theme, keys, ready = SCENES[scene]
    capture = Capture(name)

    async def act(pilot):
        screen = Session(pilot)
        await screen.shows("exec1")
        await screen.press(*keys)
        await screen.shows(ready)

    app = CondortopApp(StillEngine(capture.state, capture.answer, Config(theme=theme)), [])
    assert snap_compare(app, terminal_size=size, run_before=act)
