"""The moment from which log records are judged, and the small parts that the reducers share."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypedDict

from ...model.finding import Evidence, Severity
from ...model.job_key import JobKey
from ...model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogKind, LogRecord
from ...model.state import State
from ...model.text import duration

_DAEMON_KINDS = (LogKind.MASTER, LogKind.STARTD, LogKind.SCHEDD, LogKind.COLLECTOR, LogKind.NEGOTIATOR)
_DAEMON_LOGS = {
    "CredLog": "CREDD",
    "DefragLog": "DEFRAG",
    "GangliadLog": "GANGLIAD",
    "HADLog": "HAD",
    "JobRouterLog": "JOB_ROUTER",
    "KbdLog": "KBDD",
    "ReplicationLog": "REPLICATION",
    "RoosterLog": "ROOSTER",
    "SharedPortLog": "SHARED_PORT",
}
_TABLE_ROW = re.compile(
    r"\s+-\s+(?:Run|Total) |^\w+(?: \(\w+\))? +: |^Partitionable Resources|CPU times|^\w+ = |^\.\.\."
)
_ADDRESS_DETAILS = re.compile(r"(<[^<>?\s]+)\?[^<>\s]*>")
_CLAUSE_END = re.compile(r"(?<=[;:.]) |(?<=\|)")
_NAMES_A_FILE_OR_CAUSE = re.compile(
    r"\w[/\\]\w|://|errno|\bfile \S*\.\w|denied|refused|No such|not found|timed out|\b[45]\d\d\b"
)


@dataclass(frozen=True)
class Outlook:
    state: State
    live: bool
    active_for: float

    def age(self, host: str | None, time: float) -> float:
        """Of a time in that host's log, whose clock may not be ours."""
        machine = self.state.machine(host) if self.live else None
        return self.state.now + (machine.skew if machine else 0.0) - time

    def counts(self, host: str | None, time: float) -> bool:
        """All that happened in files counts; live, only what is recent."""
        return not self.live or self.age(host, time) <= self.active_for

    def is_gone(self, host: str | None, pid: int | None, time: float) -> bool:
        """Whether a watched machine shows that the process which a log named at that time no longer exists."""
        machine = self.state.machine(host) if self.live else None
        if machine is None or pid is None or not machine.processes:
            return False
        process = machine.processes.get(pid)
        return process is None or process.started > time + 1

    def schedd_of(self, record: LogRecord) -> str | None:
        """The schedd whose job a line is about. Log files and a node's logs do not name it."""
        if not self.live or record.kind not in ON_SUBMIT_SIDE or record.schedd.startswith(UNKNOWN_SCHEDD):
            return None
        machine = self.state.machine(record.host)
        return record.schedd or next(iter(machine.schedds if machine else ()), None)

    def key_of(self, job: str | None, record: LogRecord) -> JobKey | None:
        return JobKey.of(self.schedd_of(record), job)

    @property
    def job_severity(self) -> Severity:
        """On a live machine some job always fails."""
        return Severity.INFO if self.live else Severity.WARNING


class BurstFacts(TypedDict):
    """What a finding takes from its burst."""

    since: float
    last_seen: float
    evidence: tuple[Evidence, ...]
    count: int
    zoned: bool


class Burst:
    """Counts the records of one incident, and notices when enough of them fall within a window."""

    def __init__(self, needed: float, window: float, live: bool, once_in_excerpt: bool = False) -> None:
        """People paste one round of what goes on for ever, so for some faults `once_in_excerpt` is enough."""
        self._once_in_excerpt = once_in_excerpt
        self._times: deque[float] = deque(maxlen=max(1, int(needed)))
        self._window = window
        self._live = live
        self.reached = False
        self.count = 0
        self.records: list[LogRecord] = []  # the first and the latest

    def add(self, record: LogRecord) -> None:
        if self.records and record.time - self.last > self._window and (self._live or not self.reached):
            self.reached, self.count, self.records = False, 0, []
        self.count += 1
        self.records = [*self.records[:1], *self.records[1:][-2:], record]
        self._times.append(record.time)
        is_dense = len(self._times) == self._times.maxlen and abs(record.time - self._times[0]) <= self._window
        if is_dense or (record.excerpt and self._once_in_excerpt):
            self.reached = True

    @property
    def since(self) -> float:
        return min(record.time for record in self.records)

    @property
    def last(self) -> float:
        return max(record.time for record in self.records)

    def facts(self, evidence: Sequence[LogRecord] | None = None) -> BurstFacts:
        """`evidence` is cited in place of its own records."""
        cited = cite(self.records if evidence is None else evidence)
        return BurstFacts(
            since=self.since, last_seen=self.last, evidence=cited, count=self.count, zoned=self.records[0].zoned
        )


def daemon_of(record: LogRecord) -> str | None:
    """The master, or the daemon under it, that wrote the record."""
    return _daemon_of_log(record.kind, record.source)


@lru_cache(maxsize=1024)
def _daemon_of_log(kind: LogKind, source: str) -> str | None:
    if kind in _DAEMON_KINDS:
        return kind.value
    return _DAEMON_LOGS.get(source.rpartition("/")[2].partition(".")[0].partition("@")[0])


def writer_of(record: LogRecord) -> str:
    """Who wrote the record; where that is not known, its file."""
    return writer_of_log(record.kind, record.source)


def writer_of_log(kind: LogKind, source: str) -> str:
    return _daemon_of_log(kind, source) or (source if kind is LogKind.OTHER else kind.value)


def cite(records: Iterable[LogRecord], most: int = 12) -> tuple[Evidence, ...]:
    """Each record once; of too many, the first and the last."""
    unique = list({(each.host, each.source, each.offset, each.text): each for each in records}.values())
    if len(unique) > most:
        unique = unique[: most // 2] + unique[-(most - most // 2) :]
    return tuple(
        Evidence(each.source, gist(each), each.line, None if each.offset < 0 else each.offset, each.host, each.time)
        for each in unique
    )


def gist(record: LogRecord) -> str:
    """An event without its tables of usage."""
    if record.event is None:
        return record.text[:2000]
    first, *body = (line.strip() for line in record.text.splitlines() or [""])
    return " ".join([first, *(line for line in body if line and not _TABLE_ROW.search(line + " "))])[:2000]


def times(count: int, since: float, last: float) -> str:
    """`4 times in 12m05s`."""
    if count == 1:
        return "once"
    return f"{count:,} times in {duration(last - since)}" if last > since else f"{count:,} times"


def brief(text: str, most: int = 300) -> str:
    """On one line, and with no full stop, to end a sentence of ours.

    Of too long a text, the clauses stay that name a file or a cause, even where they take more room.
    """
    line = " ".join(text.split()).rstrip(".")
    if len(line) > most:
        line = _ADDRESS_DETAILS.sub(r"\1>", line)
    if len(line) <= most:
        return line
    clauses = list(dict.fromkeys(_CLAUSE_END.split(line)))
    kept: list[str] = []
    for index, clause in enumerate(clauses):
        # A cause's own words follow its number: `(errno 2): No such file`.
        is_telling = any(map(_NAMES_A_FILE_OR_CAUSE.search, clauses[max(0, index - 1) : index + 1]))
        if is_telling or index in (0, len(clauses) - 1):
            kept.append(clause)
        elif kept[-1] != "...":
            kept.append("...")
    line = " ".join(kept)
    return line if len(line) <= 2 * most else f"{line[:most]} ... {line[-most:]}"


def densest(moments: Sequence[float], window: float) -> int:
    """The most of the sorted times that fall within one window."""
    first = most = 0
    for index, moment in enumerate(moments):
        while moment - moments[first] > window:
            first += 1
        most = max(most, index - first + 1)
    return most
