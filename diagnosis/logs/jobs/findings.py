"""Makes findings of the jobs' troubles: one for a cluster, and one for many jobs that suffer from one cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....model.finding import Finding, Severity
from ....model.text import counted, duration
from ....model.tuning import Limits
from ..outlook import Outlook, cite, listed
from ..runs.run import UNKNOWN_JOB, cluster_of, job_order
from .troubles import Trouble

_LOOPS = ("eviction-loop", "shadow-exception-loop")
_DEFAULT_LEASE = 2400.0
_ZONES = 13 * 3600.0


def job_findings(
    troubles: Iterable[Trouble], outlook: Outlook, limits: Limits
) -> Iterator[tuple[Finding, list[Trouble]]]:
    many = limits["logs"]["many_jobs"]
    alike: defaultdict[tuple[str, str, bool], list[Trouble]] = defaultdict(list)
    for trouble in _without_echoes(list(troubles)):
        if _counts(trouble, outlook, limits):
            alike[trouble.kind, trouble.likeness, trouble.over and outlook.live].append(trouble)
    for (_, _, over), group in alike.items():
        parts: defaultdict[tuple[str | None, str], list[Trouble]] = defaultdict(list)
        for trouble in sorted(group, key=lambda each: job_order(each.job)):
            parts[(None, "") if len(group) >= many else (trouble.clock, cluster_of(trouble.job))].append(trouble)
        for part in parts.values():
            yield replace(_finding(part, outlook, len(part) >= many), active=not over), part


def _without_echoes(troubles: list[Trouble]) -> list[Trouble]:
    """What a starter says of a job that it does not name, another log may say with the name, on another clock."""

    def is_echo(unnamed: Trouble) -> bool:
        return any(
            other.job != UNKNOWN_JOB
            and other.kind in (unnamed.kind, "shadow-exception-loop")
            and other.since - _ZONES <= unnamed.last <= other.last + _ZONES
            for other in troubles
        )

    return [trouble for trouble in troubles if trouble.job != UNKNOWN_JOB or not is_echo(trouble)]


def _counts(trouble: Trouble, outlook: Outlook, limits: Limits) -> bool:
    if not (trouble.ongoing and outlook.live):
        return outlook.counts(trouble.clock, trouble.last)
    lease = (trouble.lease_ends or trouble.since + _DEFAULT_LEASE) - trouble.since
    return limits["job-disconnected"]["grace"] <= outlook.age(trouble.clock, trouble.since) <= lease + 60


def _finding(troubles: list[Trouble], outlook: Outlook, many: bool) -> Finding:
    first = troubles[0]
    named = first.job != UNKNOWN_JOB
    summary = f"Job {first.job} {first.what}" if named else f"A job {first.what}"
    if first.lease_ends and (left := -outlook.age(first.clock, first.lease_ends)) > 0:
        summary += f" {duration(left)} are left."
    if others := [trouble.job for trouble in troubles[1:]]:
        summary += f" Likewise {counted(len(others), 'more job')}: {listed(others, 8)}."
    one_place = len({trouble.host for trouble in troubles}) == 1
    return Finding(
        first.kind,
        Severity.WARNING if many or first.kind in _LOOPS else outlook.job_severity,
        first.host if one_place else first.clock,
        first.job if named else first.slot or "STARTER",
        summary,
        first.remedy,
        since=min(trouble.since for trouble in troubles),
        last_seen=max(trouble.last for trouble in troubles),
        evidence=cite([*first.records, *(trouble.records[-1] for trouble in troubles[1:4])]),
        job=first.job if named else None,
        count=sum(trouble.count for trouble in troubles),
        zoned=first.records[0].zoned,
    )
