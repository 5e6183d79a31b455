"""The settings view, on a captured execute node."""

import asyncio

from condortop.model.pool import ConfigEntry
from condortop.model.settings import differences
from condortop.sources.ads.query import QueryAnswer
from condortop.tui.features.actions.feature import Actions
from condortop.tui.features.pool.feature import PoolViews
from condortop.widgets.pool.settings import SettingsTable
from support.planning import ScriptedProbe
from support.screen import screen_of


def settings_screen():
    probe = ScriptedProbe("healthy")
    return screen_of(probe.state, (80, 24), probe.call, features=[Actions, PoolViews])


def answer_once_set(screen):
    may_answer = asyncio.Event()

    async def query(_query, _host):
        await may_answer.wait()
        return QueryAnswer([ConfigEntry("START", "true", "true", "/etc/condor/condor_config, line 3")])

    screen.engine.query = query
    return may_answer


async def test_the_actions_are_those_of_the_machine_whose_settings_are_shown():
    async with settings_screen() as screen:
        answer_once_set(screen).set()
        await screen.press("0")
        await screen.shows("START = true")
        await screen.press("K")
        await screen.shows("Actions on exec1.example.org", "Reconfigure exec1.example.org")


def test_a_difference_stands_for_the_machine_that_is_the_odd_one_out():
    new = [ConfigEntry("START", "false", "false", "/etc/condor/config.d/new, line 1")]
    [difference] = differences({"exec1": new, "exec2": [], "exec3": new})
    assert SettingsTable(print).shape.subject(difference).host == "exec2"


async def test_a_filter_does_not_say_that_nothing_matches_before_the_answer_has_come():
    async with settings_screen() as screen:
        may_answer = answer_once_set(screen)
        await screen.press("0", "slash", *"preempt", "enter")
        assert "Nothing matches" not in await screen.shows("Asking…")
        may_answer.set()
        await screen.shows("Nothing matches")
