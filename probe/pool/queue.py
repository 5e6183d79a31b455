"""Reads one schedd's queue, and sends the jobs that changed."""

import re
import time
from typing import Any, Dict, List, Optional, Sequence

from ..base.refusal import Refusal
from ..condor.ads import JOB_COLUMNS, Row, read_rows
from ..condor.installations import Installation
from ..condor.query import NoAnswer, ask, chunks, patience
from ..context import Context

MOST_JOBS = 100000
MOST_IDLE = 20000  # of a queue that holds more than MOST_JOBS
PATIENCE = 8

_COMMAND, _CLAIM = JOB_COLUMNS.index("Cmd"), JOB_COLUMNS.index("PublicClaimId")
_BIRTHDAY = re.compile(r">#(\d{1,11})#\d+#")


class QueueWatch:
    def __init__(self, context: Context, installation: Installation, name: str, options: Sequence[str]) -> None:
        self._context = context
        self._installation = installation
        self._name = name
        self._argv = ["condor_q", *options, "-allusers"]
        self._sent: Dict[str, int] = {}  # each job's row's hash
        self._too_long = False

    def look(self) -> None:
        asked = time.time()
        try:
            with patience(
                PATIENCE, lambda: self._end(why=f"the schedd has not answered for {time.time() - asked:.0f} s")
            ):
                rows = self._read()
        except NoAnswer as error:
            self._end(why=str(error), cure="Check that the schedd runs and lets you read its queue.")
        except Refusal as refusal:
            self._end(why=refusal.why, cure=refusal.cure)
        else:
            self._send_changes(rows)
            left_out = f"it is so long that only {MOST_IDLE:,} idle jobs and {MOST_JOBS:,} others are read"
            self._end(asked=round(asked, 3), left_out=left_out if self._too_long else None)

    def _end(self, **outcome: Any) -> None:
        self._context.publish("pool_queue", {"schedd": self._name, **outcome})

    def _query(self, most: int, constraint: Optional[str] = None) -> List[Row]:
        argv = [*self._argv, "-limit", str(most), *(["-constraint", constraint] if constraint else [])]
        return read_rows(ask(self._installation, argv, JOB_COLUMNS), len(JOB_COLUMNS))

    def _read(self) -> List[Row]:
        if not self._too_long:
            rows = self._query(MOST_JOBS)
            if len(rows) < MOST_JOBS:
                return rows
        active, idle = self._query(MOST_JOBS, "JobStatus != 1"), self._query(MOST_IDLE, "JobStatus == 1")
        self._too_long = len(active) >= MOST_JOBS or len(idle) >= MOST_IDLE
        return active + idle

    def _send_changes(self, rows: List[Row]) -> None:
        before, self._sent = self._sent, {}
        changed: List[Row] = []
        for row in sorted((row for row in rows if type(row[0]) is type(row[1]) is int), key=lambda row: row[:2]):
            birthday = _BIRTHDAY.search(str(row[_CLAIM]))
            row[_CLAIM] = int(birthday.group(1)) if birthday else None
            row[_COMMAND] = re.split(r"[/\\]", str(row[_COMMAND] or ""))[-1]
            job = f"{row[0]}.{row[1]}"
            self._sent[job] = hash(repr(row))
            if before.get(job) != self._sent[job]:
                changed.append(row)
        gone = [job for job in before if job not in self._sent]
        for start in range(0, len(gone), 2000):
            self._context.publish("pool_jobs", {"schedd": self._name, "gone": gone[start : start + 2000]})
        for chunk in chunks(changed, 400):
            self._context.publish("pool_jobs", {"schedd": self._name, "rows": chunk})
