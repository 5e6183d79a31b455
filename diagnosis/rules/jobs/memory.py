"""over-memory and near-memory-limit: a running job uses more than it asked for, or nearly all that it may."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.process import Process
from ....model.resources import MEGABYTE, Cgroup
from ....model.slot import Slot
from ....model.text import counted, size
from ...context.machine import MachineContext
from ...evidence import sighting
from ...kind import Kind, Layer
from ...phrases import job_title
from ...rule import rule

OVER_MEMORY = Kind("over-memory", Severity.INFO, layer=Layer.LOCAL, factor=1.25, margin_mb=100, seconds=5, many=5)
NEAR_MEMORY_LIMIT = Kind("near-memory-limit", Severity.INFO, layer=Layer.LOCAL, percent=90, seconds=5, many=5)


class _HighUse(NamedTuple):
    what: str  # completes "Job 12.0 of alice on slot1_1 "
    evidence: str


@rule(OVER_MEMORY, on=MachineContext)
def over_memory(context: MachineContext) -> Iterator[Finding]:
    remedy = "Ask its owner to raise request_memory. CGROUP_MEMORY_LIMIT_POLICY = hard enforces the request."
    return _findings(context, OVER_MEMORY, _use_over_request, remedy)


@rule(NEAR_MEMORY_LIMIT, on=MachineContext)
def near_memory_limit(context: MachineContext) -> Iterator[Finding]:
    remedy = "Ask its owner to raise request_memory before it runs again."
    return _findings(context, NEAR_MEMORY_LIMIT, _use_near_limit, remedy)


def _findings(
    context: MachineContext, kind: Kind, high_use: Callable[[MachineContext, Slot], _HighUse | None], remedy: str
) -> Iterator[Finding]:
    """A high use must last for some seconds. It is a note for one job, and a warning when many jobs have it."""
    thresholds = context.thresholds[kind]
    lasting: list[tuple[Slot, _HighUse, float]] = []
    for slot in context.machine.slots:
        if slot.starter and slot.starter in context.jobs and (use := high_use(context, slot)):
            since = context.stopwatch.lasted(thresholds["seconds"], kind.name, slot.starter)
            if since:
                lasting.append((slot, use, since))
    severity = Severity.WARNING if len(lasting) >= thresholds["many"] else kind.severity
    for slot, use, since in lasting:
        largest: Process = max(reversed(context.jobs[slot.starter]), key=attrgetter("rss"))
        summary = f"{job_title(slot.job)} of {slot.user or largest.user} on {slot.name} {use.what}"
        evidence = (Evidence("processes", use.evidence), sighting(largest, f"{size(largest.rss)} resident"))
        yield context.finding(kind, slot.name, since, largest, summary, remedy, severity=severity, evidence=evidence)


def _use_over_request(context: MachineContext, slot: Slot) -> _HighUse | None:
    thresholds = context.thresholds[OVER_MEMORY]
    if not slot.memory_mb or not slot.memory_own_mb:
        return None
    if slot.memory_own_mb <= max(slot.memory_mb * thresholds["factor"], slot.memory_mb + thresholds["margin_mb"]):
        return None
    used, given = size(slot.memory_own_mb * MEGABYTE), size(slot.memory_mb * MEGABYTE)
    return _HighUse(f"uses {used} of memory; it was given {given}.", f"{used} used, {given} given")


def _use_near_limit(context: MachineContext, slot: Slot) -> _HighUse | None:
    cgroup = slot.cgroup
    if cgroup is None or not cgroup.limit:
        return None
    held, limit = cgroup.held or 0, cgroup.limit
    # Where the kernel kills one process and not the whole job, the rest go on, far from the limit.
    if not cgroup.oom_kills and held < limit * context.thresholds[NEAR_MEMORY_LIMIT]["percent"] / 100:
        return None
    what = f"holds {size(held)} of its cgroup's limit of {size(limit)} ({held / limit:.0%})"
    if cgroup.shared and cgroup.shared > held / 2:
        what += ", most of it in shared memory or in files on a tmpfs such as /dev/shm"
    return _HighUse(f"{what}. {_consequence(cgroup)}", _parts(cgroup))


def _consequence(cgroup: Cgroup) -> str:
    if cgroup.oom_kills:
        return f"The kernel has killed {counted(cgroup.oom_kills, 'process', 'processes')} of it for lack of memory."
    if cgroup.swap:
        return f"Another {size(cgroup.swap)} has been swapped out, which slows it."
    return "At the limit the kernel kills it, unless it may swap."


def _parts(cgroup: Cgroup) -> str:
    parts = {"anonymous": cgroup.anonymous, "shared": cgroup.shared, "cache": cgroup.cache}
    known = ", ".join(f"{size(amount)} {name}" for name, amount in parts.items() if amount is not None)
    return f"cgroup {cgroup.path}: {known}"
