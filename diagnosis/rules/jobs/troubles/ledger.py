"""Keeps each job's runs until it is clear whether they are a trouble."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from operator import attrgetter, countOf

from msgspec import Struct

from ....facts.bounded import Recent
from ....facts.runs.attempts import join
from ....facts.runs.namesakes import Whose, by_job
from ....facts.runs.run import Outcome, Run, Witness
from ....kind import Thresholds
from .archive import Archive
from .troubles import EarlierAttempts, Sequel, Trouble, ends_badly, moved_on, troubles_of

RUNS_OF_A_JOB = 400
ATTEMPTS_LEFT = 30  # of a job whose earlier ones are folded into counts
RUNS_IN_ALL = 12_000
MOST_SUSPECTS = 3000
_RUNS_OF_AN_ORDINARY_JOB = 7  # each log tells its own
_WITNESS_OF = attrgetter("witness")
_ORDINARY = (Outcome.EXITED, Outcome.STOPPED, Outcome.RELEASED, Outcome.REMOVED, Outcome.WITHDRAWN)


class _JobRuns(Struct, gc=False):
    runs: list[Run]
    earlier: dict[Whose, EarlierAttempts] | None = None  # what is left of the runs that were dropped


class JobLedger:
    """Jobs that only ran and ended are many, so they are kept apart, where they cannot crowd out the others."""

    def __init__(self, thresholds: Thresholds, live: bool, under_way: Callable[[], Iterable[Run]]) -> None:
        self._under_way = under_way
        self._thresholds = thresholds
        self._live = live
        self._ordinary: Recent[str, _JobRuns] = Recent(1500)
        self._suspect: OrderedDict[str, _JobRuns] = OrderedDict()
        self._runs = 0  # of the suspect jobs
        self._changed: set[str] = set()
        self._troubles: dict[str, list[Trouble]] = {}  # of the suspect jobs
        self._archive = Archive()
        self._several_schedds = False

    def hear(self, run: Run) -> None:
        name = run.job
        job = self._suspect.get(name)
        if job is None:
            self._archive.hear(run)
            job = self._ordinary.get(name) or self._ordinary.put(name, _JobRuns([]))
            if _stays_ordinary(job, run):
                self._add(job, run)
                return
            self._suspect[name] = self._ordinary.pop(name)
            self._runs += len(job.runs)
        self._suspect.move_to_end(name)
        before = len(job.runs)
        self._add(job, run)
        if len(job.runs) > RUNS_OF_A_JOB:
            self._fold(job)
        self._runs += len(job.runs) - before
        self._changed.add(name)
        while self._runs > RUNS_IN_ALL or len(self._suspect) > MOST_SUSPECTS:
            oldest = next(iter(self._suspect))
            if len(self._suspect) <= MOST_SUSPECTS and self._shrink(self._suspect[oldest]):
                self._suspect.move_to_end(oldest)
                continue
            if oldest in self._changed:
                self._judge(oldest)
            self._runs -= len(self._suspect.pop(oldest).runs)
            for trouble in self._troubles.pop(oldest, ()):
                self._archive.add(trouble)

    def forget_before(self, time: float) -> None:
        """Drops the suspect jobs of which nothing has been heard since."""
        self._archive.forget_before(time)
        while self._suspect:
            name, job = next(iter(self._suspect.items()))
            if any(run.time >= time for run in job.runs):
                return
            self._runs -= len(self._suspect.pop(name).runs)
            self._changed.discard(name)
            self._troubles.pop(name, None)

    def troubles(self, several_schedds: bool = False) -> Iterator[Trouble]:
        if several_schedds and not self._several_schedds:
            self._several_schedds = True
            self._changed.update(self._suspect)
        for name in sorted(self._changed):
            self._judge(name)
        troubles = [*self._archive.troubles(), *(each for found in self._troubles.values() for each in found)]
        started: dict[tuple[str | None, str, str], float] = {}
        if any(trouble.held for trouble in troubles):  # a run is heard of only when it ends
            under_way = self._under_way()
            started = {(run.seen_on, run.schedd, run.job): run.started for run in under_way if run.started is not None}
        for trouble in troubles:
            last_start = started.get((trouble.clock, trouble.told_by.schedd, trouble.job), 0.0)
            runs_again = not trouble.likewise and last_start > trouble.last
            yield moved_on(trouble, Sequel.STARTED_AGAIN) if runs_again else trouble

    @staticmethod
    def _add(job: _JobRuns, run: Run) -> None:
        if run.filed:
            return
        if run.witness is Witness.QUEUE:  # each ad of a job replaces the one before
            same = (Witness.QUEUE, run.seen_on, run.schedd)
            job.runs = [each for each in job.runs if (each.witness, each.seen_on, each.schedd) != same]
        run.filed = True
        job.runs.append(run)

    def _shrink(self, job: _JobRuns) -> bool:
        """Makes room without letting go of a job that has run often, and may again."""
        before = len(job.runs)
        if before > 4 * ATTEMPTS_LEFT:
            self._fold(job)
            self._runs -= before - len(job.runs)
        return len(job.runs) < before

    def _fold(self, job: _JobRuns) -> None:
        jobs = by_job(job.runs, self._several_schedds)
        job.earlier = job.earlier or {}
        dropped: set[int] = set()
        for whose, runs in jobs.items():
            attempts = join(runs)
            folded = attempts[: max(len(attempts) // 2, len(attempts) - ATTEMPTS_LEFT)]
            job.earlier[whose] = job.earlier.get(whose, EarlierAttempts()).plus(folded)
            dropped.update(id(run.records[0]) for attempt in folded for run in attempt.runs)
        job.runs = [run for run in job.runs if id(run.records[0]) not in dropped][-RUNS_OF_A_JOB:]

    def _judge(self, name: str) -> None:
        self._changed.discard(name)
        job = self._suspect[name]
        earlier = job.earlier or {}
        found = [
            replace(trouble, owner=whose[2]) if whose[2] else trouble
            for whose, runs in by_job(job.runs, self._several_schedds).items()
            for trouble in troubles_of(
                name, join(runs), earlier.get(whose, EarlierAttempts()), self._thresholds, self._live
            )
        ]
        if found:
            self._troubles[name] = found
        else:
            self._troubles.pop(name, None)


def _stays_ordinary(job: _JobRuns, run: Run) -> bool:
    if run.outcome not in _ORDINARY or run.fault or len(job.runs) >= _RUNS_OF_AN_ORDINARY_JOB or ends_badly(run):
        return False
    if len(job.runs) < 2 or not run.witness.on_execute_side:
        return True
    return countOf(map(_WITNESS_OF, job.runs), run.witness) < 2  # an execute node has not seen it start again and again
