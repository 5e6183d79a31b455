"""All machines' logs: records for the rules as they come, and buffers for the log pane to read from."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ...model.finding import BlindSpot
from ...model.log import LogKind, LogRecord
from ...model.logbook import LogId, Position
from ...sources.parsing.kinds import kind_of_name
from ...sources.source import Message
from ...sources.tail.buffer import HELD, LogBuffer
from ...sources.tail.stream import LogStream

HELD_IN_ALL = 16 << 20
HELD_OF_A_MACHINE = 4 << 20
_FILE_NAMES = {"STARTD": "StartLog", "SCHEDD": "SchedLog", "SHARED_PORT": "SharedPortLog", "PROCD": "ProcLog"}

Call = Callable[[str, str, Message], Awaitable[Any]]


class Logs:
    def __init__(self, call: Call, interest: Callable[[], frozenset[bytes] | None] = lambda: None) -> None:
        self._call = call
        self._interest = interest
        self._streams: dict[str, LogStream] = {}
        self._others: dict[str, dict[str, LogBuffer]] = {}  # files, and copies from condor_fetchlog
        self.listeners: list[Callable[[], None]] = []  # called with each message: keep them cheap
        self.can_read_again = True  # False for a recording, of which more is held
        self.listing = 0  # rises when the set of buffers changes

    def watch_args(self, key: str) -> Message:
        return {"resume": self._stream(key).resume()}

    def receive(self, key: str, host_name: str, message: Message) -> list[LogRecord]:
        stream = self._stream(key)
        before = len(stream.buffers), stream.held
        records = stream.receive(host_name, message)
        if stream.held > before[1]:
            self._keep_within_bounds()
        self._changed(listing=len(stream.buffers) != before[0])
        return records

    def blind_spots(self, key: str) -> tuple[BlindSpot, ...]:
        return self._streams[key].blind_spots if key in self._streams else ()

    def ready(self, key: str) -> bool:
        return key in self._streams and self._streams[key].ready

    def reset(self) -> None:
        self._streams.clear()
        self._others.clear()
        self._changed(listing=True)

    def buffers(self, key: str) -> list[LogBuffer]:
        followed = self._streams[key].buffers if key in self._streams else {}
        return list((followed or self._others.get(key, {})).values())

    async def list_files(self, key: str) -> None:
        """With --logs nothing is streamed: asks which files that machine has."""
        buffers = self._others.setdefault(key, {})
        for entry in (await self._call(key, "logs.list", {}))["logs"]:
            end = Position(entry["file"], entry["end"])
            if entry["name"] not in buffers or buffers[entry["name"]].end != end:
                buffer = LogBuffer(LogId(key, entry["name"]), LogKind(entry["kind"]), end, partial(self._read, key))
                buffer.reference, buffer.time_format = entry["modified"], entry.get("format")
                buffer.is_mixed = kind_of_name(entry["name"]) is None
                buffers[entry["name"]] = buffer
                self._changed(listing=True)

    async def fetch(self, via: str, machine: str, log: str, pool: str | None = None) -> LogBuffer:
        """Has `via` run condor_fetchlog for `STARTD`, `STARTER.slot1_1` or the like. It joins `buffers(machine)`."""
        names = {"machine": machine, "log": log}
        copy = await self._call(via, "logs.fetch", {**names, "pool": pool})
        subsystem, dot, suffix = log.partition(".")
        name = _FILE_NAMES.get(subsystem, f"{subsystem.title()}Log") + dot + suffix

        async def ask(args: Message) -> Any:
            return await self._call(via, "logs.fetched", {**args, **names})

        kind = LogKind.__members__.get(subsystem, LogKind.OTHER)
        buffer = LogBuffer(LogId(machine, name), kind, Position(name, int(copy["end"])), ask)
        buffer.fetched = float(copy["modified"])
        # A copy tells nothing of its machine's zone or time format; a pool usually shares both.
        buffer.zone = self._stream(via).zone
        buffer.time_format = next((each.time_format for each in self.buffers(via) if each.time_format), None)
        self._others.setdefault(machine, {})[name] = buffer
        self._changed(listing=True)
        return buffer

    async def _read(self, key: str, args: Message) -> Any:
        return await self._call(key, "logs.read", args)

    def _stream(self, key: str) -> LogStream:
        if key not in self._streams:
            self._streams[key] = LogStream(key, partial(self._read, key), self._interest())
        return self._streams[key]

    def _keep_within_bounds(self) -> None:
        """The largest give way first, so that a flood in one log pushes out no other's last lines."""
        most = min(HELD_IN_ALL, HELD_OF_A_MACHINE * len(self._streams)) if self.can_read_again else HELD_IN_ALL
        if sum(stream.held for stream in self._streams.values()) <= most:
            return
        allowance = HELD
        while sum(stream.held for stream in self._streams.values()) > most * 3 // 4:
            allowance //= 2
            for stream in self._streams.values():
                stream.shrink(allowance)

    def _changed(self, listing: bool) -> None:
        self.listing += listing
        for listener in self.listeners:
            listener()
