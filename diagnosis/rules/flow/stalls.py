"""stage-failure from the queue: jobs that hold a slot and get no further, or are started in vain. No log is needed."""

from collections.abc import Iterator, Mapping

from ....model.finding import Evidence, Finding
from ....model.flow import Stage
from ....model.job_key import JobKey, cluster_of
from ....model.job_status import JobStatus
from ....model.machine import Machine
from ....model.pool import Job, Pool, Queue
from ....model.process import Process, Role
from ....model.text import counted, duration
from ....model.universe import Universe
from ....model.wait import WaitKind
from ...context.pool import PoolContext
from ...facts.flow.locate import Blame, DoingWell, locate
from ...facts.flow.setbacks import Culprit, Setback
from ...kinds import STAGE_FAILURE
from ...phrases import if_known
from ...rule import rule
from .wording import blamed, commonest_reason, jobs_of

_ON_A_FILE = (WaitKind.MOUNT, WaitKind.FILE, WaitKind.LOCK, WaitKind.PIPE)
_FIRST_REPORT = 30.0  # seconds within which a job begins, and its starter tells the startd how much memory it uses
_QUEUED = "they wait in the schedd's transfer queue"


@rule(STAGE_FAILURE, on=PoolContext)
def jobs_that_get_no_further(context: PoolContext) -> Iterator[Finding]:
    pool = context.pool
    if pool is None or not pool.loaded:
        return
    for queue in pool.queues.values():
        if queue.host == context.name:
            yield from _judge_queue(context, pool, queue)


def _judge_queue(context: PoolContext, pool: Pool, queue: Queue) -> Iterator[Finding]:
    limits = context.thresholds[STAGE_FAILURE]
    stalled = list(_stalls(context, pool, queue, limits))
    in_vain = list(_starts_in_vain(queue, limits))
    if not stalled and not in_vain:
        return
    well = _doing_well(queue)
    for stage in (Stage.START, Stage.INPUT, Stage.OUTPUT):
        # Jobs that run say nothing of how output fares.
        compared_with = DoingWell() if stage is Stage.OUTPUT else well
        for blame in locate((each for each in stalled if each.stage is stage), compared_with, limits):
            waited = duration(max(context.now - victim.began for victim in blame.victims))
            symptom = f"{counted(len(blame.victims), 'job')} held a slot for up to {waited}{commonest_reason(blame)}"
            yield _finding(context, queue, blame, symptom)
    for blame in locate(in_vain, well, limits):
        tries = sum(queue.jobs[job].shadow_starts for job in jobs_of(blame))
        symptom = f"{counted(len(jobs_of(blame)), 'job')} tried {tries:,} times, and no program began"
        yield _finding(context, queue, blame, symptom)


def _finding(context: PoolContext, queue: Queue, blame: Blame, symptom: str) -> Finding:
    jobs = jobs_of(blame)
    evidence = tuple(Evidence("schedd", _as_the_queue_has_it(queue.jobs[job]), host=queue.host) for job in jobs[:4])
    keys = JobKey.all_of(queue.schedd, jobs)
    return blamed(blame, queue.host, symptom, evidence=evidence, jobs=keys, count=len(jobs), is_second_hand=True)


def _as_the_queue_has_it(job: Job) -> str:
    starts = f"NumShadowStarts = {job.shadow_starts}, NumJobStarts = {job.starts}"
    return f"job {job.id}: {starts}{if_known(', transfer: {}', job.transfer)}"


def _doing_well(queue: Queue) -> DoingWell:
    well = DoingWell()
    for machine, placement in queue.placed.items():
        for job in placement.jobs:
            if job.entered and job.executing_since and job.executing_since >= job.entered:
                well.add(machine, job.owner, cluster_of(job.id), job.entered, job.executing_since)
    return well


def _setback(job: Job, stage: Stage, began: float, time: float, reason: str = "") -> Setback:
    machine = job.host or job.last_host
    return Setback(stage, Culprit.NOT_THE_JOB, job.id, cluster_of(job.id), job.owner, machine, began, time, reason)


def _starts_in_vain(queue: Queue, limits: Mapping[str, float]) -> Iterator[Setback]:
    for job in queue.never_began:
        tries = job.shadow_starts - (job.status is not JobStatus.IDLE)
        if job.entered and tries >= limits["count"] and queue.time - job.entered <= limits["window"]:
            yield _setback(job, Stage.START, job.entered, job.entered)._replace(is_enough=True)


def _stalls(context: PoolContext, pool: Pool, queue: Queue, limits: Mapping[str, float]) -> Iterator[Setback]:
    now = context.now
    blocked = _blocked_transfers(context.machine, queue, limits["stalled"]) if queue.between_stages else {}
    for job in queue.between_stages:
        stage = job.stage
        if job.entered is None or stage is None:
            continue
        if stage is Stage.START:
            if now - job.entered >= limits["stalled"] and _is_seen_not_to_run(pool, job):
                yield _setback(job, stage, job.entered, now)._replace(is_enough=True)
        elif (process := blocked.get(job.id)) and process.wait:
            reason = f"the shadow's transfer waits {process.wait.text}"
            setback = _setback(job, stage, process.wait.since, now, reason)
            yield setback._replace(culprit=Culprit.THE_SUBMIT_HOST, is_enough=True)
        else:
            since = _transferring_since(context, job, stage)
            if queue.time - since >= limits["transfer"]:
                yield _setback(job, stage, since, now, _QUEUED if job.transfer == "queued" else "")


def _transferring_since(context: PoolContext, job: Job, stage: Stage) -> float:
    if job.entered and (stage is Stage.INPUT or job.status is JobStatus.TRANSFERRING):
        return job.entered
    return context.stopwatch.since("sends its output", job.key, job.entered)


def _is_seen_not_to_run(pool: Pool, job: Job) -> bool:
    """The queue may hear of a start 15 minutes late, so the slot's ad decides. It has a running job's memory."""
    machine = pool.machines.get(job.host or "")
    if machine is None or job.universe != Universe.VANILLA or job.is_slow_to_start or job.entered is None:
        return False
    slot = machine.slot(job.slot or "")
    if slot is None or slot.job != job.id:
        return not pool.constraint and _has_not_heard_of(pool, job, machine.newest)
    if slot.memory_used_mb is not None or slot.heard is None or slot.activity != "Busy":
        return False
    return slot.heard - job.entered >= _FIRST_REPORT


def _has_not_heard_of(pool: Pool, job: Job, last_update: float) -> bool:
    """True if the machine's ads have stood still since the job was given its slot. Otherwise it may have ended."""
    queue = pool.queues[job.schedd]
    return job.entered is not None and last_update <= job.entered + 2 and queue.time - job.entered >= _FIRST_REPORT


def _blocked_transfers(machine: Machine | None, queue: Queue, seconds: float) -> dict[str, Process]:
    """The processes that move files for a shadow, and have waited that long on a file here, by their job."""
    if machine is None:
        return {}
    blocked: dict[str, Process] = {}
    for process in machine.processes.values():
        wait = process.wait
        if wait is None or process.role is not Role.HELPER or wait.kind not in _ON_A_FILE:
            continue
        parent = machine.processes.get(process.ppid)
        if parent is None or parent.role is not Role.SHADOW or machine.time - wait.since < seconds:
            continue
        if (key := machine.job_key(parent)) and key.schedd in (None, queue.schedd):
            blocked[key.id] = process
    return blocked
