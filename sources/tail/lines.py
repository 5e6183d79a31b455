"""A page of a log as lines to show. Every line is kept, whether or not the parser makes a record of it."""

import re
from collections.abc import Callable
from functools import lru_cache

from ...model.log import LogKind, LogRecord
from ...model.logbook import Level, LogLine, Position
from ..decoding import decode
from .buffer import BufferPage, LogBuffer

Grade = Callable[[str, LogKind, str], Level]


@lru_cache(maxsize=16)
def _stamp(time_format: str | None) -> re.Pattern[str]:
    """The pattern of a line's timestamp, which may follow an event's header or the marks of quoted mail."""
    from ..parsing.stamps import stamp_source

    return re.compile(rf"(?:[> ])*(\d{{3}} \([-\d.]+\) )?{stamp_source(time_format).decode()} ?")


def lines_of(
    page: BufferPage, buffer: LogBuffer, skew: float, grade: Grade, before: LogLine | None = None
) -> list[LogLine]:
    """The page's lines. The first may continue the line `before`; without that, they get the next record's time."""
    records = sorted(_records(page, buffer), key=lambda record: -record.offset)
    stamp = _stamp(buffer.time_format)
    lines: list[LogLine] = []
    previous = before or _line_before(page, buffer, records, skew)
    offset = page.offset
    for data in page.data.removesuffix(b"\n").split(b"\n"):
        position, offset = Position(page.file, offset), min(offset + len(data) + 1, page.offset + len(page.data))
        raw = decode(data.strip(b"\0"))
        record = None
        while records and records[-1].offset < offset:
            record = record or records[-1]  # lines glued together have several
            records.pop()
        if record is None:
            previous = previous._replace(position=position, end=offset, raw=raw, text=raw, first=False)
        else:
            text = raw
            if found := stamp.match(raw):
                text = (found[1] or "") + raw[found.end() :]
            previous = LogLine(
                buffer.log,
                buffer.kind if record.kind is LogKind.OTHER else record.kind,
                position,
                offset,
                raw,
                text,
                record.time - skew,
                record.zoned,
                grade(record.text, record.kind, raw),
                True,
                record.text,
                record.slot,
                record.job,
                record.pid,
                raw,
            )
        lines.append(previous)
    return lines


def _records(page: BufferPage, buffer: LogBuffer) -> list[LogRecord]:
    from ..parsing.parser import LogParser  # not needed for the first paint
    from ..parsing.paste import PasteParser, looks_pasted

    name, time_format, reference = buffer.log.name, buffer.time_format, buffer.reference
    if reference is not None and looks_pasted(page.data, time_format, not buffer.is_mixed):
        parser = PasteParser(name, None, time_format=time_format, reference=reference, offset=page.offset, line=None)
    else:
        kind = None if buffer.is_mixed else buffer.kind
        parser = LogParser(
            name,
            kind=kind,
            zone=buffer.zone,
            time_format=time_format,
            reference=reference,
            offset=page.offset,
            line=None,
        )
    return [*parser.feed(page.data), *parser.finish()]


def _line_before(page: BufferPage, buffer: LogBuffer, records: list[LogRecord], skew: float) -> LogLine:
    """An empty stand-in for the unread line before the page. `records` are the page's, last first."""
    time, zoned = 0.0, False
    if records:
        time, zoned = records[-1].time - skew, records[-1].zoned
    return LogLine(buffer.log, buffer.kind, page.start, page.offset, "", "", time, zoned, first=False)
