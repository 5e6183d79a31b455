"""The log pane: draws the lines around the cursor, and says what the user asks for."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from ...model.logbook import LogId, LogLine, LogWindow
from ...themes.tones import Tone
from ..base.lines import Line
from ..base.searchable import Searchable
from ..base.spans import Span, width_of, wrap
from .rows import RowStyle, rows_of

_SHIFT = 24


class LogRequest(Enum):
    STEP = auto()  # move the cursor by some lines
    FILTER = auto()  # apply the new filter
    SEARCH = auto()  # find the new search's words
    EXPLAIN = auto()  # explain the cursor's line
    CANCEL = auto()  # stop a long search


class LogPane(Searchable):
    DEFAULT_CSS = "LogPane { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", f"shift({_SHIFT})", "Scroll right", show=False, id="log.right"),
        Binding("left", f"shift(-{_SHIFT})", "Scroll left", show=False, id="log.left"),
        Binding("Y", "copy_screen", "Copy the lines in sight", show=False, id="log.copy-screen"),
    ]

    class Requested(Message):
        """The user wants something that only the owner of the logs can do."""

        def __init__(self, what: LogRequest, lines: int = 0) -> None:
            super().__init__()
            self.what = what
            self.lines = lines

    def __init__(self) -> None:
        super().__init__(id="log")
        self.window = LogWindow()
        self.labels: Mapping[LogId, str] = {}
        self.empty = ""
        self.wrapped = False
        self.search = ""
        self._filter_aside: str | None = None  # holds the filter while a search is being typed in its place
        self._shift = 0
        self._top: LogLine | None = None
        self._drawn: list[int] = []  # for each row, its line's index

    def show(self, window: LogWindow) -> None:
        was_busy = self.window.busy
        if window != self.window:
            self.window = window
            self.redraw()
        if window.busy != was_busy:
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
            self.post_message(self.Requested(LogRequest.SEARCH))
        return True

    def accept_filter(self) -> None:
        if not self._end_search(self.filter):
            super().accept_filter()

    def action_clear_filter(self) -> None:
        """Esc takes back one thing at a time."""
        if self._end_search(None):
            return
        if not self._has_search_to_cancel():
            super().action_clear_filter()
            return
        self.search = ""
        self.post_message(self.Requested(LogRequest.CANCEL))
        self.redraw()
        self.refresh_bindings()

    def _has_search_to_cancel(self) -> bool:
        if self.typing:
            return False
        if self.search:
            return True
        return self.window.busy and not self.filter

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "clear_filter":
            return bool(self.filter or self.search or self.window.busy)
        return True

    def filter_changed(self) -> None:
        if self._filter_aside is None:
            self.post_message(self.Requested(LogRequest.FILTER))

    def text_to_copy(self) -> str:
        return self.window.line.raw if self.window.line else ""

    def action_copy_screen(self) -> None:
        if text := "\n".join(self.window.lines[at].raw for at in dict.fromkeys(self._drawn)):
            self.post_message(self.Copied(text))

    def action_step(self, lines: int) -> None:
        self.post_message(self.Requested(LogRequest.STEP, lines))

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, len(set(self._drawn)) - 1))

    def action_shift(self, columns: int) -> None:
        longest = max((len(self.window.lines[at].text) for at in self._drawn), default=0)
        self._shift = max(0, min(self._shift + columns, longest // _SHIFT * _SHIFT))
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        lines = 3
        if self._drawn:
            lines += self._drawn[-1] - self.window.cursor
        self.action_step(lines)

    def on_mouse_scroll_up(self) -> None:
        lines = -3
        if self._drawn:
            lines += self._drawn[0] - self.window.cursor
        self.action_step(lines)

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._drawn):
            self.action_step(self._drawn[event.y] - self.window.cursor)
            if event.chain == 2:
                self.post_message(self.Requested(LogRequest.EXPLAIN))

    def on_focus(self) -> None:
        self.redraw()

    def leave_filter(self) -> None:
        if not self._end_search(None):
            super().leave_filter()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        window, below = self.window, self._status(width)
        room = max(1, height - len(below))
        self._drawn = []
        if not window.lines:
            said = wrap([(self._why_empty(), Tone.MUTED)], width - 2)
            drawn = [Line([(" ", Tone.PLAIN), *spans]) for spans in said][:room]
            return [*drawn, *[Line()] * (room - len(drawn)), *below]
        near = window.lines[max(0, window.cursor - 200) : window.cursor + 200]
        label_width = max(width_of(self.labels.get(log, "")) for log in {line.log for line in near})
        words = [word for word in f"{self.filter} {self.search}".split() if not word.startswith("!")]
        style = RowStyle(width, self.labels, min(label_width, width // 4), self.wrapped, self._shift, words)
        top = self._choose_top(style, room)
        self._top = window.lines[top]
        behind = self._cursor_tone()
        drawn: list[Line] = []
        for at in range(top, min(len(window.lines), top + room)):
            rows = rows_of(window.lines[at], style)[: room - len(drawn)]
            drawn += (Line(row, behind if at == window.cursor else None) for row in rows)
            self._drawn += [at] * len(rows)
        return [*drawn, *[Line()] * (room - len(drawn)), *below]

    def _why_empty(self) -> str:
        if self.window.busy:
            return "Looking…"
        if self.filter and self._filter_aside is None:
            return "No line matches."
        return self.empty

    def _cursor_tone(self) -> Tone | None:
        if self.has_focus or self.typing:
            return Tone.CURSOR
        if self.window.following:
            return None
        return Tone.RESTING

    def _choose_top(self, style: RowStyle, room: int) -> int:
        """The index of the top line. Lines stand still while the cursor moves among them; a jump centres it."""
        lines, cursor = self.window.lines, self.window.cursor

        def top_for(bottom: int, rows: int) -> int:
            for at in range(bottom, -1, -1):
                rows -= len(rows_of(lines[at], style)) if style.wrapped else 1
                if rows < 0:
                    return min(bottom, at + 1)
            return 0

        top = None
        if old := self._top:
            near = range(max(0, cursor - 2 * room), min(len(lines), cursor + room + 1))
            top = next((at for at in near if (lines[at].log, lines[at].position) == (old.log, old.position)), None)
        if top is None:
            top = top_for(cursor, room // 2 + 1)
        if len(lines) - cursor < room:
            top = min(top, top_for(len(lines) - 1, room))
        return max(min(top, cursor), top_for(cursor, room))

    def _status(self, width: int) -> list[Line]:
        left: list[Span] = []
        if self.typing:
            left.append((self.prompt, Tone.KEY))
        else:
            for prompt, text in ((" /", self.filter), (" find ", self.search)):
                if text:
                    left += [(prompt, Tone.KEY), (text[-width // 2 :], Tone.STRONG)]
        window = self.window
        trouble: list[Line] = []
        if window.trouble and (window.cursor < self.size.height or not window.at_start):
            said = wrap([(f"More cannot be read: {window.trouble}", Tone.WARNING)], width - 2)
            trouble = [Line([(" ", Tone.PLAIN), *spans]) for spans in said][: max(1, self.size.height // 2)]
        return [*trouble, Line(left)] if left else trouble
