"""The rules that judge what the collector and the schedd say."""

from collections.abc import Iterable
from dataclasses import replace

from ...model.finding import Finding
from ...model.machine import LinkState
from ...model.pool import Pool
from ...model.state import Mode, State
from ...model.tuning import Tuning
from ..kinds import DEFAULTS
from ..rescues import jobs_held_for_rescues
from ..stopwatch import Stopwatch
from ..verdict import Verdict
from .advertised import broken_in_pool, broken_on_machines, overloads_in_pool, overloads_on_machines, published
from .flood import capped
from .look import Expiry, PoolLook, Round
from .missing import expired_nodes, note_expiries, unlisted_machines, unlisted_nodes
from .phantom import phantom_jobs
from .stale import stale_ads, stale_claims
from .starters import silent_starters
from .unreachable import unreachable_collectors

RULES = (
    silent_starters,
    phantom_jobs,
    unlisted_machines,
    unreachable_collectors,
    overloads_on_machines,
    broken_on_machines,
)
ROUND_RULES = (stale_ads, expired_nodes, unlisted_nodes, overloads_in_pool, broken_in_pool)


class PoolRules:
    def __init__(self, tuning: Tuning) -> None:
        self._limits = tuning.over(DEFAULTS)
        self._stopwatch, self._round_stopwatch = Stopwatch(), Stopwatch()
        self._judged: Pool = Pool()  # in the last round
        self._had_outage = False
        self._last_outage = (0.0, 0.0)
        self._expired: dict[str, Expiry] = {}
        self._from_ads: list[Finding] = []
        self._published: list[Finding] = []
        self._of_queues: tuple[object, list[Finding]] = (None, [])

    def judge(self, state: State) -> Verdict:
        if state.mode is Mode.FILES:
            return Verdict()
        if state.pool:
            self._judge_round(state.pool)
        machines = [each for each in state.machines.values() if each.time and each.link.state is LinkState.UP]
        self._stopwatch.next_sample(state.now)
        look = PoolLook(machines, state.pool, state.now, self._limits, self._stopwatch)
        findings = [finding for rule in RULES for finding in rule(look)]
        findings += self._judge_queues(state.pool) if state.pool else []
        # Of several accounts of a machine's fault, the one at first hand is kept.
        for account in (self._from_ads, stale_claims(look)):
            told = {(each.kind, each.host) for each in findings}
            findings += [each for each in account if not _is_told(each, told)]
        seen = {machine.name for machine in machines if machine.complete}
        # What we saw on a machine before its link was lost outweighs what it published earlier still.
        until = {machine.name: machine.time for machine in state.machines.values() if machine.complete}
        news = (each for each in self._published if each.last_seen > until.get(each.host or "", 0))
        findings += [each for each in news if each.host not in seen]
        unique = {each.id: each for each in reversed(findings)}
        return Verdict(tuple(capped(list(unique.values())[::-1])), self._stopwatch.suspicious, tuple(look.blind_spots))

    def _judge_queues(self, pool: Pool) -> list[Finding]:
        if not pool.loaded:
            return []
        if pool.queues is not self._of_queues[0]:
            from .unmatchable import unmatchable_jobs  # an execute node has no use for it

            self._of_queues = (pool.queues, [*unmatchable_jobs(pool, self._limits), *jobs_held_for_rescues(pool)])
        return self._of_queues[1]

    def _judge_round(self, pool: Pool) -> None:
        self._had_outage |= pool.outage is not None
        if not pool.loaded or pool.daemons is self._judged.daemons:
            return
        if self._had_outage and self._judged.time:
            self._last_outage = (self._judged.time, pool.time)
        self._expired = note_expiries(self._judged, pool, self._expired, self._limits)
        self._round_stopwatch.next_sample(pool.time)
        ads = Round(pool, self._limits, self._round_stopwatch, self._last_outage, self._expired)
        self._from_ads = capped(_continued((found for rule in ROUND_RULES for found in rule(ads)), self._from_ads))
        self._published = capped(_continued(published(pool), self._published))
        self._judged, self._had_outage = pool, False


def _continued(found: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """A finding that lasts keeps its start, though each round, and each run of a node's check, begins afresh."""
    since = {each.id: each.since for each in before}
    return [replace(each, since=since[each.id]) if each.id in since else each for each in found]


def _is_told(finding: Finding, told: set[tuple[str, str | None]]) -> bool:
    """A machine has one finding of each kind, but for overloads, which the id tells apart."""
    return finding.kind != "overloaded-daemon" and (finding.kind, finding.host) in told
