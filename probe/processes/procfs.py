"""The process reader for Linux: /proc, with no library."""

import contextlib
import os
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Set, Tuple

from ..base.owner import account_of
from .cgroups import read_pressure
from .reader import ProcessReader, Stat

if TYPE_CHECKING:
    from ...sources.remote.machine import UsageRow

TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")


def read(path: str, limit: int = 4096) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, limit)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def read_whole(path: str, limit: int = 1 << 20) -> bytes:
    """Reads one of the files that the kernel gives a page at a time."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def link(path: str) -> Optional[str]:
    try:
        target = os.readlink(path)
    except OSError:
        return None
    return target[: -len(" (deleted)")] if target.endswith(" (deleted)") else target


def numbers(text: bytes, name: bytes) -> List[int]:
    """Returns the numbers on the line `name: ...`."""
    line = (b"\n" + text).partition(b"\n" + name + b":")[2].partition(b"\n")[0]
    return [int(word) for word in line.split() if word.isdigit()]


def parse_stat(pid: int, raw: bytes) -> Stat:
    # The name may hold anything, brackets too; the last one ends it.
    head, _, rest = raw.rpartition(b") ")
    fields = rest.split()
    state = fields[0].decode()
    return Stat(
        pid,
        int(fields[1]),
        int(fields[19]),
        head.partition(b"(")[2].decode(errors="replace"),
        state,
        (int(fields[11]) + int(fields[12])) / TICKS,
        int(fields[21]) * PAGE,
        int(fields[17]),
        int(fields[3]),
        # The kernel shows 0 to those who may not know.
        int(fields[49]) if state == "Z" and len(fields) > 49 and os.geteuid() == 0 else None,
        (int(fields[13]) + int(fields[14])) / TICKS,
    )


def cpu_times(pids: List[int]) -> List[Optional[float]]:
    """Returns each one's exact CPU seconds, or None if it has gone. This costs less than any read of /proc."""
    clocks = iter([~pid << 3 | 2 for pid in pids])  # the ids that clock_getcpuclockid(3) gives
    times: List[Optional[float]] = []
    while len(times) < len(pids):
        try:
            times.extend(map(time.clock_gettime, clocks))
        except OSError:
            times.append(None)
    return times


def read_stat(pid: int) -> Optional[Stat]:
    raw = read(f"/proc/{pid}/stat", 1024)
    if not raw:
        return None
    stat = parse_stat(pid, raw)
    if stat.state != "Z" or stat.threads <= 1:
        return stat
    # Only its main thread has exited, so another's state is the process's.
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            raw = read(f"/proc/{pid}/task/{thread}/stat", 1024)
            state = parse_stat(pid, raw).state if raw else "X"
            if state not in "ZX":
                return stat._replace(state=state, exit_status=None)
    return stat


class ProcReader(ProcessReader):
    def __init__(self) -> None:
        self._used: Dict[int, float] = {}
        self._cpu = (0, 0)

    def pids(self) -> List[int]:
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]

    def stat(self, pid: int) -> Optional[Stat]:
        return read_stat(pid)

    def have_run(self, pids: Set[int]) -> Set[int]:
        asked, known = list(pids), self._used
        moved = {pid: used for pid, used in zip(asked, cpu_times(asked)) if used is None or used != known.get(pid)}
        known.update((pid, used) for pid, used in moved.items() if used is not None)
        return set(moved)

    def cpu_clock(self, pid: int) -> Optional[float]:
        return self._used.get(pid)

    def forget(self, pid: int) -> None:
        self._used.pop(pid, None)

    def started(self, birth: int) -> float:
        return round(time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", 7)) + birth / TICKS, 2)

    def argv(self, pid: int) -> List[str]:
        raw = read(f"/proc/{pid}/cmdline", 1 << 16)
        return raw.rstrip(b"\0").decode(errors="replace").split("\0") if raw else []

    def uid(self, pid: int) -> Optional[int]:
        return self.uid_and_user(pid)[0]

    def user(self, pid: int) -> str:
        return self.uid_and_user(pid)[1]

    def uid_and_user(self, pid: int) -> Tuple[Optional[int], str]:
        uids = numbers(read(f"/proc/{pid}/status"), b"Uid")
        if not uids:
            return None, ""
        return uids[0], account_of(uids[1]).name

    def environment(self, pid: int) -> Dict[str, str]:
        entries = os.fsdecode(read_whole(f"/proc/{pid}/environ")).split("\0")
        return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}

    def cwd(self, pid: int) -> Optional[str]:
        return link(f"/proc/{pid}/cwd")

    def executable(self, pid: int) -> Optional[str]:
        return link(f"/proc/{pid}/exe")

    def wakeups(self, pid: int) -> Optional[int]:
        return next(iter(numbers(read(f"/proc/{pid}/status", 16384), b"voluntary_ctxt_switches")), None)

    def io(self, pid: int) -> Optional[List[int]]:
        words = read(f"/proc/{pid}/io", 128).split()
        return [int(words[1]), int(words[3])] if words else None

    def own_memory(self, pid: int) -> Optional[int]:
        text = read(f"/proc/{pid}/smaps_rollup")
        kilobytes = numbers(text, b"Pss_Anon") + numbers(text, b"Pss_Shmem")
        if kilobytes:
            return sum(kilobytes) * 1024
        # Older kernels do not split the share by kind. Each of these two is too large in another way.
        share, unmapped = numbers(text, b"Pss"), self.unmapped_memory(pid)
        if not share or unmapped is None:
            return None
        return min(share[0] * 1024, unmapped)

    def unmapped_memory(self, pid: int) -> Optional[int]:
        text = read(f"/proc/{pid}/status", 16384)
        kilobytes = numbers(text, b"RssAnon") + numbers(text, b"RssShmem")
        return sum(kilobytes) * 1024 if kilobytes else None

    def mount_points(self, pid: int) -> List[str]:
        lines = [line.split() for line in os.fsdecode(read_whole(f"/proc/{pid}/mounts")).splitlines()]
        return [line[1].replace("\\040", " ") for line in lines if len(line) > 2]

    def uses_condor_library(self, pid: int) -> Optional[bool]:
        maps = read_whole(f"/proc/{pid}/maps")
        return b"/libcondor_utils" in maps if maps else None

    def hides_others(self) -> bool:
        return not read("/proc/1/stat")

    def usage(self) -> "UsageRow":
        ticks = [int(word) for word in read("/proc/stat", 256).split(b"\n")[0].split()[1:9]]
        (busy, total), self._cpu = self._cpu, (sum(ticks) - sum(ticks[3:5]), sum(ticks))
        memory = read("/proc/meminfo")
        installed = sum(numbers(memory, b"MemTotal"))
        available = sum(numbers(memory, b"MemAvailable") or numbers(memory, b"MemFree"))
        cpu = None
        if 0 < total < self._cpu[1]:
            cpu = round(100 * (self._cpu[0] - busy) / (self._cpu[1] - total), 1)
        return {
            "cpus": os.cpu_count() or 0,
            "cpu": cpu,
            "memory_total": installed * 1024,
            "memory_used": (installed - available) * 1024,
            "load": [round(load, 2) for load in os.getloadavg()],
            "pressure": read_pressure("/proc/pressure/{}"),
        }
