"""collector-unreachable: our own queries, or the daemons' updates, do not get through."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.log import LogKind, LogRecord
from ....model.machine import Machine
from ....model.pool import Outage
from ....model.text import duration, listed
from ...context.logs import LogContext
from ...context.pool import PoolContext
from ...evidence import cite
from ...facts.bounded import Recent
from ...facts.burst import Burst
from ...facts.log_reader import LogReader, ReaderSetup
from ...facts.runs.run import read_place
from ...facts.writers import title_of
from ...kinds import COLLECTOR_UNREACHABLE
from ...messages.message import Fields, Says
from ...phrases import brief, if_known, times
from ...rule import log_rule, rule

# Until 8.x every collector also reported to HTCondor's developers, which most firewalls prevented.
_DEVELOPERS = re.compile(r"condor\.cs\.wisc\.edu|UPDATE_COLLECTOR_AD")
_LONGEST_CYCLE = 400.0  # a negotiator asks in every cycle, so a longer silence was a success
_ONE_TRY = 3.0  # a try is logged in several lines, and once for each slot


@rule(COLLECTOR_UNREACHABLE, on=PoolContext)
def unanswered_queries(context: PoolContext) -> Iterator[Finding]:
    pool, machine = context.pool, context.machine
    asks_for_the_pool = pool is not None and pool.asker == context.name
    if pool and asks_for_the_pool and pool.outage:
        if _has_lasted(context, pool.outage):
            yield _unanswered(context.name, pool.name, pool.outage)
        return
    if machine and (outage := _own_outage(context, machine)) and _has_lasted(context, outage):
        yield _unanswered(machine.name, machine.setting("COLLECTOR_HOST"), outage)
    if pool and asks_for_the_pool:
        for other in pool.other_collectors:
            if other.outage and _has_lasted(context, other.outage):
                yield _one_of_several(_unanswered(pool.asker, other.name, other.outage), other.name, pool.name)


def _own_outage(context: PoolContext, machine: Machine) -> Outage | None:
    """The outage as a watched machine's query for its own ads meets it."""
    contact = machine.collector
    if not contact.error:
        return None
    since = context.stopwatch.since("unreachable", machine.name, at=contact.silent_since or machine.time)
    return Outage(since, machine.time if contact.silent_since else since, contact.failures, contact.error)


def _has_lasted(context: PoolContext, outage: Outage) -> bool:
    thresholds = context.thresholds[COLLECTOR_UNREACHABLE]
    if outage.failures >= thresholds["failures"] or outage.until - outage.since >= thresholds["silence"]:
        return True
    context.stopwatch.suspicious = True
    return False


def _one_of_several(finding: Finding, failing: str, shown: str) -> Finding:
    return replace(
        finding,
        severity=Severity.WARNING,
        subject=failing,
        summary=f"{finding.summary} The pool is shown as {shown} has it.",
        remedy=f"Check that the collector at {failing} runs, then the network. Tools that try it first are slow.",
    )


def _unanswered(host: str, address: str | None, outage: Outage) -> Finding:
    summary = f"{host} has had no answer"
    if outage.failures > 1:
        summary += f" to {outage.failures:,} queries"
    summary += f" from the collector{if_known(' at {}', address)}"
    if outage.until > outage.since:
        summary += f" for {duration(outage.until - outage.since)}"
    return COLLECTOR_UNREACHABLE.finding(
        host,
        "COLLECTOR",
        f"{summary}: {outage.why.rstrip('.')}.",
        "Check that the collector runs, then the network and COLLECTOR_HOST. "
        "Running jobs go on, but no new ones are matched.",
        outage.since,
        outage.until,
        evidence=(Evidence("collector", outage.why, time=outage.until),),
    )


@dataclass
class _FailedUpdates:
    """One daemon's tries to reach the collector."""

    burst: Burst
    gaps: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    why: str = ""
    is_excerpt: bool = False  # someone picked its lines out, and they are no daemon's first try

    @property
    def overdue(self) -> float:
        """Success is not logged. It shows only in that the next failure does not come within this time."""
        return 2 * max(self.gaps, default=0) + 30


class _CutOffHost(NamedTuple):
    host: str | None
    daemons: dict[str, _FailedUpdates]


class _Updates(LogReader[_CutOffHost]):
    hears = (Says.COLLECTOR_FAILED, Says.CONNECT_FAILED, Says.STARTING_UP)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._thresholds = setup.thresholds[COLLECTOR_UNREACHABLE]
        self._failed: Recent[tuple[str | None, str], _FailedUpdates] = Recent(2000)
        self._started: Recent[str | None, float] = Recent(2000)  # by host, when a daemon last did
        self._connects: Recent[tuple[str | None, str], tuple[float, str]] = Recent(2000)  # when and why one failed

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        key = (record.host, title_of(record))
        before = self._failed.get(key)
        if says is Says.CONNECT_FAILED:
            self._connects.put(key, (record.time, fields["why"].strip()))
        elif says is Says.STARTING_UP:
            self._started.put(record.host, record.time)
            if before and not self._is_outage(before):  # a daemon's first update often fails
                del self._failed[key]
        elif not _DEVELOPERS.search(record.text):
            if before and self._is_over(before, record):
                del self._failed[key]
            self._note(key, record, fields)

    def _is_over(self, failed: _FailedUpdates, record: LogRecord) -> bool:
        """True if the record begins a new series. Files keep what was an outage, while live each is a new one."""
        pause = record.time - failed.burst.last
        if self._is_outage(failed):
            return self.setup.live and pause > failed.overdue
        if record.kind is LogKind.NEGOTIATOR and pause > _LONGEST_CYCLE:
            return True
        return pause > self._thresholds["log_window"] / 2

    def _note(self, key: tuple[str | None, str], record: LogRecord, fields: Fields) -> None:
        burst = Burst(self._thresholds["log_count"], self._thresholds["log_window"], self.setup.live)
        failed = self._failed.touch(key, lambda: _FailedUpdates(burst))
        if not failed.burst.is_same_try(record, _ONE_TRY):
            if failed.burst.records:
                failed.gaps.append(abs(record.time - failed.burst.last))
            failed.burst.add(record)
            if failed.burst.count == 1:
                failed.gaps.clear()
        if collector := _collector_in(fields):
            failed.burst.note("collector", collector)
        failed.why = fields.get("why", failed.why)
        if (connect := self._connects.get(key)) and record.time - connect[0] <= 2:
            failed.why = connect[1]
        is_first_try = abs(record.time - self._started.get(record.host, 0)) <= self._thresholds["log_span"]
        failed.is_excerpt = record.excerpt and not is_first_try

    def _is_outage(self, failed: _FailedUpdates) -> bool:
        if failed.is_excerpt:
            return True
        return failed.burst.reached and failed.burst.last - failed.burst.since >= self._thresholds["log_span"]

    def incidents(self, context: LogContext) -> Iterator[_CutOffHost]:
        hosts: defaultdict[str | None, dict[str, _FailedUpdates]] = defaultdict(dict)
        for (host, daemon), failed in self._failed.items():
            if self._is_outage(failed) and context.counts(host, failed.burst.last):
                hosts[host][daemon] = failed
        return (_CutOffHost(host, daemons) for host, daemons in hosts.items())


def _collector_in(fields: Fields) -> str:
    named = fields.get("collector", "").removeprefix("collector ")
    if named == "unknown":
        return ""
    if "<" in named:
        named = read_place(named)[1] or named
    return brief(named, 80)


@log_rule(COLLECTOR_UNREACHABLE, reads=_Updates)
def failed_updates(context: LogContext, cut_off: _CutOffHost) -> Iterator[Finding]:
    host, failures = cut_off.host, list(cut_off.daemons.values())
    bursts = [failed.burst for failed in failures]
    since, last = min(burst.since for burst in bursts), max(burst.last for burst in bursts)
    count = sum(burst.count for burst in bursts)
    collectors = sorted({name for burst in bursts for name in burst.values("collector")[:5]})
    why = next((failed.why for failed in failures if failed.why), "")
    still_fails = any(context.age(host, failed.burst.last) <= failed.overdue for failed in failures)
    yield COLLECTOR_UNREACHABLE.finding(
        host,
        "COLLECTOR",
        f"{listed(sorted(cut_off.daemons))} failed to reach the collector{if_known(' {}', listed(collectors, 3))}"
        f"{if_known(' ({})', why)} {times(count, since, last)}. "
        "What the collector does not hear from drops out of the pool.",
        "Check that the collector runs, that COLLECTOR_HOST names it, and that no firewall blocks its port.",
        since,
        last,
        evidence=cite(record for burst in bursts for record in burst.records),
        count=count,
        active=still_fails or not context.live,
        zoned=bursts[0].records[0].zoned,
    )
