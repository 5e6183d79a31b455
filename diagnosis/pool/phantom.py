"""phantom-job: said to run, with no shadow or no process behind it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.finding import BlindSpot, Evidence, Finding, Severity
from ...model.intent import Intent
from ...model.job_key import JobKey
from ...model.job_status import JobStatus
from ...model.machine import Machine
from ...model.pool import Job, Pool, PoolMachine, Queue, startd_of
from ...model.process import Process, Role
from ...model.slot import Slot
from ...model.text import counted, duration
from ...model.verbs import Verb
from .look import PoolLook, last_answer

_SECOND_LOOK = 15  # the least time between two looks at a queue that count as independent
_IDENTIFIED = 10  # seconds in which a new starter or shadow has logged what it serves
_NO_JOB = re.compile(r"\d+\.-\d+")
_WAITS = "Until then it waits out its lease, 40 minutes by default; condor_vacate_job does not free it."


class Suspect(NamedTuple):
    queue: Queue
    job: Job
    why: str  # completes "The queue says that it runs on …, but"
    source: str
    hold: float  # how long its shadow must outlive the suspicion
    since: float | None = None


class _Shadows:
    """One schedd's shadows, by the job that each serves."""

    def __init__(self, machine: Machine, queue: Queue) -> None:
        self.time = machine.time
        self.host_option = machine.host_option
        self.by_job: dict[str | None, list[Process]] = {}
        has_others = len(machine.schedds) > 1
        for each in machine.processes.values():
            if each.role is not Role.SHADOW or each.is_zombie or _stages_files(each):
                continue
            schedd = machine.schedd_above(each) if has_others else queue.schedd
            if schedd == queue.schedd:
                self.by_job.setdefault(each.job, []).append(each)
            elif schedd is None:  # it has lost its parent, and may serve a job of any schedd
                self.by_job.setdefault(None, []).append(each)
        # A reused shadow carries its first job's id once SchedLog has rotated, and may then serve any job.
        self.unknown = [
            each
            for job, shadows in self.by_job.items()
            if len(shadows) > 1 or job not in queue.jobs
            for each in shadows
            if each.started <= queue.time
        ]
        self.all_known = not self.unknown

    def of(self, job: Job) -> Process | None:
        """Only when there is no doubt, since the remedy kills it."""
        found = self.by_job.get(job.id, ())
        return found[0] if len(found) == 1 else None


def _shadows_by_schedd(machines: Sequence[Machine], queues: Sequence[Queue]) -> dict[str, _Shadows]:
    """For the queues whose schedd is seen to run."""
    seen = {
        daemon.schedd: machine for machine in machines if machine.complete for daemon in machine.daemons if daemon.pid
    }
    return {queue.schedd: _Shadows(seen[queue.schedd], queue) for queue in queues if queue.schedd in seen}


def _stages_files(shadow: Process) -> bool:
    """That of a data slot serves no job, and has a negative ProcId."""
    return shadow.job is None and any(map(_NO_JOB.fullmatch, shadow.argv[1:4]))


class _Starters(NamedTuple):
    slots: set[str]
    jobs: set[str]  # of those whose slot is not known

    def may_run(self, slot: str | None, job: str | None) -> bool:
        return (slot or "").partition("@")[0] in self.slots or job in self.jobs


def _starters(look: PoolLook, machine: Machine) -> _Starters | None:
    """None where it cannot be told which slots have one."""
    if not machine.complete or not any(daemon.pid for daemon in machine.daemons):
        return None
    starters = [each for each in machine.processes.values() if each.role is Role.STARTER]
    nameless = [each for each in starters if not each.slot and not each.job]
    for starter in nameless:
        if machine.time - starter.started > _IDENTIFIED:
            _note_unchecked(look, machine.name, f"the slot and job of starter {starter.pid} are not known")
            break
    if nameless:
        return None
    slots = {each.slot.partition("@")[0] for each in starters if each.slot}
    return _Starters(slots, {each.job for each in starters if each.job and not each.slot})


def _note_unchecked(look: PoolLook, host: str, why: str) -> None:
    look.blind_spots.append(BlindSpot(host, "phantom jobs", why, "Compare condor_q -run with the processes there."))


def _note_unknowns(look: PoolLook, queue: Queue, shadows: _Shadows | None) -> None:
    odd = sum(count for (_, status), count in queue.counts.items() if status is JobStatus.UNKNOWN)
    if odd:
        why = "their JobStatus is one that this condortop does not know"
        look.blind_spots.append(BlindSpot(queue.host, f"the state of {counted(odd, 'job')}", why, "Upgrade condortop."))
    # The queue may only be older than the shadow's job, so it must have been read again to no avail.
    for shadow in shadows.unknown if shadows else ():
        since = look.stopwatch.since("unknown shadow", queue.schedd, shadow.key, shadow.job, at=queue.time)
        if queue.time - since >= _SECOND_LOOK or (shadow.job is None and queue.time - shadow.started > _IDENTIFIED):
            _note_unchecked(look, queue.host, f"the job of shadow {shadow.pid} is not known")
            break


def _outlived(look: PoolLook, pool: Pool) -> Iterator[Suspect]:
    """A claim names the startd that gave it out, and no job survives its startd. This needs no SSH."""
    for queue in pool.queues.values():
        for host, placement in queue.placed.items():
            startds = (pool.machines.get(host) or PoolMachine(host, ())).startds
            if not any((startd.born or 0) - 1 > placement.oldest_startd for startd in startds.values()):
                continue
            for job in placement.jobs:
                startd = startds.get(startd_of(job.slot or ""))
                if startd and job.startd_born and (startd.born or 0) - 1 > job.startd_born:
                    why = "the startd there has been restarted since it gave out that claim, which ended the job"
                    hold = look.limits["phantom-job"]["seconds"]
                    yield Suspect(queue, job, why, "collector", hold, startd.started)


def phantom_jobs(look: PoolLook) -> Iterator[Finding]:
    machines, pool, now = look.machines, look.pool, look.now
    queues = list(pool.queues.values()) if pool else []
    shadows = _shadows_by_schedd(machines, queues)
    findings: dict[tuple[str | None, JobKey | None], Finding] = {}
    for suspect in [*(_outlived(look, pool) if pool else ()), *_starterless(look, queues)]:
        if found := _confirm(look, suspect, shadows.get(suspect.queue.schedd), now):
            findings[found.host, found.job] = found
    for queue in queues:
        _note_unknowns(look, queue, shadows.get(queue.schedd))
        if queue.schedd in shadows:
            for each in _shadowless(look, queue, shadows[queue.schedd], now):
                findings.setdefault((each.host, each.job), each)
    for machine in machines:
        for claim, since in _left_behind(look, machine):
            if machine.time - since < look.limits["phantom-job"]["seconds"]:
                look.stopwatch.suspicious = True
            else:
                findings[machine.name, claim.job_key] = left_in_collector(machine, claim, since)
    yield from findings.values()


def _starterless(look: PoolLook, queues: Sequence[Queue]) -> Iterator[Suspect]:
    for machine in look.machines:
        placed = [(queue, queue.placed[machine.name]) for queue in queues if machine.name in queue.placed]
        if not placed or (starters := _starters(look, machine)) is None:
            continue
        for queue, placement in placed:
            for job in placement.jobs:
                if not starters.may_run(job.slot, job.id):
                    why = "no starter runs in that slot"
                    yield Suspect(queue, job, why, "processes", look.limits["phantom-job"]["no_process"])


def _confirm(look: PoolLook, suspect: Suspect, shadows: _Shadows | None, now: float) -> Finding | None:
    """The queue may be a minute old. The second look is at the job's shadow, or else at the queue again."""
    queue, job = suspect.queue, suspect.job
    key = (queue.schedd, job.id, job.entered, suspect.source)
    shadow = shadows.of(job) if shadows else None
    if shadows and shadow and shadow.started <= queue.time:
        looked = shadows.time
        since = look.stopwatch.since("phantom", key, shadow.key, at=looked)
        if looked - since < suspect.hold:
            look.stopwatch.suspicious = True
            return None
        return without_process(suspect, shadow, suspect.since or since, now, shadows.host_option)
    if shadows and (shadow or shadows.all_known):
        return None  # that run is over, and the queue will say so
    since = suspect.since or look.stopwatch.since("phantom", key)
    if queue.time - since < suspect.hold:
        return None
    return without_process(suspect, None, since, now)


def _shadowless(look: PoolLook, queue: Queue, shadows: _Shadows, now: float) -> Iterator[Finding]:
    for placement in queue.placed.values() if shadows.all_known else ():
        for job in placement.jobs:
            if job.id not in shadows.by_job:
                since = look.stopwatch.since("shadowless", queue.schedd, job.id, job.entered, at=shadows.time)
                if queue.time - since >= _SECOND_LOOK:
                    yield without_shadow(queue, job, since, now)


def _left_behind(look: PoolLook, machine: Machine) -> Iterator[tuple[Slot, float]]:
    """With no queue to ask: Busy slots in the collector that date from before this machine's startd."""
    daemon, looked = machine.daemon("STARTD"), last_answer(machine.collector)
    startd = machine.processes.get(daemon.pid) if daemon and daemon.pid else None
    if not startd or not looked or looked < startd.started:
        return
    old = [claim for claim in machine.claims or () if claim.job and (claim.entered or looked) < startd.started - 1]
    if not old or (starters := _starters(look, machine)) is None:
        return
    of_jobs = {(each.starter, each.job): each for each in machine.processes.values() if each.job}
    running = [machine.job_key(each) for each in of_jobs.values()]
    for claim in old:
        is_queue_read = look.pool is not None and look.pool.queue_of(look.pool.key_of(claim)) is not None
        if is_queue_read or claim.activity != "Busy" or startd_of(claim.name):
            continue
        has_processes = any(job and job.may_be(claim.job_key) for job in running)
        if not starters.may_run(claim.name, claim.job) and not has_processes:
            yield claim, look.stopwatch.since("left behind", machine.name, claim.name, claim.heard, at=machine.time)


def _said(job: Job) -> Evidence:
    return Evidence("schedd", f"job {job.id} of {job.owner} is Running on {job.slot}@{job.host}", time=job.entered)


def without_process(
    suspect: Suspect, shadow: Process | None, since: float, now: float, host_option: str = ""
) -> Finding:
    job, host = suspect.job, suspect.queue.host
    evidence = [_said(job), Evidence(suspect.source, suspect.why, host=job.host, time=since)]
    if shadow:
        evidence.append(Evidence("processes", f"its shadow, pid {shadow.pid}, still waits for it"))
        remedy = f"Kill its shadow on {host}, and the job runs again: condortop kill {shadow.pid}{host_option}"
    else:
        remedy = f"Kill its shadow on {host}, and the job runs again. ShadowLog gives the pid after ({job.id})"
    return Finding(
        kind="phantom-job",
        severity=Severity.CRITICAL,
        host=host,
        subject=job.id,
        summary=f"The queue says that job {job.id} ({job.owner}) runs in {job.slot} on {job.host}, but {suspect.why}.",
        remedy=f"{remedy}. {_WAITS}",
        since=since,
        last_seen=now,
        evidence=tuple(evidence),
        job=job.key,
        pid=shadow.pid if shadow else None,
        intent=Intent(Verb.KILL, host, process=shadow.key, jobs=(job.key,)) if shadow else None,
    )


def without_shadow(queue: Queue, job: Job, since: float, now: float) -> Finding:
    summary = (
        f"The queue says that job {job.id} ({job.owner}) runs in {job.slot} on {job.host}, but it has had no shadow "
        f"on {queue.host} for {duration(now - since)}, so its output has nowhere to go."
    )
    remedy = f"See what SchedLog says of starting its shadow. Holding and releasing job {job.id} starts it over."
    evidence = (_said(job), Evidence("processes", "no condor_shadow serves it", time=since))
    return Finding("phantom-job", Severity.CRITICAL, queue.host, job.id, summary, remedy, since, now, evidence, job.key)


def left_in_collector(machine: Machine, claim: Slot, since: float) -> Finding:
    submit_host = claim.schedd or claim.submit_host or "its submit machine"
    return Finding(
        kind="phantom-job",
        severity=Severity.CRITICAL,
        host=machine.name,
        subject=claim.job or claim.name,
        summary=(
            f"The collector says that job {claim.job} ({claim.user}) runs in {claim.name}, but it ended with the "
            f"startd before this one: no process of it is left on {machine.name}."
        ),
        remedy=f"If it still counts as running on {submit_host}, kill its shadow there with condortop. {_WAITS}",
        since=since,
        last_seen=machine.time,
        evidence=(
            Evidence("collector", f"{claim.full_name} is Claimed/Busy with job {claim.job}", time=claim.heard),
            Evidence("processes", f"no starter runs in {claim.name}"),
        ),
        job=claim.job_key,
        slots=(claim.name,),
    )
