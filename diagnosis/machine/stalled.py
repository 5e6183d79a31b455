"""stalled-job: a job that is blocked in the kernel, or that has long done nothing."""

from collections.abc import Iterator, Sequence

from ...model.finding import Evidence, Finding, Severity
from ...model.machine import Machine
from ...model.process import Process, Role
from ...model.text import counted, duration
from .look import Look


def stalled_jobs(look: Look) -> Iterator[Finding]:
    stopwatch, limits, now = look.stopwatch, look.limits["stalled-job"], look.now
    jobs: dict[int | None, list[Process]] = {}
    for process in look.by_role[Role.JOB]:
        jobs.setdefault(process.starter, []).append(process)
    blocked: dict[str, list[tuple[float, Process]]] = {}
    for processes in jobs.values():
        # Any progress makes a new key: a job that reads a slow disk is in state D most of the time, and well.
        waiting = [
            (stopwatch.since("blocked", each.key, each.cpu_seconds, each.io_bytes), each)
            for each in processes
            if each.state == "D"
        ]
        if waiting:
            since, process = min(waiting, key=lambda each: each[0])
            if now - since >= min(limits["notice"], limits["blocked"]):
                blocked.setdefault(process.blocked_on or "", []).append((since, process))
            else:
                stopwatch.suspicious |= now > since or stopwatch.is_first
        elif all(each.state == "S" for each in processes):  # a suspended or ended job is not stalled
            progress = tuple((each.pid, each.cpu_seconds, each.io_bytes) for each in processes)
            if now - (since := stopwatch.since("idle", progress)) >= limits["idle"]:
                yield _idle(look.machine, processes, since)
    for where, each in blocked.items():
        yield _blocked(look, where, sorted(each))


def _blocked(look: Look, where: str, jobs: Sequence[tuple[float, Process]]) -> Finding:
    """All the jobs that wait for one mount are one incident."""
    machine, (since, first) = look.machine, jobs[0]
    waited = machine.time - since
    others = f" So {'has' if len(jobs) == 2 else 'have'} {counted(len(jobs) - 1, 'more job')}." if jobs[1:] else ""
    return Finding(
        kind="stalled-job",
        severity=Severity.WARNING if waited >= look.limits["stalled-job"]["blocked"] else Severity.INFO,
        host=machine.name,
        subject=first.slot or first.job or machine.name,
        summary=(
            f"{_named(first)} has been blocked in the kernel (state D) for at least {duration(waited)} with no "
            f"progress{f', waiting for {where}' if where else ''}.{others}"
        ),
        remedy=(
            "Repair what it waits for, most often a file server or a disk, and the job goes on by itself. "
            "A signal may not reach it until then. Drain the node if new jobs would block too."
        ),
        since=since,
        last_seen=machine.time,
        evidence=tuple(
            Evidence("processes", f"pid {each.pid} ({each.name}) of job {each.job} is in state D", time=began)
            for began, each in jobs[:5]
        ),
        job=first.job,
        pid=first.pid,
        count=len(jobs),
        slots=tuple(each.slot for _, each in jobs if each.slot),
    )


def _named(process: Process) -> str:
    return (f"Job {process.job}" if process.job else "The job") + (f" in {process.slot}" if process.slot else "")


def _idle(machine: Machine, processes: Sequence[Process], since: float) -> Finding:
    first = min(processes, key=lambda each: each.started)
    unused = "no CPU" if first.io_bytes is None else "no CPU and done no I/O"
    return Finding(
        kind="stalled-job",
        severity=Severity.INFO,
        host=machine.name,
        subject=first.slot or first.job or machine.name,
        summary=f"{_named(first)} has used {unused} for at least {duration(machine.time - since)}.",
        remedy="Sleeping is legal. If it should be working, its output and open files may show what it waits for.",
        since=since,
        last_seen=machine.time,
        evidence=(Evidence("processes", f"{counted(len(processes), 'process', 'processes')}, all asleep", time=since),),
        job=first.job,
        pid=first.pid,
    )
