"""Makes a finding's evidence of log records and of processes."""

import re
from collections.abc import Iterable

from ..model.finding import Evidence
from ..model.log import LogRecord
from ..model.process import Process

_LONGEST = 2000
_TABLE_ROW = re.compile(
    r"\s+-\s+(?:Run|Total) |^\w+(?: \(\w+\))? +: |^Partitionable Resources|CPU times|^\w+ = |^\.\.\."
)


def cite(records: Iterable[LogRecord], most: int = 12) -> tuple[Evidence, ...]:
    """Cites each record once. If there are too many, the first ones and the last ones stay."""
    unique = list({(each.host, each.source, each.offset, each.text): each for each in records}.values())
    if len(unique) > most:
        unique = unique[: most // 2] + unique[-(most - most // 2) :]
    return tuple(map(_evidence_of, unique))


def gist(record: LogRecord) -> str:
    """A record's text, and for an event without its tables of usage."""
    if record.event is None:
        return record.text[:_LONGEST]
    first, *body = (line.strip() for line in record.text.splitlines() or [""])
    telling = (line for line in body if line and not _TABLE_ROW.search(line + " "))
    return " ".join([first, *telling])[:_LONGEST]


def sighting(process: Process, remark: str = "") -> Evidence:
    text = f"pid {process.pid} {process.name}: state {process.state}, {process.cpu:.0f}% CPU"
    if remark:
        text += f", {remark}"
    return Evidence("processes", text)


def _evidence_of(record: LogRecord) -> Evidence:
    offset = record.offset if record.offset >= 0 else None
    return Evidence(record.source, gist(record), record.line, offset, record.host, record.time, record.pid)
