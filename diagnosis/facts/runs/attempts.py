"""Joins what several logs say of one job's runs into its attempts, and tells who ended each."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct, structs

from ....model.log import LogRecord
from .event_logs import lane_of
from .run import Ender, Fault, Outcome, Run, Witness, is_address, short_name

SLACK = 30.0  # seconds by which two logs' accounts of one run may fail to overlap
NODES_APART = 10.0  # seconds between the starts of a parallel job's nodes
QUARTER_HOUR = 900.0  # time zones differ by multiples of it
_MARKS = (Outcome.RELEASED, Outcome.REMOVED, Outcome.HELD)
_UNSURE = (Outcome.EVICTED, Outcome.STOPPED, Outcome.RUNNING, Outcome.FAILED, Outcome.WITHDRAWN)
_BY_SOMEONE = (Outcome.EVICTED, Outcome.STOPPED)
# A transfer fails on the other side of such an end, and is not its cause.
_CUT_SHORT = (Outcome.EXITED, Outcome.REMOVED, Outcome.WITHDRAWN, Outcome.EVICTED, Outcome.LOST)
_BY_TIME = attrgetter("time")
# Most telling first.
_OUTCOMES = (
    *(Outcome.HELD, Outcome.REMOVED, Outcome.LOST, Outcome.EXCEPTION, Outcome.REQUEUED, Outcome.FAILED),
    *(Outcome.WITHDRAWN, Outcome.EXITED, Outcome.EVICTED, Outcome.STOPPED, Outcome.RUNNING, Outcome.RELEASED),
)


class Attempt(Struct, frozen=True, gc=False):
    runs: tuple[Run, ...]  # each log's account, the best-informed first; the times here are on the first one's clock
    started: float | None
    ended: float | None
    host: str | None
    slot: str | None
    outcome: Outcome
    ender: Ender | None  # of an eviction; None when no log tells
    means: str  # what the ender used: PREEMPT, condor_vacate_job
    fault: Fault | None
    reason: str  # HTCondor's own words
    exit_code: int | None
    inferred: bool = False  # no log calls it an eviction, but it was stopped and the job began again

    @property
    def time(self) -> float:
        return self.runs[0].time if self.ended is None else self.ended

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None or self.ended is None else max(0.0, self.ended - self.started)

    @property
    def zoned(self) -> bool:
        return self.runs[0].records[0].zoned

    @property
    def records(self) -> list[LogRecord]:
        return [record for run in self.runs for record in run.records]

    @property
    def hold_code(self) -> int | None:
        return next((run.hold_code for run in self.runs if run.hold_code), None)

    @property
    def is_run(self) -> bool:
        """False for a hold, release or removal of a job that was not running."""
        return self.outcome not in _MARKS or self.started is not None or self.host is not None


def join(runs: Iterable[Run]) -> list[Attempt]:
    """Oldest first."""
    lanes: defaultdict[tuple[Witness, str, str], list[Run]] = defaultdict(list)
    groups: list[list[Run]] = []
    marks: list[list[Run]] = []
    for run in runs:
        first = run.records[0]
        source = lane_of(first.source) if run.witness is Witness.EVENTS else ""
        if run.outcome is Outcome.RELEASED:
            marks.append([run])
        else:
            lanes[run.witness, first.host or "", source].append(run)
    for (witness, *_), lane in sorted(lanes.items(), key=lambda item: item[0]):
        if witness is Witness.DAGMAN and groups:
            continue  # it adds nothing to another log of the submit side, and may be minutes late
        if witness.on_execute_side:
            lane = _without_further_nodes(lane)
        lane.sort(key=_BY_TIME)
        if len(lanes) == 1 and not marks and witness.on_execute_side:
            return _infer(list(map(_alone, lane)))  # one node's log, with nothing to pair its runs with
        if not groups:
            groups = [[run] for run in lane]
            continue
        pairs = _align(groups, lane)
        for index, run in enumerate(lane):
            if index in pairs:
                groups[pairs[index]].append(run)
        groups += [[run] for index, run in enumerate(lane) if index not in pairs]
        groups.sort(key=lambda group: group[0].time)
    for group in groups:
        if group[0].outcome in _MARKS and _withdrawn_after_eviction(group):
            told = group[0]
            marks.append(
                [Run(told.job, told.witness, told.records[-1:], ended=told.records[-1].time, outcome=told.outcome)]
            )
            group[0] = structs.replace(told, records=told.records[:-1], outcome=Outcome.EVICTED, reason="")
    attempts = _infer([_merge(group) for group in groups])
    return sorted(attempts + [_merge(group) for group in marks], key=_BY_TIME)


def _without_further_nodes(lane: list[Run]) -> list[Run]:
    """The nodes of a parallel job begin together in several slots, and are one run."""
    kept: list[Run] = []
    first: Run | None = None
    for run in sorted(lane, key=lambda run: run.records[0].time):
        if first is not None and first.started is not None and run.started is not None and first.slot != run.slot:
            side_by_side = first.ended is None or run.started < first.ended
            if side_by_side and run.started - first.started <= NODES_APART:
                continue
        kept.append(run)
        first = run
    return kept


def _withdrawn_after_eviction(runs: Sequence[Run]) -> bool:
    """An event log looks the same whether condor_rm caused the eviction or followed it; the other logs do not."""
    told = runs[0]
    by_hand = told.outcome is Outcome.REMOVED or (told.outcome is Outcome.HELD and "condor_hold" in told.reason)
    if not (by_hand and told.witness is Witness.EVENTS and len(told.records) > 2):
        return False
    return any(
        (run.witness is Witness.SCHEDD and run.outcome is Outcome.EVICTED)
        or (run.witness is Witness.STARTD and run.outcome is Outcome.EVICTED and run.ender is not None)
        or (run is told and run.ender not in (None, Ender.SUBMIT_SIDE))
        for run in runs
    )


def _align(groups: Sequence[list[Run]], lane: Sequence[Run]) -> dict[int, int]:
    """Pairs a log's runs with the attempts known so far. Another host's log may be in another zone, or off."""
    pairs = _pair(groups, lane, 0.0, strict=False)
    first = lane[0]
    if len(pairs) * 2 > min(len(lane), len(groups)) or not first.witness.on_execute_side:
        return pairs
    shifts = {group[0].time - run.time for group in groups[:40] for run in lane[:3] if group[0].witness < first.witness}
    for shift in sorted((shift for shift in shifts if abs(shift) < 26 * 3600), key=abs):
        by_zone = not first.records[0].zoned and abs(math.remainder(shift, QUARTER_HOUR)) <= 2 * SLACK
        shifted = _pair(groups, lane, shift, strict=True)
        if len(shifted) > max(len(pairs), 0 if by_zone else 1):
            pairs = shifted
    return pairs


def _pair(groups: Sequence[list[Run]], lane: Sequence[Run], shift: float, strict: bool) -> dict[int, int]:
    times = [group[0].time for group in groups]
    options: list[tuple[float, int, int]] = []
    for index, run in enumerate(lane):
        near = bisect_left(times, run.time + shift)
        for other in range(max(0, near - 2), min(len(groups), near + 2)):
            distance = _distance(groups[other][0], run, shift)
            if distance is not None and not (strict and distance > SLACK):
                options.append((distance, index, other))
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, index, other in sorted(options):
        if index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return pairs


def _distance(known: Run, run: Run, shift: float) -> float | None:
    """How far apart two accounts are, or None if they cannot be of one run."""
    (begin, end), (other_begin, other_end) = _span(known, 0.0), _span(run, shift)
    if max(begin, other_begin) - min(end, other_end) > SLACK:
        return None
    both = ((known.started, run.started), (known.ended, run.ended))
    gaps = [abs(one - other - shift) for one, other in both if one is not None and other is not None]
    distance = sum(gaps) / len(gaps) if gaps else abs(known.time - run.time - shift)
    names = [short_name(host) for host in (known.host, run.host) if host and not is_address(host)]
    return distance + (SLACK if len(set(names)) > 1 else 0.0)


def _span(run: Run, shift: float) -> tuple[float, float]:
    begin = run.records[0].time if run.started is None else run.started
    return min(begin, run.time) + shift, math.inf if run.ended is None else run.ended + shift


def _alone(run: Run) -> Attempt:
    """What `_merge` would make of one account, at a fraction of its cost."""
    outcome, ender = run.outcome, run.ender
    if outcome not in _BY_SOMEONE and not (ender is Ender.LEASE and outcome is Outcome.LOST):
        ender = None
    ended, means = None if outcome is Outcome.RUNNING else run.ended, run.means if ender else ""
    host, slot = run.host or None, run.slot or None
    return Attempt((run,), run.started, ended, host, slot, outcome, ender, means, run.fault, run.reason, run.exit_code)


def _merge(runs: list[Run]) -> Attempt:
    best = runs[0]
    if len(runs) == 1:
        return _alone(best)
    outcome = best.outcome
    if outcome in _UNSURE and not (best.witness is Witness.EVENTS and outcome is Outcome.EVICTED):
        # A starter sees a job exit also when it was told to stop; the shadow and the startd know better.
        sure = any(run.outcome is Outcome.EVICTED and run.witness is not Witness.SCHEDD for run in runs)
        told = [run.outcome for run in runs if not (sure and run.outcome is Outcome.EXITED)]
        if outcome is Outcome.RUNNING:  # until the submit side hears of it, the run goes on
            told = [run.outcome for run in runs if run.witness.on_execute_side == best.witness.on_execute_side]
        outcome = min(told, key=_OUTCOMES.index)
        if outcome is Outcome.EXITED and any(run.outcome is Outcome.EVICTED for run in runs):
            outcome = Outcome.REQUEUED
    # Whoever evicts, the shadow deactivates the claim; so the submit side is the cause only when no other is known.
    blamed = min((run for run in runs if run.ender), key=lambda run: run.ender is Ender.SUBMIT_SIDE, default=None)
    if blamed and not (outcome is Outcome.EVICTED or (outcome is Outcome.LOST and blamed.ender is Ender.LEASE)):
        blamed = blamed if outcome is Outcome.STOPPED else None
    if blamed:  # only the shadow knows of `-fast`
        blamed = next((run for run in runs if run.means.startswith(f"{blamed.means} -")), blamed)
    faulty = next((run for run in runs if run.fault), None)
    if faulty is not best and outcome in _CUT_SHORT:
        faulty = None
    hosts = [run.host for run in runs if run.host]
    ends = (run.ended for run in runs if run.ended is not None and outcome is not Outcome.RUNNING)
    return Attempt(
        runs=tuple(runs),
        started=next((run.started for run in runs if run.started is not None), None),
        ended=next(ends, None),
        host=min(hosts, key=is_address, default=None),
        slot=next((run.slot for run in sorted(runs, key=lambda run: run.witness is Witness.SCHEDD) if run.slot), None),
        outcome=outcome,
        ender=blamed.ender if blamed else None,
        means=blamed.means if blamed else "",
        fault=faulty.fault if faulty else None,
        reason=faulty.reason if faulty else next((run.reason for run in runs if run.reason), ""),
        exit_code=next((run.exit_code for run in runs if run.exit_code is not None), None),
    )


def _infer(attempts: list[Attempt]) -> list[Attempt]:
    """An execute node's logs alone: a run that was told to stop was evicted if the same job came back."""
    for index, attempt in enumerate(attempts):
        if attempt.outcome is not Outcome.STOPPED:
            continue
        later = attempts[index + 1].started if index + 1 < len(attempts) else None
        if later is not None and later >= attempt.time and _was_told_to_stop(attempt):
            attempts[index] = structs.replace(attempt, outcome=Outcome.EVICTED, inferred=True)
        elif attempt.ender is not None:
            attempts[index] = structs.replace(attempt, ender=None, means="")
    return attempts


def _was_told_to_stop(attempt: Attempt) -> bool:
    return attempt.ender is not None or any(run.expected is Outcome.STOPPED for run in attempt.runs)
