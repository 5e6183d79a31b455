"""stale-slot: the collector's ad is overdue, was left by a dead startd, or contradicts the machine."""

from collections.abc import Iterator, Sequence

from ...model.finding import Evidence, Finding, Severity
from ...model.machine import Machine
from ...model.pool import PoolMachine, startd_of
from ...model.slot import Origin, Slot, SlotKind
from ...model.text import counted, duration
from .look import PoolLook, Round, last_answer, overdue_after, own_interval

_CLOCK_SLACK = 2  # ads carry whole seconds, from two clocks
_FORGETS = "The collector drops such an ad by itself after CLASSAD_LIFETIME (15 minutes by default)."


def describe(slot: Slot) -> str:
    return f"{slot.state}/{slot.activity}" + (f" with job {slot.job}" if slot.job else "")


def _finding(host: str, slots: Sequence[Slot], summary: str, remedy: str, since: float, now: float) -> Finding:
    # HTCondor now and then leaves the ad of a finished dynamic slot behind. One that claims no job misleads nobody.
    harmless = all(slot.kind is SlotKind.DYNAMIC and slot.activity != "Busy" for slot in slots)
    shown = sorted(slots, key=lambda slot: slot.job is None)[:5]
    jobs = {slot.job_key for slot in slots if slot.job}
    return Finding(
        kind="stale-slot",
        severity=Severity.INFO if harmless else Severity.WARNING,
        host=host,
        subject=slots[0].name if len(slots) == 1 else host,
        summary=summary,
        remedy=remedy,
        since=since,
        last_seen=now,
        evidence=tuple(Evidence("collector", f"{slot.full_name}: {describe(slot)}", time=slot.heard) for slot in shown),
        job=jobs.pop() if len(jobs) == 1 else None,
        count=len(slots),
        slots=tuple(slot.name for slot in slots),
    )


def _names(slots: Sequence[Slot]) -> str:
    names = ", ".join(slot.name for slot in slots[:3])
    return names if len(slots) <= 3 else f"{names} and {len(slots) - 3:,} more"


def stale_ads(ads: Round) -> Iterator[Finding]:
    for machine in ads.pool.machines.values():
        if _may_be_stale(ads, machine) and (finding := _stale_on(ads, machine)):
            yield finding


def _limit(ads: Round, machine: PoolMachine, startd: str) -> float:
    return overdue_after(ads.pool.update_interval(machine, machine.startds.get(startd)), ads.limits)


def _may_be_stale(ads: Round, machine: PoolMachine) -> bool:
    """Spares a look at each slot."""
    if any((startd.started or 0) - _CLOCK_SLACK > machine.oldest for startd in machine.startds.values()):
        return True
    limit = min(_limit(ads, machine, name) for name in machine.startds or [""])
    return ads.pool.listed - machine.oldest > limit


def _stale_on(ads: Round, machine: PoolMachine) -> Finding | None:
    pool = ads.pool
    overdue: list[Slot] = []
    left: list[Slot] = []
    restarted = limit = 0.0
    for slot in machine.slots:
        name = startd_of(slot.name)
        startd = machine.startds.get(name)
        if slot.heard is None or (startd and startd.offline):
            continue
        started = (startd and startd.started) or 0.0
        if slot.heard + _CLOCK_SLACK < started < pool.listed - _CLOCK_SLACK and slot.kind is SlotKind.DYNAMIC:
            left.append(slot)
            restarted = started
            continue
        allowed = _limit(ads, machine, name)
        excused = ads.last_outage[1] if slot.heard + allowed > ads.last_outage[0] else 0.0
        if pool.listed - max(slot.heard, excused) > allowed:
            overdue.append(slot)
            limit = pool.update_interval(machine, startd)
    if overdue:
        return _overdue(ads, machine, [*overdue, *left], limit)
    if left:
        summary = (
            f"The collector still lists {_names(left)} of {machine.name} as {left[0].state}, but the startd that "
            f"had {'it' if len(left) == 1 else 'them'} is gone: "
            f"a new one started {duration(pool.time - restarted)} ago."
        )
        remedy = f"Nothing runs there. Check that no job of theirs still counts as running. {_FORGETS}"
        return _finding(machine.name, left, summary, remedy, restarted, pool.time)
    return None


def _overdue(ads: Round, machine: PoolMachine, slots: Sequence[Slot], interval: float) -> Finding:
    pool = ads.pool
    heard = max(slot.heard or 0.0 for slot in slots)
    busy = sum(slot.activity == "Busy" for slot in slots)
    silent = len(slots) == len(machine.slots)
    summary = (
        f"The collector has heard nothing of {_names(slots)} on {machine.name} for {duration(pool.time - heard)}, "
        f"though updates are due every {duration(interval)}"
        + (f"; it still shows {counted(busy, 'slot')} as Busy." if busy else ".")
    )
    if not silent:
        remedy = f"The machine's other slots are up to date, so these have probably gone. {_FORGETS}"
    elif pool.answers.get(machine.name):
        remedy = f"Its startd has answered us, so see StartLog for failed updates: condortop {machine.name}"
    else:
        remedy = f"The machine is down or cut off, or its startd hangs. See which: condortop {machine.name}"
    return _finding(machine.name, slots, summary, remedy, heard, pool.time)


def stale_claims(look: PoolLook) -> Iterator[Finding]:
    """The collector's ads of a watched machine, against its startd's own word."""
    for machine in look.machines:
        if (claims := machine.claims) and (looked := last_answer(machine.collector)):
            found = _unrefreshed(look, machine, claims, looked), _contradicted(look, machine, claims, looked)
            yield from list(filter(None, found))[:1]


def _unrefreshed(look: PoolLook, machine: Machine, claims: Sequence[Slot], looked: float) -> Finding | None:
    """The collector's clock is not known here, so an ad's age is how long we have seen it unchanged."""
    interval = own_interval(machine)
    since = look.stopwatch.since("unrefreshed", machine.name, max(claim.heard or 0.0 for claim in claims), at=looked)
    if looked - since <= overdue_after(interval, look.limits):
        return None
    summary = (
        f"The collector has had no update of {_names(claims)} on {machine.name} for at least "
        f"{duration(looked - since)}, though one is due every {duration(interval)}."
    )
    remedy = "See whether the startd runs and answers, and what StartLog says of its updates."
    return _finding(machine.name, claims, summary, remedy, since, looked)


def _contradicted(look: PoolLook, machine: Machine, claims: Sequence[Slot], looked: float) -> Finding | None:
    startd = machine.daemon("STARTD")
    answered = startd and last_answer(startd.contact)
    own = {slot.name: slot for slot in machine.slots if slot.origin is Origin.STARTD}
    if not answered or not own:
        return None
    both_looked = min(looked, answered)
    wrong: list[tuple[Slot, Slot | None, float]] = []
    for claim in claims:
        slot = own.get(claim.name)
        if startd_of(claim.name) not in map(startd_of, own) or (slot and describe(slot) == describe(claim)):
            continue
        # On a busy node they differ most of the time, but never over the same ad for long.
        since = look.stopwatch.since("contradicted", machine.name, claim.name, claim.heard, at=max(looked, answered))
        if slot and slot.entered and claim.entered and claim.entered < slot.entered:
            since = min(since, slot.entered)
        if both_looked - since >= look.limits["stale-slot"]["contradiction"]:
            wrong.append((claim, slot, since))
    if not wrong:
        return None
    claim, slot, since = min(wrong, key=lambda each: each[2])
    truth = f"it is {describe(slot)}" if slot else "there is no such slot"
    more = f" It is wrong about {counted(len(wrong) - 1, 'more slot')} too." if len(wrong) > 1 else ""
    summary = (
        f"The collector says that {claim.name} is {describe(claim)}, but on {machine.name} {truth}, "
        f"and has been so for {duration(looked - since)} or more.{more}"
    )
    remedy = f"An update was lost; `condor_reconfig` on the machine sends its ads again. {_FORGETS}"
    return _finding(machine.name, [each[0] for each in wrong], summary, remedy, since, looked)
