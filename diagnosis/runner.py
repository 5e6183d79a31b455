"""The one runner: gives each rule its machines one at a time, and gathers the findings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from ..model.finding import BlindSpot, Finding
from ..model.investigation import Investigation
from ..model.machine import LinkState, Machine
from ..model.pool import DaemonAd, Pool, Reply
from ..model.state import Mode, State
from ..model.tuning import Tuning
from .context.base import Context
from .context.logs import LogContext
from .context.machine import MachineContext
from .context.pool import AdsContext, PoolContext, QueueContext
from .context.stopwatch import Stopwatch
from .context.suspect import SuspectContext
from .facts.collector_history import CollectorHistory
from .flood import capped
from .guard import Guard, RuleFault
from .investigation.casebook import Casebook
from .investigation.telling import under_their_causes
from .kind import Thresholds
from .kinds import MACHINE_FAULT, UNEXPLAINED_ERROR
from .log_feed import LogFeed
from .merge import with_distinct_ids, without_superseded
from .naming import with_own_id
from .rule import Rule, built_in_rules
from .rules.site import site_rule
from .unexplained.rule import UnexplainedErrors


class Verdict(NamedTuple):
    findings: tuple[Finding, ...]  # all that hold now; one that is left out has cleared
    unsettled: bool  # something looks suspicious, and a few more seconds will tell
    blind_spots: tuple[BlindSpot, ...]  # what a rule could not check
    faults: tuple[RuleFault, ...]  # rules that raised
    investigations: tuple[Investigation, ...]


@dataclass
class _Judged:
    """What the rules of one context have given. It stands until that context has news."""

    findings: list[Finding] = field(default_factory=list[Finding])
    blind_spots: list[BlindSpot] = field(default_factory=list[BlindSpot])
    guard: Guard = field(default_factory=Guard)
    unsettled: bool = False


class _Sampled(NamedTuple):
    machine: Machine
    stopwatch: Stopwatch
    judged: _Judged


class Runner:
    def __init__(self, tuning: Tuning, live: bool) -> None:
        self._live = live
        self._thresholds = Thresholds(tuning.limits)
        self._rules: dict[type[Context], list[Rule]] = {}
        for rule in (*built_in_rules(), *map(site_rule, tuning.site_rules)):
            self._rules.setdefault(rule.on, []).append(rule)
        self.unexplained = UnexplainedErrors(self._thresholds, tuning.silences, live)
        self.logs = LogFeed(self._rules[LogContext], self._thresholds, live, self.unexplained)
        self.casebook = Casebook(self._thresholds, self.unexplained.logged_on)
        self._sampled: dict[str, _Sampled] = {}
        self._pool_stopwatch, self._ads_stopwatch, self._queue_stopwatch = Stopwatch(), Stopwatch(), Stopwatch()
        self._history = CollectorHistory(self._thresholds)
        self._ads, self._queues = _Judged(), _Judged()
        self._queues_judged: object = None

    def judge(self, state: State) -> Verdict:
        """Is called with each new state, whose own `findings` are still those of the state before."""
        of_machines: list[_Judged] = []
        of_pool: list[_Judged] = []
        if state.mode is not Mode.FILES:
            of_machines = self._judge_machines(state)
            of_pool = [self._judge_pool(state), self._judge_queues(state.pool), self._judge_ads(state.pool)]
        of_logs = self._judge_logs(state)
        findings = [*_findings(of_machines), *capped(without_superseded(_findings(of_pool))), *of_logs.findings]
        of_suspects, suspects = self._judge_suspects(state, findings)
        findings = [*of_suspects.findings, *under_their_causes(findings, suspects)]
        parts = [*of_machines, *of_pool, of_logs, of_suspects]
        guard = Guard()
        for other in (self.logs.guard, *(part.guard for part in parts)):
            guard.take_over(other)
        return Verdict(
            tuple(with_own_id(finding, state) for finding in findings),
            any(part.unsettled for part in parts),
            tuple(spot for part in parts for spot in part.blind_spots),
            tuple(guard.faults()),
            tuple(context.investigation for context in suspects),
        )

    def _run(self, contexts: Iterable[Context]) -> _Judged:
        judged = _Judged()
        for context in contexts:
            for rule in self._rules[type(context)]:
                context.findings += judged.guard.run(rule.kinds, context.host, rule.judge, context)
            judged.findings += context.findings
            judged.blind_spots += context.blind_spots
        return judged

    def _judge_machines(self, state: State) -> list[_Judged]:
        self._sampled = {key: self._judge_sample(key, each) for key, each in state.machines.items() if each.time}
        return [sampled.judged for sampled in self._sampled.values()]

    def _judge_sample(self, key: str, machine: Machine) -> _Sampled:
        stopwatch = Stopwatch()
        if last := self._sampled.get(key):
            if last.machine is machine:
                return last
            stopwatch = last.stopwatch
        stopwatch.next_sample(machine.time)
        judged = self._run([MachineContext(machine, self._thresholds, stopwatch)])
        judged.unsettled = stopwatch.suspicious and machine.link.state is LinkState.UP
        return _Sampled(machine, stopwatch, judged)

    def _judge_pool(self, state: State) -> _Judged:
        sampled = (machine for machine in state.machines.values() if machine.time)
        connected = {machine.name: machine for machine in sampled if machine.link.state is LinkState.UP}
        hosts = dict.fromkeys(chain(connected, _hosts_with_news(state.pool)))
        stopwatch = self._pool_stopwatch
        stopwatch.next_sample(state.now)
        judged = self._run(PoolContext(host, state, connected, self._thresholds, stopwatch) for host in hosts)
        judged.unsettled = stopwatch.suspicious
        return judged

    def _judge_queues(self, pool: Pool | None) -> _Judged:
        if pool is None or not pool.loaded:
            return _Judged()
        if pool.queues is not self._queues_judged:
            self._queues_judged = pool.queues
            stopwatch = self._queue_stopwatch
            stopwatch.next_sample(max((queue.time for queue in pool.queues.values()), default=0.0))
            self._queues = self._run(
                QueueContext(pool, each, self._thresholds, stopwatch) for each in pool.queues.values()
            )
        return self._queues

    def _judge_ads(self, pool: Pool | None) -> _Judged:
        if pool is None or not self._history.take_round(pool):
            return self._ads
        daemons: dict[str, list[DaemonAd]] = {host: [] for host in chain(pool.machines, self._history.expired)}
        for ad in pool.daemons.values():
            daemons.setdefault(ad.host, []).append(ad)
        self._ads_stopwatch.next_sample(pool.time)
        judged = self._run(
            AdsContext(host, pool, ads, self._history, self._thresholds, self._ads_stopwatch)
            for host, ads in daemons.items()
        )
        judged.findings = capped(_with_first_start(judged.findings, self._ads.findings))
        self._ads = judged
        return judged

    def _judge_suspects(self, state: State, findings: list[Finding]) -> tuple[_Judged, list[SuspectContext]]:
        guard = Guard()
        contexts = [
            context
            for suspect in self.casebook.suspects(state, findings)
            for context in guard.run((MACHINE_FAULT,), suspect.host, self.casebook.investigate, suspect)
        ]
        judged = self._run(contexts)
        judged.guard.take_over(guard)
        return judged, contexts

    def _judge_logs(self, state: State) -> _Judged:
        judged = _Judged()
        context = LogContext(state, self._live, self._thresholds)
        for rule in self._rules[LogContext]:
            for incident in judged.guard.run(rule.kinds, None, self.logs.reader_of(rule).incidents, context):
                context.findings += judged.guard.run(rule.kinds, incident.host, rule.judge, context, incident)
        explained = with_distinct_ids(with_own_id(each, state) for each in without_superseded(context.findings))
        with_the_rest = judged.guard.run((UNEXPLAINED_ERROR,), None, self.unexplained.account, explained, context)
        judged.findings = with_the_rest or explained
        return judged


def _findings(parts: Iterable[_Judged]) -> list[Finding]:
    return [finding for part in parts for finding in part.findings]


def _hosts_with_news(pool: Pool | None) -> Iterator[str]:
    """Yields the hosts of which the pool says more than their slots' ads, so that a large pool costs little."""
    if pool is None:
        return
    yield pool.asker
    yield from (queue.host for queue in pool.queues.values())
    yield from (host for host, publication in pool.published.items() if publication.findings)
    for host, replies in pool.replies.items():
        if any(asking.reply is Reply.SILENT for asking in replies.values()):
            yield host


def _with_first_start(found: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """A finding that lasts keeps its start, though each round of ads is judged afresh."""
    starts = {finding.id: finding.since for finding in before}
    return [replace(finding, since=starts.get(finding.id, finding.since)) for finding in found]
