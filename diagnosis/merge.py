"""One incident is one finding, however many rules saw it; a symptom stands after its cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..model.finding import Finding
from ..model.job_key import JobKey
from ..model.tuning import Silence
from .kinds import KINDS

MAX_EVIDENCE = 12


def merge(findings: Iterable[Finding], silences: Sequence[Silence] = ()) -> tuple[Finding, ...]:
    """Of two accounts of an incident the graver is kept, or else the earlier in `findings`."""
    by_id: dict[str, Finding] = {}
    for finding in findings:
        if not any(
            silence.matches(finding.kind, finding.host, finding.subject, finding.detail) for silence in silences
        ):
            other = by_id.get(finding.id)
            if other and finding.is_about_a_job and finding.job and not finding.job.may_be(other.job):
                finding = replace(finding, detail=f"{finding.detail}:{finding.job.schedd}".removeprefix(":"))
                other = by_id.get(finding.id)
            by_id[finding.id] = _combine(other, finding) if other else finding
    return tuple(_ordered({each.id: each for each in link_causes(list(by_id.values()))}))


def link_causes(findings: Sequence[Finding]) -> Iterator[Finding]:
    by_kind: dict[str, list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault(finding.kind, []).append(finding)
    for symptom in findings:
        possible = KINDS[symptom.kind].causes if symptom.kind in KINDS else ()
        found = (each for cause in possible for each in by_kind.get(cause.kind, ()) if cause.explains(each, symptom))
        cause = next(found, None)
        yield replace(symptom, caused_by=cause.id) if cause else symptom


def _weight(finding: Finding) -> tuple[bool, int]:
    return finding.active, finding.severity.rank


def _combine(first: Finding, second: Finding) -> Finding:
    kept, other = (second, first) if _weight(second) > _weight(first) else (first, second)
    if (kept.active and not other.active) or (kept.pid and other.pid and kept.pid != other.pid):
        return kept  # the other is an earlier incident in the same place
    return replace(
        kept,
        since=min(kept.since, other.since),
        last_seen=max(kept.last_seen, other.last_seen),
        count=max(kept.count, other.count),
        evidence=tuple(dict.fromkeys(kept.evidence + other.evidence))[: max(MAX_EVIDENCE, len(kept.evidence))],
        job=_better_known(kept.job, other.job),
        pid=kept.pid or other.pid,
        parent=kept.parent or other.parent,
        intent=kept.intent or other.intent,
    )


def _better_known(job: JobKey | None, other: JobKey | None) -> JobKey | None:
    """A node's log has only the id, where its slot's ad also has the schedd."""
    if job is None or (job.schedd is None and job.may_be(other)):
        return other
    return job


def _ordered(by_id: dict[str, Finding]) -> Iterator[Finding]:
    symptoms: dict[str | None, list[Finding]] = {}
    for finding in by_id.values():
        if finding.caused_by and not _has_cause(finding, by_id):
            finding = replace(finding, caused_by=None)
        symptoms.setdefault(finding.caused_by, []).append(finding)

    def gravest(finding: Finding) -> tuple[bool, int]:
        return max([_weight(finding), *map(gravest, symptoms.get(finding.id, ()))])

    def precedence(finding: Finding) -> tuple[tuple[bool, int], bool]:
        if finding.is_master_down and finding.caused_by is None:
            return max(gravest(each) for each in symptoms[None] if each.host == finding.host), True
        return gravest(finding), False

    def under(cause: str | None) -> Iterator[Finding]:
        by_age = sorted(symptoms.get(cause, ()), key=lambda finding: (finding.rank, finding.since, finding.id))
        for finding in sorted(by_age, key=precedence, reverse=True):
            yield finding
            yield from under(finding.id)

    return under(None)


def _has_cause(finding: Finding, by_id: dict[str, Finding]) -> bool:
    """False when the cause has cleared or is silenced, or when rules name each other in a circle."""
    seen = {finding.id}
    cause = by_id.get(finding.caused_by or "")
    if cause is None:
        return False
    while cause and cause.id not in seen:
        seen.add(cause.id)
        cause = by_id.get(cause.caused_by or "")
    return cause is None
