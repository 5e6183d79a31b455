"""The process reader for macOS and Windows."""

import os
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional, TypeVar

from ..base.refusal import Refusal
from .reader import Reader, Stat

if TYPE_CHECKING:
    from ...sources.remote.machine import UsageRow

try:
    import psutil
except ImportError as error:
    raise Refusal("this system has no /proc, and its Python has no psutil", "Install psutil there.") from error

T = TypeVar("T")
STATES = {"running": "R", "disk-sleep": "D", "stopped": "T", "tracing-stop": "t", "zombie": "Z", "idle": "I"}


def _ask(pid: int, question: Callable[[Any], T]) -> Optional[T]:
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, AttributeError, OSError):  # AttributeError: not on this platform
        return None


def _stat(process: Any) -> Stat:
    with process.oneshot():
        facts = process.as_dict(["ppid", "name", "status", "cpu_times", "memory_info", "num_threads"])
        birth = round(process.create_time() * 100)
    name: str = facts["name"] or ""
    return Stat(
        process.pid,
        facts["ppid"] or 0,
        birth,
        name[:-4] if name.lower().endswith(".exe") else name,
        STATES.get(facts["status"], "S"),
        round(facts["cpu_times"].user + facts["cpu_times"].system, 2) if facts["cpu_times"] else 0.0,
        facts["memory_info"].rss if facts["memory_info"] else 0,
        facts["num_threads"] or 1,
        _ask(process.pid, lambda _: os.getsid(process.pid)) or 0,
        None,
        round(sum(facts["cpu_times"][2:4]), 2) if facts["cpu_times"] else 0.0,
    )


class PsutilReader(Reader):
    def pids(self) -> List[int]:
        return psutil.pids()

    def stat(self, pid: int) -> Optional[Stat]:
        return _ask(pid, _stat)

    def started(self, birth: int) -> float:
        return birth / 100

    def argv(self, pid: int) -> List[str]:
        return _ask(pid, lambda process: process.cmdline()) or []

    def uid(self, pid: int) -> Optional[int]:
        return _ask(pid, lambda process: process.uids().real)

    def user(self, pid: int) -> str:
        return _ask(pid, lambda process: process.username()) or ""

    def environment(self, pid: int) -> Dict[str, str]:
        return _ask(pid, lambda process: process.environ()) or {}

    def cwd(self, pid: int) -> Optional[str]:
        return _ask(pid, lambda process: process.cwd()) or None

    def executable(self, pid: int) -> Optional[str]:
        return _ask(pid, lambda process: process.exe()) or None

    def wakeups(self, pid: int) -> Optional[int]:
        return _ask(pid, lambda process: process.num_ctx_switches().voluntary)

    def io(self, pid: int) -> Optional[List[int]]:
        counters = _ask(pid, lambda process: process.io_counters())
        if counters is None:
            return None
        return [getattr(counters, way + "_chars", getattr(counters, way + "_bytes")) for way in ("read", "write")]

    def own_memory(self, pid: int) -> Optional[int]:
        return _ask(pid, lambda process: process.memory_full_info().uss)

    def usage(self) -> "UsageRow":
        memory = psutil.virtual_memory()
        return {
            "cpus": psutil.cpu_count() or 0,
            "cpu": psutil.cpu_percent(),
            "memory_total": memory.total,
            "memory_used": memory.total - memory.available,
            "load": [round(load, 2) for load in psutil.getloadavg()],
        }
