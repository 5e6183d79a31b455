"""A table or tree of any size. Only the rows in view are ever drawn, and the cursor follows a row's identity."""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import filterfalse, islice
from typing import Any, ClassVar, Generic, TypeVar

from msgspec.structs import replace
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Offset
from textual.message import Message

from ...themes.tones import Tone
from .columns import Column, fit_columns
from .filter_words import Words
from .lines import Line, scroll_bar
from .marked import Targets, can_be_marked
from .outline import Order, Outline, Shape, Steps, paths
from .searchable import Searchable
from .selection import Selection
from .spans import Cell, Span, text_of, wrap
from .table_drawing import column_at, heading_spans, row_spans

T = TypeVar("T")
_STEPS_AT_ONCE = 4  # a few thousand rows are in place when `set_rows` returns
_KEY_FIRST = 0.02  # seconds for which arranging the rows pauses after a key
_SLICE = 0.005  # seconds of work between turns for the keyboard


class TableEvent(Message):
    def __init__(self, table: "Table[Any]") -> None:
        super().__init__()
        self.table = table


class Table(Searchable, Generic[T]):
    DEFAULT_CSS = "Table { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", id="table.open", tooltip="Drill down"),
        Binding("greater_than_sign", "sort(1)", "Sort", show=False, id="table.sort", tooltip="Sort by the next column"),
        Binding("less_than_sign", "sort(-1)", "Sort by the previous column", show=False, id="table.sort-back"),
        Binding("I", "invert", "Invert the order", show=False, id="table.invert"),
        Binding("space", "fold", "Fold or unfold", show=False, id="table.toggle-fold"),
        Binding("left,minus", "fold(True)", "Fold, or go to the parent", show=False, id="table.fold"),
        Binding("right,plus", "fold(False)", "Unfold", show=False, id="table.unfold"),
        Binding("asterisk", "fold_all", "Fold or unfold all", show=False, id="table.fold-all"),
        Binding("t", "flatten", "Tree or flat list", show=False, id="table.tree"),
        Binding("X,insert", "mark", "Mark or unmark the job, group or machine", show=False, id="table.mark"),
        Binding("V,ctrl+a", "mark_all", "Mark all that are shown, or none", show=False, id="table.mark-all"),
    ]

    opens = True  # whether Enter leads anywhere

    class Moved(TableEvent):
        """The user chose another row."""

    class Opened(TableEvent):
        """Enter, or a double click."""

    class CurrentChanged(TableEvent):
        """Another row is under the cursor, for whatever reason."""

    def __init__(
        self,
        columns: Sequence[Column[T]],
        shape: Shape[T],
        *,
        id: str | None = None,
        sort: str | None = None,
        descending: bool = False,
        empty: Cell = "",
        headings: bool = True,
        stay_on_top: bool = False,  # the cursor keeps to the first row until something moves it
    ) -> None:
        super().__init__(id=id)
        self.shape = shape
        self.stay_on_top = stay_on_top
        self._roots: Sequence[T] = ()
        self._outline = self._last_begun = Outline(shape, Order[T]())
        self._folds: dict[Hashable, bool] = {}
        self._fold_all: bool | None = None
        self._flat = False
        self._chosen: Hashable = None
        self._cursor = self._top = 0
        self._page: int = 1
        self._chase_cursor = self._cursor_used = False
        self._in_view: Hashable = None
        self._arranging: asyncio.Task[None] | None = None
        self._stale = False
        self._key_at = 0.0
        self.marked = Targets()
        self._in_sight: Targets | None = None  # None until it is asked for
        self._is_outline_narrowed = False
        self._mark_signs: dict[Hashable, Span] = {}  # only for the rows that have been drawn
        self.all_columns = self.columns = columns
        self.hidden_columns: Sequence[str] = ()  # columns with nothing to show; ignored if the user chose the columns
        self.sorted_by, self.descending = sort, descending
        self.empty = empty
        self._headings = int(headings)
        self._least_widths: dict[str, int] = {}
        self._fitted: Sequence[tuple[Column[T], int]] = ()

    @property
    def rows(self) -> Sequence[T]:
        """The rows as they are shown: sorted, filtered and folded."""
        return self._outline.rows

    @property
    def depths(self) -> list[int]:
        """How far each row stands below the top of the tree."""
        return [len(guide) // 2 for guide in self._outline.guides]

    @property
    def current(self) -> T | None:
        return self.rows[self._cursor] if self.rows else None

    @property
    def selection(self) -> Selection | None:
        if self.rows and self.shape.subject:
            return self.shape.subject(self.rows[self._cursor])
        return None

    @property
    def cursor_used(self) -> bool:
        """True once the cursor has been put on a row, rather than merely starting on the first."""
        return self._cursor_used

    def targets_of(self, rows: Iterable[T]) -> Targets:
        if self.shape.subject is None:
            return Targets()
        return Targets.of(map(self.shape.subject, rows))

    @property
    def targets_shown(self) -> Targets:
        """What the rows stand for. `/bob` shows his slots under their machines, and means only the slots."""
        return self.targets_of(filterfalse(self._outline.is_only_a_heading, self._outline.passing()))

    @property
    def is_narrowed(self) -> bool:
        """True if some rows may be left out. Folding does not count as leaving out."""
        return bool(self.filter)

    @property
    def marked_in_sight(self) -> Targets:
        """The marks that no filter hides."""
        if not (self.marked and self._is_outline_narrowed):
            return self.marked
        if self._in_sight is None:
            self._in_sight = self.marked.shared_with(self.targets_of(self._outline.passing()))
        return self._in_sight

    def unmark(self, targets: Targets) -> None:
        self.marked.remove(targets)
        self._marks_changed()

    def unmark_all(self) -> None:
        self.marked = Targets()
        self._marks_changed()

    def _marks_changed(self) -> None:
        self._mark_signs, self._in_sight = {}, None
        self.redraw()

    def _mark_sign(self, index: int) -> Span:
        key = self._outline.keys[index]
        if key not in self._mark_signs:
            own = self.targets_of([self.rows[index]])
            marked = len(own.shared_with(self.marked))
            if not marked:
                self._mark_signs[key] = (" ", Tone.PLAIN)
            elif marked == len(own):
                self._mark_signs[key] = ("*", Tone.BADGE)
            else:
                self._mark_signs[key] = ("+", Tone.KEY)
        return self._mark_signs[key]

    def action_mark(self) -> None:
        own = self.targets_of(self.rows[self._cursor : self._cursor + 1])
        if len(own.shared_with(self.marked)) == len(own):
            self.marked.remove(own)
        else:
            self.marked.add(own)
        self._marks_changed()
        self._move_to(self._cursor + 1)

    def action_mark_all(self) -> None:
        if self.marked_in_sight:
            self.unmark_all()
        elif not self.busy:  # while busy, the rows are still those of an earlier filter
            self.marked = self.targets_shown
            self._marks_changed()

    @property
    def has_rows(self) -> bool:
        """True if the table has any rows, even if the filter hides them all."""
        return bool(self._roots)

    @property
    def busy(self) -> bool:
        """True while a large table is still being put in order."""
        return self._arranging is not None

    @property
    def awaits_rows(self) -> bool:
        """True while rows that pass the filter may still be on their way."""
        return self.busy

    async def until_arranged(self) -> None:
        while self._arranging:
            await asyncio.wait([self._arranging])

    def set_rows(self, roots: Sequence[T]) -> None:
        """Sets the top-level rows, in the order that breaks ties. If only cells changed, `redraw` is enough."""
        self._roots, self._stale = roots, True
        if not self._arranging:  # starting over for each refresh might never finish
            self._rearrange()

    def is_folded(self, row: T) -> bool:
        index = self._outline.index(self.shape.key(row))
        return index is not None and self._outline.guides[index].endswith("▸")

    def select(self, wanted: Callable[[T], bool], insist: bool = True) -> bool:
        """Moves to the first row that is wanted. With `insist`, it opens folds and clears a filter that hide it."""
        index = next((index for index, row in enumerate(self.rows) if wanted(row)), None)
        if index is not None:
            self.stay_on_top = False
            self._place(index)
            return True
        if not insist:
            return False
        path = next((path for path in paths(self._roots, self.shape.children) if wanted(path[-1])), None)
        if path is None:
            return False
        self.stay_on_top = False
        self._chosen, self.filter, self._chase_cursor = self.shape.key(path[-1]), "", True
        self._folds.update({self.shape.key(row): False for row in path[:-1]})
        self._rearrange()
        self._cursor_changed()
        return True

    def glimpse(self, wanted: Callable[[T], bool]) -> None:
        """Scrolls the first wanted row into view without moving the cursor. Does nothing once the cursor was used."""
        if not self._cursor_used:
            self._in_view = next((self.shape.key(row) for row in self.rows if wanted(row)), None)
            self.redraw()

    def filter_changed(self) -> None:
        self._chase_cursor = True
        self._rearrange()

    def order(self) -> Order[T]:
        sort = next((column.sort for column in self.all_columns if column.name == self.sorted_by), None)
        return Order(sort, self.descending, self.words, self._folds, self._fold_all, self._flat)

    def build_outline(self, outline: Outline[T]) -> Steps[None]:
        """Fills the outline in steps. A subclass whose rows take long to make can make them here."""
        return outline.build(self._roots)

    def _rearrange(self) -> None:
        if self._arranging:
            self._arranging.cancel()
        flattened = None if self._stale else self._last_begun.flattened
        self._arranging, self._stale = None, False
        outline = self._last_begun = Outline(self.shape, self.order(), flattened)
        steps = self.build_outline(outline)
        if len(list(islice(steps, _STEPS_AT_ONCE))) < _STEPS_AT_ONCE:
            self._adopt(outline)
        else:
            self._arranging = asyncio.create_task(self._finish(outline, steps))

    async def _finish(self, outline: Outline[T], steps: Steps[None]) -> None:
        pause_at = 0.0
        try:
            for _ in steps:
                if time.monotonic() > pause_at:
                    # Never 0: a key takes many turns of the loop to reach the screen.
                    await asyncio.sleep(max(0.001, self._key_at + _KEY_FIRST - time.monotonic()))
                    pause_at = time.monotonic() + _SLICE
        finally:
            if self._arranging is asyncio.current_task():
                self._arranging = None
        self._adopt(outline)
        if self._stale:
            self._rearrange()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self._key_at = time.monotonic()
        await super().on_event(event)

    def on_unmount(self) -> None:
        if self._arranging:
            self._arranging.cancel()

    def _adopt(self, outline: Outline[T]) -> None:
        before, self._outline = self._outline, outline
        chosen, self._mark_signs, self._in_sight = self._chosen, {}, None
        self._is_outline_narrowed = self.is_narrowed
        index = 0 if self.stay_on_top else outline.index(chosen)
        if index is None:
            index = self._nearest_remaining_row(before, outline)
        if self.typing:  # the cursor goes to what was looked for, not to the rows that lead there
            while index + 1 < len(outline.rows) and outline.leads_to_next(index):
                index += 1
        self._keep_in_place(index)
        self._cursor = index
        if outline.rows:
            self._chosen = outline.keys[index]
        self.redraw()
        if self._chosen != chosen or bool(before.rows) != bool(outline.rows):
            self._cursor_changed(by_user=self.typing and bool(outline.rows))

    def _keep_in_place(self, index: int) -> None:
        """Scrolls so that the chosen row, which now has this index, keeps its place on the screen."""
        if self._top or index >= self._page > self._cursor:
            self._top += index - self._cursor

    def _nearest_remaining_row(self, before: Outline[T], now: Outline[T]) -> int:
        """The index that the cursor moves to when its row has gone."""
        below = before.keys[self._cursor + 1 : self._cursor + 4]
        above = before.keys[: self._cursor][:-4:-1]
        for key in below + above:
            if (index := now.index(key)) is not None:
                return index
        if self.filter:
            return 0
        return max(0, min(self._cursor, len(now.rows) - 1))

    def _place(self, index: int) -> bool:
        index = max(0, min(index, len(self.rows) - 1))
        moved = index != self._cursor
        self._cursor_used, self._in_view = True, None
        self._cursor, self._chosen, self._chase_cursor = index, self._outline.keys[index], True
        self.redraw()
        if moved:
            self._cursor_changed()
        return moved

    def choose_columns(self, names: Sequence[str]) -> None:
        by_name = {column.name: column for column in self.all_columns}
        self.columns = [by_name[name] for name in dict.fromkeys(names) if name in by_name] or self.all_columns
        self.redraw()

    def make_room(self, name: str, texts: Iterable[str | None], most: int, extra: int = 0) -> None:
        """Widens a column for names that must not be cut. It never narrows again, so nothing jumps about."""
        needed = min(most, max(map(len, filter(None, texts)), default=0) + extra)
        self._least_widths[name] = max(needed, self._least_widths.get(name, 0))

    def sort_by(self, name: str | None, descending: bool = False) -> None:
        self.sorted_by, self.descending = name, descending
        self._chase_cursor = True
        self._rearrange()

    def _cursor_changed(self, by_user: bool = False) -> None:
        self.post_message(self.CurrentChanged(self))
        if by_user:
            self.post_message(self.Moved(self))

    def text_to_copy(self) -> str:
        if (row := self.current) is None:
            return ""
        cells = [text_of(column.cell(row)).strip() for column in self.columns]
        return "  ".join(filter(None, cells))

    def _move_to(self, index: int) -> None:
        if self.rows:
            self.stay_on_top = False
            self._place(index)
            self.post_message(self.Moved(self))

    def wanted_columns(self) -> Sequence[Column[T]]:
        """The columns that are shown if there is room."""
        user_chose_columns = self.columns is not self.all_columns
        wanted: list[Column[T]] = []
        for column in self.columns:
            if user_chose_columns or column.name not in self.hidden_columns:
                least = self._least_widths.get(column.name, 0)
                wanted.append(replace(column, width=max(least, column.width)))
        return wanted

    def draw(self, width: int, height: int) -> Sequence[Line]:
        below = self.filter_lines(width, len(self.rows))
        if self.marked:
            below = [Line([(" ", Tone.PLAIN), *self._marks_caption()]), *below]
        if not self.rows:
            message = wrap(self._why_empty(), width - 2)
            if 0 < height < len(message):
                message[height - 1].append(("…", Tone.MUTED))
            lines = [Line([(" ", Tone.PLAIN), *spans]) for spans in message]
            return (lines + [Line()] * height)[: height - len(below)] + below
        return self.draw_rows(width, height - len(below)) + below

    def draw_rows(self, width: int, height: int) -> list[Line]:
        """Draws the headings and the rows in view. There is at least one row."""
        rows, guides = self._outline.rows, self._outline.guides
        page = max(1, height - self._headings)
        glimpsed = None if self._in_view is None else self._outline.index(self._in_view)
        if glimpsed is not None:
            self._scroll_into_view(glimpsed, page)
        elif self._chase_cursor or page != self._page:
            self._scroll_into_view(self._cursor, page)
        self._page, self._chase_cursor = page, False
        top = self._top = max(0, min(self._top, len(rows) - page))
        fitted = self._fitted = fit_columns(self.wanted_columns(), width - 2)
        lines = [Line(heading_spans(fitted, self.sorted_by, self.descending))] * self._headings
        cursor = Tone.CURSOR if self.has_focus or self.typing else Tone.RESTING
        words = Words(self.words, self.shape.text, self.shape.fields).sought
        for index, edge in enumerate(scroll_bar(top, page, len(rows)), top):
            spans: Sequence[Span] = ()
            if index < len(rows):
                spans = row_spans(fitted, rows[index], guides[index], words)
                if self.marked:
                    spans = [self._mark_sign(index), *spans[1:]]  # in place of the margin
            lines.append(Line(spans, cursor if index == self._cursor else None, edge))
        return lines

    def _scroll_into_view(self, index: int, page: int) -> None:
        margin = int(page > 2)
        self._top = max(index + margin - page + 1, min(self._top, index - margin))

    def _marks_caption(self) -> list[Span]:
        in_sight = self.marked_in_sight
        hidden = len(self.marked) - len(in_sight)
        if not in_sight:
            return [(f"{self.marked} marked, hidden by the filter", Tone.WARNING)]
        badge = (f" {in_sight} marked ", Tone.BADGE)
        if hidden:
            return [badge, (f" {hidden:,} more hidden by the filter", Tone.WARNING)]
        return [badge]

    @property
    def filter_hint(self) -> str:
        if not self.shape.fields:
            return ""
        return ", ".join(["a name", *(field.example for field in self.shape.fields), "!WORD"])

    def _why_empty(self) -> Cell:
        if self.filter and self.awaits_rows:
            return [("Looking…", Tone.MUTED)]
        if not (self.filter and self.has_rows):
            return self.empty
        if not (self.shape.fields and self.words):
            return [("Nothing matches.", Tone.MUTED)]
        examples = ", ".join(field.example for field in self.shape.fields)
        return [(f"Nothing matches. A bare word looks at names; try {examples}.", Tone.MUTED)]

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("fold", "fold_all", "flatten"):
            return self.shape.children is not None
        if action in ("mark", "mark_all"):
            if self.marked:
                return True
            selection = self.selection
            return selection is not None and can_be_marked(selection)
        if action == "open":
            return self.opens and not self.typing
        if action in ("sort", "invert"):
            return any(column.sort for column in self.columns)
        return super().check_action(action, parameters)

    def action_step(self, lines: int) -> None:
        self._move_to(self._cursor + lines)

    def action_open(self) -> None:
        if self.rows:
            self.post_message(self.Opened(self))

    def action_sort(self, direction: int) -> None:
        cycle = [None, *(column for column, _ in self._fitted if column.sort)]
        at = next((index for index, each in enumerate(cycle) if each and each.name == self.sorted_by), 0)
        column = cycle[(at + direction) % len(cycle)]
        if column is None:
            self.sort_by(None)
        else:
            self.sort_by(column.name, descending=column.right)

    def action_invert(self) -> None:
        first = next((column.name for column in self.columns if column.sort), None)
        self.sort_by(self.sorted_by or first, not self.descending)

    def action_fold(self, fold: bool | None = None) -> None:
        if not self.rows:
            return
        handle = self._outline.guides[self._cursor][-1:]
        if handle in ("▾", "▸") and fold != (handle == "▸"):
            self._folds[self._chosen] = handle == "▾"
            self._rearrange()
        elif fold and handle and (parent := self._outline.parent(self._cursor)) is not None:
            self._move_to(parent)

    def action_fold_all(self) -> None:
        self.fold_every_row(not any(guide.endswith("▸") for guide in self._outline.guides))

    def fold_every_row(self, folded: bool) -> None:
        self._fold_all = folded
        self._folds.clear()
        while self._fold_all and self.rows and (parent := self._outline.parent(self._cursor)) is not None:
            self._move_to(parent)
        self.filter_changed()

    def action_flatten(self) -> None:
        self._flat = not self._flat
        self.filter_changed()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self.click_at(offset, event)

    def click_at(self, offset: Offset, event: events.Click) -> None:
        y = offset.y - self._headings
        column, x = column_at(self._fitted, offset.x) or (None, 0)
        if y < 0:
            if column:
                self._click_heading(column)
        elif offset.x == self.size.width - 1 and len(self.rows) > self._page:
            self._move_to(y * len(self.rows) // max(1, self._page - 1))
        elif y < self._page and self._top + y < len(self.rows):
            top = self._top
            self._move_to(top + y)
            self._scroll(top - self._top)  # the row must stay under the pointer for a second click
            guide = self._outline.guides[self._cursor]
            is_on_guide = column is not None and column.tree and x <= len(guide)
            if is_on_guide and guide.endswith(("▾", "▸")):
                self.action_fold()
            elif event.chain == 2:
                self.action_open()

    def _click_heading(self, column: Column[T]) -> None:
        if column.sort is None:
            return
        if column.name == self.sorted_by:
            self.sort_by(column.name, not self.descending)
        else:
            self.sort_by(column.name, descending=column.right)

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    def _scroll(self, lines: int) -> None:
        self._top += lines
        self._in_view = None
        self.redraw()
