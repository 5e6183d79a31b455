"""A table whose rows stand for ClassAds, so that its filter and its columns may be ClassAd expressions.

The table only says what it wants evaluated. HTCondor's tools do that, and the results come back through `take`.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ...themes.tones import Tone
from .columns import Column
from .lines import Line
from .outline import Order
from .spans import Cell, spans_of, toned
from .table import Table

T = TypeVar("T")

_COMPARISON = re.compile(r"""[\w)"\]] *(==|!=|=[?!]=|&&|\|\||[<>]=?)|\w +(is|isnt) +undefined\b""")
_CALL = re.compile(r"!?[A-Za-z]+\(.*\)")
_OWN_COLUMN = re.compile(r"[a-z-]*")
_WIDEST = 30


def expression_in(typed: str) -> str | None:
    """The ClassAd expression in a filter, or None if it is plain words.

    A leading `=` makes anything an expression, such as a bare attribute.
    """
    typed = typed.strip()
    if typed.startswith("="):
        return typed[1:].strip()
    if _COMPARISON.search(typed) or _CALL.fullmatch(typed):
        return typed
    return None


def is_expression_column(name: str) -> bool:
    """True unless the name is in lower case. Such a name is one of our own columns, or a misspelling of one."""
    return not _OWN_COLUMN.fullmatch(name)


class Evaluated(Struct, frozen=True, eq=False):
    """HTCondor's results for a table's filter and expression columns, by each ad's key."""

    matching: Set[Hashable] | None = None  # None: the filter has no answer
    values: Mapping[str, Mapping[Hashable, object]] = field(default_factory=dict[str, Mapping[Hashable, object]])
    trouble: str = ""


class AdTable(Table[T]):
    on_wanting: Callable[[], None] | None = None  # called when `constraint` or `expressions` has changed
    constraint: str | None = None
    expressions: Sequence[str] = ()
    evaluated = Evaluated()

    def ad_key(self, row: T) -> Hashable:
        """The key of the row's ad, or None if the row is not an ad."""
        raise NotImplementedError

    def value_of(self, expression: str, row: T) -> object:
        return self.evaluated.values.get(expression, {}).get(self.ad_key(row))

    def shared_value(self, expression: str, keys: Iterable[Hashable]) -> object:
        """The value of those of the ads that have one, or the number of their values if they differ."""
        values = self.evaluated.values.get(expression, {})
        distinct = set(map(values.get, keys)) - {None}
        if len(distinct) > 1:
            return f"{len(distinct)} values"
        return next(iter(distinct), None)

    @property
    def words(self) -> list[str]:
        if expression_in(self.filter) is not None:
            return []
        return super().words

    def take(self, evaluated: Evaluated) -> None:
        self.evaluated = evaluated
        for expression, values in evaluated.values.items():
            self.make_room(expression, map(shown_value, set(values.values())), _WIDEST)
        self.set_rows(self._roots)

    def only(self) -> Callable[[T], bool] | None:
        """The test that rows must pass when the filter is an expression, or None when it is words.

        No row passes until HTCondor has answered, so that no action can reach a row that does not match.
        """
        if expression_in(self.filter) is None:
            return None
        matching = self.evaluated.matching if self._is_asked else None
        return lambda row: matching is not None and self.ad_key(row) in matching

    @property
    def _is_asked(self) -> bool:
        return self.constraint is not None and self.constraint == expression_in(self.filter)

    @property
    def awaits_rows(self) -> bool:
        return super().awaits_rows or (self._is_asked and self.evaluated.matching is None)

    @property
    def lack_of_values(self) -> str:
        """Why the filter or an expression column has no values, or "" if all have."""
        if self.evaluated.trouble:
            return self.evaluated.trouble
        if expression_in(self.filter) is not None and self.evaluated.matching is None:
            return "HTCondor did not evaluate the filter"
        return ""

    def order(self) -> Order[T]:
        return replace(super().order(), only=self.only())

    def accept_filter(self) -> None:
        """Sends an expression to HTCondor only on Enter, so that a daemon is not asked at each key."""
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
        """Adds a column for the expression after the others, or removes the one that is there."""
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
            return toned(shown_value(value(row)), Tone.INFO)

        width = min(_WIDEST, len(expression) + 1)
        return Column[T](expression, width, cell, lambda row: _sort_key(value(row)), title=expression)

    def _note(self) -> Cell:
        if self.evaluated.trouble:
            return toned(self.evaluated.trouble, Tone.WARNING)
        if expression_in(self.filter) is None:
            return ""
        if not self._is_asked:
            return toned("A ClassAd expression: Enter has HTCondor evaluate it.", Tone.MUTED)
        if self.evaluated.matching is None:
            return toned("Asking HTCondor…", Tone.MUTED)
        return ""

    def draw(self, width: int, height: int) -> Sequence[Line]:
        note = self._note()
        if not note or height < 3:
            return super().draw(width, height)
        lines = list(super().draw(width, height - 1))
        said = Line([(" ", Tone.PLAIN), *spans_of(note)])
        is_unanswered = expression_in(self.filter) is not None and not self.rows
        if is_unanswered:
            return [said, Line(), *lines[1:]]  # in place of "Nothing matches."
        if self.shows_filter:
            return [*lines[:-1], said, lines[-1]]
        return [*lines, said]


def shown_value(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
    return str(value)


def _sort_key(value: object) -> Any:
    """Puts numbers before text, since an attribute's type may differ from ad to ad."""
    if value is None:
        return None
    if isinstance(value, int | float):
        return 0, value, ""
    return 1, 0, str(value)
