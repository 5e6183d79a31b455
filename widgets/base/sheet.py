"""A full screen with a title and tabs, which Esc closes."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from ...themes.tones import Tone
from .dialog import Overlay
from .key_bar import KeyBar
from .lines import Line, Lines
from .notice import Notice
from .pane import first_focusable
from .spans import Cell
from .tab_bar import TabBar


class Heading(Lines):
    DEFAULT_CSS = "Heading { height: 1; background: $panel; }"

    def __init__(self, text: Cell) -> None:
        super().__init__()
        self.text = text

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if isinstance(self.text, str):
            return [Line([(" ", Tone.PLAIN), (self.text, Tone.STRONG)])]
        return [Line([(" ", Tone.PLAIN), *self.text])]


class Sheet(Overlay[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", id="sheet.back"),
        Binding("tab", "turn(1)", "Next tab", id="sheet.next-tab"),
        Binding("shift+tab", "turn(-1)", "Previous tab", show=False, id="sheet.previous-tab"),
        *(Binding(str(number), f"tab({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self, title: Cell, tabs: Mapping[str, Widget]) -> None:
        super().__init__()
        self.heading = Heading(title)
        self.tabs = tabs
        self._bar = TabBar()
        self.status = Notice()

    @property
    def tab(self) -> str:
        return list(self.tabs)[self._bar.current]

    def compose(self) -> ComposeResult:
        self._bar.display = len(self.tabs) > 1
        yield from (self.heading, self._bar, self.status, *self.tabs.values(), KeyBar())

    def on_mount(self) -> None:
        self.action_tab(0)

    def tab_shown(self, name: str) -> None:
        """Called when a tab comes into view. A subclass can fill the tab then."""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "turn" or len(self.tabs) > 1

    def action_turn(self, direction: int) -> None:
        self.action_tab((self._bar.current + direction) % len(self.tabs))

    def action_tab(self, index: int) -> None:
        if index >= len(self.tabs):
            return
        self._bar.show((f"{number} {name}" for number, name in enumerate(self.tabs, 1)), index)
        for name, widget in self.tabs.items():
            widget.display = name == self.tab
        self.set_focus(first_focusable(self.tabs[self.tab]), False)
        self.tab_shown(self.tab)

    def on_tab_bar_clicked(self, event: TabBar.Clicked) -> None:
        self.action_tab(event.index)
