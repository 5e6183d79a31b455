"""stuck-starter: a starter that is stopped, spins or is blocked, as its machine, the head or the logs show it."""

import re
from collections.abc import Iterator

from ....model.finding import Evidence, Finding, Severity
from ....model.intent import Intent
from ....model.job_key import JobKey
from ....model.machine import Machine
from ....model.pool import Asking, Pool, Reply
from ....model.process import Process, Role
from ....model.starter_job import SeenJob, job_of
from ....model.text import duration
from ....model.verbs import Verb
from ...burst_rule import burst_finding, how_often
from ...context.logs import LogContext
from ...context.machine import MachineContext
from ...context.pool import PoolContext
from ...evidence import sighting
from ...facts.pasted_processes import PastedProcess, PastedProcesses
from ...facts.starter_signals import KilledStarter, KilledStarters
from ...kinds import STUCK_STARTER
from ...phrases import how_it_ended, if_known, job_title, place_of, sentences
from ...rule import log_rule, rule
from ..pasted import pasted_finding, starter_title

_LONGEST_ERRAND = 600.0  # seconds of silence that a Chirp transfer or a large sandbox excuses
_SPINNING = 90.0  # percent of a processor, in a pasted row
_JUST_STARTED = re.compile(r"(?:00:00:\d\d|0:\d\d(?:\.\d\d)?)$")  # under a minute of processor time


@rule(STUCK_STARTER, on=MachineContext)
def stuck_starters(context: MachineContext) -> Iterator[Finding]:
    """A missing job alone is no sign: the starter may be uploading, queued to upload, or waiting out a lease."""
    thresholds = context.thresholds[STUCK_STARTER]
    for starter in context.by_role[Role.STARTER]:
        if starter.is_zombie:
            continue
        job = job_of(starter, context.machine.processes)
        signs = [
            context.stopped_since(starter, thresholds["seconds"]),
            context.spinning_since(starter, thresholds["seconds"]),
            context.blocked_since(starter, thresholds["blocked"]),
        ]
        if job.unreaped:
            signs.append(context.stopwatch.lasted(thresholds["seconds"], "unreaped", job.unreaped.key))
        if starter.silent_since:  # where there are no zombies
            signs.append(context.stopwatch.lasted(thresholds["seconds"], "silent", starter.key, starter.silent_since))
        if since := min(filter(None, signs), default=None):
            yield _seen_stuck(context, starter, job, since)


def _seen_stuck(context: MachineContext, starter: Process, job: SeenJob, since: float) -> Finding:
    verb = Verb.KILL
    if starter.is_stopped:
        verb = Verb.CONTINUE
        remedy = "Continue the starter (SIGCONT), which loses nothing. Do not hold or vacate the job first."
    elif starter.wait and starter.wait.blocked:
        remedy = "Repair what it waits for, and it goes on by itself. A signal may not reach it until then."
    else:
        remedy = (
            f"Save the output, then kill the starter: {context.command(f'kill {starter.pid}')} does both. "
            "kill -9 or condor_vacate_job -fast alone deletes the sandbox."
        )
    evidence = [sighting(starter, f"for {context.ago(since)} or more")]
    if job.unreaped:
        evidence.append(sighting(job.unreaped, f"the job: ended{how_it_ended(job.unreaped.exit_status)}, not reaped"))
    if starter.silent_since:
        silence = f"the job's process (pid {starter.job_pid}) is gone, and its starter has not logged that"
        evidence.append(Evidence("processes", silence, time=starter.silent_since))
    return context.finding(
        STUCK_STARTER,
        place_of(starter),
        since,
        starter,
        sentences(_summary(starter, job), context.it_waits(starter, "The starter")),
        remedy,
        evidence=tuple(evidence),
        intent=context.intent(verb, starter),
    )


def _summary(starter: Process, job: SeenJob) -> str:
    name, place = job_title(starter.job), place_of(starter)
    if starter.is_stopped:
        state = "is stopped"
    elif starter.state == "R":
        state = "is spinning on the CPU"
    elif starter.silent_since:
        state = "neither logs nor answers,"
    else:
        state = "is blocked"
    if job.state != "ended":
        consequence = f"{name} cannot end or send its output until it goes on."
        return f"The starter of {place} (pid {starter.pid}) {state}. {consequence}"
    undone = "collected it" if job.unreaped or starter.silent_since else "finished sending its output"
    return (
        f"{name} on {place} has ended{how_it_ended(job.status)}, but its starter (pid {starter.pid}) {state} and has "
        f"not {undone}. Its results are still in the sandbox, and HTCondor thinks that it runs."
    )


@rule(STUCK_STARTER, on=PoolContext)
def silent_starters(context: PoolContext) -> Iterator[Finding]:
    """Without SSH, the head knows a stuck starter by its silence, while its startd answers."""
    pool = context.pool
    if pool is None:
        return
    for slot, asking in pool.replies.get(context.name, {}).items():
        if asking.reply is Reply.SILENT and not _is_overtaken(context, pool, slot, asking):
            if asking.why:
                yield _silent_or_busy(context, slot, asking)
            else:
                yield _silent(context, pool, slot, asking)


def _is_overtaken(context: PoolContext, pool: Pool, slot: str, asking: Asking) -> bool:
    """True if something that was heard since the starter was last asked explains its silence."""
    if pool.time != asking.round and not _is_still_listed(pool, context.name, slot, asking):
        return True
    queue, job = pool.queue_of(asking.job), pool.job(asking.job)
    if queue and job and job.transfer and queue.time > asking.since:
        return True
    if context.machine and _shows_another_run(context.machine, slot, asking.job):
        return True
    # A starter waits for its shadow's every reply, so it is not to blame when that one hangs.
    return any(_has_hung_shadow(machine, asking.job) for machine in context.connected.values())


def _is_still_listed(pool: Pool, host: str, slot_name: str, asking: Asking) -> bool:
    if host not in pool.machines:
        return False
    slot = pool.machines[host].slot(slot_name)
    return slot is not None and asking.is_about(slot)


def _shows_another_run(machine: Machine, slot: str, job: JobKey | None) -> bool:
    """True if the machine's processes show that the slot has no living starter, or one with another job."""
    if not machine.complete or not any(daemon.pid for daemon in machine.daemons):
        return False
    starter = _starter_in(machine, slot)
    if starter is None or starter.is_zombie:
        return True
    running = machine.job_key(starter)
    return running is not None and not running.may_be(job)


def _starter_in(machine: Machine, slot: str) -> Process | None:
    return next((each for each in machine.processes.values() if each.role is Role.STARTER and each.slot == slot), None)


def _has_hung_shadow(machine: Machine, job: JobKey | None) -> bool:
    if job is None or job.schedd is None:
        return False
    alike = (each for each in machine.processes.values() if each.role is Role.SHADOW and each.job == job.id)
    shadows = [each for each in alike if machine.job_key(each) == job]
    return any(shadow.is_stopped or shadow.state == "D" or shadow.cpu > 50 for shadow in shadows)


def _silent_or_busy(context: PoolContext, slot: str, asking: Asking) -> Finding:
    """The head cannot tell this starter from a healthy one, so nothing is to be killed on its word."""
    host, silence = context.name, asking.time - asking.since
    return STUCK_STARTER.finding(
        host,
        slot,
        f"The starter of job {asking.job} in {slot} on {host} has not answered for {duration(silence)}. "
        f"It may be stuck, or only busy {asking.why}.",
        f"Open the machine (condortop {host}), which shows what the starter is doing.",
        asking.since,
        asking.time,
        severity=Severity.WARNING if silence >= _LONGEST_ERRAND else Severity.INFO,
        job=asking.job,
        slots=(slot,),
        is_second_hand=True,
    )


def _silent(context: PoolContext, pool: Pool, slot: str, asking: Asking) -> Finding:
    host, opened = context.name, context.machine
    how, pid, process = f"open the machine (condortop {host}), where one action does both", None, None
    if opened and (starter := _starter_in(opened, slot)):
        how, pid, process = f"condortop kill {starter.pid}{opened.host_option} does both", starter.pid, starter.key
    silence = f"no answer to {pool.asker} for {duration(asking.time - asking.since)}, while the startd answers"
    return STUCK_STARTER.finding(
        host,
        slot,
        f"The starter of job {asking.job} in {slot} on {host} does not answer, though its startd does and it has "
        "no files to transfer. HTCondor thinks that the job runs, but it cannot end or send its output.",
        f"Save the output, then kill the starter: {how}. If it is merely stopped, continue it. "
        "Do not hold or vacate the job first: that deletes the sandbox.",
        asking.since,
        asking.time,
        evidence=(
            Evidence("starter", silence, host=host, time=asking.time),
            Evidence("schedd", f"job {asking.job} is Running, and not transferring", time=asking.since),
        ),
        job=asking.job,
        pid=pid,
        slots=(slot,),
        intent=Intent(Verb.KILL, host, process, slot=slot, jobs=(asking.job,) if asking.job else ()),
    )


@log_rule(STUCK_STARTER, reads=KilledStarters)
def starters_killed_by_the_startd(context: LogContext, starter: KilledStarter) -> Iterator[Finding]:
    burst = starter.burst
    what = "did not respond to the request to kill its job" if starter.ignored_kill else "stopped sending keep-alives"
    summary = (
        f"The starter (pid {starter.pid}){if_known(' of job {}', starter.job)} was stuck: it {what}, "
        "so the startd killed it and deleted its sandbox."
    )
    if burst.count > 1:
        summary += f" That happened {how_often(burst)} here."
    yield burst_finding(
        STUCK_STARTER,
        burst,
        starter.place,
        summary,
        "Output that had not been sent is lost, and the job runs again. The end of its StarterLog shows where it "
        "stopped. Next time, `condortop kill PID` saves the sandbox first.",
        job=JobKey.of(None, starter.job),
        pid=starter.pid,
        active=not context.is_gone(starter.host, starter.pid, burst.last),
    )


@log_rule(STUCK_STARTER, reads=PastedProcesses)
def stuck_starters_in_a_paste(_context: LogContext, process: PastedProcess) -> Iterator[Finding]:
    if process.daemon or process.is_zombie:
        return
    signs: list[str] = []
    remedy = f"On that machine, `condortop kill {process.pid}` saves the job's output and then kills the starter."
    busiest = max(process.rows, key=lambda row: row.cpu, default=None)
    if process.is_stopped:
        signs.append("is stopped")
        remedy = f"Continue it: `kill -CONT {process.pid}`."
    elif busiest and busiest.cpu >= _SPINNING and not _JUST_STARTED.match(busiest.used):
        signs.append(f"spins at {busiest.cpu:.0f}% CPU")
    for child in process.dead_children[:1]:
        signs.append(f"has not collected {child.name} (pid {child.pid}), which has ended")
    if signs:
        yield pasted_finding(STUCK_STARTER, process, f"{starter_title(process)} {' and '.join(signs)}.", remedy)
