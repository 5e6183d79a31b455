"""over-memory and near-memory-limit."""

from collections.abc import Iterator
from operator import attrgetter

from ...model.finding import Evidence, Finding, Severity
from ...model.process import Process
from ...model.resources import MEGABYTE, Cgroup
from ...model.slot import Slot
from ...model.text import counted, size
from .look import Look, sighting


def _jobs(look: Look) -> Iterator[tuple[Slot, Process]]:
    """Each slot that has a job, with the job's largest process."""
    for slot in look.machine.slots:
        if slot.starter and slot.starter in look.jobs:
            yield slot, max(reversed(look.jobs[slot.starter]), key=attrgetter("rss"))


def _named(slot: Slot, process: Process) -> str:
    job = f"Job {slot.job}" if slot.job else "The job"
    return f"{job} of {slot.user or process.user} on {slot.name}"


def over_memory(look: Look) -> Iterator[Finding]:
    limits = look.limits["over-memory"]
    over: list[tuple[Slot, Process, float]] = []
    for slot, process in _jobs(look):
        if not (slot.memory_mb and slot.memory_own_mb):
            continue
        if slot.memory_own_mb > max(slot.memory_mb * limits["factor"], slot.memory_mb + limits["margin_mb"]):
            since = look.stopwatch.lasted(limits["seconds"], "memory", slot.starter)
            if since:
                over.append((slot, process, since))
    for slot, process, since in over:
        has, given = size((slot.memory_own_mb or 0) * MEGABYTE), size((slot.memory_mb or 0) * MEGABYTE)
        yield look.finding(
            "over-memory",
            Severity.WARNING if len(over) >= limits["many"] else Severity.INFO,
            slot.name,
            since,
            process,
            summary=f"{_named(slot, process)} uses {has} of memory; it was given {given}.",
            remedy="Ask its owner to raise request_memory. CGROUP_MEMORY_LIMIT_POLICY = hard enforces the request.",
            evidence=(
                Evidence("processes", f"{has} used, {given} given"),
                sighting(process, f"{size(process.rss)} resident"),
            ),
        )


def near_memory_limit(look: Look) -> Iterator[Finding]:
    limits = look.limits["near-memory-limit"]
    near: list[tuple[Slot, Process, Cgroup, float]] = []
    for slot, process in _jobs(look):
        cgroup = slot.cgroup
        if cgroup is None or not cgroup.limit:
            continue
        # Where the kernel kills one process and not the whole job, the rest go on, far from the limit.
        if cgroup.oom_kills or (cgroup.held or 0) >= cgroup.limit * limits["percent"] / 100:
            since = look.stopwatch.lasted(limits["seconds"], "near-limit", slot.starter)
            if since:
                near.append((slot, process, cgroup, since))
    for slot, process, cgroup, since in near:
        yield look.finding(
            "near-memory-limit",
            Severity.WARNING if len(near) >= limits["many"] else Severity.INFO,
            slot.name,
            since,
            process,
            summary=f"{_named(slot, process)} {_holding(cgroup)} {_consequence(cgroup)}",
            remedy="Ask its owner to raise request_memory before it runs again.",
            evidence=(Evidence("processes", _split(cgroup)), sighting(process, f"{size(process.rss)} resident")),
        )


def _holding(cgroup: Cgroup) -> str:
    held, limit = cgroup.held or 0, cgroup.limit or 1
    words = f"holds {size(held)} of its cgroup's limit of {size(limit)} ({held / limit:.0%})"
    if cgroup.shared and cgroup.shared > held / 2:
        return f"{words}, most of it in shared memory or in files on a tmpfs such as /dev/shm."
    return words + "."


def _consequence(cgroup: Cgroup) -> str:
    if cgroup.oom_kills:
        return f"The kernel has killed {counted(cgroup.oom_kills, 'process', 'processes')} of it for lack of memory."
    if cgroup.swap:
        return f"Another {size(cgroup.swap)} has been swapped out, which slows it."
    return "At the limit the kernel kills it, unless it may swap."


def _split(cgroup: Cgroup) -> str:
    parts = {"anonymous": cgroup.anonymous, "shared": cgroup.shared, "cache": cgroup.cache}
    listed = ", ".join(f"{size(amount)} {name}" for name, amount in parts.items() if amount is not None)
    return f"cgroup {cgroup.path}: {listed}"
