"""Joins what HTCondor says of a machine's slots with what its processes show."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .order import slot_order
from .process import Process, Role
from .slot import Origin, Slot, SlotKind

MEGABYTE = 1 << 20


class JobSize(NamedTuple):
    """Of one starter's job: what its sandbox says it was given, and its measured memory."""

    cpus: float | None = None
    memory_mb: float | None = None
    gpus: float | None = None
    own_mb: float | None = None


@dataclass
class _Use:
    cpu: float = 0.0
    rss: int = 0
    user: str | None = None


def parent_of(name: str) -> str | None:
    short, at, startd = name.partition("@")
    return short.rpartition("_")[0] + at + startd if "_" in short else None


def join_slots(
    host: str, now: float, said: Iterable[Slot], processes: Mapping[int, Process], sizes: Mapping[int, JobSize]
) -> tuple[Slot, ...]:
    """Every slot that HTCondor has spoken of, and one for each starter that it has not."""
    slots = {slot.name: slot for slot in said}
    uses = _uses_by_starter(processes)
    starters = [each for each in processes.values() if each.role is Role.STARTER and each.slot]
    for starter in sorted(starters, key=lambda each: each.started):
        name, use, size = str(starter.slot), uses.get(starter.pid, _Use()), sizes.get(starter.pid, JobSize())
        slot = slots.get(name)
        if slot is None or _is_outdated(slot, starter):
            slot = _seen_slot(host, now, starter, use, size, slot)
        slots[name] = slot._replace(
            starter=starter.pid,
            job=slot.job or starter.job,
            cpus_used=round(use.cpu / 100, 2),
            memory_used_mb=size.own_mb or round(use.rss / MEGABYTE, 1),
            memory_own_mb=size.own_mb,
        )
    for name in {slot.parent for slot in slots.values() if slot.parent} - slots.keys():
        slots[name] = Slot(name, host, SlotKind.PARTITIONABLE, "Unknown", "", Origin.PROCESSES, heard=now)
    return tuple(sorted(slots.values(), key=lambda slot: slot_order(slot.name)))


def label_jobs(processes: Mapping[int, Process], slots: Iterable[Slot]) -> Mapping[int, Process]:
    """Where StarterLog did not name a starter's job, its slot's ad does."""
    unnamed = {
        slot.starter: slot.job for slot in slots if slot.starter and slot.job and not processes[slot.starter].job
    }
    if not unnamed:
        return processes
    return {
        pid: each._replace(job=unnamed[each.starter]) if each.starter in unnamed else each
        for pid, each in processes.items()
    }


def _is_outdated(slot: Slot, starter: Process) -> bool:
    """The ad was made before this starter came."""
    other_job = starter.job is not None and slot.job is not None and starter.job != slot.job
    return other_job or (slot.heard or 0) < starter.started


def _seen_slot(host: str, now: float, starter: Process, use: _Use, size: JobSize, old: Slot | None) -> Slot:
    name = str(starter.slot)
    parent = parent_of(name)
    submit_host = starter.argv[-1] if len(starter.argv) > 2 and not starter.argv[-2].startswith("-") else None
    return Slot(
        name,
        host,
        SlotKind.DYNAMIC if parent else SlotKind.STATIC,
        "Claimed",
        "Busy",
        Origin.PROCESSES,
        entered=starter.started,
        heard=now,
        parent=parent,
        job=starter.job,
        user=use.user,
        submit_host=submit_host,
        job_started=starter.started,
        cpus=size.cpus or (old and old.cpus),
        memory_mb=size.memory_mb or (old and old.memory_mb),
        gpus=size.gpus or (old and old.gpus),
    )


def _uses_by_starter(processes: Mapping[int, Process]) -> dict[int, _Use]:
    uses: dict[int, _Use] = {}
    # All that runs under a glidein's master also counts for the slot that the glidein runs in.
    outer = {each.pid: each.starter for each in processes.values() if each.role is Role.MASTER and each.starter}
    for each in processes.values():
        own = each.starter if each.role is Role.JOB or each.role is Role.ORPHAN else None
        for starter in (own, outer.get(each.master or 0)) if outer else (own,):
            if starter:
                use = uses.get(starter) or uses.setdefault(starter, _Use(user=each.user))
                use.cpu += each.cpu
                use.rss += each.rss
    return uses
