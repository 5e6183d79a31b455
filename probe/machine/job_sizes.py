"""The `jobs` and `cgroups` facts, by starter: what a job was given, and how much memory it really holds."""

import threading
import time
from typing import TYPE_CHECKING, Dict, List, Tuple

from ..base.changes import Changes
from ..condor.ads import Ad
from ..context import Context
from ..processes.family import JOB, STARTER, Member
from ..processes.reader import Stat
from .sandbox import read_ads

if TYPE_CHECKING:
    from ...sources.remote.resources import CgroupChanges, JobSizeRow

MEGABYTE = 1 << 20
SMALL_JOB = 16 * MEGABYTE  # below this, resident sizes will do
LARGE_JOB = 100 * MEGABYTE  # below this, no job is said to use too much
MEASURE_SECONDS = 30  # an exact measure walks a process's page tables
FIRST_WAIT_SECONDS = 5
_SLOT_NAMES = ("cpus", "memory", "gpus", "disk", "assignedgpus")
_IMAGE_NAMES = ("containerimagesource", "dockerimage", "containerimage", "singularityimage")

_Key = Tuple[int, int, bool]  # a starter's pid and birth, and whether its job is in a container


class CgroupUse:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._changes = Changes()
        self.has_reported = threading.Event()

    def gather(self) -> None:
        scanner = self._context.scanner
        # The very first scan may have been made before the configuration, which names the cgroups, was read.
        members = scanner.members if self.has_reported.is_set() else scanner.scan()
        paths = {str(pid): each.cgroup for pid, each in members.items() if each.cgroup}
        measured = {starter: scanner.cgroups.measure(path) for starter, path in paths.items()}
        changes = self._changes.since_last({starter: row for starter, row in measured.items() if row})
        if changes["set"] or changes["gone"]:
            fact: CgroupChanges = {"set": changes["set"], "gone": changes["gone"]}
            self._context.publish("cgroups", fact)
        self.has_reported.set()


class JobSizes:
    def __init__(self, context: Context, after: threading.Event) -> None:
        self._after = after  # a check waits for this fact, and so for that one too
        self._context = context
        self._given: Dict[_Key, "JobSizeRow"] = {}
        self._measured: Dict[int, Tuple[float, int, int]] = {}
        self._unmapped: Dict[int, Dict[Stat, int]] = {}  # by starter

    def gather(self) -> None:
        self._after.wait(FIRST_WAIT_SECONDS)
        members = self._context.scanner.members
        jobs = _processes_by_starter(members)
        starters = [(m.pid, m.stat.birth) for m in members.values() if m.role == STARTER and m.pid in jobs]
        contained = {each.starter for each in members.values() if each.runtime}
        keys = [(pid, birth, pid in contained) for pid, birth in starters]
        self._given.update(self._read_given([key for key in keys if key not in self._given]))
        self._given = {key: self._given[key] for key in keys}
        self._measured = {pid: each for pid, each in self._measured.items() if pid in jobs}
        self._unmapped = {pid: each for pid, each in self._unmapped.items() if pid in jobs}
        rows: Dict[str, JobSizeRow] = {}
        for (pid, _, _), given in self._given.items():
            rows[str(pid)] = given.copy()
            self._add_memory(rows[str(pid)], members[pid], jobs[pid])
        self._context.publish_if_changed("jobs", rows)

    def _read_given(self, keys: List[_Key]) -> Dict[_Key, "JobSizeRow"]:
        slots = read_ads(self._context, [pid for pid, _, _ in keys], ".machine.ad", _SLOT_NAMES)
        jobs = read_ads(self._context, [pid for pid, _, is_contained in keys if is_contained], ".job.ad", _IMAGE_NAMES)
        return {key: _given(slots.get(key[0], {}), jobs.get(key[0], {})) for key in keys}

    def _add_memory(self, row: "JobSizeRow", starter: Member, processes: List[Member]) -> None:
        """Each step costs more than the one before, and is taken only if the last one found the job large."""
        if sum(each.stat.rss for each in processes) < SMALL_JOB:
            return
        sizes = self._unmapped_sizes(starter.pid, processes)
        row["unmapped_mb"], row["largest_mb"] = _megabytes(sum(sizes)), _megabytes(max(sizes))
        if not starter.cgroup and sum(sizes) > max(LARGE_JOB, row.get("memory", 0) * MEGABYTE):
            own = self._own_memory(starter.pid, processes, sum(sizes))
            if own:
                row["own_mb"] = _megabytes(own)

    def _unmapped_sizes(self, starter: int, processes: List[Member]) -> List[int]:
        """Most processes sleep, so one is read again only when its resident size or CPU time has changed."""
        before = self._unmapped.get(starter, {})
        sizes = self._unmapped[starter] = {}
        for stat in (each.stat for each in processes):
            unmapped = before[stat] if stat in before else self._context.scanner.reader.unmapped_memory(stat.pid)
            sizes[stat] = stat.rss if unmapped is None else unmapped
        return list(sizes.values())

    def _own_memory(self, starter: int, processes: List[Member], roughly: int) -> int:
        when, then, own = self._measured.get(starter, (-float("inf"), 0, 0))
        if time.monotonic() - when > MEASURE_SECONDS or abs(roughly - then) > then / 4:
            own = sum(self._context.scanner.reader.own_memory(each.pid) or 0 for each in processes)
            self._measured[starter] = time.monotonic(), roughly, own
        return own


def _given(slot: Ad, job: Ad) -> "JobSizeRow":
    given: JobSizeRow = {}
    for name in ("cpus", "memory", "gpus", "disk"):
        if type(slot.get(name)) in (int, float) and 0 <= slot[name] < 1e12:
            given[name] = float(slot[name])
    if isinstance(slot.get("assignedgpus"), str):
        given["gpu_ids"] = slot["assignedgpus"][:1000]
    images = [job[name] for name in _IMAGE_NAMES if isinstance(job.get(name), str)]
    if images:
        given["image"] = images[0][:300]
    return given


def _megabytes(size: int) -> float:
    return round(size / MEGABYTE, 1)


def _processes_by_starter(members: Dict[int, Member]) -> Dict[int, List[Member]]:
    """All that runs under a glidein's master also counts for the job that the glidein is."""
    jobs: Dict[int, List[Member]] = {}
    for member in members.values():
        master = members.get(member.master or 0)
        if member.role == JOB and member.starter:
            jobs.setdefault(member.starter, []).append(member)
        if master and master.starter:
            jobs.setdefault(master.starter, []).append(member)
    return jobs
