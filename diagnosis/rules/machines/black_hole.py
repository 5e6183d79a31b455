"""black-hole: a host that fails or loses jobs at once, again and again, when it is not the jobs' own fault."""

from collections.abc import Iterator
from dataclasses import dataclass, field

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
from ...facts.burst import Burst
from ...facts.flow.reader import FlowReader, Harm
from ...facts.flow.series import most_alike
from ...facts.flow.setbacks import stage_of
from ...facts.flow.streaks import lifetime, runs_of, size
from ...facts.log_reader import LogReader, ReaderSetup
from ...facts.runs.run import Outcome, Run, Witness, is_address
from ...kinds import BLACK_HOLE
from ...messages.message import Fields, Says
from ...phrases import brief, if_known
from ...rule import log_rule


@log_rule(BLACK_HOLE, reads=FlowReader)
def black_holes(context: LogContext, harm: Harm) -> Iterator[Finding]:
    hole = harm.black_hole
    if hole is None:
        return
    host, runs, count = hole.host, runs_of(hole.streaks), size(hole.streaks)
    victims = {JobKey(context.schedd_of(run.records[0]), run.job) for run in runs}
    jobs = sorted(victims, key=lambda job: (job_order(job.id), job.schedd or ""))
    owners = sorted({owner for run in runs if (owner := hole.owners.get(run.cluster))})
    alike = most_alike(runs)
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
        stage=stage_of(alike[-1]),
        count=count,
        active=not (context.live and all(streak.healed for streak in hole.streaks)),
        zoned=runs[0].records[0].zoned,
        intent=Intent(Verb.DRAIN, hosts=(host,)) if context.live and not is_address(host) else None,
    )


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
