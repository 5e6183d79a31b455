"""unmatchable-job: no slot of the pool could run it, even when empty."""

import re
from collections.abc import Iterator

from ....model.finding import Evidence, Finding, Severity
from ....model.job_key import JobKey
from ....model.job_status import JobStatus
from ....model.text import counted
from ....model.waiting import NO_SLOT_SUITS, IdleJob, Reason
from ...context.pool import QueueContext
from ...kind import Kind, Layer
from ...phrases import if_known
from ...queue.idle import why_idle
from ...rule import rule

UNMATCHABLE_JOB = Kind("unmatchable-job", Severity.INFO, layer=Layer.LOCAL, many=10)

_MOST_NAMED = 1000
_WANTED_MACHINE = re.compile(r'\bMachine =\??= "([^"]+)"', re.IGNORECASE)


@rule(UNMATCHABLE_JOB, on=QueueContext)
def unmatchable_jobs(context: QueueContext) -> Iterator[Finding]:
    pool, queue, analysis = context.pool, context.queue, context.queue.analysis
    if analysis is None:
        return
    if pool.collector_started and analysis["time"] < pool.collector_started + 2 * pool.usual_interval:
        return  # the collector is filling again, and the machine that suits a job may be yet to come
    reasons = ((job, why_idle(job, analysis)) for job in analysis["jobs"])
    never = {job["likeness"]: (job, reason) for job, reason in reasons if reason.cause in NO_SLOT_SUITS}
    if not never:
        return
    alike: dict[str, list[str]] = {}
    for job in queue.jobs.values():
        if job.likeness in never and job.status is JobStatus.IDLE:
            alike.setdefault(job.likeness, []).append(job.id)
    for likeness, jobs in alike.items():
        yield _finding(context, *never[likeness], jobs, analysis["time"])


def _finding(context: QueueContext, sample: IdleJob, reason: Reason, jobs: list[str], now: float) -> Finding:
    queue = context.queue
    first = queue.jobs[jobs[0]]
    summary = f"Job {first.id} of {first.owner}{if_known(' ({})', first.batch)} cannot start. {reason.sentence}"
    keys: tuple[JobKey, ...] = ()
    if len(jobs) > 1:
        summary += f" The same goes for {counted(len(jobs) - 1, 'more job')}."
        keys = JobKey.all_of(queue.schedd, jobs[:_MOST_NAMED])
    clauses = sample["fit"]["unmet"] if sample["fit"] else []
    is_many = len(jobs) >= context.thresholds[UNMATCHABLE_JOB]["many"]
    return UNMATCHABLE_JOB.finding(
        queue.host,
        first.id,
        summary,
        reason.remedy,
        sample["entered"] or now,
        now,
        severity=Severity.WARNING if is_many else Severity.INFO,
        evidence=tuple(Evidence("schedd", f"no slot meets {clause['text']}", time=now) for clause in clauses),
        job=first.key,
        count=len(jobs),
        jobs=keys,
        hosts=tuple(name for clause in clauses for name in _WANTED_MACHINE.findall(clause["text"])),
    )
