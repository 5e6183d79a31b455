"""Makes findings of the jobs' troubles: one for a cluster, and one for many jobs that suffer from one cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from ....model.finding import Finding, Severity
from ....model.intent import Intent
from ....model.job_key import JobKey
from ....model.order import job_order
from ....model.text import counted, duration, listed
from ....model.tuning import Limits
from ....model.verbs import Verb
from ...facts.runs.run import UNKNOWN_JOB, Origin, cluster_key, cluster_of, origin_of
from ..outlook import Outlook, cite
from .troubles import Trouble

_ALWAYS_WARN = ("eviction-loop", "shadow-exception-loop", "credential-failure")
_IDS_IN_A_COMMAND = 12
_DEFAULT_LEASE = 2400.0
_ZONES = 13 * 3600.0


def job_findings(troubles: Iterable[Trouble], outlook: Outlook, limits: Limits) -> Iterator[Finding]:
    many = limits["logs"]["many_jobs"]
    alike: defaultdict[tuple[str, str, Origin, bool], list[Trouble]] = defaultdict(list)
    for trouble in _without_echoes(list(troubles)):
        if _counts(trouble, outlook, limits):
            origin = origin_of(trouble.told_by)
            alike[trouble.kind, trouble.likeness, origin, trouble.over and outlook.live].append(trouble)
    for (*_, over), group in alike.items():
        is_many = len(group) >= many or len(_jobs(group)) >= many
        parts: defaultdict[Hashable, list[Trouble]] = defaultdict(list)
        for trouble in sorted(group, key=lambda each: job_order(each.job)):
            cluster = trouble.clock, trouble.owner, cluster_key(trouble.job, trouble.told_by)
            parts[None if is_many else cluster].append(trouble)
        for part in parts.values():
            yield replace(_finding(part, outlook, is_many), active=not over)


def _without_echoes(troubles: list[Trouble]) -> list[Trouble]:
    """What a starter says of a job that it does not name, another log may say with the name, on another clock."""

    def is_echo(unnamed: Trouble) -> bool:
        return any(
            other.job != UNKNOWN_JOB
            and other.kind in (unnamed.kind, "shadow-exception-loop")
            and other.since - _ZONES <= unnamed.last <= other.last + _ZONES
            for other in troubles
        )

    return [trouble for trouble in troubles if trouble.job != UNKNOWN_JOB or not is_echo(trouble)]


def _counts(trouble: Trouble, outlook: Outlook, limits: Limits) -> bool:
    if not (trouble.ongoing and outlook.live):
        return outlook.counts(trouble.clock, trouble.last)
    lease = (trouble.lease_ends or trouble.since + _DEFAULT_LEASE) - trouble.since
    return limits["job-disconnected"]["grace"] <= outlook.age(trouble.clock, trouble.since) <= lease + 60


def _finding(troubles: list[Trouble], outlook: Outlook, many: bool) -> Finding:
    first = troubles[0]
    named = first.job != UNKNOWN_JOB
    whose = f" of {first.owner}" if first.owner else ""
    summary = f"Job {first.job}{whose} {first.what}" if named else f"A job {first.what}"
    if first.lease_ends and (left := -outlook.age(first.clock, first.lease_ends)) > 0:
        summary += f" {duration(left)} are left."
    if first.later:
        summary += f" It has since {first.later}."
    jobs, unnamed = _jobs(troubles), sum(trouble.unnamed for trouble in troubles)
    if others := len(jobs) - 1 + unnamed:
        summary += f" Likewise {counted(others, 'more job')}: {listed(jobs[1:9], 8, others)}."
    if unnamed:
        summary += f" Only {len(jobs):,} of their ids were kept."
    schedd = outlook.schedd_of(first.told_by)
    held = [trouble for trouble in troubles if trouble.held and trouble.job != UNKNOWN_JOB]
    release = Intent(Verb.RELEASE, jobs=JobKey.all_of(schedd, _jobs(held))) if held and schedd else None
    one_place = len({trouble.host for trouble in troubles}) == 1
    return Finding(
        first.kind,
        Severity.WARNING if many or first.kind in _ALWAYS_WARN else outlook.job_severity,
        first.host if one_place else first.clock,
        first.job if named else first.slot or "STARTER",
        summary,
        first.remedy + _release_advice(held),
        since=min(trouble.since for trouble in troubles),
        last_seen=max(trouble.last for trouble in troubles),
        evidence=cite([*first.records, *(trouble.records[-1] for trouble in troubles[1:4])]),
        job=JobKey(schedd, first.job) if named else None,
        jobs=JobKey.all_of(schedd, jobs) if named else (),
        hosts=tuple(dict.fromkeys(host for each in troubles for host in (*each.places, each.clock) if host)),
        spans=tuple(span for trouble in troubles[:20] for span in trouble.spans),
        intent=release,
        count=sum(trouble.count for trouble in troubles),
        zoned=first.records[0].zoned,
    )


def _jobs(troubles: Iterable[Trouble]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(job for trouble in troubles for job in (trouble.job, *trouble.likewise)))


def _release_advice(held: list[Trouble]) -> str:
    """For the jobs that the logs leave on hold, and no others."""
    jobs = _jobs(held)
    if len(jobs) <= _IDS_IN_A_COMMAND:
        return f" Then `condor_release {' '.join(jobs)}`." if jobs else ""
    clusters, codes = list(dict.fromkeys(map(cluster_of, jobs))), {trouble.hold_code for trouble in held}
    if len(clusters) > _IDS_IN_A_COMMAND or len(codes) > 1 or None in codes:
        return f" Then release the {len(jobs):,} that are still held; `--json` lists the finding's jobs."
    which = f"ClusterId == {clusters[0]}" if len(clusters) == 1 else f"member(ClusterId, {{{', '.join(clusters)}}})"
    return f" Then `condor_release -constraint '{which} && HoldReasonCode == {codes.pop()}'`."
