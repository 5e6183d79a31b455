"""The machines that the collector no longer lists, and that keep a row for a while."""

from collections.abc import Iterable, Sequence

from .pool import Pool, PoolMachine

_KEPT_SECONDS = 900
_MOST = 100


class AbsentMachines:
    def __init__(self) -> None:
        self.machines: Sequence[PoolMachine] = ()  # without slots; `newest` is when it was last heard, if that is known
        self._pool = Pool()

    def note(self, pool: Pool) -> None:
        before = self._pool
        if pool.machines is before.machines and (pool.unlisted, pool.loaded) == (before.unlisted, before.loaded):
            return
        self._pool = pool
        absent: dict[str, PoolMachine] = {}
        if pool.loaded:
            # Only a failed collector listed these, which holds even if the outage was on screen in between.
            unlisted = sorted(name for name in pool.unlisted if name not in pool.machines)
            absent = {name: PoolMachine(name, ()) for name in unlisted[:_MOST]}
        if pool.loaded and not (pool.constraint or pool.outage):  # with either, a machine's absence means nothing
            absent.update((each.name, each) for each in self._departed(before, pool))
        self.machines = list(absent.values())[-_MOST:]

    def _departed(self, before: Pool, pool: Pool) -> Iterable[PoolMachine]:
        earlier = [each for each in self.machines if 0 <= pool.time - each.newest < _KEPT_SECONDS]
        names = before.machines.keys() - pool.machines.keys()
        just_now = [PoolMachine(name, (), newest=before.machines[name].newest) for name in names]
        started = pool.collector_started or 0  # a new collector has not yet heard of the earlier machines
        return [each for each in earlier + just_now if each.name not in pool.machines and each.newest >= started]
