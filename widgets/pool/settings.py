"""A machine's configuration, or what differs between machines."""

from collections.abc import Callable, Hashable

from ...model.names import short_host
from ...model.pool import ConfigEntry
from ...model.settings import Difference, Variant
from ...model.text import counted
from ...themes.tones import Tone
from ..base.columns import Column
from ..base.outline import Shape
from ..base.page import Page, Paragraph
from ..base.pane import Stack
from ..base.selection import Selection
from ..base.spans import Span, text_of, toned
from ..base.table import Table

Row = ConfigEntry | Difference | Variant
DEFAULT = "<Default>"


def _key(row: Row) -> Hashable:
    return (row.name, row.written) if isinstance(row, Variant) else row.name


def _hosts(variant: Variant, most: int = 2) -> str:
    if len(variant.hosts) > most:
        return counted(len(variant.hosts), "machine")
    return ", ".join(map(short_host, variant.hosts))


def _written(variant: Variant) -> str:
    if variant.written is None:
        return "the default"
    return variant.written or "empty"


def _name(row: Row) -> list[Span]:
    if isinstance(row, Variant):
        return toned(_hosts(row), Tone.STRONG)
    if isinstance(row, ConfigEntry) and row.where == DEFAULT:
        return toned(row.name, Tone.MUTED)
    return toned(row.name, Tone.ACCENT)


def _value(row: Row) -> list[Span]:
    if isinstance(row, Difference):
        odd, usual = row.variants[0], row.variants[-1]
        return [
            (f"{_hosts(odd)}: ", Tone.WARNING),
            (_written(odd), Tone.PLAIN),
            (f"; {_hosts(usual)}: {_written(usual)}", Tone.MUTED),
        ]
    value = _written(row) if isinstance(row, Variant) else row.value
    return toned(" ".join(value.split()), Tone.PLAIN)


def _place(row: Row) -> str:
    return row.variants[0].where if isinstance(row, Difference) else row.where


def _where(row: Row) -> list[Span]:
    place = _place(row)
    if place == DEFAULT:
        return toned("default", Tone.MUTED)
    return toned(place.rpartition("/")[2].replace(", line ", ":"), Tone.MUTED)


def _in_full(row: Row) -> list[Paragraph]:
    if isinstance(row, Difference):
        return [paragraph for variant in row.variants for paragraph in _in_full(variant)]
    if isinstance(row, Variant):
        return [
            Paragraph(
                [(f"{_hosts(row, 20)}: ", Tone.STRONG), (f"{_written(row)}  ", Tone.PLAIN), (row.where, Tone.MUTED)]
            )
        ]
    origin = "HTCondor's default" if row.where == DEFAULT else row.where
    if row.written != row.value:
        origin += f", written as {row.written}"
    return [Paragraph([(f"{row.name} = {row.value}  ", Tone.PLAIN), (origin, Tone.MUTED)])]


def _text(row: Row) -> str:
    return " ".join([row.name, *(text_of(paragraph.text) for paragraph in _in_full(row))])


class SettingsTable(Table[Row]):
    def __init__(self, on_open: Callable[[Row], None]) -> None:
        columns = [
            Column[Row]("setting", 16, _name, lambda row: row.name, grow=2, most=44, tree=True),
            Column[Row]("value", 16, _value, grow=3),
            Column[Row]("file", 12, _where, _place, 1, grow=1, most=36),
        ]
        shape = Shape[Row](
            key=_key,
            text=_text,
            children=lambda row: row.variants if isinstance(row, Difference) else (),
            folded=lambda _: True,
            subject=self._subject,
        )
        super().__init__(columns, shape, id="settings")
        self._on_open = on_open
        self.host: str | None = None  # whose settings the rows are; None for the differences between machines

    def _subject(self, row: Row) -> Selection:
        if isinstance(row, Difference):  # it stands for the machine that is the odd one out
            row = row.variants[0]
        if isinstance(row, Variant):
            return Selection(row.hosts[0])
        return Selection(self.host)

    def action_open(self) -> None:
        if self.current:
            self._on_open(self.current)

    def current_in_full(self) -> list[Paragraph]:
        return _in_full(self.current) if self.current else []

    def text_to_copy(self) -> str:
        return "\n".join(text_of(paragraph.text) for paragraph in self.current_in_full())


class SettingsPage(Stack):
    """The table, over the chosen row in full."""

    DEFAULT_CSS = "SettingsPage .detail { height: 25%; min-height: 3; max-height: 8; }"

    def __init__(self, on_open: Callable[[Row], None]) -> None:
        self.table = SettingsTable(on_open)
        self._detail = Page()
        self._detail.can_focus = False
        self._detail.add_class("detail")
        super().__init__(self.table, self._detail)

    def on_table_current_changed(self) -> None:
        self._detail.show(self.table.current_in_full(), rewind=True)
