"""Turns the `logs` messages of one machine into records for the rules and buffers for the pane."""

from datetime import tzinfo
from typing import TYPE_CHECKING

from ...model.finding import BlindSpot
from ...model.log import LogKind, LogRecord
from ...model.logbook import LogId, Position
from ...model.problem import Problem
from ..parsing.schedds import ScheddSorter
from ..remote.logs import LogChunk, LogEntry, LogNews, LogPlace, LogTail
from .buffer import AskForPage, BufferPage, LogBuffer, bytes_of
from .zone import Zone

if TYPE_CHECKING:
    from ..parsing.parser import LogParser

MOST_LOGS = 4096


class _ParsePosition:
    """How far the rules have got in one log."""

    def __init__(self, entry: LogEntry) -> None:
        self.place = _place(entry)
        self.position: Position | None = None  # None before the first chunk
        self.parser: LogParser | None = None
        self.whole = True  # the last line had its newline


class LogStream:
    def __init__(self, key: str, ask: AskForPage, interest: frozenset[bytes] | None) -> None:
        self.key = key
        self.buffers: dict[str, LogBuffer] = {}
        self.blind_spots: tuple[BlindSpot, ...] = ()
        self.ready = False
        self.zone: tzinfo | None = None
        self.since: float | None = None  # the time of the earliest line that the rules were given
        self.held = 0
        self.further_schedds: dict[str, str] = {}  # by the names of their logs
        self.sorter = ScheddSorter(self.further_schedds)
        self._ask = ask
        self._interest = interest
        self._readings: dict[str, _ParsePosition] = {}
        self._catching_up = True  # chunks lie before the ends that the list of logs gave
        self._blind: tuple[BlindSpot, ...] = ()

    def resume(self) -> dict[str, LogPlace]:
        """Where a new connection goes on in each log. A log whose first lines are still awaited starts afresh."""
        return {name: each.place for name, each in self._readings.items() if each.position or self.ready}

    def take(self, host: str, news: LogNews) -> list[LogRecord]:
        records: list[LogRecord] = []
        self._take(host, news, records)
        if not self.further_schedds:
            return records
        records = self.sorter.sort(records, is_up_to_date=not self._catching_up)
        quiet = (self.buffers.get(name) for name in news.get("quiet", ()))
        has_shadows_last_line = any(buffer and buffer.kind is LogKind.SHADOW for buffer in quiet)
        if has_shadows_last_line and not self._catching_up:
            records += self.sorter.finish()
        return records

    def fail(self, host: str, problem: Problem) -> None:
        self.blind_spots = (*self._blind, BlindSpot(host, "logs", problem.why, problem.cure))
        self.ready = True

    def _take(self, host: str, data: LogNews, records: list[LogRecord]) -> None:
        if "zone" in data:
            self.zone, self._catching_up = Zone(data["zone"]), True
        for entry in data.get("logs", ()):
            self._list(entry)
        for tail in data.get("tails", ()):
            if buffer := self.buffers.get(tail["name"]):
                self._hold(buffer, tail)
        for chunk in data.get("chunks", ()):
            if buffer := self.buffers.get(chunk["name"]):
                self._read(host, buffer, chunk, records)
        for name in (*data.get("quiet", ()), *data.get("gone", ())):
            reading = self._readings.get(name)
            if reading and reading.parser:
                records += reading.parser.flush()
        for name in data.get("gone", ()):
            self._readings.pop(name, None)
            if buffer := self.buffers.pop(name, None):
                self.held -= buffer.held
        if "blind" in data:
            self._blind = tuple(BlindSpot(host, *blind) for blind in data["blind"])
        self.blind_spots = self._blind
        if data.get("ready"):
            self.ready, self._catching_up = True, False
            for name, reading in self._readings.items():
                self.buffers[name].end = reading.position or self.buffers[name].end

    def _list(self, entry: LogEntry) -> None:
        name, end = entry["name"], Position(entry["file"] or "", entry["end"])
        if name not in self.buffers:
            if len(self.buffers) >= MOST_LOGS:
                return
            kind = LogKind.__members__.get(entry["kind"], LogKind.OTHER)
            self._readings[name] = _ParsePosition(entry)
            self.buffers[name] = LogBuffer(LogId(self.key, name), kind, end, self._ask)
        if "schedd" in entry:
            self.further_schedds[name] = entry["schedd"]
        buffer = self.buffers[name]
        buffer.end, buffer.modified, buffer.master = end, entry["modified"], entry.get("master")
        buffer.zone = Zone(entry["zone"]) if "zone" in entry else self.zone
        buffer.time_format = entry.get("format") or None

    def _hold(self, buffer: LogBuffer, chunk: LogTail | LogChunk) -> BufferPage:
        page = BufferPage(chunk["file"], chunk["offset"], bytes_of(chunk["text"]))
        self.held -= buffer.held
        buffer.hold(page)
        self.held += buffer.held
        return page

    def _read(self, host: str, buffer: LogBuffer, chunk: LogChunk, records: list[LogRecord]) -> None:
        reading, page = self._readings[buffer.log.name], self._hold(buffer, chunk)
        if reading.position is None:
            from ..parsing.stamps import Clock

            first = Clock(buffer.zone, buffer.time_format).time_of(page.data[:80])
            self.since = min(filter(None, (self.since, first)), default=None)
        if reading.position != page.start or reading.parser is None:
            if reading.parser:
                end_parsing = reading.parser.flush if reading.whole else reading.parser.finish
                records += end_parsing()
            if reading.position and reading.position.file != page.file:
                buffer.link(reading.position, page.file)
            from ..parsing.parser import LogParser  # not needed for the first paint

            reading.parser = LogParser(
                buffer.log.name,
                host,
                kind=buffer.kind,
                zone=buffer.zone,
                time_format=buffer.time_format,
                interest=self._interest,
                offset=page.offset,
                line=chunk["line"],
            )
        records += reading.parser.feed(page.data)
        reading.position, reading.place = page.end, _place(chunk)
        reading.whole = page.data.endswith(b"\n")
        if page.file == buffer.end.file:
            buffer.end = max(buffer.end, page.end)
        elif not self._catching_up:
            buffer.end = page.end
        buffer.modified = max(buffer.modified or 0.0, chunk["modified"])

    def shrink(self, allowance: int) -> None:
        """Drops pages until no log holds more than `allowance` bytes."""
        for buffer in self.buffers.values():
            buffer.shrink(allowance)
        self.held = sum(buffer.held for buffer in self.buffers.values())


def _place(at: LogEntry | LogChunk) -> LogPlace:
    return LogPlace(file=at["file"], end=at["end"], mark=at["mark"], modified=at["modified"], next_line=at["next_line"])
