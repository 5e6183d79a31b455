"""The attributes of a slot's ad, for the pool's slots and an opened machine's alike."""

import re
from functools import lru_cache
from operator import itemgetter
from sys import intern

from ...model.join import parent_of
from ...model.pool import Startd
from ...model.published import decode
from ...model.slot import Slot, SlotKind
from ...model.text import counted
from .table import AskedOf, Decoder, derived, flag, number, raw, text, word

_KINDS = {kind.value: kind for kind in SlotKind}
_RELEASE = re.compile(r"\d+\.\d+\.\d+")
_LIFETIMES_PER_UPDATE = 3  # as in HTCondor's defaults: 900 s to 300 s
_LOST = {
    "BrokenSlotCpus": ("CPU", "CPUs"),
    "BrokenSlotMemory": ("MB of memory", "MB of memory"),
    "BrokenSlotGPUs": ("GPU", "GPUs"),
    "BrokenSlotDisk": ("kB of disk", "kB of disk"),
}


def place(name: str, machine: str | None) -> tuple[str, str]:
    """An ad's `Name` and `Machine` as a slot's short name and its host."""
    short, _, suffix = name.rpartition("@")
    host = machine or intern(suffix)
    if short and (suffix == host or suffix.lower() == host.lower()):
        return intern(short), host
    return intern(name), host


@lru_cache(maxsize=16)
def _kind(slot_type: str | None) -> SlotKind:
    return _KINDS.get(slot_type or "", SlotKind.STATIC)


@lru_cache(maxsize=4096)
def _parent(name: str, kind: SlotKind) -> str | None:
    return parent_of(name) if kind is SlotKind.DYNAMIC else None


def _job(job: str | None, holds_data: bool) -> str | None:
    """The slot's job. A data slot has none, though its ad names the first job that wanted its files."""
    return None if holds_data else job


def _schedd(job: str | None, global_id: str | None) -> str | None:
    """The schedd in a GlobalJobId. It does what `JobKey.of_global_id` does, without a key for each of 100,000 slots."""
    if job is None or global_id is None:
        return None
    name, mark, _ = global_id.partition("#")
    if not name or not mark:
        return None
    return intern(name)


def _cpus_used(job: str | None, usage: float | None, load: float | None) -> float | None:
    if job is None:
        return None
    return load if usage is None else usage


def _lost(*amounts: float | None) -> str | None:
    lost = [counted(round(amount), *unit) for amount, unit in zip(amounts, _LOST.values(), strict=True) if amount]
    if not lost:
        return None
    return f"lost {', '.join(lost)} to broken dynamic slots"


def _broken(reason: str | None, kind: SlotKind, lost: str | None) -> str | None:
    if reason or kind is not SlotKind.PARTITIONABLE:
        return reason
    return lost


_RARE = AskedOf.ALWAYS | AskedOf.RARE
_PLACE = derived(place, text("Name", ""), word("Machine", asked=AskedOf.POOL))
_NAME = derived(itemgetter(0), _PLACE)
_KIND = derived(_kind, word("SlotType"))
_HOLDS_DATA = flag("IsDataSlot", _RARE)
_JOB = derived(_job, text("JobId"), _HOLDS_DATA)
_LOST_RESOURCES = derived(_lost, *(number(name, AskedOf.MACHINE | AskedOf.FIRST) for name in _LOST))
_HEARD = number("LastHeardFrom", AskedOf.POOL)

SLOT = Decoder(
    Slot,
    name=_NAME,
    host=derived(itemgetter(1), _PLACE),
    kind=_KIND,
    state=word("State", "Unknown"),
    activity=word("Activity", ""),
    entered=number("EnteredCurrentActivity"),
    heard=_HEARD,
    parent=derived(_parent, _NAME, _KIND),
    job=_JOB,
    holds_data=_HOLDS_DATA,
    is_backfill=flag("BackfillSlot", _RARE),
    user=word("RemoteUser"),
    account=word("AccountingGroup"),
    schedd=derived(_schedd, _JOB, text("GlobalJobId")),
    submit_host=word("ClientMachine", asked=AskedOf.MACHINE),
    job_started=number("JobStart", AskedOf.MACHINE),
    cpus=number("Cpus"),
    memory_mb=number("Memory"),
    gpus=number("GPUs"),
    gpu_ids=text("AssignedGPUs", asked=AskedOf.MACHINE),
    disk_kb=number("Disk", AskedOf.MACHINE),
    disk_used_kb=number("DiskUsage", AskedOf.MACHINE),
    # An opened machine measures these two itself.
    cpus_used=derived(_cpus_used, _JOB, number("CpusUsage", AskedOf.POOL), number("LoadAvg", AskedOf.POOL)),
    memory_used_mb=number("MemoryUsage", AskedOf.POOL),
    # Not DeviceGPUsAverageUsage, which averages since the startd began, over other users' jobs too.
    gpus_used=number("GPUsAverageUsage", _RARE),
    broken=derived(_broken, word("SlotBrokenReason", asked=_RARE), _KIND, _LOST_RESOURCES),
)


def skew(clock: float | None, heard: float | None) -> float:
    """A daemon's clock minus the collector's."""
    if not clock or heard is None:
        return 0.0
    return clock - heard


def _least_interval(clock: float | None, born: float | None, updates: float | None, lifetime: float | None) -> float:
    # Changes of state send extra updates, so the average gap can only be shorter than the interval.
    average = 0.0
    if clock and born and updates:
        average = (clock - born) / updates
    return max(average, (lifetime or 0) / _LIFETIMES_PER_UPDATE)


@lru_cache(maxsize=64)
def _release(version: str) -> str | None:
    found = _RELEASE.search(version)
    return found.group() if found else None


def _is_windows(system: str | None) -> bool:
    return system == "WINDOWS"


def _unless_zero(seconds: float | None) -> float | None:
    return seconds or None


# These are in the ads of other daemons too.
CLOCK = number("MyCurrentTime")
BORN = number("DaemonStartTime")
DUTY_CYCLE = number("RecentDaemonCoreDutyCycle")
VERSION = derived(_release, word("CondorVersion", ""))
PUBLISHED = derived(decode, raw("CondortopFindings"))

# The same in all slots of a startd, and read from those that are not dynamic.
STARTD = Decoder(
    Startd,
    heard=_HEARD,
    born=BORN,
    skew=derived(skew, CLOCK, _HEARD),
    interval=derived(_unless_zero, number("UPDATE_INTERVAL")),
    least_interval=derived(_least_interval, CLOCK, BORN, number("UpdateSequenceNumber"), number("ClassAdLifetime")),
    duty_cycle=DUTY_CYCLE,
    load=number("TotalLoadAvg"),
    version=VERSION,
    offline=flag("Offline"),
    draining=flag("Draining"),
    drain_reason=word("DrainReason", ""),
    drain_started=number("LastDrainStartTime"),
    refuses=flag("START =?= false"),
    is_closed=flag('unparse(START) == "false"'),
    address=text("MyAddress"),
    published=PUBLISHED,
    is_windows=derived(_is_windows, word("OpSys")),
    has_invalid_start=flag('unparse(START) == "error"'),
    lacks_starter=flag("HasFileTransfer =?= undefined && DaemonStartTime =!= undefined"),
)
