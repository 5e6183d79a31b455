"""Puts an investigation's results into the finding that heads its incident."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...model.finding import Finding, Severity
from ...model.investigation import Investigation, Outcome, Topic
from ..context.suspect import SuspectContext
from ..kinds import CLOCK_SKEW, MACHINE_FAULT
from ..phrases import sentences
from .suspects import is_harm, same_machine, suspects_of

# A failure of one of these is told with the harm. It is seldom the cause itself, so it makes no finding.
_CLUES = (Topic.REACH, Topic.TRUST, Topic.DISK)
_MOST_TOLD = 2  # machines, in one summary


def under_their_causes(findings: Sequence[Finding], suspects: Sequence[SuspectContext]) -> Sequence[Finding]:
    """Lists each harm under the cause that its investigation found. The merge may still find it a nearer one."""
    causes = {harm: cause for context in suspects for harm, cause in context.causes.items()}
    if not causes:
        return findings
    return [replace(each, caused_by=each.caused_by or causes.get(each.id)) for each in findings]


def with_tests(
    findings: Sequence[Finding], investigations: Mapping[str, Investigation], name_of: Callable[[str], str]
) -> tuple[Finding, ...]:
    """Takes merged findings, in which each symptom follows its cause."""
    if not investigations:
        return tuple(findings)
    of_root: dict[str, list[Investigation]] = {}
    root = None
    for finding in findings:
        if finding.caused_by is None:
            root = finding
        for host in map(name_of, suspects_of(finding)):
            tested = (each for each in investigations.values() if same_machine(each.host, host))
            of_root.setdefault((root or finding).id, []).extend(tested)
    return tuple(_told(each, of_root[each.id]) if of_root.get(each.id) else each for each in findings)


def _told(finding: Finding, investigations: list[Investigation]) -> Finding:
    """The finding lists the tests of one machine: its own, unless another has more to show."""

    def weight(each: Investigation) -> tuple[bool, bool]:
        is_own = same_machine(each.host, finding.host or "")
        if _is_from_a_test(finding):
            return is_own, False
        return each.needs_opening or bool(each.differences), is_own

    suspects = sorted({each.host: each for each in investigations}.values(), key=weight, reverse=True)
    main = suspects[0]
    finding = replace(finding, tests=main.tests, tested=main.host)
    if finding.severity is Severity.INFO or _is_from_a_test(finding):
        return finding
    told: list[str] = []
    for suspect in suspects:
        if clues := "; ".join(_clues(finding, suspect)):
            told.append(f"On {suspect.host}, {clues}.")
    remedies = [test.remedy for test in main.failed if test.topic in _CLUES and is_harm(finding)]
    if main.needs_opening:
        command = f"condortop {shlex.quote(main.host)}"
        if command not in finding.remedy:
            remedies.append(f"HTCondor's tools can tell no more. To test it from inside: {command}")
        finding = replace(finding, opens=main.host)
    summary = sentences(finding.summary, *told[:_MOST_TOLD])
    return replace(finding, summary=summary, remedy=sentences(finding.remedy, *remedies))


def _is_from_a_test(finding: Finding) -> bool:
    return finding.kind in (MACHINE_FAULT.name, CLOCK_SKEW.name)


def _clues(finding: Finding, investigation: Investigation) -> Iterator[str]:
    """A finding that knows its cause needs no error quoted, but a changed setting may still lie behind that cause."""
    told = [test for test in investigation.failed if test.topic in _CLUES]
    if is_harm(finding):
        told += [test for test in investigation.failed if test.topic is Topic.LOGS]
    yield from (test.text for test in told)
    if investigation.differences:
        yield investigation.differences
        return
    for test in investigation.tests:
        if (test.topic, test.outcome) == (Topic.CONFIGURATION, Outcome.DIFFERS):
            yield test.text
