"""The lines of a table."""

from collections.abc import Sequence
from typing import TypeVar

from ...themes.tones import Tone
from .columns import GAP, Column
from .spans import Span, fit, highlight, spans_of

T = TypeVar("T")
_GAP: Span = (" " * GAP, Tone.PLAIN)


def heading_spans(fitted: Sequence[tuple[Column[T], int]], sorted_by: str | None, descending: bool) -> list[Span]:
    spans: list[Span] = []
    for column, width in fitted:
        heading: Span = (column.heading, Tone.HEADING)
        if column.name == sorted_by:
            heading = (column.heading[: width - 1] + ("▼" if descending else "▲"), Tone.KEY)
        spans += [_GAP, *fit([heading], width, column.right)]
    return spans


def row_spans(fitted: Sequence[tuple[Column[T], int]], row: T, guide: str, words: Sequence[str]) -> Sequence[Span]:
    spans: list[Span] = []
    for column, width in fitted:
        cell = column.cell(row)
        if guide and column.tree:
            stem, handle = guide[:-1][-(width // 2) :], guide[-1]
            is_nested_leaf = handle == " " and stem != ""
            if not is_nested_leaf:
                handle += " "
            cell = [(stem, Tone.FAINT), (handle, Tone.MUTED), *spans_of(cell)]
        spans.append(_GAP)
        spans += fit(cell, width, column.right)
    return highlight(spans, words)


def column_at(fitted: Sequence[tuple[Column[T], int]], x: int) -> tuple[Column[T], int] | None:
    """The column under a click, and how far into it."""
    for column, width in fitted:
        if x < width + GAP:
            return column, x - GAP
        x -= width + GAP
    return None
