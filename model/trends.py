"""The pool's load over time, and the health of the daemons that carry it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .job_status import JobStatus
from .pool import Pool

MOST_SAMPLES = 2000


class Load(NamedTuple):
    """The pool's load from `time` until the next sample."""

    time: float
    running: float
    idle: float
    held: float
    cpus: float  # claimed


class JobTimes(NamedTuple):
    status: JobStatus
    queued: float | None
    started: float | None  # its last run
    entered: float | None  # its present status
    cpus: float | None


class JobEnd(NamedTuple):
    time: float
    completed: bool  # it succeeded; a job that was removed has neither completed nor failed
    failed: bool


class JobEnds(NamedTuple):
    ends: Sequence[JobEnd]
    known_since: float  # earlier ends were not read


class ScheddHealth(NamedTuple):
    name: str
    duty_cycle: float | None
    shadows: float | None
    most_shadows: float | None
    uploading: float | None  # input, to the execute nodes
    waiting_to_upload: float | None
    upload_wait: float | None
    downloading: float | None
    waiting_to_download: float | None
    download_wait: float | None


class NegotiatorHealth(NamedTuple):
    name: str
    duty_cycle: float | None
    cycle_seconds: float | None
    cycle_ended: float | None
    matches: float | None
    rejections: float | None


def load_of(pool: Pool, time: float) -> Load:
    running = pool.count(JobStatus.RUNNING) + pool.count(JobStatus.TRANSFERRING)
    return Load(time, running, pool.count(JobStatus.IDLE), pool.count(JobStatus.HELD), pool.totals.cpus_claimed)


def with_sample(loads: Sequence[Load], load: Load) -> list[Load]:
    """Returns the samples with `load` added. When there are too many, the older half is thinned out."""
    kept = [each for each in loads if each.time < load.time]  # a replay may have gone back
    if len(kept) >= MOST_SAMPLES:
        half = len(kept) // 2
        kept = kept[:half:2] + kept[half:]
    return [*kept, load]


def loads_before(jobs: Iterable[JobTimes], since: float, until: float) -> list[Load]:
    """Rebuilds the past load from the times in jobs' ads.

    An ad tells only of the job's last run and its present hold, so the rest of its time counts as idle.
    """
    changes: list[Load] = []
    for job in jobs:
        changes += _changes(job)
    loads = [Load(since, 0, 0, 0, 0)]
    for change in sorted(changes):
        if change.time >= until:
            break
        before = loads.pop() if change.time <= loads[-1].time else loads[-1]
        amounts = (now + more for now, more in zip(before[1:], change[1:], strict=True))
        loads.append(Load(max(since, change.time), *amounts))
    return loads if since < until else []


def _changes(job: JobTimes) -> list[Load]:
    if not (job.queued and job.entered):
        return []
    cpus, ended = job.cpus or 0, max(job.queued, job.entered)
    changes = [Load(job.queued, 0, 1, 0, 0)]
    if job.status is JobStatus.HELD:
        changes.append(Load(ended, 0, -1, 1, 0))
    elif job.status in (JobStatus.COMPLETED, JobStatus.REMOVED):
        changes.append(Load(ended, 0, -1, 0, 0))
        if job.started and job.queued <= job.started <= ended:
            changes += [Load(job.started, 1, -1, 0, cpus), Load(ended, -1, 1, 0, -cpus)]
    elif job.status is not JobStatus.IDLE:
        changes.append(Load(max(job.queued, job.started or ended), 1, -1, 0, cpus))
    return changes
