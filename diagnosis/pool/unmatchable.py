"""unmatchable-job: no slot of the pool could run it, even when empty."""

from collections.abc import Iterator

from ...model.finding import Evidence, Finding, Severity
from ...model.job_key import JobKey
from ...model.job_status import JobStatus
from ...model.pool import Pool, Queue
from ...model.text import counted
from ...model.tuning import Limits
from ...model.waiting import Analysis, Cause, IdleJob, Reason
from ..queue.idle import why_idle

_MOST_NAMED = 1000


def unmatchable_jobs(pool: Pool, limits: Limits) -> Iterator[Finding]:
    """Not while the collector is filling again, when the machine that suits a job may be yet to come."""
    filled = pool.collector_started + 2 * pool.usual_interval if pool.collector_started else 0
    for queue in pool.queues.values():
        if queue.analysis and queue.analysis["time"] >= filled:
            yield from _in_queue(queue, queue.analysis, limits["unmatchable-job"]["many"])


def _in_queue(queue: Queue, analysis: Analysis, many: float) -> Iterator[Finding]:
    reasons = ((job, why_idle(job, analysis)) for job in analysis["jobs"])
    never = {job["likeness"]: (job, reason) for job, reason in reasons if reason.cause is Cause.UNMATCHABLE}
    alike: dict[str, list[str]] = {likeness: [] for likeness in never}
    for job in queue.jobs.values() if never else ():
        if job.likeness in alike and job.status is JobStatus.IDLE:
            alike[job.likeness].append(job.id)
    for likeness, jobs in alike.items():
        if jobs:
            yield _finding(queue, *never[likeness], jobs, analysis["time"], many)


def _finding(queue: Queue, sample: IdleJob, reason: Reason, jobs: list[str], now: float, many: float) -> Finding:
    first = queue.jobs[jobs[0]]
    batch = f" ({first.batch})" if first.batch else ""
    others = f" The same goes for {counted(len(jobs) - 1, 'more job')}." if jobs[1:] else ""
    clauses = sample["fit"]["unmet"] if sample["fit"] else []
    return Finding(
        kind="unmatchable-job",
        severity=Severity.WARNING if len(jobs) >= many else Severity.INFO,
        host=queue.host,
        subject=first.id,
        summary=reason.sentence.replace("It", f"Job {first.id} of {first.owner}{batch}", 1) + others,
        remedy=reason.remedy,
        since=sample["entered"] or now,
        last_seen=now,
        evidence=tuple(Evidence("schedd", f"no slot meets {clause['text']}", time=now) for clause in clauses),
        job=first.key,
        count=len(jobs),
        jobs=JobKey.all_of(queue.schedd, jobs[:_MOST_NAMED]) if jobs[1:] else (),
    )
