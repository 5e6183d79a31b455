"""Adds to a job's story the findings that bear on it, and what was found on the machines that it waits for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...model.finding import Finding, Severity
from ...model.flow import Stage
from ...model.investigation import Investigation, Outcome
from ...model.job_key import JobKey
from ...model.story import Story

_MOST_INCIDENTS = 2
_BEFORE_A_RUN = (Stage.CLAIM, Stage.START, Stage.INPUT, Stage.JOIN)


class Suspicion(NamedTuple):
    """Where to look for what holds a job up. It is empty if the job does well, or waits for a limit that was chosen."""

    hosts: tuple[str, ...] = ()  # execute machines
    daemons: tuple[str, ...] = ()  # such as NEGOTIATOR, wherever it runs
    lacks_machines: bool = False  # a machine that has left the pool may be the one that suits the job
    is_policy: bool = False  # the machines refuse the job, which may well be meant

    def __bool__(self) -> bool:
        return bool(self.hosts or self.daemons or self.lacks_machines)


def with_incidents(
    story: Story, suspicion: Suspicion, findings: Sequence[Finding], investigations: Sequence[Investigation]
) -> Story:
    """A test that failed or a finding knows the cause better than the job's own records, so its remedy wins."""
    sentences: list[str] = []
    remedies: list[str] = []
    for investigation in investigations:
        for test in investigation.failed:
            sentences.append(f"A test of {investigation.host} failed: {test.text.rstrip('.')}.")
            remedies.append(test.remedy)
        for test in investigation.tests:
            if suspicion.is_policy and test.outcome is Outcome.DIFFERS and test.remedy:
                sentences.append(f"On {investigation.host}, {test.text}.")
                remedies.append(test.remedy)
    for root, is_named in _roots(story.job, suspicion, findings)[:_MOST_INCIDENTS]:
        if any(test.text in root.summary for each in investigations for test in each.failed):
            continue
        opening = "It is caught in an incident" if is_named else "An incident may be what holds it up"
        sentences.append(f"{opening} ({root.kind} on {root.host or 'the pool'}): {root.summary}")
        remedies.append(root.remedy)
    return replace(
        story,
        verdict=(*story.verdict, *sentences),
        remedy=next(filter(None, remedies), story.remedy),
        investigations=tuple(investigations),
    )


def _roots(job: JobKey, suspicion: Suspicion, findings: Sequence[Finding]) -> list[tuple[Finding, bool]]:
    """Returns the cause of each finding that bears on the job, and whether one of them names the job."""
    by_id = {each.id: each for each in findings}
    roots: dict[str, bool] = {}
    for finding in findings:
        if not finding.active or finding.severity is Severity.INFO:
            continue
        is_named = _stops_the_job(finding, job)
        if not (is_named or _is_suspected(finding, suspicion)):
            continue
        root = _root_of(finding, by_id)
        if root.stage is not Stage.MATCH:  # that one is drawn from the reason which the story gives already
            roots[root.id] = roots.get(root.id, False) or is_named
    return [(by_id[each], roots[each]) for each in sorted(roots, key=lambda each: not roots[each])]


def _root_of(finding: Finding, by_id: dict[str, Finding]) -> Finding:
    for _ in by_id:  # no chain is longer, unless it is a circle
        if finding.caused_by not in by_id:
            break
        finding = by_id[finding.caused_by]
    return finding


def _stops_the_job(finding: Finding, job: JobKey) -> bool:
    is_harm = finding.stage is not None or finding.severity is Severity.CRITICAL
    return is_harm and any(job.may_be(each) for each in finding.job_keys)


def _is_suspected(finding: Finding, suspicion: Suspicion) -> bool:
    if finding.subject in suspicion.daemons:
        return True
    if suspicion.lacks_machines and finding.stage is Stage.JOIN:
        return True
    if finding.host not in suspicion.hosts:
        return False
    if finding.stage is not None:
        return finding.stage in _BEFORE_A_RUN
    return finding.severity is Severity.CRITICAL and not finding.job_keys
