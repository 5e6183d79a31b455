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
    """ShadowLog or SchedLog, whose lines name their job."""

    def __init__(self, witness: Witness, listener: Listener) -> None:
        super().__init__(witness, listener)
        self._restarted: Recent[tuple[str | None, str], float] = Recent(500)
        self._claims: Recent[tuple[str | None, str], Run] = Recent(500)  # by shadow: it may go on to another job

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
        if before is not None and self.witness is Witness.SCHEDD:
            # A schedd that has been restarted starts a new shadow for each job that still runs.
            resumed = before.time <= self._restarted.get((record.host, record.schedd), 0.0)
            if resumed and before.host in (None, read_place(fields.get("where", ""))[1]):
                before.pid = number(fields["pid"])
                before.note(record)
                return
        same_shadow = before is not None and self.witness is Witness.SHADOW and record.pid and before.pid == record.pid
        if before and same_shadow and before.started is not None:
            return  # a further node of a parallel job
        run = self.start(key, job, record)
        run.place(fields.get("where", ""))
        if self.witness is Witness.SCHEDD:
            run.pid, run.owner = number(fields["pid"]), fields.get("owner") or None
            if run.host is None and (last := self._claims.get((record.host, fields["pid"]))):
                run.host, run.slot, run.owner = last.host, last.slot, last.owner

    def _shadow_exited(self, key: object, job: str, record: LogRecord, fields: Fields) -> None:
        status = int(fields["status"])
        known = SHADOW.get(status)
        outcome, reason = (known.outcome, known.reason) if known else (Outcome.STOPPED, "")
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
        """The line names no job. SIGKILL is how the schedd or an admin ends a shadow, and no crash."""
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
    """Most StartLog lines name no job, so they are joined by their slot. A line without one is for all slots."""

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
            for run in self._addressed(record):
                self.expect(run, record, fields)
        elif says is Says.STARTING_UP:
            for run in self._addressed(record):
                self._finish(run, record, Outcome.EVICTED if run.ender else Outcome.STOPPED)
        elif (run := self.open.get(key)) is not None:
            self._follow(run, record, says, fields)

    def _addressed(self, record: LogRecord) -> list[Run]:
        if record.slot is None:
            return [run for run in self.open.values() if run.host == record.host]
        run = self.open.get((record.host, record.slot))
        return [run] if run else []

    def _follow(self, run: Run, record: LogRecord, says: Says, fields: Fields) -> None:
        if says is Says.CLAIM_DEACTIVATED:
            # A job's normal end looks the same, also while it retires: only another log, or a restart, tells.
            if run.ender in (None, Ender.DRAIN) or _retired(run, record):
                run.ender, run.means = Ender.SUBMIT_SIDE, fields["why"].upper()
            self._finish(run, record, Outcome.STOPPED if run.ender is Ender.SUBMIT_SIDE else Outcome.EVICTED)
        elif says is Says.SLOT_PREEMPTING:
            self._finish(run, record, Outcome.EVICTED)
        elif says is Says.STARTER_GONE:
            if (crash := self._crashes.pop(record.host, None)) and abs(record.time - crash[0].time) <= 1:
                run.reason = f"a crash of its starter (signal {crash[1]})"
                run.note(crash[0])
            forced = run.ender is not None and not _retired(run, record)
            self._finish(run, record, Outcome.EVICTED if forced else Outcome.STOPPED)
        elif says is Says.RUN_ENDED:
            self._finish(run, record, Outcome.EXITED)
        elif says is Says.REPRIEVED:
            run.ender, run.means = None, ""

    def _finish(self, run: Run, record: LogRecord, outcome: Outcome) -> None:
        key = run.host, run.slot
        self.closed.put(key, self.open.pop(key))
        run.outcome, run.ended = run.expected or outcome, record.time
        run.note(record)
        self.listener(run)


def _retired(run: Run, record: LogRecord) -> bool:
    """The job was given time after the cause was logged, and the slot never turned to Preempting."""
    return record.time - run.records[-1].time > 30
