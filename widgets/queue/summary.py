"""A job or a group of jobs in a few lines."""

import re
from collections.abc import Iterable

from ...model.batches import JobFiles
from ...model.commands import aimed_at
from ...model.pool import Job, Pool
from ...model.text import counted, duration, size
from ...model.waiting import Reason
from ...themes.tones import Tone
from ..base.page import Paragraph
from ..base.spans import Cell, spans_of, text_of, toned
from . import cells
from .groups import WAITING, Group, Listing, Standing

_LABEL = 11
_UNIVERSES = {5: "vanilla", 7: "scheduler", 9: "grid", 10: "java", 11: "parallel", 12: "local", 13: "VM"}
_MOST_REASONS = 20


def reason_in_full(reason: Reason, count: int) -> str:
    return reason.sentence if count == 1 else re.sub(r"^It is", f"Each of {count:,} jobs is", reason.sentence)


def _lines(facts: Iterable[tuple[str, Cell]]) -> list[Paragraph]:
    return [
        Paragraph([(name.ljust(_LABEL), Tone.MUTED), *spans_of(value)], _LABEL)
        for name, value in facts
        if text_of(value)
    ]


def _remedy(reason: Reason, listing: Listing, pool: Pool) -> str:
    return aimed_at(reason.remedy, listing.queue.schedd) if len(pool.schedds) > 1 else reason.remedy


def job_summary(job: Job, listing: Listing, files: JobFiles | None, pool: Pool, now: float) -> list[Paragraph]:
    reason = None if job.ending else listing.reasons.of(job)
    age = duration(now - job.entered) if job.entered else ""
    since = f" {age} ago" if job.ending else f" for {age}"
    facts: list[tuple[str, Cell]] = [("Status", [cells.status(job), (since if age else "", Tone.PLAIN)])]
    if reason:
        facts += [("Why", reason.sentence), ("Remedy", _remedy(reason, listing, pool))]
    else:
        facts.append(("Ended" if job.ending else "Where", cells.where_or_why(job, listing, pool)))
    facts += [
        ("Owner", job.owner),
        ("Batch", job.batch),
        ("DAG node", job.node),
        ("Universe", _UNIVERSES.get(job.universe, str(job.universe))),
        ("Requests", _requests(job)),
        ("Uses", f"{size(job.memory_used_mb * 2**20)} of memory" if job.memory_used_mb else ""),
        ("Starts", str(job.starts)),
        ("Command", f"{files.command} {files.arguments}" if files else job.command),
    ]
    if dag := listing.dags.get(job.id):
        facts.append(("Nodes", f"{dag.done:,} of {dag.total:,} done, {dag.failed:,} failed"))
    if files:
        facts += [
            ("Submitted", f"{duration(now - files.submitted)} ago" if files.submitted else ""),
            ("Folder", files.folder),
            ("Output", files.output),
            ("Error", files.error),
            ("Event log", files.log),
        ]
    return _lines(facts)


def _requests(job: Job) -> str:
    cpus = [counted(round(job.cpus), "CPU")] if job.cpus else []
    return ", ".join(cpus + ([f"{size(job.memory_mb * 2**20)} of memory"] if job.memory_mb else []))


def group_summary(group: Group, pool: Pool) -> list[Paragraph]:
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
        never = f", {dag.futile:,} cannot run after that" if dag.futile else ""
        facts.append(("Nodes", f"{dag.done:,} of {dag.total:,} done, {dag.failed:,} failed{never}"))
    for _, factory in group.factories:
        paused = f"; paused: {factory.paused}" if factory.paused else ""
        facts.append(("Factory", f"{factory.made:,} of {factory.total:,} jobs materialized{paused}"))
    for same in cells.alike([part for part in group.parts if part.standing is Standing.FAILED])[:_MOST_REASONS]:
        names = [job.node or job.id for part in same for job in part.jobs]
        more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
        facts.append(("Failed", f"{same[0].kind}: {', '.join(names[:10])}{more}"))
    for same in cells.alike([part for part in group.parts if part.standing in WAITING])[:_MOST_REASONS]:
        if reason := cells.reason_of(same):
            remedy = _remedy(reason, same[0].listing, pool)
            facts += [("Why", reason_in_full(reason, cells.count(same))), ("Remedy", remedy)]
    return _lines(facts)
