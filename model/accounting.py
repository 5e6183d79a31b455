"""Who gets the pool, and who leaves unused what they were given."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .job_key import cluster_of
from .names import without_domain
from .pool import Pool
from .slot import Slot

NO_GROUP = "<none>"
# A starter reports 8 s after the start, when any job looks idle, and by default next after another 300 s.
SETTLING_SECONDS = 320


class Priority(NamedTuple):
    """The negotiator's account of a user or a group."""

    name: str  # `alice@example.org`, `physics.alice@example.org` or `physics`
    is_group: bool
    group: str
    priority: float | None  # effective: the lowest is served first
    factor: float | None
    quota: float | None  # a group's with its subgroups, as it came out in the last cycle
    in_use: float | None  # by slot weight; for a group, with its subgroups
    requested: float | None = None  # by a group's own running and idle jobs, without its subgroups'
    ceiling: float | None = None  # None: it has none
    floor: float | None = None
    takes_surplus: bool = False  # a group may go beyond its quota

    @property
    def user(self) -> str:
        return without_domain(self.name).removeprefix(self.group + ".")


class UserRecord(NamedTuple):
    """A schedd's record of a user who has submitted there."""

    name: str  # `alice@example.org`
    may_submit: bool


@dataclass
class Use:
    """How much of one resource was given and used, in the slots where its use has been measured."""

    given: float = 0.0
    used: float = 0.0
    unused: float = 0.0  # a slot that overuses makes up for no other

    def count(self, given: float | None, used: float | None) -> None:
        if given and used is not None:
            self.given += given
            self.used += used
            self.unused += max(0.0, given - used)

    def add(self, other: "Use") -> None:
        self.given += other.given
        self.used += other.used
        self.unused += other.unused


class Cluster(NamedTuple):
    user: str
    schedd: str | None
    number: str
    claimed_from: str | None = None  # the submit host, which tells clusters apart if their schedd is not known


@dataclass
class ClusterUse:
    """What the running jobs of one cluster were given, and use."""

    cluster: Cluster
    slots: list[Slot] = field(default_factory=list[Slot])
    cpus: Use = field(default_factory=Use)
    memory_mb: Use = field(default_factory=Use)
    gpus: Use = field(default_factory=Use)
    too_new: int = 0  # of its jobs, whose use is left out

    @property
    def is_too_new(self) -> bool:
        return self.too_new == len(self.slots)

    def count(self, slot: Slot) -> None:
        self.slots.append(slot)
        if slot.entered and slot.heard and slot.heard - slot.entered < SETTLING_SECONDS:
            self.too_new += 1
            return
        self.cpus.count(slot.cpus, slot.cpus_used)
        self.memory_mb.count(slot.memory_mb, slot.memory_used_mb)
        self.gpus.count(slot.gpus, slot.gpus_used)

    def add(self, other: "ClusterUse") -> None:
        self.slots += other.slots
        self.too_new += other.too_new
        self.cpus.add(other.cpus)
        self.memory_mb.add(other.memory_mb)
        self.gpus.add(other.gpus)

    def waste(self, pool: Pool) -> float:
        """The largest share of the pool's CPUs, memory or GPUs that it has claimed and leaves unused."""
        totals = pool.totals
        pairs = ((self.cpus, totals.cpus), (self.memory_mb, totals.memory_mb), (self.gpus, totals.gpus))
        return max((use.unused / whole for use, whole in pairs if whole), default=0.0)


def use_in(slots: Iterable[Slot]) -> list[ClusterUse]:
    found: dict[Cluster, ClusterUse] = {}
    for slot in slots:
        if slot.job:
            claimed_from = None if slot.schedd else slot.submit_host
            cluster = Cluster(slot.owner, slot.schedd, cluster_of(slot.job), claimed_from)
            if cluster not in found:
                found[cluster] = ClusterUse(cluster)
            found[cluster].count(slot)
    return list(found.values())


def ranked_by_waste(pool: Pool, by_machine: Iterable[Iterable[ClusterUse]]) -> list[ClusterUse]:
    found: dict[Cluster, ClusterUse] = {}
    for uses in by_machine:
        for use in uses:
            if use.cluster not in found:
                found[use.cluster] = ClusterUse(use.cluster)
            found[use.cluster].add(use)

    def rank(each: ClusterUse) -> tuple[bool, float, str, str]:
        return each.is_too_new, -each.waste(pool), each.cluster.user, each.cluster.number

    return sorted(found.values(), key=rank)
