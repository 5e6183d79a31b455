"""stuck-starter and zombie-starter."""

from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.intent import Verb
from ...model.process import Process, Role
from .look import Look, ending, place_of, sighting


def starter_faults(look: Look) -> Iterator[Finding]:
    # A Docker job's processes are not the starter's children; the client that waits for them is.
    children = look.by_role[Role.JOB] + [each for each in look.by_role[Role.HELPER] if each.runtime]
    # With live threads, a "zombie" is only a first thread that has ended.
    ended = [job for job in children if job.is_zombie and job.threads <= 1]
    for starter in look.by_role[Role.STARTER]:
        own = (job for job in ended if job.ppid == starter.pid and starter.job_pid in (None, job.pid))
        finding = _zombie(look, starter) if starter.is_zombie else _stuck(look, starter, next(own, None))
        if finding:
            look.hung[starter.pid] = finding
            yield finding


def _stuck(look: Look, starter: Process, ended: Process | None) -> Finding | None:
    """Never for a missing job alone: the starter may be uploading, queued to, or waiting out a lease."""
    seconds = look.limits["stuck-starter"]["seconds"]
    stopped, spinning = look.stopped_since(starter, seconds), look.spinning_since(starter, seconds)
    unreaped = ended and look.stopwatch.lasted(seconds, "unreaped", ended.key)
    blocked = look.blocked_since(starter, look.limits["stuck-starter"]["blocked"])
    signs = [since for since in (stopped, spinning, unreaped, blocked) if since]
    if not signs:
        return None
    job, place = f"Job {starter.job}" if starter.job else "The job", place_of(starter)
    state = "is stopped" if starter.is_stopped else "is spinning on the CPU" if starter.state == "R" else "is blocked"
    if ended:
        summary = (
            f"{job} on {place} has ended{ending(ended)}, but its starter (pid {starter.pid}) {state} and has not "
            "collected it. Its results are still in the sandbox, and HTCondor thinks that it runs."
        )
    else:
        summary = (
            f"The starter of {place} (pid {starter.pid}) {state}. {job} cannot end or send its output until it goes on."
        )
    if starter.is_stopped:
        remedy = "Continue the starter (SIGCONT), which loses nothing. Do not hold or vacate the job first."
    elif starter.wait and starter.wait.blocked:
        remedy = "Repair what it waits for, and it goes on by itself. A signal may not reach it until then."
    else:
        remedy = (
            f"Save the output, then kill the starter: {look.command(f'kill {starter.pid}')} does both. "
            "kill -9 or condor_vacate_job -fast alone deletes the sandbox."
        )
    evidence = [sighting(starter, f"for {look.ago(min(signs))} or more")]
    evidence += [sighting(ended, f"the job: ended{ending(ended)}, not reaped")] if ended else []
    return look.finding(
        "stuck-starter",
        Severity.CRITICAL,
        place,
        min(signs),
        starter,
        summary=summary + look.it_waits(starter, "The starter"),
        remedy=remedy,
        evidence=tuple(evidence),
        intent=look.intent(Verb.CONTINUE if starter.is_stopped else Verb.KILL, starter),
    )


def _zombie(look: Look, starter: Process) -> Finding | None:
    since = look.stopwatch.lasted(look.limits["zombie-starter"]["seconds"], "zombie", starter.key)
    if since is None:
        return None
    parent, cause, place = look.parent(starter), look.hung.get(starter.ppid), place_of(starter)
    name = (parent and parent.daemon) or "parent"
    verb = Verb.CONTINUE if parent and parent.is_stopped else Verb.RESTART
    restart = look.command(f"restart {name.lower()}")
    cure = "Continue it (SIGCONT)." if verb is Verb.CONTINUE else f"Restart it: {restart}."
    if cause and cause.severity is Severity.WARNING:
        cure = f"Unless it comes back by itself, restart it: {restart}."
    return look.finding(
        "zombie-starter",
        Severity.CRITICAL,
        place,
        since,
        starter,
        summary=f"The starter of {place} (pid {starter.pid}{f', job {starter.job}' if starter.job else ''}) has "
        f"died{ending(starter)}, and its parent, the {name} (pid {starter.ppid}), does not collect it.",
        remedy=f"No signal helps a zombie, and no reboot is needed: the {name} is the problem. {cure}",
        evidence=(
            sighting(starter, f"a zombie for {look.ago(since)} or more"),
            *([sighting(parent)] if parent else []),
        ),
        parent=starter.ppid,
        intent=look.intent(verb, parent) if parent else None,
    )
