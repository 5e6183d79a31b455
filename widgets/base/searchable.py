"""The base of scrolling widgets with a line to type a filter in."""

from typing import TYPE_CHECKING, ClassVar, Literal

from textual.binding import Binding, BindingType
from textual.message import Message

from ...themes.tones import Tone
from .lines import Line, Lines
from .spans import spread

if TYPE_CHECKING:
    from textual.widgets import Input

_COUNT_WIDTH = 15  # the width of `100,000 shown`


class Searchable(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "Down", show=False, id="move.down"),
        Binding("up,k", "step(-1)", "Up", show=False, id="move.up"),
        Binding("pagedown,ctrl+f", "page(1)", "Page down", show=False, id="move.page-down"),
        Binding("pageup,ctrl+b", "page(-1)", "Page up", show=False, id="move.page-up"),
        Binding("g,home", "step(-1000000000)", "Top", show=False, id="move.top"),
        Binding("G,end", "step(1000000000)", "Bottom", show=False, id="move.bottom"),
        Binding("slash", "filter", "Filter", id="table.filter", tooltip="Filter by names, or reason:word; no !word"),
        Binding("escape", "clear_filter", "Clear filter", id="table.clear-filter"),
        Binding("y", "copy", "Copy", show=False, id="table.copy", tooltip="Copy to the clipboard (OSC 52)"),
    ]

    filter_edge: Literal["top", "bottom"] = "bottom"

    class Copied(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Typing(Message):
        """The filter's line has come or gone."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.filter = ""
        self.typing = False
        self._input: Input | None = None

    @property
    def prompt(self) -> str:
        return " /"

    @property
    def filter_hint(self) -> str:
        """What stands in the filter's line while it is empty."""
        return ""

    @property
    def shows_filter(self) -> bool:
        """True if the filter's line is on screen: a filter is set, or is being typed."""
        return self.typing or bool(self.filter)

    @property
    def words(self) -> list[str]:
        return self.filter.lower().split()

    def filter_changed(self) -> None:
        raise NotImplementedError

    def action_step(self, lines: int) -> None:
        raise NotImplementedError

    def text_to_copy(self) -> str:
        raise NotImplementedError

    def set_filter(self, text: str) -> None:
        if text != self.filter:
            self.filter = text
            self.filter_changed()
        self.redraw()

    def filter_lines(self, width: int, matches: int) -> list[Line]:
        if not self.shows_filter:
            return []
        typed = [(self.prompt, Tone.KEY)]
        if not self.typing:  # otherwise the input draws the text
            typed.append((self.filter[-max(1, width - 20) :], Tone.STRONG))
        return [Line(spread(typed, [(f"{matches:,} shown ", Tone.MUTED)], width))]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {"clear_filter": self.shows_filter, "filter": not self.typing}.get(action, True)

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, self.size.height - 2))

    def action_filter(self) -> None:
        self._set_typing(True)

    def action_clear_filter(self) -> None:
        self.set_filter("")
        self._set_typing(False)

    def action_copy(self) -> None:
        if text := self.text_to_copy():
            self.post_message(self.Copied(text))

    def accept_filter(self) -> None:
        self._set_typing(False)

    def leave_filter(self) -> None:
        """Called when the keyboard has gone elsewhere while the filter was being typed."""
        self._set_typing(False)

    def _set_typing(self, typing: bool) -> None:
        self.typing = typing
        if typing:
            self.app.call_next(self._open_input)  # before the app takes the next key  # pyright: ignore[reportUnknownMemberType]
        elif self._input:
            if self._input.has_focus:
                self.screen.set_focus(self, scroll_visible=False)
            self._input.display = False
        self.redraw()
        self.refresh_bindings()
        self.post_message(self.Typing())

    async def _open_input(self) -> None:
        from .filter_input import FilterInput  # slow to import, and not needed for the first paint

        if not self.is_attached:
            return
        if self._input is None:
            self._input = FilterInput()
            await self.mount(self._input)
        line = self._input
        line.styles.dock = self.filter_edge
        line.styles.margin = (0, _COUNT_WIDTH, 0, len(self.prompt))
        line.placeholder = self.filter_hint
        line.display, line.value = self.typing, self.filter
        line.cursor_position = len(self.filter)
        if self.typing:
            self.screen.set_focus(line, scroll_visible=False)

    def on_input_changed(self, event: "Input.Changed") -> None:
        event.stop()
        if self.typing:
            self.set_filter(event.input.value)

    def on_input_submitted(self, event: "Input.Submitted") -> None:
        event.stop()
        self.accept_filter()

    def on_filter_input_escaped(self) -> None:
        self.action_clear_filter()

    def on_input_blurred(self, event: "Input.Blurred") -> None:
        event.stop()
        if self.typing and self.screen.focused not in (self, event.input, None):
            self.leave_filter()

    def on_focus(self) -> None:
        if not self.typing or self._input is None:
            return
        if self._input.display and self.screen.focused is self:
            self.screen.set_focus(self._input, scroll_visible=False)
