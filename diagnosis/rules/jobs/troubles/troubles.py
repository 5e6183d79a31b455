"""What one job's attempts amount to: a loop, a failure to start or deliver, a hold, a bad end, lost contact."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from .....model.log import LogRecord
from .....model.text import duration, listed
from ....explain.job_faults import describe_fault, describe_hold, describe_removal, describe_signal, without_host
from ....facts.burst import densest
from ....facts.runs.attempts import Attempt
from ....facts.runs.enders import remedy_for, who_ended
from ....facts.runs.reasons import was_asked_for
from ....facts.runs.run import UNKNOWN_JOB, Ender, Fault, Outcome, Run, Witness
from ....kind import Kind, Thresholds
from ....kinds import (
    CREDENTIAL_FAILURE,
    EVICTION_LOOP,
    EXEC_FAILURE,
    JOB_DISCONNECTED,
    JOB_FAILED,
    JOB_HELD,
    JOB_REMOVED,
    MEMORY_HOLD,
    SHADOW_EXCEPTION_LOOP,
    TRANSFER_FAILURE,
)
from ....phrases import brief, if_known, times

_PARTICULARS = re.compile(r"<[^>]*>|\S*[/\\@]\S*|\d+")
_FINAL = (Outcome.EXITED, Outcome.REMOVED)
FAULT_KINDS = {
    Fault.EXEC: EXEC_FAILURE,
    Fault.MEMORY: MEMORY_HOLD,
    Fault.TRANSFER: TRANSFER_FAILURE,
    Fault.CREDENTIAL: CREDENTIAL_FAILURE,
}


class Sequel(Enum):
    """What has become of a job after its trouble. Each value completes "It has since "."""

    RELEASED = "been released"
    REMOVED = "been removed"
    ENDED = "run to its end"
    STARTED_AGAIN = "been started again"
    HELD_AGAIN = "been held for another reason"


_SEQUELS = {Outcome.RELEASED: Sequel.RELEASED, Outcome.REMOVED: Sequel.REMOVED, Outcome.EXITED: Sequel.ENDED}


@dataclass(frozen=True, slots=True)
class Trouble:
    kind: Kind
    job: str
    likeness: str  # equal for jobs that suffer from one cause
    what: str  # completes "Job 12.0 "
    remedy: str
    host: str | None  # the finding's
    told_by: LogRecord  # a line of the log that gave the times
    places: frozenset[str]  # execute hosts
    since: float
    last: float
    count: int
    records: tuple[LogRecord, ...]
    over: bool  # the job has since been released, or has left the queue
    slot: str | None = None
    lease_ends: float | None = None
    ongoing: bool = False  # out of contact still: it may yet come back
    spans: tuple[tuple[float, float], ...] = ()  # when each run began, and when it lost contact
    held: bool = False  # for this trouble, and still so as far as the logs go
    hold_code: int | None = None
    later: Sequel | None = None
    likewise: tuple[str, ...] = ()  # further jobs that it stands for
    unnamed: int = 0  # and how many more, whose ids were not kept
    owner: str | None = None  # where only that tells it from another job of its id

    @property
    def clock(self) -> str | None:
        """The host whose log gave the times."""
        return self.told_by.host


@dataclass(frozen=True)
class EarlierAttempts:
    """Attempts that are no longer kept one by one."""

    evictions: int = 0
    wasted: float = 0.0
    since: float | None = None
    errors: int = 0

    def plus(self, attempts: Sequence[Attempt]) -> "EarlierAttempts":
        evicted = list(filter(_is_eviction, attempts))
        return EarlierAttempts(
            self.evictions + len(evicted),
            self.wasted + sum(attempt.seconds for attempt in evicted),
            self.since or (_begin(attempts[0]) if attempts else None),
            self.errors + sum(map(_is_error, attempts)),
        )


def troubles_of(
    job: str, attempts: list[Attempt], earlier: EarlierAttempts, thresholds: Thresholds, live: bool
) -> Iterator[Trouble]:
    if not attempts:
        return
    finished = attempts[-1].outcome in _FINAL and not attempts[-1].runs[0].witness.on_execute_side
    stopped = finished or attempts[-1].outcome in (Outcome.HELD, Outcome.WITHDRAWN)

    def looping(kind: Kind, chosen: list[Attempt]) -> list[Attempt]:
        if job == UNKNOWN_JOB:  # these may be as many jobs as attempts
            return []
        window = thresholds[kind]["window"]
        chosen = [attempt for attempt in chosen if not live or chosen[-1].time - attempt.time <= window]
        if densest([attempt.time for attempt in chosen], window) < thresholds[kind]["count"]:
            return []
        return chosen

    if evicted := looping(EVICTION_LOOP, [attempt for attempt in attempts if _is_eviction(attempt)]):
        yield _eviction_loop(job, evicted, earlier, stopped)
    errors: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in filter(_is_error, attempts):
        errors[_likeness(attempt.reason)].append(attempt)
    failed = looping(SHADOW_EXCEPTION_LOOP, max(errors.values(), key=len, default=list[Attempt]()))
    if failed:
        yield _error_loop(job, failed, earlier, stopped)
    for fault in Fault:
        faulty = [attempt for attempt in attempts if attempt.fault is fault]
        if failed and fault is Fault.TRANSFER and all(each.outcome is Outcome.EXCEPTION for each in faulty):
            continue  # the loop of exceptions already says that the transfer fails
        if faulty:
            yield _fault(job, fault, faulty, attempts)
    if trouble := _disconnection(job, attempts, finished):
        yield trouble
    yield from _holds(job, attempts)
    if trouble := _bad_end(job, attempts):
        yield trouble


def ends_badly(run: Run | Attempt) -> bool:
    """True if the job was removed by a policy, or died of a signal."""
    if run.outcome is Outcome.REMOVED:
        return bool(run.reason) and not was_asked_for(run.reason)
    return run.outcome is Outcome.EXITED and (run.exit_code or 0) < 0


def what_followed(outcome: Outcome, started: float | None, since: float) -> Sequel | None:
    """What a run or an attempt shows to have become of a job that was in trouble at that time."""
    if outcome in _SEQUELS:
        return _SEQUELS[outcome]
    if started is not None and started > since:
        return Sequel.STARTED_AGAIN
    return None


def moved_on(trouble: Trouble, later: Sequel) -> Trouble:
    """Another start ends a hold, but not a failure that may come again."""
    if later is Sequel.STARTED_AGAIN and not trouble.held:
        return trouble
    return replace(trouble, over=True, held=False, later=later)


def _is_eviction(attempt: Attempt) -> bool:
    return attempt.outcome is Outcome.EVICTED or (attempt.outcome is Outcome.LOST and attempt.ender is Ender.LEASE)


def _is_error(attempt: Attempt) -> bool:
    """Only some logs tell a job that is requeued from one that is held and released."""
    if attempt.outcome is Outcome.FAILED:
        return attempt.runs[0].witness is Witness.EVENTS or (attempt.fault is None and attempt.reason != "")
    return attempt.outcome is Outcome.EXCEPTION


def _likeness(reason: str) -> str:
    return _PARTICULARS.sub("#", without_host(reason))[:200]


def _begin(attempt: Attempt) -> float:
    if attempt.started is None:
        return min(attempt.time, attempt.runs[0].records[0].time)
    return min(attempt.time, attempt.started)


def _trouble(kind: Kind, job: str, chosen: Sequence[Attempt], likeness: str, what: str, remedy: str) -> Trouble:
    places = frozenset(attempt.host for attempt in chosen if attempt.host)
    told_by = chosen[-1].runs[0].records[0]
    shown = [*chosen[:1], *chosen[1:][-2:]]
    return Trouble(
        kind,
        job,
        likeness,
        what,
        remedy,
        host=next(iter(places)) if len(places) == 1 else told_by.host,
        told_by=told_by,
        places=places,
        since=_begin(chosen[0]),
        last=chosen[-1].time,
        count=len(chosen),
        records=tuple(record for attempt in shown for record in _telling(attempt)),
        over=False,
        slot=chosen[-1].slot,
    )


def _telling(attempt: Attempt) -> list[LogRecord]:
    """The last lines of the best-informed log, and a line of another log that names the cause."""
    best, *others = attempt.runs
    causes = [run for run in others if _adds_a_cause(run, best, attempt)]
    own = best.records
    if best.started is not None and len(own) > 1:
        own = own[1:]
    return [*own[-2:], *(run.records[min(1, len(run.records) - 1)] for run in causes[:1])]


def _adds_a_cause(run: Run, best: Run, attempt: Attempt) -> bool:
    if run.ender and run.ender is attempt.ender:
        return True
    known = ((run.fault, best.fault), (run.exit_code, best.exit_code), (run.reason, best.reason))
    return any(its and not bests for its, bests in known)


def _on(attempts: Sequence[Attempt]) -> str:
    hosts = list(dict.fromkeys(attempt.host for attempt in attempts if attempt.host))
    return if_known(" on {}", listed(hosts, 3))


def _eviction_loop(job: str, evicted: list[Attempt], earlier: EarlierAttempts, over: bool) -> Trouble:
    count, since = len(evicted) + earlier.evictions, earlier.since or _begin(evicted[0])
    causes = Counter(attempt.ender for attempt in evicted).most_common(3)  # one run's ender is not given to the others
    causes = [(ender, how_many) for ender, how_many in causes if how_many > 1] or causes  # one run makes no loop
    blamed = [next((a for a in reversed(evicted) if a.ender is ender), evicted[-1]) for ender, _ in causes]
    who = [who_ended(attempt.ender, attempt.means, attempt.host) for attempt in blamed]
    if causes[0][1] < len(evicted):
        who = [f"{name} {times(how_many, 0, 0)}" for name, (_, how_many) in zip(who, causes, strict=True)]
    what = f"was evicted {times(count, since, evicted[-1].time)}{_on(evicted)}, by {'; by '.join(who)}."
    if lengths := [attempt.seconds for attempt in evicted if attempt.started is not None]:
        what += f" Its runs lasted up to {duration(max(lengths))}"
        saved = any("Job was checkpointed" in record.text for attempt in evicted for record in attempt.runs[0].records)
        if saved:
            what += ", and were checkpointed."
        else:
            what += f"; {duration(sum(lengths) + earlier.wasted)} were wasted."
    if all(attempt.inferred for attempt in evicted):
        what += " Only the execute side's logs were read, where a retry or a hold looks the same."
    main = blamed[0]
    likeness = f"{main.ender} {main.means} {main.host if main.ender is Ender.POLICY else ''}"
    trouble = _trouble(EVICTION_LOOP, job, evicted, likeness, what, remedy_for(main.ender, main.means, main.host, job))
    return replace(trouble, count=count, since=since, over=over)


def _error_loop(job: str, failed: list[Attempt], earlier: EarlierAttempts, over: bool) -> Trouble:
    count, since = len(failed) + earlier.errors, earlier.since or _begin(failed[0])
    reason = failed[-1].reason
    what = f"was requeued {times(count, since, failed[-1].time)}{_on(failed)} by "
    if reason:
        what += f"the same error: {brief(reason)}."
    else:
        what += "errors of its shadow's, which these logs do not quote."
    if "initiate file transfer" in reason or "connect" in reason.lower():
        remedy = "The execute node must be able to connect back to the submit host's address: check firewalls and NAT."
    else:
        remedy = "The ShadowLog and the StarterLog at these times give the details."
    if not over:
        remedy += f" Meanwhile `condor_hold {job}` stops the loop."
    trouble = _trouble(SHADOW_EXCEPTION_LOOP, job, failed, _likeness(reason), what, remedy)
    return replace(trouble, count=count, since=since, over=over)


def _fault(job: str, fault: Fault, faulty: list[Attempt], attempts: list[Attempt]) -> Trouble:
    last = faulty[-1]
    what, remedy = describe_fault(last, job)
    likeness = "" if fault is Fault.MEMORY else _likeness(last.reason.rpartition(": ")[2])
    trouble = _trouble(FAULT_KINDS[fault], job, faulty, likeness, what, remedy)
    host = trouble.host if fault is Fault.EXEC else trouble.clock
    return _with_sequel(replace(trouble, host=host), last, attempts)


def _with_sequel(trouble: Trouble, last: Attempt, attempts: list[Attempt]) -> Trouble:
    """Notes whether the job is held for it, and what has become of the job since."""
    if last.outcome is Outcome.HELD:
        trouble = replace(trouble, held=True, hold_code=last.hold_code)
    index = next(index for index, attempt in enumerate(attempts) if attempt is last)
    for attempt in reversed(attempts[index + 1 :]):
        if trouble.held and attempt.outcome is Outcome.HELD and attempt.reason:
            return moved_on(trouble, Sequel.HELD_AGAIN)
        if later := what_followed(attempt.outcome, attempt.started, last.time):
            return moved_on(trouble, later)
    return trouble


def _holds(job: str, attempts: list[Attempt]) -> Iterator[Trouble]:
    """Yields the latest hold that no fault explains and nobody asked for."""
    holds = [attempt for attempt in attempts if attempt.outcome is Outcome.HELD]
    # One log may know of a hold only that it happened, while another has the reason.
    told = [attempt for attempt in holds if attempt.reason or attempt.hold_code or attempt.fault]
    by_reason: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in told or holds:
        if not (attempt.fault or was_asked_for(attempt.reason, attempt.hold_code)):
            by_reason[_likeness(attempt.reason)].append(attempt)
    if not by_reason or (not told and any(attempt.fault for attempt in attempts)):
        return
    likeness, chosen = max(by_reason.items(), key=lambda item: item[1][-1].time)
    trouble = _trouble(JOB_HELD, job, chosen, likeness, *describe_hold(chosen[-1], job))
    yield _with_sequel(replace(trouble, host=trouble.clock, since=chosen[0].time), chosen[-1], attempts)


def _bad_end(job: str, attempts: list[Attempt]) -> Trouble | None:
    last = attempts[-1]
    if not ends_badly(last) or job == UNKNOWN_JOB or last.runs[0].witness is Witness.DAGMAN:
        return None
    if last.outcome is Outcome.EXITED:
        status = last.exit_code or 0
        trouble = _trouble(JOB_FAILED, job, [last], f"signal {status}", *describe_signal(last, status))
        return replace(trouble, since=last.time)
    if any(attempt.outcome is Outcome.EXITED for attempt in attempts[-2:]):
        return None  # a policy may clear away jobs that stay in the queue when they are done
    trouble = _trouble(JOB_REMOVED, job, [last], _likeness(last.reason), *describe_removal(last))
    return replace(trouble, host=trouble.clock, since=last.time)


def _disconnection(job: str, attempts: list[Attempt], finished: bool) -> Trouble | None:
    last = next((attempt for attempt in reversed(attempts) if attempt.is_run), attempts[-1])
    # One log may not yet have the reconnection that another has.
    back = max(run.reconnected or 0.0 for run in last.runs)
    cut = [run for run in last.runs if run.disconnected is not None and run.disconnected > back]
    if cut and last.outcome is Outcome.RUNNING and not finished:
        lease_ends = next((run.lease_ends for run in cut if run.lease_ends), None)
        why = if_known(": {}", brief(last.reason))
        what = f"is out of contact{_on([last])}, and its lease is running out{why}."
        remedy = "Check both machines and the network between them. It runs on, and starts over if the lease ends."
        trouble = _trouble(JOB_DISCONNECTED, job, [last], f"cut {last.host}", what, remedy)
        since = cut[0].disconnected or trouble.since
        return replace(trouble, since=since, lease_ends=lease_ends, ongoing=True, spans=((last.started or 0.0, since),))
    if not (lost := [attempt for attempt in attempts if attempt.outcome is Outcome.LOST]):
        return None
    reason, again = lost[-1].reason, ""
    if len(lost) > 1:
        again = f" {times(len(lost), _begin(lost[0]), lost[-1].time)}"
    what = f"lost contact{again}{_on(lost)}, and the reconnection failed: {brief(reason)}."
    if "not found" in reason:
        what += " The machine answered, so the starter died or the startd was restarted."
        remedy = "The job starts over. That machine's StarterLog and StartLog at this time show how the starter ended."
    else:
        remedy = "The job starts over. See whether that machine or its network was down; a longer lease bridges more."
    trouble = _trouble(JOB_DISCONNECTED, job, lost, f"lost {lost[-1].host}", what, remedy)
    spans = tuple((attempt.started or 0.0, attempt.runs[0].disconnected or attempt.time) for attempt in lost[-3:])
    cut_at = lost[0].runs[0].disconnected
    return replace(trouble, since=cut_at or lost[0].time, over=finished, spans=spans)
