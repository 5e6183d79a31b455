"""All that the sources have said, and the rules that judge it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..model.coverage import Coverage, LogsRead
from ..model.finding import BlindSpot
from ..model.log import LogRecord
from ..model.machine import LinkState, Machine
from ..model.pool import Pool
from ..model.state import State
from ..model.tuning import Silence
from ..sources.machine.facts import MachineFacts
from ..sources.remote import investigation as remote_investigation
from ..sources.remote.logs import SHAPE_HISTORY
from ..sources.remote.protocol import Ask, Fact, Unreadable
from ..sources.remote.routing import Hello, LinkChange, Report, Route, Unwatched, read_message
from ..sources.source import Message
from ..sources.tail.stream import LogStream
from .config.settings import Config
from .faults import describe_fault
from .logs.fetched import FetchedLogs
from .logs.job_logs import JobLogs
from .logs.store import Logs

if TYPE_CHECKING:
    from ..diagnosis.runner import Runner
    from ..diagnosis.unexplained.rule import ShapeQuestion
    from ..sources.pool.facts import PoolFacts

_PARTS = {"machine": "the machine", "logs": "its logs", "job_logs": "jobs' own logs", "pool": "the pool"}
STALE_SAMPLES = 8  # a probe that is connected and this many samples late is blocked


class Knowledge:
    def __init__(self, config: Config, live: bool, ask: Ask, replays: bool = False) -> None:
        self.config = config
        self._live = live
        self._begin()
        self.logs = Logs(ask, lambda: self.runner.logs.interest)
        self.logs.can_read_again = not replays

    def _begin(self) -> None:
        self._runner: Runner | None = None
        self._facts: dict[str, MachineFacts] = {}
        self._routes: dict[str, dict[str, Route[Any]]] = {}  # by machine, then by fact
        self._now = 0.0  # when the message in hand came
        self.job_logs = JobLogs()
        self._fetched = FetchedLogs()
        self._pool: PoolFacts | None = None
        self._notes: dict[tuple[str | None, str], BlindSpot] = {}
        self._unwatched: dict[str, dict[str, BlindSpot]] = {}
        self._readers: dict[str, str] = {}  # a machine's name -> the key whose records reach the rules
        self.greeted: set[str] = set()
        self.rebuilt: dict[str, Machine] = {}
        self.heard_all = False  # every source has reported once, or failed
        self.newest = 0.0  # of the log records

    def reset(self) -> None:
        self._begin()
        self.logs.reset()

    def memory(self) -> tuple[dict[str, Any], dict[str, LogStream]]:
        """Returns all that has been learned, for a replay to copy and later `recall`."""
        return vars(self), self.logs.streams

    def recall(self, memory: tuple[dict[str, Any], dict[str, LogStream]]) -> None:
        attributes, streams = memory
        vars(self).update(attributes, config=self.config)
        self.logs.reset(streams)

    @property
    def runner(self) -> "Runner":
        """The rules are imported for the first log or the first verdict, which come after the first paint."""
        if self._runner is None:
            from ..diagnosis.runner import Runner

            self._runner = Runner(self.config.tuning, self._live)
        return self._runner

    @property
    def open_questions(self) -> Sequence["ShapeQuestion"]:
        """What the rules must know of the logs' earlier history. A recording has the answers, or never will."""
        if self._runner is None or not self.logs.can_read_again:
            return ()
        return self._runner.unexplained.questions

    def silence_shape(self, shape: str) -> None:
        silence = Silence(shape=shape)
        tuning = replace(self.config.tuning, silences=(*self.config.tuning.silences, silence))
        self.config = replace(self.config, tuning=tuning)
        self.runner.unexplained.silence(silence)

    @property
    def pool(self) -> Pool | None:
        return self._pool.pool if self._pool else None

    def expect_pool(self) -> "PoolFacts":
        from ..sources.pool.facts import PoolFacts

        self._pool = self._pool or PoolFacts()
        return self._pool

    def machine(self, key: str) -> Machine | None:
        return self._facts[key].machine if key in self._facts else None

    def knows(self, keys: Iterable[str]) -> bool:
        return all(key in self._facts for key in keys)

    def note(self, blind_spot: BlindSpot) -> None:
        self._notes[blind_spot.host, blind_spot.what] = blind_spot

    def name_of(self, key: str) -> str:
        return self._facts[key].name if key in self._facts else key

    def receive(self, key: str, message: Message, now: float) -> None:
        """The one place where a machine's messages are validated and routed."""
        self._now = now
        if key not in self._facts:
            self._add_machine(key)
        try:
            self._route(key, message)
        except Unreadable as problem:
            spot = BlindSpot(self.name_of(key), "part of the machine", problem.why, problem.cure, blocking=True)
            self._unwatched.setdefault(key, {})["message"] = spot
        except Exception as error:
            spot = describe_fault(self.name_of(key), "part of the machine", error)
            self._unwatched.setdefault(key, {})["message"] = replace(spot, blocking=True)

    def _add_machine(self, key: str) -> None:
        config, read = self.config, partial(self._read_once, key)
        facts = self._facts[key] = MachineFacts(key, config.interval, config.startd_interval, lambda: self._now)
        routes = [
            *facts.routes(),
            *self.logs.routes(key, lambda: facts.name, read),
            *self.job_logs.routes(key, lambda: facts.name, read),
            Route(SHAPE_HISTORY, lambda said, _: self.runner.unexplained.answer(facts.name, **said), lambda _: None),
            *self._investigation_routes(facts),
        ]
        self._routes[key] = {route.fact.name: route for route in routes}

    def _investigation_routes(self, facts: MachineFacts) -> list[Route[Any]]:
        takers: dict[Fact[Any], Callable[[Any], None]] = {
            remote_investigation.FROM_AFAR: lambda seen: self.runner.casebook.take_from_afar(seen, self._now),
            remote_investigation.ON_MACHINE: lambda seen: self.runner.casebook.take_inside(facts.name, seen, self._now),
            remote_investigation.NOT_INVESTIGATED: lambda said: self.runner.casebook.take_failure(
                **said, now=self._now
            ),
            remote_investigation.LOG_END: lambda end: self.read(self._fetched.take(end, self._now)),
        }
        return [Route(fact, lambda data, _, take=take: take(data), lambda _: None) for fact, take in takers.items()]

    def _route(self, key: str, message: Message) -> None:
        facts = self._facts[key]
        match read_message(message):
            case LinkChange() as change:
                facts.change_link(change)
            case Hello() as hello:
                self.greeted.add(key)
                self._unwatched.pop(key, None)
                facts.greet(hello)
            case Unwatched(part, error):
                what = _PARTS.get(part, part)
                spot = BlindSpot(facts.name, what, error["why"], error["cure"], blocking=part == "machine")
                self._unwatched.setdefault(key, {})[part] = spot
            case Report() as report:
                if route := self._routes[key].get(report.fact):
                    route.deliver(report)
                elif report.fact.startswith("pool"):
                    self.expect_pool().receive(report)
                else:
                    raise Unreadable(f"the probe sent a report of {report.fact}, which this condortop does not know")

    def _read_once(self, key: str, records: Sequence[LogRecord]) -> None:
        """A machine that was opened under two names must not have its events counted twice."""
        if records:
            name = self._facts[key].name
            if not self._facts[self._readers.setdefault(name, key)].is_up:
                self._readers[name] = key
            if self._readers[name] == key:
                self.read(self._fetched.unseen(records))

    def read(self, records: Sequence[LogRecord]) -> None:
        if not records:
            return
        self.newest = max(self.newest, max(map(attrgetter("time"), records)))
        try:
            self.runner.logs.feed(records)
        except Exception as error:
            self.note(describe_fault(None, "findings from the log rules", error))

    def unjudged(self, blank: State) -> State:
        machines = {key: facts.machine for key, facts in self._facts.items()} | self.rebuilt
        return replace(blank, machines=machines, pool=self.pool, judged=False)

    def judge(self, blank: State, pending: bool) -> State:
        from ..diagnosis.flow import flow_of
        from ..diagnosis.investigation.telling import with_tests
        from ..diagnosis.merge import merge
        from ..diagnosis.naming import with_schedd_named
        from ..diagnosis.windows.remedies import in_windows_terms

        state = replace(self.unjudged(blank), judged=True)
        self.heard_all = not pending and self._has_heard_all(state)
        try:
            verdict = self.runner.judge(state)
            merged = merge(verdict.findings, self.config.tuning.silences, state)
            state = replace(state, investigations={each.host: each for each in verdict.investigations})
            merged = with_tests(merged, state.investigations, self.runner.casebook.name_of)
        except Exception as error:
            self.note(describe_fault(None, "findings", error))
            return replace(state, blind_spots=tuple(self._blind_spots(state)), settled=self.heard_all)
        findings = tuple(with_schedd_named(in_windows_terms(each, state), state) for each in merged)
        settled = self.heard_all and not self.open_questions and not verdict.unsettled
        unseen = [*self._blind_spots(state), *verdict.blind_spots, *(describe_fault(*each) for each in verdict.faults)]
        blind_spots = sorted(dict.fromkeys(unseen), key=lambda spot: not spot.blocking)
        state = replace(state, flow=flow_of(state.pool, findings))
        coverage = Coverage(tuple(self._logs_read()))
        return replace(state, findings=findings, blind_spots=tuple(blind_spots), settled=settled, coverage=coverage)

    def _logs_read(self) -> Iterator[LogsRead]:
        yield from (machine.files for machine in self.rebuilt.values() if machine.files)
        for key, facts in self._facts.items():
            if logs := self.logs.read_so_far(key, facts.name):
                yield logs

    def _has_heard_all(self, state: State) -> bool:
        for key, facts in self._facts.items():
            machine, failed = facts.machine, self._unwatched.get(key, {})
            if machine.link.state is LinkState.DOWN or "machine" in failed:
                continue
            parts = {"logs": self.logs, "job_logs": self.job_logs}.items()
            read = not machine.installations or all(name in failed or part.ready(key) for name, part in parts)
            if not (machine.complete and read):
                return False
        abandoned = any("pool" in failed for failed in self._unwatched.values())
        cut_off = all(machine.link.state is LinkState.DOWN for machine in state.machines.values())
        return state.pool is None or state.pool.complete or abandoned or cut_off

    def _blind_spots(self, state: State) -> Iterator[BlindSpot]:
        yield from self._notes.values()
        for key, machine in state.machines.items():
            yield from machine.blind_spots
            if key in self._facts and machine.link.state is LinkState.UP:
                yield from self._overdue(machine, state.now)
                if machine.installations or not machine.complete:
                    yield from self._unwatched.get(key, {}).values()
                    yield from self.logs.blind_spots(key)
                    yield from self.job_logs.blind_spots(key)
        if state.pool:
            yield from state.pool.blind_spots

    def _overdue(self, machine: Machine, now: float) -> Iterator[BlindSpot]:
        sampled = machine.freshness[0]
        if sampled.time and now - sampled.time > max(STALE_SAMPLES * sampled.interval, 10):
            cure = "The machine may be overloaded, or the connection stalled."
            yield BlindSpot(machine.name, "processes", "the probe has stopped sending samples", cure, blocking=True)
