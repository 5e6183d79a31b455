"""A table's columns, and which of them fit a width."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from .spans import Cell

T = TypeVar("T")
GAP = 1


class Column(Struct, Generic[T], frozen=True):
    name: str  # its name in the configuration; in capitals, it is the heading
    width: int  # the least width
    cell: Callable[[T], Cell]  # called only for rows in view
    sort: Callable[[T], Any] | None = None  # values of one comparable type, or None, which sorts last
    priority: int = 0  # the column with the highest is dropped first; one with 0 is never dropped
    grow: int = 0  # its share of the width left over
    most: int = 10_000  # the greatest width that it grows to
    right: bool = False  # a number: aligned right, and sorted largest first
    tree: bool = False  # holds the tree's guides
    title: str | None = None

    @property
    def heading(self) -> str:
        return self.name.upper() if self.title is None else self.title


def fit_columns(columns: Sequence[Column[T]], width: int) -> list[tuple[Column[T], int]]:
    """The columns that fit, each with its width."""
    kept: set[str] = set()
    spare = width + GAP
    for column in sorted(columns, key=lambda column: column.priority):
        if column.priority == 0 or column.width + GAP <= spare:
            kept.add(column.name)
            spare -= column.width + GAP
    shown = [column for column in columns if column.name in kept]
    widths = {column.name: column.width for column in shown}
    growing = sorted((column for column in shown if column.grow), key=lambda column: column.most - column.width)
    shares = sum(column.grow for column in growing)
    for column in growing:
        extra = max(1 - column.width, min(max(0, column.most - column.width), spare * column.grow // shares))
        widths[column.name] += extra
        spare -= extra
        shares -= column.grow
    return [(column, widths[column.name]) for column in shown]
