"""One thread, as /proc shows it: its state, its memory, and when it last ran."""

import contextlib
import os
import re
import time
from typing import Dict, List, NamedTuple, Optional

from ..base.background import BackgroundTask
from ..processes.procfs import numbers, read

MOST_THREADS = 512
_MEMORY_PATIENCE = 1.0
# A request to a FUSE server is waited for in state S, like any sleep.
_FUSE_WAITS = ("request_wait_answer", "wait_answer_interruptible", "fuse_", "__fuse_")
_LAST_RUN = re.compile(rb"se\.exec_start +: +(\d+\.\d+)")

_reading_memory: Dict[int, BackgroundTask] = {}


class Task(NamedTuple):
    pid: int
    thread: int
    state: str
    channel: str  # the kernel function that it sleeps in; empty where we may not know
    cpu: int  # the CPU that it last ran on

    @property
    def folder(self) -> str:
        return f"/proc/{self.pid}/task/{self.thread}"

    @property
    def waits_for_fuse(self) -> bool:
        return self.channel.startswith(_FUSE_WAITS)

    @property
    def is_blocked(self) -> bool:
        """True if it waits on a disk, a file server or a FUSE server."""
        return self.state == "D" or self.waits_for_fuse

    def wakeups(self) -> Optional[int]:
        return next(iter(numbers(read(self.folder + "/status", 16384), b"voluntary_ctxt_switches")), None)


def read_task(pid: int, thread: int) -> Optional[Task]:
    folder = f"/proc/{pid}/task/{thread}"
    fields = read(folder + "/stat", 1024).rpartition(b") ")[2].split()
    if len(fields) < 37:
        return None
    channel = read(folder + "/wchan").decode(errors="replace")
    return Task(pid, thread, fields[0].decode(), "" if channel == "0" else channel, int(fields[36]))


def tasks_of(pid: int) -> List[Task]:
    """Returns the threads, beginning with the main one."""
    try:
        threads = sorted(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda thread: (thread != pid, thread))
    except OSError:
        return []
    return [task for task in (read_task(pid, thread) for thread in threads[:MOST_THREADS]) if task]


def telling_task(pid: int) -> Optional[Task]:
    """Returns a blocked thread, since the others then wait for that one, or else the main thread."""
    tasks = tasks_of(pid)
    if not tasks:
        return None
    return next((task for task in tasks if task.is_blocked), tasks[0])


def read_memory(pid: int, address: int, size: int) -> bytes:
    """Returns nothing without the right to read it. The read can block as the process does, so a thread does it."""
    found: List[bytes] = []

    def work() -> None:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory, contextlib.suppress(OverflowError, ValueError):
            memory.seek(address)
            found.append(memory.read(size))

    reading = _reading_memory.setdefault(pid, BackgroundTask())
    reading.run(work, _MEMORY_PATIENCE)
    if not reading.busy:
        _reading_memory.pop(pid, None)
    return found[0] if found else b""


class SchedulerClocks:
    """The scheduler's clock of each CPU. They drift, so make this anew for each round of questions."""

    def __init__(self) -> None:
        self._zeros: Dict[int, Optional[float]] = {}

    def last_ran(self, task: Task) -> Optional[float]:
        theirs = _LAST_RUN.search(read(task.folder + "/sched"))
        if theirs is None or task.state == "R" or float(theirs.group(1)) == 0:
            return None
        if task.cpu not in self._zeros:
            self._zeros[task.cpu] = _clock_zero(task.cpu)
        zero = self._zeros[task.cpu]
        if zero is None:
            return None
        return min(time.time(), zero + float(theirs.group(1)) / 1000)


def last_ran(task: Task) -> Optional[float]:
    return SchedulerClocks().last_ran(task)


def _clock_zero(cpu: int) -> Optional[float]:
    """Returns when that CPU's clock began, from this thread's own figure while it runs there."""
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {cpu})
        os.sched_yield()  # brings our own figure up to date
        ours = _LAST_RUN.search(read("/proc/thread-self/sched"))
    except OSError:  # that CPU is not ours to use
        return None
    finally:
        os.sched_setaffinity(0, allowed)
    return time.time() - float(ours.group(1)) / 1000 if ours else None
