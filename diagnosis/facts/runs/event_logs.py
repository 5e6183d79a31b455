"""Runs as job event logs and job ads tell them."""

import re
from collections.abc import Mapping
from functools import lru_cache

from ....model.events import (
    ABORTED,
    DISCONNECTED,
    EVICTED,
    EXCEPTION,
    EXECUTE,
    HELD,
    NODE_EXECUTE,
    NOT_EXECUTABLE,
    RECONNECT_FAILED,
    RECONNECTED,
    RELEASED,
    REMOTE_ERROR,
    TERMINATED,
)
from ....model.log import JobEvent, LogRecord
from .reasons import explain, fault_of
from .run import EPOCH_AD, JOB_AD, Fault, Outcome, Run, Witness
from .witness import Listener, RunsUnderWay, number

_ENDS = {
    NOT_EXECUTABLE: Outcome.FAILED,
    EVICTED: Outcome.EVICTED,
    EXCEPTION: Outcome.EXCEPTION,
    ABORTED: Outcome.REMOVED,
    HELD: Outcome.HELD,
    RECONNECT_FAILED: Outcome.LOST,
}
TOLD = frozenset((*_ENDS, EXECUTE, NODE_EXECUTE, TERMINATED, RELEASED, REMOTE_ERROR, DISCONNECTED, RECONNECTED))
_AD_OUTCOMES = {3: Outcome.REMOVED, 4: Outcome.EXITED, 5: Outcome.HELD}
_ROTATED = re.compile(r"(?:\.(?:old|\d{1,3}|\d{8}T\d{6}))?(?:\.(?:gz|bz2|xz|zst))?$")
# The two events that every healthy job writes are read from their text where they have one: that is quicker.
_EXECUTING = re.compile(r"on host: (\S+)(?:\n\s*SlotName: (\S+))?")
_RETURNED = re.compile(r"\(1\) Normal termination \(return value (\d{1,10})\)")

_ALL_NODES = "MPI_job"  # in place of a host, when every node of a parallel job has begun

Attributes = Mapping[str, object]


@lru_cache(maxsize=256)
def lane_of(source: str) -> str:
    """One name for a log and its rotated parts."""
    return _ROTATED.sub("", source)


def _text(attributes: Attributes, *names: str) -> str:
    return next((value.strip() for name in names if isinstance(value := attributes.get(name), str) and value), "")


class EventWitness(RunsUnderWay):
    def __init__(self, listener: Listener) -> None:
        super().__init__(Witness.EVENTS, listener)

    def take(self, record: LogRecord, event: JobEvent) -> None:
        kind, job = event.number, record.job
        if job is None:
            return
        if kind == JOB_AD:
            self.listener(_run_of_ad(job, record, event.attributes))
        elif kind == EPOCH_AD:
            self.listener(_run_of_epoch(job, record, event.attributes))
        if kind not in TOLD:
            return
        key = (record.host, lane_of(record.source), record.schedd, job)
        if kind in (EXECUTE, NODE_EXECUTE):
            self._execute(key, job, record, event)
        elif kind == TERMINATED:
            run = self.end(key, job, record, Outcome.EXITED)
            returned = _RETURNED.search(record.text)
            run.exit_code = int(returned[1]) if returned else _exit_code(event.attributes, "TerminatedBySignal")
            run.fault = None
            self.listener(run)
        elif kind == RELEASED:
            self.closed.pop(key, None)
            self.listener(Run(job, self.witness, [record], ended=record.time, outcome=Outcome.RELEASED))
        elif kind == RECONNECTED:
            self.reconnect(key, record)
        elif kind == DISCONNECTED:
            run = self.current(key, job, record)
            run.place(_text(event.attributes, "StartdName", "StartdAddr"))
            self.disconnect(run, record, _text(event.attributes, "DisconnectReason"))
        elif kind == REMOTE_ERROR:
            self._remote_error(key, job, record, event.attributes)
        else:
            self._end(key, job, record, kind, event.attributes)

    def _execute(self, key: object, job: str, record: LogRecord, event: JobEvent) -> None:
        before = self.open.get(key)
        if before is not None and before.started is None and before.disconnected is None:
            del self.open[key]  # only a message from the starter, ahead of this run
        found = _EXECUTING.search(record.text)
        where = (found[2] or found[1]) if found else _text(event.attributes, "SlotName", "ExecuteHost")
        if before is not None and _is_gathering_nodes(before):
            if event.number == EXECUTE:
                before.note(record)
            return
        self.start(key, job, record).place("" if where == _ALL_NODES else where)

    def _remote_error(self, key: object, job: str, record: LogRecord, attributes: Attributes) -> None:
        """Starters also send warnings and plain messages this way."""
        why, code = _text(attributes, "ErrorMsg"), number(attributes.get("HoldReasonCode"))
        if attributes.get("CriticalError", True) and (fault := fault_of(why, code, held=False)):
            run = self.current(key, job, record)
            run.fault, run.reason = fault, why[:1000]
            run.place(_text(attributes, "ExecuteHost"))
            run.note(record)
            self.listener(run)

    def _end(self, key: object, job: str, record: LogRecord, kind: int, attributes: Attributes) -> None:
        why = _text(attributes, "HoldReason", "Message", "Reason")
        code = number(attributes.get("HoldReasonCode" if kind == HELD else "ReasonCode"))
        outcome = Outcome.REQUEUED if attributes.get("TerminatedAndRequeued") else _ENDS[kind]
        before = self.just_ended(key, record)
        if before is not None and before.outcome is Outcome.HELD:
            del self.closed[key]  # removing a held job is news of its own
        run = self.end(key, job, record, outcome, why, code)
        if kind == NOT_EXECUTABLE:
            run.fault, run.reason = Fault.EXEC, record.text.partition("\n")[0]
        elif kind == RECONNECT_FAILED:
            run.place(_text(attributes, "StartdName"))
        elif outcome is Outcome.REQUEUED:
            run.exit_code = _exit_code(attributes, "TerminatedBySignal")
        self.listener(run)


def _is_gathering_nodes(run: Run) -> bool:
    event = run.records[-1].event
    return event is not None and event.number == NODE_EXECUTE


def _exit_code(attributes: Attributes, signal_name: str) -> int | None:
    signal = number(attributes.get(signal_name))
    return -signal if signal else number(attributes.get("ReturnValue", attributes.get("ExitCode")))


def _run_of_ad(job: str, record: LogRecord, ad: Attributes) -> Run:
    """An ad tells of the job's last run only."""
    outcome = _AD_OUTCOMES.get(number(ad.get("JobStatus")) or 0, Outcome.RELEASED)
    run = Run(job, Witness.QUEUE, [record], outcome=outcome, owner=_text(ad, "Owner") or None)
    run.ended = number(ad.get("CompletionDate")) or number(ad.get("EnteredCurrentStatus")) or record.time
    if outcome is Outcome.HELD:
        explain(run, outcome, _text(ad, "HoldReason"), number(ad.get("HoldReasonCode")))
    elif outcome is Outcome.REMOVED:
        run.reason = _text(ad, "RemoveReason")[:1000]
    elif outcome is Outcome.EXITED:
        run.started = number(ad.get("JobCurrentStartDate"))
        run.place(_text(ad, "LastRemoteHost"))
        run.exit_code = _exit_code(ad, "ExitSignal" if ad.get("ExitBySignal") else "")
    return run


def _run_of_epoch(job: str, record: LogRecord, ad: Attributes) -> Run:
    """Its JobStatus is still that of the run, and an evicted job has the signal that ended it as its own."""
    started = number(ad.get("JobCurrentStartDate"))
    run = Run(job, Witness.EPOCHS, [record], started, ended=record.time, outcome=Outcome.STOPPED)
    run.place(_text(ad, "RemoteHost"))
    vacate_code = number(ad.get("VacateReasonCode"))
    if reason := _text(ad, "RemoveReason"):
        run.outcome, run.reason = Outcome.REMOVED, reason[:1000]
    elif reason := _text(ad, "HoldReason"):
        run.outcome = explain(run, Outcome.HELD, reason, number(ad.get("HoldReasonCode")))
    elif (reason := _text(ad, "VacateReason")) or vacate_code:
        run.outcome = explain(run, Outcome.EVICTED, reason, vacate_code)
    elif not ad.get("ExitBySignal") and "ExitCode" in ad:
        run.outcome, run.exit_code = Outcome.EXITED, number(ad["ExitCode"])
    return run
