"""missing-node: a startd runs, or was listed, and the collector does not list it."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding, Severity
from ....model.pool import DaemonAd
from ....model.text import counted, duration
from ...context.base import Context
from ...context.pool import AdsContext, PoolContext
from ...facts.updates import last_answer, overdue_after, own_interval, startd_process
from ...kinds import MISSING_NODE
from ...rule import rule

_SHUTDOWN = 5  # a startd withdraws its ads a moment before it exits
_LOOK_THERE = "Its StartLog says whether updates fail; the CollectorLog says whether they are refused."


@rule(MISSING_NODE, on=AdsContext)
def expired_nodes(context: AdsContext) -> Iterator[Finding]:
    host, now = context.name, context.pool.time
    if expiry := context.history.expired.get(host):
        yield MISSING_NODE.finding(
            host,
            host,
            f"{host} has dropped out of the collector with its {counted(expiry.slots, 'slot')}. It did not sign off: "
            f"it fell silent {duration(now - expiry.heard)} ago, and its ads expired.",
            f"The machine is down or cut off, or its startd hangs. Open it to see which: condortop {host}",
            expiry.heard,
            now,
            evidence=(Evidence("collector", "its last update", time=expiry.heard),),
            is_second_hand=True,
        )


@rule(MISSING_NODE, on=AdsContext)
def masters_without_slots(context: AdsContext) -> Iterator[Finding]:
    """A master says that its startd runs, and the collector has no slot of it."""
    pool = context.pool
    if context.machine or pool.constraint or context.name in context.history.expired:
        return
    if pool.collector_started and _is_refilling(context, pool.time - pool.collector_started, pool.interval):
        return
    for ad in context.daemons:
        if ad.startd_started is not None:
            since = context.stopwatch.since("unlisted", ad.host)
            if pool.time - ad.startd_started >= _time_to_appear(context, pool.interval):
                yield _unlisted(ad, since, pool.time)
                return


@rule(MISSING_NODE, on=AdsContext)
def masters_without_a_startd(context: AdsContext) -> Iterator[Finding]:
    """A master's ad is the same whether its startd was switched off or cannot start, so its logs must tell."""
    pool, host = context.pool, context.name
    master = pool.masters.get(host)
    if master is None or not master.is_startd_off or context.machine or host in pool.drain_notes:
        return
    if host not in context.history.expired:
        yield MISSING_NODE.finding(
            host,
            host,
            f"The master of {host} runs no startd, so no job runs there. It may have been switched off.",
            f"`condortop undrain {host}` switches it on.",
            context.stopwatch.since("no startd", host),
            pool.time,
            severity=Severity.INFO,
            evidence=(Evidence("collector", f"the ad of master {master.name} has STARTD_StartTime = 0"),),
            is_second_hand=True,
        )


def _unlisted(master: DaemonAd, since: float, now: float) -> Finding:
    """A master whose startd is switched off does not say so before its next update, five minutes later at most."""
    host, severity = master.host, MISSING_NODE.severity
    summary = (
        f"The collector lists no slot of {host}, whose master said {duration(now - master.heard)} ago that its "
        "startd runs."
    )
    if master.heard <= since + _SHUTDOWN:
        severity, summary = Severity.INFO, f"{summary} It may have been switched off since."
    return MISSING_NODE.finding(
        host,
        host,
        summary,
        f"Open it: condortop {host}. {_LOOK_THERE}",
        since,
        now,
        severity=severity,
        evidence=(Evidence("collector", f"the ad of master {master.name} has a STARTD_StartTime", time=master.heard),),
        is_second_hand=True,
    )


@rule(MISSING_NODE, on=PoolContext)
def unlisted_machines(context: PoolContext) -> Iterator[Finding]:
    """A watched machine's startd runs, and its own query finds no ad of it."""
    machine = context.machine
    if machine is None or machine.claims != () or not machine.slots:
        return
    startd, looked, interval = startd_process(machine), last_answer(machine.collector), own_interval(machine)
    if not startd or not looked or looked - startd.started < _time_to_appear(context, interval):
        return
    if _is_refilling(context, machine.collector.uptime, interval):
        return
    since = context.stopwatch.since("unlisted", machine.name, startd.key, at=machine.time)
    if machine.time - since < _SHUTDOWN:
        context.stopwatch.suspicious = True
        return
    yield MISSING_NODE.finding(
        machine.name,
        machine.name,
        f"The startd of {machine.name} has run for {duration(machine.time - startd.started)}, but the "
        "collector lists none of its slots, so no job will be matched to it.",
        _LOOK_THERE,
        since,
        machine.time,
        evidence=(Evidence("processes", f"condor_startd is pid {startd.pid}; the collector has no ad of it"),),
    )


def _is_refilling(context: Context, uptime: float | None, interval: float) -> bool:
    """A new collector learns of each machine by its second update: the first comes with the old one's session."""
    return uptime is not None and uptime < interval + overdue_after(interval, context.thresholds)


def _time_to_appear(context: Context, interval: float) -> float:
    return min(context.thresholds[MISSING_NODE]["seconds"], overdue_after(interval, context.thresholds))
