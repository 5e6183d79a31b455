"""How one line of a log is drawn."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.logbook import Level, LogId, LogLine
from ...model.text import clock_time
from ...themes.tones import Tone
from ..base.spans import Span, fit, highlight, width_of, wrap

TONES = {Level.NORMAL: Tone.PLAIN, Level.NOTABLE: Tone.WARNING, Level.FAULT: Tone.CRITICAL}
_MARKS = {Level.NORMAL: " ", Level.NOTABLE: "?", Level.FAULT: "!"}  # for those who see no colour
_PID = re.compile(r"^\(pid:\d+\) ")
_PREFIX = re.compile(r"(?:\([\w:|>.?]+\):? |(?:slot|vm)\d+(?:_\d+)?(?:\[[\d.]+\])?: )*")
_SHORT_NAME = re.compile(r"^StarterLog\.|Log(?=$|[.@])")
_WIDE = 110
_MOST_SHOWN = 4000


class RowStyle(NamedTuple):
    width: int
    labels: Mapping[LogId, str]  # empty for a single log
    label_width: int
    wrapped: bool
    shift: int
    words: Sequence[str]


def label_of(log: LogId, host: str) -> str:
    """A log's short label, such as `Start` or `slot1_1`, after the host if one is given."""
    name = _SHORT_NAME.sub("", log.name) or log.name
    return f"{host} {name}" if host else name


def rows_of(line: LogLine, style: RowStyle) -> list[list[Span]]:
    wide, tone = style.width >= _WIDE, TONES[line.level]
    when = clock_time(line.time, line.zoned, "%m/%d %H:%M:%S" if wide else "%H:%M:%S")
    if line.first:
        sign, label = _MARKS[line.level], style.labels.get(line.log, "")
    else:  # it continues the line before
        sign, label, when = " ", "", " " * len(when)
    lead: list[Span] = [(sign, tone), (f"{when} ", Tone.MUTED)]
    if style.labels:
        lead += [*fit(highlight([(label, Tone.ACCENT)], style.words), style.label_width), (" ", Tone.PLAIN)]
    text = line.text if wide else _PID.sub("", line.text)
    found = _PREFIX.match(text)
    start = 0 if style.wrapped else style.shift
    cut = max(start, found.end() if found else 0)
    body = highlight([(text[start:cut], Tone.MUTED), (text[cut : start + _MOST_SHOWN], tone)], style.words)
    if not style.wrapped:
        return [[*lead, *body]]
    margin = width_of(lead)
    first, *rest = wrap(body, style.width - margin, 2)
    return [[*lead, *first], *([(" " * margin, Tone.PLAIN), *row] for row in rest)]
