"""overloaded-daemon: a daemon says that it is busy nearly all the time."""

from collections.abc import Iterator
from dataclasses import replace

from ....model.finding import Evidence, Finding
from ...context.base import Context
from ...context.pool import AdsContext, PoolContext
from ...kinds import OVERLOADED_DAEMON
from ...rule import rule

_RELIEF = {
    "SCHEDD": "Look for tools that run condor_q in a loop, floods of very short jobs, and a slow disk under SPOOL.",
    "COLLECTOR": "Look for tools that run condor_status in a loop, and for a short UPDATE_INTERVAL on many nodes.",
    "STARTD": "Look for costly policy expressions, frequent cron jobs, and very short jobs in many slots.",
}


@rule(OVERLOADED_DAEMON, on=AdsContext)
def overloads_in_ads(context: AdsContext) -> Iterator[Finding]:
    pool = context.pool
    seen = [(ad.daemon, ad.duty_cycle, ad.started, ad.heard) for ad in context.daemons]
    if context.machine:
        seen += [("STARTD", each.duty_cycle, each.started, each.heard) for each in context.machine.startds.values()]
    for daemon, duty, started, heard in seen:
        if daemon == "COLLECTOR":  # it gives its figures as it answers
            started, heard = pool.collector_started, pool.time
        if duty and _is_overloaded(context, daemon, duty, heard - (started or 0)):
            since = context.stopwatch.since("overloaded", context.name, daemon)
            yield replace(_finding(context.name, daemon, duty, since, pool.time, "collector"), is_second_hand=True)


@rule(OVERLOADED_DAEMON, on=PoolContext)
def overloads_on_a_machine(context: PoolContext) -> Iterator[Finding]:
    machine = context.machine
    if machine is None:
        return
    for daemon in machine.daemons:
        process, duty = machine.processes.get(daemon.pid or 0), daemon.duty_cycle
        if duty and process and _is_overloaded(context, daemon.name, duty, machine.time - process.started):
            since = context.stopwatch.since("overloaded", machine.name, daemon.name, at=machine.time)
            finding = _finding(machine.name, daemon.name, duty, since, machine.time, daemon.name.lower())
            yield replace(finding, pid=process.pid)


def _is_overloaded(context: Context, daemon: str, duty: float, uptime: float) -> bool:
    """The figure is already an average, over the last 20 minutes. A negotiator may rightly never rest."""
    least = context.thresholds[OVERLOADED_DAEMON]
    return daemon != "NEGOTIATOR" and duty >= least["duty_cycle"] and uptime >= least["uptime"]


def _finding(host: str, daemon: str, duty: float, since: float, now: float, source: str) -> Finding:
    return OVERLOADED_DAEMON.finding(
        host,
        daemon,
        f"The {daemon.lower()} on {host} has been busy {min(duty, 1):.0%} of the time, so requests queue up.",
        f"{_RELIEF.get(daemon, 'Its log shows what keeps it busy.')} A restart will not help.",
        since,
        now,
        evidence=(Evidence(source, f"RecentDaemonCoreDutyCycle = {duty:.3f}"),),
    )
