"""A period's report as lines of text, for the screen's summary and for `condortop since`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.names import short_host
from ...model.since import FATES, Grouping, Happening, JobFate, PeriodReport, SourceReach, Tally, Topic
from ...model.text import clock_time, counted, duration, listed, printable
from ...themes.tones import Tone
from ..base.spans import Span, fit, joined, toned, width_of

TextLine = tuple[list[Span], int]  # with the indent of the lines that it wraps into

MOST_ROWS = 10
MOST_CAUSES = 3
FATE_TONES: dict[JobFate, Tone] = {
    "completed": Tone.GOOD,
    "failed": Tone.CRITICAL,
    "held": Tone.WARNING,
    "evicted": Tone.WARNING,
    "retried": Tone.INFO,
    "removed": Tone.PLAIN,
}
TOPIC_TONES = {Topic.MACHINE: Tone.PLAIN, Topic.CRASH: Tone.CRITICAL, Topic.ACTION: Tone.INFO}
_MAIN_FATES: tuple[JobFate, ...] = ("completed", "failed", "held", "evicted")
_LONGEST_NAME = 24
_LONGEST_CAUSE = 320
_BLANK: TextLine = ([], 0)


def moment(time: float) -> str:
    return clock_time(time, pattern="%a %d %b %H:%M")


def title_of(report: PeriodReport) -> str:
    return f"Since {moment(report.since)}, {duration(report.until - report.since)} ago"


def label_of(by: Grouping, tally: Tally) -> str:
    if not tally["name"]:
        return "(not known)"
    if by == "machine":
        return short_host(tally["name"])
    return tally["name"]


def count_cell(tally: Tally, fate: JobFate) -> list[Span]:
    if not tally[fate]:
        return toned("-", Tone.FAINT)
    return toned(f"{tally[fate]:,}", FATE_TONES[fate])


def time_cell(seconds: int) -> list[Span]:
    return wait_cell(seconds or None)


def hours_cell(seconds: int) -> list[Span]:
    if not seconds:
        return toned("-", Tone.FAINT)
    return toned(_hours(seconds), Tone.PLAIN)


def _hours(seconds: int) -> str:
    hours = seconds / 3600
    if hours < 0.05:
        return "<0.1"
    if hours < 100:
        return f"{hours:.1f}"
    return f"{hours:,.0f}"


def wait_cell(seconds: int | None) -> list[Span]:
    if seconds is None:
        return toned("-", Tone.FAINT)
    return toned(duration(seconds), Tone.PLAIN)


def summary_lines(report: PeriodReport, more: str) -> Iterator[TextLine]:
    """Yields the whole report. `more` says where the rows are that it leaves out."""
    yield from _headline(report)
    yield from _jobs(report)
    yield from _happenings("Daemons that crashed", report.about(Topic.CRASH), _none_in(report, "MasterLog"), more)
    yield from _happenings("Machines", report.about(Topic.MACHINE), "None is known to have come or gone.", more)
    yield from _happenings("Actions with condortop", report.about(Topic.ACTION), _none_in(report, "audit log"), more)
    yield from _table("user", report.users, more)
    yield from _table("group", report.groups, more)
    yield from _table("batch", report.batches, more)
    yield from _table("machine", report.machines, more)
    yield from _sources(report)


def _headline(report: PeriodReport) -> Iterator[TextLine]:
    if total := report.total:
        counts = [
            [(f"{total[fate]:,}", FATE_TONES[fate] if total[fate] else Tone.PLAIN), (f" {fate}", Tone.PLAIN)]
            for fate in FATES
            if total[fate] or fate in _MAIN_FATES
        ]
        yield [("Jobs: ", Tone.STRONG), *joined(counts, ", "), (".", Tone.PLAIN)], 2
    else:
        yield toned("What happened to jobs is not known.", Tone.WARNING), 2
    yield from unseen_lines(report)


def unseen_lines(report: PeriodReport) -> Iterator[TextLine]:
    """Yields why the figures may be too low."""
    for spot in report.blind_spots:
        where = f" on {spot.host}" if spot.host else ""
        yield toned(f"Not seen{where}: {spot.what}: {spot.why.rstrip('.')}. {spot.cure}".strip(), Tone.WARNING), 2
    for reach in report.reaches:
        if reach.what == "job history" and reach.start and report.falls_short(reach):
            yield toned(f"The job history of {reach.host} goes back only to {moment(reach.start)}.", Tone.WARNING), 2


def _jobs(report: PeriodReport) -> Iterator[TextLine]:
    total = report.total
    if total is None:
        return
    if ran := total["run_seconds"]:
        used = f"{_hours(total['cpu_seconds'])} CPU hours"
        if total["gpu_seconds"]:
            used += f" and {_hours(total['gpu_seconds'])} GPU hours"
        yield [("Used: ", Tone.STRONG), (f"{used}, by the runs that ended.", Tone.PLAIN)], 2
        wasted, failed = total["wasted_seconds"], total["failed_seconds"]
        text = f"{duration(wasted)} of {duration(ran)} of run time ({wasted / ran:.0%})"
        if failed:
            text += f"; jobs that failed took another {duration(failed)}"
        yield [("Wasted: ", Tone.STRONG), (f"{text}.", Tone.PLAIN)], 2
    if total["started"]:
        median, longest = duration(total["median_wait"] or 0), duration(total["longest_wait"] or 0)
        text = f"{counted(total['started'], 'job')} started, half within {median}, the last after {longest}."
        yield [("Waiting: ", Tone.STRONG), (text, Tone.PLAIN)], 2
    causes = [each for fate in FATES for each in [one for one in report.causes if one["fate"] == fate][:MOST_CAUSES]]
    if causes:
        yield from _heading("Commonest causes, each in its latest job's words")
    digits = max((len(f"{each['count']:,}") for each in causes), default=0)
    for cause in causes:
        label = f"  {cause['count']:>{digits},} {cause['fate']:<8}"
        text = " ".join(cause["text"].split())
        if len(text) > _LONGEST_CAUSE:
            text = text[:_LONGEST_CAUSE] + "..."
        yield [(label, FATE_TONES[cause["fate"]]), (f" {text}", Tone.PLAIN)], len(label) + 1


def _heading(text: str) -> Iterator[TextLine]:
    yield _BLANK
    yield toned(text, Tone.STRONG), 0


def _none_in(report: PeriodReport, source: str) -> str:
    hosts = [short_host(each.host) for each in report.reaches if each.what == source]
    if not hosts:
        return f"Not known: no {source} was read."
    return f"None in the {source} of {listed(hosts, 3)}."


def _happenings(title: str, happenings: Sequence[Happening], none: str, more: str) -> Iterator[TextLine]:
    yield from _heading(title)
    if not happenings:
        yield toned(f"  {none}", Tone.MUTED), 2
    if len(happenings) > MOST_ROWS:
        kinds = ", ".join(f"{count:,} {what}" for what, count in Counter(each.what for each in happenings).items())
        yield toned(f"  In all: {kinds}.", Tone.PLAIN), 4
        yield toned(f"  ({len(happenings) - MOST_ROWS:,} earlier {more})", Tone.MUTED), 2
    shown = happenings[-MOST_ROWS:]
    width = max((len(short_host(each.host)) for each in shown), default=0)
    for each in shown:
        when, host = f"  {moment(each.time)}  ", f"{short_host(each.host):{width}}  "
        yield [(when, Tone.MUTED), (host, Tone.ACCENT), (each.text, TOPIC_TONES[each.topic])], len(when + host)


def _table(by: Grouping, tallies: Sequence[Tally], more: str) -> Iterator[TextLine]:
    if not tallies:
        return
    shown = tallies[:MOST_ROWS]
    headings = [by.upper(), *(fate.upper() for fate in _MAIN_FATES), "CPU HRS", "WASTED"]
    if by != "machine":
        headings.append("WAIT")
    rows = [[toned(each, Tone.HEADING) for each in headings]]
    for tally in shown:
        label = label_of(by, tally)
        if tally["user"]:
            label += f" ({tally['user']})"
        counts = [count_cell(tally, fate) for fate in _MAIN_FATES]
        times = [hours_cell(tally["cpu_seconds"]), time_cell(tally["wasted_seconds"]), wait_cell(tally["median_wait"])]
        rows.append([toned(printable(label), Tone.PLAIN), *counts, *times][: len(headings)])
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    yield _BLANK
    for name, *cells in rows:
        figures = (fit(cell, max(6, width), right=True) for cell, width in zip(cells, widths[1:], strict=True))
        yield joined([fit(name, _LONGEST_NAME), *figures], " "), 2
    if len(tallies) > len(shown):
        yield toned(f"({len(tallies) - len(shown):,} more {more})", Tone.MUTED), 2


def _sources(report: PeriodReport) -> Iterator[TextLine]:
    yield from _heading("How far back the sources reach")
    kinds: dict[str, list[SourceReach]] = {}
    for reach in report.reaches:
        kinds.setdefault(reach.what, []).append(reach)
    for what, reaches in kinds.items():
        shortest = max(reaches, key=lambda each: each.start or 0)
        text = f"  {what} of {listed([short_host(each.host) for each in reaches], 3)}: "
        if shortest.start is None:
            yield toned(f"{text}empty", Tone.MUTED), 4
            continue
        text += moment(shortest.start)
        if len(reaches) > 1:
            text += f" ({short_host(shortest.host)}, the shortest)"
        if report.falls_short(shortest):
            text += ", after the period began"
        yield toned(text, Tone.MUTED), 4
    for note in report.notes:
        yield toned(f"  {note}", Tone.MUTED), 2
