"""Where each machine's cell and each group's label stands on the map."""

from bisect import bisect_right
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from rich.cells import cell_len

_WIDEST_LABEL = 26
_BETWEEN_GROUPS = 2


class CellGroup(NamedTuple):
    label: str
    cells: int


class CellRun(NamedTuple):
    """Neighbouring cells of one group on one line."""

    x: int  # where the room for its label begins
    y: int
    label: str  # empty on a group's later lines
    first: int  # its first machine's place among all
    cells: int


class Grid:
    """Each group is a block of cells with its label on the left. Blocks stand side by side if the height is short."""

    def __init__(self, groups: Sequence[CellGroup], width: int, height: int, cell_width: int) -> None:
        self.cell_width = cell_width
        self._width = width
        longest = max(cell_len(group.label) for group in groups)
        self.label_width = min(longest + 1, _WIDEST_LABEL, width // 3) if longest else 0
        self.lines: list[list[CellRun]] = []
        self._runs: list[CellRun] = []  # in the order of their machines
        self._place(groups, self._blocks_abreast(groups, height))

    def _cells_a_line(self, abreast: int) -> int:
        block = (self._width + _BETWEEN_GROUPS) // abreast - _BETWEEN_GROUPS
        return max(1, (block - self.label_width) // self.cell_width)

    def _blocks_abreast(self, groups: Sequence[CellGroup], height: int) -> int:
        """The fewest blocks side by side with which all fit, or else as many as take the fewest lines."""
        sizes = [group.cells for group in groups]

        def lines_needed(abreast: int) -> int:
            per_line = self._cells_a_line(abreast)
            largest = (max(sizes[start : start + abreast]) for start in range(0, len(sizes), abreast))
            return max(height, sum(ceil(cells / per_line) for cells in largest))

        most = min(len(groups), self._width // (self.label_width + self.cell_width + _BETWEEN_GROUPS))
        return min(range(1, most + 1), key=lines_needed, default=1)

    def _place(self, groups: Sequence[CellGroup], abreast: int) -> None:
        per_line, block = self._cells_a_line(abreast), (self._width + _BETWEEN_GROUPS) // abreast
        first = top = 0
        for place, (label, cells) in enumerate(groups):
            column = place % abreast
            if column == 0:
                top = len(self.lines)
            for y, start in enumerate(range(0, cells, per_line), top):
                if y == len(self.lines):
                    self.lines.append([])
                run = CellRun(column * block, y, "" if start else label, first + start, min(per_line, cells - start))
                self.lines[y].append(run)
                self._runs.append(run)
            first += cells

    def position(self, index: int) -> tuple[int, int]:
        """The column and the line of that machine's cell."""
        run = self._runs[bisect_right(self._runs, index, key=lambda run: run.first) - 1]
        return run.x + self.label_width + (index - run.first) * self.cell_width, run.y

    def _cells_on(self, y: int) -> dict[int, int]:
        """The machines on that line, by the column in which each one's cell begins."""
        return {
            run.x + self.label_width + place * self.cell_width: run.first + place
            for run in self.lines[y]
            for place in range(run.cells)
        }

    def moved(self, index: int, lines: int) -> int:
        """The cell that is nearest to that many lines below this one. Past an edge, it is the first or the last."""
        x, y = self.position(index)
        if y + lines < 0:
            return 0
        if y + lines >= len(self.lines):
            return self._runs[-1].first + self._runs[-1].cells - 1
        there = self._cells_on(y + lines)
        return there[min(there, key=lambda begins: abs(begins - x))]

    def cell_at(self, x: int, y: int) -> int | None:
        if not 0 <= y < len(self.lines):
            return None
        return next((index for begins, index in self._cells_on(y).items() if 0 <= x - begins < self.cell_width), None)
