"""One sample of a machine, as its rules need it, and the words that they share."""

from collections.abc import Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

from ...model.finding import Evidence, Finding, Severity
from ...model.intent import Intent
from ...model.machine import Machine
from ...model.process import Process, Role
from ...model.text import duration
from ...model.tuning import Limits
from ...model.verbs import Verb
from ...model.wait import WaitKind
from ..explain.system import SIGNALS
from ..stopwatch import Stopwatch

# A process that never sleeps, on however crowded a machine, gets at least this much of a core.
LEAST_SPIN_PERCENT = 2
LONGEST_CHAIN = 4
WORTH_WAITING = 10  # seconds, for a check
_NEVER_IDLE = (WaitKind.LOCK, WaitKind.SIGNAL, WaitKind.THREAD)


class Look:
    def __init__(self, machine: Machine, limits: Limits, stopwatch: Stopwatch) -> None:
        self.machine = machine
        self.now = machine.time
        self.limits = limits
        self.stopwatch = stopwatch
        self.by_role: Mapping[Role, list[Process]] = {role: [] for role in Role}
        for role, processes in groupby(machine.processes.values(), attrgetter("role")):
            self.by_role[role].extend(processes)
        self.jobs: dict[int | None, list[Process]] = {}  # their processes, by starter
        for starter, processes in groupby(self.by_role[Role.JOB], attrgetter("starter")):
            self.jobs.setdefault(starter, []).extend(processes)
        self.hung: dict[int, Finding] = {}  # by pid: another finding's remedy may depend on it

    def parent(self, process: Process) -> Process | None:
        return self.machine.processes.get(process.ppid)

    def stopped_since(self, process: Process, seconds: float) -> float | None:
        if not process.is_stopped:
            return None
        return self.stopwatch.lasted(seconds, "stopped", process.key, process.wakeups)

    def spinning_since(self, process: Process, seconds: float) -> float | None:
        """Running without once waiting for anything, and without reading: work does one or the other."""
        if process.state != "R":
            return None
        since = self.stopwatch.lasted(seconds, "spinning", process.key, process.wakeups, process.io_bytes)
        return since if process.cpu >= LEAST_SPIN_PERCENT or any(process.cpu_history[-3:]) else None

    def blocked_since(self, process: Process, seconds: float) -> float | None:
        """In a call that a daemon's event loop never stays in. A socket or a pipe may be a transfer that is slow."""
        wait = process.wait
        if wait is None or process.state not in "SD" or not (wait.blocked or wait.kind in _NEVER_IDLE):
            return None
        if self.now - wait.since >= seconds:
            return wait.since
        self.stopwatch.suspicious |= seconds - (self.now - wait.since) <= WORTH_WAITING
        return None

    def it_waits(self, process: Process, subject: str = "It") -> str:
        """A sentence with a space before it, or nothing. It goes on to what the other end waits for in turn."""
        if not process.waiting or process.is_stopped:
            return ""
        text, seen = f" {subject} waits {process.waiting}", {process.pid}
        while process.wait and len(process.wait.others) == 1 and len(seen) < LONGEST_CHAIN:
            other = self.machine.processes.get(process.wait.others[0])
            if other is None or other.pid in seen or not other.waiting or other.is_stopped:
                break
            text += f"; {other.name} waits {other.waiting}"
            seen.add(other.pid)
            process = other
        return text + "."

    def ago(self, since: float) -> str:
        return duration(self.now - since)

    def command(self, arguments: str) -> str:
        """Pasted without its host, it would act on the machine where condortop runs."""
        host = self.machine.host_option
        return f"`condortop {arguments}{host}`"

    def intent(self, verb: Verb, process: Process) -> Intent:
        daemon = process.daemon if process.role in (Role.MASTER, Role.DAEMON) else None
        job = self.machine.job_key(process)
        return Intent(verb, self.machine.name, process.key, daemon, process.slot, (job,) if job else ())

    def finding(
        self, kind: str, severity: Severity, subject: str, since: float, process: Process | None, **more: Any
    ) -> Finding:
        if process:
            more.update(pid=process.pid, job=self.machine.job_key(process))
        main = self.machine.main_master
        if process and process.master and main and process.master != main:
            more["detail"] = f"{more.get('detail', '')}@{process.master}"
        return Finding(kind, severity, self.machine.name, subject, since=since, last_seen=self.now, **more)


def sighting(process: Process, remark: str = "") -> Evidence:
    text = f"pid {process.pid} {process.name}: state {process.state}, {process.cpu:.0f}% CPU"
    return Evidence("processes", f"{text}, {remark}" if remark else text)


def ending(status: int | None) -> str:
    """` with status 0`, where the kernel tells."""
    return "" if status is None else how_it_ended(status)


def how_it_ended(status: int) -> str:
    if status & 0x7F:
        number = status & 0x7F
        return f" by {SIGNALS[number][0]}" if number in SIGNALS else f" by signal {number}"
    return f" with status {status >> 8}"


def place_of(process: Process) -> str:
    """The subject of a finding about a starter or a job's process."""
    return process.slot or process.job or f"pid {process.starter or process.pid}"
