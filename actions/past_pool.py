"""For a dry run on a recording or in the past: the answers about jobs or machines that the state allows."""

from collections.abc import Iterator, Sequence

from ..model.job_status import JobStatus
from ..model.pool import Job
from ..model.rescue import read_hold_reason
from ..model.slot import Slot
from ..model.state import State
from ..sources.remote.jobs import JobsReply, LikeJobs, Run, Seen
from ..sources.remote.nodes import Node, NodeJob
from .offers import is_draining


def _jobs(state: State, schedd: str, ids: Sequence[str]) -> Iterator[Job]:
    """From the queue, or where that was not read, from the slots."""
    queue = state.pool.queues.get(schedd) if state.pool else None
    if queue:
        yield from (queue.jobs[job] for job in ids if job in queue.jobs)
        return
    machines = [*state.machines.values(), *(state.pool.machines.values() if state.pool else ())]
    slots = {slot.job: slot for machine in machines for slot in machine.slots if slot.schedd in (schedd, None)}
    for job in ids:
        if slot := slots.get(job):
            owner = (slot.user or "").partition("@")[0]
            yield Job(job, schedd, "", JobStatus.RUNNING, owner, slot.job_started, host=slot.host, slot=slot.name)


def jobs_from_state(state: State, schedd: str, ids: Sequence[str]) -> JobsReply:
    groups: dict[tuple[object, ...], LikeJobs] = {}
    runs: list[Run] = []
    for job in _jobs(state, schedd, ids):
        hold = read_hold_reason(job.hold_reason)
        rescued = hold is not None and hold.has_finished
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


def _run_of(job: Job, now: float) -> Run:
    return Run(
        job=job.id,
        schedd=job.schedd,
        owner=job.owner,
        slot=f"{job.slot}@{job.host}" if job.slot else None,
        seconds=max(0.0, now - job.entered) if job.entered else None,
        uploading=job.transfer == "output",
        reported=None,
        parallel=bool(job.slots),
    )


def node_from_state(state: State, host: str) -> Node:
    known = state.machine(host) or (state.pool.machines.get(host) if state.pool else None)
    return Node(
        host=known.name if known else host,
        trouble=None if known else "it was not in the pool at this time",
        is_off=False,
        may_administer=True,
        drain="by command" if is_draining(state, host) else None,
        finishing=False,
        jobs=[_job_in(slot, state.now) for slot in known.slots if slot.job] if known else [],
    )


def _job_in(slot: Slot, now: float) -> NodeJob:
    return NodeJob(
        job=slot.job or "",
        schedd=slot.schedd,
        owner=slot.user.partition("@")[0] if slot.user else None,
        slot=slot.full_name,
        seconds=max(0.0, now - slot.job_started) if slot.job_started else None,
        uploading=False,
        reported=None,
        parallel=False,
        retirement=0,
    )
