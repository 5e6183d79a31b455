"""What a job really holds: its cgroup, its scratch space and its GPUs."""

from collections.abc import Iterable
from typing import NamedTuple

MEGABYTE = 1 << 20
FROZEN = "F"  # the state that we give a process in a frozen cgroup


class Pressure(NamedTuple):
    """The percentage of the last 10 s in which some process had to wait for each resource."""

    cpu: float
    memory: float
    io: float


class Cgroup(NamedTuple):
    """A job's cgroup. Sizes are in bytes, and what this kernel does not count or limit is None."""

    path: str = ""
    version: int = 2
    memory: int | None = None  # all that is charged to it
    limit: int | None = None
    peak: int | None = None
    anonymous: int | None = None
    shared: int | None = None  # with its files in /dev/shm and on other tmpfs
    cache: int | None = None  # what the kernel drops when it needs the room
    swap: int | None = None
    oom_kills: int | None = None
    frozen: bool = False
    cpu_quota: float | None = None  # in CPUs
    throttled_seconds: float | None = None
    read: int | None = None  # from block devices
    written: int | None = None
    pressure: Pressure | None = None

    @property
    def held(self) -> int | None:
        """The memory that cannot be reclaimed. A job that reads files fills its limit with cache, and is well."""
        if self.memory is None:
            return None
        return max(self.memory - (self.cache or 0), (self.anonymous or 0) + (self.shared or 0))


class GpuProcess(NamedTuple):
    pid: int
    memory_mb: float | None


class Gpu(NamedTuple):
    number: int  # as nvidia-smi counts them
    uuid: str
    name: str
    use: float | None  # percent; not measured on a card that is split with MIG
    memory_used_mb: float | None
    memory_mb: float | None
    processes: tuple[GpuProcess, ...] = ()

    def is_called(self, name: str) -> bool:
        """True if HTCondor means this card by `name`: the start of its UUID, or else CUDA and its number."""
        if name.startswith("GPU-"):
            return self.uuid.lower().startswith(name.lower())
        return name == f"CUDA{self.number}"


def gpu_names(assigned: str | None) -> list[str]:
    """Returns the cards in a slot's AssignedGPUs, each once, though a shared card may be listed several times."""
    return list(dict.fromkeys((assigned or "").replace(",", " ").split()))


def assigned_gpus(assigned: str | None, gpus: Iterable[Gpu]) -> tuple[Gpu, ...]:
    names = gpu_names(assigned)
    return tuple(gpu for gpu in gpus if any(map(gpu.is_called, names)))


class JobResources(NamedTuple):
    """What one starter's job was given, and what it uses."""

    # What its sandbox says that it was given.
    cpus: float | None = None
    memory_mb: float | None = None
    gpus: float | None = None
    disk_kb: float | None = None
    gpu_ids: str | None = None
    image: str | None = None
    # Measured from its processes, without mapped files, and only if it is large enough to matter.
    unmapped_mb: float | None = None  # their sum, which counts a shared page once for each
    largest_mb: float | None = None
    own_mb: float | None = None  # exact, where the right to measure is there
    scratch_kb: float | None = None
    scratch_is_partial: bool = False  # it has too many files to count
    cgroup: Cgroup | None = None

    @property
    def exact_mb(self) -> float | None:
        held = self.cgroup.held if self.cgroup else None
        if held is not None:
            # Under cgroups v1 a job joins its cgroup just after it starts, and a child that it made first never does.
            return max(round(held / MEGABYTE, 2), self.largest_mb or 0)
        return self.own_mb
