"""stuck-starter, as the head can tell it: a starter that does not answer, though its startd does."""

from collections.abc import Iterator

from ...model.finding import Evidence, Finding, Severity
from ...model.intent import Intent
from ...model.job_key import JobKey
from ...model.machine import Machine
from ...model.pool import Asking, Pool, Reply
from ...model.process import Process, Role
from ...model.text import duration
from ...model.verbs import Verb
from .look import PoolLook


def silent_starters(look: PoolLook) -> Iterator[Finding]:
    pool = look.pool
    if pool is None:
        return
    for host, replies in pool.replies.items():
        for slot, asking in replies.items():
            if asking.reply is Reply.SILENT and _still_holds(look, pool, host, slot, asking):
                yield _finding(look, pool, host, slot, asking)


def _still_holds(look: PoolLook, pool: Pool, host: str, slot_name: str, asking: Asking) -> bool:
    """Whatever has been heard since the starter was last asked may have overtaken its silence."""
    slot = pool.machines[host].slot(slot_name) if host in pool.machines else None
    if pool.time != asking.round and (slot is None or not asking.is_about(slot)):
        return False
    key = asking.job
    queue, job = pool.queue_of(key), pool.job(key)
    if queue and queue.time > asking.since and job and job.transfer:
        return False
    for machine in look.machines:
        if machine.name == host and machine.complete and _sees_processes(machine):
            starter = _starter(machine, slot_name)
            if starter is None or starter.is_zombie:
                return False
            running = machine.job_key(starter)
            if running and not running.may_be(key):
                return False
        # A starter waits for its shadow's every reply, so it is not to blame for that one's hanging.
        if key and key.schedd and any(map(_is_hung, _shadows(machine, key))):
            return False
    return True


def _sees_processes(machine: Machine) -> bool:
    return any(daemon.pid for daemon in machine.daemons)


def _starter(machine: Machine, slot: str) -> Process | None:
    return next((each for each in machine.processes.values() if each.role is Role.STARTER and each.slot == slot), None)


def _shadows(machine: Machine, job: JobKey) -> list[Process]:
    alike = (each for each in machine.processes.values() if each.role is Role.SHADOW and each.job == job.id)
    return [each for each in alike if machine.job_key(each) == job]


def _is_hung(shadow: Process) -> bool:
    return shadow.is_stopped or shadow.state == "D" or shadow.cpu > 50


def _finding(look: PoolLook, pool: Pool, host: str, slot: str, asking: Asking) -> Finding:
    opened = next((machine for machine in look.machines if machine.name == host), None)
    starter = _starter(opened, slot) if opened else None
    if opened and starter:
        how = f"condortop kill {starter.pid}{opened.host_option} does both"
    else:
        how = f"open the machine (condortop {host}), where one action does both"
    silence = f"no answer to {pool.asker} for {duration(asking.time - asking.since)}, while the startd answers"
    return Finding(
        kind="stuck-starter",
        severity=Severity.CRITICAL,
        host=host,
        subject=slot,
        summary=(
            f"The starter of job {asking.job} in {slot} on {host} does not answer, though its startd does and it has "
            "no files to transfer. HTCondor thinks that the job runs, but it cannot end or send its output."
        ),
        remedy=(
            f"Save the output, then kill the starter: {how}. If it is merely stopped, continue it. "
            "Do not hold or vacate the job first: that deletes the sandbox."
        ),
        since=asking.since,
        last_seen=asking.time,
        evidence=(
            Evidence("starter", silence, host=host, time=asking.time),
            Evidence("schedd", f"job {asking.job} is Running, and not transferring", time=asking.since),
        ),
        job=asking.job,
        pid=starter.pid if starter else None,
        slots=(slot,),
        intent=Intent(
            Verb.KILL, host, starter.key if starter else None, slot=slot, jobs=(asking.job,) if asking.job else ()
        ),
    )
