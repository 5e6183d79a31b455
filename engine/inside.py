"""Puts the head's questions to the pool's startds and starters, a few machines at a time."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Protocol

from ..model.pool import Pool
from ..model.problem import Problem
from ..sources.remote.inside import VISIT, StarterToAsk, Visit
from ..sources.remote.protocol import Args, Call, Data, Message
from .config.settings import Config
from .knowledge import Knowledge
from .ping_schedule import PINGS_AT_FIRST, PINGS_OF_A_CHECK, PingSchedule, PingTarget

MACHINES_AT_ONCE = 3
TICK = 1.0
FIRST_PASS_SECONDS = 25.0  # the longest that `check` waits for the first pass


class PoolAccess(Protocol):
    """What the rounds need of the engine."""

    batch: bool
    config: Config
    knowledge: Knowledge
    pool_key: str | None
    pool_options: Message

    async def ask(self, host: str, call: Call[Args, Data], args: Args) -> Data: ...


class StarterRounds:
    def __init__(self, engine: PoolAccess) -> None:
        self._engine = engine
        self._schedule = PingSchedule(PINGS_OF_A_CHECK if engine.batch else PINGS_AT_FIRST)
        self._lanes = asyncio.Semaphore(MACHINES_AT_ONCE)
        self._visits: dict[asyncio.Task[None], str] = {}  # those under way, with their hosts

    async def run(self, end_first_pass: Callable[[], None]) -> None:
        try:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._first_pass(), FIRST_PASS_SECONDS)
            end_first_pass()
            while True:
                await asyncio.sleep(TICK)
                self._start_visits(2 * MACHINES_AT_ONCE - len(self._visits))
        finally:
            for visit in list(self._visits):
                visit.cancel()

    async def _first_pass(self) -> None:
        self._start_visits(PINGS_OF_A_CHECK)
        if self._visits:
            await asyncio.wait(self._visits)

    def _start_visits(self, most: int) -> None:
        pool = self._engine.knowledge.pool
        if pool is None or not pool.loaded or most <= 0:
            return
        for targets in self._schedule.plan(pool, asyncio.get_running_loop().time(), set(self._visits.values()), most):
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
        visit: Visit = {
            "host": host,
            "startd": startd,
            "address": pool.machines[host].startds[startd].address or "",
            "starters": starters,
            "pool": other_pool,
            "as_any_user": self._engine.config.ask_starters is True,
        }
        if not startd and host in pool.masters:
            visit["master"] = pool.masters[host].name
        return visit

    async def _visit(self, args: Visit) -> None:
        async with self._lanes:
            with contextlib.suppress(Problem):  # a lost link is on show already, and the machine stays unseen
                await self._engine.ask(str(self._engine.pool_key), VISIT, args)
