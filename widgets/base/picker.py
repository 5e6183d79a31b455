"""A dialog to choose one thing by typing part of its name."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from ...model.text import printable
from ...themes.tones import Tone
from .columns import Column
from .dialog import Popup
from .lines import Line
from .outline import Shape
from .spans import Cell, text_of, toned, width_of
from .table import Table

T = TypeVar("T")


class PickerOption(NamedTuple):
    label: str
    value: Any
    note: Cell = ""


def _note_cell(option: PickerOption) -> Cell:
    if isinstance(option.note, str):
        return toned(option.note, Tone.MUTED)
    return option.note


class _OptionTable(Table[PickerOption]):
    """The picker's list. Its filter is always being typed in, on the line where a table has its headings."""

    filter_edge = "top"

    def filter_lines(self, width: int, matches: int) -> list[Line]:
        return []

    def draw(self, width: int, height: int) -> Sequence[Line]:
        typed = super().filter_lines(width, len(self.rows)) or [Line()]
        return [*typed, *super().draw(width, height)[bool(self.rows) :]]

    def accept_filter(self) -> None:
        self.action_open()

    def action_clear_filter(self) -> None:
        self.screen.dismiss(None)

    def on_focus(self) -> None:
        self.action_filter()


class PickerDialog(Popup[T | None], Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", show=False)]

    def __init__(self, title: str, choices: Sequence[PickerOption]) -> None:
        super().__init__()
        notes = min(40, max((width_of(choice.note) for choice in choices), default=0))
        columns = [
            Column[PickerOption]("label", 10, lambda choice: choice.label, grow=1),
            Column[PickerOption]("note", notes, _note_cell, right=True),
        ]
        shape = Shape[PickerOption](id, lambda choice: f"{choice.label} {text_of(choice.note)}")
        self.table = _OptionTable(columns, shape, stay_on_top=True, empty="Nothing to choose from.")
        self.table.add_class("dialog")
        self.table.border_title = Content(printable(title))
        self.table.border_subtitle = "type to filter · enter chooses · esc cancels"
        self.table.styles.height = min(max(1, len(choices)), 17) + 3
        self._choices = choices

    def compose(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self.table.set_rows(self._choices)
        self.table.action_filter()

    def on_table_opened(self, event: Table.Opened) -> None:
        event.stop()
        if self.table.current:
            self.dismiss(self.table.current.value)
