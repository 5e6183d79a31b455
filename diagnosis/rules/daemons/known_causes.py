"""The findings that the table of causes gives: the procd, ports, the job queue's file, the gridmanager and the like."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....model import events
from ....model.finding import Finding
from ....model.log import LogKind, LogRecord
from ...causes.known_cause import KnownCause, Proof
from ...causes.table import CAUSES, cause_of
from ...context.logs import LogContext
from ...evidence import cite
from ...facts.bounded import Recent
from ...facts.burst import Burst, densest
from ...facts.log_reader import LogReader, ReaderSetup, WholeRecords
from ...facts.pasted_processes import PastedProcess, PastedProcesses
from ...facts.writers import title_of
from ...kind import Kind
from ...kinds import CONNECTION_FAILURE, LOGS, OVERLOADED_DAEMON, PROCD_FAILURE, SLOW_DNS, UNEXPLAINED_ERROR
from ...messages.message import Fields, Says
from ...phrases import quoted, times
from ...relations import NEAR
from ...rule import log_rule
from ...unexplained.restarts import Restarts
from ..pasted import pasted_finding

_PAIRED = tuple(cause for cause in CAUSES if cause.only_with)
_RESTARTS = (Says.STARTING_UP, Says.DAEMON_STARTED, Says.DAEMON_TOLD_TO_STOP, Says.DAEMON_EXITING)
# The catalogue gives a line one meaning, and the lines with these may name a cause as well.
_FAILURES = (
    Says.KNOWN_CAUSE,
    Says.FATAL_ERROR,
    Says.LOG_UNWRITABLE,
    Says.RUN_FAULT,
    Says.RESTART_ORDERED,
    Says.CONNECT_FAILED,
    Says.COLLECTOR_FAILED,
    Says.CREDENTIAL_FAILED,
    Says.ACCESS_REFUSED,
)
_EVENTS = (events.GRID_DOWN, events.GLOBUS_DOWN)
_FROM_A_NODE = "Error from "  # a shadow passes on another machine's error, and the rules about jobs tell of it
# Lines within so many seconds count once.
_ONE_TRY = {Proof.ONCE: 1.0, Proof.REPEATED: 0.0, Proof.LASTING: 20.0, Proof.PERSISTENT: 20.0}
_NEARBY = 600.0  # seconds between a cause's line and the one that it needs beside it
_OVER = 900.0  # seconds of silence after which a failure that kept repeating has stopped
_MOST_LINES = 3  # that a summary quotes


@dataclass
class _Heard:
    """The lines of one cause on one host."""

    cause: KnownCause
    burst: Burst
    tries: deque[float] = field(default_factory=lambda: deque(maxlen=100))
    lines: dict[object, LogRecord] = field(default_factory=dict[object, LogRecord])  # the latest of each wording


class _Trouble(NamedTuple):
    """Causes of one kind that came together on one host. The first is the one that is told."""

    host: str | None
    kind: Kind
    heard: list[_Heard]


class _CauseReader(LogReader[_Trouble]):
    hears = (*_RESTARTS, *_FAILURES)
    hears_records = WholeRecords.EVENTS

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._restarts = Restarts(setup.thresholds[UNEXPLAINED_ERROR])
        self._heard: Recent[tuple[str | None, KnownCause], _Heard] = Recent(2000)
        self._companions: Recent[tuple[str | None, KnownCause], LogRecord] = Recent(2000)  # the latest of `only_with`
        self._connects: Recent[tuple[str | None, str], LogRecord] = Recent(2000)  # each log's latest that failed

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says in _RESTARTS:
            self._restarts.add(record.time, is_stop=False)
        elif record.kind is not LogKind.DAGMAN:  # dag-failed tells what stops a DAG
            self._read(record)
        if says is Says.CONNECT_FAILED:
            self._connects.put((record.host, record.source), record)

    def take_record(self, record: LogRecord) -> None:
        if record.event and record.event.number in _EVENTS:
            self._read(record)

    def _read(self, record: LogRecord) -> None:
        host, text = record.host, record.text[:1000]
        if _FROM_A_NODE in text:
            return
        for paired in _PAIRED:
            if any(wording.is_in(text) for wording in paired.only_with):
                self._companions.put((host, paired), record)
            elif paired.is_in(text):
                self._note(host, paired, record)
        if (cause := cause_of(text)) and cause.kind:
            self._note(host, cause, record)

    def _note(self, host: str | None, cause: KnownCause, record: LogRecord) -> None:
        window = self.setup.thresholds[LOGS]["active_for"]
        heard = self._heard.touch((host, cause), lambda: _Heard(cause, Burst(1, window, self.setup.live)))
        if not heard.tries or abs(record.time - heard.tries[-1]) > _ONE_TRY[cause.proof]:
            heard.tries.append(record.time)
            heard.burst.add(record)
        heard.lines[next(each for each in cause.wordings if each.is_in(record.text[:1000]))] = record
        connect = self._connects.get((record.host, record.source))
        if connect and connect.pid == record.pid and 0 <= record.time - connect.time <= 1:
            heard.lines[Says.CONNECT_FAILED] = connect  # it has the address, and the reason

    def incidents(self, context: LogContext) -> Iterator[_Trouble]:
        troubles: defaultdict[tuple[str | None, Kind], list[_Trouble]] = defaultdict(list)
        for (host, cause), heard in sorted(self._heard.items(), key=lambda item: CAUSES.index(item[0][1])):
            if cause.kind is None or not context.counts(host, heard.burst.last):
                continue
            alike = troubles[host, cause.kind]
            if same := next((each for each in alike if _overlap(each.heard[0].burst, heard.burst)), None):
                same.heard.append(heard)
            elif self._is_proven(host, cause.kind, heard):
                alike.append(_Trouble(host, cause.kind, [heard]))
        return (trouble for alike in troubles.values() for trouble in alike)

    def _is_proven(self, host: str | None, kind: Kind, heard: _Heard) -> bool:
        cause, burst = heard.cause, heard.burst
        if cause.only_with:
            companion = self._companions.get((host, cause))
            if companion is None or not burst.since - _NEARBY <= companion.time <= burst.last + _NEARBY:
                return False
            heard.lines[cause] = companion
        tries = sorted(time for time in heard.tries if time >= burst.since)
        if cause.proof in (Proof.LASTING, Proof.PERSISTENT):
            tries = [time for time in tries if not self._restarts.excuse(time, time)]
        stands_for_many = burst.records[-1].excerpt and cause.proof is not Proof.PERSISTENT
        if cause.proof is Proof.ONCE or stands_for_many:
            return bool(tries)
        thresholds = self.setup.thresholds[kind]
        return densest(tries, thresholds["window"]) >= thresholds["count"]


def _overlap(one: Burst, other: Burst) -> bool:
    return one.since <= other.last + NEAR and other.since <= one.last + NEAR


def _declare(kind: Kind) -> None:
    """Each kind is a rule of its own, so that it is judged after its causes."""

    def judge(context: LogContext, trouble: _Trouble) -> Iterator[Finding]:
        if trouble.kind is kind:
            yield _finding(context, trouble)

    log_rule(kind, reads=_CauseReader)(judge)


for _kind in dict.fromkeys(cause.kind for cause in CAUSES if cause.kind):
    _declare(_kind)


def _finding(context: LogContext, trouble: _Trouble) -> Finding:
    cause, burst = trouble.heard[0].cause, trouble.heard[0].burst
    lines = [record for heard in trouble.heard for record in sorted(heard.lines.values(), key=_place_in_log)]
    subject = cause.subject or title_of(burst.records[-1])
    last = max(heard.burst.last for heard in trouble.heard)
    is_over = context.live and cause.proof is not Proof.ONCE and context.age(trouble.host, last) > _OVER
    return trouble.kind.finding(
        trouble.host,
        subject,
        f"{subject} {cause.meaning}. Logged {times(burst.count, burst.since, burst.last)}: {_quotations(lines)}.",
        cause.remedy,
        min(heard.burst.since for heard in trouble.heard),
        last,
        evidence=cite(sorted([burst.records[0], *lines], key=_place_in_log)),
        count=burst.count,
        zoned=burst.records[0].zoned,
        active=not is_over,
        detail=cause.detail,
        caused_by=_master_that_is_down(context, trouble),
        is_second_hand=trouble.kind in (OVERLOADED_DAEMON, SLOW_DNS),  # other rules see these more closely
    )


def _place_in_log(record: LogRecord) -> tuple[float, int]:
    return record.time, record.offset


def _quotations(lines: Sequence[LogRecord]) -> str:
    return "; ".join(list(dict.fromkeys(quoted(record.text, 200) for record in lines))[:_MOST_LINES])


def _master_that_is_down(context: LogContext, trouble: _Trouble) -> str | None:
    """The procd and the shared port end with their master, and the daemons that are left complain of that."""
    down = (each for each in context.state.findings if each.is_master_down and each.host == trouble.host)
    if trouble.kind in (PROCD_FAILURE, CONNECTION_FAILURE):
        return next((each.id for each in down), None)
    return None


@log_rule(PROCD_FAILURE, reads=PastedProcesses)
def blocked_procd_in_a_paste(_context: LogContext, process: PastedProcess) -> Iterator[Finding]:
    if process.daemon == "PROCD" and any(row.state == "D" for row in process.rows):
        yield pasted_finding(
            PROCD_FAILURE,
            process,
            f"The procd (pid {process.pid}) is blocked in the kernel, and every daemon that asks it waits too.",
            f"`cat /proc/{process.pid}/stack` shows where. It is often reading /proc for a process that hangs on a "
            "dead mount or is short of memory: clear that, since no signal ends such a wait.",
        )
