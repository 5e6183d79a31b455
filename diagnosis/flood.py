"""Keeps a flood of findings readable."""

from collections.abc import Sequence

from ..model.finding import Evidence, Finding

MOST_OF_A_KIND = 100
_REST = "rest"


def capped(findings: Sequence[Finding]) -> list[Finding]:
    """When a switch fails, a thousand machines go stale. Past a hundred of a kind, one finding counts the rest."""
    if len(findings) <= MOST_OF_A_KIND:
        return list(findings)
    by_kind: dict[str, list[Finding]] = {}
    for each in sorted(findings, key=lambda each: (each.detail == _REST, -each.severity.rank, each.id)):
        by_kind.setdefault(each.kind, []).append(each)
    kept: list[Finding] = []
    for kind, group in by_kind.items():
        rest = group[MOST_OF_A_KIND:]
        if len(rest) > 1:
            rest = [_summed(kind, rest)]
        kept += group[:MOST_OF_A_KIND] + rest
    return kept


def _summed(kind: str, rest: Sequence[Finding]) -> Finding:
    count = sum(each.count if each.detail == _REST else 1 for each in rest)
    return Finding(
        kind=kind,
        severity=max((each.severity for each in rest), key=lambda severity: severity.rank),
        host=None,
        subject="pool",
        summary=f"{count:,} more cases of {kind}, beside the {MOST_OF_A_KIND} that are listed.",
        remedy="So many at once have a common cause: look for it first. --constraint narrows the pool.",
        since=min(each.since for each in rest),
        last_seen=max(each.last_seen for each in rest),
        evidence=tuple(Evidence("collector", each.summary, host=each.host) for each in rest[:10]),
        count=count,
        detail=_REST,
    )
