"""The machine's process table, kept up to date with as few reads as will do."""

import time
from typing import AbstractSet, Dict, List, Optional, Set

from .reader import ProcessReader, Stat

FULL_SCAN_SECONDS = 30
YOUNG_SECONDS = 6  # a new process may yet exec, change user or lose its parent


class ProcessTable:
    def __init__(self, reader: ProcessReader) -> None:
        self.stats: Dict[int, Stat] = {}
        self.young: Dict[int, float] = {}
        self.is_whole = False  # the last scan read every process
        self.last_read: Set[int] = set()
        self._awake: Set[int] = set()  # these can change their state without running
        self._reader = reader
        self._scanned = -float("inf")

    def scan(self, followed: AbstractSet[int]) -> bool:
        """Reads what is followed or new, and now and then all. True if the tree's shape may have changed."""
        now = time.monotonic()
        first, self.is_whole = not self.stats, now - self._scanned > FULL_SCAN_SECONDS
        if self.is_whole:
            self._scanned = now
        pids, stats = set(self._reader.pids()), dict(self.stats)
        for pid in stats.keys() - pids:
            del stats[pid]
        watched = pids & (followed | self.young.keys())
        changing = self._reader.have_run(watched) | (watched & self._awake)
        self.last_read = pids if self.is_whole else changing | (pids - stats.keys())
        reshaped = self._read(self.last_read, stats, first)
        ended = self.stats.keys() - stats.keys()
        for pid in ended:
            self._reader.forget(pid)
        self._awake -= ended
        reshaped = reshaped or not ended.isdisjoint(followed)
        if reshaped:  # a sleeper gets a new parent without running
            living = stats.keys() - {pid for pid in self._awake if pid in stats and stats[pid].state == "Z"}
            without_parent = {stat.pid for stat in stats.values() if stat.ppid not in living and stat.ppid}
            self._read(without_parent, stats, first)
            self.last_read |= without_parent
        self.stats = stats
        self.young = {pid: seen for pid, seen in self.young.items() if now - seen < YOUNG_SECONDS and pid in stats}
        return reshaped

    def _read(self, pids: Set[int], stats: Dict[int, Stat], first: bool) -> bool:
        reshaped = False
        for pid in sorted(pids):
            old, stat = self.stats.get(pid), self._reader.stat(pid)
            self._awake.discard(pid)
            if stat is None:
                stats.pop(pid, None)
                continue
            if stat.state != "S":
                self._awake.add(pid)
            stats[pid] = old if old and old == stat else stat  # the same object tells others that nothing changed
            # The first four fields are the pid, the parent, the birth and the name.
            if old is None or old[:4] != stat[:4] or (stat.state == "Z") != (old.state == "Z"):
                reshaped = True
                if not first or time.time() - self._reader.started(stat.birth) < YOUNG_SECONDS:
                    self.young[pid] = time.monotonic()
        return reshaped

    def children(self) -> Dict[int, List[int]]:
        children: Dict[int, List[int]] = {}
        for stat in self.stats.values():
            if self.parent_of(stat):
                children.setdefault(stat.ppid, []).append(stat.pid)
        return children

    def parent_of(self, stat: Stat) -> Optional[Stat]:
        """Returns None if its parent is gone. On Windows a child keeps its dead parent's pid, which may be reused."""
        parent = self.stats.get(stat.ppid)
        if parent and parent.birth <= stat.birth and parent.pid != stat.pid:
            return parent
        return None
