"""stuck-starter and zombie-starter."""

from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.process import Process, Role
from ...model.starter_job import SeenJob, job_of
from ...model.verbs import Verb
from .look import Look, ending, place_of, sighting


def starter_faults(look: Look) -> Iterator[Finding]:
    for starter in look.by_role[Role.STARTER]:
        finding = _zombie(look, starter) if starter.is_zombie else _stuck(look, starter)
        if finding:
            look.hung[starter.pid] = finding
            yield finding


def _stuck(look: Look, starter: Process) -> Finding | None:
    """Never for a missing job alone: the starter may be uploading, queued to, or waiting out a lease."""
    limits = look.limits["stuck-starter"]
    job = job_of(starter, look.machine.processes)
    signs = [
        look.stopped_since(starter, limits["seconds"]),
        look.spinning_since(starter, limits["seconds"]),
        look.blocked_since(starter, limits["blocked"]),
    ]
    if job.unreaped:
        signs.append(look.stopwatch.lasted(limits["seconds"], "unreaped", job.unreaped.key))
    since = min(filter(None, signs), default=None)
    if since is None:
        return None
    place = place_of(starter)
    if starter.is_stopped:
        remedy = "Continue the starter (SIGCONT), which loses nothing. Do not hold or vacate the job first."
    elif starter.wait and starter.wait.blocked:
        remedy = "Repair what it waits for, and it goes on by itself. A signal may not reach it until then."
    else:
        remedy = (
            f"Save the output, then kill the starter: {look.command(f'kill {starter.pid}')} does both. "
            "kill -9 or condor_vacate_job -fast alone deletes the sandbox."
        )
    evidence = [sighting(starter, f"for {look.ago(since)} or more")]
    if job.unreaped:
        evidence.append(sighting(job.unreaped, f"the job: ended{ending(job.unreaped.exit_status)}, not reaped"))
    return look.finding(
        "stuck-starter",
        Severity.CRITICAL,
        place,
        since,
        starter,
        summary=_summary(starter, job) + look.it_waits(starter, "The starter"),
        remedy=remedy,
        evidence=tuple(evidence),
        intent=look.intent(Verb.CONTINUE if starter.is_stopped else Verb.KILL, starter),
    )


def _summary(starter: Process, job: SeenJob) -> str:
    name = f"Job {starter.job}" if starter.job else "The job"
    place = place_of(starter)
    if starter.is_stopped:
        state = "is stopped"
    elif starter.state == "R":
        state = "is spinning on the CPU"
    else:
        state = "is blocked"
    if job.state != "ended":
        consequence = f"{name} cannot end or send its output until it goes on."
        return f"The starter of {place} (pid {starter.pid}) {state}. {consequence}"
    undone = "collected it" if job.unreaped else "finished sending its output"
    return (
        f"{name} on {place} has ended{ending(job.status)}, but its starter (pid {starter.pid}) {state} and has not "
        f"{undone}. Its results are still in the sandbox, and HTCondor thinks that it runs."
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
        f"died{ending(starter.exit_status)}, and its parent, the {name} (pid {starter.ppid}), does not collect it.",
        remedy=f"No signal helps a zombie, and no reboot is needed: the {name} is the problem. {cure}",
        evidence=(
            sighting(starter, f"a zombie for {look.ago(since)} or more"),
            *([sighting(parent)] if parent else []),
        ),
        parent=starter.ppid,
        intent=look.intent(verb, parent) if parent else None,
    )
