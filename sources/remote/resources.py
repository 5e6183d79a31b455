"""The facts about what jobs hold: their cgroups, their scratch space and their GPUs."""

from typing import Annotated

import msgspec
from typing_extensions import TypedDict

from .protocol import Fact, Number, Whole

Pid = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,12}$")]  # as the key of a JSON object


class JobSizeRow(TypedDict, total=False):
    cpus: Number
    memory: Number
    gpus: Number
    disk: Number
    gpu_ids: str
    image: str
    unmapped_mb: Number
    largest_mb: Number
    own_mb: Number


JOB_SIZES = Fact[dict[Pid, JobSizeRow]]("jobs")  # by starter


class PressureRow(TypedDict):
    cpu: Number
    memory: Number
    io: Number


class CgroupRow(TypedDict, total=False):
    """The fields of a `Cgroup` that have changed."""

    path: str
    version: Whole
    memory: Whole | None
    limit: Whole | None
    peak: Whole | None
    anonymous: Whole | None
    shared: Whole | None
    cache: Whole | None
    swap: Whole | None
    oom_kills: Whole | None
    frozen: bool
    cpu_quota: Number | None
    throttled_seconds: Number | None
    read: Whole | None
    written: Whole | None
    pressure: PressureRow | None


class CgroupChanges(TypedDict):
    set: dict[Pid, CgroupRow]  # by starter
    gone: list[Pid]


CGROUPS = Fact[CgroupChanges]("cgroups")


class ScratchRow(TypedDict):
    kb: Number
    partial: bool


SCRATCH = Fact[dict[Pid, ScratchRow]]("scratch")  # by starter


class GpuRow(TypedDict):
    number: Whole
    uuid: str
    name: str
    use: Number | None
    memory_used_mb: Number | None
    memory_mb: Number | None
    processes: list[tuple[Whole, Number | None]]  # pid, MB


GPUS = Fact[list[GpuRow] | None]("gpus")  # None: nvidia-smi is there, and has yet to answer
