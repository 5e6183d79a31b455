"""Chooses the stretches of log for a report: short, yet enough to give the same findings."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from operator import attrgetter

from ...diagnosis.merge import merge
from ...diagnosis.runner import Runner
from ...diagnosis.unexplained.sifting import need_of
from ...model.finding import Finding
from ...model.log import LogKind, LogRecord, Need
from ...model.state import Mode, State
from ...model.text import printable
from ...model.tuning import Tuning
from ...sources.files.bundle_text import EXCERPT, WHOLE_LOG
from ...sources.parsing.kinds import kind_of_name
from ...sources.parsing.printed import is_printed
from ...sources.parsing.writing import written
from .bundle import ReportedLog
from .gather import Gathered

KEPT_WHOLE = 60_000  # characters of all logs together
AROUND = 15  # records on each side of a piece of evidence
AT_THE_END = 25
_MOST_ENDS = 40  # logs whose end is given, beside those with evidence
_MARGINS = (5, 120, 3600)  # seconds around a finding, tried in turn
_WHOLE = (LogKind.MAIL, LogKind.CORE)
_USUAL_NAMES = {
    LogKind.STARTD: "StartLog",
    LogKind.SCHEDD: "SchedLog",
    LogKind.DAGMAN: "dagman.out",
    LogKind.EVENTS: "EventLog",
    LogKind.MAIL: "mail",
    LogKind.CORE: "core",
}

Log = tuple[str | None, str, LogKind]


def findings_in(records: Sequence[LogRecord], tuning: Tuning) -> tuple[Finding, ...]:
    """Returns the findings that `check --logs` would give for these records."""
    rules = Runner(tuning, live=False)
    rules.logs.feed(list(heapq.merge(*_by_log(records).values(), key=attrgetter("time"))))
    return merge(rules.judge(State(Mode.FILES, max((record.time for record in records), default=0.0))).findings)


def choose(gathered: Gathered, expected: Sequence[Finding], tuning: Tuning) -> list[list[LogRecord]]:
    """Returns unbroken stretches of the logs, widened until the rules find in them what they find in the whole."""
    logs = _by_log(gathered.records)
    if sum(len(record.text) for record in gathered.records) <= KEPT_WHOLE:
        return list(logs.values())
    context = _context(logs, [*gathered.state.findings, *expected])
    literals = re.compile("|".join(re.escape(each.decode("latin-1")) for each in gathered.interest or ()))
    told = [each for each in gathered.records if _is_read_by_rules(each, literals)]
    chosen = context
    for wanted in _widening(expected):
        chosen = context | {id(record) for record in told if wanted(record)}
        found = findings_in([record for record in gathered.records if id(record) in chosen], tuning)
        if _essence(found) == _essence(expected):
            break
    return [stretch for records in logs.values() for stretch in _stretches(records, chosen)]


def log_files(stretches: Iterable[Sequence[LogRecord]]) -> list[ReportedLog]:
    """Makes one excerpt for each log, with an empty line where records were left out."""
    logs: dict[Log, list[Sequence[LogRecord]]] = {}
    for stretch in stretches:
        logs.setdefault(_log_of(stretch[0]), []).append(stretch)
    taken: Counter[tuple[str | None, str]] = Counter()
    files: list[ReportedLog] = []
    for (host, source, kind), parts in sorted(logs.items(), key=lambda item: (item[0][0] or "", item[0][1])):
        name = _file_name(source, kind)
        if is_printed(parts[0][0]):
            name = f"{kind.value.lower()}.txt"
        taken[host, name] += 1
        if taken[host, name] > 1:
            name = f"{taken[host, name]}.{name}"
        text = "\n".join("".join(map(written, stretch)) for stretch in parts)
        if kind not in _WHOLE:
            heading = EXCERPT if parts[0][0].excerpt else WHOLE_LOG
            text = heading + text
        files.append(ReportedLog(_plain(host) if host else host, name, parts[-1][-1].time, text))
    return files


def _is_read_by_rules(record: LogRecord, literals: re.Pattern[str]) -> bool:
    if record.event or record.kind in _WHOLE or literals.search(record.text):
        return True
    return need_of(record.text.encode(errors="replace")) is not Need.NONE


def _widening(findings: Sequence[Finding]) -> Iterator[Callable[[LogRecord], bool]]:
    """Yields ever wider tests for a record: none, those near the findings and of their jobs, of any job, and all."""
    jobs = {finding.job.id for finding in findings if finding.job}

    def near_findings(margin: int, only_their_jobs: bool) -> Callable[[LogRecord], bool]:
        spans = {(each.since - margin, each.last_seen + margin) for each in findings}

        def is_wanted(record: LogRecord) -> bool:
            if only_their_jobs and record.job is not None and record.job not in jobs:
                return False
            return any(start <= record.time <= end for start, end in spans)

        return is_wanted

    yield lambda _: False
    for only_their_jobs, margin in product((True, False), _MARGINS):
        yield near_findings(margin, only_their_jobs)
    yield lambda _: True


def _log_of(record: LogRecord) -> Log:
    return record.host, record.source, record.kind


def _by_log(records: Iterable[LogRecord]) -> dict[Log, list[LogRecord]]:
    logs: dict[Log, list[LogRecord]] = {}
    for record in records:
        logs.setdefault(_log_of(record), []).append(record)
    return logs


def _context(logs: dict[Log, list[LogRecord]], findings: Sequence[Finding]) -> set[int]:
    """The ids of the records around evidence, and at the ends of the logs that are most likely to matter."""
    cited = {(each.source, each.time, each.text[:80]) for finding in findings for each in finding.evidence}
    sources = {source for source, _, _ in cited}
    slots = {(each.host, slot) for each in findings for slot in (each.subject, *each.slots)}
    chosen: set[int] = set()
    ends: list[list[LogRecord]] = []
    for (host, source, kind), records in logs.items():
        for at, record in enumerate(records if source in sources else ()):
            if (source, record.time, record.text[:80]) in cited:
                around = AROUND // 5 if record.event else AROUND
                chosen.update(map(id, records[max(0, at - around) : at + around + 1]))
        if kind is LogKind.STARTER and (host, records[-1].slot) in slots:
            chosen.update(map(id, records[-2 * AT_THE_END :]))
        elif kind in (LogKind.MASTER, LogKind.STARTD, LogKind.SCHEDD, LogKind.SHADOW) or len(logs) <= 6:
            ends.append(records)
    ends.sort(key=lambda records: (all(records[-1].host != each.host for each in findings), -records[-1].time))
    chosen.update(id(record) for records in ends[:_MOST_ENDS] for record in records[-AT_THE_END:])
    # The newest record is "now" for whoever reads the report.
    chosen.update(id(each) for each in heapq.nlargest(1, (each[-1] for each in logs.values()), key=attrgetter("time")))
    return chosen


def _essence(findings: Iterable[Finding]) -> set[tuple[object, ...]]:
    return {(each.id, each.severity, each.count, each.since, each.caused_by, each.summary) for each in findings}


def _stretches(records: list[LogRecord], chosen: set[int]) -> Iterable[list[LogRecord]]:
    stretch: list[LogRecord] = []
    for record in records:
        if id(record) in chosen:
            stretch.append(record)
        elif stretch:
            yield stretch
            stretch = []
    if stretch:
        yield stretch


def _file_name(source: str, kind: LogKind) -> str:
    """A name that tells the kind, since a short stretch may not."""
    name = _plain(re.split(r"[/\\]", source)[-1])
    if kind in (kind_of_name(name), LogKind.OTHER) or (kind is LogKind.EVENTS and not kind_of_name(name)):
        return name
    usual = _USUAL_NAMES.get(kind, f"{kind.value.title()}Log".replace("_", ""))
    if kind_of_name(name):
        return usual
    return f"{name}.{usual}"


def _plain(name: str) -> str:
    return re.sub(r"[^\w.@+-]+", "_", printable(name)).strip("._")[:100] or "log"
