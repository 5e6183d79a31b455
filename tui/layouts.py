"""Where the panes go, as data."""

from collections.abc import Mapping
from typing import NamedTuple

GRID_COLUMNS = 20
FOLDED = 1  # the height of a pane that shows only its title
LEAST_HEIGHT = 18  # in fewer lines, four panes would be little but headings, so one is shown at a time


class Band(NamedTuple):
    """Panes side by side."""

    panes: Mapping[str, int]  # name -> how many of the grid's columns
    weight: int  # its share of the height; with none, only its title shows until it gets the keyboard


class Layout(NamedTuple):
    least_width: int
    least_height: int
    framed: bool
    focus_bonus: int  # added to the weight of the band that has the keyboard
    bands: tuple[Band, ...]

    def heights(self, focused: str, room: int, needs: Mapping[str, int]) -> list[int]:
        """The height of each band. `needs` has the most lines that a pane can use, where that is known.

        A band that has no weight, or needs no line, is folded to its title.
        """
        frame = 2 if self.framed else 1
        weights: list[int] = []
        most: list[int] = []
        for band in self.bands:
            lines = max(needs.get(name, room) for name in band.panes)
            weight = band.weight + self.focus_bonus * (focused in band.panes)
            weights.append(weight if lines else 0)
            most.append(frame + lines)
        heights = [frame + 1 if weight else FOLDED for weight in weights]
        last_open = max((index for index, weight in enumerate(weights) if weight), default=0)
        for _ in range(room - sum(heights)):
            wanting = [index for index, height in enumerate(heights) if weights[index] and height < most[index]]
            heights[min(wanting, key=lambda index: heights[index] / weights[index], default=last_open)] += 1
        return heights


def _quarters(slots: int, top: int, bottom: int) -> tuple[Band, ...]:
    return Band({"slots": slots, "processes": GRID_COLUMNS - slots}, top), Band({"findings": 9, "log": 11}, bottom)


def _stack(**weights: int) -> tuple[Band, ...]:
    return tuple(Band({name: GRID_COLUMNS}, weight) for name, weight in weights.items())


# The first that fits is used.
LAYOUTS = (
    Layout(160, 40, True, 0, (Band({"slots": 9, "processes": 11}, 10), *_stack(findings=7, log=5))),
    Layout(160, 0, True, 1, _quarters(9, 2, 2)),
    Layout(150, 0, True, 1, _quarters(10, 2, 2)),
    Layout(84, 44, True, 2, _stack(slots=5, processes=6, findings=5, log=5)),
    Layout(0, 0, False, 4, _stack(slots=4, processes=6, findings=6, log=4)),
)
# The pool and the queue get the whole width, and most of the height. The head's own processes wait to be asked for.
POOL_LAYOUTS = (
    Layout(84, 40, True, 7, _stack(slots=6, processes=0, findings=8, log=4)),
    Layout(0, 0, False, 8, _stack(slots=5, processes=0, findings=7, log=2)),
)


def layout_for(width: int, height: int, on_pool: bool = False) -> Layout:
    layouts = POOL_LAYOUTS if on_pool else LAYOUTS
    return next(each for each in layouts if width >= each.least_width and height >= each.least_height)


def zoomed(layout: Layout, pane: str) -> Layout:
    return layout._replace(bands=(Band({pane: GRID_COLUMNS}, 1),))
