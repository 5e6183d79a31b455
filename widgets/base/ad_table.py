"""A table whose rows stand for ClassAds, so that its filter and its columns may be ClassAd expressions.

The table only says what it wants evaluated. HTCondor's tools do that, and the results come back through `take`.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ...themes.tones import Tone
from .columns import Column
from .lines import Line
from .outline import Order
from .spans import Cell, toned
from .table import Table

T = TypeVar("T")

_COMPARISON = re.compile(r"""[\w)"\]] *(==|!=|=[?!]=|&&|\|\||[<>]=?)|\w +(is|isnt) +undefined\b""")
_CALL = re.compile(r"!?[A-Za-z]+\(.*\)")
_OWN_COLUMN = re.compile(r"[a-z-]*")
_WIDEST = 30


def expression_in(typed: str) -> str | None:
    """None for plain words. A leading `=` makes anything an expression, such as a bare attribute."""
    typed = typed.strip()
    if typed.startswith("="):
        return typed[1:].strip()
    return typed if _COMPARISON.search(typed) or _CALL.fullmatch(typed) else None


def is_expression_column(name: str) -> bool:
    """Our own columns are named in lower case, and a mistake in one of those should be told."""
    return not _OWN_COLUMN.fullmatch(name)


class Evaluated(Struct, frozen=True, eq=False):
    """By each ad's key."""

    matching: Set[Hashable] | None = None  # None: the filter has no answer
    values: Mapping[str, Mapping[Hashable, object]] = field(default_factory=dict[str, Mapping[Hashable, object]])
    trouble: str = ""


class AdTable(Table[T]):
    on_wanting: Callable[[], None] | None = None  # its `constraint` or its `expressions` have changed
    constraint: str | None = None
    expressions: Sequence[str] = ()
    evaluated = Evaluated()

    def ad_key(self, row: T) -> Hashable:
        """None for a row that is no ad."""
        raise NotImplementedError

    def value_of(self, expression: str, row: T) -> object:
        return self.evaluated.values.get(expression, {}).get(self.ad_key(row))

    @property
    def words(self) -> list[str]:
        return super().words if expression_in(self.filter) is None else []

    def take(self, evaluated: Evaluated) -> None:
        self.evaluated = evaluated
        for expression, values in evaluated.values.items():
            self.make_room(expression, map(_shown, set(values.values())), _WIDEST)
        self.set_rows(self._roots)

    def only(self) -> Callable[[T], bool] | None:
        """No row passes an expression that has not been answered, so that nothing else is acted on in its name."""
        if expression_in(self.filter) is None:
            return None
        matching = self.evaluated.matching if self._is_asked else None
        return lambda row: matching is not None and self.ad_key(row) in matching

    @property
    def _is_asked(self) -> bool:
        return self.constraint is not None and self.constraint == expression_in(self.filter)

    def order(self) -> Order[T]:
        return replace(super().order(), only=self.only())

    def accept_filter(self) -> None:
        """A daemon is not asked at each key."""
        super().accept_filter()
        self._want(expression_in(self.filter) or None)
        super().filter_changed()

    def filter_changed(self) -> None:
        if not self._is_asked:
            self._want(None)
        super().filter_changed()

    def _want(self, constraint: str | None) -> None:
        if constraint != self.constraint:
            self.constraint, self.evaluated = constraint, Evaluated(values=self.evaluated.values)
            self._say_what_is_wanted()

    def choose_columns(self, names: Sequence[str]) -> None:
        own = [column for column in self.all_columns if column.name not in self.expressions]
        self.expressions = [name for name in dict.fromkeys(names) if not any(name == each.name for each in own)]
        self.all_columns = [*own, *map(self._column, self.expressions)]
        super().choose_columns(names)

    def toggle_column(self, expression: str) -> None:
        """Adds it after the others, or takes it away."""
        shows_all = self.columns is self.all_columns
        names = [column.name for column in self.columns]
        if expression in names:
            names.remove(expression)
        else:
            names.append(expression)
        self.choose_columns(names)
        if shows_all and len(self.columns) == len(self.all_columns):
            self.columns = self.all_columns
        self._say_what_is_wanted()

    def _say_what_is_wanted(self) -> None:
        if self.on_wanting:
            self.on_wanting()

    def _column(self, expression: str) -> Column[T]:
        def value(row: T) -> object:
            return self.value_of(expression, row)

        def cell(row: T) -> Cell:
            return toned(_shown(value(row)), Tone.INFO)

        width = min(_WIDEST, len(expression) + 1)
        return Column[T](expression, width, cell, lambda row: _sort_key(value(row)), title=expression)

    def _note(self) -> Cell:
        if self.evaluated.trouble:
            return toned(self.evaluated.trouble, Tone.WARNING)
        if expression_in(self.filter) is None:
            return ""
        if not self._is_asked:
            return toned("A ClassAd expression: Enter has HTCondor evaluate it.", Tone.MUTED)
        return toned("Asking HTCondor…", Tone.MUTED) if self.evaluated.matching is None else ""

    def draw(self, width: int, height: int) -> Sequence[Line]:
        note = self._note()
        if not note or height < 3:
            return super().draw(width, height)
        lines = list(super().draw(width, height - 1))
        said = Line([(" ", Tone.PLAIN), *(toned(note, Tone.PLAIN) if isinstance(note, str) else note)])
        is_unanswered = expression_in(self.filter) is not None and not self.rows
        if is_unanswered:
            return [said, Line(), *lines[1:]]  # in place of "Nothing matches."
        return [*lines[:-1], said, lines[-1]] if self.filter or self.typing else [*lines, said]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
    return "" if value is None else str(value)


def _sort_key(value: object) -> Any:
    """Numbers before text, since an attribute's type may differ from ad to ad."""
    if value is None:
        return None
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))
