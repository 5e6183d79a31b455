"""The map: a table of machines that is drawn as cells, so it has a table's cursor, filter, marks and actions."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import groupby
from typing import ClassVar, NamedTuple

from msgspec.structs import replace
from rich.cells import cell_len
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Offset

from ...model.capacity import Capacity, JobSize
from ...model.names import short_host
from ...model.order import name_order
from ...model.pool import PoolMachine
from ...model.state import State
from ...model.text import size
from ...themes.tones import Tone
from ..base.ad_table import AdTable, expression_in, shown_value
from ..base.filter_words import Field
from ..base.lines import Line, scroll_bar
from ..base.outline import Order, Shape
from ..base.selection import Selection
from ..base.spans import Span, fit, joined, toned
from .map_colourings import BY_ROOM, COLOURINGS, CellKind, Tile, state_of
from .map_free import PANEL_WIDTH, USUAL_JOB, free_lines, free_panel
from .map_grid import CellGroup, CellRun, Grid
from .map_tiles import Tiles

_PANEL_FROM = 120  # columns
_LONGEST_NAME = 20
_NO_VALUE = "undefined"
_NUMBERING = re.compile(r"[-_]?[0-9]+$")


def _version(tile: Tile) -> str:
    startd = tile.machine.startd
    if startd and startd.version:
        return startd.version
    return ""


def _hardware(tile: Tile) -> str:
    if not tile.machine.slots:
        return ""
    totals = tile.machine.totals
    return f"{JobSize(totals.cpus, 0, totals.gpus)} {size(totals.memory_mb * 2**20)}"


def _users(tile: Tile) -> str:
    return " ".join({slot.owner for slot in tile.machine.slots})


GROUPINGS: dict[str, Callable[[Tile], str]] = {
    "name": lambda tile: _NUMBERING.sub("", short_host(tile.machine.name)),
    "state": lambda tile: state_of(tile).meaning,
    "size": _hardware,
    "version": _version,
}
_SHAPE = Shape[Tile](
    key=lambda tile: tile.machine.name,
    text=lambda tile: tile.machine.name,
    subject=lambda tile: Selection(tile.machine.name, is_machine=True),
    fields=[Field("state", GROUPINGS["state"]), Field("version", _version), Field("user", _users)],
)


class _Picture(NamedTuple):
    """The map without its cursor and marks. It is made again only when the rows, the colouring or the room change."""

    rows: Sequence[Tile]
    basis: object
    grid: Grid
    kinds: list[CellKind]
    capacity: Capacity
    page: int  # the lines that the cells have
    beside: list[list[Span]]
    below: list[list[Span]]
    lines: dict[int, list[Span]]  # those that have been drawn


class MachineMap(AdTable[Tile]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "sideways(-1)", "Previous machine", show=False, id="map.left"),
        Binding("right", "sideways(1)", "Next machine", show=False, id="map.right"),
        Binding("c", "colour", "Colour", id="map.colour", tooltip="Colour the map by use, state, finding or room"),
        Binding("b", "group", "Group", id="map.group", tooltip="Group the map's machines by any attribute"),
        Binding("f", "fit", "Fit", id="map.fit", tooltip="Show where a job of some size could start now"),
    ]

    def __init__(self, ask_for_grouping: Callable[[], None], ask_for_size: Callable[[], None]) -> None:
        super().__init__((), _SHAPE, id="map", headings=False)
        self._ask_for_grouping, self._ask_for_size = ask_for_grouping, ask_for_size
        self.colouring = COLOURINGS[0]
        self.grouping = ""  # a name in GROUPINGS, or a ClassAd expression
        self.job_size = USUAL_JOB
        self._tiles = Tiles()
        self._picture: _Picture | None = None

    def show(self, state: State, absent: Sequence[PoolMachine]) -> None:
        before = self._tiles.all
        self._tiles.note(state, absent)
        if self._tiles.all is before:
            self.redraw()
        else:
            self.set_rows(self._tiles.all)

    def choose(self, selection: Selection) -> bool:
        return self.select(lambda tile: tile.machine.name == selection.host)

    def action_group(self) -> None:
        self._ask_for_grouping()

    def action_fit(self) -> None:
        self._ask_for_size()

    def action_colour(self) -> None:
        self.colouring = COLOURINGS[(COLOURINGS.index(self.colouring) + 1) % len(COLOURINGS)]
        self.redraw()

    def show_room_for(self, job: JobSize) -> None:
        self.job_size, self.colouring = job, BY_ROOM
        self.redraw()

    def group_by(self, grouping: str) -> None:
        self.grouping = grouping
        self.expressions = [grouping] if grouping and grouping not in GROUPINGS else []
        self.evaluated = replace(self.evaluated, values={})
        self._say_what_is_wanted()
        self.filter_changed()

    def _slot_keys(self, tile: Tile) -> list[Hashable]:
        return [(slot.host, slot.name) for slot in tile.machine.slots]

    def only(self) -> Callable[[Tile], bool] | None:
        """A machine passes an expression if any of its slots does."""
        if expression_in(self.filter) is None:
            return None
        matching = self.evaluated.matching if self._is_asked else None
        return lambda tile: matching is not None and not matching.isdisjoint(self._slot_keys(tile))

    def _group_of(self, tile: Tile) -> str:
        """An expression is read from the machine's first slot, since a cell can be in only one group."""
        if self.grouping in GROUPINGS:
            return GROUPINGS[self.grouping](tile) or _NO_VALUE
        if not tile.machine.slots:
            return _NO_VALUE
        first = tile.machine.slots[0]
        return shown_value(self.evaluated.values.get(self.grouping, {}).get((first.host, first.name))) or _NO_VALUE

    def order(self) -> Order[Tile]:
        def group_order(tile: Tile) -> tuple[bool, str, str]:
            group = self._group_of(tile)
            return group == _NO_VALUE, name_order(group), group

        return replace(super().order(), sort=group_order if self.grouping else None)

    def text_to_copy(self) -> str:
        return self.current.machine.name if self.current else ""

    def _note(self) -> Sequence[Span] | str:
        if self.expressions and self.grouping not in self.evaluated.values and not self.evaluated.trouble:
            return toned("Asking HTCondor…", Tone.MUTED)
        return super()._note()

    def draw_rows(self, width: int, height: int) -> list[Line]:
        picture = self._picture_for(width - 2, height)
        grid, page = picture.grid, picture.page
        _, cursor_line = grid.position(self._cursor)
        if self._chase_cursor or page != self._page:
            self._scroll_into_view(cursor_line, page)
        self._page, self._chase_cursor = page, False
        top = self._top = max(0, min(self._top, len(grid.lines) - page))
        lines: list[Line] = []
        for y, edge in enumerate(scroll_bar(top, page, len(grid.lines)), top):
            spans = self._line(picture, y, has_cursor=y == cursor_line)
            if y - top < len(picture.beside):
                spans = [*fit(spans, width - PANEL_WIDTH), *picture.beside[y - top]]
            lines.append(Line(spans, None, edge))
        under = [self._tiles.describe(self.rows[self._cursor]), *picture.below]
        return (lines + [Line([(" ", Tone.PLAIN), *spans]) for spans in under])[:height]

    def _picture_for(self, width: int, height: int) -> _Picture:
        basis = width, height, self.colouring, self.job_size
        if self._picture is None or self._picture.rows is not self.rows or self._picture.basis != basis:
            self._picture = self._new_picture(width, height, basis)
        return self._picture

    def _new_picture(self, width: int, height: int, basis: object) -> _Picture:
        rows = self.rows
        kinds = [self.colouring.kind_of(tile, self.job_size) for tile in rows]
        if self._picture and self._picture.rows is rows:
            capacity = self._picture.capacity
        else:
            capacity = Capacity(tile.rooms for tile in rows)
        free = capacity, self.job_size, bool(self._tiles.pool.totals.gpus)
        groups, legend, panel = self._groups(), self._legend(kinds), free_panel(*free)
        page = max(1, height - 2)
        if width >= _PANEL_FROM and page >= len(panel):
            grid = self._largest_cells(groups, width - PANEL_WIDTH - 2, page)
            if len(grid.lines) <= page:
                return _Picture(rows, basis, grid, kinds, capacity, page, panel, [legend], {})
        page = max(1, height - 4)
        grid = self._largest_cells(groups, width, page)
        return _Picture(rows, basis, grid, kinds, capacity, page, [], [legend, *free_lines(*free)], {})

    def _groups(self) -> list[CellGroup]:
        if not self.grouping:
            return [CellGroup("", len(self.rows))]
        counts = [(name, len(list(tiles))) for name, tiles in groupby(self.rows, self._group_of)]
        return [CellGroup(f"{name} ({count:,})", count) for name, count in counts]

    def _largest_cells(self, groups: Sequence[CellGroup], width: int, height: int) -> Grid:
        """The grid with named cells if they all fit, or else with spaced ones, or else with the smallest."""
        widths = [2]
        if len(self.rows) * 6 <= width * height:
            longest = max(cell_len(short_host(tile.machine.name)) for tile in self.rows)
            widths.insert(0, min(longest, _LONGEST_NAME) + 4)
        for cell_width in widths:
            grid = Grid(groups, width, height, cell_width)
            if len(grid.lines) <= height:
                return grid
        return Grid(groups, width, height, 1)

    def _legend(self, kinds: Sequence[CellKind]) -> list[Span]:
        counts = Counter(kinds)
        title = f"ROOM FOR {self.job_size}" if self.colouring is BY_ROOM else self.colouring.name.upper()
        parts = [
            [(kind.sign, kind.tone), (f" {counts[kind]:,} {kind.meaning}", Tone.MUTED)]
            for kind in self.colouring.kinds
            if counts[kind]
        ]
        return joined([toned(title, Tone.HEADING), *parts])

    def _marks_changed(self) -> None:
        if self._picture:
            self._picture.lines.clear()
        super()._marks_changed()

    def _line(self, picture: _Picture, y: int, has_cursor: bool) -> list[Span]:
        if y >= len(picture.grid.lines):
            return []
        if has_cursor:
            return self._spans(picture, picture.grid.lines[y], self._cursor)
        if y not in picture.lines:
            picture.lines[y] = self._spans(picture, picture.grid.lines[y], None)
        return picture.lines[y]

    def _spans(self, picture: _Picture, runs: Sequence[CellRun], cursor: int | None) -> list[Span]:
        grid, marked = picture.grid, self.marked.hosts
        spans: list[Span] = [(" ", Tone.PLAIN)]
        x = 0
        for run in runs:
            spans.append((" " * (run.x - x), Tone.PLAIN))
            if grid.label_width:
                spans += [*fit(toned(run.label, Tone.MUTED), grid.label_width - 1), (" ", Tone.PLAIN)]
            for index in range(run.first, run.first + run.cells):
                name = picture.rows[index].machine.name
                sign, tone, _ = picture.kinds[index]
                name_tone = Tone.PLAIN
                if name in marked:
                    sign, tone = "*", Tone.BADGE
                if index == cursor:
                    tone = name_tone = Tone.MATCH
                    if sign != "*" and grid.cell_width <= 2:  # a lone sign is too small to find by its colour
                        sign = "@"
                spans.append((sign, tone))
                if grid.cell_width > 2:
                    spans += fit(toned(f" {short_host(name)}", name_tone), grid.cell_width - 2)
                if grid.cell_width > 1:
                    spans.append((" ", Tone.PLAIN))
            x = run.x + grid.label_width + run.cells * grid.cell_width
        return spans

    def _grid(self) -> Grid | None:
        """The grid on screen, or None if the rows have changed since it was drawn."""
        if self._picture and self._picture.rows is self.rows:
            return self._picture.grid
        return None

    def _keep_in_place(self, index: int) -> None:
        """Follows the cursor to its new cell. The scroll position counts lines, and not machines."""
        self._chase_cursor |= index != self._cursor

    def action_step(self, lines: int) -> None:
        if grid := self._grid():
            self._move_to(grid.moved(self._cursor, lines))

    def action_sideways(self, cells: int) -> None:
        self._move_to(self._cursor + cells)

    def click_at(self, offset: Offset, event: events.Click) -> None:
        grid = self._grid()
        if grid is None or offset.y >= self._page:
            return
        if (index := grid.cell_at(offset.x - 1, self._top + offset.y)) is not None:
            self._move_to(index)
            if event.chain == 2:
                self.action_open()
