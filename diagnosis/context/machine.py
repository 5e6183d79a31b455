"""One sample of a watched machine: its processes, slots and disks."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from ...model.finding import Finding
from ...model.intent import Intent
from ...model.machine import Machine
from ...model.process import Process, Role
from ...model.text import duration
from ...model.verbs import Verb
from ...model.wait import WaitKind
from ..kind import Kind, Particulars, Thresholds
from .base import Context
from .stopwatch import Stopwatch

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A process that never sleeps, on however crowded a machine, gets at least this much of a core.
LEAST_SPIN_PERCENT = 2
LONGEST_CHAIN = 4  # of processes that wait for each other, in one sentence
WORTH_WAITING = 10  # seconds that a check waits for a suspicion to become a finding
_NEVER_IDLE = (WaitKind.LOCK, WaitKind.SIGNAL, WaitKind.THREAD)


class MachineContext(Context):
    def __init__(self, machine: Machine, thresholds: Thresholds, stopwatch: Stopwatch) -> None:
        super().__init__(machine.name, thresholds)
        self.machine = machine
        self.now = machine.time
        self.stopwatch = stopwatch
        self.by_role: Mapping[Role, list[Process]] = {role: [] for role in Role}
        for role, processes in groupby(machine.processes.values(), attrgetter("role")):
            self.by_role[role].extend(processes)
        self.jobs: dict[int | None, list[Process]] = {}  # each job's processes, by the pid of its starter
        for starter, processes in groupby(self.by_role[Role.JOB], attrgetter("starter")):
            self.jobs.setdefault(starter, []).extend(processes)

    def process(self, pid: int | None) -> Process | None:
        if pid is None:
            return None
        return self.machine.processes.get(pid)

    def parent(self, process: Process) -> Process | None:
        return self.process(process.ppid)

    def finding_about(self, pid: int | None, *kinds: Kind) -> Finding | None:
        """An earlier rule's finding about that process, on which a remedy may depend."""
        if pid is None:
            return None
        return next((finding for finding in self.found(*kinds) if finding.pid == pid), None)

    def stopped_since(self, process: Process, seconds: float) -> float | None:
        if not process.is_stopped:
            return None
        return self.stopwatch.lasted(seconds, "stopped", process.key, process.wakeups)

    def spinning_since(self, process: Process, seconds: float) -> float | None:
        """A process spins if it runs without once waiting or reading. Real work does one or the other."""
        if process.state != "R":
            return None
        since = self.stopwatch.lasted(seconds, "spinning", process.key, process.wakeups, process.io_bytes)
        if process.cpu >= LEAST_SPIN_PERCENT or any(process.cpu_history[-3:]):
            return since
        return None

    def blocked_since(self, process: Process, seconds: float) -> float | None:
        """A process is blocked in a call that an event loop never stays in. A socket or a pipe may only be slow."""
        wait = process.wait
        if wait is None or process.state not in "SD":
            return None
        if not wait.blocked and wait.kind not in _NEVER_IDLE:
            return None
        seconds_left = seconds - (self.now - wait.since)
        if seconds_left <= 0:
            return wait.since
        if seconds_left <= WORTH_WAITING:
            self.stopwatch.suspicious = True
        return None

    def it_waits(self, process: Process, subject: str = "It") -> str:
        """A sentence on what the process waits for, and what that waits for in turn. Empty if it does not wait."""
        if not _is_waiting(process):
            return ""
        text = f"{subject} waits {process.waiting}"
        seen = {process.pid}
        while process.wait and len(process.wait.others) == 1 and len(seen) < LONGEST_CHAIN:
            other = self.process(process.wait.others[0])
            if other is None or other.pid in seen or not _is_waiting(other):
                break
            text += f"; {other.name} waits {other.waiting}"
            seen.add(other.pid)
            process = other
        return text + "."

    def ago(self, since: float) -> str:
        return duration(self.now - since)

    def command(self, arguments: str) -> str:
        """A condortop command to paste. It names the host, or it would act on the machine where condortop runs."""
        return f"`condortop {arguments}{self.machine.host_option}`"

    def intent(self, verb: Verb, process: Process) -> Intent:
        intent = Intent(verb, self.machine.name, process.key, slot=process.slot)
        if process.role in (Role.MASTER, Role.DAEMON):
            intent = replace(intent, daemon=process.daemon)
        if job := self.machine.job_key(process):
            intent = replace(intent, jobs=(job,))
        return intent

    def finding(
        self,
        kind: Kind,
        subject: str,
        since: float,
        process: Process | None,
        summary: str,
        remedy: str,
        **particulars: "Unpack[Particulars]",
    ) -> Finding:
        """Makes a finding on this machine that holds now, with the pid and the job of `process`."""
        if process:
            particulars["pid"] = process.pid
            particulars["job"] = self.machine.job_key(process)
            if self._is_of_another_master(process):
                particulars["detail"] = f"{particulars.get('detail', '')}@{process.master}"
        return kind.finding(self.machine.name, subject, summary, remedy, since, self.now, **particulars)

    def _is_of_another_master(self, process: Process) -> bool:
        """True for a process of a glidein or a personal pool, whose slots and daemons may have the main ones' names."""
        if not process.master or not self.machine.main_master:
            return False
        return process.master != self.machine.main_master


def _is_waiting(process: Process) -> bool:
    return bool(process.waiting) and not process.is_stopped
