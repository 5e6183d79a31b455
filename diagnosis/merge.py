"""One incident is one finding, however many rules saw it, and a symptom stands after its cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..model.finding import Finding, Severity
from ..model.job_key import JobKey
from ..model.state import Mode, State
from ..model.tuning import Silence
from .incidents import link_by_place
from .kind import Link
from .kinds import STAGE_FAILURE
from .naming import with_detail
from .relations import same_job
from .rule import built_in_kinds

MAX_EVIDENCE = 12


def merge(
    findings: Iterable[Finding], silences: Sequence[Silence] = (), state: State | None = None
) -> tuple[Finding, ...]:
    """Keeps the graver of two accounts of one incident, or else the earlier in `findings`."""
    by_id: dict[str, Finding] = {}
    for finding in findings:
        if any(silence.matches(finding.kind, finding.host, finding.subject, finding.detail) for silence in silences):
            continue
        if finding.id in by_id:
            finding = _kept_apart(finding, by_id[finding.id])
        if other := by_id.get(finding.id):
            finding = _combine(other, finding)
        by_id[finding.id] = finding
    linked = link_by_place(list(link_causes(_without_told_stages(list(by_id.values())))), state or State(Mode.FILES))
    return tuple(_ordered({each.id: each for each in linked}))


def _without_told_stages(findings: list[Finding]) -> list[Finding]:
    """Drops a failing stage whose victims another source, or the warnings about the jobs themselves, have all named."""
    stages = [each for each in findings if each.kind == STAGE_FAILURE.name and each.jobs]
    if not stages:
        return findings
    harms = [each for each in findings if each.stage and each.severity is not Severity.INFO]
    heirs: dict[str, str] = {}
    for stage in stages:
        tellers = [each for each in harms if _tells_more(each, stage)]
        told = {job.id for each in tellers for job in each.job_keys}
        if told.issuperset(job.id for job in stage.jobs):
            heirs[stage.id] = tellers[0].id
    kept = (each for each in findings if each.id not in heirs)
    return [replace(each, caused_by=heirs[each.caused_by]) if each.caused_by in heirs else each for each in kept]


def _tells_more(harm: Finding, stage: Finding) -> bool:
    if harm.is_second_hand or harm is stage or (stage.active and not harm.active) or not same_job(harm, stage):
        return False
    if stage.is_second_hand:
        return True
    return harm.kind != stage.kind and harm.host == stage.host and harm.stage is stage.stage


def without_superseded(findings: Sequence[Finding]) -> list[Finding]:
    """Drops each second-hand finding whose kind says that a first-hand one has told the same."""
    kinds = built_in_kinds()
    first_hand = _by_kind(finding for finding in findings if not finding.is_second_hand)

    def is_superseded(finding: Finding) -> bool:
        if not finding.is_second_hand or finding.kind not in kinds:
            return False
        return _first_linked(kinds[finding.kind].superseded_by, first_hand, finding) is not None

    return [finding for finding in findings if not is_superseded(finding)]


def with_distinct_ids(findings: Iterable[Finding]) -> list[Finding]:
    """Keeps findings of one id apart: two submit hosts may each have a job 12.0 that fails on the same machine."""
    by_id: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda each: not each.active):
        while finding.id in by_id:
            finding = replace(finding, detail=finding.detail + "+")
        by_id[finding.id] = finding
    return list(by_id.values())


def _by_kind(findings: Iterable[Finding]) -> Mapping[str, list[Finding]]:
    by_kind: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    return by_kind


def _first_linked(links: Iterable[Link], by_kind: Mapping[str, list[Finding]], finding: Finding) -> Finding | None:
    for link in links:
        for other in by_kind.get(link.kind.name, ()):
            if link.holds(other, finding):
                return other
    return None


def link_causes(findings: Sequence[Finding]) -> Iterator[Finding]:
    kinds, by_kind = built_in_kinds(), _by_kind(findings)
    for symptom in findings:
        if symptom.kind in kinds and (cause := _first_linked(kinds[symptom.kind].causes, by_kind, symptom)):
            symptom = replace(symptom, caused_by=cause.id)
        yield symptom


def _kept_apart(finding: Finding, namesake: Finding) -> Finding:
    """Gives the finding an id of its own if it is about another schedd's job of the same id."""
    if finding.job and finding.is_about_a_job and not finding.job.may_be(namesake.job):
        return with_detail(finding, str(finding.job.schedd))
    return finding


def _weight(finding: Finding) -> tuple[bool, int]:
    return finding.active, finding.severity.rank


def _combine(first: Finding, second: Finding) -> Finding:
    kept, other = first, second
    if _weight(second) > _weight(first):
        kept, other = second, first
    if _is_another_incident(other, kept):
        return kept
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


def _is_another_incident(other: Finding, kept: Finding) -> bool:
    """True if `other` is an earlier incident in the same place."""
    if kept.active and not other.active:
        return True
    return bool(kept.pid and other.pid and kept.pid != other.pid)


def _better_known(job: JobKey | None, other: JobKey | None) -> JobKey | None:
    """A node's log has only the id, where its slot's ad also has the schedd."""
    if job is None or (job.schedd is None and job.may_be(other)):
        return other
    return job


def _ordered(by_id: dict[str, Finding]) -> Iterator[Finding]:
    """Yields the gravest incident first, and each symptom after its cause."""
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
    """False when the cause has cleared or is silenced, or when findings name each other in a circle."""
    seen = {finding.id}
    while finding.caused_by is not None:
        cause = by_id.get(finding.caused_by)
        if cause is None:
            return len(seen) > 1
        if cause.id in seen:
            return False
        seen.add(cause.id)
        finding = cause
    return True
