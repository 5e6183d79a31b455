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
from ....model.job_status import JobStatus
from ....model.log import JobEvent, LogRecord
from .reasons import apply_reason, fault_of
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
_AD_OUTCOMES: dict[int | None, Outcome] = {
    JobStatus.REMOVED: Outcome.REMOVED,
    JobStatus.COMPLETED: Outcome.EXITED,
    JobStatus.HELD: Outcome.HELD,
}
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
    """The first of these attributes that holds any text, or an empty string."""
    for name in names:
        value = attributes.get(name)
        if value and isinstance(value, str):
            return value.strip()
    return ""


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
            if returned := _RETURNED.search(record.text):
                run.exit_code = int(returned[1])
            else:
                run.exit_code = _exit_code(event.attributes, "TerminatedBySignal")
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
        if before := self.open.get(key):
            if before.started is None and before.disconnected is None:
                del self.open[key]  # it holds only a message that the starter sent ahead of this run
            if _is_gathering_nodes(before):
                if event.number == EXECUTE:
                    before.note(record)
                return
        if found := _EXECUTING.search(record.text):
            where = found[2] or found[1]
        else:
            where = _text(event.attributes, "SlotName", "ExecuteHost")
        run = self.start(key, job, record)
        if where != _ALL_NODES:
            run.place(where)

    def _remote_error(self, key: object, job: str, record: LogRecord, attributes: Attributes) -> None:
        """Notes a fault that the starter reports. Starters send warnings and plain messages by the same event."""
        why, code = _text(attributes, "ErrorMsg"), number(attributes.get("HoldReasonCode"))
        if attributes.get("CriticalError", True) and (fault := fault_of(why, code, held=False)):
            run = self.current(key, job, record)
            run.fault, run.reason = fault, why[:1000]
            run.place(_text(attributes, "ExecuteHost"))
            run.note(record)
            self.listener(run)

    def _end(self, key: object, job: str, record: LogRecord, kind: int, attributes: Attributes) -> None:
        why = _text(attributes, "HoldReason", "Message", "Reason")
        code_name = "HoldReasonCode" if kind == HELD else "ReasonCode"
        code = number(attributes.get(code_name))
        outcome = _ENDS[kind]
        if attributes.get("TerminatedAndRequeued"):
            outcome = Outcome.REQUEUED
        before = self.just_ended(key, record)
        if before is not None and before.outcome is Outcome.HELD:
            del self.closed[key]  # the removal of a held job is not part of the run that the hold ended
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
    if signal := number(attributes.get(signal_name)):
        return -signal
    return number(attributes.get("ReturnValue", attributes.get("ExitCode")))


def _run_of_ad(job: str, record: LogRecord, ad: Attributes) -> Run:
    """The job's last run, which is the only one that its ad tells of."""
    outcome = _AD_OUTCOMES.get(number(ad.get("JobStatus")), Outcome.RELEASED)
    run = Run(job, Witness.QUEUE, [record], outcome=outcome, owner=_text(ad, "Owner") or None)
    run.ended = number(ad.get("CompletionDate")) or number(ad.get("EnteredCurrentStatus")) or record.time
    if outcome is Outcome.HELD:
        apply_reason(run, outcome, _text(ad, "HoldReason"), number(ad.get("HoldReasonCode")))
    elif outcome is Outcome.REMOVED:
        run.reason = _text(ad, "RemoveReason")[:1000]
    elif outcome is Outcome.EXITED:
        run.started = number(ad.get("JobCurrentStartDate"))
        run.place(_text(ad, "LastRemoteHost"))
        signal_name = "ExitSignal" if ad.get("ExitBySignal") else ""
        run.exit_code = _exit_code(ad, signal_name)
    return run


def _run_of_epoch(job: str, record: LogRecord, ad: Attributes) -> Run:
    """The run that an ad of the epoch history tells of.

    Such an ad's JobStatus is still that of the run, and it has the signal of an eviction as if it were the job's own.
    So the outcome is taken from the reasons.
    """
    started = number(ad.get("JobCurrentStartDate"))
    run = Run(job, Witness.EPOCHS, [record], started, ended=record.time, outcome=Outcome.STOPPED)
    run.place(_text(ad, "RemoteHost"))
    vacate_code = number(ad.get("VacateReasonCode"))
    if reason := _text(ad, "RemoveReason"):
        run.outcome, run.reason = Outcome.REMOVED, reason[:1000]
    elif reason := _text(ad, "HoldReason"):
        run.outcome = apply_reason(run, Outcome.HELD, reason, number(ad.get("HoldReasonCode")))
    elif (reason := _text(ad, "VacateReason")) or vacate_code:
        run.outcome = apply_reason(run, Outcome.EVICTED, reason, vacate_code)
    elif not ad.get("ExitBySignal") and "ExitCode" in ad:
        run.outcome, run.exit_code = Outcome.EXITED, number(ad["ExitCode"])
    return run
