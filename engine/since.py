"""Finds out what happened in a period, from the histories, logs and ads that HTCondor keeps anyway."""

import asyncio
from collections.abc import Iterable, Sequence

from ..actions.audit import read_audit
from ..diagnosis.facts import crashes, machine_comings
from ..model.finding import BlindSpot
from ..model.log import LogKind, LogRecord
from ..model.machine import LinkState, Machine
from ..model.period import Period
from ..model.plan import AuditEntry
from ..model.pool import DaemonAd
from ..model.problem import Problem
from ..model.since import Grouping, Happening, PeriodReport, SourceReach, Tally, Topic, worst_first
from ..model.state import Mode
from ..model.text import counted, listed
from ..sources.ads.daemon import DAEMON
from ..sources.ads.query import Query, QuerySource
from ..sources.remote import since as remote
from ..sources.remote.why import Excerpts
from ..sources.tail.excerpts import parse_excerpt
from ..sources.tail.zone import Zone
from .engine import Engine

MOST_FETCHED = 10  # MasterLogs of machines that are not open, and whose startd has restarted
_MASTERS = Query("the masters' starts", QuerySource.COLLECTOR, DAEMON, kind="DaemonMaster", limit=100_000)
_NEEDLES = {"MASTER": list(crashes.NEEDLES), "COLLECTOR": list(machine_comings.NEEDLES)}


async def report_on(engine: Engine, period: Period) -> PeriodReport:
    """Raises Problem if no machine can be asked, or a recording lacks it. Any other failure is a blind spot."""
    return await _PeriodInquiry(engine, period).run()


async def jobs_behind(engine: Engine, report: PeriodReport, by: Grouping | None, tally: Tally) -> remote.Fates:
    """Returns what happened to each job of one of the report's rows."""
    args = remote.FatesArgs(
        since=int(report.since),
        until=int(report.until),
        pool=engine.other_pool,
        by=by,
        name=tally["name"],
        user=tally["user"],
    )
    return await engine.ask(report.asker, remote.FATES, args)


class _PeriodInquiry:
    def __init__(self, engine: Engine, period: Period) -> None:
        self._engine = engine
        self._period = period
        self._records: dict[LogKind, list[LogRecord]] = {LogKind.MASTER: [], LogKind.COLLECTOR: []}
        self._actions: list[Happening] = []
        self._reaches: list[SourceReach] = []
        self._blind_spots: list[BlindSpot] = []

    async def run(self) -> PeriodReport:
        opened = self._reachable()
        asker = next((each for each in opened if each.schedds), opened[0])
        # With --pool, this machine's own logs are about another pool.
        of_the_pool = [each for each in opened if not (each.local and self._engine.other_pool)]
        tallies, masters, _ = await asyncio.gather(
            self._tallies(asker), self._masters(asker), asyncio.gather(*map(self._read_machine, of_the_pool))
        )
        until = self._engine.clock() + asker.skew
        since = self._period.since or until - (self._period.seconds or 0)
        report = PeriodReport(since, until, None)
        if tallies:
            report = self._with_jobs(tallies)
        await self._fetch_suspects(asker, masters, {each.name for each in of_the_pool}, report.since)
        happenings = [
            *machine_comings.MachineComings(self._records[LogKind.COLLECTOR]).happenings(masters),
            *crashes.crashes_in(self._records[LogKind.MASTER], report.since),
            *self._actions,
        ]
        return report._replace(
            happenings=sorted((each for each in happenings if each.time >= report.since), key=lambda each: each.time),
            reaches=[*report.reaches, *sorted(self._reaches, key=lambda each: (each.what, each.host))],
            notes=[*report.notes, *self._notes(masters)],
            blind_spots=self._blind_spots,
            asker=asker.key,
        )

    def _reachable(self) -> list[Machine]:
        reachable: list[Machine] = []
        for machine in self._engine.state.machines.values():
            if machine.link.state is LinkState.UP:
                reachable.append(machine)
            else:
                why = machine.link.why or "it has not answered yet"
                self._blind_spots.append(BlindSpot(machine.name, "the whole machine", why, machine.link.cure, True))
        if reachable:
            return reachable
        for spot in self._blind_spots:
            raise Problem(f"{spot.host} cannot be seen: {spot.why}", spot.cure)
        raise Problem("There is no machine to ask")

    async def _tallies(self, asker: Machine) -> remote.Tallies | None:
        args = remote.TalliesArgs(seconds=self._period.seconds, since=self._period.since, pool=self._engine.other_pool)
        try:
            return await self._engine.ask(asker.key, remote.TALLIES, args)
        except Problem as problem:
            if self._engine.state.mode is Mode.REPLAY:  # a recording has all of a period's answers, or none
                raise
            self._blind_spots.append(BlindSpot(asker.name, "the jobs", problem.why, problem.cure, blocking=True))
            return None

    def _with_jobs(self, tallies: remote.Tallies) -> PeriodReport:
        self._blind_spots += [BlindSpot(None, *blind, blocking=True) for blind in tallies["blind"]]
        reaches = [SourceReach("job history", *each) for each in tallies["histories"]]
        reaches += [SourceReach("epoch history", *each) for each in tallies["epochs"]]
        without_epochs = sorted(dict(tallies["histories"]).keys() - dict(tallies["epochs"]).keys())
        notes: list[str] = []
        if without_epochs:
            notes.append(
                f"No epoch history was found for {listed(without_epochs)}, so holds and evictions come from the jobs' "
                "counters: some lack their machine, and a job that began earlier counts only its last. "
                "JOB_EPOCH_HISTORY would keep each."
            )
        return PeriodReport(
            tallies["since"],
            tallies["until"],
            tallies["total"] if tallies["histories"] else None,
            worst_first(tallies["users"]),
            worst_first(tallies["batches"]),
            worst_first(tallies["machines"]),
            sorted(tallies["causes"], key=lambda each: -each["count"]),
            reaches=reaches,
            notes=notes,
            groups=worst_first(tallies["groups"]),
        )

    async def _masters(self, asker: Machine) -> Sequence[DaemonAd]:
        try:
            return (await self._engine.query(_MASTERS, asker.key)).rows
        except Problem as problem:
            self._blind_spots.append(BlindSpot(None, "when the machines started", problem.why, problem.cure, True))
            return ()

    async def _read_machine(self, machine: Machine) -> None:
        try:
            await self._take(
                machine.name, await self._engine.ask(machine.key, remote.DAEMON_LINES, {"needles": _NEEDLES})
            )
        except Problem as problem:
            self._blind_spots.append(BlindSpot(machine.name, "its logs", problem.why, problem.cure))
        if machine.is_windows:  # no action is taken there
            return
        try:
            _, entries = await read_audit(self._engine, machine.key)
        except Problem as problem:
            self._blind_spots.append(BlindSpot(machine.name, "the audit log", problem.why, problem.cure))
            return
        start = entries[0].time if entries else None
        self._reaches.append(SourceReach("audit log", machine.name, start))
        self._actions += _actions(machine.name, entries)

    async def _fetch_suspects(self, asker: Machine, masters: Iterable[DaemonAd], read: set[str], since: float) -> None:
        """Reads the MasterLogs that probably tell of a crash: those of masters that have started their startd again."""
        restarts = {each.host: machine_comings.startd_restart(each) or 0 for each in masters if each.host not in read}
        suspects = sorted((host for host in restarts if restarts[host] >= since), key=lambda host: -restarts[host])

        async def fetch(host: str) -> None:
            args = remote.FetchedLinesArgs(needles=_NEEDLES, machine=host, pool=self._engine.other_pool)
            try:
                await self._take(host, await self._engine.ask(asker.key, remote.FETCHED_LINES, args))
            except Problem as problem:
                self._blind_spots.append(BlindSpot(host, "why its startd restarted", problem.why, problem.cure))

        await asyncio.gather(*map(fetch, suspects[:MOST_FETCHED]))

    async def _take(self, host: str, answer: Excerpts) -> None:
        zone = Zone(answer["zone"])
        self._blind_spots += [BlindSpot(host, *blind) for blind in answer["blind"]]
        starts: dict[str, float] = {}
        for log in answer["logs"]:
            for records in parse_excerpt(log, host, zone):
                for record in records:
                    if record.kind in self._records:
                        self._records[record.kind].append(record)
                        starts.setdefault(f"{record.kind.name.capitalize()}Log", record.time)
                await asyncio.sleep(0)
        self._reaches += [SourceReach(what, host, start) for what, start in starts.items()]

    def _notes(self, masters: Iterable[DaemonAd]) -> list[str]:
        notes: list[str] = []
        unread = {each.host for each in masters} - {each.host for each in self._records[LogKind.MASTER]}
        if unread:
            notes.append(
                f"Crashes and actions on {counted(len(unread), 'other machine')} were not looked for. "
                "--all-hosts, or O on the screen, opens them."
            )
        if not self._records[LogKind.COLLECTOR]:
            notes.append(
                "No CollectorLog was read, so machines that left are not listed, and of the others only the last "
                "start. Open the central manager too."
            )
        return notes


def _actions(host: str, entries: Iterable[AuditEntry]) -> list[Happening]:
    """Returns each action once, with the last that is known of it."""
    first: dict[str, AuditEntry] = {}
    last: dict[str, AuditEntry] = {}
    for entry in entries:
        first.setdefault(entry.plan, entry)
        last[entry.plan] = entry
    return [
        Happening(
            each.time, Topic.ACTION, host, last[plan].outcome, f"{each.user}: {each.action} ({last[plan].outcome})"
        )
        for plan, each in first.items()
    ]
