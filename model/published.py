"""The findings that a node publishes in its ads, which anyone can read and anyone who advertises can write."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .finding import Finding, Severity

ATTRIBUTE = "CondortopFindings"
FORMAT_VERSION = 1
MOST_FINDINGS = 40

_UNSAFE = re.compile(r"[^A-Za-z0-9_.@-]")
_HEAD = re.compile(rf"{FORMAT_VERSION},([0-9]{{1,11}})(,blind)?")
_ENTRY = re.compile(r"([a-z][a-z0-9-]{0,39}),(info|warning|critical),([A-Za-z0-9_.@-]{1,100}),([0-9]{1,11})")


class PublishedFinding(NamedTuple):
    kind: str
    severity: Severity
    subject: str
    since: float


class Publication(NamedTuple):
    checked: float  # when the node looked, on its own clock
    findings: tuple[PublishedFinding, ...]
    blind: bool = False  # the node's check could not see the node, so its silence proves nothing


def encode(findings: Iterable[Finding], checked: float, blind: bool = False) -> str:
    """Returns `1,CHECKED[,blind];KIND,SEVERITY,SUBJECT,SINCE;…`, gravest first. It needs no escaping in a ClassAd."""
    active = sorted((each for each in findings if each.active), key=lambda each: -each.severity.rank)
    entries = dict.fromkeys(
        f"{each.kind},{each.severity.value},{_UNSAFE.sub('_', each.subject)[:100] or '_'},{max(0, int(each.since))}"
        for each in active
    )
    head = f"{FORMAT_VERSION},{int(checked)}"
    if blind:
        head += ",blind"
    return ";".join([head, *list(entries)[:MOST_FINDINGS]])


def decode(value: object) -> Publication | None:
    """Reads what `encode` wrote, leaving out malformed entries. Returns None for any other value or version."""
    if not isinstance(value, str):
        return None
    head, *entries = value.split(";", MOST_FINDINGS + 1)
    if not (checked := _HEAD.fullmatch(head)):
        return None
    matches = filter(None, map(_ENTRY.fullmatch, entries[:MOST_FINDINGS]))
    findings = (PublishedFinding(match[1], Severity(match[2]), match[3], float(match[4])) for match in matches)
    return Publication(float(checked[1]), tuple(findings), blind=bool(checked[2]))
