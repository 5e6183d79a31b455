"""What the readers of all logs share: the runs under way, and how one ends."""

from collections.abc import Callable, Hashable

from ....model.log import LogRecord
from ...messages.message import Fields
from ..bounded import Recent
from .reasons import apply_reason
from .run import ENDER_NAMED, OUTCOME_NAMED, Outcome, Run, Witness

Listener = Callable[[Run], None]
AFTERMATH_SECONDS = 15.0  # a hold or a removal is logged within this time of the eviction that it causes
_VAGUE = (Outcome.EVICTED, Outcome.STOPPED, Outcome.WITHDRAWN, Outcome.FAILED)
_DECISIVE = (Outcome.HELD, Outcome.REMOVED)


def number(value: object) -> int | None:
    """The whole number in a line's field or an ad's attribute, or None if it holds none of a sane size."""
    if isinstance(value, str):
        if value.removeprefix("-").isdecimal() and len(value) < 19:
            return int(value)
    elif isinstance(value, (int, float)) and abs(value) < 1e18:
        return int(value)
    return None


def exit_code_of(fields: Fields) -> int | None:
    if signal := number(fields.get("signal")):
        return -signal
    return number(fields.get("exit"))


def _says_more(outcome: Outcome, than: Outcome) -> bool:
    if outcome in _DECISIVE:
        return True
    return than in _VAGUE and outcome not in (Outcome.EVICTED, Outcome.STOPPED)


def _outcome_behind_eviction(run: Run) -> Outcome:
    """HTCondor logs an eviction also for a run that ends by a hold, a removal or a fault."""
    if run.expected:
        return run.expected
    if run.fault and not run.ender:
        return Outcome.FAILED
    return Outcome.EVICTED


class RunsUnderWay:
    """Keeps one kind of log's runs. The listener hears of a run when it ends, loses contact or gains a detail."""

    def __init__(self, witness: Witness, listener: Listener) -> None:
        self.witness = witness
        self.listener = listener
        self.open: Recent[Hashable, Run] = Recent(10_000)
        self.closed: Recent[Hashable, Run] = Recent(500)

    def start(self, key: Hashable, job: str, record: LogRecord) -> Run:
        if (before := self.open.pop(key, None)) is not None:
            before.outcome, before.disconnected = Outcome.STOPPED, None
            before.ended = record.time
            self.listener(before)
        return self.open.put(key, Run(job, self.witness, [record], record.time, pid=record.pid))

    def current(self, key: Hashable, job: str, record: LogRecord) -> Run:
        """Returns the run under way, and makes one if its start lies before the log's first line."""
        return self.open.get(key) or self.open.put(key, Run(job, self.witness, [record], pid=record.pid))

    def just_ended(self, key: Hashable, record: LogRecord) -> Run | None:
        run = self.closed.get(key)
        if run is None or key in self.open or abs(record.time - run.time) > AFTERMATH_SECONDS:
            return None
        return run

    def end(
        self, key: Hashable, job: str, record: LogRecord, outcome: Outcome, why: str = "", code: int | None = None
    ) -> Run:
        """Ends the run, or adds to the one that has just ended. The caller tells the listener."""
        run = self.just_ended(key, record)
        if run is not None and self._continues(run, record, outcome):
            if outcome in _DECISIVE or not run.reason:
                outcome = apply_reason(run, outcome, why, code)
            if _says_more(outcome, than=run.outcome):
                run.outcome = outcome
        else:
            run = self.open.pop(key, None) or Run(job, self.witness, [record], pid=record.pid)
            outcome = apply_reason(run, outcome, why, code)
            if outcome is Outcome.EVICTED:
                outcome = _outcome_behind_eviction(run)
            run.outcome, run.ended = outcome, record.time
            if self.witness is Witness.SHADOW:
                run.pid = record.pid  # after the schedd's restart, a new shadow takes the run over
            self.closed.put(key, run)
        if run.outcome is Outcome.LOST:
            run.fault = None  # a lost connection cuts transfers short
        else:
            run.disconnected = None
        run.note(record)
        return run

    @staticmethod
    def _continues(run: Run, record: LogRecord, outcome: Outcome) -> bool:
        """True if the record adds to the run that has just ended. Failed starts can follow each other in seconds."""
        if run.pid and record.pid and run.witness is Witness.SHADOW:
            return run.pid == record.pid
        if record.event:
            return all(each.event and each.event.number != record.event.number for each in run.records)
        return outcome is not run.outcome or record.time == run.time

    def expect(self, run: Run, record: LogRecord, fields: Fields) -> None:
        """Notes how the run is about to end. The first cause counts: what follows is HTCondor carrying it out."""
        if "outcome" in fields:
            run.expected = run.expected or OUTCOME_NAMED[fields["outcome"]]
        elif run.ender is None:
            run.ender, run.means = ENDER_NAMED[fields["ender"]], fields["why"]
        else:
            return
        run.note(record)

    def disconnect(self, run: Run, record: LogRecord, why: str, lease: int | None = None) -> None:
        if run.disconnected is None:
            run.disconnected = record.time
            run.note(record)
        if not run.reason:
            run.reason = why
        if lease:
            run.lease_ends = record.time + lease
        self.listener(run)

    def reconnect(self, key: Hashable, record: LogRecord) -> None:
        if (run := self.open.get(key)) is not None and run.disconnected is not None:
            run.disconnected, run.lease_ends, run.reason, run.reconnected = None, None, "", record.time
            run.note(record)
            self.listener(run)
