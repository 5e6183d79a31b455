"""stalled-job: a job that is blocked in the kernel, whose upload stands still, or that has long done nothing."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from ...model.finding import Evidence, Finding, Severity
from ...model.process import Process, Role
from ...model.text import counted
from ...model.verbs import Verb
from ...model.wait import Upload, WaitKind
from .look import Look

KIND = "stalled-job"
_state, _wait, _since = attrgetter("state"), attrgetter("wait"), attrgetter("since")
_progress = attrgetter("pid", "cpu_seconds", "io_bytes")


class _Blocked(NamedTuple):
    since: float
    process: Process
    is_cut_off: bool  # from its file server, for long enough to be no mere reconnection


def stalled_jobs(look: Look) -> Iterator[Finding]:
    limits = look.limits[KIND]
    by_mount: dict[str, list[_Blocked]] = {}
    for processes in look.jobs.values():
        suspects = [each for each in processes if each.state == "D" or (each.wait and each.wait.blocked)]
        waiting = [blocked for each in suspects if (blocked := _blocked(look, each))]
        if waiting:
            first = min(waiting, key=lambda each: each.since)
            wait = first.process.wait
            if look.now - first.since >= min(limits["notice"], limits["blocked"]) or first.is_cut_off:
                by_mount.setdefault((wait and wait.mount) or first.process.blocked_on or "", []).append(first)
            elif wait or look.now > first.since or look.stopwatch.is_first:
                look.stopwatch.suspicious = True
        elif set(map(_state, processes)) == {"S"}:  # a suspended or ended job is not stalled
            progress = hash(tuple(map(_progress, processes)))
            since = min(look.stopwatch.since("idle", progress), _last_ran(look, processes))
            if look.now - since >= limits["idle"]:
                yield _idle(look, processes, since)
    for blocked in by_mount.values():
        yield _blocked_jobs(look, sorted(blocked, key=lambda each: (each.since, each.process.pid)))
    for role in (Role.JOB, Role.HELPER, Role.STARTER):
        uploads = [(each, each.wait.upload) for each in look.by_role[role] if each.wait and each.wait.upload]
        for process, upload in uploads:
            if finding := _stalled_upload(look, process, upload):
                yield finding


def _last_ran(look: Look, processes: Sequence[Process]) -> float:
    waits = list(map(_wait, processes))
    return max(map(_since, waits)) if all(waits) else look.now


def _blocked(look: Look, process: Process) -> _Blocked | None:
    wait, limits = process.wait, look.limits[KIND]
    if wait and wait.blocked:
        is_cut_off = False
        if wait.cut_off:
            is_cut_off = look.stopwatch.lasted(limits["cut_off"], "cut off", process.key) is not None
        return _Blocked(min(wait.since, look.now), process, is_cut_off)
    if process.state != "D":
        return None
    # Any progress makes a new key: a job that reads a slow disk is in state D most of the time, and well.
    return _Blocked(look.stopwatch.since("blocked", process.key, process.cpu_seconds, process.io_bytes), process, False)


def _blocked_jobs(look: Look, jobs: Sequence[_Blocked]) -> Finding:
    """All the jobs that wait for one mount are one incident."""
    since, first, _ = jobs[0]
    is_cut_off = any(each.is_cut_off for each in jobs)
    is_long = look.now - since >= look.limits[KIND]["blocked"]
    summary = f"{_named(first)} has been blocked in the kernel for at least {look.ago(since)} with no progress."
    if jobs[1:]:
        summary += f" So {'has' if len(jobs) == 2 else 'have'} {counted(len(jobs) - 1, 'more job')}."
    summary += look.it_waits(first, first.name)
    if is_cut_off:
        summary += " This machine has no connection to that server."
    mount = first.wait.mount if first.wait and first.wait.kind is WaitKind.MOUNT else None
    broken = f"the server of {mount}" if mount else "what it waits for, most often a file server or a disk"
    return _finding(
        look,
        Severity.WARNING if is_long or is_cut_off else Severity.INFO,
        first,
        since,
        summary=summary,
        remedy=f"Repair {broken}, and the job goes on by itself. "
        "A signal may not reach it until then. Drain the node if new jobs would block too.",
        evidence=tuple(_seen(each, began) for began, each, _ in jobs[:5]),
        count=len(jobs),
        slots=tuple(each.process.slot for each in jobs if each.process.slot),
        jobs=tuple(filter(None, (look.machine.job_key(each.process) for each in jobs))),
    )


def _stalled_upload(look: Look, process: Process, upload: Upload) -> Finding | None:
    limits, still = look.limits[KIND], look.now - upload.moved
    # A server that has answered may be checking a large file, which takes a while.
    allowed = limits["blocked"] if upload.answered else limits["unanswered"]
    if still < min(limits["notice"], allowed):
        look.stopwatch.suspicious |= not upload.answered
        return None
    starter = look.machine.processes.get(process.starter or 0)
    silence = "" if upload.answered else ", and the server has never answered"
    return _finding(
        look,
        Severity.WARNING if still >= allowed else Severity.INFO,
        process,
        upload.moved,
        summary=f"{_named(process)} is uploading to {upload.destination}. No byte has moved for "
        f"{look.ago(upload.moved)}{silence}.{look.it_waits(process, process.name)}",
        remedy="Check that server, and the network to it. Rescue the sandbox meanwhile: the output is still there, "
        "and is deleted if the upload gives up.",
        intent=look.intent(Verb.RESCUE, starter) if starter else None,
        evidence=(_seen(process, upload.moved),),
        detail="upload",
    )


def _idle(look: Look, processes: Sequence[Process], since: float) -> Finding:
    first = min(processes, key=lambda each: each.started)
    unused = "no CPU" if first.io_bytes is None else "no CPU and done no I/O"
    return _finding(
        look,
        Severity.INFO,
        first,
        since,
        summary=f"{_named(first)} has used {unused} for at least {look.ago(since)}.{look.it_waits(first, first.name)}",
        remedy="Sleeping is legal. If it should be working, its output, its open files and its stack may show more.",
        evidence=(Evidence("processes", f"{counted(len(processes), 'process', 'processes')}, all asleep", time=since),),
    )


def _finding(look: Look, severity: Severity, process: Process, since: float, **more: Any) -> Finding:
    return look.finding(KIND, severity, process.slot or process.job or look.machine.name, since, process, **more)


def _seen(process: Process, since: float) -> Evidence:
    text = f"pid {process.pid} ({process.name}) of job {process.job} is in state {process.state}"
    return Evidence("processes", f"{text}, and waits {process.waiting}" if process.waiting else text, time=since)


def _named(process: Process) -> str:
    return (f"Job {process.job}" if process.job else "The job") + (f" in {process.slot}" if process.slot else "")
