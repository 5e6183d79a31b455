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
        for pid, gone in last.items():
            if pid not in stats or stats[pid].birth != gone.birth:
                self._unseen.pop(pid, None)
                heir = _living_ancestor(gone, last, stats)
                if heir:
                    seen[heir] = seen.get(heir, 0.0) + gone.cpu_seconds + gone.children_seconds
        # A parent may have been read just before it reaped, so a debt waits for one more sample.
        owed, self._owed = self._owed, dict(seen)
        for pid, stat in stats.items():
            before = last.get(pid)
            if stat.children_seconds and stat is not before:
                grown = stat.children_seconds - (
                    before.children_seconds if before and before.birth == stat.birth else 0
                )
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
