from contextlib import asynccontextmanager
from typing import NamedTuple

import pytest
from textual.app import App

from condortop.widgets.base.columns import Column, fit_columns
from condortop.widgets.base.outline import STEP, Order, Outline, Shape
from condortop.widgets.base.table import Table
from support.screen import text_on
from support.waiting import eventually


class Row(NamedTuple):
    name: str
    size: int | None = 0
    children: tuple = ()


FRUIT = [Row("apple", 3), Row("banana", 1), Row("cherry", None), Row("damson", 3)]
TREE = [Row("root", 0, (Row("left", 1, (Row("leaf"),)), Row("right", 2))), Row("other")]


class Host(App):
    def __init__(self, table):
        super().__init__()
        self.table = table
        self.events = []

    def compose(self):
        yield self.table

    def on_table_moved(self):
        self.events.append(("moved", self.table.current.name))

    def on_table_opened(self):
        self.events.append(("opened", self.table.current.name))


@asynccontextmanager
async def showing(rows, tree=False, drawn=None, **options):
    def name(row):
        if drawn is not None:
            drawn.add(row.name)
        return row.name

    columns = [
        Column("name", 20, name, lambda row: row.name, tree=True),
        Column("size", 6, lambda row: str(row.size), lambda row: row.size, right=True),
    ]
    shape = Shape(lambda row: row.name, lambda row: row.name, (lambda row: row.children) if tree else None)
    table = Table(columns, shape, **options)
    async with Host(table).run_test(size=(40, 10)) as pilot:
        table.set_rows(rows)
        await eventually(lambda: not table.busy)
        await pilot.pause()
        yield table, pilot


def names(table):
    return [row.name for row in table.rows]


async def test_the_cursor_stays_on_its_row_when_rows_move():
    async with showing(FRUIT) as (table, pilot):
        await pilot.press("j")
        table.set_rows([Row("acorn"), *reversed(FRUIT)])
        assert table.current.name == "banana"
        await pilot.press(">", "I")
        assert (names(table)[0], table.current.name) == ("damson", "banana")


async def test_when_its_row_goes_the_cursor_takes_a_neighbour_and_claims_no_choice():
    async with showing(FRUIT) as (table, pilot):
        await pilot.press("j", "j")
        table.set_rows([Row("acorn"), Row("almond"), *FRUIT[:2], FRUIT[3]])
        await pilot.pause()
        assert table.current.name == "damson"
        assert pilot.app.events == [("moved", "banana"), ("moved", "cherry")]


async def test_the_choice_outlasts_a_moment_without_rows():
    async with showing(FRUIT) as (table, pilot):
        await pilot.press("G")
        table.set_rows([])
        await pilot.press("j", "enter", "y", "space")
        assert table.current is None
        table.set_rows(FRUIT)
        assert table.current.name == "damson"


async def test_numbers_sort_largest_first_with_ties_in_order_and_unknowns_last():
    async with showing(FRUIT) as (table, pilot):
        await pilot.press("<")
        assert names(table) == ["apple", "damson", "banana", "cherry"]
        await pilot.press("I")
        assert names(table) == ["banana", "apple", "damson", "cherry"]
        assert "SIZE▲" in text_on(pilot.app)


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("AN", ["banana"]),
        ("a !p", ["banana", "damson"]),
        ("a n d", ["damson"]),
        ("[(", []),
        ("!", [r.name for r in FRUIT]),
    ],
)
async def test_filter(typed, left):
    async with showing(FRUIT) as (table, pilot):
        await pilot.press("/", *typed, "enter")
        assert names(table) == left
        assert f"/{typed}" in text_on(pilot.app)
        await pilot.press("escape")
        assert len(table.rows) == len(FRUIT)


async def test_a_filter_keeps_the_ancestors_of_a_match_even_when_folded_by_default():
    async with showing(TREE, tree=True) as (table, pilot):
        table.shape = Shape(table.shape.key, table.shape.text, table.shape.children, folded=lambda row: True)
        table.set_rows(TREE)
        assert names(table) == ["root", "other"]
        await pilot.press("/", *"leaf")
        assert names(table) == ["root", "left", "leaf"]
        assert table.current.name == "leaf"


async def test_a_flat_list_is_sorted_from_its_latest_rows():
    async with showing(TREE, tree=True) as (table, pilot):
        await pilot.press("t", ">", "j")
        assert (names(table), table.current.name) == (["leaf", "left", "other", "right", "root"], "root")
        table.set_rows([*TREE, Row("new", 0, (Row("bud"),))])
        await pilot.press("I")
        assert (names(table), table.current.name) == (["root", "right", "other", "new", "left", "leaf", "bud"], "root")


async def test_folding():
    async with showing(TREE, tree=True) as (table, pilot):
        assert [line[:14].rstrip() for line in text_on(pilot.app).splitlines()[1:6]] == [
            " ▾ root",
            " ├─▾ left",
            " │ └─ leaf",
            " └─ right",
            "   other",
        ]
        await pilot.press("j", "j", "left", "left")
        assert (names(table), table.current.name) == (["root", "left", "right", "other"], "left")
        table.set_rows(list(TREE))
        assert "leaf" not in names(table)
        await pilot.press("*", "*")
        assert (names(table), table.current.name) == (["root", "other"], "root")
        assert table.select(lambda row: row.name == "leaf")
        assert table.current.name == "leaf"
        await pilot.press("t", "<")
        assert names(table)[:2] == ["right", "left"]


async def test_mouse():
    async with showing(TREE, tree=True) as (table, pilot):
        await pilot.click(offset=(12, 4), times=2)
        assert pilot.app.events[-1] == ("opened", "right")
        await pilot.click(offset=(25, 0))
        assert names(table) == ["root", "right", "left", "leaf", "other"]
        await pilot.click(offset=(1, 1))
        assert names(table) == ["root", "other"]


async def test_a_hundred_thousand_rows_are_sorted_and_filtered_without_being_drawn():
    drawn = set()
    rows = [Row(f"slot{number}", number) for number in range(100_000)]
    async with showing(rows, drawn=drawn) as (table, pilot):
        await pilot.press("j")
        table.sort_by("size", descending=True)
        assert table.busy  # so keys get their turn meanwhile
        table.set_rows([*rows, Row("late", 200_000)])
        await eventually(lambda: not table.busy)
        assert (table.rows[0].name, table.current.name) == ("late", "slot1")
        assert "slot1 " in text_on(pilot.app)
        table.set_filter("9999")
        await eventually(lambda: not table.busy)
        assert len(table.rows) == 19
        assert len(drawn) < 100


async def test_a_tree_deeper_than_the_recursion_limit():
    row = Row("bottom")
    for depth in range(3000):
        row = Row(f"level{depth}", 0, (row,))
    async with showing([row], tree=True) as (table, pilot):
        table.set_filter("bottom")
        await eventually(lambda: not table.busy)
        await pilot.press("G")
        assert "─ bottom" in text_on(pilot.app)


async def test_only_lines_that_changed_are_repainted():
    async with showing(FRUIT) as (table, pilot):
        painted = []
        render_line = table.render_line
        table.render_line = lambda y: painted.append(y) or render_line(y)
        table.set_rows([*FRUIT[:2], Row("cherry", 9), FRUIT[3]])
        await eventually(lambda: painted)
        await pilot.pause()
        assert painted == [3]


async def test_outside_text_stays_text():
    async with showing([Row("[/x][b]\x1b[2J\n日本")]) as (_, pilot):
        assert "[/x][b]\\x1b[2J\\n日本" in text_on(pilot.app)


def test_columns_are_dropped_by_priority_and_the_rest_share_the_width():
    columns = [Column("a", 5, str, grow=1), Column("b", 5, str, priority=2), Column("c", 5, str, priority=1)]
    assert [(column.name, width) for column, width in fit_columns(columns, 14)] == [("a", 8), ("c", 5)]
    assert [width for _, width in fit_columns(columns, 17)] == [5, 5, 5]


def test_guides_are_right_where_one_batch_of_siblings_ends_and_the_next_begins():
    siblings = [Row(str(at), 0, (Row(f"below {at}"),) if at >= STEP - 1 else ()) for at in range(STEP + 1)]
    outline = Outline(Shape(lambda row: row.name, lambda row: row.name, lambda row: row.children), Order())
    list(outline.build([Row("root", 0, tuple(siblings))]))
    assert list(zip(outline.guides, outline.keys, strict=True))[-5:] == [
        ("├─ ", str(STEP - 2)),
        ("├─▾", str(STEP - 1)),
        ("│ └─ ", f"below {STEP - 1}"),
        ("└─▾", str(STEP)),
        ("  └─ ", f"below {STEP}"),
    ]
