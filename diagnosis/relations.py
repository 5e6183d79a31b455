"""How two findings can be related. A kind uses these to say what causes it, and what supersedes it."""

from collections.abc import Callable

from ..model.finding import Evidence, Finding
from .facts.runs.run import short_name

NEAR = 120.0  # seconds by which a symptom may lie outside its cause's time
_AT_ONCE = 5.0
REASON_FOR_REFUSALS = "reason"  # the detail of an access-denied that tells why, where the others only tell who

Relation = Callable[[Finding, Finding], bool]  # takes the cause, then the symptom


def near(cause: Finding, symptom: Finding) -> bool:
    return cause.since <= symptom.last_seen + NEAR and symptom.since <= cause.last_seen + NEAR


def cut_short(cause: Finding, symptom: Finding) -> bool:
    """True if each of the runs was under way at one of the daemon's failures, and lost contact right then."""
    failures = cause.spans or ((cause.since, cause.last_seen),)
    runs = symptom.spans or ((symptom.since, symptom.since),)
    return all(
        any(started <= until and since - NEAR <= cut <= until + NEAR for since, until in failures)
        for started, cut in runs
    )


def same_host(cause: Finding, symptom: Finding) -> bool:
    return _short(cause.host) == _short(symptom.host)


def may_be_same_host(one: Finding, other: Finding) -> bool:
    """True unless they are known to be on different hosts. A pasted log names no host."""
    if one.host is None or other.host is None:
        return True
    return same_host(one, other)


def on_its_hosts(cause: Finding, symptom: Finding) -> bool:
    return _short(cause.host) in map(_short, (symptom.host, *symptom.hosts))


def same_subject(cause: Finding, symptom: Finding) -> bool:
    return cause.subject == symptom.subject


def earlier_there(cause: Finding, symptom: Finding) -> bool:
    return cause.since < symptom.since and same_host(cause, symptom) and same_subject(cause, symptom)


def in_one_blow(cause: Finding, symptom: Finding) -> bool:
    """True if both began at once on one host. Any of them may then head the others, so the first by name does."""
    return cause.id < symptom.id and same_host(cause, symptom) and abs(cause.since - symptom.since) <= _AT_ONCE


def same_place(one: Finding, other: Finding) -> bool:
    """True if both are about one slot, daemon or process."""
    is_same_process = one.pid is not None and one.pid == other.pid
    return may_be_same_host(one, other) and (is_same_process or same_subject(one, other))


def same_job(cause: Finding, symptom: Finding) -> bool:
    """True if they may share a job. A node's logs do not tell a job's schedd, so an equal id is often all there is."""
    by_id = {job.id: job for job in cause.job_keys}
    return any(job.may_be(by_id.get(job.id)) for job in symptom.job_keys)


def its_parent(cause: Finding, symptom: Finding) -> bool:
    return symptom.parent is not None and (cause.host, cause.pid) == (symptom.host, symptom.parent)


def outgoing(cause: Finding, _symptom: Finding) -> bool:
    """True if the daemon was refused, and not the one that refused."""
    return cause.detail == "outgoing"


def tells_of_the_refusal(cause: Finding, symptom: Finding) -> bool:
    return _tells_why(cause, symptom) or _was_refused_there(cause, symptom)


def _tells_why(cause: Finding, symptom: Finding) -> bool:
    """True if the cause gives the reason for the refusals that the symptom counts."""
    if cause.detail != REASON_FOR_REFUSALS or symptom.detail == REASON_FOR_REFUSALS:
        return False
    return near(cause, symptom) and same_host(cause, symptom)


def shares_a_line(cause: Finding, symptom: Finding) -> bool:
    lines = {(each.host, each.source, each.offset) for each in cause.evidence if each.offset is not None}
    return any((each.host, each.source, each.offset) in lines for each in symptom.evidence)


def _was_refused_there(cause: Finding, symptom: Finding) -> bool:
    """True if the cause is the client's side of a refusal, and the symptom the server's."""
    return outgoing(cause, symptom) and not outgoing(symptom, cause) and near(cause, symptom)


def logged_just_before(cause: Finding, symptom: Finding) -> bool:
    """True if one process wrote the symptom's line right after the cause's, the first time and the last."""
    if cause.count != symptom.count:
        return False
    causes, symptoms = _first_and_last(cause), _first_and_last(symptom)
    return bool(causes) and len(causes) == len(symptoms) and all(map(_is_just_before, causes, symptoms))


def of(*daemons: str) -> Relation:
    """Makes the relation that holds when the cause is about one of those daemons."""
    return lambda cause, _symptom: cause.subject in daemons


def _first_and_last(finding: Finding) -> tuple[Evidence, ...]:
    """An unexplained error cites its first and its last line at the end, after the lines that led up to it."""
    return finding.evidence[-min(finding.count, 2) :]


def _is_just_before(earlier: Evidence, later: Evidence) -> bool:
    if (earlier.host, earlier.source, earlier.pid) != (later.host, later.source, later.pid):
        return False
    if earlier.offset is None or later.offset is None or earlier.time is None or later.time is None:
        return False
    return earlier.offset < later.offset and 0 <= later.time - earlier.time <= 1


def _short(host: str | None) -> str | None:
    if host is None:
        return None
    return short_name(host)
