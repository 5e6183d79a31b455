"""What ads say outright: overloaded-daemon, broken-slot, and the findings that nodes publish."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...model.finding import Evidence, Finding, Severity
from ...model.job_key import JobKey
from ...model.pool import Pool
from ...model.slot import Slot
from ...model.text import counted
from ...model.tuning import Limits
from .look import PoolLook, Round

_RELIEF = {
    "SCHEDD": "Look for tools that run condor_q in a loop, floods of very short jobs, and a slow disk under SPOOL.",
    "COLLECTOR": "Look for tools that run condor_status in a loop, and for a short UPDATE_INTERVAL on many nodes.",
    "STARTD": "Look for costly policy expressions, frequent cron jobs, and very short jobs in many slots.",
}
_REPAIR = "StartLog gives the cause. Repair it, then drain the node and restart its startd: nothing else frees them."


def overloads_in_pool(ads: Round) -> Iterator[Finding]:
    pool = ads.pool
    seen = [(ad.host, ad.daemon, ad.duty_cycle, ad.started, ad.heard) for ad in pool.daemons.values()]
    seen += [
        (host, "STARTD", startd.duty_cycle, startd.started, startd.heard)
        for host, machine in pool.machines.items()
        for startd in machine.startds.values()
        if startd.duty_cycle
    ]
    for host, daemon, duty, started, heard in seen:
        if daemon == "COLLECTOR":  # it gives its figures as it answers
            started, heard = pool.collector_started, pool.time
        if duty and _is_overloaded(ads.limits, daemon, duty, heard - (started or 0)):
            yield _overloaded(host, daemon, duty, ads.stopwatch.since("overloaded", host, daemon), pool.time)


def overloads_on_machines(look: PoolLook) -> Iterator[Finding]:
    for machine in look.machines:
        for daemon in machine.daemons:
            process = machine.processes.get(daemon.pid or 0)
            duty, now = daemon.duty_cycle, machine.time
            if duty and process and _is_overloaded(look.limits, daemon.name, duty, now - process.started):
                since = look.stopwatch.since("overloaded", machine.name, daemon.name, at=now)
                yield _overloaded(machine.name, daemon.name, duty, since, now, process.pid)


def _is_overloaded(limits: Limits, daemon: str, duty: float, uptime: float) -> bool:
    """The figure is already an average, over the last 20 minutes. A negotiator may rightly never rest."""
    least = limits["overloaded-daemon"]
    return daemon != "NEGOTIATOR" and duty >= least["duty_cycle"] and uptime >= least["uptime"]


def _overloaded(host: str, daemon: str, duty: float, since: float, now: float, pid: int | None = None) -> Finding:
    return Finding(
        kind="overloaded-daemon",
        severity=Severity.WARNING,
        host=host,
        subject=daemon,
        summary=f"The {daemon.lower()} on {host} has been busy {min(duty, 1):.0%} of the time, so requests queue up.",
        remedy=f"{_RELIEF.get(daemon, 'Its log shows what keeps it busy.')} A restart will not help.",
        since=since,
        last_seen=now,
        evidence=(Evidence("collector" if pid is None else daemon.lower(), f"RecentDaemonCoreDutyCycle = {duty:.3f}"),),
        pid=pid,
    )


def broken_on_machines(look: PoolLook) -> Iterator[Finding]:
    for machine in look.machines:
        slots = [slot for slot in machine.slots if slot.broken]
        reason = next((daemon.broken for daemon in machine.daemons if daemon.broken and daemon.pid), None)
        if slots or reason:
            since = look.stopwatch.since("broken", machine.name, at=machine.time)
            finding = _broken(machine.name, slots, "startd", machine.time, reason)
            yield replace(finding, since=min(since, finding.since))


def broken_in_pool(ads: Round) -> Iterator[Finding]:
    pool = ads.pool
    reasons = {ad.host: ad.broken for ad in pool.daemons.values() if ad.broken}
    for host, machine in pool.machines.items():
        if machine.broken or host in reasons:
            yield _broken(host, machine.broken, "collector", pool.time, reasons.get(host))


def _broken(host: str, slots: Sequence[Slot], source: str, now: float, reason: str | None = None) -> Finding:
    """`reason` is the startd's own ad's, which also covers dynamic slots that it has since deleted."""
    evidence = [Evidence(source, f"{slot.full_name}: {slot.broken}", time=slot.heard) for slot in slots[:5]]
    evidence += [Evidence(source, f"BrokenReasons: {reason}")] if reason else []
    what = counted(len(slots), "slot") if slots[1:] else f"resources of {slots[0].name}" if slots else "resources"
    why = reason or slots[0].broken or ""
    return Finding(
        kind="broken-slot",
        severity=Severity.WARNING,
        host=host,
        subject=slots[0].name if len(slots) == 1 else host,
        summary=f"The startd on {host} has taken {what} out of service: {why.strip().rstrip('.')}.",
        remedy=_REPAIR,
        since=min((slot.entered for slot in slots if slot.entered), default=now),
        last_seen=now,
        evidence=tuple(evidence),
        count=len(slots) or 1,
        slots=tuple(slot.name for slot in slots),
    )


def _queue_is_read(pool: Pool, host: str, job: str) -> bool:
    """Then we know better than the node, which sees only the collector's ad."""
    slots = pool.machines[host].slots if host in pool.machines else ()
    queues = [pool.queue_of(pool.key_of(slot)) for slot in slots if slot.job == job]
    return bool(queues) and all(queues)


def published(pool: Pool) -> Iterator[Finding]:
    for host, publication in pool.published.items():
        for each in publication.findings:
            if each.kind == "phantom-job" and _queue_is_read(pool, host, each.subject):
                continue
            yield Finding(
                kind=each.kind,
                severity=each.severity,
                host=host,
                subject=each.subject,
                summary=f"{host} reports {each.kind} ({each.subject}) through its ads.",
                remedy=f"Open it for the evidence and the remedy: condortop {host}",
                since=each.since,
                last_seen=publication.checked,
                evidence=(Evidence("collector", "published by the node's own check", time=publication.checked),),
                job=JobKey(None, each.subject) if each.subject.replace(".", "", 1).isdecimal() else None,
            )
