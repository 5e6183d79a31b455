"""Counts how each cluster fares on each host, and keeps the unbroken series of quick failures."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...kind import Thresholds
from ...kinds import BLACK_HOLE
from ..bounded import Recent
from ..runs.run import Fault, Outcome, Run, Witness, is_address

KEPT = 100  # failures of a streak


@dataclass(slots=True)
class Streak:
    runs: list[Run] = field(default_factory=list[Run])  # the first and the latest
    count: int = 0
    healed: bool = False  # a good run has ended it


@dataclass(slots=True)
class ClusterOnHost:
    """How one cluster fares on one host, by one kind of log."""

    good: int = 0
    bad: int = 0  # failures at any age, the streak's among them
    last_good: float = 0.0  # when the latest good run began
    streak: Streak | None = None
    past: Streak | None = None  # the longest that has healed


Key = tuple[Witness, str, str]  # witness, host, cluster


class Streaks:
    def __init__(self, thresholds: Thresholds) -> None:
        self._at_once = thresholds[BLACK_HOLE]["at_once"]
        self._worth_keeping = thresholds[BLACK_HOLE]["past_jobs"]
        self.tallies: Recent[Key, ClusterOnHost] = Recent(8000)
        self.failing: Recent[Key, ClusterOnHost] = Recent(300)  # those with a streak, safe from the healthy crowd
        self.owners: Recent[str, str] = Recent(2000)  # by cluster
        self.names: Recent[str, str] = Recent(2000)  # of the hosts that have failed a job, by address
        self.addresses: Recent[str, str] = Recent(8000)  # by name
        self._counted: Recent[tuple[Witness, str, str, float], bool] = Recent(2000)  # one event may be in several logs

    def take_run(self, run: Run) -> None:
        if run.owner:
            self.owners.put(run.cluster, run.owner)
        if run.host is None or run.ended is None:
            return
        is_good = went_well(run)
        if not is_good and not _failed(run):
            return
        if run.address and run.host not in self.addresses:
            self.addresses.put(run.host, run.address)
        key = (run.witness, run.first_host or run.host, run.cluster)
        tally = self.tallies.put(key, self.tallies.get(key) or self.failing.get(key) or ClusterOnHost())
        if is_good:
            self._succeed(key, tally, run.ended if run.started is None else run.started)
        elif (run.witness, run.schedd, run.job, run.ended) not in self._counted:
            self._counted.put((run.witness, run.schedd, run.job, run.ended), True)
            if run.address and not is_address(run.host):
                self.names.put(run.address, run.host)
            self._fail(key, tally, run)

    def _fail(self, key: Key, tally: ClusterOnHost, run: Run) -> None:
        tally.bad += 1
        if self.was_quick(run) and run.time >= tally.last_good:
            streak = tally.streak = tally.streak or Streak()
            self.failing.put(key, tally)
            streak.count += 1
            streak.runs.append(run)
            if len(streak.runs) > KEPT:
                del streak.runs[KEPT // 2]

    def _succeed(self, key: Key, tally: ClusterOnHost, began: float) -> None:
        tally.good += 1
        if began > tally.last_good:
            tally.last_good = began
        # A job that was already running when the trouble began proves nothing.
        if (streak := tally.streak) and began >= streak.runs[0].time:
            streak.healed, tally.streak = True, None
            if streak.count >= max(self._worth_keeping, tally.past.count if tally.past else 0):
                tally.past = streak
            if tally.past is None:
                self.failing.pop(key, None)

    def was_quick(self, run: Run) -> bool:
        if run.started is None:  # it never began, unless its start lies before the log's
            return run.outcome is not Outcome.EXITED and run.time - (run.disconnected or run.time) <= self._at_once
        return lifetime(run) <= self._at_once


def lifetime(run: Run) -> float:
    if run.started is None:
        return 0.0
    return (run.disconnected or run.time) - run.started


def size(streaks: Iterable[Streak]) -> int:
    return sum(streak.count for streak in streaks)


def runs_of(streaks: Iterable[Streak]) -> list[Run]:
    return sorted((run for streak in streaks for run in streak.runs), key=lambda run: run.time)


def went_well(run: Run) -> bool:
    if run.fault:
        return False
    if run.witness is Witness.SCHEDD and run.outcome is Outcome.EXITED:  # the SchedLog has no exit codes
        return True
    return run.exit_code == 0


def _failed(run: Run) -> bool:
    if run.fault or run.refused:
        return run.fault in (Fault.EXEC, Fault.TRANSFER)
    return run.outcome in (Outcome.LOST, Outcome.EXCEPTION, Outcome.FAILED) or bool(run.exit_code)
