"""stage-failure at Match: jobs wait beside free slots through several cycles, and no chosen limit explains it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.flow import Stage
from ....model.job_key import JobKey
from ....model.job_status import JobStatus
from ....model.pool import Pool, Queue
from ....model.text import counted, listed
from ....model.universe import WITHOUT_SLOT, Universe
from ....model.waiting import NO_SLOT_SUITS, Analysis, Cause, IdleJob, Reason
from ...context.pool import QueueContext
from ...kinds import STAGE_FAILURE
from ...queue.idle import why_idle
from ...rule import rule
from .wording import stage_failure

_MOST_NAMED = 1000
_USUAL_CYCLE = 60.0
_OUT_OF_SERVICE = (Cause.DRAINED, Cause.OFFLINE, Cause.REFUSED)  # an admin closes machines in these ways


class _Waiting(NamedTuple):
    job: IdleJob  # it stands for all that are like it
    reason: Reason


@rule(STAGE_FAILURE, on=QueueContext)
def jobs_that_are_not_matched(context: QueueContext) -> Iterator[Finding]:
    analysis = context.queue.analysis
    if analysis is None:
        return
    waiting = [_Waiting(job, why_idle(job, analysis)) for job in analysis["jobs"] if _is_the_pools_to_start(job)]
    stuck = [each for each in waiting if _is_a_fault(context, analysis, each)]
    if not stuck and not _is_refilling(context.pool, analysis):
        stuck = _with_one_unmet_clause(waiting) or _stuck_alike(context, analysis, waiting)
    if stuck:
        gravest = min(stuck, key=lambda each: each.reason.cause is not Cause.NO_NEGOTIATION).reason.cause
        yield from _finding(context.queue, analysis, [each for each in stuck if each.reason.cause is gravest])


def _is_the_pools_to_start(job: IdleJob) -> bool:
    """Sites limit the jobs that run on the submit host by design, but none forbids every DAG."""
    if job["universe"] == Universe.SCHEDULER:
        return job["local_refusal"].lower() == "start_scheduler_universe = false"
    return job["universe"] not in (*WITHOUT_SLOT, Universe.GRID)


def _is_a_fault(context: QueueContext, analysis: Analysis, waiting: _Waiting) -> bool:
    pool, (job, reason) = context.pool, waiting
    fit, patience = job["fit"], _patience(context, analysis)
    has_waited = _has_waited(context, analysis, job)
    if reason.cause is Cause.NO_NEGOTIATION:
        return True
    if reason.cause in (Cause.NEXT_CYCLE, Cause.NOT_FOUND) and fit and fit["free"]["slots"]:
        return _is_passed_over(context, analysis, job, patience) and has_waited
    if reason.cause is Cause.REFUSED and fit:
        if fit.get("refusal_lacks"):
            return True
        refuses_for_good = fit["refusing"]["slots"] == fit["slots"] and not fit.get("refusal_is_chosen", True)
        return has_waited and refuses_for_good and not pool.totals.claimed
    if reason.cause in NO_SLOT_SUITS and fit:
        is_the_sites = any(clause.get("origin") for clause in fit["unmet"])
        return is_the_sites and has_waited and not pool.totals.claimed
    if reason.cause is Cause.NO_SLOTS:
        is_expected = analysis["schedd"]["flocks"] or bool(analysis.get("stopped")) or _is_refilling(pool, analysis)
        return has_waited and not is_expected
    # A limit is the admin's choice, unless it lets nothing run at all.
    return reason.cause is Cause.SCHEDD_LIMIT and has_waited and not analysis["schedd"]["shadows"]


def _has_waited(context: QueueContext, analysis: Analysis, job: IdleJob) -> bool:
    return analysis["time"] - (job["entered"] or analysis["time"]) >= _patience(context, analysis)


def _patience(context: QueueContext, analysis: Analysis) -> float:
    """The seconds within which a job that fits a free slot has started."""
    limits, cycle = context.thresholds[STAGE_FAILURE], _USUAL_CYCLE
    if negotiation := analysis["negotiation"]:
        cycle = negotiation["interval"] + negotiation["duration"]
    return limits["cycles"] * cycle + limits["grace"]


def _is_passed_over(context: QueueContext, analysis: Analysis, job: IdleJob, patience: float) -> bool:
    """True if a slot has been free for the job all the while. One that was freed just now waits for the next cycle."""
    pool, queue, now = context.pool, context.queue, analysis["time"]
    since = context.stopwatch.since("beside a free slot", queue.schedd, job["likeness"], job["id"], at=now)
    if job["hosts"] > 1 or job["id"] not in queue.jobs:
        return False
    if analysis["negotiation"] and analysis["negotiation"]["filters"] and pool.totals.claimed:
        return False  # a filter that lets some jobs run is a chosen one
    owner = queue.jobs[job["id"]].owner
    running = (each for placement in queue.placed.values() for each in placement.jobs)
    if any(each.owner == owner and now - (each.entered or 0) < patience for each in running):
        return False
    return now - since >= patience or _has_long_been_free(pool, job, patience)


def _has_long_been_free(pool: Pool, job: IdleJob, patience: float) -> bool:
    """One look is enough if no schedd has started or ended a job of late, and the machine has long been idle."""
    counters = [ad.throughput for ad in pool.daemons.values() if ad.daemon == "SCHEDD"]
    if not counters or any(each is None or each.started or each.completed for each in counters):
        return False
    machines = [pool.machines.get(name) for name in (job["fit"]["free"]["names"] if job["fit"] else ())]
    return any(
        all(slot.activity == "Idle" and pool.time - (slot.entered or pool.time) >= patience for slot in machine.slots)
        for machine in filter(None, machines)
    )


def _is_refilling(pool: Pool, analysis: Analysis) -> bool:
    """True if the collector is so new that the machine which suits a job may be yet to come.

    A startd that began after the collector reports at once, so no more are awaited if all the listed ones did.
    """
    if not pool.collector_started or analysis["time"] >= pool.collector_started + 2 * pool.usual_interval:
        return False
    starts = [ad.startd_started for ad in pool.daemons.values() if ad.startd_started]
    return bool(pool.machines) or not starts or min(starts) < pool.collector_started


def _stuck_alike(context: QueueContext, analysis: Analysis, waiting: list[_Waiting]) -> list[_Waiting]:
    """Whatever the reason: if it keeps several users waiting for good while the whole pool idles, nobody chose that."""
    if context.pool.totals.claimed or not context.pool.machines:
        return []
    by_reason: defaultdict[str, list[_Waiting]] = defaultdict(list)
    for each in waiting:
        is_for_good = each.reason.stuck and each.reason.cause not in _OUT_OF_SERVICE
        if is_for_good and _has_waited(context, analysis, each.job):
            by_reason[each.reason.brief].append(each)
    return _of_several_users(by_reason.values())


def _of_several_users(groups: Iterable[list[_Waiting]]) -> list[_Waiting]:
    for alike in groups:
        if len({each.job["submitter"] for each in alike}) > 1:
            return alike
    return []


def _with_one_unmet_clause(waiting: list[_Waiting]) -> list[_Waiting]:
    """Several users do not make the same mistake: the site has added that clause, or the pool has lost what met it."""
    by_clause: defaultdict[str, list[_Waiting]] = defaultdict(list)
    for each in waiting:
        fit = each.job["fit"]
        if fit and each.reason.cause is Cause.UNMATCHABLE and not fit["only_together"]:
            for clause in fit["unmet"]:
                if not clause["asked"]:  # else it depends on what each job requests
                    by_clause[clause["text"]].append(each)
    return _of_several_users(by_clause.values())


def _finding(queue: Queue, analysis: Analysis, stuck: list[_Waiting]) -> Iterator[Finding]:
    likenesses = {each.job["likeness"] for each in stuck}
    jobs = [job for job in queue.jobs.values() if job.likeness in likenesses and job.status is JobStatus.IDLE]
    if not jobs:
        return
    (sample, reason), now = stuck[0], analysis["time"]
    machines: list[str] = []
    if fit := sample["fit"]:
        machines = fit["refusing" if reason.cause is Cause.REFUSED else "free"]["names"]
    host = queue.host
    if len(machines) == 1 and reason.cause in (Cause.REFUSED, Cause.NOT_FOUND):
        host = machines[0]
    if reason.cause is Cause.NO_NEGOTIATION:
        machines = []
    beside = ""
    if machines and reason.cause in (Cause.NOT_FOUND, Cause.NEXT_CYCLE):
        beside = f" beside free slots on {listed(machines, 3)}"
    owners = listed(sorted({job.owner for job in jobs}), 3)
    yield stage_failure(
        Stage.MATCH,
        host,
        f"Jobs are not matched: {counted(len(jobs), 'job')} of {owners} cannot start{beside}. "
        f"Take job {sample['id']}. {reason.sentence}",
        reason.remedy or f"`condortop why {sample['id']}` examines it.",
        min(job.entered or now for job in jobs),
        now,
        severity=Severity.CRITICAL if reason.cause is Cause.NO_NEGOTIATION else Severity.WARNING,
        evidence=(Evidence("schedd", f"job {sample['id']}: {reason.brief}", host=queue.host, time=now),),
        jobs=JobKey.all_of(queue.schedd, [job.id for job in jobs[:_MOST_NAMED]]),
        hosts=tuple(each for each in (*machines, queue.host) if each != host),
        count=len(jobs),
    )
