"""Where each machine's cell and each group's label stands on the map."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

_WIDEST_LABEL = 26
_BETWEEN_GROUPS = 2


class Group(NamedTuple):
    label: str
    cells: int


class Run(NamedTuple):
    """Neighbouring cells of one group on one line."""

    x: int  # where the room for its label begins
    label: str  # empty on a group's later lines
    first: int  # its first machine's place among all
    cells: int


class Grid:
    """Each group begins a line, with its label on the left. Small groups stand side by side if the height is short."""

    def __init__(self, groups: Sequence[Group], width: int, height: int, cell_width: int) -> None:
        self.cell_width = cell_width
        longest = max((cell_len(group.label) for group in groups), default=0)
        self.label_width = min(longest + 1, _WIDEST_LABEL, width // 3) if longest else 0
        per_line = max(1, (width - self.label_width) // cell_width)
        block = self.label_width + cell_width * max((group.cells for group in groups), default=1) + _BETWEEN_GROUPS
        side_by_side = 1
        if len(groups) > height:
            side_by_side = max(1, (width + _BETWEEN_GROUPS) // block)
        self.lines: list[list[Run]] = []
        first = 0
        for place, (label, count) in enumerate(groups):
            column = place % side_by_side
            for start in range(0, count, per_line):
                if column == 0:
                    self.lines.append([])
                run = Run(column * block, "" if start else label, first + start, min(per_line, count - start))
                self.lines[-1].append(run)
            first += count
        self._firsts = [line[0].first for line in self.lines]

    def line_of(self, index: int) -> int:
        return max(0, bisect_right(self._firsts, index) - 1)

    def _xs(self, y: int) -> list[int]:
        """Where each cell of that line begins."""
        return [
            run.x + self.label_width + place * self.cell_width for run in self.lines[y] for place in range(run.cells)
        ]

    def moved(self, index: int, lines: int) -> int:
        """The cell that is nearest to that many lines below this one. Past an edge, it is the first or the last."""
        y = self.line_of(index)
        if y + lines < 0:
            return 0
        if y + lines >= len(self.lines):
            last = self.lines[-1][-1]
            return last.first + last.cells - 1
        x = self._xs(y)[index - self._firsts[y]]
        there = self._xs(y + lines)
        return self._firsts[y + lines] + min(bisect_left(there, x), len(there) - 1)

    def cell_at(self, x: int, y: int) -> int | None:
        if not 0 <= y < len(self.lines):
            return None
        for place, begins in enumerate(self._xs(y)):
            if begins <= x < begins + self.cell_width:
                return self._firsts[y] + place
        return None
