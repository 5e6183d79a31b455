"""phantom-job: a job is said to run, and has no shadow or no process."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ....model.finding import BlindSpot, Evidence, Finding
from ....model.intent import Intent
from ....model.job_status import JobStatus
from ....model.machine import Machine
from ....model.names import SlotName
from ....model.pool import Job, Pool, Queue
from ....model.process import Process
from ....model.slot import Slot
from ....model.text import counted, duration
from ....model.verbs import Verb
from ...context.pool import PoolContext
from ...facts.job_processes import Shadows, Starters, shadows_of, starters_on
from ...facts.updates import last_answer, startd_process
from ...kinds import PHANTOM_JOB
from ...rule import rule

_SECOND_LOOK = 15  # the least time between two looks at a queue that count as independent
_IDENTIFIED = 10  # seconds in which a new starter or shadow has logged what it serves
_WAITS = "Until then it waits out its lease, 40 minutes by default; condor_vacate_job does not free it."


class _Suspect(NamedTuple):
    job: Job
    why: str  # completes "The queue says that it runs on …, but"
    source: str
    must_last: float  # how long its shadow must outlive the suspicion
    since: float | None = None


@rule(PHANTOM_JOB, on=PoolContext)
def phantoms_in_a_queue(context: PoolContext) -> Iterator[Finding]:
    pool = context.pool
    if pool is None:
        return
    for queue in pool.queues.values():
        if queue.host != context.name:
            continue
        shadows = shadows_of(queue, context.connected.values())
        findings: dict[str, Finding] = {}
        for suspect in [*_older_than_their_startd(context, pool, queue), *_without_starter(context, queue)]:
            if finding := _confirmed(context, queue, suspect, shadows):
                findings[suspect.job.id] = finding
        _note_unknown_states(context, queue)
        if shadows:
            _note_unknown_shadows(context, queue, shadows)
            for finding in _without_shadow(context, queue, shadows):
                findings.setdefault(finding.subject, finding)
        yield from findings.values()


def _older_than_their_startd(context: PoolContext, pool: Pool, queue: Queue) -> Iterator[_Suspect]:
    """A claim names the startd that gave it out, and no job survives its startd. This needs no SSH."""
    why = "the startd there has been restarted since it gave out that claim, which ended the job"
    for host, placement in queue.placed.items():
        if host not in pool.machines:
            continue
        startds = pool.machines[host].startds
        if not any(_is_later(startd.born, placement.oldest_startd) for startd in startds.values()):
            continue
        for job in placement.jobs:
            startd = startds.get(SlotName.on_machine(job.slot or "").startd)
            if startd and job.startd_born and _is_later(startd.born, job.startd_born):
                yield _Suspect(job, why, "collector", context.thresholds[PHANTOM_JOB]["seconds"], startd.started)


def _is_later(born: float | None, than: float) -> bool:
    return born is not None and born - 1 > than


def _without_starter(context: PoolContext, queue: Queue) -> Iterator[_Suspect]:
    must_last = context.thresholds[PHANTOM_JOB]["no_process"]
    for machine in context.connected.values():
        if machine.name in queue.placed and (starters := _starters(context, machine)):
            for job in queue.placed[machine.name].jobs:
                if not starters.may_run(job.slot, job.id):
                    yield _Suspect(job, "no starter runs in that slot", "processes", must_last)


def _starters(context: PoolContext, machine: Machine) -> Starters | None:
    """The machine's starters. One that may be any job's leaves a blind spot."""
    starters = starters_on(machine)
    if starters is None:
        return None
    for starter in starters.nameless:
        if machine.time - starter.started > _IDENTIFIED:
            _note_unchecked(context, machine.name, f"the slot and job of starter {starter.pid} are not known")
            break
    return starters


def _confirmed(context: PoolContext, queue: Queue, suspect: _Suspect, shadows: Shadows | None) -> Finding | None:
    """The queue may be a minute old. The second look is at the job's shadow, or else at the queue again."""
    job = suspect.job
    key = (queue.schedd, job.id, job.entered, suspect.source)
    if shadows:
        shadow = shadows.of(job)
        if shadow and shadow.started <= queue.time:
            looked = shadows.machine.time
            since = context.stopwatch.since("phantom", key, shadow.key, at=looked)
            if looked - since < suspect.must_last:
                context.stopwatch.suspicious = True
                return None
            finding = _without_process(queue, suspect, suspect.since or since, context.now)
            return _with_shadow(finding, job, shadow, shadows.machine)
        if shadow or not shadows.unknown:
            return None  # that run is over, and the queue will say so
    since = suspect.since or context.stopwatch.since("phantom", key)
    if queue.time - since < suspect.must_last:
        return None
    return _without_process(queue, suspect, since, context.now)


def _without_process(queue: Queue, suspect: _Suspect, since: float, now: float) -> Finding:
    job = suspect.job
    return PHANTOM_JOB.finding(
        queue.host,
        job.id,
        f"The queue says that job {job.id} ({job.owner}) runs in {job.slot} on {job.host}, but {suspect.why}.",
        f"Kill its shadow on {queue.host}, and the job runs again. ShadowLog gives the pid after ({job.id}). {_WAITS}",
        since,
        now,
        evidence=(_queues_word(job), Evidence(suspect.source, suspect.why, host=job.host, time=since)),
        job=job.key,
        hosts=(job.host,) if job.host else (),
    )


def _with_shadow(finding: Finding, job: Job, shadow: Process, machine: Machine) -> Finding:
    kill = f"condortop kill {shadow.pid}{machine.host_option}"
    return replace(
        finding,
        remedy=f"Kill its shadow on {finding.host}, and the job runs again: {kill}. {_WAITS}",
        evidence=(*finding.evidence, Evidence("processes", f"its shadow, pid {shadow.pid}, still waits for it")),
        pid=shadow.pid,
        intent=Intent(Verb.KILL, finding.host or machine.name, process=shadow.key, jobs=(job.key,)),
    )


def _without_shadow(context: PoolContext, queue: Queue, shadows: Shadows) -> Iterator[Finding]:
    if shadows.unknown:
        return
    running = (job for placement in queue.placed.values() for job in placement.jobs)
    for job in running:
        if job.id in shadows.by_job:
            continue
        since = context.stopwatch.since("shadowless", queue.schedd, job.id, job.entered, at=shadows.machine.time)
        if queue.time - since >= _SECOND_LOOK:
            yield PHANTOM_JOB.finding(
                queue.host,
                job.id,
                f"The queue says that job {job.id} ({job.owner}) runs in {job.slot} on {job.host}, but it has had no "
                f"shadow on {queue.host} for {duration(context.now - since)}, so its output has nowhere to go.",
                f"See what SchedLog says of starting its shadow. Holding and releasing job {job.id} starts it over.",
                since,
                context.now,
                evidence=(_queues_word(job), Evidence("processes", "no condor_shadow serves it", time=since)),
                job=job.key,
            )


def _queues_word(job: Job) -> Evidence:
    return Evidence("schedd", f"job {job.id} of {job.owner} is Running on {job.slot}@{job.host}", time=job.entered)


def _note_unchecked(context: PoolContext, host: str, why: str) -> None:
    cure = "Compare condor_q -run with the processes there."
    context.blind_spots.append(BlindSpot(host, "phantom jobs", why, cure))


def _note_unknown_states(context: PoolContext, queue: Queue) -> None:
    if odd := sum(count for (_, status), count in queue.counts.items() if status is JobStatus.UNKNOWN):
        what, why = f"the state of {counted(odd, 'job')}", "their JobStatus is one that this condortop does not know"
        context.blind_spots.append(BlindSpot(queue.host, what, why, "Upgrade condortop."))


def _note_unknown_shadows(context: PoolContext, queue: Queue, shadows: Shadows) -> None:
    """The queue may only be older than the shadow's job, so it must have been read again to no avail."""
    for shadow in shadows.unknown:
        since = context.stopwatch.since("unknown shadow", queue.schedd, shadow.key, shadow.job, at=queue.time)
        has_no_job = shadow.job is None and queue.time - shadow.started > _IDENTIFIED
        if has_no_job or queue.time - since >= _SECOND_LOOK:
            _note_unchecked(context, queue.host, f"the job of shadow {shadow.pid} is not known")
            break


@rule(PHANTOM_JOB, on=PoolContext)
def phantoms_in_the_collector(context: PoolContext) -> Iterator[Finding]:
    """With no queue to ask, a node can still see Busy slots in the collector that are older than its startd."""
    machine = context.machine
    if machine is None:
        return
    old = _claims_of_the_last_startd(machine)
    if not old or not (starters := _starters(context, machine)):
        return
    one_for_each_job = {(each.starter, each.job): each for each in machine.processes.values() if each.job}
    running = list(filter(None, map(machine.job_key, one_for_each_job.values())))
    for claim in old:
        if context.pool and context.pool.queue_of(context.pool.key_of(claim)):
            continue
        if starters.may_run(claim.name, claim.job) or any(job.may_be(claim.job_key) for job in running):
            continue
        since = context.stopwatch.since("left behind", machine.name, claim.name, claim.heard, at=machine.time)
        if machine.time - since < context.thresholds[PHANTOM_JOB]["seconds"]:
            context.stopwatch.suspicious = True
        else:
            yield _left_in_collector(machine, claim, since)


def _claims_of_the_last_startd(machine: Machine) -> list[Slot]:
    startd, looked = startd_process(machine), last_answer(machine.collector)
    if not startd or not looked or looked < startd.started:
        return []
    busy = [claim for claim in machine.claims or () if claim.job and claim.activity == "Busy"]
    own = [claim for claim in busy if not SlotName.on_machine(claim.name).startd]
    return [claim for claim in own if claim.entered and claim.entered < startd.started - 1]


def _left_in_collector(machine: Machine, claim: Slot, since: float) -> Finding:
    submit_host = claim.schedd or claim.submit_host or "its submit machine"
    return PHANTOM_JOB.finding(
        machine.name,
        claim.job or claim.name,
        f"The collector says that job {claim.job} ({claim.user}) runs in {claim.name}, but it ended with the "
        f"startd before this one: no process of it is left on {machine.name}.",
        f"If it still counts as running on {submit_host}, kill its shadow there with condortop. {_WAITS}",
        since,
        machine.time,
        evidence=(
            Evidence("collector", f"{claim.full_name} is Claimed/Busy with job {claim.job}", time=claim.heard),
            Evidence("processes", f"no starter runs in {claim.name}"),
        ),
        job=claim.job_key,
        slots=(claim.name,),
    )
