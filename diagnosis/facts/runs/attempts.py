"""Joins what several logs say of one job's runs into its attempts, and tells who ended each."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct, structs

from ....model.log import LogRecord
from ....model.names import is_address
from .event_logs import lane_of
from .run import Ender, Fault, Outcome, Run, Witness, are_different_hosts

SLACK = 30.0  # seconds by which two logs' accounts of one run may fail to overlap
NODES_APART = 10.0  # seconds between the starts of a parallel job's nodes
QUARTER_HOUR = 900.0  # time zones differ by multiples of it
_QUEUE_CHANGES = (Outcome.RELEASED, Outcome.REMOVED, Outcome.HELD)
# Another log may know better than one that reports these outcomes.
_UNSURE = (Outcome.EVICTED, Outcome.STOPPED, Outcome.RUNNING, Outcome.FAILED, Outcome.WITHDRAWN)
_BY_SOMEONE = (Outcome.EVICTED, Outcome.STOPPED)
# After these ends a transfer fails on the other side too. That failure is an effect, not the cause.
_CUT_SHORT = (Outcome.EXITED, Outcome.REMOVED, Outcome.WITHDRAWN, Outcome.EVICTED, Outcome.LOST)
_BY_TIME = attrgetter("time")
# When logs disagree, the outcome that stands first here wins.
_OUTCOMES = (
    *(Outcome.HELD, Outcome.REMOVED, Outcome.LOST, Outcome.EXCEPTION, Outcome.REQUEUED, Outcome.FAILED),
    *(Outcome.WITHDRAWN, Outcome.EXITED, Outcome.EVICTED, Outcome.STOPPED, Outcome.RUNNING, Outcome.RELEASED),
)


class Attempt(Struct, frozen=True, gc=False):
    """One run of a job, joined from all the logs that tell of it."""

    runs: tuple[Run, ...]  # each log's account, the best-informed first; the times here are on the first one's clock
    started: float | None
    ended: float | None
    host: str | None
    slot: str | None
    outcome: Outcome
    ender: Ender | None  # who evicted the job; None when no log tells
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
        if self.started is None or self.ended is None:
            return 0.0
        return max(0.0, self.ended - self.started)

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
        return self.outcome not in _QUEUE_CHANGES or self.started is not None or self.host is not None


def join(runs: Iterable[Run]) -> list[Attempt]:
    """Returns the attempts that one job's runs add up to, oldest first."""
    by_log: defaultdict[tuple[Witness, str, str], list[Run]] = defaultdict(list)
    groups: list[list[Run]] = []  # each holds the accounts of one attempt
    queue_changes: list[Run] = []  # holds, releases and removals that ended no run
    for run in runs:
        first = run.records[0]
        source = lane_of(first.source) if run.witness is Witness.EVENTS else ""
        if run.outcome is Outcome.RELEASED:
            queue_changes.append(run)
        else:
            by_log[run.witness, first.host or "", source].append(run)
    has_one_log = len(by_log) == 1 and not queue_changes
    for (witness, *_), log_runs in sorted(by_log.items(), key=lambda item: item[0]):
        if witness is Witness.DAGMAN and groups:
            continue  # it adds nothing to another log of the submit side, and may be minutes late
        if witness.on_execute_side:
            log_runs = _without_further_nodes(log_runs)
        log_runs.sort(key=_BY_TIME)
        if has_one_log and witness.on_execute_side:
            return _infer_evictions(list(map(_attempt_of_one, log_runs)))
        if not groups:
            groups = [[run] for run in log_runs]
            continue
        pairs = _align(groups, log_runs)
        for index, run in enumerate(log_runs):
            if index in pairs:
                groups[pairs[index]].append(run)
            else:
                groups.append([run])
        groups.sort(key=lambda group: group[0].time)
    for group in groups:
        if group[0].outcome in _QUEUE_CHANGES and _withdrawn_after_eviction(group):
            both, last = group[0], group[0].records[-1]
            queue_changes.append(Run(both.job, both.witness, [last], ended=last.time, outcome=both.outcome))
            group[0] = structs.replace(both, records=both.records[:-1], outcome=Outcome.EVICTED, reason="")
    attempts = _infer_evictions([_merge(group) for group in groups])
    return sorted([*attempts, *map(_attempt_of_one, queue_changes)], key=_BY_TIME)


def _without_further_nodes(runs: list[Run]) -> list[Run]:
    """Keeps one run for a parallel job's nodes, which begin together in several slots."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: run.records[0].time):
        if not kept or not _is_further_node(kept[-1], run):
            kept.append(run)
    return kept


def _is_further_node(first: Run, run: Run) -> bool:
    if first.slot == run.slot:
        return False
    if first.started is None or run.started is None:
        return False
    if first.ended is not None and first.ended <= run.started:
        return False
    return run.started - first.started <= NODES_APART


def _withdrawn_after_eviction(runs: Sequence[Run]) -> bool:
    """True if the job was first evicted, and only then held or removed by hand.

    An event log looks the same whether condor_rm caused the eviction or followed it; the other logs do not.
    """
    best = runs[0]
    if best.witness is not Witness.EVENTS or len(best.records) <= 2:
        return False
    held_by_hand = best.outcome is Outcome.HELD and "condor_hold" in best.reason
    if best.outcome is not Outcome.REMOVED and not held_by_hand:
        return False
    if best.ender not in (None, Ender.SUBMIT_SIDE):
        return True
    return any(map(_shows_real_eviction, runs))


def _shows_real_eviction(run: Run) -> bool:
    if run.outcome is not Outcome.EVICTED:
        return False
    if run.witness is Witness.STARTD:
        return run.ender is not None
    return run.witness is Witness.SCHEDD


def _align(groups: Sequence[list[Run]], log_runs: Sequence[Run]) -> dict[int, int]:
    """Maps the index of each of one log's runs to that of the attempt it belongs to.

    Another host's log may be in another time zone, or its clock may be off, so shifts are tried too.
    """
    pairs = _pair(groups, log_runs, 0.0, strict=False)
    first = log_runs[0]
    if len(pairs) * 2 > min(len(log_runs), len(groups)) or not first.witness.on_execute_side:
        return pairs
    shifts = {
        group[0].time - run.time for group in groups[:40] for run in log_runs[:3] if group[0].witness < first.witness
    }
    for shift in sorted((shift for shift in shifts if abs(shift) < 26 * 3600), key=abs):
        by_zone = not first.records[0].zoned and abs(math.remainder(shift, QUARTER_HOUR)) <= 2 * SLACK
        shifted = _pair(groups, log_runs, shift, strict=True)
        fewest = 1 if by_zone else 2  # an arbitrary shift can make any single pair fit
        if len(shifted) >= fewest and len(shifted) > len(pairs):
            pairs = shifted
    return pairs


def _pair(groups: Sequence[list[Run]], log_runs: Sequence[Run], shift: float, strict: bool) -> dict[int, int]:
    """Pairs runs with attempts, the closest first. With `strict`, only those within SLACK are paired."""
    times = [group[0].time for group in groups]
    farthest = SLACK if strict else math.inf
    options: list[tuple[float, int, int]] = []
    for index, run in enumerate(log_runs):
        near = bisect_left(times, run.time + shift)
        for other in range(max(0, near - 2), min(len(groups), near + 2)):
            distance = _distance(groups[other][0], run, shift)
            if distance is not None and distance <= farthest:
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
    if not gaps:
        gaps = [abs(known.time - run.time - shift)]
    distance = sum(gaps) / len(gaps)
    if are_different_hosts(known.host, run.host):
        distance += SLACK
    return distance


def _span(run: Run, shift: float) -> tuple[float, float]:
    begin = run.records[0].time if run.started is None else run.started
    end = math.inf if run.ended is None else run.ended
    return min(begin, run.time) + shift, end + shift


def _attempt_of_one(run: Run) -> Attempt:
    """The attempt that only one log tells of."""
    outcome, ender, means = run.outcome, None, ""
    if run.ender and _can_have_ender(outcome, run.ender):
        ender, means = run.ender, run.means
    ended = None if outcome is Outcome.RUNNING else run.ended
    host, slot = run.host or None, run.slot or None
    return Attempt((run,), run.started, ended, host, slot, outcome, ender, means, run.fault, run.reason, run.exit_code)


def _can_have_ender(outcome: Outcome, ender: Ender | None) -> bool:
    if outcome is Outcome.LOST:
        return ender is Ender.LEASE
    return outcome in _BY_SOMEONE


def _merge(runs: list[Run]) -> Attempt:
    """Makes one attempt of several logs' accounts, of which the best-informed stands first."""
    if len(runs) == 1:
        return _attempt_of_one(runs[0])
    outcome = _agreed_outcome(runs)
    ender, means = _agreed_ender(runs, outcome)
    fault, reason = _agreed_fault(runs, outcome)
    ended = None
    if outcome is not Outcome.RUNNING:
        ended = next((run.ended for run in runs if run.ended is not None), None)
    hosts = [run.host for run in runs if run.host]
    # An older SchedLog names the partitionable slot, so any other log's slot is preferred.
    schedd_last = sorted(runs, key=lambda run: run.witness is Witness.SCHEDD)
    return Attempt(
        runs=tuple(runs),
        started=next((run.started for run in runs if run.started is not None), None),
        ended=ended,
        host=min(hosts, key=is_address, default=None),
        slot=next((run.slot for run in schedd_last if run.slot), None),
        outcome=outcome,
        ender=ender,
        means=means,
        fault=fault,
        reason=reason,
        exit_code=next((run.exit_code for run in runs if run.exit_code is not None), None),
    )


def _agreed_outcome(runs: Sequence[Run]) -> Outcome:
    best = runs[0]
    if best.outcome not in _UNSURE:
        return best.outcome
    if best.witness is Witness.EVENTS and best.outcome is Outcome.EVICTED:
        return Outcome.EVICTED
    evictions = [run for run in runs if run.outcome is Outcome.EVICTED]
    outcomes = [run.outcome for run in runs]
    if best.outcome is Outcome.RUNNING:
        # Until the submit side hears of the end, the run goes on.
        outcomes = [run.outcome for run in runs if run.witness.on_execute_side == best.witness.on_execute_side]
    elif any(run.witness is not Witness.SCHEDD for run in evictions):
        # A starter sees a job exit also when it was told to stop; the shadow and the startd know better.
        outcomes = [each for each in outcomes if each is not Outcome.EXITED]
    outcome = min(outcomes, key=_OUTCOMES.index)
    if outcome is Outcome.EXITED and evictions:
        return Outcome.REQUEUED
    return outcome


def _agreed_ender(runs: Sequence[Run], outcome: Outcome) -> tuple[Ender | None, str]:
    """Returns who ended the attempt, and by what means."""
    # Whoever evicts, the shadow deactivates the claim; so the submit side is the cause only when no other is known.
    blamed = min((run for run in runs if run.ender), key=lambda run: run.ender is Ender.SUBMIT_SIDE, default=None)
    if blamed is None or not _can_have_ender(outcome, blamed.ender):
        return None, ""
    for run in runs:
        if run.means.startswith(f"{blamed.means} -"):  # only the shadow knows of an option such as `-fast`
            return run.ender, run.means
    return blamed.ender, blamed.means


def _agreed_fault(runs: Sequence[Run], outcome: Outcome) -> tuple[Fault | None, str]:
    """Returns the attempt's fault, if it has one, and HTCondor's reason."""
    believed = runs[:1] if outcome in _CUT_SHORT else runs
    for run in believed:
        if run.fault:
            return run.fault, run.reason
    return None, next((run.reason for run in runs if run.reason), "")


def _infer_evictions(attempts: list[Attempt]) -> list[Attempt]:
    """Counts a run that was told to stop as evicted if the job came back. A node's logs alone do not say so."""
    for index, attempt in enumerate(attempts):
        if attempt.outcome is not Outcome.STOPPED:
            continue
        if _was_started_again(attempts, index) and _was_told_to_stop(attempt):
            attempts[index] = structs.replace(attempt, outcome=Outcome.EVICTED, inferred=True)
        elif attempt.ender is not None:
            attempts[index] = structs.replace(attempt, ender=None, means="")
    return attempts


def _was_started_again(attempts: Sequence[Attempt], index: int) -> bool:
    if index + 1 == len(attempts):
        return False
    next_start = attempts[index + 1].started
    return next_start is not None and next_start >= attempts[index].time


def _was_told_to_stop(attempt: Attempt) -> bool:
    return attempt.ender is not None or any(run.expected is Outcome.STOPPED for run in attempt.runs)
