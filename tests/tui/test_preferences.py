import re

import pytest

from condortop.engine.config.settings import Config
from condortop.model.problem import Problem
from condortop.tui.app import CondortopApp
from support.screen import StillEngine, screen_of
from support.states import Capture

STUCK = Capture("spinning-starter")


async def test_keys_can_be_rebound_and_the_footer_and_help_say_so():
    config = Config(keys={"pane.zoom": "Z,ctrl+o", "move.down": "J", "app.help": "h"})
    async with screen_of(STUCK.state, config=config) as screen:
        await screen.shows("Z Zoom", "h Help")
        await screen.press("z", "j")
        assert (screen.app.main.zoom, screen.panes.slots.current.name) == (False, "slot1")
        await screen.press("ctrl+o", "J")
        assert (screen.app.main.zoom, screen.panes.slots.current.name) == (True, "slot1_1")
        await screen.press("h", "tab")
        assert screen.line_with("Z ^o", "pane.zoom")


async def test_columns_can_be_chosen_and_ordered():
    async with screen_of(STUCK.state, config=Config(columns={"slots": ("job", "slot", "starter")})) as screen:
        assert re.search(r"JOB +SLOT +STARTER +│", screen.text)


@pytest.mark.parametrize(
    ("config", "nearest"),
    [
        (Config(theme="ligth"), "light"),
        (Config(keys={"pane.zom": "Z"}), "pane.zoom"),
        (Config(keys={"pane.zoom": "crtl+z"}), "ctrl"),
        (Config(keys={"pane.zoom": "pagedwon"}), "pagedown"),
        (Config(columns={"slot": ("job",)}), "slots"),
        (Config(columns={"processes": ("pid", "memroy")}), "memory"),
    ],
)
def test_a_mistake_is_answered_with_the_nearest_valid_name(config, nearest):
    with pytest.raises(Problem) as caught:
        CondortopApp(StillEngine(STUCK.state, config=config), [])
    assert f'"{nearest}"' in caught.value.cure


async def test_the_users_key_wins_over_a_default():
    async with screen_of(STUCK.state, config=Config(keys={"pane.zoom": "j,/", "move.down": "J,z"})) as screen:
        await screen.shows("j Zoom")
        assert "Filter" not in screen.text
        await screen.press("slash")
        assert (screen.app.main.zoom, screen.panes.slots.typing) == (True, False)
        await screen.press("z")
        assert (screen.app.main.zoom, screen.panes.slots.current.name) == (True, "slot1_1")


def test_two_of_the_users_own_keys_must_not_clash():
    with pytest.raises(Problem, match=r'"keys\.move\.up": k is also the key of "pane\.zoom"'):
        CondortopApp(StillEngine(STUCK.state, config=Config(keys={"pane.zoom": "k", "move.up": "up,k"})), [])


async def test_the_filter_line_has_a_cursor():
    async with screen_of(STUCK.state) as screen:
        await screen.press("2", "slash", *"strter", "left", "left", "left", "left", "a")
        await screen.shows("/starter")
        await screen.press("home", "!", "enter")
        assert (screen.panes.processes.filter, screen.app.focused) == ("!starter", screen.panes.processes)


async def test_themes_cycle_and_repaint():
    async with screen_of(STUCK.state, config=Config(theme="light")) as screen:
        grounds = []
        for _ in range(3):
            grounds.append((screen.app.theme, screen.app.screen.get_style_at(20, 20).bgcolor.name))
            await screen.press("T")
        assert grounds == [("light", "#fcfcfa"), ("colorblind", "#15171b"), ("dark", "#15171b")]


async def test_no_color_leaves_the_terminals_own_colours_and_still_shows_the_cursor(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with screen_of(STUCK.state) as screen:
        lines = screen.app.screen._compositor.render_strips()
        styles = [segment.style for line in lines for segment in line if segment.style]
        assert {colour.name for style in styles for colour in (style.color, style.bgcolor) if colour} == {"default"}
        assert any(segment.style.reverse and segment.text.strip() == "slot1" for line in lines for segment in line)


async def test_a_terminal_without_utf8_gets_ascii_everywhere(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    async with screen_of(STUCK.state, answer=STUCK.answer) as screen:
        for keys in ([], ["3", "enter"], ["?"], ["escape", ":"]):
            await screen.press(*keys)
            assert screen.text.isascii()
            assert "??" not in screen.text
