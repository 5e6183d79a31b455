"""Puts together what is known of each schedd's jobs: the queue, its reasons, and the answers to the view's queries."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ....diagnosis.queue.reasons import Reasons
from ....model.batches import DagProgress, Factory
from ....model.pool import Job, Pool, Queue
from ....sources.ads import batch
from ....sources.ads.query import Query
from ....widgets.queue.groups import QueueListing

RECENT = 24 * 3600  # seconds for which a job that has ended is listed


class _Queries(NamedTuple):
    ended: Query[tuple[Job, DagProgress]]
    dags: Query[DagProgress]
    factories: Query[Factory]


@lru_cache(maxsize=64)
def _queries(schedd: str, host: str) -> _Queries:
    return _Queries(batch.ended_jobs(schedd, host), batch.dags(schedd), batch.factories(schedd))


def queries(pool: Pool) -> Iterable[Query[Any]]:
    return [query for queue in pool.queues.values() for query in _queries(queue.schedd, queue.host)]


def gaps(pool: Pool) -> list[str]:
    """What the view lacks because one of its queries failed."""
    return [query.name for query in queries(pool) if query.answer(pool).why]


class Listings:
    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[object, ...], QueueListing]] = {}

    def of(self, pool: Pool) -> Sequence[QueueListing]:
        """Each schedd's listing. It is the same object for as long as nothing that it is made of changes."""
        self._known = {name: self._listing(queue, pool) for name, queue in pool.queues.items()}
        return [listing for _, listing in self._known.values()]

    def _listing(self, queue: Queue, pool: Pool) -> tuple[tuple[object, ...], QueueListing]:
        asked = _queries(queue.schedd, queue.host)
        ended, dags, factories = asked.ended.answer(pool), asked.dags.answer(pool), asked.factories.answer(pool)
        basis = (queue, ended, dags, factories)
        known = self._known.get(queue.schedd)
        if known and all(before is now for before, now in zip(known[0], basis, strict=True)):
            return known
        recent = [(job, dag) for job, dag in ended.rows if job.id and (job.entered or 0) > queue.time - RECENT]
        progress = {dag.job: dag for dag in [*dags.rows, *(dag for _, dag in recent)] if dag.total}
        jobs = list({job.id: job for job, _ in recent}.values())
        return basis, QueueListing(queue, Reasons(queue), jobs, progress, factories.rows)
