"""Reads one schedd's queue, and sends the jobs that changed."""

import time
from typing import TYPE_CHECKING, Dict, List, Optional

from ..base.refusal import explain
from ..condor.ads import Row
from ..condor.installations import Installation
from ..condor.query import NoAnswer, Query, ask, chunks, columns_with, patience
from ..context import Context

if TYPE_CHECKING:
    from ...sources.remote.pool import JobChanges, QueueRead

MOST_JOBS = 100000
MOST_IDLE = 20000  # of a queue that holds more than MOST_JOBS
PATIENCE = 8


class QueueWatch:
    def __init__(self, context: Context, installation: Installation, name: str, all_jobs: Query) -> None:
        self._context = context
        self._installation = installation
        self._name = name
        self._all_jobs = all_jobs._replace(columns=columns_with(["ClusterId", "ProcId"], all_jobs.columns))
        self._sent: Dict[str, int] = {}  # each job's row's hash
        self._too_long = False

    def look(self) -> None:
        name, asked = self._name, time.time()

        def report_silence() -> None:
            self._end({"schedd": name, "why": f"the schedd has not answered for {time.time() - asked:.0f} s"})

        try:
            with patience(PATIENCE, report_silence):
                rows = self._read()
        except NoAnswer as error:
            cure = "Check that the schedd runs and lets you read its queue."
            self._end({"schedd": name, "why": error.why, "cure": cure})
        except Exception as error:
            refusal = explain(error)
            self._end({"schedd": name, "why": refusal.why, "cure": refusal.cure})
        else:
            self._end({"schedd": name, "asked": round(asked, 3), "left_out": self._send_changes(rows)})

    def _end(self, outcome: "QueueRead") -> None:
        self._context.publish("pool_queue", outcome)

    def _send(self, changes: "JobChanges") -> None:
        self._context.publish("pool_jobs", changes)

    def _query(self, most: int, constraint: Optional[str] = None) -> List[Row]:
        return ask(self._installation, self._all_jobs._replace(limit=most, constraint=constraint)).rows()

    def _read(self) -> List[Row]:
        if not self._too_long:
            rows = self._query(MOST_JOBS)
            if len(rows) < MOST_JOBS:
                return rows
        active, idle = self._query(MOST_JOBS, "JobStatus =!= 1"), self._query(MOST_IDLE, "JobStatus == 1")
        self._too_long = len(active) >= MOST_JOBS or len(idle) >= MOST_IDLE
        return active + idle

    def _send_changes(self, rows: List[Row]) -> Optional[str]:
        """Returns what was left out."""
        before, self._sent = self._sent, {}
        jobs = [row for row in rows if type(row[0]) is type(row[1]) is int]
        jobs.sort(key=lambda row: row[:2])
        changed: List[Row] = []
        for row in jobs:
            job = f"{row[0]}.{row[1]}"
            self._sent[job] = hash(repr(row))
            if before.get(job) != self._sent[job]:
                changed.append(row)
        for gone in chunks([job for job in before if job not in self._sent], 2000):
            self._send({"schedd": self._name, "gone": gone})
        for chunk in chunks(changed, 400):
            self._send({"schedd": self._name, "columns": list(self._all_jobs.columns), "rows": chunk})
        if self._too_long:
            return f"it is so long that only {MOST_IDLE:,} idle jobs and {MOST_JOBS:,} others are read"
        if len(jobs) < len(rows):
            return f"{len(rows) - len(jobs):,} of its ads have no ClusterId and ProcId that could be read"
        return None
