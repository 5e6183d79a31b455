"""stalled-job: a job that is blocked in the kernel or frozen, whose upload stands still, or that does nothing."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from ....model.finding import Evidence, Finding, KindName, Severity
from ....model.process import Process, Role
from ....model.slot import Origin
from ....model.text import counted
from ....model.verbs import Verb
from ....model.wait import Upload, WaitKind
from ...context.machine import MachineContext
from ...kind import Kind, Layer
from ...phrases import if_known, job_title, sentences
from ...rule import rule

STALLED_JOB = Kind(
    KindName.STALLED_JOB,
    Severity.WARNING,
    layer=Layer.LOCAL,
    notice=10,
    blocked=60,
    cut_off=5,
    unanswered=20,
    frozen=5,
    idle=3600,
)

# These run for every process of every job in each sample.
_state, _wait, _since = attrgetter("state"), attrgetter("wait"), attrgetter("since")
_progress = attrgetter("pid", "cpu_seconds", "io_bytes")


class _Blocked(NamedTuple):
    since: float
    process: Process
    is_cut_off: bool = False  # from its file server, for long enough to be no mere reconnection


@rule(STALLED_JOB, on=MachineContext)
def frozen_jobs(context: MachineContext) -> Iterator[Finding]:
    """The job's cgroup is frozen, although HTCondor has not suspended it."""
    for slot in context.machine.slots:
        if slot.cgroup is None or not slot.cgroup.frozen or slot.activity != "Busy":
            continue
        # It is timed from before the startd's first answer, since on a slow node a check ends before its second.
        since = context.stopwatch.lasted(context.thresholds[STALLED_JOB]["frozen"], "frozen", slot.starter)
        # The startd may have suspended it since we last asked.
        if since is None or slot.origin is not Origin.STARTD or (slot.heard or 0) <= since:
            context.stopwatch.suspicious = True
            continue
        yield context.finding(
            STALLED_JOB,
            slot.name,
            since,
            None,
            f"{job_title(slot.job)} in {slot.name} has been frozen for at least {context.ago(since)}, "
            "but HTCondor has not suspended it and thinks that it runs.",
            "Find who froze it, such as `docker pause` or a site's script, and undo that. "
            "condor_suspend and then condor_continue thaw it too.",
            job=slot.job_key,
            evidence=(Evidence("processes", f"cgroup {slot.cgroup.path} is frozen"),),
        )


@rule(STALLED_JOB, on=MachineContext)
def blocked_or_idle_jobs(context: MachineContext) -> Iterator[Finding]:
    by_mount: dict[str | None, list[_Blocked]] = {}
    for processes in context.jobs.values():
        suspects = [each for each in processes if each.state == "D" or (each.wait and each.wait.blocked)]
        if suspects:
            longest = min((_blocked(context, each) for each in suspects), key=lambda each: each.since)
            if _is_worth_telling(context, longest):
                by_mount.setdefault(_mount_of(longest.process), []).append(longest)
        elif set(map(_state, processes)) == {"S"}:  # a suspended or ended job is not stalled
            progress = hash(tuple(map(_progress, processes)))
            since = min(context.stopwatch.since("idle", progress), _last_ran(context, processes))
            if context.now - since >= context.thresholds[STALLED_JOB]["idle"]:
                yield _idle(context, processes, since)
    for blocked in by_mount.values():
        yield _blocked_jobs(context, sorted(blocked, key=lambda each: (each.since, each.process.pid)))


@rule(STALLED_JOB, on=MachineContext)
def stalled_uploads(context: MachineContext) -> Iterator[Finding]:
    for role in (Role.JOB, Role.HELPER, Role.STARTER):
        uploads = [(each, each.wait.upload) for each in context.by_role[role] if each.wait and each.wait.upload]
        for process, upload in uploads:
            yield from _stalled_upload(context, process, upload)


def _last_ran(context: MachineContext, processes: Sequence[Process]) -> float:
    waits = list(map(_wait, processes))
    if all(waits):
        return max(map(_since, waits))
    return context.now


def _blocked(context: MachineContext, process: Process) -> _Blocked:
    wait = process.wait
    if wait is None or not wait.blocked:
        # Any progress makes a new condition: a job that reads a slow disk is in state D most of the time, and well.
        return _Blocked(context.stopwatch.since("blocked", process.key, process.cpu_seconds, process.io_bytes), process)
    is_cut_off = False
    if wait.cut_off:
        seconds = context.thresholds[STALLED_JOB]["cut_off"]
        is_cut_off = context.stopwatch.lasted(seconds, "cut off", process.key) is not None
    return _Blocked(min(wait.since, context.now), process, is_cut_off)


def _is_worth_telling(context: MachineContext, blocked: _Blocked) -> bool:
    thresholds = context.thresholds[STALLED_JOB]
    if blocked.is_cut_off or context.now - blocked.since >= min(thresholds["notice"], thresholds["blocked"]):
        return True
    # A job that is in state D anew in each sample gets on with its work, and is no reason for a check to wait.
    if blocked.process.wait or context.now > blocked.since or context.stopwatch.is_first:
        context.stopwatch.suspicious = True
    return False


def _mount_of(process: Process) -> str | None:
    if process.wait is None:
        return None
    return process.wait.mount


def _blocked_jobs(context: MachineContext, jobs: Sequence[_Blocked]) -> Finding:
    """All the jobs that wait for one mount are one incident."""
    since, first, _ = jobs[0]
    is_cut_off = any(each.is_cut_off for each in jobs)
    is_long = context.now - since >= context.thresholds[STALLED_JOB]["blocked"]
    summary = f"{_title(first)} has been blocked in the kernel for at least {context.ago(since)} with no progress."
    if len(jobs) == 2:
        summary += " So has 1 more job."
    elif len(jobs) > 2:
        summary += f" So have {counted(len(jobs) - 1, 'more job')}."
    summary = sentences(summary, context.it_waits(first, first.name))
    if is_cut_off:
        summary += " This machine has no connection to that server."
    broken = "what it waits for, most often a file server or a disk"
    if first.wait and first.wait.kind is WaitKind.MOUNT and first.wait.mount:
        broken = f"the server of {first.wait.mount}"
    return context.finding(
        STALLED_JOB,
        _subject(context, first),
        since,
        first,
        summary,
        f"Repair {broken}, and the job goes on by itself. "
        "A signal may not reach it until then. Drain the node if new jobs would block too.",
        severity=Severity.WARNING if is_long or is_cut_off else Severity.INFO,
        evidence=tuple(_seen(each.process, each.since) for each in jobs[:5]),
        count=len(jobs),
        slots=tuple(each.process.slot for each in jobs if each.process.slot),
        jobs=tuple(filter(None, (context.machine.job_key(each.process) for each in jobs))),
    )


def _stalled_upload(context: MachineContext, process: Process, upload: Upload) -> Iterator[Finding]:
    thresholds, still = context.thresholds[STALLED_JOB], context.now - upload.moved
    allowed, silence = thresholds["unanswered"], ", and the server has never answered"
    if upload.answered:  # it may be checking a large file, which takes a while
        allowed, silence = thresholds["blocked"], ""
    if still < min(thresholds["notice"], allowed):
        context.stopwatch.suspicious |= not upload.answered
        return
    starter = context.process(process.starter)
    yield context.finding(
        STALLED_JOB,
        _subject(context, process),
        upload.moved,
        process,
        sentences(
            f"{_title(process)} is uploading to {upload.destination}.",
            f"No byte has moved for {context.ago(upload.moved)}{silence}.",
            context.it_waits(process, process.name),
        ),
        "Check that server, and the network to it. Rescue the sandbox meanwhile: the output is still there, "
        "and is deleted if the upload gives up.",
        severity=Severity.WARNING if still >= allowed else Severity.INFO,
        intent=context.intent(Verb.RESCUE, starter) if starter else None,
        evidence=(_seen(process, upload.moved),),
        detail="upload",
    )


def _idle(context: MachineContext, processes: Sequence[Process], since: float) -> Finding:
    first = min(processes, key=lambda each: each.started)
    unused = "no CPU" if first.io_bytes is None else "no CPU and done no I/O"
    summary = f"{_title(first)} has used {unused} for at least {context.ago(since)}."
    return context.finding(
        STALLED_JOB,
        _subject(context, first),
        since,
        first,
        sentences(summary, context.it_waits(first, first.name)),
        "Sleeping is legal. If it should be working, its output, its open files and its stack may show more.",
        severity=Severity.INFO,
        evidence=(Evidence("processes", f"{counted(len(processes), 'process', 'processes')}, all asleep", time=since),),
    )


def _subject(context: MachineContext, process: Process) -> str:
    return process.slot or process.job or context.machine.name


def _seen(process: Process, since: float) -> Evidence:
    text = f"pid {process.pid} ({process.name}) of job {process.job} is in state {process.state}"
    return Evidence("processes", text + if_known(", and waits {}", process.waiting), time=since)


def _title(process: Process) -> str:
    return job_title(process.job) + if_known(" in {}", process.slot)
