"""Names and values, such as a ClassAd's, with the chosen value in full below."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from textual.widget import Widget

from ...themes.tones import Tone
from .columns import Column
from .outline import Shape
from .page import Page, Paragraph
from .spans import Cell, text_of, toned
from .table import Table


class Fact(NamedTuple):
    name: str
    value: Cell
    parts: Sequence["Fact"] = ()
    group: str = ""  # tells apart facts of one name


def classad_value(text: str) -> Cell:
    if text.startswith('"'):
        return toned(text, Tone.GOOD)
    if text.lower() in ("true", "false", "undefined", "error"):
        return toned(text, Tone.JOB)
    return toned(text, Tone.INFO) if text.lstrip("-")[:1].isdigit() and " " not in text else text


def _key(fact: Fact) -> Hashable:
    return fact.group, fact.name


def _in_full(fact: Fact) -> str:
    return f"{fact.name} = {text_of(fact.value)}"


class FactTable(Table[Fact]):
    opens = False

    def text_to_copy(self) -> str:
        return _in_full(self.current) if self.current else ""


class FactsView(Widget):
    DEFAULT_CSS = "FactsView { height: 1fr; .detail { height: 25%; min-height: 3; } }"

    def __init__(self, tree: bool = False) -> None:
        columns = [
            Column[Fact]("name", 18, lambda f: toned(f.name, Tone.ACCENT), grow=1, most=20 if tree else 44, tree=True),
            Column[Fact]("value", 20, lambda fact: fact.value, grow=2),
        ]
        shape = Shape[Fact](_key, _in_full, (lambda fact: fact.parts) if tree else None)
        self.table = FactTable(columns, shape, headings=False, empty=toned("Asking…", Tone.MUTED))
        self.detail = Page()
        self.detail.can_focus = False
        self.detail.add_class("detail")
        super().__init__(self.table, self.detail)

    def show(self, facts: Sequence[Fact]) -> None:
        self.table.empty = toned("Nothing to show.", Tone.MUTED)
        self.table.set_rows(facts)
        self._describe(rewind=False)

    def on_table_changed(self) -> None:
        self._describe(rewind=True)

    def _describe(self, rewind: bool) -> None:
        fact = self.table.current
        self.detail.show([Paragraph(fact.value)] if fact else [], rewind)
