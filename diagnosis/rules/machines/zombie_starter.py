"""zombie-starter: a starter has died, and its startd does not collect it."""

from collections.abc import Iterator

from ....model.finding import Finding, Severity
from ....model.intent import Intent
from ....model.job_key import JobKey
from ....model.process import Process, Role
from ....model.verbs import Verb
from ...burst_rule import burst_finding, how_often
from ...context.logs import LogContext
from ...context.machine import MachineContext
from ...evidence import sighting
from ...facts.pasted_processes import PastedProcess, PastedProcesses
from ...facts.runs.run import UNKNOWN_JOB
from ...facts.starter_signals import SignalLoop, SignalLoops
from ...kinds import HUNG_DAEMON, STUCK_STARTER, ZOMBIE_STARTER
from ...phrases import how_it_ended, if_known, place_of
from ...rule import log_rule, rule
from ..pasted import pasted_finding, starter_title

LOOP_OVER = 120.0  # the startd tries every few seconds, so this much silence means that it has stopped


@rule(ZOMBIE_STARTER, on=MachineContext)
def zombie_starters(context: MachineContext) -> Iterator[Finding]:
    seconds = context.thresholds[ZOMBIE_STARTER]["seconds"]
    for starter in context.by_role[Role.STARTER]:
        if starter.is_zombie and (since := context.stopwatch.lasted(seconds, "zombie", starter.key)):
            yield _seen_dead(context, starter, since)


def _seen_dead(context: MachineContext, starter: Process, since: float) -> Finding:
    parent, place = context.parent(starter), place_of(starter)
    name, intent = "parent", None
    evidence = [sighting(starter, f"a zombie for {context.ago(since)} or more")]
    if parent:
        name = parent.daemon or name
        intent = context.intent(Verb.CONTINUE if parent.is_stopped else Verb.RESTART, parent)
        evidence.append(sighting(parent))
    restart = context.command(f"restart {name.lower()}")
    cause = context.finding_about(starter.ppid, HUNG_DAEMON)
    if cause and cause.severity is Severity.WARNING:
        cure = f"Unless it comes back by itself, restart it: {restart}."
    elif parent and parent.is_stopped:
        cure = "Continue it (SIGCONT)."
    else:
        cure = f"Restart it: {restart}."
    return context.finding(
        ZOMBIE_STARTER,
        place,
        since,
        starter,
        f"The starter of {place} (pid {starter.pid}{if_known(', job {}', starter.job)}) has "
        f"died{how_it_ended(starter.exit_status)}, and its parent, the {name} (pid {starter.ppid}), "
        "does not collect it.",
        f"No signal helps a zombie, and no reboot is needed: the {name} is the problem. {cure}",
        evidence=tuple(evidence),
        parent=starter.ppid,
        intent=intent,
    )


@log_rule(ZOMBIE_STARTER, reads=SignalLoops)
def starters_that_take_no_signal(context: LogContext, loop: SignalLoop) -> Iterator[Finding]:
    host, burst, failed = loop.host, loop.burst, loop.failed_start
    if any(stuck.host == host and stuck.pid == loop.pid for stuck in context.found(STUCK_STARTER)):
        return  # the startd has had to kill it, so it was alive
    job, slot, cited, dead = loop.job, loop.slot, burst.records, "is dead"
    if failed:
        slot, cited = slot or failed.slot, [failed.records[-1], *cited]
        dead = "is dead after it failed to execute the job"
        if failed.job != UNKNOWN_JOB:
            job = failed.job
    if loop.is_alive:
        state = "lives, but takes no signal"
        remedy = f"See whether it is stopped or blocked; `condortop kill {loop.pid}` saves its sandbox and ends it."
    else:
        state = f"{dead}, and has not been reaped"
        remedy = (
            "No signal helps a zombie; its parent is the problem. Restart the startd "
            "(`condortop restart STARTD`). No reboot is needed."
        )
    who = f"The starter{if_known(' (pid {})', loop.pid)}{if_known(' of job {}', job)}"
    has_stopped = context.live and context.age(host, burst.last) > LOOP_OVER
    yield burst_finding(
        ZOMBIE_STARTER,
        burst,
        slot or if_known("starter {}", loop.pid) or "STARTD",
        f"{who} {state}: the startd tried to signal it {how_often(burst)}.",
        remedy,
        cited,
        job=JobKey.of(None, job),
        pid=loop.pid,
        active=not has_stopped and not context.is_gone(host, loop.pid, burst.since),
        intent=Intent(Verb.RESTART, host, daemon="STARTD") if host and context.live else None,
    )


@log_rule(ZOMBIE_STARTER, reads=PastedProcesses)
def zombie_starters_in_a_paste(_context: LogContext, process: PastedProcess) -> Iterator[Finding]:
    if process.is_zombie and not process.daemon:
        yield pasted_finding(
            ZOMBIE_STARTER,
            process,
            f"{starter_title(process)} is dead, and its startd has not collected it.",
            "No signal helps a zombie. If it stays, continue or restart the startd; no reboot is needed.",
        )
