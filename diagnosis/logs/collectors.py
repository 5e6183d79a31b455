"""The log side of collector-unreachable."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ...model.text import listed
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..facts.runs.run import read_place
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, brief, cite, daemon_of, times

# Until 8.x every collector also reported to HTCondor's developers, which most firewalls prevented.
_DEVELOPERS = re.compile(r"condor\.cs\.wisc\.edu|UPDATE_COLLECTOR_AD")
_LONGEST_CYCLE = 400.0  # a negotiator asks in every cycle, so a longer silence was a success
_ONE_TRY = 3.0  # a try is logged in several lines, and once for each slot


@dataclass
class _Failures:
    burst: Burst
    gaps: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    collectors: Recent[str, bool] = field(default_factory=lambda: Recent(5))
    why: str = ""
    excerpted: bool = False  # someone picked its lines out, and they are no daemon's first try

    @property
    def overdue(self) -> float:
        """Success is not logged: it shows in that the next failure does not come within this time."""
        return 2 * max(self.gaps, default=0) + 30


class Collectors:
    def __init__(self, limits: Limits, live: bool) -> None:
        self._limits = limits["collector-unreachable"]
        self._live = live
        self._failures: Recent[tuple[str | None, str], _Failures] = Recent(2000)
        self._started: Recent[str | None, float] = Recent(2000)  # by host, when a daemon last did
        self._connects: Recent[tuple[str | None, str], tuple[float, str]] = Recent(2000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        key = (record.host, daemon_of(record) or record.kind.value)
        if says is Says.CONNECT_FAILED:
            self._connects.put(key, (record.time, fields["why"].strip()))
            return
        before = self._failures.get(key)
        # Files keep what was an outage; live, each is a new one. A daemon's first update often fails.
        outage = before is not None and self._lasts(before)
        if says is Says.STARTING_UP:
            self._started.put(record.host, record.time)
            if before and not outage:
                del self._failures[key]
            return
        if _DEVELOPERS.search(record.text):
            return
        if before and (self._live or not outage):
            ends_after = before.overdue if outage else self._limits["log_window"] / 2
            if record.kind is LogKind.NEGOTIATOR and not outage:
                ends_after = min(ends_after, _LONGEST_CYCLE)
            if record.time - before.burst.last > ends_after:
                del self._failures[key]
        burst = Burst(self._limits["log_count"], self._limits["log_window"], self._live)
        failures = self._failures.touch(key, lambda: _Failures(burst))
        if (named := fields.get("collector", "").removeprefix("collector ")) and named != "unknown":
            failures.collectors.put(brief((read_place(named)[1] if "<" in named else None) or named, 80), True)
        connect = self._connects.get(key)
        failures.why = connect[1] if connect and record.time - connect[0] <= 2 else fields.get("why", failures.why)
        is_first_try = abs(record.time - self._started.get(record.host, 0)) <= self._limits["log_span"]
        failures.excerpted = record.excerpt and not is_first_try
        gap = abs(record.time - failures.burst.last) if failures.burst.records else None
        if gap is None or gap > _ONE_TRY:
            failures.burst.add(record)
            if failures.burst.count == 1:
                failures.gaps.clear()
            else:
                failures.gaps.append(gap or 0.0)

    def _lasts(self, failures: _Failures) -> bool:
        if failures.excerpted:
            return True
        return failures.burst.reached and failures.burst.last - failures.burst.since >= self._limits["log_span"]

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        hosts: defaultdict[str | None, dict[str, _Failures]] = defaultdict(dict)
        for (host, name), failures in self._failures.items():
            if self._lasts(failures) and outlook.counts(host, failures.burst.last):
                hosts[host][name] = failures
        for host, daemons in hosts.items():
            yield _finding(host, daemons, outlook)


def _finding(host: str | None, daemons: dict[str, _Failures], outlook: Outlook) -> Finding:
    all_failures = list(daemons.values())
    bursts = [failures.burst for failures in all_failures]
    since, last = min(burst.since for burst in bursts), max(burst.last for burst in bursts)
    count = sum(burst.count for burst in bursts)
    names = sorted({name for failures in all_failures for name in failures.collectors})
    why = next((f" ({failures.why})" for failures in all_failures if failures.why), "")
    failing = any(outlook.age(host, failures.burst.last) <= failures.overdue for failures in all_failures)
    return Finding(
        "collector-unreachable",
        Severity.CRITICAL,
        host,
        "COLLECTOR",
        f"{listed(sorted(daemons))} failed to reach the collector{' ' if names else ''}{listed(names, 3)}{why} "
        f"{times(count, since, last)}. What the collector does not hear from drops out of the pool.",
        "Check that the collector runs, that COLLECTOR_HOST names it, and that no firewall blocks its port.",
        since=since,
        last_seen=last,
        evidence=cite(record for burst in bursts for record in burst.records),
        count=count,
        active=failing or not outlook.live,
        zoned=bursts[0].records[0].zoned,
    )
