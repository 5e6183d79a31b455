"""Graphs of the pool's load, over the health of its schedds and negotiators."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from ...model.names import short_host
from ...model.text import clock_time, counted, duration
from ...model.trends import Load, NegotiatorHealth, ScheddHealth
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.page import Page, Paragraph
from ..base.spans import Span, fit, joined, spread, toned

_BARS = " ▁▂▃▄▅▆▇█"
_SERIES = (("running", Tone.GOOD), ("idle", Tone.INFO), ("held", Tone.WARNING), ("CPUs claimed", Tone.ACCENT))
_LABEL = 22
_BUSY = 0.95


class Trends(NamedTuple):
    loads: Sequence[Load] = ()  # in the order of time
    watched_since: float = 0.0  # loads before this time were worked out from the history
    now: float = 0.0
    schedds: Sequence[ScheddHealth] = ()
    negotiators: Sequence[NegotiatorHealth] = ()
    troubles: Sequence[str] = ()


def peaks(loads: Sequence[Load], until: float, columns: int) -> list[Load]:
    """Divides the time into `columns` equal stretches, and returns the highest of each figure in each."""
    times = [each.time for each in loads]
    step = (until - times[0]) / columns
    found: list[Load] = []
    for start in (times[0] + step * column for column in range(columns)):
        first = bisect_right(times, start) - 1
        last = max(first + 1, bisect_left(times, start + step))
        within = loads[first:last] if len(found) < columns - 1 else loads[first:]
        found.append(Load(start, *(max(each[series] for each in within) for series in range(1, len(Load._fields)))))
    return found


def _graphs(trends: Trends, width: int, rows: int) -> Iterator[list[Span]]:
    columns = peaks(trends.loads, trends.now, max(1, width - _LABEL))
    worked_out = sum(each.time < trends.watched_since for each in columns)
    for series, (name, tone) in enumerate(_SERIES, 1):
        top = max(each[series] for each in columns)
        eighths = [ceil(each[series] / top * (8 * rows - 1)) if top else 0 for each in columns]
        labels = [
            [(f"{trends.loads[-1][series]:,.0f} ", tone), (name, Tone.STRONG)],
            toned(f"peak {top:,.0f}", Tone.MUTED),
        ]
        for row in range(rows):
            below = 8 * (rows - 1 - row)
            bars = "".join(_BARS[max(0, min(8, height - below))] for height in eighths)
            label = fit(labels[row] if row < len(labels) else "", _LABEL)
            yield [*label, (bars[:worked_out], Tone.MUTED), (bars[worked_out:], tone)]
    span = trends.now - columns[0].time
    pattern = "%d %b %H:%M" if span > 12 * 3600 else "%H:%M"
    left = f"{clock_time(columns[0].time, pattern=pattern)}, {duration(span)} ago"
    if worked_out:
        left += "; grey: from the history"
    yield [*fit("", _LABEL), *spread(toned(left, Tone.MUTED), toned("now", Tone.MUTED), len(columns))]


def _busy(duty_cycle: float | None, overloaded: float = _BUSY) -> list[Span]:
    if duty_cycle is None:
        return []
    return toned(f"busy {min(duty_cycle, 1):.0%}", Tone.WARNING if duty_cycle >= overloaded else Tone.PLAIN)


def _transfers(way: str, moving: float | None, waiting: float | None, seconds: float | None) -> list[Span]:
    text = f"{moving or 0:,.0f} {way}"
    if not waiting:
        return toned(text, Tone.PLAIN)
    return toned(f"{text} ({waiting:,.0f} wait, up to {duration(seconds or 0)})", Tone.WARNING)


def _shadows(schedd: ScheddHealth) -> list[Span]:
    shadows, most = schedd.shadows or 0, schedd.most_shadows
    if not most:
        return []
    return toned(f"{shadows:,.0f} of {most:,.0f} shadows", Tone.WARNING if shadows >= most else Tone.PLAIN)


def _schedd(schedd: ScheddHealth) -> list[Span]:
    parts = [
        _busy(schedd.duty_cycle),
        _shadows(schedd),
        [
            ("transfers: ", Tone.PLAIN),
            *_transfers("in", schedd.uploading, schedd.waiting_to_upload, schedd.upload_wait),
        ],
        _transfers("out", schedd.downloading, schedd.waiting_to_download, schedd.download_wait),
    ]
    return [*fit(toned(f"schedd {short_host(schedd.name)}", Tone.STRONG), _LABEL), *joined(parts, ", ")]


def _negotiator(negotiator: NegotiatorHealth, now: float) -> list[Span]:
    parts = [_busy(negotiator.duty_cycle, overloaded=2)]  # a negotiator that never rests is healthy
    if negotiator.cycle_ended:
        cycle = f"cycle {duration(negotiator.cycle_seconds or 0)}"
        matches = counted(round(negotiator.matches or 0), "match", "matches")
        parts.append(toned(f"{cycle}: {matches}, {negotiator.rejections or 0:,.0f} rejected", Tone.PLAIN))
        parts.append(toned(f"as of {brief(now - negotiator.cycle_ended)} ago", Tone.MUTED))  # its ad is sent seldom
    else:
        parts.append(toned("its ad tells of no cycle yet", Tone.MUTED))
    return [*fit(toned(f"negotiator {short_host(negotiator.name)}", Tone.STRONG), _LABEL), *joined(parts, ", ")]


class TrendPage(Page):
    def __init__(self) -> None:
        super().__init__(id="trends")
        self._trends = Trends()

    def show_trends(self, trends: Trends) -> None:
        self._trends = trends
        health = [
            *(Paragraph(_schedd(each), _LABEL) for each in trends.schedds),
            *(Paragraph(_negotiator(each, trends.now), _LABEL) for each in trends.negotiators),
            *(Paragraph(toned(why, Tone.WARNING)) for why in trends.troubles),
        ]
        width, height = self.size
        rows = max(1, (height - 1 - min(len(health), 4)) // len(_SERIES))
        if trends.loads:
            self.show([*map(Paragraph, _graphs(trends, width - 2, rows)), *health])
        else:
            self.show([Paragraph(toned("No load is known yet.", Tone.MUTED)), *health])

    def on_resize(self) -> None:
        self.show_trends(self._trends)
