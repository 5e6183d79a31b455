"""Where in a recording, or in the last minutes, the screen stands."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events

from ...model.finding import Severity
from ...model.moment import Moment
from ...model.text import clock_time
from ...themes.tones import Tone
from ..base.lines import Line, Lines
from ..base.spans import Span, width_of

_LEAST_TRACK = 16
_MARKS = {
    Severity.INFO: ("•", Tone.INFO),
    Severity.WARNING: ("▲", Tone.WARNING),
    Severity.CRITICAL: ("◆", Tone.CRITICAL),
}


class TimePosition(NamedTuple):
    start: float
    position: float
    end: float
    status: str  # `playing 2x`
    distance: str  # `12s/1m20s`
    moments: Sequence[Moment] = ()
    hints: Sequence[tuple[str, str]] = ()  # key and meaning; the last ones give way first


class PositionBar(Lines):
    DEFAULT_CSS = "PositionBar { height: 1; }"

    def __init__(self, go_to: Callable[[float], None]) -> None:
        super().__init__()
        self._go_to = go_to
        self.display = False
        self._place: TimePosition | None = None
        self._track = range(0)

    def show(self, place: TimePosition | None) -> None:
        self._place = place
        self.display = place is not None
        if place:
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if (place := self._place) is None:
            return []
        left: list[Span] = [(f" {place.status:<7} ", Tone.BADGE), (f" {clock_time(place.position)} ", Tone.STRONG)]
        right: list[Span] = [(f" {place.distance:>11} ", Tone.MUTED)]
        for key, meaning in place.hints:
            hint = [(f" {key}", Tone.KEY), (f" {meaning} ", Tone.MUTED)]
            if width - width_of([*left, *right, *hint]) >= _LEAST_TRACK:
                right += hint
        self._track = range(width_of(left), max(width_of(left) + 2, width - width_of(right)))
        return [Line([*left, *_track(place, len(self._track)), *right])]

    def on_click(self, event: events.Click) -> None:
        if (place := self._place) and event.x in self._track:
            share = (event.x - self._track.start) / (len(self._track) - 1)
            self._go_to(place.start + share * (place.end - place.start))


def _track(place: TimePosition, length: int) -> list[Span]:
    def cell(time: float) -> int:
        return round(min(max((time - place.start) / (place.end - place.start or 1), 0), 1) * (length - 1))

    here = cell(place.position)
    cells: list[Span] = [("━", Tone.ACCENT)] * here + [("─", Tone.FAINT)] * (length - here)
    for moment in sorted(place.moments, key=lambda each: each.severity.rank):
        cells[cell(moment.time)] = _MARKS[moment.severity]
    cells[here] = ("█", Tone.STRONG)
    return cells
