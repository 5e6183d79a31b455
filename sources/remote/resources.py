"""The facts about what jobs hold: their cgroups, their scratch space and their GPUs."""

from typing_extensions import TypedDict

from .protocol import Number, Whole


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
