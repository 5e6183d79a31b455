"""What one job's attempts amount to: a loop, a failure to start or deliver, a hold for memory, lost contact."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....model.log import LogRecord
from ....model.text import duration
from ....model.tuning import Limits
from ..outlook import brief, densest, listed, times
from ..runs.attempts import Attempt
from ..runs.enders import remedy_for, who_ended
from ..runs.run import UNKNOWN_JOB, Ender, Fault, Outcome, Witness
from .faults import describe_fault

_PARTICULARS = re.compile(r"<[^>]*>|\S*[/\\@]\S*|\d+")
_FINAL = (Outcome.EXITED, Outcome.REMOVED)


@dataclass(frozen=True)
class Trouble:
    kind: str
    job: str
    likeness: str  # equal for jobs that suffer from one cause
    what: str  # completes "Job 12.0 "
    remedy: str
    host: str | None  # the finding's
    clock: str | None  # the host whose log gave the times
    places: frozenset[str]  # execute hosts
    since: float
    last: float
    count: int
    records: tuple[LogRecord, ...]
    over: bool  # the job has since been released, or has left the queue
    slot: str | None = None
    lease_ends: float | None = None
    ongoing: bool = False  # out of contact still: it may yet come back


@dataclass(frozen=True)
class Earlier:
    """Attempts that are no longer kept one by one."""

    evictions: int = 0
    wasted: float = 0.0
    since: float | None = None
    errors: int = 0

    def plus(self, attempts: Sequence[Attempt]) -> "Earlier":
        evicted = [attempt for attempt in attempts if _is_eviction(attempt)]
        return Earlier(
            self.evictions + len(evicted),
            self.wasted + sum(attempt.seconds for attempt in evicted),
            self.since or (_begin(attempts[0]) if attempts else None),
            self.errors + sum(_is_error(attempt) for attempt in attempts),
        )


def troubles_of(job: str, attempts: list[Attempt], earlier: Earlier, limits: Limits, live: bool) -> Iterator[Trouble]:
    if not attempts:
        return
    finished = attempts[-1].outcome in _FINAL and not attempts[-1].runs[0].witness.on_execute_side
    stopped = finished or attempts[-1].outcome in (Outcome.HELD, Outcome.WITHDRAWN)

    def looping(kind: str, chosen: list[Attempt]) -> list[Attempt]:
        if job == UNKNOWN_JOB:  # these may be as many jobs as attempts
            return []
        window = limits[kind]["window"]
        chosen = [attempt for attempt in chosen if not live or chosen[-1].time - attempt.time <= window]
        return chosen if densest([attempt.time for attempt in chosen], window) >= limits[kind]["count"] else []

    if evicted := looping("eviction-loop", [attempt for attempt in attempts if _is_eviction(attempt)]):
        yield _eviction_loop(job, evicted, earlier, stopped)
    errors: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in filter(_is_error, attempts):
        errors[_likeness(attempt.reason)].append(attempt)
    failed = looping("shadow-exception-loop", max(errors.values(), key=len, default=list[Attempt]()))
    if failed:
        yield _error_loop(job, failed, earlier, stopped)
    for fault in Fault:
        faulty = [attempt for attempt in attempts if attempt.fault is fault]
        # A loop of exceptions already says that the transfer fails.
        if faulty and not (failed and fault is Fault.TRANSFER and all(a.outcome is Outcome.EXCEPTION for a in faulty)):
            yield _fault(job, fault, faulty, attempts)
    if trouble := _disconnection(job, attempts, finished):
        yield trouble


def _is_eviction(attempt: Attempt) -> bool:
    return attempt.outcome is Outcome.EVICTED or (attempt.outcome is Outcome.LOST and attempt.ender is Ender.LEASE)


def _is_error(attempt: Attempt) -> bool:
    """Only some logs tell a job that is requeued from one that is held and released."""
    requeued = attempt.runs[0].witness is Witness.EVENTS or (attempt.fault is None and attempt.reason != "")
    return attempt.outcome is Outcome.EXCEPTION or (attempt.outcome is Outcome.FAILED and requeued)


def _likeness(reason: str) -> str:
    return _PARTICULARS.sub("#", reason)[:200]


def _begin(attempt: Attempt) -> float:
    return min(attempt.time, attempt.runs[0].records[0].time if attempt.started is None else attempt.started)


def _trouble(kind: str, job: str, chosen: Sequence[Attempt], likeness: str, what: str, remedy: str) -> Trouble:
    places = frozenset(attempt.host for attempt in chosen if attempt.host)
    clock = chosen[-1].runs[0].seen_on
    shown = [*chosen[:1], *chosen[1:][-2:]]
    return Trouble(
        kind,
        job,
        likeness,
        what,
        remedy,
        host=next(iter(places)) if len(places) == 1 else clock,
        clock=clock,
        places=places,
        since=_begin(chosen[0]),
        last=chosen[-1].time,
        count=len(chosen),
        records=tuple(record for attempt in shown for record in _telling(attempt)),
        over=False,
        slot=chosen[-1].slot,
    )


def _telling(attempt: Attempt) -> list[LogRecord]:
    """How the best-informed log ends, and the lines that name the cause."""
    best, *others = attempt.runs
    causes = [run for run in others if (run.ender and run.ender is attempt.ender) or (run.fault and not best.fault)]
    own = best.records[1:] if best.started is not None and len(best.records) > 1 else best.records
    return [*own[-2:], *(run.records[min(1, len(run.records) - 1)] for run in causes[:1])]


def _on(attempts: Sequence[Attempt]) -> str:
    hosts = list(dict.fromkeys(attempt.host for attempt in attempts if attempt.host))
    return f" on {listed(hosts, 3)}" if hosts else ""


def _eviction_loop(job: str, evicted: list[Attempt], earlier: Earlier, over: bool) -> Trouble:
    count, since = len(evicted) + earlier.evictions, earlier.since or _begin(evicted[0])
    causes = Counter(attempt.ender for attempt in evicted if attempt.ender).most_common(3) or [(None, 0)]
    blamed = [next((a for a in reversed(evicted) if a.ender is ender), evicted[-1]) for ender, _ in causes]
    who = [who_ended(attempt.ender, attempt.means, attempt.host) for attempt in blamed]
    if len(causes) > 1:
        who = [f"{name} {'once' if n == 1 else f'{n} times'}" for name, (_, n) in zip(who, causes, strict=True)]
    what = f"was evicted {times(count, since, evicted[-1].time)}{_on(evicted)}, by {'; by '.join(who)}."
    if lengths := [attempt.seconds for attempt in evicted if attempt.started is not None]:
        what += f" Its runs lasted up to {duration(max(lengths))}"
        saved = any("Job was checkpointed" in record.text for attempt in evicted for record in attempt.runs[0].records)
        what += ", and were checkpointed." if saved else f"; {duration(sum(lengths) + earlier.wasted)} were wasted."
    if all(attempt.inferred for attempt in evicted):
        what += " Only the execute side's logs were read, where a retry or a hold looks the same."
    main = blamed[0]
    likeness = f"{main.ender} {main.means} {main.host if main.ender is Ender.POLICY else ''}"
    trouble = _trouble(
        "eviction-loop", job, evicted, likeness, what, remedy_for(main.ender, main.means, main.host, job)
    )
    return replace(trouble, count=count, since=since, over=over)


def _error_loop(job: str, failed: list[Attempt], earlier: Earlier, over: bool) -> Trouble:
    count, since = len(failed) + earlier.errors, earlier.since or _begin(failed[0])
    reason = failed[-1].reason
    what = f"was requeued {times(count, since, failed[-1].time)}{_on(failed)} by the same error: {brief(reason)}."
    if "initiate file transfer" in reason or "connect" in reason.lower():
        remedy = "The execute node must be able to connect back to the submit host's address: check firewalls and NAT."
    else:
        remedy = "The ShadowLog and the StarterLog at these times give the details."
    remedy += f" Meanwhile `condor_hold {job}` stops the loop."
    trouble = _trouble("shadow-exception-loop", job, failed, _likeness(reason), what, remedy)
    return replace(trouble, count=count, since=since, over=over)


def _fault(job: str, fault: Fault, faulty: list[Attempt], attempts: list[Attempt]) -> Trouble:
    last = faulty[-1]
    what, remedy = describe_fault(last, job)
    likeness = "" if fault is Fault.MEMORY else _likeness(last.reason.rpartition(": ")[2])
    trouble = _trouble(fault.value, job, faulty, likeness, what, remedy)
    later = attempts[next(index for index, attempt in enumerate(attempts) if attempt is last) + 1 :]
    over = any(attempt.outcome in (*_FINAL, Outcome.RELEASED) for attempt in later)
    host = trouble.host if fault is Fault.EXEC else trouble.clock
    return replace(trouble, over=over, host=host)


def _disconnection(job: str, attempts: list[Attempt], finished: bool) -> Trouble | None:
    last = next((attempt for attempt in reversed(attempts) if attempt.is_run), attempts[-1])
    # One log may not yet have the reconnection that another has.
    back = max(run.reconnected or 0.0 for run in last.runs)
    cut = [run for run in last.runs if run.disconnected is not None and run.disconnected > back]
    if cut and last.outcome is Outcome.RUNNING and not finished:
        lease_ends = next((run.lease_ends for run in cut if run.lease_ends), None)
        why = f": {brief(last.reason)}" if last.reason else ""
        what = f"is out of contact{_on([last])}, and its lease is running out{why}."
        remedy = "Check both machines and the network between them. It runs on, and starts over if the lease ends."
        trouble = _trouble("job-disconnected", job, [last], f"cut {last.host}", what, remedy)
        since = cut[0].disconnected or trouble.since
        return replace(trouble, since=since, lease_ends=lease_ends, ongoing=True)
    if not (lost := [attempt for attempt in attempts if attempt.outcome is Outcome.LOST]):
        return None
    reason, again = lost[-1].reason, f" {times(len(lost), _begin(lost[0]), lost[-1].time)}" if len(lost) > 1 else ""
    what = f"lost contact{again}{_on(lost)}, and the reconnection failed: {brief(reason)}."
    if "not found" in reason:
        what += " The machine answered, so the starter died or the startd was restarted."
        remedy = "The job starts over. That machine's StarterLog and StartLog at this time show how the starter ended."
    else:
        remedy = "The job starts over. See whether that machine or its network was down; a longer lease bridges more."
    trouble = _trouble("job-disconnected", job, lost, f"lost {lost[-1].host}", what, remedy)
    cut_at = lost[0].runs[0].disconnected
    return replace(trouble, since=cut_at or lost[0].time, over=finished)
