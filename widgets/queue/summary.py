"""A job or a group of jobs in a few lines."""

import re
from collections.abc import Iterable, Sequence

from ...model.batches import JobFiles
from ...model.commands import aimed_at, fetching_advice
from ...model.pool import Job, Pool
from ...model.text import counted, duration, listed, size
from ...model.universe import Universe
from ...model.waiting import Reason
from ...themes.tones import Tone
from ..base.page import Paragraph
from ..base.spans import Cell, spans_of, text_of, toned
from . import cells
from .groups import WAITING, GroupState, JobGroup, QueueListing

_LABEL = 11
_UNIVERSES = {universe.value: universe.name.lower() for universe in Universe} | {Universe.VM.value: "VM"}
_MOST_REASONS = 20


def reason_in_full(reason: Reason, count: int) -> str:
    if count == 1:
        return reason.sentence
    return re.sub(r"^It is", f"Each of {count:,} jobs is", reason.sentence)


def _lines(facts: Iterable[tuple[str, Cell]]) -> list[Paragraph]:
    return [
        Paragraph([(name.ljust(_LABEL), Tone.MUTED), *spans_of(value)], _LABEL)
        for name, value in facts
        if text_of(value)
    ]


def remedy_text(reason: Reason, listing: QueueListing, pool: Pool) -> str:
    if len(pool.schedds) > 1:
        return aimed_at(reason.remedy, listing.queue.schedd)
    return reason.remedy


def _fetching(jobs: Sequence[Job]) -> list[tuple[str, Cell]]:
    """Tells how to fetch the output of completed spooled jobs, which are of one schedd and owner."""
    ids = [jobs[0].id]
    if len(jobs) > 1:
        ids = list(dict.fromkeys(job.key.cluster for job in jobs))
    # The schedd is always named, since such jobs are mostly submitted from another machine.
    remedy = aimed_at(fetching_advice(ids, jobs[0].owner), jobs[0].schedd)
    return [("Spooled", f"The output of {counted(len(jobs), 'job')} waits in SPOOL."), ("Remedy", remedy)]


def _since(job: Job, now: float) -> str:
    if not job.entered:
        return ""
    if job.ending:
        return f" {duration(now - job.entered)} ago"
    return f" for {duration(now - job.entered)}"


def job_summary(job: Job, listing: QueueListing, files: JobFiles | None, pool: Pool, now: float) -> list[Paragraph]:
    facts: list[tuple[str, Cell]] = [("Status", [cells.status(job), (_since(job, now), Tone.PLAIN)])]
    if job.ending:
        facts.append(("Ended", cells.where_or_why(job, listing, pool)))
    elif reason := listing.reasons.of(job):
        facts += [("Why", reason.sentence), ("Remedy", remedy_text(reason, listing, pool))]
    elif job.awaits_fetching:
        facts += _fetching([job])
    else:
        facts.append(("Where", cells.where_or_why(job, listing, pool)))
    facts += [
        ("Owner", job.owner),
        ("Batch", job.batch),
        ("DAG node", job.node),
        ("Universe", _UNIVERSES.get(job.universe, str(job.universe))),
        ("Requests", _requests(job)),
        ("Uses", _memory(cells.memory_used_mb(job, pool))),
        ("Starts", str(cells.starts(job))),
        ("Command", f"{files.command} {files.arguments}" if files else job.command),
    ]
    if dag := listing.dags.get(job.id):
        facts.append(("Nodes", f"{dag.done:,} of {dag.total:,} done, {dag.failed:,} failed"))
    if files:
        if files.submitted:
            facts.append(("Submitted", f"{duration(now - files.submitted)} ago"))
        facts += [
            ("Folder", files.folder),
            ("Output", files.output),
            ("Error", files.error),
            ("Event log", files.log),
        ]
    return _lines(facts)


def _memory(megabytes: float | None) -> str:
    return f"{size(megabytes * 2**20)} of memory" if megabytes else ""


def _requests(job: Job) -> str:
    requests: list[str] = []
    if job.cpus:
        requests.append(counted(round(job.cpus), "CPU"))
    if job.memory_mb:
        requests.append(_memory(job.memory_mb))
    return ", ".join(requests)


def group_summary(group: JobGroup, pool: Pool) -> list[Paragraph]:
    counts = zip(
        group.tally, ("running", "idle", "held", "leaving", "done", "failed", "removed", "to come"), strict=True
    )
    facts: list[tuple[str, Cell]] = [
        ("Owner", group.owner),
        ("Jobs", toned(cells.id_range(group), Tone.JOB)),
        ("Progress", cells.progress_bar(group.tally, 40)),
        ("", ", ".join(f"{count:,} {word}" for count, word in counts if count)),
    ]
    if dag := group.dag:
        nodes = f"{dag.done:,} of {dag.total:,} done, {dag.failed:,} failed"
        if dag.futile:
            nodes += f", {dag.futile:,} cannot run after that"
        facts.append(("Nodes", nodes))
    for _, factory in group.factories:
        made = f"{factory.made:,} of {factory.total:,} jobs materialized"
        if factory.paused:
            made += f"; paused: {factory.paused}"
        facts.append(("Factory", made))
    for same in cells.alike([part for part in group.parts if part.state is GroupState.FAILED])[:_MOST_REASONS]:
        names = [job.node or job.id for part in same for job in part.jobs]
        facts.append(("Failed", f"{same[0].kind}: {listed(names, most=10)}"))
    for same in cells.alike([part for part in group.parts if part.state in WAITING])[:_MOST_REASONS]:
        if reason := cells.reason_of(same):
            remedy = remedy_text(reason, same[0].listing, pool)
            facts += [("Why", reason_in_full(reason, cells.count(same))), ("Remedy", remedy)]
    spooled: dict[tuple[str, str], list[Job]] = {}
    for job in (job for part in group.parts if part.state is GroupState.LEAVING for job in part.jobs):
        if job.awaits_fetching:
            spooled.setdefault((job.schedd, job.owner), []).append(job)
    for jobs in list(spooled.values())[:_MOST_REASONS]:
        facts += _fetching(jobs)
    return _lines(facts)
