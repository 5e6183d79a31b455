"""Names and values, such as a ClassAd's, with the chosen value in full below."""

from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from textual.widget import Widget

from ...themes.tones import Tone
from .columns import Column
from .outline import Shape
from .page import Page, Paragraph
from .spans import Cell, text_of, toned
from .table import Table


class FactRow(NamedTuple):
    name: str
    value: Cell
    parts: Sequence["FactRow"] = ()
    group: str = ""  # tells apart facts of one name


def classad_value(text: str) -> Cell:
    if text.startswith('"'):
        return toned(text, Tone.GOOD)
    if text.lower() in ("true", "false", "undefined", "error"):
        return toned(text, Tone.JOB)
    if text.lstrip("-")[:1].isdigit() and " " not in text:
        return toned(text, Tone.INFO)
    return text


def _key(fact: FactRow) -> Hashable:
    return fact.group, fact.name


def _in_full(fact: FactRow) -> str:
    return f"{fact.name} = {text_of(fact.value)}"


class FactTable(Table[FactRow]):
    opens = False

    def text_to_copy(self) -> str:
        return _in_full(self.current) if self.current else ""


class FactsView(Widget):
    DEFAULT_CSS = "FactsView { height: 1fr; .detail { height: 25%; min-height: 3; } }"

    def __init__(self, tree: bool = False) -> None:
        most = 20 if tree else 44
        columns = [
            Column[FactRow]("name", 18, lambda fact: toned(fact.name, Tone.ACCENT), grow=1, most=most, tree=True),
            Column[FactRow]("value", 20, lambda fact: fact.value, grow=2),
        ]
        shape = Shape[FactRow](_key, _in_full, attrgetter("parts") if tree else None)
        self.table = FactTable(columns, shape, headings=False, empty=toned("Asking…", Tone.MUTED))
        self.detail = Page()
        self.detail.can_focus = False
        self.detail.add_class("detail")
        super().__init__(self.table, self.detail)

    def show(self, facts: Sequence[FactRow]) -> None:
        self.table.empty = toned("Nothing to show.", Tone.MUTED)
        self.table.set_rows(facts)
        self._describe(rewind=False)

    def on_table_current_changed(self) -> None:
        self._describe(rewind=True)

    def _describe(self, rewind: bool) -> None:
        fact = self.table.current
        self.detail.show([Paragraph(fact.value)] if fact else [], rewind)
