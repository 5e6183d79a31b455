"""The line that a filter is typed in. It lies over its table, to which the keys that move a cursor still bubble."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input


class FilterInput(Input):
    DEFAULT_CSS = """
    FilterInput, FilterInput:focus { background: transparent; background-tint: transparent; text-style: bold; }
    FilterInput > .input--cursor { color: $foreground; background: transparent; text-style: reverse; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Clear filter")]

    class Escaped(Message):
        """The user pressed Esc while typing."""

    def __init__(self) -> None:
        # A paste may hold control characters, which must not reach the terminal.
        super().__init__(restrict=r"[^\x00-\x1f\x7f-\x9f]*", max_length=500, select_on_focus=False, compact=True)
        self.cursor_blink = False

    def action_cancel(self) -> None:
        self.post_message(self.Escaped())
