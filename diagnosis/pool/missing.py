"""missing-node: a startd runs, or was listed, and the collector does not list it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...model.finding import Evidence, Finding, Severity
from ...model.pool import DaemonAd, Pool
from ...model.text import counted, duration
from ...model.tuning import Limits
from .look import Expiry, PoolLook, Round, last_answer, overdue_after, own_interval

_SHUTDOWN = 5  # a startd withdraws its ads a moment before it exits
_LOOK_THERE = "Its StartLog says whether updates fail; the CollectorLog says whether they are refused."


def _finding(host: str, summary: str, remedy: str, evidence: Evidence, since: float, now: float) -> Finding:
    return Finding("missing-node", Severity.WARNING, host, host, summary, remedy, since, now, (evidence,))


def _is_refilling(uptime: float | None, interval: float, limits: Limits) -> bool:
    """A new collector learns of each machine by its second update: the first comes with the old one's session."""
    return uptime is not None and uptime < interval + overdue_after(interval, limits)


def _time_to_appear(interval: float, limits: Limits) -> float:
    return min(limits["missing-node"]["seconds"], overdue_after(interval, limits))


def _unlisted(master: DaemonAd, since: float, now: float) -> Finding:
    """A master whose startd is switched off does not say so before its next update, five minutes later at most."""
    sure = master.heard > since + _SHUTDOWN
    summary = (
        f"The collector lists no slot of {master.host}, whose master said {duration(now - master.heard)} ago that its "
        f"startd runs{'.' if sure else '. It may have been switched off since.'}"
    )
    evidence = Evidence("collector", f"the ad of master {master.name} has a STARTD_StartTime", time=master.heard)
    finding = _finding(master.host, summary, f"Open it: condortop {master.host}. {_LOOK_THERE}", evidence, since, now)
    return finding if sure else replace(finding, severity=Severity.INFO)


def note_expiries(before: Pool, pool: Pool, known: Mapping[str, Expiry], limits: Limits) -> dict[str, Expiry]:
    """One that goes while its ads are fresh has shut down, as pilots and rebooting nodes do all day."""
    if pool.constraint:  # a machine may merely have stopped matching
        return {}
    expired = dict(known)
    for host in before.machines.keys() - pool.machines.keys() - pool.unlisted:
        machine = before.machines[host]
        asleep = any(startd.offline for startd in machine.startds.values())
        if not asleep and before.listed - machine.newest > pool.update_interval(machine) * 1.1 + 2:
            expired[host] = Expiry(machine.newest, pool.time, len(machine.slots))
    oldest = pool.time - limits["missing-node"]["remember"]
    return {host: each for host, each in expired.items() if host not in pool.machines and each.noticed > oldest}


def expired_nodes(ads: Round) -> Iterator[Finding]:
    now = ads.pool.time
    for host, (heard, _, slots) in ads.expired.items():
        summary = (
            f"{host} has dropped out of the collector with its {counted(slots, 'slot')}. It did not sign off: "
            f"it fell silent {duration(now - heard)} ago, and its ads expired."
        )
        remedy = f"The machine is down or cut off, or its startd hangs. Open it to see which: condortop {host}"
        yield _finding(host, summary, remedy, Evidence("collector", "its last update", time=heard), heard, now)


def unlisted_nodes(ads: Round) -> Iterator[Finding]:
    """A master says that its startd runs, and the collector has no slot of it."""
    pool = ads.pool
    uptime = None if pool.collector_started is None else pool.time - pool.collector_started
    if pool.constraint or _is_refilling(uptime, pool.interval, ads.limits):
        return
    for ad in pool.daemons.values():
        if ad.startd_started is None or ad.host in pool.machines or ad.host in ads.expired:
            continue
        since = ads.stopwatch.since("unlisted", ad.host)
        if pool.time - ad.startd_started >= _time_to_appear(pool.interval, ads.limits):
            yield _unlisted(ad, since, pool.time)


def unlisted_machines(look: PoolLook) -> Iterator[Finding]:
    """A watched machine's startd runs, and its own query finds no ad of it."""
    for machine in look.machines:
        daemon, looked = machine.daemon("STARTD"), last_answer(machine.collector)
        startd = machine.processes.get(daemon.pid) if daemon and daemon.pid else None
        if machine.claims != () or not looked or not startd or not machine.slots:
            continue
        interval = own_interval(machine)
        if looked - startd.started < _time_to_appear(interval, look.limits):
            continue
        if _is_refilling(machine.collector.uptime, interval, look.limits):
            continue
        since = look.stopwatch.since("unlisted", machine.name, startd.key, at=machine.time)
        if machine.time - since < _SHUTDOWN:
            look.stopwatch.suspicious = True
            continue
        summary = (
            f"The startd of {machine.name} has run for {duration(machine.time - startd.started)}, but the "
            "collector lists none of its slots, so no job will be matched to it."
        )
        evidence = Evidence("processes", f"condor_startd is pid {startd.pid}; the collector has no ad of it")
        yield _finding(machine.name, summary, _LOOK_THERE, evidence, since, machine.time)
