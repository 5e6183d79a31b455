"""The probe's rows of ads, as records. Anyone who can advertise or submit chooses these values, and their types."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from sys import intern
from types import NoneType
from typing import Any, cast

from ...model.pool import DaemonAd, Job, JobStatus, Startd, startd_of
from ...model.published import decode
from ...model.slot import Origin, Slot, SlotKind
from ...model.text import counted
from ...probe.condor.ads import DAEMON_COLUMNS, JOB_COLUMNS, SLOT_COLUMNS, STARTD_COLUMNS

Row = list[Any]

_NARROW = len(SLOT_COLUMNS)
_WIDE = _NARROW + len(STARTD_COLUMNS)
_KINDS = {kind.value: kind for kind in SlotKind}
_STATUSES = {status.value: status for status in JobStatus}
_DAEMONS = {
    "scheduler": "SCHEDD",
    "negotiator": "NEGOTIATOR",
    "collector": "COLLECTOR",
    "startd": "STARTD",
    "daemonmaster": "MASTER",
}
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_PLAIN_NUMBERS = {
    "entered": "EnteredCurrentActivity",
    "heard": "LastHeardFrom",
    "cpus": "Cpus",
    "memory_mb": "Memory",
    "gpus": "GPUs",
    "memory_used_mb": "MemoryUsage",
    "gpus_used": "GPUsAverageUsage",
}
_new_slot = cast(Callable[[tuple[object, ...]], Slot], partial(cast(Any, tuple).__new__, Slot))
_LIFETIMES_PER_UPDATE = 3  # as in HTCondor's defaults: 900 s to 300 s


def number(value: Any) -> float | None:
    """Bounded, so that it is also a valid time."""
    return value if type(value) in (int, float) and 0 <= value < 1e11 else None


def word(value: Any) -> str | None:
    """For text that many rows share."""
    return intern(value) if type(value) is str and value else None


def place(name: str, machine: Any) -> tuple[str, str]:
    """An ad's `Name` and `Machine` as a slot's short name and its host."""
    short, _, suffix = name.rpartition("@")
    host = word(machine) or intern(suffix)
    if short and (suffix == host or suffix.lower() == host.lower()):
        return intern(short), host
    return intern(name), host


def slots_of(rows: Iterable[Row]) -> Iterator[tuple[Row, Slot]]:
    """A column at a time, which for 100,000 slots is several times faster than a row at a time."""
    rows = [row for row in rows if len(row) >= _NARROW and type(row[0]) is str and row[0]]
    if not rows:
        return iter(())
    column = dict(zip(SLOT_COLUMNS, zip(*rows, strict=False), strict=False))
    names, hosts = zip(*map(place, column["Name"], column["Machine"]), strict=True)
    kinds = [_KINDS.get(each or "", SlotKind.STATIC) for each in _words(column["SlotType"])]
    jobs = [each if type(each) is str else None for each in column["JobId"]]
    uses = zip(jobs, _numbers(column["CpusUsage"]), _numbers(column["LoadAvg"]), strict=True)
    broken = [
        why or (_lost_by(row) if kind is SlotKind.PARTITIONABLE else None)
        for row, kind, why in zip(rows, kinds, _words(column["SlotBrokenReason"]), strict=True)
    ]
    fields: dict[str, Iterable[object]] = {
        "name": names,
        "host": hosts,
        "kind": kinds,
        "state": [each or "?" for each in _words(column["State"])],
        "activity": [each or "?" for each in _words(column["Activity"])],
        "origin": repeat(Origin.COLLECTOR),
        "parent": [
            _parent(name) if kind is SlotKind.DYNAMIC else None for name, kind in zip(names, kinds, strict=True)
        ],
        "job": jobs,
        "user": _words(column["RemoteUser"]),
        "submit_host": _words(column["ClientMachine"]),
        "cpus_used": [None if job is None else load if used is None else used for job, used, load in uses],
        "broken": broken,
        **{field: _numbers(column[attribute]) for field, attribute in _PLAIN_NUMBERS.items()},
    }
    values = zip(*(fields.get(field, repeat(None)) for field in Slot._fields), strict=False)
    return zip(rows, map(_new_slot, values), strict=True)


def _words(values: Sequence[Any]) -> Iterable[str | None]:
    if set(map(type, values)) <= {str, NoneType}:
        return map({each: word(each) for each in set(values)}.get, values)
    return map(word, values)


def _numbers(values: Sequence[Any]) -> Iterable[float | None]:
    if set(map(type, values)) <= {int, float, NoneType}:
        known = set(values) - {None}
        if not known or (number(min(known)) is not None and number(max(known)) is not None):
            return values
    return map(number, values)


@lru_cache(maxsize=4096)
def _parent(name: str) -> str:
    slot, at, startd = name.partition("@")
    return intern((slot.rpartition("_")[0] or slot) + at + startd)


def _lost_by(row: Row) -> str | None:
    return lost_resources(row[_NARROW + 12 : _NARROW + 16]) if len(row) >= _WIDE else None


def lost_resources(amounts: Row) -> str | None:
    """From a partitionable slot's BrokenSlotCpus, BrokenSlotMemory, BrokenSlotGPUs and BrokenSlotDisk."""
    units = (("CPU",), ("MB of memory",) * 2, ("GPU",), ("kB of disk",) * 2)
    lost = [counted(round(amount), *unit) for amount, unit in zip(map(number, amounts), units, strict=True) if amount]
    return f"lost {', '.join(lost)} to broken dynamic slots" if lost else None


def startd_in(row: Row, slot: Slot) -> tuple[str, Startd] | None:
    if len(row) < _WIDE or slot.heard is None:
        return None
    born, clock, interval, updates, lifetime, duty, load = map(number, row[_NARROW : _NARROW + 7])
    version, offline, draining, published = row[_NARROW + 7 : _NARROW + 11]
    # Changes of state send extra updates, so the average gap can only be shorter than the interval.
    average = (clock - born) / updates if clock and born and updates and slot.kind is not SlotKind.DYNAMIC else 0.0
    release = _VERSION.search(word(version) or "")
    return startd_of(slot.name), Startd(
        heard=slot.heard,
        born=born,
        skew=clock - slot.heard if clock else 0.0,
        interval=interval or None,
        least_interval=max(average, (lifetime or 0) / _LIFETIMES_PER_UPDATE),
        duty_cycle=duty,
        load=load,
        version=word(release and release.group()),
        offline=offline is True,
        draining=draining is True,
        published=decode(published),
    )


def daemon_key(kind: Any, name: Any) -> tuple[str, str]:
    return _DAEMONS.get(str(kind).lower(), ""), str(name)


def daemon_of(row: Row) -> DaemonAd | None:
    if len(row) < len(DAEMON_COLUMNS):
        return None
    daemon, name = daemon_key(row[0], row[1])
    heard, clock, started, duty, startd_started = map(number, row[3:8])
    if not daemon or heard is None:
        return None
    skew = clock - heard if clock else 0.0
    return DaemonAd(
        daemon=daemon,
        name=name,
        host=place(name, row[2])[1],
        heard=heard,
        started=started - skew if started else None,
        duty_cycle=duty,
        startd_started=startd_started - skew if startd_started else None,
        broken=word(row[9]),
        published=decode(row[8]),
    )


def job_of(row: Row, submit_host: str) -> Job | None:
    if len(row) < len(JOB_COLUMNS) or not all(type(each) is int and 0 <= each < 2**63 for each in row[:3]):
        return None
    if (status := _STATUSES.get(row[2])) is None:
        return None
    where = word(row[12] if status is JobStatus.HELD else row[11])
    slot, host = place(where, None) if where else (None, None)
    transfer = "queued" if row[16] is True else "output" if row[15] is True else "input" if row[14] is True else ""
    held = status is JobStatus.HELD
    code = number(row[17]) if held else None
    return Job(
        id=f"{row[0]}.{row[1]}",
        submit_host=submit_host,
        status=status,
        owner=word(row[3]) or "",
        entered=number(row[4]),
        universe=int(number(row[5]) or 5),
        command=word(row[6]) or "",
        cpus=number(row[7]),
        memory_mb=number(row[8]),
        memory_used_mb=number(row[9]),
        starts=int(number(row[10]) or 0),
        host=host,
        slot=slot,
        startd_born=number(row[13]),
        transfer=transfer if status in (JobStatus.RUNNING, JobStatus.TRANSFERRING) else "",
        hold_code=None if code is None else int(code),
        hold_reason=(word(row[18]) or "") if held else "",
    )
