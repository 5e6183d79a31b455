"""Graphs of the pool's load, over the health of its schedds and negotiators."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import repeat
from math import ceil
from typing import NamedTuple

from ...model.names import short_host
from ...model.text import clock_time, counted, duration
from ...model.trends import JobEnds, Load, NegotiatorHealth, ScheddHealth
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.page import Page, Paragraph
from ..base.spans import Span, fit, joined, toned

_BARS = " ▁▂▃▄▅▆▇█"
_SERIES = (("running", Tone.GOOD), ("idle", Tone.INFO), ("held", Tone.WARNING), ("CPUs claimed", Tone.ACCENT))
_ENDS = (("completed", Tone.GOOD), ("failed", Tone.CRITICAL))
_TICKS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 2 * 86400)
_TICK_ROOM = 12  # cells for a tick's label and a gap
_LABEL = 22
_BUSY = 0.95


class Trends(NamedTuple):
    loads: Sequence[Load] = ()  # in the order of time
    watched_since: float = 0.0  # loads before this time were worked out from the history
    now: float = 0.0
    schedds: Sequence[ScheddHealth] = ()
    negotiators: Sequence[NegotiatorHealth] = ()
    troubles: Sequence[str] = ()
    ends: JobEnds | None = None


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


def counts_by_column(times: Iterable[float], start: float, until: float, columns: int) -> list[int]:
    """Divides the time into `columns` equal stretches, and counts the times in each."""
    counts = [0] * columns
    for time in times:
        if start <= time <= until:
            counts[min(columns - 1, int((time - start) / max(until - start, 1e-9) * columns))] += 1
    return counts


def time_axis(start: float, until: float, columns: int) -> str:
    """Returns a line with a tick and its label at round times of the local clock, and `now` at its end."""
    per_column = max(until - start, 1e-9) / columns
    every = next((each for each in _TICKS if each >= per_column * _TICK_ROOM), 7 * 86400)
    midnight = datetime.fromtimestamp(start).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    axis = ""
    for tick in range(ceil((start - midnight) / every) * every, ceil(until - midnight), every):
        pattern = "%H:%M" if every >= 60 else "%H:%M:%S"
        if tick % 86400 == 0:
            pattern = "%a %d"
        label = "└" + clock_time(midnight + tick, pattern=pattern)
        column = int((midnight + tick - start) / per_column)
        if column + len(label) < columns - len("now"):
            axis = axis.ljust(column) + label
    return axis.ljust(columns - len("now")) + "now"


def _bars(figures: Sequence[float], rows: int) -> Iterator[str]:
    """Yields a graph's lines from the top."""
    top = max(figures)
    eighths = [ceil(each / top * (8 * rows - 1)) if top else 0 for each in figures]
    for below in range(8 * (rows - 1), -1, -8):
        yield "".join(_BARS[max(0, min(8, height - below))] for height in eighths)


def _labels(figure: float, name: str, tone: Tone, note: str) -> Iterator[list[Span]]:
    yield fit([(f"{figure:,.0f} ", tone), (name, Tone.STRONG)], _LABEL)
    yield fit(toned(note, Tone.MUTED), _LABEL)
    yield from repeat(fit("", _LABEL))


def graphs(trends: Trends, width: int, rows: int) -> Iterator[list[Span]]:
    columns = peaks(trends.loads, trends.now, max(1, width - _LABEL))
    worked_out = sum(each.time < trends.watched_since for each in columns)
    for series, (name, tone) in enumerate(_SERIES, 1):
        figures = [each[series] for each in columns]
        labels = _labels(trends.loads[-1][series], name, tone, f"peak {max(figures):,.0f}")
        for bars, label in zip(_bars(figures, rows), labels, strict=False):
            yield [*label, (bars[:worked_out], Tone.MUTED), (bars[worked_out:], tone)]
    start = columns[0].time
    if trends.ends:
        yield from _end_graphs(trends.ends, start, trends.now, len(columns), rows)
    legend = "grey is estimated" if worked_out else ""
    yield [*fit(toned(legend, Tone.MUTED), _LABEL), (time_axis(start, trends.now, len(columns)), Tone.MUTED)]


def _end_graphs(ends: JobEnds, start: float, now: float, columns: int, rows: int) -> Iterator[list[Span]]:
    """Each column counts the jobs that ended in its time. Dots stand where the history was not read."""
    step = max(now - start, 1e-9) / columns
    unread = max(0, min(columns, int((ends.known_since - start) / step)))
    completions = [each.time for each in ends.ends if each.completed]
    failures = [each.time for each in ends.ends if each.failed]
    for times, (name, tone) in zip((completions, failures), _ENDS, strict=True):
        counts = counts_by_column(times, start, now, columns)
        if unread:
            name += " or more"
        labels = _labels(sum(counts), name, tone, f"peak {max(counts):,} in {duration(max(1, step))}")
        for bars, label in zip(_bars(counts, rows), labels, strict=False):
            yield [*label, ("·" * unread, Tone.FAINT), (bars[unread:], tone)]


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
        rows = max(1, (height - 1 - min(len(health), 4)) // (len(_SERIES) + len(_ENDS)))
        if trends.loads:
            self.show([*map(Paragraph, graphs(trends, width - 2, rows)), *health])
        else:
            self.show([Paragraph(toned("No load is known yet.", Tone.MUTED)), *health])

    def on_resize(self) -> None:
        self.show_trends(self._trends)
