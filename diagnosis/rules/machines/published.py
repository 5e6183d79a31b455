"""The findings, of any kind, that a node's own check has put into its ads."""

from collections.abc import Iterator

from ....model.finding import Evidence, Finding
from ....model.job_key import JobKey
from ....model.pool import Pool
from ...context.pool import PoolContext
from ...kind import Kind
from ...kinds import PHANTOM_JOB
from ...rule import rule


@rule(on=PoolContext)
def published_findings(context: PoolContext) -> Iterator[Finding]:
    pool, host = context.pool, context.name
    if pool is None or not pool.loaded or host not in pool.published:
        return
    publication = pool.published[host]
    if _have_seen_since(context, publication.checked):
        return
    for each in publication.findings:
        if each.kind == PHANTOM_JOB.name and _queue_is_read(pool, host, each.subject):
            continue
        is_about_a_job = each.subject.replace(".", "", 1).isdecimal()
        yield Kind(each.kind, each.severity).finding(
            host,
            each.subject,
            f"{host} reports {each.kind} ({each.subject}) through its ads.",
            f"Open it for the evidence and the remedy: condortop {host}",
            # Each run of the node's check begins afresh, so the start that was published first is kept.
            context.stopwatch.since("published", host, each.kind, each.subject, at=each.since),
            publication.checked,
            evidence=(Evidence("collector", "published by the node's own check", time=publication.checked),),
            job=JobKey(None, each.subject) if is_about_a_job else None,
            is_second_hand=True,
        )


def _have_seen_since(context: PoolContext, checked: float) -> bool:
    """True if we watch the machine ourselves, or did until after its check."""
    if context.machine and context.machine.complete:
        return True
    machine = context.state.machine(context.name)
    return machine is not None and machine.complete and machine.time >= checked


def _queue_is_read(pool: Pool, host: str, job: str) -> bool:
    """True if we read this job's queue. Our result then replaces the node's, which sees only the collector's ad."""
    if host not in pool.machines:
        return False
    queues = [pool.queue_of(pool.key_of(slot)) for slot in pool.machines[host].slots if slot.job == job]
    return bool(queues) and all(queues)
