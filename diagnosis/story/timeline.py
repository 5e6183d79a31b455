"""One job's lines from all logs and hosts, in one order and on one clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from ...model.events import SUBMITTED
from ...model.log import LogKind, LogRecord
from ...model.story import Entry
from ..evidence import gist
from ..explain.lines import grade
from ..facts.runs.attempts import SLACK, Attempt
from ..facts.runs.run import Witness

_EXECUTE_SIDE = (LogKind.STARTD, LogKind.STARTER)
# The order of one second's lines, when a run begins and when it ends.
_BEGINNING = (LogKind.NEGOTIATOR, LogKind.SCHEDD, LogKind.STARTD, LogKind.SHADOW, LogKind.STARTER, LogKind.EVENTS)
_ENDING = (LogKind.NEGOTIATOR, LogKind.STARTD, LogKind.STARTER, LogKind.SHADOW, LogKind.EVENTS, LogKind.SCHEDD)


def timeline(records: Sequence[LogRecord], attempts: Sequence[Attempt]) -> tuple[Entry, ...]:
    shifts = _clock_shifts(attempts)
    runs = [run for each in attempts for run in each.runs]
    telling = {id(record) for run in runs for record in run.records[1:]}
    ends = {run.ended + shifts.get(run.seen_on, 0.0) for run in runs if run.ended is not None}
    hosts_of_runs = {run.seen_on for run in runs if run.witness.on_execute_side}

    def when(record: LogRecord) -> float:
        if record.kind in _EXECUTE_SIDE:
            return record.time + shifts.get(record.host, 0.0)
        return record.time

    def order(record: LogRecord) -> tuple[float, int]:
        time = when(record)
        return time, _place_within_second(record, a_run_ends=time in ends)

    shown = _without_copies(each for each in records if each.kind not in _EXECUTE_SIDE or each.host in hosts_of_runs)
    return tuple(
        Entry(
            when(each),
            each.host,
            each.source,
            each.line,
            gist(each).strip(),
            grade(each.text, each.kind),
            id(each) in telling,
        )
        for each in sorted(shown, key=order)
    )


def _place_within_second(record: LogRecord, a_run_ends: bool) -> int:
    if record.event and record.event.number == SUBMITTED:
        return -1
    kinds = _ENDING if a_run_ends else _BEGINNING
    if record.kind not in kinds:
        return 0
    return kinds.index(record.kind)


def _without_copies(records: Iterable[LogRecord]) -> Iterator[LogRecord]:
    """Drops a second log's copy of a line: MatchLog repeats NegotiatorLog, and the global event log the job's own."""
    first_source: dict[tuple[float, str | None, LogKind, str], str] = {}
    for record in records:
        line = record.time, record.host, record.kind, record.text
        if first_source.setdefault(line, record.source) == record.source:
            yield record


def _clock_shifts(attempts: Sequence[Attempt]) -> dict[str | None, float]:
    """What to add to an execute node's times when its clock or zone is not the submit host's."""
    gaps: defaultdict[str | None, list[float]] = defaultdict(list)
    for attempt in attempts:
        # The shadow and the startd log an activation in the same second; the event waits for the input.
        ours = [run for run in attempt.runs if not run.witness.on_execute_side]
        anchor = min(ours, key=lambda run: run.witness is not Witness.SHADOW, default=None)
        for run in attempt.runs:
            if anchor and run.witness.on_execute_side:
                pairs = ((anchor.started, run.started), (anchor.ended, run.ended))
                known = [one - other for one, other in pairs if one is not None and other is not None]
                gaps[run.seen_on] += sorted(known, key=abs)[:1]
    return {host: round(median(found)) for host, found in gaps.items() if found and abs(median(found)) > SLACK}
