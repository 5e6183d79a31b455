"""The cgroup file system, of version 2 or 1: who is in a cgroup, and what the kernel has counted for it."""

import contextlib
import os
import re
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

if TYPE_CHECKING:
    from ...sources.remote.resources import CgroupRow, PressureRow

UNIFIED = ""  # the name that /proc/PID/cgroup gives version 2's controllers
MAX_FOLDERS = 256  # a job may make cgroups inside its own
_NO_LIMIT = 1 << 62  # version 1 writes "none" as a huge number
_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$", re.MULTILINE)


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _number(text: str) -> Optional[int]:
    """Returns None for `max`, and for a file that is not there."""
    word = text.strip()
    if word.isdigit() and int(word) < _NO_LIMIT:
        return int(word)
    return None


def _counters(text: str) -> Dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"^(\w+) (\d+)$", text, re.MULTILINE)}


def _total(pattern: str, text: str) -> Optional[int]:
    counts = re.findall(pattern, text)
    return sum(map(int, counts)) if counts else None


def read_pressure(template: str) -> "Optional[PressureRow]":
    """Returns the percentage of the last 10 s in which some process waited. `{}` in the path is the resource."""
    found = [re.match(r"some avg10=([\d.]+)", _read(template.replace("{}", each))) for each in ("cpu", "memory", "io")]
    shares = [round(float(each.group(1))) for each in found if each]
    if len(shares) < len(found):
        return None
    return {"cpu": shares[0], "memory": shares[1], "io": shares[2]}


class Cgroups:
    """A cgroup goes by its path in /proc/PID/cgroup. With version 1, that is its path in the memory hierarchy."""

    def __init__(self, root: str = "") -> None:
        self._root = root
        self._mounts: Dict[str, Tuple[str, str]] = {}  # by controller: the cgroup that is mounted, and where
        for top, folder, kind, options in _MOUNT.findall(_read(root + "/proc/self/mountinfo")):
            controllers = options.split(",") if kind == "cgroup" else [UNIFIED]
            for controller in controllers:
                self._mounts.setdefault(controller, (top.rstrip("/"), root + folder))
        self.version = 1 if "memory" in self._mounts else 2
        self._main = "memory" if self.version == 1 else UNIFIED

    def of(self, pid: int) -> Optional[str]:
        for line in _read(f"{self._root}/proc/{pid}/cgroup").splitlines():
            controllers, _, path = line.partition(":")[2].partition(":")
            if self._main in controllers.split(","):
                return path
        return None

    def folder(self, path: str, controller: str = "memory") -> Optional[str]:
        mount = self._mounts.get(controller if self.version == 1 else UNIFIED)
        if mount is None or not (path + "/").startswith(mount[0] + "/"):
            return None
        return mount[1] + path[len(mount[0]) :]

    def owner(self, path: str) -> Optional[int]:
        with contextlib.suppress(OSError):
            return os.stat(self.folder(path) or "").st_uid
        return None

    def children(self, path: str) -> List[str]:
        with contextlib.suppress(OSError), os.scandir(self.folder(path) or "") as entries:
            return [f"{path.rstrip('/')}/{entry.name}" for entry in entries if entry.is_dir(follow_symlinks=False)]
        return []

    def pids(self, path: str) -> List[int]:
        """Returns the pids in the cgroup and in those inside it."""
        paths = [path]
        for each in paths:
            paths += self.children(each)[: MAX_FOLDERS - len(paths)]
        return [int(word) for each in paths for word in self._text(each, "cgroup.procs").split()]

    def measure(self, path: str) -> "Optional[CgroupRow]":
        """Returns the cgroup's figures, or None once it is gone."""
        if self.owner(path) is None:
            return None
        return self._measure_v1(path) if self.version == 1 else self._measure_v2(path)

    def _text(self, path: str, name: str, controller: str = "memory") -> str:
        folder = self.folder(path, controller)
        return _read(f"{folder}/{name}") if folder else ""

    def _measure_v2(self, path: str) -> "CgroupRow":
        memory, cpu = _counters(self._text(path, "memory.stat")), _counters(self._text(path, "cpu.stat"))
        quota, _, period = self._text(path, "cpu.max").partition(" ")
        io = self._text(path, "io.stat")
        return {
            "path": path,
            "version": 2,
            "memory": _number(self._text(path, "memory.current")),
            "limit": _number(self._text(path, "memory.max")),
            "peak": _number(self._text(path, "memory.peak")),
            "anonymous": memory.get("anon"),
            "shared": memory.get("shmem"),
            "cache": _cache(memory, "active_file", "inactive_file", "slab_reclaimable"),
            "swap": _number(self._text(path, "memory.swap.current")),
            "oom_kills": _counters(self._text(path, "memory.events")).get("oom_kill"),
            "frozen": _counters(self._text(path, "cgroup.events")).get("frozen") == 1,
            "cpu_quota": _ratio(_number(quota), _number(period)),
            "throttled_seconds": _ratio(cpu.get("throttled_usec"), 10**6),
            "read": _total(r"rbytes=(\d+)", io),
            "written": _total(r"wbytes=(\d+)", io),
            "pressure": read_pressure(f"{self.folder(path)}/{{}}.pressure"),
        }

    def _measure_v1(self, path: str) -> "CgroupRow":
        memory, cpu = _counters(self._text(path, "memory.stat")), _counters(self._text(path, "cpu.stat", "cpu"))
        quota, period = (_number(self._text(path, f"cpu.cfs_{name}_us", "cpu")) for name in ("quota", "period"))
        io = self._text(path, "blkio.throttle.io_service_bytes", "blkio")
        cache = _cache(memory, "total_active_file", "total_inactive_file")
        # Version 1 does not say how much of the kernel's memory is mere cache, and most of a large amount is.
        kernel = _number(self._text(path, "memory.kmem.usage_in_bytes")) or 0
        return {
            "path": path,
            "version": 1,
            "memory": _number(self._text(path, "memory.usage_in_bytes")),
            "limit": _number(self._text(path, "memory.limit_in_bytes")),
            "peak": _number(self._text(path, "memory.max_usage_in_bytes")),
            "anonymous": memory.get("total_rss"),
            "shared": memory.get("total_shmem"),
            "cache": None if cache is None else cache + kernel,
            "swap": memory.get("total_swap"),
            "oom_kills": _counters(self._text(path, "memory.oom_control")).get("oom_kill"),
            "frozen": self._text(path, "freezer.state", "freezer").startswith("FROZEN"),
            "cpu_quota": _ratio(quota, period),
            "throttled_seconds": _ratio(cpu.get("throttled_time"), 10**9),
            "read": _total(r"Read (\d+)", io),
            "written": _total(r"Write (\d+)", io),
            "pressure": None,
        }


def _cache(counters: Dict[str, int], *names: str) -> Optional[int]:
    """Returns what the kernel can drop. Its `file` and `cache` counters will not do: they include shared memory."""
    return sum(counters.get(name, 0) for name in names) if counters else None


def _ratio(count: Optional[int], unit: Optional[int]) -> Optional[float]:
    if count is None or not unit:
        return None
    return round(count / unit, 2)
