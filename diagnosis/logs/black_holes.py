"""black-hole: a host that fails or loses jobs at once, again and again, when it is not the jobs' own fault."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.intent import Intent
from ...model.job_key import JobKey
from ...model.order import job_order
from ...model.text import counted, duration, listed
from ...model.tuning import Limits
from ...model.verbs import Verb
from ..facts.runs.run import Outcome, Run, Witness, is_address, short_name
from .jobs.faults import without_host
from .outlook import Outlook, brief, cite, densest
from .streaks import Streak, Streaks, lifetime, runs_of, size

BY_CHANCE = 0.05  # a streak less likely than this, at the rate at which the jobs fail anyway, is the host's doing
ONE_BLOW = 2.0  # seconds


@dataclass
class _Survey:
    """How jobs fare everywhere, by one kind of log."""

    # Cluster -> host -> good and bad runs. A run that goes on long after the others failed is good.
    runs: defaultdict[str, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    # Host -> owner -> when the latest good run began.
    last_good: defaultdict[str, dict[str | None, float]] = field(default_factory=lambda: defaultdict(dict))


class BlackHoles:
    def __init__(self, limits: Limits, under_way: Callable[[], Iterable[Run]]) -> None:
        self.streaks = Streaks(limits)
        self._limits = limits["black-hole"]
        self._under_way = under_way

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        surveys: dict[Witness, _Survey] = {}
        verdicts: defaultdict[str, list[tuple[str, list[Streak]]]] = defaultdict(list)
        for (witness, host), streaks in sorted(self._suspects(outlook).items(), key=lambda item: item[0]):
            if size(streaks.values()) >= self._limits["count"]:
                survey = surveys[witness] = surveys.get(witness) or self._survey(witness, outlook)
                if guilty := self._convict(host, streaks, survey):
                    name = self.streaks.names.get(host, host)
                    verdicts[short_name(name)].append((name, guilty))
        for accounts in verdicts.values():
            host = max((host for host, _ in accounts), key=len)
            yield self._finding(host, max((guilty for _, guilty in accounts), key=size), outlook)

    def _suspects(self, outlook: Outlook) -> dict[tuple[Witness, str], dict[str, Streak]]:
        suspects: defaultdict[tuple[Witness, str], dict[str, Streak]] = defaultdict(dict)
        for (witness, host, cluster), tally in self.streaks.failing.items():
            streak = max(filter(None, (tally.streak, tally.past)), key=lambda each: each.count)
            if outlook.live and tally.streak and tally.streak.count >= self._limits["count"]:
                streak = tally.streak
            if outlook.counts(streak.runs[-1].seen_on, streak.runs[-1].time):
                suspects[witness, host][cluster] = streak
        return suspects

    def _survey(self, witness: Witness, outlook: Outlook) -> _Survey:
        survey = _Survey()
        for (each, host, cluster), tally in (*self.streaks.failing.items(), *self.streaks.tallies.items()):
            if each is witness:
                survey.runs[cluster][host] = [tally.good, tally.bad]
                by_owner, owner = survey.last_good[host], self.streaks.owners.get(cluster)
                by_owner[owner] = max(tally.last_good, by_owner.get(owner, 0.0))
        for run in self._under_way():
            if run.witness is witness and run.host and run.started is not None:
                lasting = outlook.age(run.seen_on, run.started) > 1.5 * self._limits["at_once"]
                survey.runs[run.cluster].setdefault(run.host, [0, 0])[0] += lasting
        return survey

    def _convict(self, host: str, streaks: dict[str, Streak], survey: _Survey) -> list[Streak]:
        """The streaks that are the host's doing."""
        proven: list[Streak] = []
        untried: list[Streak] = []  # their jobs have run nowhere else
        viable: list[Streak] = []  # their cluster has done well somewhere else
        chance, trials = 1.0, 1
        for cluster, streak in streaks.items():
            counts = survey.runs[cluster]
            elsewhere = self._elsewhere(host, counts)
            if not elsewhere:
                untried += [] if streak.healed else [streak]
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
        return abrupt if viable and self._speak_for_themselves(host, runs_of(abrupt), survey) else []

    def _elsewhere(self, host: str, counts: dict[str, list[int]]) -> list[tuple[int, int]]:
        """A cluster's good and bad runs on each other host. Black holes do not vouch for each other."""
        others = [(good, bad) for other, (good, bad) in counts.items() if self._differ(other, host) and good + bad]
        sound = [(good, bad) for good, bad in others if good or bad < self._limits["count"]]
        return sound if sum(good for good, _ in sound) >= self._limits["count"] else others

    def _differ(self, one: str, other: str) -> bool:
        """A log may give one host by name, and by address."""
        addresses = self.streaks.addresses
        return one != other and addresses.get(one) != other and addresses.get(other) != one

    def _repeats(self, runs: list[Run]) -> bool:
        """A startd that dies loses all its jobs in one blow, which is one failure."""
        moments: list[float] = []
        for run in runs:
            if not (moments and _is_abrupt(run)) or (
                run.records[0].time >= moments[-1] and run.time > moments[-1] + ONE_BLOW
            ):
                moments.append(run.time)
        return densest(moments, self._limits["window"]) >= self._limits["count"]

    def _speak_for_themselves(self, host: str, runs: list[Run], survey: _Survey) -> bool:
        """With nothing to compare: failures that no job can cause, or that unrelated jobs share."""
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

    def _finding(self, host: str, streaks: list[Streak], outlook: Outlook) -> Finding:
        runs, count = runs_of(streaks), size(streaks)
        victims = {JobKey(outlook.schedd_of(run.records[0]), run.job) for run in runs}
        jobs = sorted(victims, key=lambda job: (job_order(job.id), job.schedd or ""))
        owners = sorted({owner for run in runs if (owner := self.streaks.owners.get(run.cluster))})
        alike = _most_alike(runs)
        how = _how(alike[-1])
        if len(alike) < len(runs):
            how = f"failed; {len(alike) * count // len(runs):,} of them {how}"
        began = any(run.started is not None for run in runs)
        when = f"within {duration(max(1, *map(lifetime, runs)))} of their start" if began else "before they begin"
        whose = f" (owned by {listed(owners)})" if owners else ""
        unlisted = (count - len(runs)) * (len(jobs) == len(runs))
        return Finding(
            "black-hole",
            Severity.CRITICAL,
            host,
            host,
            f"{host} fails jobs {when}: in {duration(runs[-1].time - runs[0].time)}, {counted(count, 'run')} {how}. "
            f"Victims{whose}: {listed([job.id for job in jobs], 8, len(jobs) + unlisted)}.",
            f"Take it out of service (`condor_drain {host}`), read a victim's stderr and the StarterLog there, "
            "and check its mounts, disks and USER_JOB_WRAPPER. Then run the victims again.",
            since=runs[0].time,
            last_seen=runs[-1].time,
            evidence=cite((run.records[-1] for run in runs), 6),
            jobs=tuple(jobs),
            count=count,
            active=not (outlook.live and all(streak.healed for streak in streaks)),
            zoned=runs[0].records[0].zoned,
            intent=Intent(Verb.DRAIN, hosts=(host,)) if outlook.live and not is_address(host) else None,
        )


def _most_alike(runs: list[Run]) -> list[Run]:
    ways = Counter((run.fault, run.exit_code) for run in runs).most_common(1)
    return [run for run in runs if (run.fault, run.exit_code) == ways[0][0]]


def _is_abrupt(run: Run) -> bool:
    """HTCondor's own machinery failed, not the job's program or files."""
    return not (run.fault or run.exit_code)


def _how(run: Run) -> str:
    why = f" ({brief(without_host(run.reason), 160)})" if run.reason else ""
    if run.outcome is Outcome.LOST:
        return f"were lost there{why}"
    if run.exit_code and not run.fault:
        return f"died of signal {-run.exit_code}" if -128 < run.exit_code < 0 else f"exited with status {run.exit_code}"
    return f"failed{why}"
