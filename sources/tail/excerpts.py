"""Parses the lines that a probe has picked out of a log."""

from collections.abc import Iterator
from typing import Any

from ...model.log import LogKind, LogRecord
from ..parsing.parser import LogParser
from ..remote.why import LogExcerpt
from .buffer import bytes_of
from .zone import Zone


def parse_excerpt(log: LogExcerpt, host: str, zone: Zone) -> Iterator[list[LogRecord]]:
    """Yields the records of each run of lines."""
    kind = LogKind.__members__.get(log["kind"], LogKind.OTHER)
    options: dict[str, Any] = {"kind": kind, "zone": zone, "time_format": log["time_format"] or None}
    for line, offset, text in log["pieces"]:
        parser = LogParser(log["name"], host, line=line, offset=offset, **options)
        parsed = [*parser.feed(bytes_of(text)), *parser.finish()]
        if kind is LogKind.DAGMAN:  # its owner writes it, so it is believed about nothing else
            parsed = [each for each in parsed if each.kind is kind and each.event is None]
        yield parsed
