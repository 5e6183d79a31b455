"""stage-failure at Claim: a startd that the collector lists was asked from the head, and did not answer."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding, Severity
from ....model.flow import Stage
from ....model.pool import Asking, Pool, PoolMachine, Reply, startd_key
from ....model.text import counted, listed
from ...context.pool import PoolContext
from ...kinds import STAGE_FAILURE
from ...rule import rule
from .wording import stage_failure


@rule(STAGE_FAILURE, on=PoolContext)
def unreachable_machines(context: PoolContext) -> Iterator[Finding]:
    """It matters only on a submit host: from anywhere else, a firewall may be meant to keep us out."""
    pool = context.pool
    if pool is None or context.name != pool.asker or context.name not in pool.schedds.values():
        return
    asked = (pool.machines[host] for host in pool.replies if host in pool.machines)
    silent = {machine.name: asking for machine in asked if (asking := _unanswered(context, pool, machine))}
    if len(silent) >= context.thresholds[STAGE_FAILURE]["machines"]:
        yield _many(context, silent)
    else:
        yield from (_one(context, pool.machines[host], asking) for host, asking in silent.items())


def _unanswered(context: PoolContext, pool: Pool, machine: PoolMachine) -> Asking | None:
    """Only a machine's own startd counts, as a pilot may end without signing off."""
    asking, startd = pool.replies[machine.name].get(startd_key("")), machine.startds.get("")
    if startd is None or asking is None or asking.reply is not Reply.UNREACHABLE:
        return None
    if startd.started and startd.started > asking.round:
        return None  # it has been restarted since
    if asking.needs_repeating:
        context.stopwatch.suspicious = True
        return None
    return asking


def _one(context: PoolContext, machine: PoolMachine, asking: Asking) -> Finding:
    host, asker = machine.name, context.name
    state = "No job can start there from here."
    remedy = f"Check the firewalls between them, and that the machine and its startd run. `condortop {host}` opens it."
    if machine.newest > asking.since:
        state = "Its own updates still arrive, so jobs are matched to it and cannot start."
        remedy = (
            f"Let connections from {asker} through to its port, or set CCB_ADDRESS there. `condortop {host}` opens it."
        )
    return stage_failure(
        Stage.CLAIM,
        host,
        f"{asker} cannot reach {host}: the collector lists it, but its startd does not answer a connection. {state}",
        remedy,
        asking.since,
        context.now,
        evidence=(Evidence("startd", "it was asked at the address in its ad, and did not answer", time=asking.time),),
    )


def _many(context: PoolContext, silent: dict[str, Asking]) -> Finding:
    hosts = sorted(silent)
    return stage_failure(
        Stage.CLAIM,
        context.name,
        f"{context.name} cannot reach {counted(len(hosts), 'machine')} that the collector lists: {listed(hosts, 5)}. "
        "Their startds do not answer a connection, so no job can start there from here.",
        f"So many at once share a cause: check the firewall and the routes of {context.name}, their switch, and CCB.",
        min(asking.since for asking in silent.values()),
        context.now,
        severity=Severity.CRITICAL,
        evidence=tuple(
            Evidence("startd", "it did not answer", host=host, time=silent[host].time) for host in hosts[:8]
        ),
        hosts=tuple(hosts),
        count=len(hosts),
    )
