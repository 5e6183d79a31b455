"""The one loop from sources through rules, for live, file and recorded input alike."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

from ..model.finding import BlindSpot
from ..model.investigation import Investigation
from ..model.log import LogRecord
from ..model.machine import Machine
from ..model.pool import QueryResult
from ..model.problem import Problem
from ..model.prompts import Relay
from ..model.state import Mode, Progress, State
from ..sources.ads.query import Query, QueryAnswer, R
from ..sources.ads.slot import SLOT
from ..sources.ads.table import AskedOf
from ..sources.remote import job_logs as remote_job_logs
from ..sources.remote import logs as remote_logs
from ..sources.remote import machine as remote_machine
from ..sources.remote import pool as remote_pool
from ..sources.remote.client import ProbeCommand, Transport
from ..sources.remote.local import LocalTransport, local_command
from ..sources.remote.protocol import Args, Call, Data, Effect, NoArgs
from ..sources.remote.source import ProbeSource
from ..sources.source import Message, OnProgress, Source
from ..sources.waiting import wait_for_event
from .config.settings import Config
from .faults import describe_fault
from .knowledge import Knowledge
from .logs.store import Logs
from .queries import StandingQueries

if TYPE_CHECKING:
    from .investigations import Investigations

LOCAL = "localhost"  # the key of the machine that we run on
GATHER_SECONDS = 0.05  # facts come in bursts; one state serves a burst
# These make no state of their own, and are judged with the next sample. The log pane listens by itself.
_UNHURRIED = ("logs", "waits", "jobs", "cgroups", "scratch", "disks")
_UNHURRIED_ON_SCREEN = (*_UNHURRIED, "daemons", "slots", "claims")  # `check` may be waiting for one of these three


class Tap(Protocol):
    """Sees all that the probes send, for example to record it."""

    def on_message(self, key: str, message: Message) -> None: ...

    def on_reply(self, key: str, name: str, args: Any, result: Any) -> None:
        """Called with the answer to each call that changes nothing."""


class Engine:
    def __init__(self, config: Config, mode: Mode = Mode.LIVE, sudo: bool = False, batch: bool = False) -> None:
        self.config = config
        self.mode = mode
        self.batch = batch  # a printing command runs it, and nobody watches
        self.sudo = sudo
        self.clock: Callable[[], float] = time.time
        self.self_paced = True  # False: whoever feeds it calls `step`
        self.prompter = Relay()
        self.taps: list[Tap] = []
        self.state = State(mode)
        self.problem: Problem | None = None  # why a source's input was unusable
        self.pool_options: Message = {"pool": None, "constraint": None}
        self.pool_key: str | None = None  # the machine whose probe asks about the pool
        self.pool_from_head = False  # ask about the pool if the first machine turns out to be a head node
        self.looks_inside = False  # ask the pool's startds and starters whether they live
        self.investigates = False  # test the suspect of each harm, unasked
        self.in_first_pass = False  # they have not all been asked once yet
        self.all_hosts = False  # open every machine that the collector lists
        self.knowledge = Knowledge(config, mode is not Mode.FILES, self.ask, replays=mode is Mode.REPLAY)
        self.queries = StandingQueries(config, self._change_queries)
        self._sending_queries = asyncio.Lock()
        self._hosts: dict[str, ProbeSource] = {}
        self._inputs: list[Source] = []
        self._unfinished = 0
        self._subscribers: list[Callable[[], None]] = []
        self._closers: list[Callable[[], None]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiting: list[Callable[[], Coroutine[Any, Any, None]]] | None = []  # None once running
        self.may_diagnose = asyncio.Event()  # logs and rules wait for it; a screen clears it until its first rows
        self.may_diagnose.set()
        self._news = asyncio.Event()
        self._progress: Progress | None = None

    @property
    def logs(self) -> Logs:
        return self.knowledge.logs

    @property
    def source(self) -> Source | None:
        """The files or the recording, if that is the input."""
        return next(iter(self._inputs), None)

    @property
    def finished(self) -> bool:
        """True once the files or the recording have been read to their end."""
        return self._unfinished == 0

    @property
    def other_pool(self) -> str | None:
        """The collector that --pool names."""
        return self.pool_options["pool"]

    @property
    def is_local_only(self) -> bool:
        return list(self._hosts) == [LOCAL] and not self.all_hosts

    @cached_property
    def investigations(self) -> "Investigations":
        from .investigations import Investigations

        return Investigations(self, self._spawn)

    async def __aenter__(self) -> "Engine":
        """Starts the engine, unless it is running already."""
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            for work in [*waiting, self._pace]:
                self._spawn(work)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.investigates = False
        # A task can miss its cancellation, as `wait_for` does before Python 3.12, and would then reconnect for ever.
        while running := [task for task in self._tasks if not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=3)
        await asyncio.gather(*self._tasks, return_exceptions=True)
        while self._closers:
            self._closers.pop()()

    def subscribe(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Calls `callback` after each new state. Returns a function that ends the subscription."""
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback)

    def on_close(self, closer: Callable[[], None]) -> None:
        self._closers.append(closer)

    async def until(self, condition: Callable[[State], object], timeout: float | None = None) -> bool:
        """Waits for a state that meets the condition. Returns False if none came in time."""
        ended, met = asyncio.Event(), False

        def look() -> None:
            nonlocal met
            if not met and condition(self.state):
                met = True
                ended.set()

        unsubscribe = self.subscribe(look)
        try:
            look()
            await wait_for_event(ended, timeout)
            return met
        finally:
            unsubscribe()

    def add_source(self, source: Source) -> None:
        """Adds files or a recording as input. The state is not settled until it has been read to its end."""
        self._inputs.append(source)
        self._unfinished += 1
        self._spawn(lambda: self._read_input(source))

    def open_local(self) -> str:
        return self._open(LOCAL, LocalTransport(), local_command(self.sudo), local=True)

    def open_host(self, name: str) -> str:
        """Starts watching a machine over SSH, unless it is watched already, and returns its key."""
        if name in self._hosts:
            self._hosts[name].retry()
            return name
        if known := self.state.machine(name):
            return known.key
        if self.mode is Mode.LIVE:
            return self.add_host(name)
        return name

    def open_all(self) -> None:
        """Opens every machine that the collector lists, now and later."""
        self.all_hosts = True
        self._news.set()

    def add_host(self, name: str) -> str:
        from ..sources.ssh.transport import SshTransport

        return self._open(name, SshTransport(name, self.config.ssh, self.prompter), ProbeCommand(self.sudo))

    def _open(self, key: str, transport: Transport, command: ProbeCommand, local: bool = False) -> str:
        if key not in self._hosts:
            options = {"interval": self.config.interval, "read_only": self.config.read_only}
            source = self._hosts[key] = ProbeSource(key, transport, command, options)

            async def run() -> None:
                self.receive(key, {"type": "link", "state": "connecting", "local": local})
                await source.run(self)

            self._spawn(run)
        return key

    def watch_pool(self, host: str | None = None) -> None:
        """Has one probe ask about the whole pool: that of `host`, or else the first machine's."""
        if self.pool_key is None and self._hosts:
            self.pool_key = self._key_of(host) if host else next(iter(self._hosts))
            self.knowledge.expect_pool()
            if self.looks_inside:
                self.in_first_pass = True
                self._spawn(self._look_inside)
            if self.pool_key in self.knowledge.greeted:
                self._spawn(self._ask_about_pool)

    def refresh(self) -> None:
        """Looks again now and retries lost connections, as the user's refresh key asks."""
        for key, source in self._hosts.items():
            source.retry()
            self._spawn(partial(self._wake, key, remote_machine.REFRESH))
            if key == self.pool_key:
                self._spawn(partial(self._wake, key, remote_pool.REFRESH))

    async def ask(self, host: str, call: Call[Args, Data], args: Args, on_progress: OnProgress | None = None) -> Data:
        """Returns that machine's validated answer. Raises Problem if there is none within the call's deadline."""
        key = self._key_of(host)
        source = self._hosts.get(key) or self.source
        if source is None:
            raise Problem(f"{host} is not being watched", "Open it first.")
        result = await source.call(key, call, args, on_progress)
        if call.effect is Effect.LOOKS:
            for tap in self.taps:
                tap.on_reply(key, call.name, args, result)
        return call.read(result)

    async def query(self, query: Query[R], host: str | None = None) -> QueryAnswer[R]:
        """Asks a query once, from `host` or else the machine that asks about the pool. Raises Problem."""
        host = host or self.pool_key or next(iter(self.state.machines), LOCAL)
        ads = await self.ask(host, remote_pool.QUERY, query.args(self.pool_options["pool"]))
        return query.read(QueryResult(ads, self.clock()))

    async def investigate(self, host: str) -> Investigation:
        """Tests that machine now. A test that could not be run says why, and outside a live pool there are none."""
        if self.mode is not Mode.LIVE:
            return self.state.investigations.get(host) or Investigation(host, self.state.now, ())
        return await self.investigations.investigate(host)

    def _key_of(self, host: str) -> str:
        if host in self._hosts:
            return host
        if known := self.state.machine(host):
            return known.key
        return host

    def receive(self, key: str, message: Message) -> None:
        for tap in self.taps:
            tap.on_message(key, message)
        self.knowledge.receive(key, message, self.clock())
        unhurried = _UNHURRIED if self.batch else _UNHURRIED_ON_SCREEN
        if message.get("fact") in unhurried and self.knowledge.heard_all:
            return
        if message.get("fact") == "installations":
            self._extend_watch()  # at once: a large pool's first rows are on the way to the first screen
        if message["type"] == "hello" and key in self._hosts:
            self._spawn(lambda: self._start_watching(key))
        self._news.set()

    def read(self, records: Sequence[LogRecord]) -> None:
        self.knowledge.read(records)
        self._news.set()

    def show(self, machine: Machine) -> None:
        self.knowledge.rebuilt[machine.key] = machine
        self._news.set()

    def report_progress(self, progress: Progress | None) -> None:
        self._progress = progress
        self._news.set()

    def report_blind_spot(self, blind_spot: BlindSpot) -> None:
        self.knowledge.note(blind_spot)
        self._news.set()

    def reset(self) -> None:
        """Forgets all that was seen, for a replay that seeks backwards."""
        self.knowledge.reset()
        self.state = State(self.mode)

    def step(self) -> None:
        """Makes a new state, has the rules judge it, and tells the subscribers."""
        self._news.clear()
        self._extend_watch()
        now = self.knowledge.newest if self.mode is Mode.FILES else self.clock()
        pending = self._unfinished > 0 or not self.knowledge.knows(self._hosts)
        state = State(self.mode, now, findings=self.state.findings, progress=self._progress)
        # A command shows only its progress until its files are read, and each verdict joins the jobs' runs anew.
        is_premature = self.batch and self.mode is Mode.FILES and self._unfinished > 0
        if is_premature:
            self.state = state
        elif self.may_diagnose.is_set():
            self.state = self.knowledge.judge(state, pending)
        else:
            self.state = self.knowledge.unjudged(state)
        if self.investigates and self.state.findings and self.knowledge.heard_all:
            self.investigations.follow()
        for subscriber in list(self._subscribers):
            subscriber()

    def _extend_watch(self) -> None:
        """Starts watching the pool if the first machine is a head node, and opens new machines for --all-hosts."""
        first = self.knowledge.machine(next(iter(self._hosts), ""))
        if self.pool_from_head and first and first.is_head:
            self.watch_pool()
        if self.all_hosts and (pool := self.knowledge.pool):
            unopened = pool.machines.keys() - self._hosts.keys()
            if first and first.local:
                unopened.discard(first.name)
            for name in unopened:
                self.add_host(name)

    async def _pace(self) -> None:
        while True:
            await wait_for_event(self._news, self.config.interval * 1.5)  # ages grow even when nothing is heard
            gathering = GATHER_SECONDS if self.may_diagnose.is_set() else 0
            await asyncio.sleep(gathering)
            began = time.monotonic()
            self._news.clear()
            if self.self_paced:
                self.step()
            rest = 4 * (time.monotonic() - began)  # leaves most of the time to the keys
            if self.may_diagnose.is_set():
                rest += 0.1
            await asyncio.sleep(min(1.0, rest))

    async def _start_watching(self, key: str) -> None:
        config = self.config
        if key == self.pool_key:
            self._spawn(self._ask_about_pool)
        machine: remote_machine.MachineWatchArgs = {
            "startd": config.startd_interval,
            "collector": config.collector_interval,
            "slot_columns": SLOT.columns(AskedOf.MACHINE),
        }
        await self._start(key, remote_machine.WATCH, machine)
        await self.may_diagnose.wait()
        self._news.set()  # for the first verdict
        self.knowledge.job_logs.start_again(key)
        await asyncio.gather(
            self._start(key, remote_logs.WATCH, self.logs.watch_args(key)),
            self._start(key, remote_job_logs.WATCH, {"interval": config.schedd_interval}),
        )

    async def _ask_about_pool(self) -> None:
        from ..sources.pool.facts import watch_args

        config, pool, constraint = self.config, self.pool_options["pool"], self.pool_options["constraint"]
        args = watch_args(pool, constraint, config.collector_interval, config.schedd_interval)
        await self._start(str(self.pool_key), remote_pool.WATCH, args)
        if self.queries:
            await self._send_queries()

    async def _look_inside(self) -> None:
        def end_first_pass() -> None:
            self.in_first_pass = False
            self._news.set()

        try:
            await self.until(lambda state: state.pool and state.pool.complete)
            from .inside import StarterRounds

            await StarterRounds(self).run(end_first_pass)
        finally:
            end_first_pass()

    def _change_queries(self) -> None:
        if self.queries:
            self.watch_pool()
        if self.pool_key in self.knowledge.greeted:
            self._spawn(self._send_queries)

    async def _send_queries(self) -> None:
        async with self._sending_queries:  # the probe takes each call in a thread, so two could pass each other
            with contextlib.suppress(Problem):  # a lost link is on show already, and a new probe is told again
                args = self.queries.args(self.pool_options["pool"])
                await self.ask(str(self.pool_key), remote_pool.KEEP_QUERIES, args)

    async def _start(self, key: str, watch: Call[Args, None], args: Args) -> None:
        try:
            await self.ask(key, watch, args)
        except Problem as problem:
            part = watch.name.partition(".")[0]
            self.receive(key, {"type": "unwatched", "part": part, "error": {"why": problem.why, "cure": problem.cure}})

    async def _wake(self, key: str, refresh: Call[NoArgs, None]) -> None:
        with contextlib.suppress(Problem):  # a lost link is on show already
            await self.ask(key, refresh, {})

    async def _read_input(self, source: Source) -> None:
        try:
            await source.run(self)
        except Problem as problem:
            self.problem = problem
            self.knowledge.note(BlindSpot(None, "the input", problem.why, problem.cure, blocking=True))
        finally:
            self._unfinished -= 1
            self._progress = None
            self._news.set()
        self.step()

    def _spawn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if self._waiting is not None:
            self._waiting.append(work)
            return
        task = asyncio.ensure_future(work())
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.knowledge.note(describe_fault(None, "part of what is watched", error))
            self.step()
