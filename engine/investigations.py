"""Has the probes investigate the suspect of each harm, at a rate that no machine will feel."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, NamedTuple, Protocol

from ..diagnosis.investigation.casebook import opened_machine
from ..diagnosis.investigation.suspects import suspects_of
from ..model.finding import Finding
from ..model.investigation import Investigation
from ..model.problem import Problem
from ..model.state import State
from ..sources.remote.investigation import ASK_FROM_AFAR, ASK_ON_MACHINE, NOT_INVESTIGATED, FromAfarArgs
from ..sources.remote.protocol import Args, Call, Data, Message
from .config.settings import Config
from .knowledge import Knowledge

AT_ONCE = 3
MOST_SUSPECTS = 6  # the gravest; a fault on more machines than that is hardly theirs
MOST_A_MINUTE = 12
FIRST_PAUSE, LONGEST_PAUSE = 15.0, 900.0  # between investigations of one machine; each is twice the last
FRESH_SECONDS = 10.0  # within which a result serves a user's own question too

Spawn = Callable[[Callable[[], Coroutine[Any, Any, None]]], None]


class _Last(NamedTuple):
    time: float
    pause: float
    was_open: bool


class InvestigationSchedule:
    """Decides which suspects are investigated now. Time is an argument, in seconds on any steady clock."""

    def __init__(self) -> None:
        self._last: dict[str, _Last] = {}
        self._starts: deque[float] = deque(maxlen=MOST_A_MINUTE)

    def take_turn(self, host: str, is_open: bool, now: float) -> bool:
        """True if the machine is due, and if so counts it as begun. One that was just opened has more to show."""
        self._last = {name: last for name, last in self._last.items() if now - last.time < 2 * LONGEST_PAUSE}
        pause = FIRST_PAUSE
        if last := self._last.get(host):
            is_newly_open = is_open and not last.was_open
            if now - last.time < last.pause and not is_newly_open:
                return False
            pause = min(2 * last.pause, LONGEST_PAUSE)
        if len(self._starts) == MOST_A_MINUTE and now - self._starts[0] < 60:
            return False
        self._starts.append(now)
        self._last[host] = _Last(now, pause, is_open)
        return True


class EngineAccess(Protocol):
    """What investigations need of the engine."""

    config: Config
    knowledge: Knowledge
    state: State
    pool_key: str | None
    pool_options: Message

    async def ask(self, host: str, call: Call[Args, Data], args: Args) -> Data: ...

    def receive(self, key: str, message: Message) -> None: ...

    def step(self) -> None: ...


class Investigations:
    def __init__(self, engine: EngineAccess, spawn: Spawn) -> None:
        self._spawn = spawn
        self._engine = engine
        self._salt = os.urandom(16).hex()
        self._schedule = InvestigationSchedule()
        self._under_way: dict[str, asyncio.Event] = {}  # each is set at its end

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    def follow(self) -> None:
        """Starts to investigate those of the state's suspects that are due."""
        state = self._engine.state
        for host in self._suspects(state):
            if len(self._under_way) < AT_ONCE and host not in self._under_way:
                is_open = opened_machine(state, host) is not None
                if self._schedule.take_turn(host, is_open, time.monotonic()):
                    self._start(host)

    async def investigate(self, host: str) -> Investigation:
        known = self._result(host)
        if known and self._engine.state.now - known.time < FRESH_SECONDS:
            return known
        name = self._name_of(host)
        await (self._under_way.get(name) or self._start(name)).wait()
        return self._result(host) or Investigation(host, self._engine.state.now, ())

    def _result(self, host: str) -> Investigation | None:
        return self._engine.state.investigations.get(self._name_of(host))

    def _name_of(self, host: str) -> str:
        name = self._engine.knowledge.runner.casebook.name_of(host)
        if machine := opened_machine(self._engine.state, name):
            return machine.name
        return name

    def _suspects(self, state: State) -> list[str]:
        def named(finding: Finding) -> Iterator[str]:
            return map(self._name_of, suspects_of(finding))

        return list(dict.fromkeys(host for finding in state.findings for host in named(finding)))[:MOST_SUSPECTS]

    def _start(self, host: str) -> asyncio.Event:
        ended = self._under_way[host] = asyncio.Event()

        async def run() -> None:
            try:
                await self._examine(host)
            finally:
                del self._under_way[host]
                ended.set()
            self._engine.step()

        self._spawn(run)
        return ended

    async def _examine(self, host: str) -> None:
        engine = self._engine
        asker = engine.pool_key or next(iter(engine.state.machines), "")
        machine = opened_machine(engine.state, host)
        args: FromAfarArgs = {
            "host": host,
            "pool": engine.pool_options["pool"],
            "suspects": self._suspects(engine.state),
            "fetch_logs": machine is None,
            "as_any_user": engine.config.ask_starters is True,
            "salt": self._salt,
        }
        await self._ask(host, asker, ASK_FROM_AFAR, args)
        if machine := opened_machine(engine.state, self._name_of(host)):  # an address has its name by now
            await self._ask(machine.name, machine.key, ASK_ON_MACHINE, {"salt": self._salt})

    async def _ask(self, host: str, key: str, call: Call[Args, None], args: Args) -> None:
        try:
            await self._engine.ask(key, call, args)
        except Problem as problem:
            data = {"host": host, "why": problem.why}
            self._engine.receive(
                key, {"type": "fact", "fact": NOT_INVESTIGATED.name, "time": time.time(), "data": data}
            )
