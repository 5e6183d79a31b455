"""collector-unreachable, as our own queries meet it."""

from collections.abc import Iterator
from dataclasses import replace

from ...model.finding import Evidence, Finding, Severity
from ...model.pool import Outage
from ...model.text import duration
from .look import PoolLook


def unreachable_collectors(look: PoolLook) -> Iterator[Finding]:
    pool = look.pool
    outages = [(pool.asker, pool.name, pool.outage)] if pool and pool.outage else []
    for machine in look.machines:
        contact = machine.collector
        if contact.error and not (pool and pool.outage and pool.asker == machine.name):
            since = look.stopwatch.since("unreachable", machine.name, at=contact.silent_since or machine.time)
            until = machine.time if contact.silent_since else since
            outage = Outage(since, until, contact.failures, contact.error)
            outages.append((machine.name, machine.setting("COLLECTOR_HOST") or "", outage))
    for host, address, outage in outages:
        if _has_lasted(look, outage):
            yield _finding(host, address, outage)
    if pool and not pool.outage:
        for other in pool.other_collectors:
            if other.outage and _has_lasted(look, other.outage):
                yield _one_of_several(_finding(pool.asker, other.name, other.outage), other.name, pool.name)


def _has_lasted(look: PoolLook, outage: Outage) -> bool:
    limits = look.limits["collector-unreachable"]
    if outage.failures >= limits["failures"] or outage.until - outage.since >= limits["silence"]:
        return True
    look.stopwatch.suspicious = True
    return False


def _one_of_several(finding: Finding, failing: str, shown: str) -> Finding:
    return replace(
        finding,
        severity=Severity.WARNING,
        subject=failing,
        summary=f"{finding.summary} The pool is shown as {shown} has it.",
        remedy=f"Check that the collector at {failing} runs, then the network. Tools that try it first are slow.",
    )


def _finding(host: str, address: str, outage: Outage) -> Finding:
    collector = f"the collector at {address}" if address else "the collector"
    lasted = f" for {duration(outage.until - outage.since)}" if outage.until > outage.since else ""
    tries = f" to {outage.failures:,} queries" if outage.failures > 1 else ""
    return Finding(
        kind="collector-unreachable",
        severity=Severity.CRITICAL,
        host=host,
        subject="COLLECTOR",
        summary=f"{host} has had no answer{tries} from {collector}{lasted}: {outage.why.rstrip('.')}.",
        remedy=(
            "Check that the collector runs, then the network and COLLECTOR_HOST. "
            "Running jobs go on, but no new ones are matched."
        ),
        since=outage.since,
        last_seen=outage.until,
        evidence=(Evidence("collector", outage.why, time=outage.until),),
    )
