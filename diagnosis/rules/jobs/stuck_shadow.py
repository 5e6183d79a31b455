"""stuck-shadow: a shadow that is stopped, spins, or has long been blocked."""

from collections.abc import Iterator

from ....model.finding import Finding
from ....model.process import Process, Role
from ....model.verbs import Verb
from ...context.machine import MachineContext
from ...evidence import sighting
from ...kinds import STUCK_SHADOW
from ...phrases import sentences
from ...rule import rule


@rule(STUCK_SHADOW, on=MachineContext)
def stuck_shadows(context: MachineContext) -> Iterator[Finding]:
    for shadow in context.by_role[Role.SHADOW]:
        if shadow.state != "S" or shadow.wait:  # a submit host has thousands, and nearly all just sleep
            yield from _judge(context, shadow)


def _judge(context: MachineContext, shadow: Process) -> Iterator[Finding]:
    thresholds = context.thresholds[STUCK_SHADOW]
    kill = f"{context.command(f'kill {shadow.pid}')} ends it, and the job may then have to run again."
    if since := context.stopped_since(shadow, thresholds["seconds"]):
        state, intent = "is stopped by a signal or a debugger", context.intent(Verb.CONTINUE, shadow)
        remedy = "Continue it (SIGCONT), which loses nothing. Do not hold, remove or vacate the job first."
    elif since := context.spinning_since(shadow, thresholds["seconds"]):
        state, intent = "is spinning on the CPU, and takes no message", context.intent(Verb.KILL, shadow)
        remedy = f"If the job has ended, save its output on the execute node first. {kill}"
    elif since := context.blocked_since(shadow, thresholds["blocked"]):
        state, intent = f"has been blocked for {context.ago(since)}", None
        remedy = f"Clear what it waits for, and it goes on by itself. Otherwise {kill}"
    else:
        return
    job = f"job {shadow.job}" if shadow.job else "its job"
    summary = sentences(
        f"The shadow of {job} (pid {shadow.pid}) {state}.",
        context.it_waits(shadow),
        "The job cannot send its output or end, and HTCondor thinks that it runs.",
    )
    evidence = (sighting(shadow, f"for {context.ago(since)} or more"),)
    subject = shadow.job or f"pid {shadow.pid}"
    yield context.finding(STUCK_SHADOW, subject, since, shadow, summary, remedy, evidence=evidence, intent=intent)
