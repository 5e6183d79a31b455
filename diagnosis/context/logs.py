"""The moment from which log records are judged."""

from ...model.finding import Severity
from ...model.job_key import JobKey
from ...model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogRecord
from ...model.machine import Machine
from ...model.state import State
from ..kind import Thresholds
from ..kinds import LOGS
from .base import Context


class LogContext(Context):
    def __init__(self, state: State, live: bool, thresholds: Thresholds) -> None:
        super().__init__(None, thresholds)
        self.state = state
        self.live = live  # False: the records come from files
        self.active_for = thresholds[LOGS]["active_for"]

    def watched(self, host: str | None) -> Machine | None:
        """The machine of that name, if its processes and disks are watched beside its logs."""
        if not self.live:
            return None
        return self.state.machine(host)

    def age(self, host: str | None, time: float) -> float:
        """The age of a time in that host's log, whose clock may not be ours."""
        if machine := self.watched(host):
            return self.state.now + machine.skew - time
        return self.state.now - time

    def counts(self, host: str | None, time: float) -> bool:
        """All that happened in files counts. Live, only what is recent does."""
        return not self.live or self.age(host, time) <= self.active_for

    def is_gone(self, host: str | None, pid: int | None, time: float) -> bool:
        """True if a watched machine shows that the process which a log named at that time no longer exists."""
        machine = self.watched(host)
        if machine is None or pid is None or not machine.processes:
            return False
        process = machine.processes.get(pid)
        return process is None or process.started > time + 1

    def schedd_of(self, record: LogRecord) -> str | None:
        """The schedd whose job a line is about. Log files and a node's logs do not name it."""
        if not self.live or record.kind not in ON_SUBMIT_SIDE or record.schedd.startswith(UNKNOWN_SCHEDD):
            return None
        if record.schedd:
            return record.schedd
        if machine := self.watched(record.host):
            return next(iter(machine.schedds), None)
        return None

    def key_of(self, job: str | None, record: LogRecord) -> JobKey | None:
        return JobKey.of(self.schedd_of(record), job)

    @property
    def job_severity(self) -> Severity:
        """One job's failure is only a note on a live machine, where some job always fails."""
        if self.live:
            return Severity.INFO
        return Severity.WARNING
