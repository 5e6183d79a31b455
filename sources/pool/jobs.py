"""One schedd's jobs, kept up from the probe's changes."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Any, cast

from ...model.finding import BlindSpot
from ...model.job_status import JobStatus
from ...model.pool import Job, Placement, Queue

_new_job = cast(Callable[[tuple[object, ...]], Job], partial(cast(Any, tuple).__new__, Job))


class QueueBuilder:
    """Collects a schedd's jobs. It makes a `Queue` only once a whole reading has come, so rules never see half."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.answered: float | None = None
        self.error: str | None = None
        self.blind: BlindSpot | None = None
        self._jobs: dict[str, Job] = {}
        self._counts = Counter[tuple[str, JobStatus]]()
        self._running: dict[str, dict[str, Job]] = {}
        self._placed: dict[str, Placement] = {}
        self._moved: set[str] = set()

    def put(self, job_id: str, job: Job | None) -> None:
        if before := self._jobs.get(job_id):
            self._counts[before.owner, before.status] -= 1
            if before.host and before.has_shadow:
                del self._running[before.host][job_id]
                self._moved.add(before.host)
        if job is None:
            self._jobs.pop(job_id, None)
            return
        self._jobs[job_id] = job
        self._counts[job.owner, job.status] += 1
        if job.host and job.has_shadow:
            self._running.setdefault(job.host, {})[job_id] = job
            self._moved.add(job.host)

    def put_range(self, first: Job, count: int) -> None:
        """Stores `count` jobs: `first`, and copies of it with the next ProcIds."""
        self.put(first.id, first)
        if count == 1:
            return
        cluster, _, proc = first.id.partition(".")
        ids = [f"{cluster}.{number}" for number in range(int(proc) + 1, int(proc) + count)]
        jobs = map(_new_job, zip(ids, *map(repeat, first[1:]), strict=False))
        is_placed = bool(first.host) and first.has_shadow
        if is_placed or not self._jobs.keys().isdisjoint(ids):
            for job in jobs:
                self.put(job.id, job)
        else:  # the bulk of a first reading
            self._jobs.update(zip(ids, jobs, strict=True))
            self._counts[first.owner, first.status] += len(ids)

    def queue(self, name: str, time: float) -> Queue:
        for host in self._moved:
            if jobs := tuple(self._running[host].values()):
                self._placed[host] = Placement(
                    jobs,
                    min(job.startd_born or math.inf for job in jobs),
                    min(job.last_report or math.inf for job in jobs),
                    min(job.last_sign for job in jobs),
                )
            else:
                del self._running[host]
                self._placed.pop(host, None)
        self._moved.clear()
        self._counts = +self._counts
        return Queue(name, self.host, time, dict(self._jobs), dict(self._counts), dict(self._placed))
