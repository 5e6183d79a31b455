"""What the queue's rows say."""

from collections.abc import Sequence

from ...model.batches import DagProgress
from ...model.job_status import JobStatus
from ...model.names import host_of
from ...model.order import job_order, name_order
from ...model.pool import Job, Pool
from ...model.text import counted, duration, size
from ...model.universe import Universe
from ...model.waiting import Cause, Reason
from ...themes.tones import Tone
from ..base.spans import Span, joined, toned
from ..pool.machines import short_name
from .groups import WAITING, GroupState, JobCounts, JobGroup, Part, QueueListing

_STATUSES = {
    JobStatus.IDLE: ("Idle", Tone.MUTED),
    JobStatus.RUNNING: ("Running", Tone.GOOD),
    JobStatus.REMOVED: ("Removed", Tone.MUTED),
    JobStatus.COMPLETED: ("Done", Tone.MUTED),
    JobStatus.HELD: ("Held", Tone.WARNING),
    JobStatus.TRANSFERRING: ("Running", Tone.GOOD),
    JobStatus.SUSPENDED: ("Paused", Tone.INFO),
    JobStatus.FAILED: ("Failed", Tone.WARNING),
    JobStatus.BLOCKED: ("Blocked", Tone.INFO),
    JobStatus.PREPARING: ("Preparing", Tone.INFO),
}
_TRANSFERS = {"input": ", fetching input", "output": ", sending output", "queued": ", queued to transfer"}
_LEAVING = {JobStatus.COMPLETED: "completed, and left in the queue", JobStatus.REMOVED: "being removed"}
_ON_SUBMIT_HOST: dict[int, str] = {Universe.SCHEDULER: "scheduler job", Universe.LOCAL: "local job"}
_MOST_NAMED = 3


def status(job: Job) -> Span:
    if job.ending and job.ending.failed:
        return "Failed", Tone.CRITICAL
    return _STATUSES.get(job.status, (f"{job.status_code or ''}?", Tone.WARNING))


def progress_bar(tally: JobCounts, width: int) -> list[Span]:
    """A bar that is thick for jobs that ran or run, and thin for the rest. Each kind present gets at least a cell."""
    kinds = [
        (tally.done, "━", Tone.GOOD),
        (tally.failed, "━", Tone.CRITICAL),
        (tally.removed, "━", Tone.FAINT),
        (tally.running + tally.leaving, "━", Tone.INFO),
        (tally.held, "╍", Tone.WARNING),
        (tally.idle + tally.to_come, "─", Tone.FAINT),
    ]
    kinds = [kind for kind in kinds if kind[0]]
    cells = [max(1, round(width * count / tally.total)) for count, _, _ in kinds]
    if cells:
        cells[cells.index(max(cells))] += width - sum(cells)
    return [(char * length, tone) for (_, char, tone), length in zip(kinds, cells, strict=True)]


def starts(job: Job) -> int:
    """How often the job has started. The queue learns of a start minutes late, so a running job has at least one."""
    is_executing = job.machine is not None and job.transfer not in ("input", "queued")
    return max(job.starts, int(is_executing))


def memory_used_mb(job: Job, pool: Pool) -> float | None:
    """The memory that the job uses. Its slot's ad tells that sooner than the queue does."""
    machine = pool.machines.get(job.machine or "")
    slot = machine.slot(job.slot or "") if machine else None
    if slot and slot.memory_used_mb and job.key.may_be(slot.job_key):
        return slot.memory_used_mb
    return job.memory_used_mb


def memory(job: Job, pool: Pool) -> list[Span]:
    if not job.memory_mb:
        return []
    megabytes = memory_used_mb(job, pool)
    used = size(megabytes * 2**20) if megabytes else "-"
    return [(used, Tone.PLAIN), (f"/{size(job.memory_mb * 2**20)}", Tone.MUTED)]


def schedd_label(schedd: str, pool: Pool) -> str:
    """The schedd's name without what goes without saying: `second` for second@ this machine."""
    return short_name(schedd.removesuffix(f"@{pool.asker}"), pool)


def reason_span(reason: Reason) -> Span:
    if reason.cause in (Cause.NOT_EXAMINED, Cause.NEXT_CYCLE):
        return reason.brief, Tone.MUTED
    needs_help = reason.stuck or reason.cause is Cause.NOT_FOUND
    if needs_help and reason.cause is not Cause.HELD:
        return reason.brief, Tone.WARNING
    return reason.brief, Tone.PLAIN


def place(job: Job, pool: Pool) -> list[Span]:
    if job.universe in _ON_SUBMIT_HOST:
        return [(short_name(job.submit_host, pool), Tone.ACCENT), (f", {_ON_SUBMIT_HOST[job.universe]}", Tone.MUTED)]
    if job.universe == Universe.GRID:
        return toned("at its grid resource", Tone.MUTED)
    if len(job.slots) > 1:
        hosts = [host_of(slot) for slot in job.slots]
        return [(f"{len(job.slots)} slots on ", Tone.MUTED), (_hosts(hosts, pool), Tone.ACCENT)]
    if not job.host:
        return []
    return [(f"{job.slot}@{short_name(job.host, pool)}", Tone.ACCENT), (_TRANSFERS.get(job.transfer, ""), Tone.INFO)]


def where_or_why(job: Job, listing: QueueListing, pool: Pool) -> list[Span]:
    if ending := job.ending:
        details = ""
        if ending.seconds:
            details += f" after {duration(ending.seconds)}"
        if job.host:
            details += f" on {short_name(job.host, pool)}"
        return [(ending.text, Tone.CRITICAL if ending.failed else Tone.MUTED), (details, Tone.MUTED)]
    if reason := listing.reasons.of(job):
        return [reason_span(reason)]
    if job.awaits_fetching:
        return toned("output waits in SPOOL: condor_transfer_data fetches it", Tone.INFO)
    if job.status in _LEAVING:
        return toned(_LEAVING[job.status], Tone.MUTED)
    return place(job, pool)


def _hosts(hosts: Sequence[str], pool: Pool) -> str:
    distinct = sorted(set(hosts), key=name_order)
    if len(distinct) > _MOST_NAMED:
        return counted(len(distinct), "machine")
    return ", ".join(short_name(host, pool) for host in distinct)


def alike(parts: Sequence[Part]) -> list[list[Part]]:
    """Gathers the parts that wait or failed for the same reason. The reason with the most jobs comes first."""
    found: dict[object, list[Part]] = {}
    for part in parts:
        found.setdefault((part.state, part.kind), []).append(part)
    return sorted(found.values(), key=lambda same: -count(same))


def count(parts: Sequence[Part]) -> int:
    return sum(len(part.jobs) for part in parts)


def reason_of(parts: Sequence[Part]) -> Reason | None:
    return parts[0].listing.reasons.of(parts[0].jobs[0])


def group_says(group: JobGroup, pool: Pool) -> list[Span]:
    """Says what failed, why jobs wait and what is to come. If none failed or wait, it says where they run."""
    said = [_failures(group)]
    waiting = alike([part for part in group.parts if part.state in WAITING])
    if len(waiting) > 1 and group.unfolded:
        said.append(toned(f"{len(waiting)} reasons", Tone.MUTED))
    else:
        for same in waiting[:_MOST_NAMED]:
            if reason := reason_of(same):
                said.append([(f"{count(same):,}× " if len(waiting) > 1 else "", Tone.MUTED), reason_span(reason)])
    said.append(_to_come(group))
    if not (waiting or said[0]):
        said.insert(0, _places(group, pool))
    return joined(said, "; ")


def _failures(group: JobGroup) -> list[Span]:
    failed = [part for part in group.parts if part.state is GroupState.FAILED]
    if group.dag:
        of_last_run = [part for part in failed if job_order(part.jobs[0].id) > job_order(group.dag.job)]
        return _dag_failures(group, group.dag, of_last_run)
    if not failed:
        return []
    endings = ", ".join(str(same[0].kind) for same in alike(failed)[:_MOST_NAMED])
    return [(f"{count(failed):,} failed", Tone.CRITICAL), (f": {endings}", Tone.PLAIN)]


def _dag_failures(group: JobGroup, dag: DagProgress, failed: Sequence[Part]) -> list[Span]:
    manager = next((part.jobs[0] for part in group.parts if part.jobs[0].id == dag.job), None)
    if manager and manager.ending and manager.ending.failed:
        spans = toned("DAG failed", Tone.CRITICAL)
    elif dag.failed:
        spans = toned(f"{counted(dag.failed, 'node')} failed", Tone.CRITICAL)
    else:
        return []
    nodes = dict.fromkeys(f"{job.node} ({part.kind})" for part in failed for job in part.jobs[:_MOST_NAMED])
    if nodes:
        spans.append((f": {', '.join(list(nodes)[:_MOST_NAMED])}", Tone.PLAIN))
    return spans


def _to_come(group: JobGroup) -> list[Span]:
    if group.dag:
        return toned(f"{group.dag.done:,} of {counted(group.dag.total, 'node')} done", Tone.MUTED)
    to_come = sum(factory.to_come for _, factory in group.factories)
    if not to_come:
        return []
    spans = toned(f"{to_come:,} to materialize", Tone.MUTED)
    if paused := next((factory.paused for _, factory in group.factories if factory.paused), ""):
        spans.append((f", paused: {paused}", Tone.WARNING))
    return spans


def _places(group: JobGroup, pool: Pool) -> list[Span]:
    running = [job for part in group.parts if part.state is GroupState.RUNNING for job in part.jobs]
    if running:
        hosts = [job.machine or "" for job in running]
        if len(running) > 1 and any(hosts):
            return [("on ", Tone.MUTED), (_hosts(hosts, pool), Tone.ACCENT)]
        return place(running[0], pool)
    if group.dag or not group.parts:
        managers = (part.jobs[0] for part in group.parts if part.state is GroupState.MANAGER)
        if group.has_ended and any(job.status is JobStatus.REMOVED for job in managers):
            return toned("DAG removed", Tone.MUTED)
        return []
    first = group.parts[0]
    if first.state is GroupState.LEAVING:
        return where_or_why(first.jobs[0], first.listing, pool)
    endings = dict.fromkeys(job.ending.text for part in group.parts for job in part.jobs if job.ending)
    return toned(", ".join(endings), Tone.MUTED)


def id_range(group: JobGroup) -> str:
    """The group's job ids as condor_q writes them: `2.0-89`, or `2.0 … 7.3`."""
    ends = sorted({job.id for part in group.parts for job in (part.jobs[0], part.jobs[-1])}, key=job_order)
    if len(ends) < 2:
        return "".join(ends)
    cluster, _, proc = ends[-1].partition(".")
    if ends[0].startswith(f"{cluster}."):
        return f"{ends[0]}-{proc}"
    return f"{ends[0]} … {ends[-1]}"
