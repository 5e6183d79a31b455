"""Joins what HTCondor says of a machine's slots with what its processes show."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from .names import SlotName
from .order import slot_order
from .process import Process, Role
from .resources import FROZEN, MEGABYTE, Gpu, JobResources, assigned_gpus
from .slot import Origin, Slot, SlotKind


class _ProcessUse(Struct):
    cpu: float = 0.0
    rss: int = 0
    user: str | None = None


def parent_of(name: str) -> str | None:
    """`slot1` for `slot1_2`, with the same startd. None for a slot that is not dynamic."""
    parts = SlotName.on_machine(name)
    if "_" not in parts.slot:
        return None
    return parts._replace(slot=parts.slot.rpartition("_")[0]).without_host


def with_true_parent(slot: Slot, siblings: Mapping[str, Slot]) -> Slot:
    """Corrects a dynamic slot's parent, which has the same number but may have another prefix.

    For example, data1_3 is part of slot1.
    """
    if slot.parent is None or slot.parent in siblings:
        return slot
    number = _without_prefix(slot.parent)
    alike = (name for name, each in siblings.items() if not each.parent and _without_prefix(name) == number)
    fallback = f"slot{number}" if slot.holds_data else slot.parent
    return slot._replace(parent=next(alike, fallback))


def _without_prefix(name: str) -> str:
    """`1` for `slot1` and for `data1`, with the same startd."""
    parts = SlotName.on_machine(name)
    prefix = parts.slot.rstrip("0123456789")
    return name.removeprefix(prefix)


def join_slots(
    host: str,
    now: float,
    said: Iterable[Slot],
    processes: Mapping[int, Process],
    resources: Mapping[int, JobResources],
    gpus: Sequence[Gpu] = (),
) -> tuple[Slot, ...]:
    """Returns every slot that HTCondor has reported, and one for each starter that it has not."""
    slots = {slot.name: slot for slot in said}
    roles = (Role.MASTER, Role.STARTER)
    own = [each for each in processes.values() if each.role in roles]
    uses = _uses_by_starter(processes, own)
    starters = [each for each in own if each.role is Role.STARTER and each.slot]
    for starter in sorted(starters, key=lambda each: each.started):
        name, use = str(starter.slot), uses.get(starter.pid, _ProcessUse())
        job = resources.get(starter.pid, JobResources())
        slot = slots.get(name)
        if slot is None or _is_outdated(slot, starter):
            slot = _seen_slot(host, now, starter, use, job, slot)
        slots[name] = _measured(slot, starter, use, job, gpus)._replace(inside=outer_slot(starter.master, processes))
    for slot in [each for each in slots.values() if each.parent not in slots]:
        slot = slots[slot.name] = with_true_parent(slot, slots)
        if slot.parent and slot.parent not in slots:
            parent = Slot(slot.parent, host, SlotKind.PARTITIONABLE, "Unknown", "", Origin.PROCESSES, heard=now)
            slots[slot.parent] = parent._replace(inside=slot.inside)
    return tuple(sorted(slots.values(), key=lambda slot: slot_order(slot.name)))


def _measured(slot: Slot, starter: Process, use: _ProcessUse, job: JobResources, gpus: Sequence[Gpu]) -> Slot:
    # From the best figure to the roughest.
    memory = (job.exact_mb, job.unmapped_mb, round(use.rss / MEGABYTE, 1))
    disk = job.scratch_kb
    if disk is None or (job.scratch_is_partial and (slot.disk_used_kb or 0) > disk):
        disk = slot.disk_used_kb
    job_id = None
    if not slot.holds_data:
        job_id = slot.job or starter.job
    return slot._replace(
        starter=starter.pid,
        job=job_id,
        cpus_used=round(use.cpu / 100, 2),
        memory_used_mb=next(each for each in memory if each is not None),
        # Without the right to measure, the largest process is the one figure that counts no page twice.
        memory_own_mb=job.exact_mb or job.largest_mb,
        disk_used_kb=disk,
        resources=job,
        devices=assigned_gpus(slot.gpu_ids, gpus),
    )


def outer_slot(master: int | None, processes: Mapping[int, Process]) -> str | None:
    """The slot that a master runs in, if it is a glidein's."""
    process = processes.get(master or 0)
    if process and process.starter in processes:
        return process.slot
    return None


def mark_frozen(processes: Mapping[int, Process], slots: Iterable[Slot]) -> Mapping[int, Process]:
    """Gives the processes of frozen jobs the state FROZEN.

    The kernel shows them as asleep, or as blocked under version 1 of cgroups.
    """
    frozen = {slot.starter for slot in slots if slot.is_frozen}
    if not frozen:
        return processes
    glideins = {each.pid for each in processes.values() if each.role is Role.MASTER and each.starter in frozen}
    marked = dict(processes)
    for pid, each in processes.items():
        is_inside = (each.role is Role.JOB and each.starter in frozen) or each.master in glideins
        if is_inside and each.state in ("S", "D"):
            marked[pid] = each._replace(state=FROZEN)
    return marked


def label_jobs(processes: Mapping[int, Process], slots: Iterable[Slot]) -> Mapping[int, Process]:
    """Takes a starter's job from its slot's ad where StarterLog did not name it."""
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
    """True if the slot's ad was made before this starter came."""
    other_job = starter.job is not None and slot.job is not None and starter.job != slot.job
    return other_job or (slot.heard or 0) < starter.started


def _seen_slot(host: str, now: float, starter: Process, use: _ProcessUse, job: JobResources, old: Slot | None) -> Slot:
    """Builds a slot from its starter's processes. `old` is the outdated ad of that slot, if there is one."""
    name = str(starter.slot)
    parent = parent_of(name)
    submit_host = None
    if len(starter.argv) > 2 and not starter.argv[-2].startswith("-"):
        submit_host = starter.argv[-1]
    if old:
        cpus, memory_mb, gpus = job.cpus or old.cpus, job.memory_mb or old.memory_mb, job.gpus or old.gpus
        holds_data = old.holds_data
    else:
        cpus, memory_mb, gpus = job.cpus or None, job.memory_mb or None, job.gpus or None
        holds_data = name.startswith("data") and parent is not None and not starter.job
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
        cpus=cpus,
        memory_mb=memory_mb,
        gpus=gpus,
        disk_kb=job.disk_kb,
        gpu_ids=job.gpu_ids,
        holds_data=holds_data,
    )


def _uses_by_starter(processes: Mapping[int, Process], own: Iterable[Process]) -> dict[int, _ProcessUse]:
    of_jobs = (Role.JOB, Role.ORPHAN)
    by_starter: defaultdict[int | None, list[Process]] = defaultdict(list)
    # All that runs under a glidein's master also counts for the slot that the glidein runs in.
    outer = {each.pid: each.starter for each in own if each.role is Role.MASTER and each.starter}
    for each in processes.values():
        if each.role in of_jobs:
            by_starter[each.starter].append(each)
        if outer and each.master in outer:
            by_starter[outer[each.master]].append(each)
    return {
        starter: _ProcessUse(sum(map(attrgetter("cpu"), group)), sum(map(attrgetter("rss"), group)), group[0].user)
        for starter, group in by_starter.items()
        if starter
    }
