"""Folds a queue's jobs by batch or by reason, in short steps so that keys get their turn."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple, Protocol

from ...model.batches import DagProgress, Factory
from ...model.job_key import JobKey
from ...model.job_status import JobStatus
from ...model.pool import Job, Queue
from ...model.waiting import Reason
from ..base.outline import STEP, Steps


class Reasons(Protocol):
    def of(self, job: Job) -> Reason | None: ...

    def kind_of(self, job: Job) -> Hashable: ...


@dataclass(frozen=True, eq=False)
class Listing:
    """All that is known of one schedd's jobs."""

    queue: Queue
    reasons: Reasons
    ended: Sequence[Job] = ()  # the latest first
    dags: Mapping[str, DagProgress] = field(default_factory=dict[str, DagProgress])  # by DAGMan's job
    factories: Sequence[Factory] = ()


class Standing(Enum):
    """In the order in which they are listed."""

    FAILED = "failed"
    HELD = "held"
    IDLE = "idle"
    RUNNING = "running"
    LEAVING = "leaving"  # removed or completed, and still in the queue; or in a status that is not known
    MANAGER = "DAGMan"
    DONE = "done"
    REMOVED = "removed"


_RANK = {standing: rank for rank, standing in enumerate(Standing)}
_STANDINGS = {
    JobStatus.IDLE: Standing.IDLE,
    JobStatus.HELD: Standing.HELD,
    JobStatus.RUNNING: Standing.RUNNING,
    JobStatus.TRANSFERRING: Standing.RUNNING,
    JobStatus.SUSPENDED: Standing.RUNNING,
}
WAITING = (Standing.HELD, Standing.IDLE)
_ID = itemgetter(0)
_ALL_BUT_ID = itemgetter(slice(1, None))


class Part(NamedTuple):
    """Jobs of one cluster that stand alike."""

    listing: Listing
    standing: Standing
    kind: Hashable
    cluster: str
    jobs: list[Job]

    @property
    def batch(self) -> Hashable:
        job = self.jobs[0]
        return self.listing.queue.schedd, job.owner, job.batch, "" if job.batch else self.cluster

    @property
    def has_ended(self) -> bool:
        return self.jobs[0].ending is not None


class Tally(NamedTuple):
    """Of a DAG, `done`, `failed` and `to_come` count nodes."""

    running: int = 0
    idle: int = 0
    held: int = 0
    leaving: int = 0
    done: int = 0
    failed: int = 0
    removed: int = 0
    to_come: int = 0

    @property
    def total(self) -> int:
        return sum(self)


class Group:
    """A row that stands for jobs: a batch, a reason, or the jobs of a batch that share a reason."""

    __slots__ = ("_keys", "children", "dag", "factories", "key", "owner", "parts", "tally", "title", "unfolded")

    def __init__(self, key: Hashable, title: str, parts: Sequence[Part]) -> None:
        self.key, self.title, self.parts = key, title, parts
        owners = {part.jobs[0].owner for part in parts}
        self.owner = owners.pop() if len(owners) == 1 else f"{len(owners)} users"
        self.tally = _tally(parts)
        self.children: Sequence[Group | Job] = ()
        self.unfolded = False
        self.dag: DagProgress | None = None
        self.factories: Sequence[tuple[Listing, Factory]] = ()
        self._keys: tuple[JobKey, ...] | None = None

    @property
    def lone_job(self) -> Job | None:
        return self.parts[0].jobs[0] if self.parts and not self.children else None

    @property
    def has_ended(self) -> bool:
        return not self.factories and all(part.has_ended for part in self.parts)

    @property
    def job_keys(self) -> tuple[JobKey, ...]:
        """Its jobs that are in the queue."""
        if self._keys is None:
            queued = (part for part in self.parts if not part.has_ended)
            keys = (JobKey.all_of(part.listing.queue.schedd, map(_ID, part.jobs)) for part in queued)
            self._keys = tuple(chain.from_iterable(keys))
        return self._keys


Row = Group | Job
Keeps = Callable[[list[Job]], list[Job]]


class Run(NamedTuple):
    """Neighbours of one cluster that differ only in their ids, as most jobs of a long queue do."""

    cluster: str
    jobs: list[Job]


def runs_of(jobs: Iterable[Job]) -> Steps[list[Run]]:
    runs: list[Run] = []
    remaining = iter(jobs)
    while some := list(islice(remaining, STEP)):
        for _, alike in groupby(some, _ALL_BUT_ID):
            for cluster, run in groupby(alike, lambda job: job.id.partition(".")[0]):
                runs.append(Run(cluster, list(run)))
        if len(some) == STEP:
            yield
    return runs


def divide(listing: Listing, queued: Sequence[Run], keeps: Keeps | None) -> Steps[list[Part]]:
    """`queued` are the runs of the listing's queue."""
    found: dict[Hashable, Part] = {}
    ended = yield from runs_of(job for job in listing.ended if job.id not in listing.queue.jobs)
    work = 0
    for cluster, jobs in chain(queued, ended):
        if work >= STEP:
            work = 0
            yield
        work += len(jobs) if keeps else 1
        if keeps:
            jobs = keeps(jobs)
        if not jobs:
            continue
        job = jobs[0]
        kind = job.ending.text if job.ending and job.ending.failed else listing.reasons.kind_of(job)
        key = (cluster, job.status, job.ending is None, kind, job.owner, job.batch)
        if key not in found:
            found[key] = Part(listing, _standing(job, listing), kind, cluster, [])
        found[key].jobs.extend(jobs)
    return list(found.values())


def _standing(job: Job, listing: Listing) -> Standing:
    standing = _STANDINGS.get(job.status, Standing.LEAVING)
    if job.id in listing.dags and (job.ending or standing is Standing.RUNNING):
        return Standing.MANAGER
    if job.ending and job.status is JobStatus.REMOVED:
        return Standing.REMOVED
    if job.ending:
        return Standing.FAILED if job.ending.failed else Standing.DONE
    return standing


def _tally(parts: Iterable[Part]) -> Tally:
    counts: dict[Standing, int] = defaultdict(int)
    for part in parts:
        counts[part.standing] += len(part.jobs)
    counts.pop(Standing.MANAGER, None)
    return Tally(**{standing.value: count for standing, count in counts.items()})


def _gathered(parts: Iterable[Part], key_of: Callable[[Part], Hashable]) -> Steps[dict[Hashable, list[Part]]]:
    found: dict[Hashable, list[Part]] = defaultdict(list)
    for count, part in enumerate(parts, 1):
        found[key_of(part)].append(part)
        if not count % STEP:
            yield
    return found


def _reason_key(part: Part) -> Hashable:
    return part.standing, part.kind


def _in_order(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: (_RANK[part.standing], -len(part.jobs)))


def _batch_name(part: Part) -> str:
    return part.jobs[0].batch or f"{part.cluster} {part.jobs[0].command}"


def _with_jobs(key: Hashable, title: str, parts: Sequence[Part]) -> Group:
    group = Group(key, title, parts)
    jobs = parts[0].jobs if len(parts) == 1 else [job for part in parts for job in part.jobs]
    if len(jobs) > 1:
        group.children = jobs
    return group


def by_batch(parts: Sequence[Part], factories: Sequence[tuple[Listing, Factory]], whole: bool) -> Steps[list[Group]]:
    """Those in the queue come first. Unless the parts are `whole`, only the jobs in them are counted."""
    making: dict[Hashable, list[tuple[Listing, Factory]]] = defaultdict(list)
    for listing, each in factories:
        making[listing.queue.schedd, each.owner, each.batch, "" if each.batch else each.cluster].append((listing, each))
    batches = yield from _gathered(parts, lambda part: part.batch)
    queued: list[Group] = []
    ended: list[Group] = []
    for count, (key, own) in enumerate(batches.items(), 1):
        group = yield from _batch(key, _in_order(own))
        group.factories = making.pop(key, ())
        if whole:
            _count_the_rest(group)
        (ended if group.has_ended else queued).append(group)
        if not count % (STEP // 10):
            yield
    return [*queued, *(_empty_factory(key, own) for key, own in making.items()), *ended]


def _batch(key: Hashable, parts: list[Part]) -> Steps[Group]:
    """A batch that waits for several reasons has a row for each, and lies open so that all can be read."""
    group = _with_jobs(key, _batch_name(parts[0]), parts)
    if len({_reason_key(part) for part in parts if part.standing in WAITING}) > 1:
        reasons = yield from _gathered(parts, _reason_key)
        group.children = [_with_jobs((key, why), own[0].standing.value, own) for why, own in reasons.items()]
        group.unfolded = len(reasons) <= 6
    return group


def _empty_factory(key: Hashable, factories: list[tuple[Listing, Factory]]) -> Group:
    first = factories[0][1]
    group = Group(key, first.batch or first.cluster, ())
    group.owner, group.factories = first.owner, factories
    _count_the_rest(group)
    return group


def _count_the_rest(group: Group) -> None:
    """The jobs that ended before the history that was read, and those that are yet to be submitted."""
    tally = group.tally
    dags = [part.listing.dags[part.jobs[0].id] for part in group.parts if part.jobs[0].id in part.listing.dags]
    if dags:
        group.dag = dag = min(dags, key=lambda each: int(each.job.partition(".")[0]))  # the others are within it
        queued = sum(part.standing is not Standing.MANAGER for part in _one_a_cluster(group.parts))
        to_come = max(0, dag.total - dag.done - dag.failed - queued)
        group.tally = tally._replace(done=dag.done, failed=dag.failed, removed=0, to_come=to_come)
        return
    made = {part.cluster: part.jobs[0].submitted for part in group.parts if not part.has_ended}
    made.update({factory.cluster: factory.made for _, factory in group.factories})
    seen = sum(len(part.jobs) for part in group.parts if part.cluster in made)
    to_come = sum(factory.to_come for _, factory in group.factories)
    group.tally = tally._replace(done=tally.done + max(0, sum(made.values()) - seen), to_come=to_come)


def _one_a_cluster(parts: Iterable[Part]) -> Iterable[Part]:
    return {part.cluster: part for part in parts if not part.has_ended}.values()


def by_reason(parts: Sequence[Part]) -> Steps[list[Group]]:
    groups: list[Group] = []
    reasons = yield from _gathered(parts, _reason_key)
    for why, own in reasons.items():
        group = Group(why, own[0].standing.value, own)
        children: list[Group] = []
        batches = yield from _gathered(own, lambda part: part.batch)
        for count, (key, of_batch) in enumerate(batches.items(), 1):
            children.append(_with_jobs((why, key), _batch_name(of_batch[0]), of_batch))
            if not count % (STEP // 10):
                yield
        group.children = children
        groups.append(group)
    groups.sort(key=lambda group: (group.has_ended, _RANK[group.parts[0].standing], -group.tally.total))
    return groups
