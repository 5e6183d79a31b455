"""CPU time of children too short-lived to be sampled, which for a job that runs many small commands is all of it."""

from typing import Dict, Optional

from .reader import Stat


class ReapedTime:
    """The kernel adds a reaped child's whole time to its parent; what we saw that child use is not counted twice."""

    def __init__(self) -> None:
        self._last: Dict[int, Stat] = {}
        self._unseen: Dict[int, float] = {}
        self._owed: Dict[int, float] = {}

    def of(self, pid: int) -> float:
        return self._unseen.get(pid, 0.0)

    def update(self, stats: Dict[int, Stat]) -> None:
        last, self._last = self._last, stats
        seen: Dict[int, float] = {}
        changed = [stat for pid, stat in stats.items() if stat is not last.get(pid)]
        reused = [stat.pid for stat in changed if stat.pid in last and last[stat.pid].birth != stat.birth]
        for gone in (last[pid] for pid in [*(last.keys() - stats.keys()), *reused]):
            self._unseen.pop(gone.pid, None)
            heir = _living_ancestor(gone, last, stats)
            if heir:
                seen[heir] = seen.get(heir, 0.0) + gone.cpu_seconds + gone.children_seconds
        # A parent may have been read just before it reaped, so a debt waits for one more sample.
        owed, self._owed = self._owed, dict(seen)
        for stat in changed:
            pid, before = stat.pid, last.get(stat.pid)
            if stat.children_seconds:
                grown = stat.children_seconds
                if before and before.birth == stat.birth:
                    grown -= before.children_seconds
                grown = max(0.0, grown - owed.get(pid, 0.0))
                self._owed[pid] = max(0.0, seen.get(pid, 0.0) - grown)
                self._unseen[pid] = self.of(pid) + max(0.0, grown - seen.get(pid, 0.0))


def _living_ancestor(gone: Stat, last: Dict[int, Stat], stats: Dict[int, Stat]) -> Optional[int]:
    above = last.get(gone.ppid)
    for _ in range(64):
        if above is None or above.pid in stats:
            break
        above = last.get(above.ppid)
    return above.pid if above else None
