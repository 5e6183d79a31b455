"""slow-dns: name look-ups block a daemon, which does nothing else meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.log import LogRecord
from ...model.text import duration, listed
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, times, writer_of


@dataclass
class _Waits:
    burst: Burst
    longest: float = 0.0
    total: float = 0.0
    names: Recent[str, bool] = field(default_factory=lambda: Recent(4))
    daemons: Recent[str, bool] = field(default_factory=lambda: Recent(20))


class SlowDns:
    def __init__(self, limits: Limits, live: bool) -> None:
        self._limits = limits["slow-dns"]
        self._live = live
        self._hosts: Recent[str | None, _Waits] = Recent(1000)  # a host's daemons share its resolver

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        burst = Burst(self._limits["count"], self._limits["window"], self._live, once_in_excerpt=True)
        waits = self._hosts.touch(record.host, lambda: _Waits(burst))
        waits.burst.add(record)
        if waits.burst.count == 1:
            waits = self._hosts.put(record.host, _Waits(waits.burst))
        seconds = float(fields["seconds"])
        waits.longest, waits.total = max(waits.longest, seconds), waits.total + seconds
        waits.names.put(fields["name"], True)
        waits.daemons.put(writer_of(record), True)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for host, waits in self._hosts.items():
            burst, names = waits.burst, list(reversed(waits.names))
            if not (burst.reached and outlook.counts(host, burst.last)):
                continue
            looked_up = listed(names) if len(names) < waits.names.limit else f"{', '.join(names[:-1])} and others"
            yield Finding(
                "slow-dns",
                Severity.WARNING,
                host,
                host or "DNS",
                f"Looking up {looked_up} blocked {listed(sorted(waits.daemons))} "
                f"{times(burst.count, burst.since, burst.last)}, for up to {duration(waits.longest)} "
                f"and {duration(waits.total)} in all.",
                f"`time getent hosts {names[0]}` there shows it. Remove a dead name server from /etc/resolv.conf, "
                "run a local cache, or put the pool's names in /etc/hosts.",
                **burst.facts(),
            )
