"""Tells apart the runs of jobs that have the same id, on different schedds.

A node's logs have only the id. But a slot runs one job at a time, so a run there belongs to the job whose submit side
names that slot at that time.
"""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from ....model.join import parent_of
from .attempts import QUARTER_HOUR, SLACK, Attempt, join
from .run import Run, Witness, are_different_hosts

K = TypeVar("K", bound=Hashable)
# The submit host, its schedd and the owner. The owner is set only when a node's logs are all that tell jobs apart.
Whose = tuple[str | None, str, str | None]

ONE_JOB: Whose = (None, "", None)
_NEIGHBOURS = 8  # attempts, of all jobs of the id, that may have begun between a run's two accounts
_MOST_QUARTERS = 26 * 4  # the most quarter-hours by which two time zones differ


class _AttemptSpan(NamedTuple):
    job: Any
    attempt: Attempt
    begin: float
    end: float


def by_job(runs: list[Run], several_schedds: bool) -> dict[Whose, list[Run]]:
    """Divides the runs of one id. With `several_schedds`, the id is not trusted even where no log shows two jobs."""
    submit_side: defaultdict[Whose, list[Run]] = defaultdict(list)
    for run in runs:
        if not run.witness.on_execute_side:
            submit_side[run.seen_on, run.schedd, None].append(run)
    hosts, schedds = {host for host, _, _ in submit_side if host}, {schedd for _, schedd, _ in submit_side}
    owners = {run.owner for run in runs if run.witness is Witness.STARTD and run.owner}
    shows_several = len(hosts) > 1 or len(schedds) > 1 or len(owners) > 1
    if not (shows_several or several_schedds):
        return {ONE_JOB: runs}
    jobs, rest = share_out(submit_side, [run for run in runs if run.witness.on_execute_side])
    if len(owners) > 1:
        claims: defaultdict[Whose, list[Run]] = defaultdict(list)
        for run in rest:
            if run.witness is Witness.STARTD:
                claims[None, "", run.owner or ""].append(run)
        of_owners, rest = share_out(claims, [run for run in rest if run.witness is not Witness.STARTD])
        jobs.update(of_owners)
    if rest:
        jobs.setdefault((None, "", ""), []).extend(rest)
    return jobs


def share_out(known: Mapping[K, list[Run]], runs: Sequence[Run]) -> tuple[dict[K, list[Run]], list[Run]]:
    """Adds each run of a node's logs to the job that had its slot then. Also returns those that fit no job."""
    jobs = {key: list(own) for key, own in known.items()}
    spans = [_span(key, attempt) for key, own in known.items() for attempt in join(own) if attempt.is_run]
    spans.sort(key=attrgetter("begin"))
    begins = [span.begin for span in spans]
    options: list[tuple[float, int, int]] = []
    for at, run in enumerate(runs):
        options += ((gap, at, place) for gap, place in _fitting(run, spans, begins))
    given: set[int] = set()
    taken: set[tuple[int, int]] = set()  # an attempt has one run in each kind of log
    for _, at, place in sorted(options):
        if at not in given and (place, runs[at].witness) not in taken:
            given.add(at)
            taken.add((place, runs[at].witness))
            jobs[spans[place].job].append(runs[at])
    return jobs, [run for at, run in enumerate(runs) if at not in given]


def _span(job: Hashable, attempt: Attempt) -> _AttemptSpan:
    begin = min(record.time for record in attempt.records)
    end = math.inf if attempt.ended is None else attempt.ended
    return _AttemptSpan(job, attempt, begin, end)


def _fitting(run: Run, spans: Sequence[_AttemptSpan], begins: Sequence[float]) -> list[tuple[float, int]]:
    """Returns the attempts that the run may belong to: for each, the gap between their starts and its index."""
    start = run.records[0].time
    first = max(0, bisect(begins, start) - _NEIGHBOURS)
    found = [
        (abs(start - span.begin), place)
        for place, span in enumerate(spans[first : first + 2 * _NEIGHBOURS], first)
        if span.begin - SLACK <= start <= span.end + SLACK and _is_in_its_slot(run, span.attempt)
    ]
    if found or run.records[0].zoned:
        return found
    # The node's log may be in another zone.
    for quarters in range(-_MOST_QUARTERS, _MOST_QUARTERS + 1):
        shifted = start + quarters * QUARTER_HOUR
        for place in range(bisect(begins, shifted - SLACK), bisect(begins, shifted + SLACK)):
            if _is_in_its_slot(run, spans[place].attempt):
                found.append((abs(start - begins[place]), place))
    return found


def _is_in_its_slot(run: Run, attempt: Attempt) -> bool:
    """True unless the logs name different slots or hosts. An older SchedLog names the partitionable slot."""
    if attempt.slot and run.slot and attempt.slot not in (run.slot, parent_of(run.slot)):
        return False
    return not are_different_hosts(attempt.host, run.host)
