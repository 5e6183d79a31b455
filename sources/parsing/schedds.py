"""Tells which of a host's schedds each log record is about.

Each schedd has a log of its own, but all shadows share one. A shadow's line has its job and its pid, and only the
SchedLog that names the same pair tells whose shadow it is.
"""

import re
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence

from msgspec import structs

from ...model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogKind, LogRecord

PATIENCE = 30.0  # seconds of the ShadowLog for which a line waits for a SchedLog to name its shadow
MOST_SHADOWS = 50_000
MOST_WAITING = 50_000

_SHADOW = re.compile(r"[Ss]hadow pid (?:= )?(\d{1,10})\b")
_JOB = re.compile(r" job (\d+\.\d+)")

Shadow = tuple[str | None, int | None]  # its job and its pid


class ScheddSorter:
    """Puts the schedd into each record of one host that runs several schedds."""

    def __init__(self, schedds: Mapping[str, str]) -> None:
        """`schedds` has the value of `LogRecord.schedd` for each SchedLog, by the name of its file."""
        self.schedds = schedds
        self._shadows: OrderedDict[Shadow, str] = OrderedDict()
        self._waiting: dict[Shadow, list[LogRecord]] = {}
        self._arrivals: deque[Shadow] = deque()
        self._count = 0
        self._newest = 0.0

    def schedd_of(self, job: str | None, pid: int | None) -> str | None:
        """The schedd of that shadow, or None if no SchedLog has named it."""
        return self._shadows.get((job, pid))

    def sort(self, records: Sequence[LogRecord], is_up_to_date: bool = True) -> list[LogRecord]:
        """Holds back the lines of shadows that are not known yet. Each shadow's lines stay in order.

        While the SchedLogs may be far behind the ShadowLog, it is not `is_up_to_date`, and lines wait for longer.
        """
        ready: list[LogRecord] = []
        for record in records:
            if record.kind is LogKind.SCHEDD:
                ready += self._take_schedd_line(record)
            elif record.kind is LogKind.SHADOW and record.job:
                ready += self._take_shadow_line(record)
            elif record.kind in ON_SUBMIT_SIDE:
                ready.append(_about(record, UNKNOWN_SCHEDD))
            else:
                ready.append(record)
        too_old = self._newest - PATIENCE if is_up_to_date else 0.0
        return ready + self._give_up_on(too_old)

    def finish(self) -> list[LogRecord]:
        """Returns the lines that are still held back. Call it when the SchedLogs have ended."""
        return self._give_up_on(float("inf"))

    def _take_schedd_line(self, record: LogRecord) -> list[LogRecord]:
        schedd = self.schedds.get(record.source, "")
        lines = [record]
        pid = _SHADOW.search(record.text)
        if pid and (job := _JOB.search(record.text)):
            shadow = job[1], int(pid[1])
            self._shadows[shadow] = schedd
            self._shadows.move_to_end(shadow)
            if len(self._shadows) > MOST_SHADOWS:
                self._shadows.popitem(last=False)
            lines += self._release(shadow)
        return [_about(each, schedd) for each in lines]

    def _take_shadow_line(self, record: LogRecord) -> list[LogRecord]:
        shadow = record.job, record.pid
        self._newest = max(self._newest, record.time)
        if shadow in self._shadows:
            return [_about(record, self._shadows[shadow])]
        if shadow not in self._waiting:
            self._arrivals.append(shadow)
        self._waiting.setdefault(shadow, []).append(record)
        self._count += 1
        return []

    def _release(self, shadow: Shadow) -> list[LogRecord]:
        lines = self._waiting.pop(shadow, [])
        self._count -= len(lines)
        return lines

    def _give_up_on(self, before: float) -> list[LogRecord]:
        unknown: list[LogRecord] = []
        while self._arrivals:
            shadow = self._arrivals[0]
            lines = self._waiting.get(shadow)
            if lines and lines[0].time >= before and self._count <= MOST_WAITING:
                break
            self._arrivals.popleft()
            unknown += [_about(line, f"{UNKNOWN_SCHEDD}{line.pid}") for line in self._release(shadow)]
        return unknown


def _about(record: LogRecord, schedd: str) -> LogRecord:
    return structs.replace(record, schedd=schedd) if schedd else record
