"""access-denied: who fails to get in, from where, and for what."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...model.finding import Finding, Severity
from ...model.log import LogRecord
from ...model.text import listed
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, brief, times, writer_of

_METHOD = re.compile(r"Failed to authenticate using (\w+)")


@dataclass
class _Refusals:
    burst: Burst
    seen: dict[str, Recent[str, bool]]  # each field's latest values

    def values(self, name: str) -> list[str]:
        return list(reversed(self.seen.get(name, {})))


class Access:
    def __init__(self, limits: Limits, live: bool) -> None:
        self._limits = limits["access-denied"]
        self._live = live
        self._refusals: Recent[tuple[str | None, str, bool], _Refusals] = Recent(1000)

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        outgoing = says is Says.ACCESS_NOT_GIVEN
        name = writer_of(record)
        burst = Burst(self._limits["count"], self._limits["window"], self._live, once_in_excerpt=True)
        refusals = self._refusals.touch((record.host, name, outgoing), lambda: _Refusals(burst, {}))
        # A client logs one refusal in several lines.
        if not (outgoing and refusals.burst.records and record.time == refusals.burst.last):
            refusals.burst.add(record)
            if refusals.burst.count == 1:
                refusals.seen.clear()
        for field in ("user", "peer", "command", "level"):
            if value := fields.get(field):
                refusals.seen.setdefault(field, Recent(20)).put(brief(value, 80), True)
        if "methods" in fields and not fields.get("why"):
            tried = list(dict.fromkeys(_METHOD.findall(fields["methods"])))
            why = "authentication failed" + (f" with {listed(tried)}" if tried else "")
        else:
            why = fields.get("why", "")
        if why and not why.startswith("cached result"):
            refusals.seen.setdefault("why", Recent(2)).put(brief(why, 200), True)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, name, outgoing), refusals in self._refusals.items():
            burst = refusals.burst
            if burst.reached and outlook.counts(host, burst.last):
                yield Finding(
                    "access-denied",
                    Severity.WARNING,
                    host,
                    name,
                    _summary(name, outgoing, refusals),
                    _remedy(outgoing, refusals),
                    detail="outgoing" if outgoing else "",
                    **burst.facts(),
                )


def _summary(name: str, outgoing: bool, refusals: _Refusals) -> str:
    def part(words: str, field: str, after: str = "") -> str:
        values = refusals.values(field)
        return f"{words}{listed(values, 3)}{after}" if values else ""

    burst = refusals.burst
    if outgoing:
        who = f"{name} was refused" + part(" by ", "peer") + part(" as ", "user")
    else:
        who = f"{name} refused" + (part(" ", "user") or " clients") + part(" from ", "peer")
    wanted = part(" for ", "command") + part(" (", "level", " access)")
    why = f": {'; '.join(reasons)}" if (reasons := refusals.values("why")) else ""
    return f"{who}{wanted}, {times(burst.count, burst.since, burst.last)}{why}."


def _remedy(outgoing: bool, refusals: _Refusals) -> str:
    if outgoing:
        return "The other side's log gives the reason. `condor_ping -verbose` from here shows who we are taken for."
    if levels := refusals.values("level"):
        return (
            f"If they should have access, map them to a user and add it to ALLOW_{levels[0]}; "
            f"`condor_ping -verbose {levels[0]}` from there shows who they are taken for."
        )
    return (
        "Give both sides a method in common (SEC_*_AUTHENTICATION_METHODS) and the client its credential, "
        "such as a token. FS works only on the same machine. `condor_ping -verbose` from there tests it."
    )
