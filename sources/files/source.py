"""Log files as a source: records for the rules, machines rebuilt from them, and pages for the log pane."""

import asyncio
import io
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from ...model.coverage import LogsRead
from ...model.log import LogRecord
from ...model.machine import Installation, Link, LinkState, Machine
from ...model.problem import Problem
from ...probe.logs.paging import read_page
from ..redaction import redact
from ..remote.logs import LIST_FILES, READ, ListedFile, LogPage, PageArgs
from ..remote.protocol import Call
from ..source import OnProgress, SourceSink
from ..threads import in_thread
from ..waiting import give_way
from .catalog import Catalog, build_catalog
from .listing import STDIN, Listing
from .merging import batches
from .schedds import FileSorter
from .second_process import PAYS_FROM, SecondProcess, pays_to_share
from .slots import SlotHistory, written_on_windows
from .survey import LogFile
from .work import BackgroundWork, Report

UNNAMED = "logs"  # the machine of logs whose host is not known

_FIRST_LOOK = 32 << 10  # bytes read from each StartLog's end, so that slots show at once
_SCREEN_FIRST = 0.5  # seconds in which slots and the tail are painted, before a long scan takes the cores
_LAST_LOOK = 24 << 20  # two whole logs of the default size


class FileSource:
    def __init__(
        self, paths: Sequence[str], interest: frozenset[bytes] | None, slots: bool = True, on_screen: bool = True
    ) -> None:
        """`slots=False` shows machines without their slots, which spares a second pass over each StartLog's end."""
        self._paths = [str(path) for path in paths]
        self._interest = interest
        self._rebuilds_slots = slots
        self._on_screen = on_screen  # if so, key presses must get their turn between batches
        self._stdin = _take_stdin() if STDIN in self._paths else None
        self._opening = asyncio.Lock()
        self.catalog = Catalog()

    async def run(self, sink: SourceSink) -> None:
        try:
            if self._rebuilds_slots:
                await self._open(sink.report_progress)
                await self._show(sink, _FIRST_LOOK, complete=False)
                if self.catalog.size >= PAYS_FROM:
                    await asyncio.sleep(_SCREEN_FIRST)
            await self.scan(self._interest, sink.read, sink.report_progress)
            await self._show(sink, _LAST_LOOK, complete=True)
        finally:
            sink.report_progress(None)

    async def scan(
        self,
        interest: frozenset[bytes] | None,
        take: Callable[[Sequence[LogRecord]], None],
        on_progress: Report | None = None,
    ) -> None:
        """Reads all the logs, as often as is wanted, and hands over their records in the order of time."""
        report: Report = on_progress or (lambda _: None)
        async with SecondProcess(interest) as second:
            await self._open(report, second.get_ready)
            work = BackgroundWork("Reading logs", self.catalog.size, report)
            sorter = FileSorter(self.catalog.logs)
            is_shared = pays_to_share(self.catalog) and await second.start()
            if is_shared:
                async for batch, count in second.batches(self.catalog):
                    take(sorter.sort(batch))
                    work.note(count)
                    if self._on_screen:
                        await give_way()
                    else:
                        await asyncio.sleep(0)
        if not is_shared:
            pending = batches(self.catalog, interest, work.advance)
            while batch := await work.do(lambda: next(pending, None)):
                take(sorter.sort(batch))
        take(sorter.finish())

    async def call(self, key: str, call: Call[Any, Any], args: Any, on_progress: OnProgress | None = None) -> object:
        logs = [log for log in self.catalog.logs if (log.host or UNNAMED) == key]
        if call is LIST_FILES:
            return [_listed(log) for log in logs]
        if call is not READ:
            raise Problem("These are log files, with no machine behind them to ask", "Run condortop on the machine.")
        name = args.get("file") or args.get("name")
        log = next((each for each in logs if each.name == name), None)
        if log is None:
            raise Problem(f"There is no log named {args.get('name')} among the files")
        return await in_thread(lambda: _page(log, args))

    async def _open(self, report: Report, look_ahead: Callable[[Listing], Awaitable[None]] | None = None) -> None:
        async with self._opening:
            if self.catalog.logs:
                return
            listing = Listing(self._paths)
            if look_ahead:
                await look_ahead(listing)
            work = BackgroundWork("Opening logs", None, report)
            self.catalog = await work.do(lambda: build_catalog(listing, self._stdin, work.reach))

    async def _show(self, sink: SourceSink, look: int, complete: bool) -> None:
        hosts: dict[str, list[LogFile]] = {}
        for log in sorted(self.catalog.logs, key=lambda log: (log.host is None, log.host, log.last)):
            hosts.setdefault(log.host or UNNAMED, []).append(log)
        histories = {key: SlotHistory(key) for key in hosts}
        if self._rebuilds_slots:
            work = BackgroundWork("Rebuilding slots", None, sink.report_progress)
            await work.do(lambda: [histories[key].read(logs, look, work.advance) for key, logs in hosts.items()])
        for at, (key, logs) in enumerate(hosts.items()):
            version = histories[key].version
            machine = Machine(
                key,
                key,
                time=max(log.last for log in logs),
                link=Link(LinkState.UP),
                is_windows=written_on_windows(logs),
                installations=(Installation(None, "", version, {}),) if version else (),
                slots=histories[key].slots(),
                blind_spots=() if at else tuple(self.catalog.blind_spots),
                files=_logs_read(logs),
                complete=complete,
            )
            sink.show(machine)


def _logs_read(logs: list[LogFile]) -> LogsRead:
    dated = [log for log in logs if log.dated]
    return LogsRead(
        logs[0].host,
        tuple(sorted(log.name for log in logs)),
        frozenset(kind for log in logs for kind in log.kinds),
        min((log.first for log in dated), default=None),
        max((log.last for log in dated), default=None),
        all(log.zoned for log in dated),
    )


def _listed(log: LogFile) -> ListedFile:
    return {
        "name": log.name,
        "kind": log.kind.value,
        "file": log.name,
        "end": log.content.size,
        "modified": log.reference,
        "format": log.time_format,
    }


def _page(log: LogFile, args: PageArgs) -> LogPage:
    try:
        with log.content.open() as file:
            page = read_page(file, args)
    except OSError as error:
        raise Problem(f"Cannot read {log.shown}: {error.strerror or error}") from error
    return {**page, "text": redact(page.get("text", ""))}


def _take_stdin() -> IO[bytes]:
    """Returns standard input's bytes, and puts the terminal in its place, so that the screen gets its keys."""
    try:
        if os.isatty(0):
            print("Paste the log, then press Ctrl-D.", file=sys.stderr)
            return io.BytesIO(sys.stdin.buffer.read())
        taken = os.fdopen(os.dup(0), "rb", buffering=0)
    except OSError as error:
        raise Problem(f"Cannot read standard input: {error.strerror}") from error
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        os.dup2(terminal.fileno(), 0)
    return taken
