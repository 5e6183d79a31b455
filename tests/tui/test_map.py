"""The map of the pool, and the view of the machines that are out of service."""

from dataclasses import replace

import pytest

from condortop.cli.view_records import machine_records
from condortop.model.finding import Finding, Severity
from condortop.model.pool import QueryResult
from condortop.model.state import State
from condortop.sources.ads.expressions import of_slots
from condortop.sources.ads.query import QuerySource
from condortop.sources.ads.slot import STARTD
from condortop.tui.features.actions.feature import Actions
from condortop.tui.features.expressions import Expressions
from condortop.tui.features.pool.feature import PoolViews
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine, note_drain, table
from support.screen import screen_of


def crowd(count):
    """That many idle machines more, each with 8 CPUs and 32 GB."""
    ads = Ads()
    like = {**ads.slots[f"slot1@{EXEC1}"], "Cpus": 8, "Memory": 32768}
    hosts = [f"node{number}.example.org" for number in range(count)]
    ads.send("pool_slots", **table([{**like, "Name": f"slot1@{h}", "Machine": h} for h in hosts], *STARTD.columns()))
    ads.advance(1)
    return ads


def state_of(ads, *findings, **changes):
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now)
    pool = replace(ads.pool, **changes)
    return State(now=ads.now, machines={HEAD: head}, pool=pool, findings=findings, settled=True)


def screen_on(state, size=(200, 50)):
    return screen_of(state, size, features=[PoolViews, Expressions, Actions])


def evaluated(ads, expression, value_of):
    """The collector's answer for a column."""
    slots = [slot for each in ads.pool.machines.values() for slot in each.slots]
    rows = [{"Name": slot.full_name, "Machine": slot.host, f"({expression})": value_of(slot)} for slot in slots]
    return {of_slots(QuerySource.COLLECTOR, None, [expression]).key: QueryResult(rows, ads.now)}


async def test_five_thousand_machines_fit_beside_what_is_free():
    async with screen_on(state_of(crowd(5000))) as screen:
        await screen.press("#", "z")
        await screen.shows("· 5,000 idle", "STRANDED")
        assert screen.line_with("8 CPUs 32G", "5,000    5,000")
        assert sum(line.count("·") for line in screen.text.splitlines() if "idle" not in line) == 5000
        await screen.press("G")
        assert screen.controller.selection.host == "node4999.example.org"


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_the_cursor_moves_by_cells_and_lines_and_marks_reach_the_actions(size):
    async with screen_on(state_of(crowd(300)), size) as screen:
        await screen.press("#", "right", "right", "down", "up", "X", "X")
        await screen.shows("2 machines marked", "node2  0/8 CPUs")
        assert screen.controller.table.marked.hosts == {"node0.example.org", "node1.example.org"}
        await screen.press("K")
        await screen.shows("Drain 2 machines with a mark")


async def test_a_click_chooses_a_cell_and_a_filter_narrows_what_is_free():
    async with screen_on(state_of(crowd(30))) as screen:
        await screen.press("#")
        await screen.click_on("node17")
        assert screen.controller.selection.host == "node17.example.org"
        await screen.press(*"/node2", "enter")
        await screen.shows("88 CPUs, 352G")
        await screen.press("f", *"2 4g", "enter")
        await screen.shows("ROOM FOR 2 CPUs 4G", "11 room for more")
        assert screen.line_with("2 CPUs 4G", "44")


async def test_each_colouring_has_signs_that_need_no_colour():
    ads = crowd(3)
    ads.update_slot(f"slot1@{EXEC2}", Draining=True, DrainReason="bad fan")
    finding = Finding("black-hole", Severity.CRITICAL, "node1.example.org", "node1", "It eats jobs.", "", 0, 0)
    async with screen_on(state_of(ads, finding)) as screen:
        await screen.press("#")
        await screen.shows("x exec2", "· node0", "# node1")
        await screen.press("c")
        await screen.shows("d exec2", "○ node1", "1 draining")
        await screen.press("c")
        await screen.shows("· exec2", "# node1", "4 no finding")


async def test_machines_are_grouped_by_any_attribute_and_many_groups_stand_side_by_side():
    ads = crowd(5000)

    def rack(slot):
        number = slot.host.partition(".")[0].removeprefix("node")
        return f"rack{int(number) % 50}" if number.isdigit() else None

    async with screen_on(state_of(ads, results=evaluated(ads, "Rack", rack))) as screen:
        await screen.press("#", "z", "b", "enter", *"Rack", "enter")
        await screen.shows("by Rack", "rack49 (100)", "undefined (2)")
        assert screen.line_with("rack0 (100)", "rack1 (100)")
        await screen.press("g", "right")
        assert screen.controller.selection.host == "node50.example.org"


async def test_a_custom_column_has_a_value_on_a_machines_row():
    ads = Ads()

    def kernel(slot):
        return "6.1.0-el9" if slot.host == EXEC1 else slot.kind.value

    async with screen_on(state_of(ads, results=evaluated(ads, "KernelRelease", kernel))) as screen:
        await screen.press("5", "C", *"KernelRelease", "enter")
        await screen.shows("6.1.0-el9")
        assert screen.line_with("exec1", "3 of 8 CPUs", "23.9.6", "6.1.0-el9")
        assert screen.line_with("exec2", "4 of 8 CPUs", "2 values")


async def test_a_screen_that_opens_after_the_slots_have_left_lists_the_machine_and_offers_its_return():
    ads = Ads()
    note_drain(ads, EXEC1)
    ads.remove(EXEC1)
    ads.advance(7200)
    async with screen_on(state_of(ads), (80, 24)) as screen:
        assert screen.line_with("exec1", "startd off")
        (record,) = [each for each in machine_records(screen.controller.table, state_of(ads)) if each["name"] == EXEC1]
        assert {"state": "startd off", "who": "carol@head", "jobs": 0}.items() <= record["out_of_service"].items()
        assert record["columns"]["service"] == "new kernel · carol@head, 2h00m ago"
        await screen.press("R")
        await screen.shows("1 machine out of service")
        assert screen.line_with("exec1", "startd off", "2h", "carol@head", "new kernel")
        await screen.press("K")
        await screen.shows(f"Cancel the drain of {EXEC1}")
