"""Reads one schedd's queue, and sends the jobs that changed."""

import time
from operator import itemgetter
from typing import TYPE_CHECKING, Dict, List, Optional

from ..base.refusal import explain
from ..condor.ads import Row
from ..condor.installations import Installation
from ..condor.query import NoAnswer, Query, ask, chunks, columns_with, patience
from ..context import Context, Loop
from ..queue import watch as idle

if TYPE_CHECKING:
    from ...sources.remote.pool import JobChanges, QueueRead

MOST_JOBS = 150000
MOST_IDLE = 20000  # of a queue that holds more than MOST_JOBS
PATIENCE = 8
_LIKENESS = "Likeness"


class QueueWatch:
    def __init__(self, context: Context, installation: Installation, name: str, all_jobs: Query) -> None:
        self._context = context
        self._installation = installation
        self._name = name
        asked = [column for column in all_jobs.columns if column != _LIKENESS]
        self._all_jobs = all_jobs._replace(columns=columns_with(idle.COLUMNS, asked))
        self._columns = columns_with(["ClusterId", "ProcId"], asked)  # those that are sent
        self._idle = idle.IdleWatch(context, installation, name, all_jobs.name, all_jobs.pool)
        self._sent: Dict[str, int] = {}  # each job's row's hash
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
                rows = self._read()
        except NoAnswer as error:
            cure = "Check that the schedd runs and lets you read its queue."
            self._end({"schedd": name, "why": error.why, "cure": cure})
        except Exception as error:
            refusal = explain(error)
            self._end({"schedd": name, "why": refusal.why, "cure": refusal.cure})
        else:
            left_out = self._send_changes(rows)
            self._end({"schedd": name, "asked": round(asked, 3), "left_out": left_out, "analysing": True})
            self._idle.examine()

    def _end(self, outcome: "QueueRead") -> None:
        self._context.publish("pool_queue", outcome)

    def _send(self, changes: "JobChanges") -> None:
        self._context.publish("pool_jobs", changes)

    def _query(self, most: int, constraint: Optional[str] = None) -> List[Row]:
        return ask(self._installation, self._all_jobs._replace(limit=most, constraint=constraint)).rows()

    def _read(self) -> List[Row]:
        if not self._too_long:
            rows = self._query(MOST_JOBS + 1)
            if len(rows) <= MOST_JOBS:
                return rows
        active, idle = self._query(MOST_JOBS, "JobStatus =!= 1"), self._query(MOST_IDLE, "JobStatus == 1")
        self._too_long = len(active) >= MOST_JOBS or len(idle) >= MOST_IDLE
        return active + idle

    def _send_changes(self, rows: List[Row]) -> Optional[str]:
        """Returns what was left out."""
        before, self._sent = self._sent, {}
        jobs = [row for row in rows if type(row[0]) is type(row[1]) is int]
        jobs.sort(key=itemgetter(0, 1))
        likenesses = self._idle.sort_out(jobs)
        to_send = itemgetter(*map(self._all_jobs.columns.index, self._columns))
        changed: List[Row] = []
        for place, row in enumerate(jobs):
            job, values = f"{row[0]}.{row[1]}", (*to_send(row), likenesses[place])
            self._sent[job] = hash(values)
            if before.get(job) != self._sent[job]:
                changed.append(list(values))
        for gone in chunks([job for job in before if job not in self._sent], 2000):
            self._send({"schedd": self._name, "gone": gone})
        for chunk in chunks(changed, 400):
            self._send({"schedd": self._name, "columns": [*self._columns, _LIKENESS], "rows": chunk})
        if self._too_long:
            return f"it is so long that only {MOST_IDLE:,} idle jobs and {MOST_JOBS:,} others are read"
        if len(jobs) < len(rows):
            return f"{len(rows) - len(jobs):,} of its ads have no ClusterId and ProcId that could be read"
        return None
