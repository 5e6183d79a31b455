"""Keys in columns, on one page that never scrolls."""

from collections.abc import Sequence
from typing import NamedTuple

from ...themes.tones import Tone
from ..base.lines import Line, Lines
from ..base.spans import Span, fit

_KEYS = 9
_LEAST_COLUMN, _WIDEST_COLUMN = 39, 66
_MOST_COLUMNS = 3


class KeyHint(NamedTuple):
    keys: str
    title: str
    short_title: str  # for a column that is too narrow for the title


class KeyPage(Lines, can_focus=True):
    DEFAULT_CSS = "KeyPage { height: 1fr; }"

    def __init__(self, hints: Sequence[KeyHint]) -> None:
        """The hints that matter most come first, since those that do not fit are left out."""
        super().__init__()
        self._hints = hints

    def draw(self, width: int, height: int) -> Sequence[Line]:
        columns = max(1, min(_MOST_COLUMNS, width // _LEAST_COLUMN))
        column_width = min(_WIDEST_COLUMN, width // columns)
        shown = self._hints[: columns * max(1, height - 1)]
        rows = -(-len(shown) // columns)
        lines = [Line([span for hint in shown[row::rows] for span in _cell(hint, column_width)]) for row in range(rows)]
        if left_out := len(self._hints) - len(shown):
            lines.append(Line([(f" {left_out} more work here. The next tab has every key.", Tone.MUTED)]))
        return lines


def _cell(hint: KeyHint, width: int) -> list[Span]:
    room = width - _KEYS - 2
    title = hint.title if len(hint.title) <= room else hint.short_title
    return fit([(f" {hint.keys:{_KEYS}} ", Tone.KEY), (title, Tone.PLAIN)], width)
