"""The machine's process table, kept up to date with as few reads as will do."""

import time
from typing import Container, Dict, List

from .reader import Reader, Stat

FULL_SCAN_SECONDS = 30
YOUNG_SECONDS = 6  # a new process may yet exec, change user or lose its parent


class ProcessTable:
    def __init__(self, reader: Reader) -> None:
        self.stats: Dict[int, Stat] = {}
        self.young: Dict[int, float] = {}
        self._reader = reader
        self._scanned = -float("inf")

    def scan(self, followed: Container[int]) -> bool:
        """Reads what is followed or new, and now and then all. True if the tree's shape may have changed."""
        now = time.monotonic()
        first, everything = not self.stats, now - self._scanned > FULL_SCAN_SECONDS
        if everything:
            self._scanned = now
        before, has_run = self.stats, self._reader.has_run
        stats: Dict[int, Stat] = {}
        due: List[int] = []
        for pid in self._reader.pids():
            old = before.get(pid)
            watched = old is None or pid in followed or pid in self.young
            if old is None or everything or (watched and (has_run(pid) or old.state != "S")):
                due.append(pid)
            else:
                stats[pid] = old
        reshaped = self._read(due, stats, first)
        for pid in before.keys() - stats.keys():
            self._reader.forget(pid)
            reshaped = reshaped or pid in followed
        if reshaped:  # a sleeper gets a new parent without running
            bereft = [s.pid for s in stats.values() if s.ppid and (s.ppid not in stats or stats[s.ppid].state == "Z")]
            self._read(bereft, stats, first)
        self.stats = stats
        self.young = {pid: seen for pid, seen in self.young.items() if now - seen < YOUNG_SECONDS and pid in stats}
        return reshaped

    def _read(self, pids: List[int], stats: Dict[int, Stat], first: bool) -> bool:
        reshaped = False
        for pid in pids:
            old, stat = self.stats.get(pid), self._reader.stat(pid)
            if stat is None:
                stats.pop(pid, None)
                continue
            stats[pid] = old if old and old == stat else stat  # the same object tells others that nothing changed
            if old is None or old[:4] != stat[:4] or (stat.state == "Z") != (old.state == "Z"):
                reshaped = True
                if not first or time.time() - self._reader.started(stat.birth) < YOUNG_SECONDS:
                    self.young[pid] = time.monotonic()
        return reshaped

    def children(self) -> Dict[int, List[int]]:
        children: Dict[int, List[int]] = {}
        for stat in self.stats.values():
            parent = self.stats.get(stat.ppid)
            # On Windows a dead parent's pid stays with its child, and may be reused.
            if parent and parent.birth <= stat.birth and stat.ppid != stat.pid:
                children.setdefault(stat.ppid, []).append(stat.pid)
        return children
