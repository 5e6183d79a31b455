"""The `scratch` fact, by starter: the disk space that a sandbox takes. HTCondor's own figure is minutes old."""

import os
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Set, Tuple

from ..base.owner import current_account, run_as
from ..base.refusal import Refusal
from ..context import Context
from ..processes.family import STARTER, Member
from .sandbox_place import held_sandbox

if TYPE_CHECKING:
    from ...sources.remote.resources import ScratchRow

MAX_ENTRIES = 20_000
DEADLINE = 5
FRESH_SECONDS = 20
ASLEEP_SECONDS = 120  # for a job that has not run since, and so has written nothing itself
FIRST_DELAY = 2  # lets the facts that the first screen needs go ahead
IDLE_PAUSE, LEAST_PAUSE, MOST_PAUSE = 4, 1, 10
PAUSE_FACTOR = 200  # the pause is this many times as long as the last measure took


class Scratch:
    """Measures one sandbox at a time, the one that has waited longest, so that a full node costs no more."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tried: Dict[Tuple[int, int], float] = {}
        self._rows: Dict[Tuple[int, int], "ScratchRow"] = {}
        self._clocks: Dict[Tuple[int, int], List[Optional[float]]] = {}  # a job's CPU clocks at its last measure

    def gather(self) -> None:
        began, loop = time.monotonic(), self._context.loops["scratch"]
        starters = {(m.pid, m.stat.birth): m for m in self._context.scanner.members.values() if m.role == STARTER}
        self._tried = {key: self._tried.get(key, began - FRESH_SECONDS + FIRST_DELAY) for key in starters}
        self._rows = {key: row for key, row in self._rows.items() if key in self._tried}
        self._clocks = {key: clocks for key, clocks in self._clocks.items() if key in self._rows}
        stale = sorted(
            (key for key in starters if began - self._tried[key] > FRESH_SECONDS), key=self._tried.__getitem__
        )
        due = next((key for key in stale if began - self._tried[key] > ASLEEP_SECONDS or self._has_run(key)), None)
        loop.seconds = IDLE_PAUSE
        if due:
            self._measure(starters[due])
            loop.seconds = min(max(LEAST_PAUSE, PAUSE_FACTOR * (time.monotonic() - began)), MOST_PAUSE)
        self._context.publish_if_changed("scratch", {str(pid): row for (pid, _), row in self._rows.items()})

    def _job_clocks(self, starter: int) -> List[Optional[float]]:
        scanner = self._context.scanner
        own = [pid for pid, each in scanner.members.items() if each.starter == starter and pid != starter]
        return [scanner.reader.cpu_clock(pid) for pid in own]

    def _has_run(self, key: Tuple[int, int]) -> bool:
        """True if the job may have written since. While it has no process, its starter may be fetching its input."""
        clocks = self._job_clocks(key[0])
        return not clocks or None in clocks or clocks != self._clocks.get(key)

    def _measure(self, starter: Member) -> None:
        key = starter.pid, starter.stat.birth
        self._tried[key], self._clocks[key] = time.monotonic(), self._job_clocks(starter.pid)
        try:
            with held_sandbox(self._context, starter) as (root, _, owner):
                if current_account().uid in (0, owner.uid):
                    self._rows[key] = run_as(owner, lambda: disk_use(root), DEADLINE)
        except (OSError, Refusal):  # the figure in the slot's ad is shown instead
            self._rows.pop(key, None)


def disk_use(root: int, max_entries: int = MAX_ENTRIES) -> "ScratchRow":
    """Counts as `du -x` does: blocks in use, a hard link once, and no link followed."""
    device = os.fstat(root).st_dev
    seen: Set[int] = set()
    blocks = entries = 0
    for _, folders, files, descriptor in os.fwalk(".", dir_fd=root):
        if os.fstat(descriptor).st_dev != device:
            folders.clear()
            continue
        for name in files + folders:
            entries += 1
            if entries > max_entries:
                return {"kb": blocks // 2, "partial": True}
            try:
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            except OSError:
                continue
            if status.st_ino not in seen:
                seen.add(status.st_ino)
                blocks += status.st_blocks
    return {"kb": blocks // 2, "partial": False}
