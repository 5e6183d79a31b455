"""Reads one schedd's queue, and sends the jobs that changed."""

import time
from operator import itemgetter
from typing import TYPE_CHECKING, Dict, List, Optional, Set, Tuple

from ..base.job_status import IDLE
from ..base.refusal import explain
from ..condor.ads import Row
from ..condor.installations import MasterInstallation
from ..condor.query import NoAnswer, ToolQuery, chunks, columns_with, patience
from ..context import Context, Loop
from ..queue import watch as idle
from ..queue.ranges import JobRange, ids_of
from ..queue.reading import QueueReader

if TYPE_CHECKING:
    from ...sources.remote.pool import JobChanges, QueueRead

MOST_JOBS = 150000
MOST_IDLE = 20000  # of a queue that holds more than MOST_JOBS
PATIENCE = 8
_LIKENESS = "Likeness"


class QueueWatch:
    def __init__(self, context: Context, installation: MasterInstallation, name: str, all_jobs: ToolQuery) -> None:
        self._context = context
        self._reader = QueueReader(installation)
        self._name = name
        asked = [column for column in all_jobs.columns if column != _LIKENESS]
        self._all_jobs = all_jobs._replace(columns=columns_with(idle.COLUMNS, asked))
        self._columns = columns_with(["ClusterId", "ProcId"], asked)  # those that are sent
        self._idle = idle.IdleWatch(context, installation, name, all_jobs.name, all_jobs.pool)
        self._sent: Dict[Tuple[int, int, int], int] = {}  # the hash of each range's row
        self._too_long = False
        self._loop: Optional[Loop] = None

    def start(self, seconds: float) -> None:
        self._loop = self._context.every("pool_queue " + self._name, seconds, self.look)

    def stop(self) -> None:
        self._idle.stop()
        if self._loop:
            self._loop.stop()

    def look(self) -> None:
        name, asked = self._name, time.time()

        def report_silence() -> None:
            self._end({"schedd": name, "why": f"the schedd has not answered for {time.time() - asked:.0f} s"})

        try:
            with patience(PATIENCE, report_silence):
                ranges, ads = self._read()
        except NoAnswer as error:
            cure = "Check that the schedd runs and lets you read its queue."
            self._end({"schedd": name, "why": error.why, "cure": cure})
        except Exception as error:
            refusal = explain(error)
            self._end({"schedd": name, "why": refusal.why, "cure": refusal.cure})
        else:
            left_out = self._send_changes(ranges, ads)
            self._end({"schedd": name, "asked": round(asked, 3), "left_out": left_out, "analysing": True})
            self._idle.examine()

    def _end(self, outcome: "QueueRead") -> None:
        self._context.publish("pool_queue", outcome)

    def _send(self, changes: "JobChanges") -> None:
        self._context.publish("pool_jobs", changes)

    def _query(self, most: int, constraint: Optional[str] = None) -> Tuple[List[JobRange], int]:
        return self._reader.read(self._all_jobs._replace(limit=most, constraint=constraint))

    def _read(self) -> Tuple[List[JobRange], int]:
        """Returns the queue's ranges, and how many ads came."""
        if not self._too_long:
            ranges, count = self._query(MOST_JOBS + 1)
            if count <= MOST_JOBS:
                return ranges, count
        active, active_count = self._query(MOST_JOBS, f"JobStatus =!= {IDLE}")
        waiting, idle_count = self._query(MOST_IDLE, f"JobStatus == {IDLE}")
        self._too_long = active_count >= MOST_JOBS or idle_count >= MOST_IDLE
        return active + waiting, active_count + idle_count

    def _send_changes(self, ranges: List[JobRange], ads: int) -> Optional[str]:
        """Sends the jobs that have changed or gone. Returns a sentence on what was left out, or None."""
        before, self._sent = self._sent, {}
        ranges.sort(key=lambda each: each.row[:2])
        likenesses = self._idle.sort_out(ranges)
        to_send = itemgetter(*map(self._all_jobs.columns.index, self._columns))
        changed: List[JobRange] = []
        for place, (row, count) in enumerate(ranges):
            key, values = (row[0], row[1], count), (*to_send(row), likenesses[place])
            self._sent[key] = hash(values)
            if before.get(key) != self._sent[key]:
                changed.append(JobRange(list(values), count))
        still_there: Set[str] = set()  # the jobs of a range that has gone may be in a new one
        if before:
            still_there = set(ids_of(self._sent.keys() - before.keys()))
        for gone in chunks([job for job in ids_of(before.keys() - self._sent.keys()) if job not in still_there], 2000):
            self._send({"schedd": self._name, "gone": gone})
        self._send_ranges(changed)
        if self._too_long:
            return f"it is so long that only {MOST_IDLE:,} idle jobs and {MOST_JOBS:,} others are read"
        unread = ads - sum(each.jobs for each in ranges)
        if unread:
            return f"{unread:,} of its ads have no ClusterId and ProcId that could be read"
        return None

    def _send_ranges(self, ranges: List[JobRange]) -> None:
        """Sends the ranges in messages small enough for the screen to take a key between any two."""
        rows: List[Row] = []
        counts: List[int] = []
        jobs = 0
        for place, (row, count) in enumerate(ranges, 1):
            rows.append(row)
            counts.append(count)
            jobs += count
            if len(rows) == 400 or jobs >= 2000 or place == len(ranges):
                self._send({"schedd": self._name, "columns": [*self._columns, _LIKENESS], "rows": rows, "jobs": counts})
                rows, counts, jobs = [], [], 0
