"""For a dry run on a recording or in the past: the answers about many jobs or machines that the state allows."""

from collections.abc import Sequence

from ..model.rescue import read_hold_reason
from ..model.slot import Slot
from ..model.state import State
from ..sources.remote.many import JobsReply, LikeJobs, Node, NodeJob, Run
from .offers import is_draining, queue_of


def jobs_from_state(state: State, schedd: str, ids: Sequence[str]) -> JobsReply:
    queue = queue_of(state, schedd)
    jobs = [queue.jobs[job] for job in ids if job in queue.jobs] if queue else []
    groups: dict[tuple[object, ...], LikeJobs] = {}
    runs: list[Run] = []
    for job in jobs:
        hold = read_hold_reason(job.hold_reason)
        rescued = hold is not None and hold.has_finished
        key = job.owner, job.batch, job.status, rescued
        if key not in groups:
            groups[key] = LikeJobs(
                owner=job.owner,
                batch=job.batch or None,
                status=int(job.status),
                rescued=rescued,
                dag_node=bool(job.node),
                denied=None,
                jobs=[],
            )
        groups[key]["jobs"].append(job.id)
        if job.machine:
            seconds = max(0.0, state.now - job.entered) if job.entered else None
            slot = f"{job.slot}@{job.host}" if job.has_shadow else None
            runs.append(Run(job=job.id, remote_host=slot, seconds=seconds, uploading=job.transfer == "output"))
    return JobsReply(
        groups=list(groups.values()), runs=runs, seen={"queued": 0, "entered": 0, "started": 0}, read_only=False
    )


def node_from_state(state: State, host: str) -> Node:
    listed = state.pool.machines.get(host) if state.pool else None
    return Node(
        host=host,
        trouble=None if listed else "it was not in the pool at this time",
        is_off=False,
        may_administer=True,
        drain="by command" if is_draining(state, host) else None,
        finishing=False,
        jobs=[_job_in(slot, state.now) for slot in listed.slots if slot.job] if listed else [],
    )


def _job_in(slot: Slot, now: float) -> NodeJob:
    owner = slot.user.partition("@")[0] if slot.user else None
    run_time = max(0.0, now - slot.job_started) if slot.job_started else None
    return NodeJob(job=slot.job, owner=owner, slot=slot.name, run_time=run_time, retirement=0)
