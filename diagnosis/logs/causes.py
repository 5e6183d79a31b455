"""Puts each symptom under its cause."""

from collections.abc import Sequence
from dataclasses import replace

from ...model.finding import Finding
from .jobs.troubles import Trouble
from .runs.run import short_name

NEAR = 120.0  # seconds by which a symptom may lie outside its cause's time
# Symptom: the kinds that cause it, likeliest first.
_CAUSES = {
    "zombie-starter": ("exec-failure",),
    "daemon-crash": ("disk-full",),
    "restart-loop": ("disk-full",),
    "collector-unreachable": ("daemon-crash", "hung-daemon", "restart-loop", "access-denied"),
    "stalled-dag": ("daemon-crash", "disk-full"),
    "black-hole": ("disk-full",),
    "eviction-loop": ("restart-loop",),
    "shadow-exception-loop": ("black-hole", "exec-failure", "transfer-failure", "disk-full"),
    "exec-failure": ("black-hole",),
    "transfer-failure": ("disk-full", "black-hole"),
    "job-disconnected": ("black-hole", "stuck-starter", "zombie-starter", "daemon-crash", "hung-daemon"),
}
_DAEMONS = {
    "collector-unreachable": ("COLLECTOR",),
    "stalled-dag": ("SCHEDD",),
    "eviction-loop": ("STARTD",),
    "job-disconnected": ("STARTD", "SCHEDD", "MASTER"),
}


def link_causes(others: Sequence[Finding], of_jobs: Sequence[tuple[Finding, list[Trouble]]]) -> list[Finding]:
    everything = [(finding, list[Trouble]()) for finding in others] + list(of_jobs)
    by_kind: dict[str, list[tuple[Finding, frozenset[str]]]] = {}
    for finding, troubles in everything:
        by_kind.setdefault(finding.kind, []).append((finding, _jobs(finding, troubles)))
    linked: list[Finding] = []
    for symptom, troubles in everything:
        hosts = {_short(host) for each in troubles for host in (*each.places, each.clock)} | {_short(symptom.host)}
        jobs = _jobs(symptom, troubles)
        causes = (
            cause
            for kind in (() if symptom.caused_by else _CAUSES.get(symptom.kind, ()))
            for cause, its_jobs in by_kind.get(kind, ())
            if (cause.active or not symptom.active) and _explains(cause, symptom, hosts, bool(jobs & its_jobs))
        )
        cause = next(causes, None)
        linked.append(replace(symptom, caused_by=cause.id) if cause else symptom)
    return linked


def _jobs(finding: Finding, troubles: list[Trouble]) -> frozenset[str]:
    return frozenset(filter(None, (finding.job, *(trouble.job for trouble in troubles))))


def _short(host: str | None) -> str | None:
    return host and short_name(host)


def _explains(cause: Finding, symptom: Finding, hosts: set[str | None], same_job: bool) -> bool:
    if cause.kind.endswith(("-failure", "-starter")):
        return same_job
    if cause.since > symptom.last_seen + NEAR or symptom.since > cause.last_seen + NEAR:
        return False
    if cause.kind == "access-denied":
        return cause.host == symptom.host and cause.detail == "outgoing"
    if cause.kind == "black-hole":
        return _short(cause.host) == _short(symptom.host)
    if cause.kind != "disk-full" and cause.subject not in _DAEMONS[symptom.kind]:
        return False
    return cause.subject == "COLLECTOR" or _short(cause.host) in hosts
