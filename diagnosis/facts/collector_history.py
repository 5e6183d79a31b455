"""What only the comparison of one round of ads with the last shows: outages, ads that expired, and shared names."""

from typing import NamedTuple

from ...model.pool import Pool, PoolMachine
from ..kind import Thresholds
from ..kinds import MISSING_NODE
from .shared_names import Lifetime, namesakes

_AD_LIFETIME = 900


class Expiry(NamedTuple):
    """A machine whose ads ran out in the collector."""

    heard: float
    noticed: float
    slots: int


class CollectorHistory:
    def __init__(self, thresholds: Thresholds) -> None:
        self._remember = thresholds[MISSING_NODE]["remember"]
        self._before: Pool = Pool()
        self._had_outage = False
        self.last_outage = (0.0, 0.0)  # from when until when no ad could reach the collector
        self.expired: dict[str, Expiry] = {}  # by host
        self.shared_names: dict[str, tuple[Lifetime, Lifetime]] = {}

    def take_round(self, pool: Pool) -> bool:
        """Returns True if the pool's ads are of a round that has not been taken yet."""
        self._had_outage |= pool.outage is not None
        if not pool.loaded or pool.daemons is self._before.daemons:
            return False
        if self._had_outage and self._before.time:
            self.last_outage = (self._before.time, pool.time)
        self._note_expiries(pool)
        self._note_shared_names(pool)
        self._before, self._had_outage = pool, False
        return True

    def _note_shared_names(self, pool: Pool) -> None:
        """Two startds' ads may come in step, so that one is seldom seen. It is remembered as long as an ad lives."""
        for host, machine in pool.machines.items():
            if startds := namesakes(machine, pool, self._before):
                self.shared_names[host] = startds
        self.shared_names = {
            host: startds
            for host, startds in self.shared_names.items()
            if pool.time - min(each.heard for each in startds) < _AD_LIFETIME
        }

    def _note_expiries(self, pool: Pool) -> None:
        if pool.constraint:  # a machine may merely have stopped matching
            self.expired = {}
            return
        for host in self._before.machines.keys() - pool.machines.keys() - pool.unlisted:
            machine = self._before.machines[host]
            if self._had_fallen_silent(machine, pool):
                self.expired[host] = Expiry(machine.newest, pool.time, len(machine.slots))
        oldest = pool.time - self._remember
        still_missing = {host: each for host, each in self.expired.items() if host not in pool.machines}
        self.expired = {host: each for host, each in still_missing.items() if each.noticed > oldest}

    def _had_fallen_silent(self, machine: PoolMachine, pool: Pool) -> bool:
        """A machine that goes while its ads are fresh has shut down, as pilots and rebooting nodes do all day."""
        if any(startd.offline for startd in machine.startds.values()):
            return False
        return self._before.listed - machine.newest > pool.update_interval(machine) * 1.1 + 2
