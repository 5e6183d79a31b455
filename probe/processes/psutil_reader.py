"""The process reader for systems without /proc: macOS, and with `windows_reader.py` also Windows."""

import os
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional, TypeVar

from ..base.refusal import Refusal
from .reader import ProcessReader, Stat

if TYPE_CHECKING:
    from ...sources.remote.machine import UsageRow

try:
    import psutil
except ImportError as error:
    raise Refusal(
        "this system has no /proc, and its Python has no psutil",
        f'Install it there for all users, as an administrator: "{sys.executable}" -m pip install psutil',
    ) from error

T = TypeVar("T")
STATES = {"running": "R", "disk-sleep": "D", "stopped": "T", "tracing-stop": "t", "zombie": "Z", "idle": "I"}


def ask(pid: int, question: Callable[[Any], T]) -> Optional[T]:
    """Returns None if the process is gone, or if the answer is denied or does not exist on this system."""
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, AttributeError, OSError):
        return None


def _stat(process: Any) -> Stat:
    with process.oneshot():
        facts = process.as_dict(["ppid", "name", "status", "cpu_times", "memory_info", "num_threads"])
        birth = round(process.create_time() * 100)
    times, memory = facts["cpu_times"], facts["memory_info"]  # each is None where it is denied
    return Stat(
        process.pid,
        facts["ppid"] or 0,
        birth,
        facts["name"] or "",
        STATES.get(facts["status"], "S"),
        round(times.user + times.system, 2) if times else 0.0,
        memory.rss if memory else 0,
        facts["num_threads"] or 1,
        ask(process.pid, lambda _: os.getsid(process.pid)) or 0,
        None,
        round(times.children_user + times.children_system, 2) if times else 0.0,
    )


class PsutilReader(ProcessReader):
    def pids(self) -> List[int]:
        return psutil.pids()

    def stat(self, pid: int) -> Optional[Stat]:
        return ask(pid, _stat)

    def started(self, birth: int) -> float:
        return birth / 100

    def argv(self, pid: int) -> List[str]:
        return ask(pid, lambda process: process.cmdline()) or []

    def uid(self, pid: int) -> Optional[int]:
        return ask(pid, lambda process: process.uids().real)

    def user(self, pid: int) -> str:
        return ask(pid, lambda process: process.username()) or ""

    def environment(self, pid: int) -> Dict[str, str]:
        return ask(pid, lambda process: process.environ()) or {}

    def cwd(self, pid: int) -> Optional[str]:
        return ask(pid, lambda process: process.cwd()) or None

    def executable(self, pid: int) -> Optional[str]:
        return ask(pid, lambda process: process.exe()) or None

    def wakeups(self, pid: int) -> Optional[int]:
        return ask(pid, lambda process: process.num_ctx_switches().voluntary)

    def io(self, pid: int) -> Optional[List[int]]:
        counters = ask(pid, lambda process: process.io_counters())
        if counters is None:
            return None
        return [getattr(counters, way + "_chars", getattr(counters, way + "_bytes")) for way in ("read", "write")]

    def own_memory(self, pid: int) -> Optional[int]:
        return ask(pid, lambda process: process.memory_full_info().uss)

    def usage(self) -> "UsageRow":
        memory = psutil.virtual_memory()
        return {
            "cpus": psutil.cpu_count() or 0,
            "cpu": psutil.cpu_percent(),
            "memory_total": memory.total,
            "memory_used": memory.total - memory.available,
            "load": _load_averages(),
        }


def _load_averages() -> List[float]:
    """Returns none where they cannot be had. Windows makes them from performance counters, which may be off."""
    try:
        return [round(load, 2) for load in psutil.getloadavg()]
    except (OSError, RuntimeError):
        return []
