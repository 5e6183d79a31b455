"""Keys, clicks and resizes at random over the demo, some of them in bursts as a slow link delivers them."""

import random

import pytest
from textual import events

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.attach import attach_demo
from condortop.model.state import Mode
from condortop.tui.app import CondortopApp
from condortop.tui.keymap import declared_bindings, import_all_widgets
from support.screen import Session
from support.waiting import eventually

STEPS = 120
SIZES = [(80, 24), (200, 50), (120, 30), (40, 10), (20, 5)]
ENDING = {"q", "f10", "ctrl+c", "ctrl+q", "ctrl+z"}


def demo_app():
    engine = Engine(Config(), Mode.REPLAY)
    attach_demo(engine).paused = True
    return CondortopApp(engine)


def click(app, x, y):
    for kind in (events.MouseDown, events.MouseUp):
        app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))


@pytest.mark.parametrize("seed", range(4))
async def test_a_random_walk_finds_no_crash(seed, monkeypatch):
    import_all_widgets()
    app, chance, told = demo_app(), random.Random(seed), []
    monkeypatch.setattr(app.controller, "tell", lambda text, *_, **__: told.append(text))
    bound = [each.key for each in declared_bindings()] + [each.keys for each in app.main.commands.values()]
    keys = sorted({key for each in bound for key in each.split(",") if key} - ENDING) + ["enter", "escape"] * 8
    seen = set()
    async with app.run_test(size=SIZES[0]) as pilot:
        await eventually(lambda: app.controller.state.machines, timeout=60)
        for _ in range(STEPS):
            dice = chance.random()
            if dice < 0.05:
                await pilot.resize_terminal(*chance.choice(SIZES))
            elif dice < 0.25:
                x, y = chance.randrange(app.size.width), chance.randrange(app.size.height - 1)  # above "q Quit"
                for _ in range(chance.choice([1, 2, 3])):
                    click(app, x, y)
            else:
                for key in chance.choices(keys, k=chance.choice([1, 1, 4])):
                    app.post_message(events.Key(key, key if len(key) == 1 else None))
            await pilot.pause()
            await eventually(lambda: app.type_ahead.idle, timeout=60)
            assert app.is_running
            seen.add(type(app.screen))
    assert [text for text in told if "fault" in text.lower() or "Internal error" in text] == []
    assert [spot for spot in app.engine.state.blind_spots if "a fault in condortop" in spot.why] == []
    assert len(seen) > 1


@pytest.mark.parametrize("keys", [[":"], ["4", "x"]])
async def test_two_clicks_outside_a_pop_up_in_one_read_close_only_that(keys):
    app = demo_app()
    async with app.run_test(size=(200, 50)) as pilot:
        screen = Session(pilot)
        await screen.shows("paused", "Started shadow")
        await screen.press(*keys)
        await eventually(lambda: app.screen is not app.main)
        popup = app.screen
        for _ in range(2):
            popup.post_message(events.Click(popup, 0, 0, 0, 0, 1, False, False, False))
        await eventually(lambda: app.screen is app.main)
        await pilot.pause()
        assert app.is_running
