"""black-hole: a host that fails or loses jobs at once, again and again, when it is not the jobs' own fault."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ....model.finding import Finding
from ....model.intent import Intent
from ....model.job_key import JobKey
from ....model.log import LogRecord
from ....model.order import job_order
from ....model.text import counted, duration, listed
from ....model.verbs import Verb
from ...burst_rule import burst_finding, how_often
from ...context.logs import LogContext
from ...evidence import cite
from ...explain.job_faults import without_host
from ...facts.bounded import Recent
from ...facts.burst import Burst, densest
from ...facts.log_reader import LogReader, ReaderSetup
from ...facts.runs.run import Outcome, Run, Witness, is_address, short_name
from ...facts.streaks import Streak, Streaks, lifetime, runs_of, size
from ...kinds import BLACK_HOLE
from ...messages.message import Fields, Says
from ...phrases import brief, if_known
from ...rule import log_rule

BY_CHANCE = 0.05  # a streak less likely than this, at the rate at which the jobs fail anyway, is the host's doing
ONE_BLOW = 2.0  # seconds


@dataclass
class _PoolRecord:
    """How jobs fare everywhere, by one kind of log."""

    # Cluster -> host -> good and bad runs. A run that goes on long after the others failed is good.
    runs: defaultdict[str, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    # Host -> owner -> when the latest good run began.
    last_good: defaultdict[str, dict[str | None, float]] = field(default_factory=lambda: defaultdict(dict))


class _BlackHole(NamedTuple):
    host: str
    streaks: list[Streak]
    owners: Recent[str, str]  # by cluster


class _BlackHoles(LogReader[_BlackHole]):
    hears_runs = tuple(witness for witness in Witness if witness is not Witness.STARTD)  # it knows no exit codes

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self.streaks = Streaks(setup.thresholds)
        self._limits = setup.thresholds[BLACK_HOLE]

    def take_run(self, run: Run) -> None:
        self.streaks.take_run(run)

    def incidents(self, context: LogContext) -> Iterator[_BlackHole]:
        """Several logs may convict one host. It gets its longest name, and the account with the most runs."""
        surveys: dict[Witness, _PoolRecord] = {}
        verdicts: defaultdict[str, list[tuple[str, list[Streak]]]] = defaultdict(list)
        for (witness, host), streaks in sorted(self._suspects(context).items(), key=lambda item: item[0]):
            if size(streaks.values()) < self._limits["count"]:
                continue
            if witness not in surveys:
                surveys[witness] = self._survey(witness, context)
            if guilty := self._convict(host, streaks, surveys[witness]):
                name = self.streaks.names.get(host, host)
                verdicts[short_name(name)].append((name, guilty))
        for accounts in verdicts.values():
            host = max((host for host, _ in accounts), key=len)
            yield _BlackHole(host, max((guilty for _, guilty in accounts), key=size), self.streaks.owners)

    def _suspects(self, context: LogContext) -> dict[tuple[Witness, str], dict[str, Streak]]:
        suspects: defaultdict[tuple[Witness, str], dict[str, Streak]] = defaultdict(dict)
        for (witness, host, cluster), tally in self.streaks.failing.items():
            streak = max(filter(None, (tally.streak, tally.past)), key=lambda each: each.count)
            if context.live and tally.streak and tally.streak.count >= self._limits["count"]:
                streak = tally.streak
            if context.counts(streak.runs[-1].seen_on, streak.runs[-1].time):
                suspects[witness, host][cluster] = streak
        return suspects

    def _survey(self, witness: Witness, context: LogContext) -> _PoolRecord:
        survey = _PoolRecord()
        for (each, host, cluster), tally in (*self.streaks.failing.items(), *self.streaks.tallies.items()):
            if each is witness:
                survey.runs[cluster][host] = [tally.good, tally.bad]
                by_owner, owner = survey.last_good[host], self.streaks.owners.get(cluster)
                by_owner[owner] = max(tally.last_good, by_owner.get(owner, 0.0))
        for run in self.setup.runs.under_way():
            if run.witness is witness and run.host and run.started is not None:
                lasting = context.age(run.seen_on, run.started) > 1.5 * self._limits["at_once"]
                survey.runs[run.cluster].setdefault(run.host, [0, 0])[0] += lasting
        return survey

    def _convict(self, host: str, streaks: dict[str, Streak], survey: _PoolRecord) -> list[Streak]:
        """Returns the streaks that are the host's doing."""
        proven: list[Streak] = []
        untried: list[Streak] = []  # their jobs have run nowhere else
        viable: list[Streak] = []  # their cluster has done well somewhere else
        chance, trials = 1.0, 1
        for cluster, streak in streaks.items():
            counts = survey.runs[cluster]
            elsewhere = self._elsewhere(host, counts)
            if not elsewhere:
                if not streak.healed:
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
        """True for enough separate failures. A startd that dies loses all its jobs in one blow, which counts once."""
        moments: list[float] = []
        for run in runs:
            if not moments or not _is_in_the_blow(run, moments[-1]):
                moments.append(run.time)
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
        runs = _most_alike(runs)  # jobs that are each broken in their own way say nothing of the host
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


@log_rule(BLACK_HOLE, reads=_BlackHoles)
def black_holes(context: LogContext, hole: _BlackHole) -> Iterator[Finding]:
    host, runs, count = hole.host, runs_of(hole.streaks), size(hole.streaks)
    victims = {JobKey(context.schedd_of(run.records[0]), run.job) for run in runs}
    jobs = sorted(victims, key=lambda job: (job_order(job.id), job.schedd or ""))
    owners = sorted({owner for run in runs if (owner := hole.owners.get(run.cluster))})
    alike = _most_alike(runs)
    how = _how(alike[-1])
    if len(alike) < len(runs):
        how = f"failed; {len(alike) * count // len(runs):,} of them {how}"
    when = "before they begin"
    if any(run.started is not None for run in runs):
        when = f"within {duration(max(1, *map(lifetime, runs)))} of their start"
    # If each of the runs that are kept is another job's, so are the rest.
    all_victims = count if len(jobs) == len(runs) else len(jobs)
    yield BLACK_HOLE.finding(
        host,
        host,
        f"{host} fails jobs {when}: in {duration(runs[-1].time - runs[0].time)}, {counted(count, 'run')} {how}. "
        f"Victims{if_known(' (owned by {})', listed(owners))}: {listed([job.id for job in jobs], 8, all_victims)}.",
        f"Take it out of service (`condor_drain {host}`), read a victim's stderr and the StarterLog there, "
        "and check its mounts, disks and USER_JOB_WRAPPER. Then run the victims again.",
        runs[0].time,
        runs[-1].time,
        evidence=cite((run.records[-1] for run in runs), 6),
        jobs=tuple(jobs),
        count=count,
        active=not (context.live and all(streak.healed for streak in hole.streaks)),
        zoned=runs[0].records[0].zoned,
        intent=Intent(Verb.DRAIN, hosts=(host,)) if context.live and not is_address(host) else None,
    )


def _is_in_the_blow(run: Run, blow: float) -> bool:
    """True if the run was lost along with the one that ended at that time."""
    return _is_abrupt(run) and (run.records[0].time < blow or run.time <= blow + ONE_BLOW)


def _most_alike(runs: list[Run]) -> list[Run]:
    ways = Counter((run.fault, run.exit_code) for run in runs).most_common(1)
    return [run for run in runs if (run.fault, run.exit_code) == ways[0][0]]


def _is_abrupt(run: Run) -> bool:
    """True if HTCondor's own machinery failed, and not the job's program or files."""
    return not (run.fault or run.exit_code)


def _how(run: Run) -> str:
    why = if_known(" ({})", brief(without_host(run.reason), 160))
    if run.outcome is Outcome.LOST:
        return f"were lost there{why}"
    if run.exit_code and not run.fault:
        if -128 < run.exit_code < 0:
            return f"died of signal {-run.exit_code}"
        return f"exited with status {run.exit_code}"
    return f"failed{why}"


@dataclass
class _CrashingStarters:
    host: str | None
    burst: Burst
    signal: str = ""
    victims: Recent[str, float] = field(default_factory=lambda: Recent(100))  # when each one's run began


class _StarterCrashes(LogReader[_CrashingStarters]):
    """A StartLog alone shows a black hole if the starter of one job after another crashes as soon as it has begun."""

    hears = (Says.STARTER_CRASHED,)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._limits = setup.thresholds[BLACK_HOLE]
        self._hosts: Recent[str | None, _CrashingStarters] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """The line names no slot, so the victim is taken to be the job that began last."""
        burst = Burst(self._limits["count"], self._limits["window"], self.setup.live)
        crashes = self._hosts.touch(record.host, lambda: _CrashingStarters(record.host, burst))
        here = (
            run for run in self.setup.runs.under_way() if (run.witness, run.seen_on) == (Witness.STARTD, record.host)
        )
        young = (run for run in here if 0 <= record.time - run.records[0].time <= self._limits["at_once"])
        unharmed = [run for run in young if crashes.victims.get(run.job) != run.records[0].time]
        if unharmed:
            crashes.burst.add(record)
            if crashes.burst.count == 1:
                crashes.victims.clear()
            victim = max(unharmed, key=lambda run: run.records[0].time)
            crashes.victims.put(victim.job, victim.records[0].time)
            crashes.signal = fields["signal"]

    def incidents(self, context: LogContext) -> Iterator[_CrashingStarters]:
        for each in self._hosts.values():
            has_enough_victims = each.burst.reached and len(each.victims) >= self._limits["count"]
            if has_enough_victims and context.counts(each.host, each.burst.last):
                yield each


@log_rule(BLACK_HOLE, reads=_StarterCrashes)
def crashing_starters(_context: LogContext, crashes: _CrashingStarters) -> Iterator[Finding]:
    host, jobs = crashes.host, sorted(crashes.victims, key=job_order)
    victims = f"Its last {len(jobs)} victims" if len(jobs) == crashes.victims.limit else "Victims"
    yield burst_finding(
        BLACK_HOLE,
        crashes.burst,
        host or "STARTD",
        f"{host or 'This machine'} loses jobs as they start: the starter died of signal {crashes.signal}, "
        f"{how_often(crashes.burst)}. {victims}: {listed(jobs, 8)}.",
        f"Take it out of service (`condor_drain {host or 'HOST'}`). "
        "The stack dump at the end of each StarterLog shows where the starter crashed.",
        is_second_hand=True,  # the submit side's logs tell more of the same
    )
