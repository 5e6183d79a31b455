"""What is free in the pool, in jobs of a given size, and what is stranded. No policy is evaluated."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .names import SlotName
from .pool import PoolMachine
from .problem import Problem
from .slot import SlotKind
from .text import counted

_OPEN_STATES = ("Unclaimed", "Backfill")
_MEGABYTES = {"m": 1, "g": 2**10, "t": 2**20}
_AMOUNT = re.compile(r"([0-9]{1,7}(?:\.[0-9]{1,3})?) *(cpus?|cores?|gpus?|[mgt]i?b?)?(?:[ ,]+(?:and +)?|$)")


class JobSize(NamedTuple):
    cpus: float
    memory_mb: float
    gpus: float = 0

    def __str__(self) -> str:
        memory = f"{self.memory_mb:g}M"
        if self.memory_mb >= 1024:
            memory = f"{self.memory_mb / 1024:.4g}G"
        parts = [counted(round(self.cpus), "CPU")]
        if self.memory_mb:
            parts.append(memory)
        if self.gpus:
            parts.append(counted(round(self.gpus), "GPU"))
        return " ".join(parts)


SMALLEST_JOB = JobSize(1, 1024)  # what is free beside less than this counts as stranded


def read_size(typed: str) -> JobSize:
    """Reads `8 32G`, `8 CPUs, 32 GB` or `1 gpu 16G`. A bare number is CPUs, and a second one gigabytes."""
    text = typed.strip().lower()
    problem = Problem(f"{typed!r} is not a job's size", "Write CPUs, memory and GPUs, as in: 8 32G 1gpu")
    if not text or _AMOUNT.sub("", text):
        raise problem
    amounts: dict[str, float] = {}
    for figure, unit in _AMOUNT.findall(text):
        unit = unit or ("g" if "cpus" in amounts else "cpus")
        if unit.startswith("c"):
            name, amount = "cpus", float(figure)
        elif unit.startswith("gpu"):
            name, amount = "gpus", float(figure)
        else:
            name, amount = "memory", float(figure) * _MEGABYTES[unit[0]]
        if name in amounts or (name != "memory" and not amount.is_integer()):
            raise problem
        amounts[name] = amount
    if amounts.get("cpus") == 0:
        raise problem
    return JobSize(amounts.get("cpus", 1), amounts.get("memory", 0), amounts.get("gpus", 0))


class Room(NamedTuple):
    """What one slot offers now."""

    cpus: float
    memory_mb: float
    gpus: float
    is_divisible: bool

    def holds(self, job: JobSize) -> int:
        """How many such jobs could start in it."""
        pairs = (self.cpus, job.cpus), (self.memory_mb, job.memory_mb), (self.gpus, job.gpus)
        count = int(min(free // asked for free, asked in pairs if asked))
        return count if self.is_divisible else min(count, 1)


Rooms = tuple[Room, ...]  # one machine's


def rooms_of(machine: PoolMachine) -> Rooms:
    """The machine's slots that take jobs. A backfill slot offers nothing more: its jobs make way for the others'."""
    rooms: list[Room] = []
    for slot in machine.slots:
        if slot.state not in _OPEN_STATES or slot.kind is SlotKind.DYNAMIC or slot.is_backfill:
            continue
        startd = machine.startds.get(SlotName.on_machine(slot.name).startd)
        if startd and (startd.draining or startd.refuses or startd.offline):
            continue
        is_divisible = slot.kind is SlotKind.PARTITIONABLE
        if is_divisible or not slot.broken:  # a partitionable slot is broken only in what it has lost
            rooms.append(Room(slot.cpus or 0, slot.memory_mb or 0, slot.gpus or 0, is_divisible))
    return tuple(rooms)


def jobs_fitting(rooms: Rooms, job: JobSize) -> int:
    return sum(room.holds(job) for room in rooms)


class Amounts(NamedTuple):
    cpus: float = 0
    memory_mb: float = 0
    gpus: float = 0


class Capacity:
    """The free slots of some machines. Machines that offer the same are counted together, which most do."""

    def __init__(self, machines: Iterable[Rooms]) -> None:
        self._machines: Mapping[Rooms, int] = Counter(machines)
        self._rooms = Counter[Room]()
        for rooms, count in self._machines.items():
            for room in rooms:
                self._rooms[room] += count

    def _sum(self, rooms: Iterable[Room]) -> Amounts:
        cpus = memory = gpus = 0.0
        for room in rooms:
            count = self._rooms[room]
            cpus += count * room.cpus
            memory += count * room.memory_mb
            gpus += count * room.gpus
        return Amounts(cpus, memory, gpus)

    @property
    def free(self) -> Amounts:
        return self._sum(self._rooms)

    @property
    def stranded(self) -> Amounts:
        """What is free in partitionable slots that have no CPU or next to no memory left to go with it."""
        return self._sum(room for room in self._rooms if room.is_divisible and not room.holds(SMALLEST_JOB))

    def left_over(self, job: JobSize) -> Amounts:
        """What would still be free after as many such jobs as fit had started."""
        filled = self._sum(room for room in self._rooms if not room.is_divisible and room.holds(job))
        jobs = sum(count * room.holds(job) for room, count in self._rooms.items() if room.is_divisible)
        return Amounts._make(
            free - whole - jobs * asked for free, whole, asked in zip(self.free, filled, job, strict=True)
        )

    def jobs(self, job: JobSize) -> int:
        """How many such jobs could start now."""
        return sum(count * room.holds(job) for room, count in self._rooms.items())

    def machines(self, job: JobSize) -> int:
        """On how many machines such a job could start now."""
        return sum(count for rooms, count in self._machines.items() if jobs_fitting(rooms, job))
