"""Makes findings of the jobs' troubles: one for a cluster, and one for many jobs that suffer from one cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from .....model.finding import Finding
from .....model.flow import Stage
from .....model.intent import Intent
from .....model.job_key import JobKey, cluster_of
from .....model.order import job_order
from .....model.text import counted, duration, listed
from .....model.verbs import Verb
from ....context.logs import LogContext
from ....evidence import cite
from ....facts.log_reader import LogReader, ReaderSetup
from ....facts.runs.run import UNKNOWN_JOB, Origin, Run, Witness, cluster_key, origin_of, short_name
from ....kind import Kind
from ....kinds import (
    BLACK_HOLE,
    CREDENTIAL_FAILURE,
    EVICTION_LOOP,
    JOB_DISCONNECTED,
    JOB_FAILED,
    JOB_HELD,
    JOB_REMOVED,
    LOGS,
    MEMORY_HOLD,
    SHADOW_EXCEPTION_LOOP,
    STAGE_FAILURE,
)
from ....phrases import if_known
from ....relations import NEAR
from ....rule import log_rule
from .exit_codes import ExitCodes
from .ledger import JobLedger
from .troubles import FAULT_KINDS, Trouble

_ALWAYS_WARN = (EVICTION_LOOP, SHADOW_EXCEPTION_LOOP, CREDENTIAL_FAILURE)
_STAGES = {EVICTION_LOOP: Stage.RUN, SHADOW_EXCEPTION_LOOP: Stage.START}
_SPREAD = " No one machine accounts for them, so look at what they share."
_IDS_IN_A_COMMAND = 12
_DEFAULT_LEASE = 2400.0
_ZONES = 13 * 3600.0
_CLOCKS_DIFFER = 3600


class _TroubleGroup(NamedTuple):
    """The troubles that make one finding."""

    troubles: list[Trouble]
    is_many: bool
    is_over: bool
    harm: Finding | None = None  # the failing stage whose victims they are

    @property
    def is_one_programs_failure(self) -> bool:
        """True if the jobs of a single cluster fail by themselves, and the comparison blames no place for it."""
        if self.troubles[0].kind is not JOB_FAILED or self.harm is not None:
            return False
        return len({cluster_key(each.job, each.told_by) for each in self.troubles}) == 1

    @property
    def host(self) -> str | None:
        """The place that the comparison blames. Without one it is where they happened, or whose log tells of them."""
        if self.harm:
            return self.harm.host
        if len({trouble.host for trouble in self.troubles}) == 1:
            return self.troubles[0].host
        return self.troubles[0].clock


class _JobRunsReader(LogReader[_TroubleGroup]):
    hears_runs = tuple(Witness)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._ledger = JobLedger(setup.thresholds, setup.live, setup.runs.under_way)

    def take_run(self, run: Run) -> None:
        self._ledger.hear(run)

    def incidents(self, context: LogContext) -> Iterator[_TroubleGroup]:
        if context.live:
            window = max(context.thresholds[kind]["window"] for kind in (EVICTION_LOOP, SHADOW_EXCEPTION_LOOP))
            self._ledger.forget_before(context.state.now - window - context.active_for - _CLOCKS_DIFFER)
        return _grouped(context, self._ledger.troubles(context.state.has_several_schedds))


class _ExitCodesReader(LogReader[_TroubleGroup]):
    hears_runs = tuple(witness for witness in Witness if not witness.on_execute_side)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._exit_codes = ExitCodes(setup.thresholds, setup.runs.under_way)

    def take_run(self, run: Run) -> None:
        self._exit_codes.hear(run)

    def incidents(self, context: LogContext) -> Iterator[_TroubleGroup]:
        if context.live:
            self._exit_codes.forget_before(context.state.now - context.active_for - _CLOCKS_DIFFER)
        black_holes = {short_name(each.subject) for each in context.found(BLACK_HOLE) if not each.is_second_hand}
        return _grouped(context, self._exit_codes.troubles(black_holes))


@log_rule(
    EVICTION_LOOP,
    SHADOW_EXCEPTION_LOOP,
    *FAULT_KINDS.values(),
    JOB_DISCONNECTED,
    JOB_HELD,
    JOB_REMOVED,
    JOB_FAILED,
    reads=_JobRunsReader,
)
def jobs_in_trouble(context: LogContext, group: _TroubleGroup) -> Iterator[Finding]:
    yield _finding(context, group)


@log_rule(JOB_FAILED, reads=_ExitCodesReader)
def failing_clusters(context: LogContext, group: _TroubleGroup) -> Iterator[Finding]:
    yield _finding(context, group)


def _grouped(context: LogContext, troubles: Iterable[Trouble]) -> Iterator[_TroubleGroup]:
    harms = {job.id: harm for harm in context.found(STAGE_FAILURE) for job in harm.jobs}
    alike: defaultdict[tuple[Kind, str, Origin, bool], list[Trouble]] = defaultdict(list)
    blamed: dict[str, Finding] = {}
    for trouble in _without_echoes(list(troubles)):
        if _counts(trouble, context):
            likeness, harm = trouble.likeness, harms.get(trouble.job)
            if harm and _is_victim(trouble, harm):
                likeness = f"{harm.id} {harm.since}"
                blamed[likeness] = harm
            is_over = trouble.over and context.live
            alike[trouble.kind, likeness, origin_of(trouble.told_by), is_over].append(trouble)
    for (_, likeness, _, is_over), group in alike.items():
        group.sort(key=lambda each: job_order(each.job))
        is_many = max(len(group), len(_jobs(group))) >= context.thresholds[LOGS]["many_jobs"]
        if is_many or likeness in blamed:
            yield _TroubleGroup(group, is_many, is_over, blamed.get(likeness))
            continue
        by_cluster: defaultdict[Hashable, list[Trouble]] = defaultdict(list)
        for trouble in group:
            by_cluster[trouble.clock, trouble.owner, cluster_key(trouble.job, trouble.told_by)].append(trouble)
        yield from (_TroubleGroup(part, False, is_over) for part in by_cluster.values())


def _is_victim(trouble: Trouble, harm: Finding) -> bool:
    is_in_time = trouble.since <= harm.last_seen + NEAR and harm.since <= trouble.last + NEAR
    return is_in_time and trouble.kind not in (JOB_REMOVED, MEMORY_HOLD, CREDENTIAL_FAILURE)


def _without_echoes(troubles: list[Trouble]) -> list[Trouble]:
    """What a starter says of a job that it does not name, another log may say with the name, on another clock."""

    def is_echo(unnamed: Trouble) -> bool:
        return any(
            other.job != UNKNOWN_JOB
            and other.kind in (unnamed.kind, SHADOW_EXCEPTION_LOOP)
            and other.since - _ZONES <= unnamed.last <= other.last + _ZONES
            for other in troubles
        )

    return [trouble for trouble in troubles if trouble.job != UNKNOWN_JOB or not is_echo(trouble)]


def _counts(trouble: Trouble, context: LogContext) -> bool:
    if not (trouble.ongoing and context.live):
        return context.counts(trouble.clock, trouble.last)
    lease = (trouble.lease_ends or trouble.since + _DEFAULT_LEASE) - trouble.since
    return context.thresholds[JOB_DISCONNECTED]["grace"] <= context.age(trouble.clock, trouble.since) <= lease + 60


def _finding(context: LogContext, group: _TroubleGroup) -> Finding:
    troubles = group.troubles
    first = troubles[0]
    named = first.job != UNKNOWN_JOB
    summary = f"A job {first.what}"
    if named:
        summary = f"Job {first.job}{if_known(' of {}', first.owner)} {first.what}"
    if first.lease_ends and (left := -context.age(first.clock, first.lease_ends)) > 0:
        summary += f" {duration(left)} are left."
    if first.later:
        summary += f" It has since {first.later.value}."
    jobs, unnamed = _jobs(troubles), sum(trouble.unnamed for trouble in troubles)
    if others := len(jobs) - 1 + unnamed:
        summary += f" Likewise {counted(others, 'more job')}: {listed(jobs[1:9], 8, others)}."
    if unnamed:
        summary += f" Only {len(jobs):,} of their ids were kept."
    remedy, stage = first.remedy, _STAGES.get(first.kind)
    if harm := group.harm:
        stage = harm.stage
        if len({host for trouble in troubles for host in trouble.places}) != 1 and harm.host == first.clock:
            summary += _SPREAD
            remedy = harm.remedy
    schedd = context.schedd_of(first.told_by)
    held = [trouble for trouble in troubles if trouble.held and trouble.job != UNKNOWN_JOB]
    release = Intent(Verb.RELEASE, jobs=JobKey.all_of(schedd, _jobs(held))) if held and schedd else None
    is_grave = (group.is_many and not group.is_one_programs_failure) or first.kind in _ALWAYS_WARN
    return first.kind.finding(
        group.host,
        first.job if named else first.slot or "STARTER",
        summary,
        remedy + _release_advice(held),
        since=min(trouble.since for trouble in troubles),
        last_seen=max(trouble.last for trouble in troubles),
        evidence=cite([*first.records, *(trouble.records[-1] for trouble in troubles[1:4])]),
        job=JobKey(schedd, first.job) if named else None,
        jobs=JobKey.all_of(schedd, jobs) if named else (),
        hosts=tuple(dict.fromkeys(host for each in troubles for host in (*each.places, each.clock) if host)),
        spans=tuple(span for trouble in troubles[:20] for span in trouble.spans),
        intent=release,
        stage=stage if is_grave or not context.live else None,
        severity=first.kind.severity if is_grave else context.job_severity,
        active=not group.is_over,
        count=sum(trouble.count for trouble in troubles),
        zoned=first.records[0].zoned,
    )


def _jobs(troubles: Iterable[Trouble]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(job for trouble in troubles for job in (trouble.job, *trouble.likewise)))


def _release_advice(held: list[Trouble]) -> str:
    """The command that releases the jobs which the logs leave on hold, and no others."""
    jobs = _jobs(held)
    if len(jobs) <= _IDS_IN_A_COMMAND:
        return if_known(" Then `condor_release {}`.", " ".join(jobs))
    clusters, codes = list(dict.fromkeys(map(cluster_of, jobs))), {trouble.hold_code for trouble in held}
    if len(clusters) > _IDS_IN_A_COMMAND or len(codes) > 1 or None in codes:
        return f" Then release the {len(jobs):,} that are still held; `--json` lists the finding's jobs."
    which = f"ClusterId == {clusters[0]}" if len(clusters) == 1 else f"member(ClusterId, {{{', '.join(clusters)}}})"
    return f" Then `condor_release -constraint '{which} && HoldReasonCode == {codes.pop()}'`."
