"""Keeps the setbacks and the successes that the submit side's logs tell of, and finds where the setbacks lie."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....model.flow import Stage
from ....model.log import LogRecord
from ...context.logs import LogContext
from ...kinds import BLACK_HOLE, STAGE_FAILURE
from ...messages.message import Fields, Says
from ..bounded import Recent
from ..log_reader import LogReader, ReaderSetup
from ..runs.run import UNKNOWN_JOB, Run, Witness, cluster_key, read_place, short_name
from .locate import Blame, DoingWell, Scope, locate
from .series import BlackHole, SeriesComparison, long_enough_to_be_well
from .setbacks import Culprit, Setback, culprit_of, setback_of
from .streaks import Streaks, runs_of, went_well

_KEPT = 1000  # setbacks of one culprit, by one kind of log
_MANY, _PAUSE = 200, 10.0  # with so many setbacks, a live comparison stands for so many seconds
_ON_THE_SUBMIT_SIDE = (Witness.EVENTS, Witness.SHADOW, Witness.QUEUE, Witness.SCHEDD)


class Harm(NamedTuple):
    """A failing stage and its place, or else a black hole."""

    host: str | None
    blame: Blame | None = None
    black_hole: BlackHole | None = None


class _SubmitHost:
    """What the logs of one submit host tell. Each kind of log tells of the same runs, so each is compared apart."""

    def __init__(self) -> None:
        self.setbacks: defaultdict[tuple[Witness, Culprit], Recent[object, Setback]] = defaultdict(
            lambda: Recent(_KEPT)
        )
        self.completed = DoingWell()
        self.unclaimed: Recent[str, list[Setback]] = Recent(_KEPT)  # by machine, since it was last claimed


class FlowReader(LogReader[Harm]):
    hears = (Says.CLAIM_FAILED, Says.CLAIM_REFUSED, Says.SHADOW_NOT_SPAWNED, Says.RUN_STARTED)
    hears_runs = tuple(witness for witness in Witness if witness is not Witness.STARTD)  # it knows no exit codes

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._streaks = Streaks(setup.thresholds)
        self._limits = setup.thresholds[STAGE_FAILURE]
        self._submit_hosts: defaultdict[str | None, _SubmitHost] = defaultdict(_SubmitHost)
        self._compared: tuple[float, list[Harm]] | None = None

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        host = self._submit_hosts[record.host]
        if says is Says.RUN_STARTED:
            if host.unclaimed and (machine := read_place(fields.get("where", ""))[1]):
                host.unclaimed.pop(short_name(machine), None)
        elif says is Says.SHADOW_NOT_SPAWNED:
            job, why = fields["job"], f"the schedd cannot start {fields['program']}"
            cluster, culprit = cluster_key(job, record), Culprit.THE_SUBMIT_HOST
            setback = Setback(Stage.START, culprit, job, cluster, None, None, record.time, record.time, why, record)
            host.setbacks[Witness.SCHEDD, culprit].put((job, record.time), setback)
        elif machine := read_place(fields["where"])[1]:
            tries = host.unclaimed.touch(short_name(machine), list)
            tries.append(_failed_claim(record, machine, says, fields))
            if len(tries) > _MANY:
                del tries[_MANY // 2]

    def take_run(self, run: Run) -> None:
        self._streaks.take_run(run)
        if run.ended is None or run.witness not in _ON_THE_SUBMIT_SIDE:
            return
        host = self._submit_hosts[run.seen_on]
        if run.exit_code == 0 and went_well(run):
            host.completed.add(run.host, self._owner_of(run), run.cluster, run.started or run.ended, run.ended)
            return
        key = run.schedd, run.job, run.ended
        for (witness, _), kept in host.setbacks.items():  # a later line may show that it was something else
            if witness is run.witness:
                kept.pop(key, None)
        culprit = culprit_of(run)
        if culprit is Culprit.MAYBE_THE_JOB and not self._streaks.was_quick(run):
            return
        if culprit and run.job != UNKNOWN_JOB:
            host.setbacks[run.witness, culprit].put(key, setback_of(run, culprit))

    def _owner_of(self, run: Run) -> str | None:
        return run.owner or self._streaks.owners.get(run.cluster)

    def incidents(self, context: LogContext) -> list[Harm]:
        now = context.state.now
        if self._compared and 0 <= now - self._compared[0] < _PAUSE:
            return self._compared[1]
        harms = list(self._compare(context))
        kept = sum(len(each) for host in self._submit_hosts.values() for each in host.setbacks.values())
        self._compared = (now, harms) if context.live and kept > _MANY else None
        return harms

    def _compare(self, context: LogContext) -> Iterator[Harm]:
        located = [
            Harm(name, blame)
            for name, host in self._submit_hosts.items()
            for blame in self._blames(context, name, host)
        ]
        blames = [harm.blame for harm in located if harm.blame]
        limits = self.setup.thresholds[BLACK_HOLE]
        holes = list(SeriesComparison(self._streaks, self.setup.runs.under_way, limits).black_holes(context))
        holes = [hole for hole in holes if not any(_is_part_of(hole, blame) for blame in blames)]
        yield from (Harm(hole.host, black_hole=hole) for hole in holes)
        convicted = {short_name(hole.host) for hole in holes if not all(each.healed for each in hole.streaks)}
        for harm, blame in zip(located, blames, strict=True):
            if blame.scope is not Scope.MACHINE or short_name(blame.name or "") not in convicted:
                yield harm

    def _blames(self, context: LogContext, name: str | None, host: _SubmitHost) -> Iterator[Blame]:
        failed_claims = [each for tries in host.unclaimed.values() for each in tries if context.counts(name, each.time)]
        by_witness: defaultdict[Witness, list[Setback]] = defaultdict(list)
        for (witness, _), kept in host.setbacks.items():
            by_witness[witness] += [self._completed(each) for each in kept.values() if context.counts(name, each.time)]
        everything = [*failed_claims, *(each for setbacks in by_witness.values() for each in setbacks)]
        if not everything:
            return
        begun = self._with_lasting_runs(context, name, host.completed, everything)
        yield from locate(failed_claims, begun, self._limits)
        accounts: list[Blame] = []
        for _, setbacks in sorted(by_witness.items(), key=lambda item: item[0]):
            # A run that goes on shows that a machine can start jobs, but not that it can send their output.
            accounts += locate((each for each in setbacks if each.stage is not Stage.OUTPUT), begun, self._limits)
            accounts += locate((each for each in setbacks if each.stage is Stage.OUTPUT), host.completed, self._limits)
        yield from _best_accounts(accounts)

    def _completed(self, setback: Setback) -> Setback:
        """Adds what only another log knows: the job's owner, and the name that goes with an address."""
        owner = setback.owner or self._streaks.owners.get(setback.cluster)
        return setback._replace(owner=owner, machine=self._streaks.names.get(setback.machine or "", setback.machine))

    def _with_lasting_runs(
        self, context: LogContext, name: str | None, completed: DoingWell, setbacks: list[Setback]
    ) -> DoingWell:
        well, oldest = completed.copy(), min(each.began for each in setbacks)
        longest_try = max(each.time - each.began for each in setbacks)
        lasting = long_enough_to_be_well(longest_try, self.setup.thresholds[BLACK_HOLE])
        for run in self.setup.runs.under_way():
            if run.started is None or run.started < oldest - lasting or run.seen_on != name or run.fault:
                continue
            if run.witness in _ON_THE_SUBMIT_SIDE and not run.disconnected and context.age(name, run.started) > lasting:
                well.add_running(run.host, self._owner_of(run), run.cluster, run.started)
        return well


def _failed_claim(record: LogRecord, machine: str, says: Says, fields: Fields) -> Setback:
    return Setback(
        Stage.CLAIM,
        Culprit.NOT_THE_JOB,
        UNKNOWN_JOB,
        UNKNOWN_JOB,
        fields["owner"] or None,
        machine,
        began=record.time,
        time=record.time,
        reason=fields["why"],
        record=record,
        is_routine=says is Says.CLAIM_REFUSED,
    )


def _best_accounts(accounts: list[Blame]) -> Iterator[Blame]:
    """Of the logs that tell of the same jobs at the same time, the one counts that gives reasons for the most."""

    def telling(blame: Blame) -> tuple[bool, int]:
        return blame.scope is not Scope.MACHINE, len({victim.job for victim in blame.victims if victim.reason})

    chosen: list[Blame] = []
    for blame in sorted(accounts, key=telling, reverse=True):
        if not any(_overlap(blame, other) for other in chosen):
            chosen.append(blame)
            yield blame


def _overlap(one: Blame, other: Blame) -> bool:
    if one.victims[0].began > other.victims[-1].time or other.victims[0].began > one.victims[-1].time:
        return False
    if one.scope is other.scope is Scope.MACHINE:
        return short_name(one.name or "") == short_name(other.name or "")
    return not {victim.job for victim in one.victims}.isdisjoint(victim.job for victim in other.victims)


def _is_part_of(hole: BlackHole, blame: Blame) -> bool:
    """True if most of the machine's failures are victims of something wider, which is then to blame instead."""
    if blame.scope is Scope.MACHINE:
        return False
    runs, jobs = runs_of(hole.streaks), {victim.job for victim in blame.victims}
    since, until = blame.victims[0].began, blame.victims[-1].time + 60
    return 2 * sum(run.job in jobs and since <= run.time <= until for run in runs) > len(runs)
