"""Chooses which of the pool's starters the head asks next, and keeps that to a rate which no node will feel."""

import asyncio
import contextlib
import heapq
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from ..model.inside import job_age, reason_to_spare, running_slots
from ..model.job_key import JobKey
from ..model.names import SlotName
from ..model.pool import Pool, PoolMachine, Reply, startd_key
from ..model.problem import Problem
from ..model.slot import Origin, Slot, SlotKind
from ..sources.ads.job import JOB
from ..sources.ads.query import Query, QueryAnswer, QuerySource, R
from ..sources.remote.inside import VISIT, StarterToAsk, Visit
from ..sources.remote.protocol import Args, Call, Data, Message
from .config.settings import Config
from .knowledge import Knowledge

PINGS_A_SECOND = 2.0  # daemons asked, on average
PINGS_AT_FIRST = 64
MACHINES_AT_ONCE = 3
MOST_A_VISIT = 16
TICK = 1.0
FIRST_PASS_SECONDS = 25.0  # the longest that `check` waits for the first pass
SLOTS_AT_FIRST, SLOTS_A_TICK = 5000, 1000  # how many are weighed at a time, so that keys stay quick
LEAST_AGE = 3.0  # seconds; a younger job may be over before it could be asked about
SMALL_POOL = 100  # claimed slots; in a larger one, the schedds are asked for suspects
SUSPECTS_SECONDS = 300.0
_NEVER = 3600.0  # one that was never asked counts as having waited so long
_PAUSES = {Reply.ANSWERED: 10.0, Reply.SILENT: 15.0, Reply.GONE: 60.0, Reply.UNKNOWN: 60.0}
_IDLE_PAUSE = 60.0
_SECOND_TRY = 8.0
# A starter reports every 300 s, and its shadow passes that on every 900 s.
_STOPPED_REPORTING = (
    "JobStatus == 2 && JobUniverse == 5 && "
    "time() - JobCurrentStartDate - ifThenElse(isUndefined(StatsLifetimeStarter), 0, StatsLifetimeStarter) > 1500"
)


class PingTarget(NamedTuple):
    urgency: float  # the time that it has waited times its weight as a suspect, so that each gets a turn
    host: str
    startd: str
    slot: Slot | None  # None: a startd alone


class PingSchedule:
    """Decides which startds and starters are asked next. Time is an argument, in seconds on any steady clock."""

    def __init__(self) -> None:
        self.suspects: set[tuple[str, str]] = set()  # hosts and slots whose starters have stopped reporting
        self._asked: dict[tuple[str, str], tuple[JobKey | None, float]] = {}  # by host and slot: the job, and when
        self._allowance = float(PINGS_AT_FIRST)
        self._planned: float | None = None
        self._turn: list[str] = []  # machines still to be weighed in this sweep

    def plan(self, pool: Pool, now: float, busy: set[str], most_visits: int) -> list[list[PingTarget]]:
        """Returns the targets to ask now, in one list for each startd.

        The first plan is larger, because `check` looks only once.
        """
        is_first = self._planned is None
        self._allowance = min(PINGS_AT_FIRST, self._allowance + (now - (self._planned or now)) * PINGS_A_SECOND)
        self._planned = now
        hosts = [host for host in self._candidates(pool, is_first) if host not in busy]
        targets = (each for host in hosts for each in self._due(pool, pool.machines[host], now, is_first))
        visits: dict[tuple[str, str], list[PingTarget]] = {}
        for target in heapq.nlargest(PINGS_AT_FIRST, targets, key=lambda each: each.urgency):
            key = target.host, target.startd
            cost = 1 if key in visits or target.slot is None else 2  # a visit begins with the startd
            if cost > self._allowance:
                break
            if len(visits.get(key, ())) >= MOST_A_VISIT or (key not in visits and len(visits) >= most_visits):
                continue
            self._allowance -= cost
            visits.setdefault(key, []).append(target)
            self._asked[target.host, startd_key(target.startd)] = None, now
            if target.slot:
                self._asked[target.host, target.slot.name] = target.slot.job_key, now
        return list(visits.values())

    def _candidates(self, pool: Pool, is_first: bool) -> list[str]:
        silent = [
            host
            for host, own in pool.replies.items()
            if any(each.reply is Reply.SILENT or each.needs_repeating for each in own.values())
        ]
        hosts = [*silent, *(host for host, _ in self.suspects)]
        if not self._turn:
            self._turn = list(reversed(list(pool.machines)))
            self._asked = {key: each for key, each in self._asked.items() if key[0] in pool.machines}
        room = SLOTS_AT_FIRST if is_first else SLOTS_A_TICK
        while self._turn and room > 0:
            host = self._turn.pop()
            hosts.append(host)
            if host in pool.machines:
                room -= len(pool.machines[host].slots)
        return [host for host in dict.fromkeys(hosts) if host in pool.machines]

    def _due(self, pool: Pool, machine: PoolMachine, now: float, is_first: bool) -> Iterator[PingTarget]:
        host, replies = machine.name, pool.replies.get(machine.name, {})
        askable: set[str] = set()
        for name, startd in machine.startds.items():
            waited, last = self._waited(host, startd_key(name), None, now), replies.get(startd_key(name))
            if not startd.address or startd.offline:
                continue
            if waited >= _IDLE_PAUSE or (last and last.needs_repeating and waited >= _SECOND_TRY):
                askable.add(name)
                yield PingTarget(waited / 2, host, name, None)
            elif last is None or last.reply is Reply.ANSWERED:
                askable.add(name)
        slots = list(running_slots(machine))
        if is_first:
            slots += _not_advertised_yet(pool, host, slots)
        for slot in slots:
            last = replies.get(slot.name)
            reply = Reply.ANSWERED
            if last and last.is_about(slot):
                reply = last.reply
            waited = self._waited(host, slot.name, slot.job_key, now)
            is_due = waited >= _PAUSES[reply] and (is_first or job_age(pool, machine, slot) >= LEAST_AGE)
            if not is_due:
                continue
            name = SlotName.on_machine(slot.name).startd
            if name in askable and not reason_to_spare(pool, slot):
                yield PingTarget(waited * self._weight(slot, reply), host, name, slot)

    def _waited(self, host: str, slot: str, job: JobKey | None, now: float) -> float:
        if asked := self._asked.get((host, slot)):
            asked_about, when = asked
            if asked_about == job:
                return min(_NEVER - 1, now - when)
        return _NEVER

    def _weight(self, slot: Slot, last: Reply) -> float:
        if last is Reply.SILENT:
            return 1000
        if (slot.host, slot.name) in self.suspects:
            return 50
        if slot.activity == "Vacating":
            return 10
        # A starter that spins beside a job that has ended uses exactly one core; so do many healthy jobs.
        if 0.9 <= (slot.cpus_used or 0) <= 1.1:
            return 3
        return 1


def _not_advertised_yet(pool: Pool, host: str, advertised: list[Slot]) -> list[Slot]:
    """Returns slots for the jobs that started seconds ago, which the queue shows before the collector does."""
    names = {slot.name for slot in advertised}
    jobs = [job for queue in pool.queues.values() if host in queue.placed for job in queue.placed[host].jobs]
    return [
        Slot(
            job.slot,
            host,
            SlotKind.DYNAMIC,
            "Claimed",
            "Busy",
            Origin.COLLECTOR,
            job=job.id,
            schedd=job.schedd,
        )
        for job in jobs
        if job.slot and job.slot not in names
    ]


class PoolAccess(Protocol):
    """What the rounds need of the engine."""

    config: Config
    knowledge: Knowledge
    pool_key: str | None
    pool_options: Message

    async def ask(self, host: str, call: Call[Args, Data], args: Args) -> Data: ...

    async def query(self, query: Query[R]) -> QueryAnswer[R]: ...


class StarterRounds:
    def __init__(self, engine: PoolAccess) -> None:
        self._engine = engine
        self._schedule = PingSchedule()
        self._lanes = asyncio.Semaphore(MACHINES_AT_ONCE)
        self._visits: dict[asyncio.Task[None], str] = {}  # those under way, with their hosts

    async def run(self, end_first_pass: Callable[[], None]) -> None:
        try:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._first_pass(), FIRST_PASS_SECONDS)
            end_first_pass()
            suspects_due = time.monotonic() + SUSPECTS_SECONDS
            while True:
                await asyncio.sleep(TICK)
                if time.monotonic() >= suspects_due:
                    suspects_due = time.monotonic() + SUSPECTS_SECONDS
                    await self._find_suspects()
                self._start_visits(2 * MACHINES_AT_ONCE - len(self._visits))
        finally:
            for visit in list(self._visits):
                visit.cancel()

    async def _first_pass(self) -> None:
        await self._find_suspects()
        self._start_visits(PINGS_AT_FIRST)
        if self._visits:
            await asyncio.wait(self._visits)

    async def _find_suspects(self) -> None:
        pool = self._engine.knowledge.pool
        if pool is None or pool.totals.claimed <= SMALL_POOL:
            return
        suspects: set[tuple[str, str]] = set()
        for queue in pool.queues.values():
            jobs = JOB.given(schedd=queue.schedd, submit_host=queue.host)
            query = Query(
                "silent starters", QuerySource.QUEUE, jobs, _STOPPED_REPORTING, daemon=queue.schedd, limit=100
            )
            with contextlib.suppress(Problem):  # the queue's own reading reports it, and all are asked in turn
                suspects.update((job.host or "", job.slot or "") for job in (await self._engine.query(query)).rows)
        self._schedule.suspects = suspects

    def _start_visits(self, most: int) -> None:
        pool = self._engine.knowledge.pool
        if pool is None or not pool.loaded or most <= 0:
            return
        for targets in self._schedule.plan(pool, time.monotonic(), set(self._visits.values()), most):
            visit = asyncio.ensure_future(self._visit(self._args(pool, targets)))
            self._visits[visit] = targets[0].host
            visit.add_done_callback(self._visits.pop)

    def _args(self, pool: Pool, targets: list[PingTarget]) -> Visit:
        _, host, startd, _ = targets[0]
        other_pool: str | None = self._engine.pool_options["pool"]
        starters: list[StarterToAsk] = [
            {"slot": slot.name, "job": slot.job or "", "schedd": slot.schedd}
            for slot in filter(None, (each.slot for each in targets))
        ]
        return {
            "host": host,
            "startd": startd,
            "address": pool.machines[host].startds[startd].address or "",
            "starters": starters,
            "pool": other_pool,
            "as_any_user": self._engine.config.ask_starters is True,
        }

    async def _visit(self, args: Visit) -> None:
        async with self._lanes:
            with contextlib.suppress(Problem):  # a lost link is on show already, and the machine stays unseen
                await self._engine.ask(str(self._engine.pool_key), VISIT, args)
