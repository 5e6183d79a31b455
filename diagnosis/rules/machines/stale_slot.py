"""stale-slot: the collector's ad is overdue, was left by a dead startd, or contradicts the machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....model.finding import Evidence, Finding, Severity
from ....model.machine import Machine
from ....model.names import SlotName
from ....model.pool import PoolMachine
from ....model.slot import Origin, Slot, SlotKind
from ....model.text import counted, duration, listed
from ...context.pool import AdsContext, PoolContext
from ...facts.updates import last_answer, overdue_after, own_interval
from ...kinds import STALE_SLOT
from ...phrases import if_known
from ...rule import rule

_CLOCK_SLACK = 2  # ads carry whole seconds, from two clocks
_FORGETS = "The collector drops such an ad by itself after CLASSAD_LIFETIME (15 minutes by default)."


class _Contradiction(NamedTuple):
    listed: Slot  # as the collector has it
    own: Slot | None  # as the startd has it
    since: float


@rule(STALE_SLOT, on=AdsContext)
def stale_ads(context: AdsContext) -> Iterator[Finding]:
    machine, pool = context.machine, context.pool
    if machine is None or not _may_be_stale(context, machine):
        return
    overdue: list[Slot] = []
    left_behind: list[Slot] = []
    restarted = interval = 0.0
    for slot in machine.slots:
        name = _startd_of(slot)
        startd = machine.startds.get(name)
        if slot.heard is None or (startd and startd.offline):
            continue
        started = (startd.started or 0.0) if startd else 0.0
        if slot.kind is SlotKind.DYNAMIC and slot.heard + _CLOCK_SLACK < started < pool.listed - _CLOCK_SLACK:
            left_behind.append(slot)
            restarted = started
        elif _is_overdue(context, slot.heard, _allowed_age(context, machine, name)):
            overdue.append(slot)
            interval = pool.update_interval(machine, startd)
    if overdue:
        yield _overdue(context, machine, [*overdue, *left_behind], interval)
    elif left_behind:
        summary = (
            f"The collector still lists {_names(left_behind)} of {machine.name} as {left_behind[0].state}, but the "
            f"startd that had {'it' if len(left_behind) == 1 else 'them'} is gone: "
            f"a new one started {duration(pool.time - restarted)} ago."
        )
        remedy = f"Nothing runs there. Check that no job of theirs still counts as running. {_FORGETS}"
        yield _finding(machine.name, left_behind, summary, remedy, restarted, pool.time)


def _allowed_age(context: AdsContext, machine: PoolMachine, startd: str) -> float:
    return overdue_after(context.pool.update_interval(machine, machine.startds.get(startd)), context.thresholds)


def _may_be_stale(context: AdsContext, machine: PoolMachine) -> bool:
    """A quick test by the machine's oldest ad, which spares a look at each slot."""
    if any((startd.started or 0) - _CLOCK_SLACK > machine.oldest for startd in machine.startds.values()):
        return True
    allowed = min(_allowed_age(context, machine, name) for name in machine.startds or [""])
    return context.pool.listed - machine.oldest > allowed


def _is_overdue(context: AdsContext, heard: float, allowed: float) -> bool:
    """An ad that fell due while the collector was away gets its time again from the collector's return."""
    outage_began, outage_ended = context.history.last_outage
    if heard + allowed > outage_began:
        heard = max(heard, outage_ended)
    return context.pool.listed - heard > allowed


def _overdue(context: AdsContext, machine: PoolMachine, slots: Sequence[Slot], interval: float) -> Finding:
    pool = context.pool
    heard = max(slot.heard or 0.0 for slot in slots)
    summary = (
        f"The collector has heard nothing of {_names(slots)} on {machine.name} for {duration(pool.time - heard)}, "
        f"though updates are due every {duration(interval)}"
    )
    if busy := sum(slot.activity == "Busy" for slot in slots):
        summary += f"; it still shows {counted(busy, 'slot')} as Busy"
    if len(slots) < len(machine.slots):
        remedy = f"The machine's other slots are up to date, so these have probably gone. {_FORGETS}"
    elif pool.answers.get(machine.name):
        remedy = f"Its startd has answered us, so see StartLog for failed updates: condortop {machine.name}"
    else:
        remedy = f"The machine is down or cut off, or its startd hangs. See which: condortop {machine.name}"
    return _finding(machine.name, slots, summary + ".", remedy, heard, pool.time)


@rule(STALE_SLOT, on=PoolContext)
def stale_claims(context: PoolContext) -> Iterator[Finding]:
    """Sets the collector's ads of a watched machine against its startd's own word."""
    machine = context.machine
    if machine is None or not machine.claims:
        return
    if looked := last_answer(machine.collector):
        # Both are called each time, since each keeps its stopwatch going.
        unrefreshed = _unrefreshed(context, machine, machine.claims, looked)
        contradicted = _contradicted(context, machine, machine.claims, looked)
        if finding := unrefreshed or contradicted:
            yield replace(finding, is_second_hand=True)  # the pool's own query knows the ads' true age


def _unrefreshed(context: PoolContext, machine: Machine, claims: Sequence[Slot], looked: float) -> Finding | None:
    """The collector's clock is not known here, so an ad's age is how long we have seen it unchanged."""
    interval = own_interval(machine)
    newest = max(claim.heard or 0.0 for claim in claims)
    since = context.stopwatch.since("unrefreshed", machine.name, newest, at=looked)
    if looked - since <= overdue_after(interval, context.thresholds):
        return None
    summary = (
        f"The collector has had no update of {_names(claims)} on {machine.name} for at least "
        f"{duration(looked - since)}, though one is due every {duration(interval)}."
    )
    remedy = "See whether the startd runs and answers, and what StartLog says of its updates."
    return _finding(machine.name, claims, summary, remedy, since, looked)


def _contradicted(context: PoolContext, machine: Machine, claims: Sequence[Slot], looked: float) -> Finding | None:
    wrong = list(_contradictions(context, machine, claims, looked))
    if not wrong:
        return None
    claim, own, since = min(wrong, key=lambda each: each.since)
    truth = f"it is {_describe(own)}" if own else "there is no such slot"
    summary = (
        f"The collector says that {claim.name} is {_describe(claim)}, but on {machine.name} {truth}, "
        f"and has been so for {duration(looked - since)} or more."
    )
    if len(wrong) > 1:
        summary += f" It is wrong about {counted(len(wrong) - 1, 'more slot')} too."
    remedy = f"An update was lost; `condor_reconfig` on the machine sends its ads again. {_FORGETS}"
    return _finding(machine.name, [each.listed for each in wrong], summary, remedy, since, looked)


def _contradictions(
    context: PoolContext, machine: Machine, claims: Sequence[Slot], looked: float
) -> Iterator[_Contradiction]:
    startd = machine.daemon("STARTD")
    if startd is None or not (answered := last_answer(startd.contact)):
        return
    own = {slot.name: slot for slot in machine.slots if slot.origin is Origin.STARTD}
    startds = set(map(_startd_of, own.values()))
    for claim in claims:
        slot = own.get(claim.name)
        if _startd_of(claim) not in startds or (slot and _describe(slot) == _describe(claim)):
            continue
        # On a busy node they differ most of the time, but never over the same ad for long.
        since = context.stopwatch.since("contradicted", machine.name, claim.name, claim.heard, at=max(looked, answered))
        if slot and slot.entered and claim.entered and claim.entered < slot.entered:
            since = min(since, slot.entered)
        if min(looked, answered) - since >= context.thresholds[STALE_SLOT]["contradiction"]:
            yield _Contradiction(claim, slot, since)


def _finding(host: str, slots: Sequence[Slot], summary: str, remedy: str, since: float, now: float) -> Finding:
    # HTCondor now and then leaves the ad of a finished dynamic slot behind. One that claims no job misleads nobody.
    is_harmless = all(slot.kind is SlotKind.DYNAMIC and slot.activity != "Busy" for slot in slots)
    shown = sorted(slots, key=lambda slot: slot.job is None)[:5]
    jobs = {slot.job_key for slot in slots if slot.job}
    return STALE_SLOT.finding(
        host,
        slots[0].name if len(slots) == 1 else host,
        summary,
        remedy,
        since,
        now,
        severity=Severity.INFO if is_harmless else STALE_SLOT.severity,
        evidence=tuple(
            Evidence("collector", f"{each.full_name}: {_describe(each)}", time=each.heard) for each in shown
        ),
        job=jobs.pop() if len(jobs) == 1 else None,
        count=len(slots),
        slots=tuple(slot.name for slot in slots),
    )


def _startd_of(slot: Slot) -> str:
    return SlotName.on_machine(slot.name).startd


def _describe(slot: Slot) -> str:
    return f"{slot.state}/{slot.activity}{if_known(' with job {}', slot.job)}"


def _names(slots: Sequence[Slot]) -> str:
    return listed([slot.name for slot in slots[:3]], 3, len(slots))
