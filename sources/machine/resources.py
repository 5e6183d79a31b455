"""Keeps what a machine's jobs hold, from the probe's facts."""

from typing import Any

from ...model.resources import Cgroup, Gpu, GpuProcess, JobResources, Pressure
from ..remote import resources as remote
from ..remote.protocol import Unreadable

MAX_CGROUPS = 20_000


def pressure_of(row: remote.PressureRow | None) -> Pressure | None:
    return Pressure(**row) if row else None


class ResourceFacts:
    def __init__(self) -> None:
        self.gpus: tuple[Gpu, ...] = ()
        self.awaits_gpus = False
        self._sizes: dict[str, remote.JobSizeRow] = {}
        self._scratch: dict[str, remote.ScratchRow] = {}
        self._cgroups: dict[str, Cgroup] = {}

    def take_sizes(self, rows: dict[str, remote.JobSizeRow]) -> None:
        self._sizes = rows

    def take_scratch(self, rows: dict[str, remote.ScratchRow]) -> None:
        self._scratch = rows

    def take_cgroups(self, changes: remote.CgroupChanges) -> None:
        for starter in changes["gone"]:
            self._cgroups.pop(starter, None)
        for starter, row in changes["set"].items():
            fields: dict[str, Any] = dict(row)
            if "pressure" in row:
                fields["pressure"] = pressure_of(row["pressure"])
            self._cgroups[starter] = self._cgroups.get(starter, Cgroup())._replace(**fields)
        if len(self._cgroups) > MAX_CGROUPS:
            self._cgroups.clear()
            raise Unreadable(f"the probe reports more than {MAX_CGROUPS:,} cgroups")

    def take_gpus(self, rows: list[remote.GpuRow] | None) -> None:
        self.awaits_gpus = rows is None
        self.gpus = tuple(map(_gpu, rows or ()))

    def by_starter(self) -> dict[int, JobResources]:
        return {int(starter): self._job(starter) for starter in {*self._sizes, *self._scratch, *self._cgroups}}

    def _job(self, starter: str) -> JobResources:
        size, scratch = self._sizes.get(starter, {}), self._scratch.get(starter)
        return JobResources(
            cpus=size.get("cpus"),
            memory_mb=size.get("memory"),
            gpus=size.get("gpus"),
            disk_kb=size.get("disk"),
            gpu_ids=size.get("gpu_ids"),
            image=size.get("image"),
            unmapped_mb=size.get("unmapped_mb"),
            largest_mb=size.get("largest_mb"),
            own_mb=size.get("own_mb"),
            scratch_kb=scratch["kb"] if scratch else None,
            scratch_is_partial=scratch["partial"] if scratch else False,
            cgroup=self._cgroups.get(starter),
        )


def _gpu(row: remote.GpuRow) -> Gpu:
    processes = tuple(GpuProcess(*each) for each in row["processes"])
    return Gpu(row["number"], row["uuid"], row["name"], row["use"], row["memory_used_mb"], row["memory_mb"], processes)
