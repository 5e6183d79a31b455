"""Which findings make a machine a suspect."""

import re
from collections.abc import Iterable

from ...model.finding import Finding, Severity
from ...model.flow import Stage
from ...model.names import short_host
from .. import kinds

# These tell of harm, and not of its cause. So does any finding about a stage.
_HARM = (
    kinds.BLACK_HOLE,
    kinds.MISSING_NODE,
    kinds.STALE_SLOT,
    kinds.SHADOW_EXCEPTION_LOOP,
    kinds.TRANSFER_FAILURE,
    kinds.EXEC_FAILURE,
    kinds.JOB_HELD,
    kinds.JOB_DISCONNECTED,
    kinds.EVICTION_LOOP,
)
# These name what failed, and a test may tell why.
_FAILURES = (
    kinds.ACCESS_DENIED,
    kinds.COLLECTOR_UNREACHABLE,
    kinds.DAEMON_CRASH,
    kinds.DAEMON_DOWN,
    kinds.RESTART_LOOP,
    kinds.DISK_FULL,
    kinds.CLOCK_SKEW,
    kinds.DUPLICATE_NAME,
    kinds.MACHINE_FAULT,
    kinds.BROKEN_SLOT,
)
_HARM_NAMES = frozenset(kind.name for kind in _HARM)
_ACCESS_NAMES = frozenset(
    kind.name for kind in (kinds.ACCESS_DENIED, kinds.COLLECTOR_UNREACHABLE, kinds.MISSING_NODE, kinds.STALE_SLOT)
)
_NAMES = _HARM_NAMES | {kind.name for kind in _FAILURES}
# A single job's failure is only a note. With one of these errors it may be its machine's fault all the same.
_SYSTEM_ERROR = re.compile(r"No space left|Read-only file|Permission denied|Input/output error|Stale file handle")
_IP_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w.])")
_MOST_OF_ONE_FINDING = 3


def is_harm(finding: Finding) -> bool:
    return finding.stage is not None or finding.kind in _HARM_NAMES


def is_about_access(finding: Finding) -> bool:
    """True for a finding that a refused token, key or clock can explain."""
    return finding.kind in _ACCESS_NAMES or finding.stage in (Stage.JOIN, Stage.CLAIM)


def may_be_switched_off(finding: Finding) -> bool:
    """True for the note that a machine has no slots. Only a test tells whether it is meant to be away."""
    return finding.kind == kinds.MISSING_NODE.name and finding.severity is Severity.INFO


def cites(finding: Finding, words: re.Pattern[str]) -> bool:
    return any(words.search(evidence.text) for evidence in finding.evidence)


def suspects_of(finding: Finding) -> list[str]:
    """Returns the names or addresses of the machines that the finding gives reason to test."""
    if not finding.active or not (finding.stage or finding.kind in _NAMES):
        return []
    if finding.kind == kinds.JOB_HELD.name and not cites(finding, _SYSTEM_ERROR):
        return []  # a policy's hold says nothing against any machine
    if finding.severity is Severity.INFO:
        if is_harm(finding) and cites(finding, _SYSTEM_ERROR):
            return _some(finding.hosts or [finding.host])
        return _some([finding.host]) if may_be_switched_off(finding) else []
    return _some([finding.host, *finding.hosts, *refused_addresses(finding)])


def refused_addresses(finding: Finding) -> list[str]:
    """Returns the addresses that a collector has turned away: each may be a node that tries to join."""
    if finding.kind != kinds.ACCESS_DENIED.name or finding.subject != "COLLECTOR":
        return []
    return [found[0] for each in finding.evidence if (found := _IP_ADDRESS.search(each.text))]


def same_machine(one: str, other: str) -> bool:
    """A log may have the short name where an ad has the full one."""
    one, other = one.lower(), other.lower()
    return one in (other, short_host(other)) or other == short_host(one)


def _some(hosts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, hosts)))[:_MOST_OF_ONE_FINDING]
