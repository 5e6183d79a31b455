"""The log pane: draws the lines around the cursor, and says what the user asks for."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from ...model.logbook import LogId, LogLine, Sight
from ...themes.tones import Tone
from ..base.lines import Line
from ..base.searchable import Searchable
from ..base.spans import Span, width_of, wrap
from .rows import RowStyle, rows_of

_SHIFT = 24


class LogPane(Searchable):
    DEFAULT_CSS = "LogPane { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", f"shift({_SHIFT})", "Scroll right", show=False, id="log.right"),
        Binding("left", f"shift(-{_SHIFT})", "Scroll left", show=False, id="log.left"),
        Binding("Y", "copy_screen", "Copy the lines in sight", show=False, id="log.copy-screen"),
    ]

    class Asked(Message):
        """`step` by `lines`; a new `filter` or `search`; `explain` the cursor's line; `cancel` a long search."""

        def __init__(self, what: str, lines: int = 0) -> None:
            super().__init__()
            self.what = what
            self.lines = lines

    def __init__(self) -> None:
        super().__init__(id="log")
        self.sight = Sight()
        self.labels: Mapping[LogId, str] = {}
        self.empty = ""
        self.wrapped = False
        self.search = ""
        self._filter_aside: str | None = None  # while a search is being typed in the filter's place
        self._shift = 0
        self._top: LogLine | None = None
        self._drawn: list[int] = []  # for each row, its line's index

    def show(self, sight: Sight) -> None:
        was_busy = self.sight.busy
        if sight != self.sight:
            self.sight = sight
            self.redraw()
        if sight.busy != was_busy:
            self.refresh_bindings()

    @property
    def prompt(self) -> str:
        return " /" if self._filter_aside is None else " find "

    def ask_for_search(self) -> None:
        if self._filter_aside is None:
            self._filter_aside, self.filter = self.filter, ""
            self.action_filter()

    def _end_search(self, typed: str | None) -> bool:
        if self._filter_aside is None:
            return False
        self.filter, self._filter_aside = self._filter_aside, None
        super().accept_filter()
        if typed is not None:
            self.search = typed.strip()
            self.redraw()
            self.post_message(self.Asked("search"))
        return True

    def accept_filter(self) -> None:
        if not self._end_search(self.filter):
            super().accept_filter()

    def action_clear_filter(self) -> None:
        """Esc takes back one thing at a time."""
        if self._end_search(None):
            return
        if self.typing or not (self.search or self.sight.busy) or (self.filter and not self.search):
            super().action_clear_filter()
            return
        self.search = ""
        self.post_message(self.Asked("cancel"))
        self.redraw()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return bool(self.filter or self.search or self.sight.busy) if action == "clear_filter" else True

    def filter_changed(self) -> None:
        if self._filter_aside is None:
            self.post_message(self.Asked("filter"))

    def text_to_copy(self) -> str:
        return self.sight.line.raw if self.sight.line else ""

    def action_copy_screen(self) -> None:
        if text := "\n".join(self.sight.lines[at].raw for at in dict.fromkeys(self._drawn)):
            self.post_message(self.Copied(text))

    def action_step(self, lines: int) -> None:
        self.post_message(self.Asked("step", lines))

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, len(set(self._drawn)) - 1))

    def action_shift(self, columns: int) -> None:
        longest = max((len(self.sight.lines[at].text) for at in self._drawn), default=0)
        self._shift = max(0, min(self._shift + columns, longest // _SHIFT * _SHIFT))
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_step(3 + (self._drawn[-1] - self.sight.cursor if self._drawn else 0))

    def on_mouse_scroll_up(self) -> None:
        self.action_step(-3 + (self._drawn[0] - self.sight.cursor if self._drawn else 0))

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._drawn):
            self.action_step(self._drawn[event.y] - self.sight.cursor)
            if event.chain == 2:
                self.post_message(self.Asked("explain"))

    def on_focus(self) -> None:
        self.redraw()

    def leave_filter(self) -> None:
        if not self._end_search(None):
            super().leave_filter()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        sight, below = self.sight, self._status(width)
        room = max(1, height - len(below))
        self._drawn = []
        if not sight.lines:
            text = "No line matches." if self.filter and self._filter_aside is None else self.empty
            said = wrap([("Looking…" if sight.busy else text, Tone.MUTED)], width - 2)
            drawn = [Line([(" ", Tone.PLAIN), *spans]) for spans in said][:room]
            return [*drawn, *[Line()] * (room - len(drawn)), *below]
        near = sight.lines[max(0, sight.cursor - 200) : sight.cursor + 200]
        label_width = max(width_of(self.labels.get(log, "")) for log in {line.log for line in near})
        words = [word for word in f"{self.filter} {self.search}".split() if not word.startswith("!")]
        style = RowStyle(width, self.labels, min(label_width, width // 4), self.wrapped, self._shift, words)
        top = self._choose_top(style, room)
        self._top = sight.lines[top]
        behind = Tone.CURSOR if self.has_focus or self.typing else None if sight.following else Tone.RESTING
        drawn: list[Line] = []
        for at in range(top, min(len(sight.lines), top + room)):
            rows = rows_of(sight.lines[at], style)[: room - len(drawn)]
            drawn += (Line(row, behind if at == sight.cursor else None) for row in rows)
            self._drawn += [at] * len(rows)
        return [*drawn, *[Line()] * (room - len(drawn)), *below]

    def _choose_top(self, style: RowStyle, room: int) -> int:
        """The lines stand still while the cursor moves among them; after a jump it is in the middle."""
        lines, cursor = self.sight.lines, self.sight.cursor

        def top_for(bottom: int, rows: int) -> int:
            for at in range(bottom, -1, -1):
                rows -= len(rows_of(lines[at], style)) if style.wrapped else 1
                if rows < 0:
                    return min(bottom, at + 1)
            return 0

        old = self._top and (self._top.log, self._top.position)
        near = range(max(0, cursor - 2 * room), min(len(lines), cursor + room + 1))
        top = next((at for at in near if (lines[at].log, lines[at].position) == old), None)
        top = top_for(cursor, room // 2 + 1) if top is None else top
        if len(lines) - cursor < room:
            top = min(top, top_for(len(lines) - 1, room))
        return max(min(top, cursor), top_for(cursor, room))

    def _status(self, width: int) -> list[Line]:
        left: list[Span] = [(self.prompt, Tone.KEY)] if self.typing else []
        if self.filter and not self.typing:
            left += [(" /", Tone.KEY), (self.filter[-width // 2 :], Tone.STRONG)]
        if self.search and not self.typing:
            left += [(" find ", Tone.KEY), (self.search[-width // 2 :], Tone.STRONG)]
        sight = self.sight
        trouble: list[Line] = []
        if sight.trouble and (sight.cursor < self.size.height or not sight.at_start):
            said = wrap([(f"More cannot be read: {sight.trouble}", Tone.WARNING)], width - 2)
            trouble = [Line([(" ", Tone.PLAIN), *spans]) for spans in said][: max(1, self.size.height // 2)]
        return [*trouble, Line(left)] if left else trouble
