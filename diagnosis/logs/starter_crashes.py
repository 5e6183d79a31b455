"""black-hole from a StartLog alone: the starter of one job after another crashes as soon as it has begun."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.log import LogRecord
from ...model.order import job_order
from ...model.text import listed
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..facts.runs.run import Run, Witness
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, times


@dataclass
class _Crashes:
    burst: Burst
    signal: str = ""
    victims: Recent[str, float] = field(default_factory=lambda: Recent(100))  # when each one's run began


class StarterCrashes:
    def __init__(self, limits: Limits, live: bool, under_way: Callable[[], Iterable[Run]]) -> None:
        self._limits = limits["black-hole"]
        self._live = live
        self._under_way = under_way
        self._hosts: Recent[str | None, _Crashes] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        """The line names no slot, so the victim is taken to be the job that began last."""
        burst = Burst(self._limits["count"], self._limits["window"], self._live)
        crashes = self._hosts.touch(record.host, lambda: _Crashes(burst))
        young = [
            run
            for run in self._under_way()
            if run.witness is Witness.STARTD
            and run.seen_on == record.host
            and 0 <= record.time - run.records[0].time <= self._limits["at_once"]
            and crashes.victims.get(run.job) != run.records[0].time
        ]
        if young:
            crashes.burst.add(record)
            if crashes.burst.count == 1:
                crashes.victims.clear()
            victim = max(young, key=lambda run: run.records[0].time)
            crashes.victims.put(victim.job, victim.records[0].time)
            crashes.signal = fields["signal"]

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for host, crashes in self._hosts.items():
            burst, jobs = crashes.burst, sorted(crashes.victims, key=job_order)
            if burst.reached and len(jobs) >= self._limits["count"] and outlook.counts(host, burst.last):
                victims = f"Its last {len(jobs)} victims" if len(jobs) == crashes.victims.limit else "Victims"
                yield Finding(
                    "black-hole",
                    Severity.CRITICAL,
                    host,
                    host or "STARTD",
                    f"{host or 'This machine'} loses jobs as they start: the starter died of signal {crashes.signal}, "
                    f"{times(burst.count, burst.since, burst.last)}. {victims}: {listed(jobs, 8)}.",
                    f"Take it out of service (`condor_drain {host or 'HOST'}`). "
                    "The stack dump at the end of each StarterLog shows where the starter crashed.",
                    **burst.facts(),
                )
