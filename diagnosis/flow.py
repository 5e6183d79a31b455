"""How work moves through each stage, by the schedds' counters and queues, and which findings hold it up."""

from collections import Counter
from collections.abc import Sequence

from ..model.finding import Finding, Severity
from ..model.flow import Flow, Stage, StageFlow
from ..model.job_status import JobStatus
from ..model.pool import Pool, Throughput

_LEAST_WINDOW = 60.0  # seconds; a schedd that has just started would otherwise show wild rates


def flow_of(pool: Pool | None, findings: Sequence[Finding]) -> Flow:
    if pool is None or not pool.loaded or not pool.queues:
        return ()
    present = _present(pool)
    counters = [ad.throughput for ad in pool.daemons.values() if ad.throughput]
    harms = [each for each in findings if each.stage and each.active and each.severity is not Severity.INFO]
    return tuple(
        StageFlow(
            stage,
            _per_minute(stage, counters, present),
            present.get(stage),
            tuple(each.id for each in harms if each.stage is stage),
        )
        for stage in Stage
    )


def _present(pool: Pool) -> dict[Stage, int]:
    between = Counter(job.stage for queue in pool.queues.values() for job in queue.between_stages)
    # The queue may hear of a start late, so a job that moves no files counts as running.
    in_a_slot = pool.count(JobStatus.RUNNING) + pool.count(JobStatus.TRANSFERRING)
    return {
        Stage.MATCH: pool.count(JobStatus.IDLE),
        Stage.INPUT: between[Stage.INPUT],
        Stage.RUN: max(0, in_a_slot - between[Stage.INPUT] - between[Stage.OUTPUT]),
        Stage.OUTPUT: between[Stage.OUTPUT],
        Stage.JOIN: len(pool.machines),
    }


def _per_minute(stage: Stage, counters: Sequence[Throughput], present: dict[Stage, int]) -> float | None:
    """The schedds count jobs at three points. What passed between those follows from the jobs that are still there."""
    if not counters or stage is Stage.JOIN:
        return None
    rate = sum(_passed(stage, each) / _minutes(each) for each in counters)
    minutes = max(map(_minutes, counters))
    if stage is Stage.INPUT:
        return max(0.0, rate - present[Stage.INPUT] / minutes)
    if stage is Stage.RUN:
        return rate + present[Stage.OUTPUT] / minutes
    return rate


def _passed(stage: Stage, counters: Throughput) -> int:
    if stage is Stage.SUBMIT:
        return counters.submitted
    if stage in (Stage.MATCH, Stage.CLAIM):
        return counters.started
    if stage in (Stage.START, Stage.INPUT):
        return max(0, counters.started - counters.failed_to_start)
    return counters.completed


def _minutes(counters: Throughput) -> float:
    return max(_LEAST_WINDOW, counters.seconds) / 60
