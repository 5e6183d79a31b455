"""All machines' logs: records for the rules as they come, and buffers for the log pane to read from."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...model.coverage import LogsRead
from ...model.finding import BlindSpot
from ...model.log import LogKind, LogRecord
from ...model.logbook import LogId, Position
from ...model.problem import Problem
from ...sources.parsing.kinds import kind_of_name
from ...sources.parsing.schedds import ScheddSorter
from ...sources.remote import logs as remote
from ...sources.remote.protocol import Ask
from ...sources.remote.routing import Route
from ...sources.tail.buffer import HELD, LogBuffer
from ...sources.tail.stream import LogStream

HELD_IN_ALL = 16 << 20
HELD_OF_A_MACHINE = 4 << 20
_FILE_NAMES = {"STARTD": "StartLog", "SCHEDD": "SchedLog", "SHARED_PORT": "SharedPortLog", "PROCD": "ProcLog"}


class Logs:
    def __init__(self, ask: Ask, interest: Callable[[], frozenset[bytes] | None] = lambda: None) -> None:
        self._ask = ask
        self._interest = interest
        self.streams: dict[str, LogStream] = {}
        self._others: dict[str, dict[str, LogBuffer]] = {}  # files, and copies from condor_fetchlog
        self.listeners: list[Callable[[], None]] = []  # called with each message: keep them cheap
        self.can_read_again = True  # False for a recording, of which more is held
        self.listing = 0  # rises when the set of buffers changes

    def watch_args(self, key: str) -> remote.LogsWatchArgs:
        return {"resume": self._stream(key).resume()}

    def routes(self, key: str, host: Callable[[], str], read: Callable[[list[LogRecord]], None]) -> list[Route[Any]]:
        def fail(problem: Problem) -> None:
            self._stream(key).fail(host(), problem)
            self._changed(listing=False)

        return [Route(remote.LOGS, lambda news, _: read(self._take(key, host(), news)), fail)]

    def _take(self, key: str, host: str, news: remote.LogNews) -> list[LogRecord]:
        stream = self._stream(key)
        before = len(stream.buffers), stream.held
        records = stream.take(host, news)
        if stream.held > before[1]:
            self._keep_within_bounds()
        self._changed(listing=len(stream.buffers) != before[0])
        return records

    def blind_spots(self, key: str) -> tuple[BlindSpot, ...]:
        return self.streams[key].blind_spots if key in self.streams else ()

    def read_so_far(self, key: str, host: str) -> LogsRead | None:
        stream = self.streams.get(key)
        if stream is None or not stream.ready or not stream.buffers:
            return None
        kinds = frozenset(buffer.kind for buffer in stream.buffers.values())
        return LogsRead(host, tuple(sorted(stream.buffers)), kinds, stream.since, None)

    def sorter(self, key: str) -> ScheddSorter:
        """Returns the sorter that knows which of that machine's logs and shadows belong to which schedd."""
        return self._stream(key).sorter

    def ready(self, key: str) -> bool:
        return key in self.streams and self.streams[key].ready

    def reset(self, streams: dict[str, LogStream] | None = None) -> None:
        self.streams = streams or {}
        self._others.clear()
        self._changed(listing=True)

    def buffers(self, key: str) -> list[LogBuffer]:
        stream = self.streams.get(key)
        if stream and stream.buffers:
            return list(stream.buffers.values())
        return list(self._others.get(key, {}).values())

    async def list_files(self, key: str) -> None:
        """Asks which log files that machine has. This is for --logs, where nothing is streamed."""
        buffers = self._others.setdefault(key, {})
        for entry in await self._ask(key, remote.LIST_FILES, {}):
            end = Position(entry["file"], entry["end"])
            if entry["name"] not in buffers or buffers[entry["name"]].end != end:
                buffer = LogBuffer(LogId(key, entry["name"]), LogKind(entry["kind"]), end, partial(self._read, key))
                buffer.reference, buffer.time_format = entry["modified"], entry["format"]
                buffer.is_mixed = kind_of_name(entry["name"]) is None
                buffers[entry["name"]] = buffer
                self._changed(listing=True)

    async def fetch(self, via: str, machine: str, log: str, pool: str | None = None) -> LogBuffer:
        """Has `via` run condor_fetchlog for `STARTD`, `STARTER.slot1_1` or the like. It joins `buffers(machine)`."""
        copy = await self._ask(via, remote.FETCH, {"machine": machine, "log": log, "pool": pool})
        subsystem, dot, suffix = log.partition(".")
        name = _FILE_NAMES.get(subsystem, f"{subsystem.title()}Log") + dot + suffix

        async def ask(args: remote.PageArgs) -> remote.LogPage:
            return await self._ask(via, remote.READ_COPY, {**args, "machine": machine, "log": log})

        kind = LogKind.__members__.get(subsystem, LogKind.OTHER)
        buffer = LogBuffer(LogId(machine, name), kind, Position(name, copy["end"]), ask)
        buffer.fetched = copy["modified"]
        # A copy tells nothing of its machine's zone or time format; a pool usually shares both.
        buffer.zone = self._stream(via).zone
        buffer.time_format = next((each.time_format for each in self.buffers(via) if each.time_format), None)
        self._others.setdefault(machine, {})[name] = buffer
        self._changed(listing=True)
        return buffer

    async def _read(self, key: str, args: remote.PageArgs) -> remote.LogPage:
        return await self._ask(key, remote.READ, args)

    def _stream(self, key: str) -> LogStream:
        if key not in self.streams:
            self.streams[key] = LogStream(key, partial(self._read, key), self._interest())
        return self.streams[key]

    def _keep_within_bounds(self) -> None:
        """Shrinks the buffers, the largest first, so that a flood in one log pushes out no other's last lines."""
        most = HELD_IN_ALL
        if self.can_read_again:
            most = min(most, HELD_OF_A_MACHINE * len(self.streams))
        if sum(stream.held for stream in self.streams.values()) <= most:
            return
        allowance = HELD
        while sum(stream.held for stream in self.streams.values()) > most * 3 // 4:
            allowance //= 2
            for stream in self.streams.values():
                stream.shrink(allowance)

    def _changed(self, listing: bool) -> None:
        self.listing += listing
        for listener in self.listeners:
            listener()
