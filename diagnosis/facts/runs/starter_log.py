"""Runs as a starter's log tells them."""

import re

from ....model.log import LogRecord
from ...explain.system import windows_error
from ...explain.vacates import FIRST_VACATE_CODE
from ...messages.message import Fields, Says
from ..bounded import Recent
from .reasons import apply_reason, fault_of
from .run import OUTCOME_NAMED, UNKNOWN_JOB, Fault, Outcome, Run, Witness
from .witness import AFTERMATH_SECONDS, Listener, RunsUnderWay, exit_code_of, number

_FILE_ERROR = re.compile(r"\(errno \d+\)|FILETRANSFER:|^Failed to transfer files")
_MORE_TELLING = ("bad interpreter", "Cannot access")  # these say more than the "No such file" that follows them


def _fault_reason(earlier_reason: str, fields: Fields) -> str:
    """Joins what a line says of a fault to what earlier lines said: a starter tells one fault in several."""
    known = re.sub(r"^Failed to execute '.*': ", "", earlier_reason)
    why = fields.get("why")
    if "windows" in fields:
        why = windows_error(int(fields["windows"]))
    if not why or known.startswith(_MORE_TELLING):
        why = known
    if program := fields.get("program"):
        return f"Failed to execute '{program}': {why}".rstrip(": ")
    return why


class StarterWitness(RunsUnderWay):
    """Reads runs from a StarterLog, by slot. In the journal all starters share one log, so there it goes by pid."""

    def __init__(self, listener: Listener) -> None:
        super().__init__(Witness.STARTER, listener)
        self._interrupted: Recent[object, float] = Recent(1000)  # starters told to stop before they named a job

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        key = (record.host, record.slot or record.pid)
        run = self.open.get(key)
        if says is Says.RUN_STARTED:
            run = self.start(key, fields["job"], record)
            run.host, run.slot = record.host, record.slot
        elif says is Says.RUN_FAULT:
            self._fault(key, record, Fault(fields["fault"]), fields)
        elif says is Says.FATAL_ERROR and (fault := fault_of(fields["why"], None, held=False)):
            self._fault(key, record, fault, fields)
        elif run is None:
            self._before_the_job(key, record, says, fields)
        elif says is Says.RUN_ENDED:
            outcome = OUTCOME_NAMED[fields["outcome"]]
            if outcome is Outcome.EXITED:
                outcome = run.expected or outcome  # a job that was told to stop exits too
                run.exit_code = exit_code_of(fields) if outcome is Outcome.EXITED else None
            self.listener(self.end(key, run.job, record, outcome, fields.get("why", "")))
        elif says is Says.WILL_END and "code" in fields:
            code = int(fields["code"])
            outcome = Outcome.HELD if 0 < code < FIRST_VACATE_CODE else Outcome.EVICTED
            run.expected = apply_reason(run, outcome, fields["why"], code)
            run.note(record)
        elif says is Says.WILL_END:
            self.expect(run, record, fields)
        elif says is Says.DISCONNECTED and run.expected is None:
            self.disconnect(run, record, fields["why"], number(fields["lease"]))
        elif says is Says.RECONNECTED:
            self.reconnect(key, record)

    def _before_the_job(self, key: object, record: LogRecord, says: Says, fields: Fields) -> None:
        if says in (Says.WILL_END, Says.DISCONNECTED):
            self._interrupted.put(key, record.time)
        elif says is Says.RUN_ENDED and fields["outcome"] == Outcome.LOST and key not in self.closed:
            run = self.end(key, UNKNOWN_JOB, record, Outcome.LOST, fields["why"])
            run.host, run.slot = record.host, record.slot
            self.listener(run)

    def _is_own_failure(self, key: object, run: Run | None, record: LogRecord, why: str) -> bool:
        """True if a transfer failed by itself, and was not cut short by an eviction or a lost connection."""
        if run is not None:
            return not run.expected and re.search(r"errno|rror", why) is not None
        return bool(_FILE_ERROR.search(why)) and abs(record.time - self._interrupted.get(key, 0.0)) > AFTERMATH_SECONDS

    def _parent_of(self, record: LogRecord) -> Run | None:
        """The run that a transfer's child process belongs to in a log without slots: the one that has just ended."""
        if record.slot or not record.pid or "failed to send" not in record.text:
            return None
        ended = [run for run in self.closed.values() if run.host == record.host and run.slot is None]
        recent = [run for run in ended if 0 <= record.time - run.time <= AFTERMATH_SECONDS]
        if len(recent) != 1:
            return None
        return recent[0]

    def _ended_run_with(self, key: object, record: LogRecord, fault: Fault, why: str) -> Run | None:
        """The ended run that a fault belongs to, or None if it is the next job's.

        Output is sent after the job has ended, whereas the next job's input comes before the log names that job.
        """
        last = self.closed.get(key) or self._parent_of(record)
        if last is None:
            return None
        is_output = fault is Fault.TRANSFER and re.search(r"STARTER at \S+ failed to send", why)
        if is_output or abs(record.time - last.time) <= 1:
            return last
        return None

    def _fault(self, key: object, record: LogRecord, fault: Fault, fields: Fields) -> None:
        why = fields.get("why", "")
        run = self.open.get(key) or self._ended_run_with(key, record, fault, why)
        if fault is Fault.TRANSFER and not self._is_own_failure(key, run, record, why):
            return
        if run is None:
            run = Run(UNKNOWN_JOB, self.witness, [record], host=record.host, slot=record.slot, pid=record.pid)
        run.fault, run.reason = fault, _fault_reason(run.reason, fields)[:1000]
        run.outcome = Outcome.HELD if fault is Fault.MEMORY else Outcome.FAILED
        run.ended, run.disconnected = record.time, None
        run.note(record)
        self.open.pop(key, None)
        self.listener(self.closed.put(key, run))
