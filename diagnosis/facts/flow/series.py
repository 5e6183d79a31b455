"""Compares a machine's unbroken series of quick failures with how the same jobs fare elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...context.logs import LogContext
from ..bounded import Recent
from ..burst import densest
from ..runs.run import Outcome, Run, Witness, short_name
from .locate import separate_moments
from .setbacks import Culprit, setback_of
from .streaks import Streak, Streaks, lifetime, runs_of, size

BY_CHANCE = 0.05  # a streak less likely than this, at the rate at which the jobs fail anyway, is the host's doing

_Suspects = dict[tuple[Witness, str], dict[str, Streak]]  # by witness and host, then by cluster


@dataclass
class _PoolRecord:
    """How jobs fare everywhere, by one kind of log."""

    # Cluster -> host -> good and bad runs. A run that goes on long after the others failed is good.
    runs: defaultdict[str, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    # Host -> owner -> when the latest good run began.
    last_good: defaultdict[str, dict[str | None, float]] = field(default_factory=lambda: defaultdict(dict))


class BlackHole(NamedTuple):
    host: str
    streaks: list[Streak]
    owners: Recent[str, str]  # by cluster


def long_enough_to_be_well(longest_failure: float, limits: Mapping[str, float]) -> float:
    """The seconds after which a run that goes on has clearly got past what stopped the others."""
    return min(1.5 * limits["at_once"], 20 + 5 * longest_failure)


class SeriesComparison:
    def __init__(self, streaks: Streaks, under_way: Callable[[], Iterable[Run]], limits: Mapping[str, float]) -> None:
        self.streaks = streaks
        self._under_way = under_way
        self._limits = limits

    def black_holes(self, context: LogContext) -> Iterator[BlackHole]:
        """Several logs may convict one host. It gets its longest name, and the account with the most runs."""
        surveys: dict[Witness, _PoolRecord] = {}
        verdicts: defaultdict[str, list[tuple[str, list[Streak]]]] = defaultdict(list)
        suspects = self._suspects(context)
        for (witness, host), streaks in sorted(suspects.items(), key=lambda item: item[0]):
            if size(streaks.values()) < self._limits["count"]:
                continue
            if witness not in surveys:
                surveys[witness] = self._survey(witness, context, suspects)
            if guilty := self._convict(host, streaks, surveys[witness]):
                name = self.streaks.names.get(host, host)
                last_good = max(surveys[witness].last_good[host].values(), default=0.0)
                verdicts[short_name(name)].append((name, _without_earlier_failures(guilty, last_good)))
        for accounts in verdicts.values():
            host = max((host for host, _ in accounts), key=len)
            yield BlackHole(host, max((guilty for _, guilty in accounts), key=size), self.streaks.owners)

    def _suspects(self, context: LogContext) -> _Suspects:
        suspects: defaultdict[tuple[Witness, str], dict[str, Streak]] = defaultdict(dict)
        for (witness, host, cluster), tally in self.streaks.failing.items():
            streak = max(filter(None, (tally.streak, tally.past)), key=lambda each: each.count)
            if context.live and tally.streak and tally.streak.count >= self._limits["count"]:
                streak = tally.streak
            if context.counts(streak.runs[-1].seen_on, streak.runs[-1].time):
                suspects[witness, host][cluster] = streak
        return suspects

    def _survey(self, witness: Witness, context: LogContext, suspects: _Suspects) -> _PoolRecord:
        survey = _PoolRecord()
        for (each, host, cluster), tally in (*self.streaks.failing.items(), *self.streaks.tallies.items()):
            if each is witness:
                survey.runs[cluster][host] = [tally.good, tally.bad]
                by_owner, owner = survey.last_good[host], self.streaks.owners.get(cluster)
                by_owner[owner] = max(tally.last_good, by_owner.get(owner, 0.0))
        failures = runs_of(streak for streaks in suspects.values() for streak in streaks.values())
        lasting = long_enough_to_be_well(max(map(lifetime, failures)), self._limits)
        for run in self._under_way():
            if run.witness is witness and run.host and run.started is not None:
                is_lasting = context.age(run.seen_on, run.started) > lasting
                survey.runs[run.cluster].setdefault(run.host, [0, 0])[0] += is_lasting
        return survey

    def _convict(self, host: str, streaks: dict[str, Streak], survey: _PoolRecord) -> list[Streak]:
        """Returns the streaks that are the host's doing."""
        proven: list[Streak] = []
        untried: list[Streak] = []  # their jobs have run nowhere else
        viable: list[Streak] = []  # their cluster has done well somewhere else
        chance, trials = 1.0, 1
        last_good = max(survey.last_good[host].values(), default=0.0)
        for cluster, streak in streaks.items():
            counts = survey.runs[cluster]
            elsewhere = self._elsewhere(host, counts)
            if not elsewhere:
                if not streak.healed and streak.runs[-1].time >= last_good:
                    untried.append(streak)
                continue
            if any(good for good, _ in elsewhere) and not streak.healed:
                viable.append(streak)
            good_here, bad_here = counts[host]
            rate = max(
                # Each host has one vote, as a second black hole would outnumber the rest by its runs.
                sum(bad / (good + bad) for good, bad in elsewhere) / len(elsewhere),
                0.5 / (sum(map(sum, elsewhere)) + 1),
                (bad_here - streak.count) / max(1, good_here + bad_here - streak.count),
            )
            if rate <= 0.5:
                proven.append(streak)
                chance *= rate**streak.count
                trials += sum(good for good, _ in counts.values())
        if self._repeats(runs_of(proven)) and chance * trials < BY_CHANCE:
            return proven + untried
        if self._speak_for_themselves(host, runs_of(untried), survey):
            return untried
        abrupt = [streak for streak in viable if all(map(_is_abrupt, streak.runs))] + untried
        if viable and self._speak_for_themselves(host, runs_of(abrupt), survey):
            return abrupt
        return []

    def _elsewhere(self, host: str, counts: dict[str, list[int]]) -> list[tuple[int, int]]:
        """A cluster's good and bad runs on each other host. Black holes do not vouch for each other."""
        others = [(good, bad) for other, (good, bad) in counts.items() if self._differ(other, host) and good + bad]
        sound = [(good, bad) for good, bad in others if good or bad < self._limits["count"]]
        if sum(good for good, _ in sound) >= self._limits["count"]:
            return sound
        return others

    def _differ(self, one: str, other: str) -> bool:
        """True for two different hosts. A log may give one host by name, and by address."""
        addresses = self.streaks.addresses
        return one != other and addresses.get(one) != other and addresses.get(other) != one

    def _repeats(self, runs: list[Run]) -> bool:
        """True for enough separate failures."""
        moments = separate_moments([setback_of(run, _culprit(run)) for run in runs])
        return densest(moments, self._limits["window"]) >= self._limits["count"]

    def _speak_for_themselves(self, host: str, runs: list[Run], survey: _PoolRecord) -> bool:
        """With no other host to compare, True for failures that no job can cause, or that unrelated jobs share."""
        last_good = max(survey.last_good[host].values(), default=0.0)
        runs = [run for run in runs if run.time >= last_good]
        abrupt = [run for run in runs if _is_abrupt(run)]
        if self._repeats([run for run in abrupt if run.outcome is Outcome.LOST]):
            return True
        if self._repeats(abrupt) and len({(run.schedd, run.job) for run in abrupt}) >= self._limits["count"]:
            return True
        runs = most_alike(runs)  # jobs that are each broken in their own way say nothing of the host
        if not self._repeats(runs):
            return False
        clusters = {run.cluster for run in runs}
        owners = {self.streaks.owners.get(cluster) for cluster in clusters}
        several = len(owners - {None}) > 1
        # One user who submits a broken job again and again has no good run anywhere.
        others_work = any(
            began >= runs[0].records[0].time and (several or owner in owners)
            for other, by_owner in survey.last_good.items()
            for owner, began in by_owner.items()
            if self._differ(other, host)
        )
        return others_work and len(clusters) >= self._limits["count" if several else "unrelated_jobs"]


def _without_earlier_failures(streaks: list[Streak], last_good: float) -> list[Streak]:
    """Leaves out the jobs that failed by themselves before the host's last good run, unless most failures did."""
    later: list[Streak] = []
    for streak in streaks:
        runs = [run for run in streak.runs if run.time >= last_good]
        if runs:
            later.append(Streak(runs, streak.count - (len(streak.runs) - len(runs)), streak.healed))
    if 2 * size(later) > size(streaks):
        return later
    return streaks


def _culprit(run: Run) -> Culprit:
    if _is_abrupt(run):
        return Culprit.NOT_THE_JOB
    return Culprit.MAYBE_THE_JOB


def most_alike(runs: list[Run]) -> list[Run]:
    ways = Counter((run.fault, run.exit_code) for run in runs).most_common(1)
    return [run for run in runs if (run.fault, run.exit_code) == ways[0][0]]


def _is_abrupt(run: Run) -> bool:
    """True if HTCondor's own machinery failed, and not the job's program or files."""
    return not (run.fault or run.exit_code)
