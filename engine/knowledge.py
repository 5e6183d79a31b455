"""All that the sources have said, and the rules that judge it."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..diagnosis.machine.rules import MachineRules
from ..diagnosis.merge import merge
from ..diagnosis.pool.rules import PoolRules
from ..diagnosis.verdict import Rules, Verdict
from ..model.finding import BlindSpot
from ..model.log import LogRecord
from ..model.machine import LinkState, Machine
from ..model.pool import Pool
from ..model.state import State
from ..sources.machine.facts import MachineFacts
from ..sources.pool.facts import PoolFacts
from ..sources.remote.client import problem_in
from ..sources.source import Message
from .config.settings import Config
from .faults import describe_fault, fault_text
from .logs.store import Logs

if TYPE_CHECKING:
    from ..diagnosis.logs.rules import LogRules
    from .logs.job_logs import JobLogs

_PARTS = {"machine": "the machine", "logs": "its logs", "job_logs": "jobs' own logs", "pool": "the pool"}
STALE_SAMPLES = 8  # a probe that is connected and this many samples late is blocked


class Knowledge:
    def __init__(self, config: Config, live: bool, call: Callable[..., Awaitable[Any]]) -> None:
        self._config = config
        self._live = live
        self._begin()
        self._job_logs: JobLogs | None = None
        self.logs = Logs(call, lambda: self.log_rules.interest)

    def _begin(self) -> None:
        tuning = self._config.tuning
        self._log_rules: LogRules | None = None
        self._rules: dict[str, Rules] = {"machine": MachineRules(tuning), "pool": PoolRules(tuning)}
        self._facts: dict[str, MachineFacts] = {}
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
        self._job_logs = None

    @property
    def log_rules(self) -> "LogRules":
        """Imported when the first log is read, which is after the first paint."""
        if self._log_rules is None:
            from ..diagnosis.logs.rules import LogRules

            self._rules["log"] = self._log_rules = LogRules(self._config.tuning, self._live)
        return self._log_rules

    @property
    def job_logs(self) -> "JobLogs":
        if self._job_logs is None:
            from .logs.job_logs import JobLogs

            self._job_logs = JobLogs()
        return self._job_logs

    @property
    def pool(self) -> Pool | None:
        return self._pool.pool if self._pool else None

    def expect_pool(self) -> PoolFacts:
        self._pool = self._pool or PoolFacts()
        return self._pool

    def machine(self, key: str) -> Machine | None:
        return self._facts[key].machine if key in self._facts else None

    def knows(self, keys: Iterable[str]) -> bool:
        return all(key in self._facts for key in keys)

    def note(self, blind_spot: BlindSpot) -> None:
        self._notes[blind_spot.host, blind_spot.what] = blind_spot

    def receive(self, key: str, message: Message, now: float) -> None:
        if key not in self._facts:
            self._facts[key] = MachineFacts(key, self._config.interval, self._config.startd_interval)
        facts = self._facts[key]
        try:
            self._route(key, facts, message, now)
        except Exception as error:
            why = f"its probe sent what could not be read ({fault_text(error)})"
            spot = BlindSpot(facts.name, "part of the machine", why, "Quit and start again.", blocking=True)
            self._unwatched.setdefault(key, {})["message"] = spot

    def _route(self, key: str, facts: MachineFacts, message: Message, now: float) -> None:
        fact = str(message.get("fact", ""))
        if message["type"] == "unwatched":
            part, problem = message["part"], problem_in(message)
            spot = BlindSpot(facts.name, _PARTS[part], problem.why, problem.cure, blocking=part == "machine")
            self._unwatched.setdefault(key, {})[part] = spot
        elif fact.startswith("pool"):
            self.expect_pool().receive(message)
        elif fact.startswith("job_logs"):
            self._read_once(key, self.job_logs.receive(key, facts.name, message))
        elif fact.startswith("log"):
            self._read_once(key, self.logs.receive(key, facts.name, message))
        else:
            if message["type"] == "hello":
                self.greeted.add(key)
                self._unwatched.pop(key, None)
            facts.receive(message, now)

    def _read_once(self, key: str, records: Sequence[LogRecord]) -> None:
        """A machine that was opened under two names must not have its events counted twice."""
        if records:
            name = self._facts[key].name
            if not self._facts[self._readers.setdefault(name, key)].is_up:
                self._readers[name] = key
            if self._readers[name] == key:
                self.read(records)

    def read(self, records: Sequence[LogRecord]) -> None:
        if not records:
            return
        self.newest = max(self.newest, max(record.time for record in records))
        try:
            self.log_rules.feed(records)
        except Exception as error:
            self.note(describe_fault(None, "findings from the log rules", error))

    def judge(self, blank: State, pending: bool) -> State:
        machines = {key: facts.machine for key, facts in self._facts.items()} | self.rebuilt
        state = replace(blank, machines=machines, pool=self.pool)
        verdicts = [self._verdict(name, rules, state) for name, rules in self._rules.items()]
        findings = merge(
            (finding for verdict in verdicts for finding in verdict.findings), self._config.tuning.silences
        )
        self.heard_all = not pending and self._has_heard_all(state)
        settled = self.heard_all and not any(verdict.unsettled for verdict in verdicts)
        blind_spots = sorted(dict.fromkeys(self._blind_spots(state)), key=lambda spot: not spot.blocking)
        return replace(state, findings=findings, blind_spots=tuple(blind_spots), settled=settled)

    def _verdict(self, name: str, rules: Rules, state: State) -> Verdict:
        try:
            return rules.judge(state)
        except Exception as error:
            self.note(describe_fault(None, f"findings from the {name} rules", error))
            return Verdict()

    def _has_heard_all(self, state: State) -> bool:
        for key, facts in self._facts.items():
            machine, failed = facts.machine, self._unwatched.get(key, {})
            if machine.link.state is LinkState.DOWN or "machine" in failed:
                continue
            parts = {"logs": self.logs, "job_logs": self._job_logs}.items()
            read = not machine.installations or all(
                name in failed or (part and part.ready(key)) for name, part in parts
            )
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
                    yield from self._job_logs.blind_spots(key) if self._job_logs else ()
        if state.pool:
            yield from state.pool.blind_spots

    def _overdue(self, machine: Machine, now: float) -> Iterator[BlindSpot]:
        sampled = machine.freshness[0]
        if sampled.time and now - sampled.time > max(STALE_SAMPLES * sampled.interval, 10):
            cure = "The machine may be overloaded, or the connection stalled."
            yield BlindSpot(machine.name, "processes", "the probe has stopped sending samples", cure, blocking=True)
