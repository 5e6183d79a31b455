"""Two machines that advertise under one name. The collector keeps only the last ad, so it shows them by turns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...model.pool import Pool, PoolMachine

_ADDRESS = re.compile(r"<\[?([\w.:%-]+?)\]?:\d+[?>]")


class Lifetime(NamedTuple):
    """From when until when a startd is known to have run, and where."""

    address: str
    started: float
    heard: float

    def is_beside(self, other: "Lifetime") -> bool:
        """True if they are two startds that ran at once. One that was restarted at a new address does not overlap."""
        is_another = self.address != other.address and abs(self.started - other.started) > 1
        return is_another and min(self.heard, other.heard) >= max(self.started, other.started) - 1


def namesakes(machine: PoolMachine, pool: Pool, before: Pool) -> tuple[Lifetime, Lifetime] | None:
    own = _lifetime_of_startd(machine)
    if own is None:
        return None
    return next(((own, other) for other in _other_lifetimes(machine, pool, before) if own.is_beside(other)), None)


def _other_lifetimes(machine: PoolMachine, pool: Pool, before: Pool) -> Iterator[Lifetime]:
    earlier = before.machines.get(machine.name)
    if earlier and earlier is not machine and (lifetime := _lifetime_of_startd(earlier)):
        yield lifetime
    master = pool.masters.get(machine.name)
    if master and master.startd_started and (found := _ADDRESS.match(master.address or "")):
        yield Lifetime(found[1], master.startd_started, master.heard)


def _lifetime_of_startd(machine: PoolMachine) -> Lifetime | None:
    startd = machine.startds.get("")
    if startd and startd.started and not startd.offline and (found := _ADDRESS.match(startd.address or "")):
        return Lifetime(found[1], startd.started, startd.heard)
    return None
