"""An unexplained error as a finding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.job_key import JobKey
from ...model.log import LogKind, LogRecord
from ...model.text import counted, listed
from ..causes.table import cause_of
from ..evidence import cite
from ..kinds import UNEXPLAINED_ERROR
from ..phrases import brief, times
from .failures import MOST_JOBS, Spell, telling_line
from .forms import Form
from .shapes import shape_id


@dataclass
class Unexplained:
    """The lines of one shape from one kind of daemon, on all hosts."""

    writer: str
    shape: str
    form: Form
    spells: list[Spell] = field(default_factory=list[Spell])  # oldest first
    is_new: bool = False  # the log's earlier history lacks it, and it keeps repeating
    is_grave: bool = False  # False: it is only a note
    harm: str | None = None  # the id of the finding that it came with

    @property
    def first(self) -> LogRecord:
        return self.spells[0].first

    @property
    def last(self) -> LogRecord:
        return max((spell.last for spell in self.spells), key=lambda record: record.time)

    @property
    def count(self) -> int:
        return sum(spell.count for spell in self.spells)

    @property
    def exit_status(self) -> int | None:
        return next((spell.exit_status for spell in self.spells if spell.exit_status is not None), None)


def finding_of(error: Unexplained, rank: int) -> Finding:
    first, last = error.first, error.last
    hosts = sorted({spell.first.host for spell in error.spells if spell.first.host})
    jobs = list(dict.fromkeys(job for spell in error.spells for job in spell.jobs))
    name = shape_id(error.shape)
    return UNEXPLAINED_ERROR.finding(
        hosts[0] if len(hosts) == 1 else None,
        error.writer,
        " ".join(_sentences(error, hosts, jobs)),
        f'{_advice(first)} If it is harmless here, silence it from the screen, or with shape = "{name}" in a '
        "[[silence]].",
        since=first.time,
        last_seen=last.time,
        evidence=cite([*error.spells[0].before, first, last]),
        job=JobKey(None, jobs[0]) if len(jobs) == 1 else None,
        count=error.count,
        zoned=first.zoned,
        detail=name,
        severity=_severity([error]),
        rank=rank,
        caused_by=error.harm,
    )


def overflow_finding(errors: Sequence[Unexplained], forgotten: int, rank: int) -> Finding:
    """The one finding that stands for all the errors that are not listed."""
    count = sum(error.count for error in errors)
    summary = f"The list of unexplained errors is cut short: {counted(count, 'more line')} of "
    summary += f"{counted(len(errors), 'shape')} rank lower."
    if forgotten:
        summary += f" {counted(forgotten, 'line')} of older shapes could not be kept."
    return UNEXPLAINED_ERROR.finding(
        None,
        "logs",
        summary,
        "Silence the shapes that are harmless, give fewer logs, or raise `most` under [thresholds.unexplained-error].",
        since=min(error.first.time for error in errors),
        last_seen=max(error.last.time for error in errors),
        evidence=cite(error.first for error in errors[:6]),
        count=count + forgotten,
        zoned=errors[0].first.zoned,
        severity=_severity(errors),
        rank=rank,
    )


def _advice(record: LogRecord) -> str:
    """A known cause's line is left over when it is too rare to be a finding, or is passed on from another machine."""
    cause = cause_of(telling_line(record))
    if cause and cause.kind:
        return f"It means that {cause.subject or 'the daemon'} {cause.meaning}. {cause.remedy}"
    return "No rule explains this line: read the log around it."


def _severity(errors: Sequence[Unexplained]) -> Severity:
    if any(error.is_grave for error in errors):
        return UNEXPLAINED_ERROR.severity
    return Severity.INFO


def _sentences(error: Unexplained, hosts: Sequence[str], jobs: Sequence[str]) -> Iterator[str]:
    first, line = error.first, telling_line(error.first)
    where = f" on {listed(hosts, 3)}" if len(hosts) > 1 else ""
    if jobs:
        is_cut = any(len(spell.jobs) >= MOST_JOBS for spell in error.spells)
        named = f"{', '.join(jobs[:3])} and others" if is_cut else listed(jobs, 3)
        where += f" for {'job' if len(jobs) == 1 else 'jobs'} {named}"
    quoted = brief(line, 400) if '"' in line else f'"{brief(line, 400)}"'
    yield f"{quoted} ({times(error.count, first.time, error.last.time)}{where})."
    if error.exit_status is not None:
        yield f"Right after it, {error.writer} exited with status {error.exit_status}."
    if error.is_new:
        yield "The log's earlier history lacks it."
    yield from _codes(line, first.kind)


def _codes(line: str, kind: LogKind) -> Iterator[str]:
    from ..explain.lines import explain  # its tables are large, and a healthy machine needs none

    for meaning in explain(line, kind).meanings[:3]:
        if not meaning.topic.startswith("“"):
            yield f"{meaning.topic[:1].upper()}{meaning.topic[1:]}: {meaning.text.rstrip('.')}."
