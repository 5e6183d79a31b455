"""stuck-shadow: a shadow that is stopped, spins, or has long been blocked."""

from collections.abc import Iterator

from ...model.finding import Finding, Severity
from ...model.process import Process, Role
from ...model.verbs import Verb
from .look import Look, sighting

KIND = "stuck-shadow"


def stuck_shadows(look: Look) -> Iterator[Finding]:
    for shadow in look.by_role[Role.SHADOW]:
        if (shadow.state != "S" or shadow.wait) and (finding := _judge(look, shadow)):
            yield finding


def _judge(look: Look, shadow: Process) -> Finding | None:
    limits = look.limits[KIND]
    job = f"job {shadow.job}" if shadow.job else "its job"
    kill = f"{look.command(f'kill {shadow.pid}')} ends it, and the job may then have to run again."
    verb = None
    if since := look.stopped_since(shadow, limits["seconds"]):
        state, verb = "is stopped by a signal or a debugger", Verb.CONTINUE
        remedy = "Continue it (SIGCONT), which loses nothing. Do not hold, remove or vacate the job first."
    elif since := look.spinning_since(shadow, limits["seconds"]):
        state, verb = "is spinning on the CPU, and takes no message", Verb.KILL
        remedy = f"If the job has ended, save its output on the execute node first. {kill}"
    elif since := look.blocked_since(shadow, limits["blocked"]):
        state = f"has been blocked for {look.ago(since)}"
        remedy = f"Clear what it waits for, and it goes on by itself. Otherwise {kill}"
    else:
        return None
    return look.finding(
        KIND,
        Severity.CRITICAL,
        shadow.job or f"pid {shadow.pid}",
        since,
        shadow,
        summary=f"The shadow of {job} (pid {shadow.pid}) {state}.{look.it_waits(shadow)} The job cannot send its "
        "output or end, and HTCondor thinks that it runs.",
        remedy=remedy,
        evidence=(sighting(shadow, f"for {look.ago(since)} or more"),),
        intent=look.intent(verb, shadow) if verb else None,
    )
