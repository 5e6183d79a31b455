"""The base of scrolling widgets with a line to type a filter in."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from ...themes.tones import Tone
from .lines import Line, Lines
from .spans import spread


class Searchable(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "Down", show=False, id="move.down"),
        Binding("up,k", "step(-1)", "Up", show=False, id="move.up"),
        Binding("pagedown,ctrl+f", "page(1)", "Page down", show=False, id="move.page-down"),
        Binding("pageup,ctrl+b", "page(-1)", "Page up", show=False, id="move.page-up"),
        Binding("g,home", "step(-1000000000)", "Top", show=False, id="move.top"),
        Binding("G,end", "step(1000000000)", "Bottom", show=False, id="move.bottom"),
        Binding("slash", "filter", "Filter", id="table.filter", tooltip="Filter: all of the words, and no !word"),
        Binding("escape", "clear_filter", "Clear filter", id="table.clear-filter"),
        Binding("y", "copy", "Copy", show=False, id="table.copy", tooltip="Copy to the clipboard (OSC 52)"),
    ]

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
        if not (self.typing or self.filter):
            return []
        typed = [(" /", Tone.KEY), (self.filter[-max(1, width - 20) :], Tone.STRONG)]
        caret = [(" ", Tone.BADGE)] if self.typing else []
        return [Line(spread(typed + caret, [(f"{matches:,} shown ", Tone.MUTED)], width))]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return {"clear_filter": bool(self.filter) or self.typing, "filter": not self.typing}.get(action, True)

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        return self.typing and character is not None and character.isprintable()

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

    def _set_typing(self, typing: bool) -> None:
        self.typing = typing
        self.redraw()
        self.refresh_bindings()
        self.post_message(self.Typing())

    def on_blur(self) -> None:
        self.typing = False
        self.redraw()

    def on_paste(self, event: events.Paste) -> None:
        if self.typing:
            self.set_filter(self.filter + " ".join(event.text[:500].split()))

    def on_key(self, event: events.Key) -> None:
        if not self.typing:
            return
        if event.is_printable and event.character:
            self.set_filter(self.filter + event.character)
        elif event.key == "backspace":
            self.set_filter(self.filter[:-1])
        elif event.key == "ctrl+w":
            self.set_filter("".join(self.filter.rstrip().rpartition(" ")[:2]))
        elif event.key == "ctrl+u":
            self.set_filter("")
        elif event.key == "enter":
            self.accept_filter()
        elif event.key == "escape":
            self.action_clear_filter()
        else:
            return
        event.stop()
        event.prevent_default()
