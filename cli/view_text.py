"""A table as plain lines, in which nothing is cut."""

from collections.abc import Sequence
from typing import Any

from ..model.text import printable
from ..widgets.base.columns import Column
from ..widgets.base.spans import fit, text_of, width_of
from ..widgets.base.table import Table

_BAR = "━─╍ "  # what gauges are drawn with; without their colours they say little


def cell_text(column: Column[Any], row: object) -> str:
    text = " ".join(text_of(column.cell(row)).split())
    return text if text.strip(_BAR) else ""


def as_lines(table: Table[Any]) -> list[str]:
    """The headings and the rows. A column that is empty in every row is left out, unless it was chosen."""
    if not table.rows:
        return []
    laid_out: list[Sequence[str]] = []
    for column in table.wanted_columns():
        cells = [printable(cell_text(column, row)) for row in table.rows]
        if not any(cells) and table.columns is table.all_columns:
            continue
        if column.tree:
            cells = ["  " * depth + cell for depth, cell in zip(table.depths, cells, strict=True)]
        cells.insert(0, printable(column.heading))
        width = max(map(width_of, cells))
        laid_out.append([text_of(fit(cell, width, column.right)) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*laid_out, strict=True)]
