"""HTCondor's processes, as pasted rows of ps and top show them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...model.log import LogKind, LogRecord
from ...model.process_row import ProcessRow, read_row
from ..context.logs import LogContext
from .bounded import Recent
from .log_reader import LogReader, ReaderSetup, WholeRecords

_STARTER = "condor_starter"
_DAEMONS = ("master", "startd", "schedd", "collector", "negotiator", "shared_port", "procd")
_KERNELS_NAME = 15  # characters of a program's name that ps and top may be left with
_JOB = re.compile(r"universe job with ID: (\d+\.\d+)")


class PastedProcess(NamedTuple):
    pid: int
    daemon: str | None  # None for a starter
    rows: list[ProcessRow]  # it may be in both ps and top, or only in a pasted StarterLog
    dead_children: list[ProcessRow]
    records: list[LogRecord]
    slot: str | None = None
    job: str | None = None

    @property
    def host(self) -> str | None:
        return self.records[-1].host

    @property
    def is_stopped(self) -> bool:
        return any(row.state in ("T", "t") for row in self.rows)

    @property
    def is_zombie(self) -> bool:
        return any(row.is_zombie for row in self.rows)


class PastedProcesses(LogReader[PastedProcess]):
    hears_records = WholeRecords.EXCERPTS

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._rows: Recent[int, tuple[ProcessRow, LogRecord]] = Recent(2000)
        self._jobs: Recent[int, tuple[str, LogRecord]] = Recent(200)  # by a starter's pid, with the line that names it

    def take_record(self, record: LogRecord) -> None:
        if record.kind is LogKind.PROCESSES and (row := read_row(record.text)):
            if row.parent is None and row.depth:
                above = (each.pid for each, _ in reversed(self._rows.values()) if each.depth < row.depth)
                row = row._replace(parent=next(above, None))
            self._rows.put(record.offset, (row, record))
        elif record.pid and (job := _JOB.search(record.text)):
            self._jobs.put(record.pid, (job[1], record))

    def incidents(self, context: LogContext) -> Iterator[PastedProcess]:
        starters = [row.pid for row, _ in self._rows.values() if row.name == _STARTER]
        for pid in dict.fromkeys([*starters, *self._jobs]):
            yield self._starter(pid)
        for row, record in self._rows.values():
            for name in _DAEMONS:
                if row.name == f"condor_{name}"[: max(_KERNELS_NAME, len(row.name))]:
                    yield PastedProcess(row.pid, name.upper(), [row], [], [record])

    def _starter(self, pid: int) -> PastedProcess:
        own = [(row, record) for row, record in self._rows.values() if row.pid == pid]
        dead = [(row, record) for row, record in self._rows.values() if row.parent == pid and row.is_zombie]
        records = [record for _, record in (*own, *dead)]
        starter = PastedProcess(pid, None, [row for row, _ in own], [row for row, _ in dead], records)
        if pid not in self._jobs:
            return starter
        job, line = self._jobs[pid]
        return starter._replace(records=[line, *records], slot=line.slot, job=job)
