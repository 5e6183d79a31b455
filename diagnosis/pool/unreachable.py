"""collector-unreachable, as our own queries meet it."""

from collections.abc import Iterator

from ...model.finding import Evidence, Finding, Severity
from ...model.pool import Outage
from ...model.text import duration
from .look import PoolLook


def unreachable_collectors(look: PoolLook) -> Iterator[Finding]:
    pool, limits = look.pool, look.limits["collector-unreachable"]
    outages = [(pool.asker, pool.name, pool.outage)] if pool and pool.outage else []
    for machine in look.machines:
        contact = machine.collector
        if contact.error and not (pool and pool.outage and pool.asker == machine.name):
            since = look.stopwatch.since("unreachable", machine.name, at=contact.silent_since or machine.time)
            until = machine.time if contact.silent_since else since
            outage = Outage(since, until, contact.failures, contact.error)
            outages.append((machine.name, machine.setting("COLLECTOR_HOST") or "", outage))
    for host, address, outage in outages:
        if outage.failures >= limits["failures"] or outage.until - outage.since >= limits["silence"]:
            yield _finding(host, address, outage)
        else:
            look.stopwatch.suspicious = True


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
