"""Runs as the shadow's, the schedd's and the startd's logs tell them."""

import re

from ....model.log import LogRecord
from ...explain.exits import NOT_STARTED, SHADOW
from ...messages.message import Fields, Says
from ..bounded import Recent
from .run import OUTCOME_NAMED, Ender, Fault, Outcome, Run, Witness, read_place
from .witness import Listener, RunsUnderWay, exit_code_of, number

_CRASH = re.compile(r"signal (?:4|6|7|8|11)\b|exception")


class SubmitWitness(RunsUnderWay):
    """Reads runs from a ShadowLog or a SchedLog, whose lines name their job."""

    def __init__(self, witness: Witness, listener: Listener) -> None:
        super().__init__(witness, listener)
        self._restarted: Recent[tuple[str | None, str], float] = Recent(500)
        # Each shadow's last run, by host and pid. The shadow may go on to another job on the same claim.
        self._claims: Recent[tuple[str | None, str], Run] = Recent(500)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.STARTING_UP:
            self._restarted.put((record.host, record.schedd), record.time)
            return
        if says is Says.SHADOW_CRASHED:
            self._shadow_crashed(record, fields)
            return
        job = fields.get("job") or record.job
        if job is None:
            return
        key = (record.host, record.schedd, job)
        if says is Says.RUN_STARTED:
            self._start(key, job, record, fields)
        elif says is Says.RUN_ENDED:
            outcome = OUTCOME_NAMED[fields["outcome"]]
            run = self.end(key, job, record, outcome, fields.get("why", ""), number(fields.get("code")))
            if outcome is Outcome.EXITED:
                run.exit_code, run.fault = exit_code_of(fields), None
            elif where := fields.get("where"):
                run.place(where)
            self._tell(run)
        elif says is Says.SHADOW_EXITED:
            self._shadow_exited(key, job, record, fields)
        elif says is Says.RUN_REFUSED:
            run = self.current(key, job, record)
            run.expected, run.refused, run.reason = Outcome.FAILED, True, SHADOW[NOT_STARTED].reason
            run.place(fields["where"])
        elif says is Says.FATAL_ERROR:
            self._tell(self.end(key, job, record, Outcome.EXCEPTION, " ".join(fields["why"].split())))
        elif says is Says.WILL_END:
            self.expect(self.current(key, job, record), record, fields)
        elif says is Says.RUN_FAULT and not self.just_ended(key, record):
            run = self.current(key, job, record)
            if not (run.ender or run.expected or run.fault):  # an eviction cuts transfers short
                run.fault, run.reason = Fault(fields["fault"]), fields["why"][:1000]
                run.note(record)
                self.listener(run)
        elif says is Says.DISCONNECTED and not self.just_ended(key, record):
            run = self.current(key, job, record)
            if not run.host:
                run.place(fields.get("where", ""))
            self.disconnect(run, record, fields.get("why", ""), number(fields.get("lease")))
        elif says is Says.RECONNECTED:
            self.reconnect(key, record)

    def _start(self, key: object, job: str, record: LogRecord, fields: Fields) -> None:
        before = self.open.get(key)
        if before is not None:
            if self._is_resumed(before, record, fields):
                before.pid = number(fields["pid"])
                before.note(record)
                return
            if self._is_further_node(before, record):
                return
        run = self.start(key, job, record)
        run.place(fields.get("where", ""))
        if self.witness is Witness.SCHEDD:
            run.pid, run.owner = number(fields["pid"]), fields.get("owner") or None
            if run.host is None and (last := self._claims.get((record.host, fields["pid"]))):
                run.host, run.slot, run.owner = last.host, last.slot, last.owner

    def _is_resumed(self, run: Run, record: LogRecord, fields: Fields) -> bool:
        """True if this start is only the new shadow that a restarted schedd gives to a job that still runs."""
        if self.witness is not Witness.SCHEDD:
            return False
        if run.time > self._restarted.get((record.host, record.schedd), 0.0):
            return False
        _, host, _ = read_place(fields.get("where", ""))
        return run.host in (None, host)

    def _is_further_node(self, run: Run, record: LogRecord) -> bool:
        """True if the run's own shadow logs another start, as it does for each node of a parallel job."""
        if self.witness is not Witness.SHADOW or run.started is None:
            return False
        return bool(record.pid) and run.pid == record.pid

    def _shadow_exited(self, key: object, job: str, record: LogRecord, fields: Fields) -> None:
        status = int(fields["status"])
        outcome, reason = Outcome.STOPPED, ""
        if known := SHADOW.get(status):
            outcome, reason = known.outcome, known.reason
        pid, before = number(fields.get("pid")), self.just_ended(key, record)
        if before is not None and pid:
            if before.pid == pid and before.outcome is Outcome.EXITED:
                return  # it reports the job's end, and then its own
            if before.pid != pid:
                del self.closed[key]
        run = self.end(key, job, record, outcome, reason)
        run.refused |= status == NOT_STARTED
        if pid:
            run.pid = pid
            self._claims.put((record.host, fields["pid"]), run)
        self._tell(run)

    def _shadow_crashed(self, record: LogRecord, fields: Fields) -> None:
        """Ends the crashed shadow's run, found by pid since the line names no job.

        SIGKILL is no crash: it is how the schedd or an admin ends a shadow.
        """
        if not _CRASH.match(fields["how"]):
            return
        pid = int(fields["pid"])
        for key, run in self.open.items():
            if (run.pid, run.seen_on, run.schedd) == (pid, record.host, record.schedd):
                self._tell(self.end(key, run.job, record, Outcome.EXCEPTION, f"its shadow died with {fields['how']}"))
                return

    def _tell(self, run: Run) -> None:
        if run.outcome in (Outcome.WITHDRAWN, Outcome.REMOVED):
            run.fault = None
        self.listener(run)


class StartdWitness(RunsUnderWay):
    """Reads runs from a StartLog, by slot since most lines name no job. A line without a slot is for all slots."""

    def __init__(self, listener: Listener) -> None:
        super().__init__(Witness.STARTD, listener)
        self._crashes: Recent[str | None, tuple[LogRecord, str]] = Recent(500)  # the slot is named in the next line
        self._owners: Recent[tuple[str | None, str | None], str] = Recent(10_000)  # of each slot's claim

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        key = (record.host, record.slot)
        if says is Says.RUN_STARTED:
            run = self.start(key, fields["job"], record)
            run.host, run.slot, run.pid = record.host, record.slot, None
            run.owner = self._owners.get(key)
        elif says is Says.SLOT_CLAIMED:
            self._owners.put(key, fields["owner"])
        elif says is Says.STARTER_CRASHED:
            self._crashes.put(record.host, (record, fields["signal"]))
        elif says is Says.WILL_END and "outcome" in fields and (run := self.just_ended(key, record)):
            run.outcome = OUTCOME_NAMED[fields["outcome"]]  # WANT_HOLD is logged after the change of state
            self.listener(run)
        elif says is Says.WILL_END:
            for run in self._runs_concerned(record):
                self.expect(run, record, fields)
        elif says is Says.STARTING_UP:
            for run in self._runs_concerned(record):
                outcome = Outcome.EVICTED if run.ender else Outcome.STOPPED
                self._finish(run, record, outcome)
        elif (run := self.open.get(key)) is not None:
            self._follow(run, record, says, fields)

    def _runs_concerned(self, record: LogRecord) -> list[Run]:
        if record.slot is None:
            return [run for run in self.open.values() if run.host == record.host]
        if run := self.open.get((record.host, record.slot)):
            return [run]
        return []

    def _follow(self, run: Run, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.CLAIM_DEACTIVATED:
            # A job's normal end looks the same, also while it retires: only another log, or a restart, tells.
            if run.ender in (None, Ender.DRAIN) or _retired(run, record):
                run.ender, run.means = Ender.SUBMIT_SIDE, fields["why"].upper()
            if run.ender is Ender.SUBMIT_SIDE:
                self._finish(run, record, Outcome.STOPPED)
            else:
                self._finish(run, record, Outcome.EVICTED)
        elif says is Says.SLOT_PREEMPTING:
            self._finish(run, record, Outcome.EVICTED)
        elif says is Says.STARTER_GONE:
            self._starter_gone(run, record)
        elif says is Says.RUN_ENDED:
            self._finish(run, record, Outcome.EXITED)
        elif says is Says.REPRIEVED:
            run.ender, run.means = None, ""

    def _starter_gone(self, run: Run, record: LogRecord) -> None:
        if crash := self._crashes.pop(record.host, None):
            crash_record, signal = crash
            if abs(record.time - crash_record.time) <= 1:
                run.reason = f"a crash of its starter (signal {signal})"
                run.note(crash_record)
        if run.ender is None or _retired(run, record):
            self._finish(run, record, Outcome.STOPPED)
        else:
            self._finish(run, record, Outcome.EVICTED)

    def _finish(self, run: Run, record: LogRecord, outcome: Outcome) -> None:
        key = run.host, run.slot
        self.closed.put(key, self.open.pop(key))
        run.outcome, run.ended = run.expected or outcome, record.time
        run.note(record)
        self.listener(run)


def _retired(run: Run, record: LogRecord) -> bool:
    """True if the job was given time after the cause was logged, and the slot never turned to Preempting."""
    return record.time - run.records[-1].time > 30
