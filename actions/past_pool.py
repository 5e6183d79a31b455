"""Answers a plan's questions about jobs and machines from a state alone, for a dry run on a recording or the past."""

from collections.abc import Iterator, Sequence

from ..model.job_status import JobStatus
from ..model.pool import Job
from ..model.slot import Slot
from ..model.state import State
from ..sources.remote.jobs import JobsReply, LikeJobs, RunRow, Seen
from ..sources.remote.nodes import NodeJob, NodeRow
from .offers import all_slots, is_draining, is_rescued


def _jobs(state: State, schedd: str, ids: Sequence[str]) -> Iterator[Job]:
    """Yields the jobs from the queue, or from the slots if the queue was not read."""
    queue = state.pool.queues.get(schedd) if state.pool else None
    if queue:
        yield from (queue.jobs[job] for job in ids if job in queue.jobs)
        return
    slots = {slot.job: slot for slot in all_slots(state) if slot.schedd in (schedd, None)}
    for job in ids:
        if slot := slots.get(job):
            yield Job(job, schedd, "", JobStatus.RUNNING, slot.owner, slot.job_started, host=slot.host, slot=slot.name)


def jobs_from_state(state: State, schedd: str, ids: Sequence[str]) -> JobsReply:
    groups: dict[tuple[object, ...], LikeJobs] = {}
    runs: list[RunRow] = []
    for job in _jobs(state, schedd, ids):
        rescued = is_rescued(job)
        key = job.owner, job.batch, job.status, job.universe, rescued
        if key not in groups:
            groups[key] = LikeJobs(
                owner=job.owner,
                batch=job.batch or None,
                status=int(job.status),
                universe=job.universe,
                rescued=rescued,
                dag_node=bool(job.node),
                awaits_input=False,
                has_spooled_output=False,
                denied=None,
                jobs=[],
            )
        groups[key]["jobs"].append(job.id)
        if job.machine:
            runs.append(_run_of(job, state.now))
    seen = Seen(queued=0, entered=0, started=0)
    return JobsReply(groups=list(groups.values()), runs=runs, factories=[], dependants={}, seen=seen, read_only=False)


def _seconds_since(start: float | None, now: float) -> float | None:
    if not start:
        return None
    return max(0.0, now - start)


def _run_of(job: Job, now: float) -> RunRow:
    return RunRow(
        job=job.id,
        schedd=job.schedd,
        owner=job.owner,
        slot=f"{job.slot}@{job.host}" if job.slot else None,
        seconds=_seconds_since(job.entered, now),
        uploading=job.transfer == "output",
        reported=None,
        parallel=bool(job.slots),
    )


def node_from_state(state: State, host: str) -> NodeRow:
    node = NodeRow(host=host, trouble=None, is_off=False, may_administer=True, drain=None, finishing=False, jobs=[])
    if is_draining(state, host):
        node["drain"] = "by command"
    known = state.machine(host) or state.pool_machine(host)
    if known:
        node["host"] = known.name
        node["jobs"] = [_job_in(slot, state.now) for slot in known.slots if slot.job]
    else:
        node["trouble"] = "it was not in the pool at this time"
    return node


def _job_in(slot: Slot, now: float) -> NodeJob:
    return NodeJob(
        job=slot.job or "",
        schedd=slot.schedd,
        owner=slot.owner if slot.user else None,
        slot=slot.full_name,
        seconds=_seconds_since(slot.job_started, now),
        uploading=False,
        reported=None,
        parallel=False,
        retirement=0,
    )
