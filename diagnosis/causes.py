"""The ways in which one finding can explain another. The table of kinds says which apply to which."""

from collections.abc import Callable

from ..model.finding import Finding
from .facts.runs.run import short_name

NEAR = 120.0  # seconds by which a symptom may lie outside its cause's time

Relation = Callable[[Finding, Finding], bool]  # the cause, then the symptom


class Cause:
    """A finding of that kind explains the symptom if all the relations hold."""

    def __init__(self, kind: str, *relations: Relation) -> None:
        self.kind = kind
        self._relations = relations

    def explains(self, cause: Finding, symptom: Finding) -> bool:
        if symptom.active and not cause.active:
            return False
        return all(relation(cause, symptom) for relation in self._relations)


def near(cause: Finding, symptom: Finding) -> bool:
    return cause.since <= symptom.last_seen + NEAR and symptom.since <= cause.last_seen + NEAR


def cut_short(cause: Finding, symptom: Finding) -> bool:
    """Each of the runs was under way at one of the daemon's failures, and lost contact right then."""
    failures = cause.spans or ((cause.since, cause.last_seen),)
    return all(
        any(started <= until and since - NEAR <= cut <= until + NEAR for since, until in failures)
        for started, cut in symptom.spans or ((symptom.since, symptom.since),)
    )


def same_host(cause: Finding, symptom: Finding) -> bool:
    return _short(cause.host) == _short(symptom.host)


def on_its_hosts(cause: Finding, symptom: Finding) -> bool:
    return _short(cause.host) in map(_short, (symptom.host, *symptom.hosts))


def same_subject(cause: Finding, symptom: Finding) -> bool:
    return cause.subject == symptom.subject


def same_job(cause: Finding, symptom: Finding) -> bool:
    """One's schedd is often not known, as a node's logs do not tell it."""
    by_id = {job.id: job for job in cause.job_keys}
    return any(job.may_be(by_id.get(job.id)) for job in symptom.job_keys)


def its_parent(cause: Finding, symptom: Finding) -> bool:
    return symptom.parent is not None and (cause.host, cause.pid) == (symptom.host, symptom.parent)


def outgoing(cause: Finding, _symptom: Finding) -> bool:
    """The daemon was refused, rather than refusing."""
    return cause.detail == "outgoing"


def of(*daemons: str) -> Relation:
    return lambda cause, _symptom: cause.subject in daemons


def _short(host: str | None) -> str | None:
    return host and short_name(host)
