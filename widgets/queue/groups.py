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
from ...model.order import job_order
from ...model.pool import Job, Queue
from ...model.waiting import Reason
from ..base.outline import STEP, Steps


class ReasonLookup(Protocol):
    def of(self, job: Job) -> Reason | None: ...

    def kind_of(self, job: Job) -> Hashable: ...


@dataclass(frozen=True, eq=False)
class QueueListing:
    """All that is known of one schedd's jobs."""

    queue: Queue
    reasons: ReasonLookup
    ended: Sequence[Job] = ()  # the latest first
    dags: Mapping[str, DagProgress] = field(default_factory=dict[str, DagProgress])  # by DAGMan's job
    factories: Sequence[Factory] = ()


class GroupState(Enum):
    """The state that jobs are grouped by. The groups are listed in this order."""

    FAILED = "failed"
    HELD = "held"
    IDLE = "idle"
    RUNNING = "running"
    LEAVING = "leaving"  # removed or completed, and still in the queue; or in a status that is not known
    MANAGER = "DAGMan"
    DONE = "done"
    REMOVED = "removed"


_RANK = {state: rank for rank, state in enumerate(GroupState)}
_STATES = {
    JobStatus.IDLE: GroupState.IDLE,
    JobStatus.HELD: GroupState.HELD,
    JobStatus.RUNNING: GroupState.RUNNING,
    JobStatus.TRANSFERRING: GroupState.RUNNING,
    JobStatus.SUSPENDED: GroupState.RUNNING,
}
WAITING = (GroupState.HELD, GroupState.IDLE)
_ID = itemgetter(0)
_ALL_BUT_ID = itemgetter(slice(1, None))


def _batch_key(schedd: str, owner: str, batch: str, cluster: str) -> Hashable:
    """A cluster without a batch name is a batch of its own."""
    if batch:
        return schedd, owner, batch, ""
    return schedd, owner, "", cluster


class Part(NamedTuple):
    """Jobs of one cluster that are in the same state for the same reason."""

    listing: QueueListing
    state: GroupState
    kind: Hashable
    cluster: str
    jobs: list[Job]

    @property
    def batch(self) -> Hashable:
        job = self.jobs[0]
        return _batch_key(self.listing.queue.schedd, job.owner, job.batch, self.cluster)

    @property
    def has_ended(self) -> bool:
        return self.jobs[0].ending is not None


class JobCounts(NamedTuple):
    """A group's jobs, counted by state. For a DAG, `done`, `failed` and `to_come` count nodes."""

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


class JobGroup:
    """A row that stands for jobs: a batch, a reason, or the jobs of a batch that share a reason."""

    __slots__ = ("_keys", "children", "dag", "factories", "key", "owner", "parts", "tally", "title", "unfolded")

    def __init__(self, key: Hashable, title: str, parts: Sequence[Part]) -> None:
        self.key, self.title, self.parts = key, title, parts
        owners = {part.jobs[0].owner for part in parts}
        self.owner = owners.pop() if len(owners) == 1 else f"{len(owners)} users"
        self.tally = _tally(parts)
        self.children: Sequence[JobGroup | Job] = ()
        self.unfolded = False
        self.dag: DagProgress | None = None
        self.factories: Sequence[tuple[QueueListing, Factory]] = ()
        self._keys: tuple[JobKey, ...] | None = None

    @property
    def lone_job(self) -> Job | None:
        """The group's job, or None unless it has exactly one."""
        if self.parts and not self.children:
            return self.parts[0].jobs[0]
        return None

    @property
    def has_ended(self) -> bool:
        return not self.factories and all(part.has_ended for part in self.parts)

    @property
    def job_keys(self) -> tuple[JobKey, ...]:
        """The keys of the group's jobs that are still in the queue."""
        if self._keys is None:
            queued = (part for part in self.parts if not part.has_ended)
            keys = (JobKey.all_of(part.listing.queue.schedd, map(_ID, part.jobs)) for part in queued)
            self._keys = tuple(chain.from_iterable(keys))
        return self._keys


Row = JobGroup | Job
Keeps = Callable[[list[Job]], list[Job]]


class JobSeries(NamedTuple):
    """Neighbours of one cluster that differ only in their ids, as most jobs of a long queue do."""

    cluster: str
    jobs: list[Job]


def series_of(jobs: Iterable[Job]) -> Steps[list[JobSeries]]:
    series: list[JobSeries] = []
    remaining = iter(jobs)
    while some := list(islice(remaining, STEP)):
        for _, alike in groupby(some, _ALL_BUT_ID):
            for cluster, neighbours in groupby(alike, lambda job: job.id.partition(".")[0]):
                series.append(JobSeries(cluster, list(neighbours)))
        if len(some) == STEP:
            yield
    return series


def divide(listing: QueueListing, queued: Sequence[JobSeries], keeps: Keeps | None) -> Steps[list[Part]]:
    """Divides a listing's jobs into parts. `queued` is its queue as `series_of` returned it."""
    found: dict[Hashable, Part] = {}
    ended = yield from series_of(job for job in listing.ended if job.id not in listing.queue.jobs)
    work = 0
    for cluster, jobs in chain(queued, ended):
        if work >= STEP:
            work = 0
            yield
        if keeps:
            work += len(jobs)
            jobs = keeps(jobs)
        else:
            work += 1
        if not jobs:
            continue
        job = jobs[0]
        kind = _kind_of(job, listing)
        key = (cluster, job.status, job.ending is None, kind, job.owner, job.batch)
        if key not in found:
            found[key] = Part(listing, _state_of(job, listing), kind, cluster, [])
        found[key].jobs.extend(jobs)
    for part in found.values():
        if part.has_ended:  # the history lists jobs as they ended
            part.jobs.sort(key=lambda job: job_order(job.id))
    return list(found.values())


def _kind_of(job: Job, listing: QueueListing) -> Hashable:
    """A value that is equal for jobs that failed, or wait, for the same reason."""
    if job.ending and job.ending.failed:
        return job.ending.text
    return listing.reasons.kind_of(job)


def _state_of(job: Job, listing: QueueListing) -> GroupState:
    state = _STATES.get(job.status, GroupState.LEAVING)
    if job.id in listing.dags and (job.ending or state is GroupState.RUNNING):
        return GroupState.MANAGER
    if job.ending is None:
        return state
    if job.status is JobStatus.REMOVED:
        return GroupState.REMOVED
    if job.ending.failed:
        return GroupState.FAILED
    return GroupState.DONE


def _tally(parts: Iterable[Part]) -> JobCounts:
    counts: dict[GroupState, int] = defaultdict(int)
    for part in parts:
        counts[part.state] += len(part.jobs)
    counts.pop(GroupState.MANAGER, None)
    return JobCounts(**{state.value: count for state, count in counts.items()})


def _gathered(parts: Iterable[Part], key_of: Callable[[Part], Hashable]) -> Steps[dict[Hashable, list[Part]]]:
    found: dict[Hashable, list[Part]] = defaultdict(list)
    for count, part in enumerate(parts, 1):
        found[key_of(part)].append(part)
        if not count % STEP:
            yield
    return found


def _reason_key(part: Part) -> Hashable:
    return part.state, part.kind


def _in_order(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: (_RANK[part.state], -len(part.jobs)))


def _batch_name(part: Part) -> str:
    return part.jobs[0].batch or f"{part.cluster} {part.jobs[0].command}"


def _with_jobs(key: Hashable, title: str, parts: Sequence[Part]) -> JobGroup:
    group = JobGroup(key, title, parts)
    jobs = parts[0].jobs if len(parts) == 1 else [job for part in parts for job in part.jobs]
    if len(jobs) > 1:
        group.children = jobs
    return group


def by_batch(
    parts: Sequence[Part], factories: Sequence[tuple[QueueListing, Factory]], unfiltered: Sequence[Part] | None
) -> Steps[list[JobGroup]]:
    """Groups the parts by batch, with the batches that are in the queue first.

    Under a filter, `unfiltered` has the parts that there would be without it. A batch then counts only the jobs that
    match, but a DAG's counts are of its nodes, and stay as they are.
    """
    making: dict[Hashable, list[tuple[QueueListing, Factory]]] = defaultdict(list)
    for listing, each in factories:
        making[_batch_key(listing.queue.schedd, each.owner, each.batch, each.cluster)].append((listing, each))
    batches = yield from _gathered(parts, lambda part: part.batch)
    whole_batches = yield from _gathered(unfiltered or (), lambda part: part.batch)
    queued: list[JobGroup] = []
    ended: list[JobGroup] = []
    for count, (key, own) in enumerate(batches.items(), 1):
        group = yield from _batch(key, _in_order(own))
        group.factories = making.pop(key, ())
        if not _count_nodes(group, whole_batches.get(key, own)) and unfiltered is None:
            _count_the_rest(group)
        if group.has_ended:
            ended.append(group)
        else:
            queued.append(group)
        if not count % (STEP // 10):
            yield
    return [*queued, *(_empty_factory(key, own) for key, own in making.items()), *ended]


def _batch(key: Hashable, parts: list[Part]) -> Steps[JobGroup]:
    """A batch that waits for several reasons has a row for each, and lies open so that all can be read."""
    group = _with_jobs(key, _batch_name(parts[0]), parts)
    if len({_reason_key(part) for part in parts if part.state in WAITING}) > 1:
        reasons = yield from _gathered(parts, _reason_key)
        group.children = [_with_jobs((key, why), own[0].state.value, own) for why, own in reasons.items()]
        group.unfolded = len(reasons) <= 6
    return group


def _empty_factory(key: Hashable, factories: list[tuple[QueueListing, Factory]]) -> JobGroup:
    first = factories[0][1]
    group = JobGroup(key, first.batch or first.cluster, ())
    group.owner, group.factories = first.owner, factories
    _count_the_rest(group)
    return group


def _count_nodes(group: JobGroup, whole_batch: Sequence[Part]) -> bool:
    """Counts a DAG's nodes as DAGMan does. Returns False if the batch is not a DAG."""
    managers = [part for part in whole_batch if part.jobs[0].id in part.listing.dags]
    if not managers:
        return False
    # A DAG that is submitted again under its batch name stays in this batch. A DAGMan that is a node is within another.
    outermost = [part for part in managers if not part.jobs[0].node]
    if outermost:
        manager = max(outermost, key=lambda part: job_order(part.jobs[0].id))
    else:
        manager = min(managers, key=lambda part: job_order(part.jobs[0].id))
    group.dag = dag = manager.listing.dags[manager.jobs[0].id]
    queued = sum(part.state is not GroupState.MANAGER for part in _one_a_cluster(whole_batch))
    to_come = max(0, dag.total - dag.done - dag.failed - queued)
    group.tally = _tally(whole_batch)._replace(done=dag.done, failed=dag.failed, removed=0, to_come=to_come)
    return True


def _count_the_rest(group: JobGroup) -> None:
    """Adds to the tally the jobs that ended before the history that was read, and those yet to be submitted."""
    tally = group.tally
    made = {part.cluster: part.jobs[0].submitted for part in group.parts if not part.has_ended}
    made.update({factory.cluster: factory.made for _, factory in group.factories})
    seen = sum(len(part.jobs) for part in group.parts if part.cluster in made)
    to_come = sum(factory.to_come for _, factory in group.factories)
    group.tally = tally._replace(done=tally.done + max(0, sum(made.values()) - seen), to_come=to_come)


def _one_a_cluster(parts: Iterable[Part]) -> Iterable[Part]:
    return {part.cluster: part for part in parts if not part.has_ended}.values()


def by_reason(parts: Sequence[Part]) -> Steps[list[JobGroup]]:
    groups: list[JobGroup] = []
    reasons = yield from _gathered(parts, _reason_key)
    for why, own in reasons.items():
        group = JobGroup(why, own[0].state.value, own)
        children: list[JobGroup] = []
        batches = yield from _gathered(own, lambda part: part.batch)
        for count, (key, of_batch) in enumerate(batches.items(), 1):
            children.append(_with_jobs((why, key), _batch_name(of_batch[0]), of_batch))
            if not count % (STEP // 10):
                yield
        group.children = children
        groups.append(group)
    groups.sort(key=lambda group: (group.has_ended, _RANK[group.parts[0].state], -group.tally.total))
    return groups
