"""What pasted rows of ps and top show: a starter that spins, is stopped or dead, and a daemon that is stopped."""

import re
from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.job_key import JobKey
from ...model.log import LogKind, LogRecord
from ...model.process_row import ProcessRow, read_row
from ..facts.bounded import Recent
from .outlook import cite

_STARTER = "condor_starter"
_DAEMONS = ("master", "startd", "schedd", "collector", "negotiator", "shared_port")
_SPINNING = 90.0  # percent of a processor
_JUST_STARTED = re.compile(r"(?:00:00:\d\d|0:\d\d(?:\.\d\d)?)$")  # under a minute of processor time
_JOB = re.compile(r"universe job with ID: (\d+\.\d+)")

Seen = tuple[ProcessRow, LogRecord]


class ProcessRows:
    def __init__(self) -> None:
        self._rows: Recent[int, Seen] = Recent(2000)
        self._jobs: Recent[int, LogRecord] = Recent(200)  # by a starter's pid, the line that names its job

    def take(self, record: LogRecord) -> None:
        if record.kind is LogKind.PROCESSES and (row := read_row(record.text)):
            if row.parent is None and row.depth:
                above = (each.pid for each, _ in reversed(self._rows.values()) if each.depth < row.depth)
                row = row._replace(parent=next(above, None))
            self._rows.put(record.offset, (row, record))
        elif record.pid and _JOB.search(record.text):
            self._jobs.put(record.pid, record)

    def findings(self) -> Iterator[Finding]:
        rows = list(self._rows.values())
        for pid in dict.fromkeys([*(row.pid for row, _ in rows if row.name == _STARTER), *self._jobs]):
            if finding := self._starter(pid, rows):
                yield finding
        for row, record in rows:
            daemon = next((name for name in _DAEMONS if row.name == f"condor_{name}"[: max(15, len(row.name))]), None)
            if daemon and row.state in ("T", "t"):
                summary = f"The {daemon} (pid {row.pid}) is stopped, so it answers nobody."
                remedy = f"Continue it: `kill -CONT {row.pid}`."
                yield _finding("hung-daemon", daemon.upper(), row.pid, summary, remedy, [record])

    def _starter(self, pid: int, rows: list[Seen]) -> Finding | None:
        own = [(row, record) for row, record in rows if row.pid == pid]
        dead = [(row, record) for row, record in rows if row.parent == pid and row.is_zombie]
        named = self._jobs.get(pid)
        found = _JOB.search(named.text) if named else None
        job = found[1] if found else None
        who = f"The starter of job {job} (pid {pid})" if job else f"A starter (pid {pid})"
        subject = (named.slot if named else None) or job or "STARTER"
        records = [*([named] if named else []), *(record for _, record in (*own, *dead))]
        if any(row.is_zombie for row, _ in own):
            summary = f"{who} is dead, and its startd has not collected it."
            remedy = "No signal helps a zombie. If it stays, continue or restart the startd; no reboot is needed."
            return _finding("zombie-starter", subject, pid, summary, remedy, records, job)
        signs = list(_signs_of_being_stuck([row for row, _ in own], [row for row, _ in dead]))
        if not signs:
            return None
        remedy = f"On that machine, `condortop kill {pid}` saves the job's output and then kills the starter."
        if any(row.state in ("T", "t") for row, _ in own):
            remedy = f"Continue it: `kill -CONT {pid}`."
        return _finding("stuck-starter", subject, pid, f"{who} {' and '.join(signs)}.", remedy, records, job)


def _signs_of_being_stuck(own: list[ProcessRow], dead_children: list[ProcessRow]) -> Iterator[str]:
    busiest = max(own, key=lambda row: row.cpu, default=None)
    if any(row.state in ("T", "t") for row in own):
        yield "is stopped"
    elif busiest and busiest.cpu >= _SPINNING and not _JUST_STARTED.match(busiest.used):
        yield f"spins at {busiest.cpu:.0f}% CPU"
    if dead_children:
        yield f"has not collected {dead_children[0].name} (pid {dead_children[0].pid}), which has ended"


def _finding(
    kind: str, subject: str, pid: int, summary: str, remedy: str, records: list[LogRecord], job: str | None = None
) -> Finding:
    last = records[-1]
    return Finding(
        kind,
        Severity.CRITICAL,
        last.host,
        subject,
        summary,
        remedy,
        since=last.time,
        last_seen=last.time,
        evidence=cite(records),
        job=JobKey.of(None, job),
        pid=pid,
        zoned=last.zoned,
    )
