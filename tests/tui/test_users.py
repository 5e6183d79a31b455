"""The users view and its actions, on the messages of a real busy day."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from condortop.actions.permissions import Permissions
from condortop.actions.plan_users import parse_value
from condortop.model.problem import Problem
from condortop.model.state import State
from condortop.sources.ads.pool_health import PRIORITIES, user_records
from condortop.tui.features.actions.feature import Actions
from condortop.tui.features.actions.offered import offered
from condortop.tui.features.pool.feature import PoolViews
from support.ads import HEAD, Ads, machine
from support.screen import screen_of

ALICE = "alice@example.org"
ACCOUNTS = [
    {"Name": "bio", "IsAccountingGroup": True, "SubtreeQuota": 4, "HierWeightedResourcesUsed": 0, "Requested": 9},
    {"Name": f"bio.{ALICE}", "AccountingGroup": "bio", "Priority": 5, "PriorityFactor": 10, "Ceiling": 3},
    {"Name": ALICE, "Priority": 777, "PriorityFactor": 1000, "Ceiling": -1},
]


@asynccontextmanager
async def on_alice(answer=None, may_submit=1):
    ads = Ads("busy-day-25.14")
    for query, rows in ((PRIORITIES, ACCOUNTS), (user_records(HEAD), [{"User": ALICE, "Enabled": may_submit}])):
        ads.send("pool_answer", query=query.key, ads=rows)
        ads.send("pool_answer", query=query.key, whole=True)
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now, privileged=True)
    state = State(now=ads.now, machines={head.key: head}, pool=ads.pool, settled=True)
    async with screen_of(state, (120, 40), answer, features=[Actions, PoolViews]) as screen:
        await screen.press("7", "z")
        screen.controller.table.select(lambda row: row.name == ALICE)
        yield screen


def labels(screen, granted=None):
    return [label for label, _ in offered(screen.controller, Permissions(granted))]


async def test_each_account_has_its_own_figures_and_an_unused_group_keeps_its_quota():
    async with on_alice(may_submit=0) as screen:
        await screen.shows("USE/QUOTA")
        assert screen.line_with("bio", " 0/4 ", " 9 ")
        assert screen.line_with("alice", " 5 ", " 10 ", "no submit")
        assert screen.line_with("alice", " 777 ", " 1,000 ", " 100 ")
        assert "Allow submissions by alice" in labels(screen)
        assert "Stop submissions by alice" not in labels(screen)


@pytest.mark.parametrize(
    ("user", "expected"),
    [("alice", ["Release all jobs of alice", "Hold all jobs of alice", "Remove all jobs of alice"]), ("bob", [])],
)
async def test_an_ordinary_user_is_offered_only_her_own_jobs(user, expected):
    async with on_alice() as screen:
        granted = {"queues": {HEAD: {"user": user, "on_all_jobs": False}}, "may_administer": False}
        assert labels(screen, granted) == expected


async def test_a_value_is_asked_for_with_the_old_one_and_can_be_undone():
    settings, orders = {"factor": 1000, "ceiling": -1, "floor": 0}, []

    async def answer(_host, name, args):
        if name == "steps.account":
            return {"account": ALICE, "settings": settings, "in_use": 7, "may_change": True, "read_only": False}
        if name == "steps.run":
            orders.append((args["order"]["old"], args["order"]["new"]))
            settings["ceiling"] = args["order"]["new"]
            return {"outcome": "done", "text": "Seen.", "rescued": [], "notes": [], "stranded": []}
        return None

    async with on_alice(answer) as screen:
        await screen.press("K", *"ceiling", "enter")
        await screen.shows(f"The ceiling of {ALICE} is none.")
        await screen.press(*"4x", "enter")
        await screen.shows("4x is no ceiling")
        await screen.press("e", "4", "enter")
        await screen.shows("from none to 4", f"condor_userprio -setceiling {ALICE} -1", "holds 7 now")
        await screen.press("y")
        await screen.shows("Plan to undo it")
        await screen.press("r")
        await screen.shows("from 4 to none")
        await screen.press("y")
        await screen.shows("Done")
    assert orders == [(-1, 4), (4, -1)]


@pytest.mark.parametrize(
    ("setting", "typed", "value"),
    [("factor", " 2,500.5", 2500.5), ("factor", "1e+10", 1e10), ("ceiling", "None", -1), ("ceiling", "0", 0)],
)
def test_values_as_they_are_typed(setting, typed, value):
    assert parse_value(setting, typed) == value


@pytest.mark.parametrize(
    ("setting", "typed"),
    [
        *(("factor", typed) for typed in ("0.5", "none", "nan", "1,5", "1e99", "-resetall")),
        *(("ceiling", typed) for typed in ("2.5", "-2", "4294967297", "4; id")),
    ],
)
def test_a_value_that_the_tool_would_misread_is_refused(setting, typed):
    with pytest.raises(Problem, match=f"is no {setting}"):
        parse_value(setting, typed)
