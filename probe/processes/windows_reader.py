"""The process reader for Windows. It reports in Linux's terms, so that no rule needs to know the difference."""

import time
from typing import Any, Dict, Optional, Tuple

from ..base.system import comparable_path, windows_service
from .psutil_reader import PsutilReader, ask
from .reader import Stat

BUSY_SHARE = 0.05  # of one core. An idle daemon uses far less, and one that spins on a crowded machine still gets more
LEAST_SPAN = 0.9  # seconds. Over less, the CPU clock's ticks of 16 ms make noise


class Activity:
    """Tells from one process's counters whether it is running, and whether it ever waits."""

    def __init__(self, birth: int, cpu_seconds: float, now: float) -> None:
        self.birth = birth
        self.is_busy = False
        self._cpu_seconds = cpu_seconds
        self._measured = now
        self._counters: Optional[Tuple[int, int]] = None
        self._wakeups = 0

    def measure(self, cpu_seconds: float, now: float) -> None:
        """Windows calls every process running that is not suspended, so its use of the CPU decides."""
        span = now - self._measured
        if span >= LEAST_SPAN:
            self.is_busy = cpu_seconds - self._cpu_seconds >= BUSY_SHARE * span
            self._cpu_seconds, self._measured = cpu_seconds, now

    def wakeups(self, switches: int, io_operations: int) -> int:
        """Returns a count that stands still while the process sleeps, and while it spins.

        Windows also counts a context switch when it takes the CPU away from a process that spins. So while a process
        is busy, only its input and output show that it waits for anything.
        """
        switches_before, operations_before = self._counters or (switches, io_operations)
        has_woken = switches != switches_before and not self.is_busy
        if has_woken or io_operations != operations_before or self._counters is None:
            self._wakeups += 1
        self._counters = switches, io_operations
        return self._wakeups


class WindowsReader(PsutilReader):
    has_zombies = False
    has_exec = False

    def __init__(self) -> None:
        self._activities: Dict[int, Activity] = {}

    def stat(self, pid: int) -> Optional[Stat]:
        stat = super().stat(pid)
        if stat is None:
            return None
        activity, now = self._activities.get(pid), time.monotonic()
        if activity is None or activity.birth != stat.birth:
            activity = self._activities[pid] = Activity(stat.birth, stat.cpu_seconds, now)
        activity.measure(stat.cpu_seconds, now)
        is_asleep = stat.state == "R" and not activity.is_busy
        return stat._replace(name=_plain_name(stat.name), state="S" if is_asleep else stat.state)

    def wakeups(self, pid: int) -> Optional[int]:
        activity, counters = self._activities.get(pid), ask(pid, _counters)
        if activity is None or counters is None:
            return None
        return activity.wakeups(*counters)

    def forget(self, pid: int) -> None:
        self._activities.pop(pid, None)

    def is_service_master(self, pid: int) -> Optional[bool]:
        """The service manager names the one process that it started, under the service's own account.

        The place alone would not do: a job can start the site's master with a configuration of its own.
        """
        service = windows_service()
        if service is None or service.pid != pid:
            return False
        return comparable_path(self.executable(pid) or "") == comparable_path(service.program)


def _plain_name(file_name: str) -> str:
    """Returns the name without `.exe`. HTCondor's own programs get their names in lower case."""
    name = file_name[: -len(".exe")] if file_name.lower().endswith(".exe") else file_name
    return name.lower() if name.lower().startswith("condor_") else name


def _counters(process: Any) -> Tuple[int, int]:
    """Returns its context switches, and its operations on files and sockets."""
    io = process.io_counters()
    return process.num_ctx_switches().voluntary, io.read_count + io.write_count + io.other_count
