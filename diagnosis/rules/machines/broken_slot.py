"""broken-slot: the startd has taken slots or resources out of service, or its slots can take no job."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....model.finding import Evidence, Finding
from ....model.slot import Slot
from ....model.text import counted
from ...context.pool import AdsContext, PoolContext
from ...kinds import BROKEN_SLOT
from ...rule import rule


@rule(BROKEN_SLOT, on=PoolContext)
def broken_on_a_machine(context: PoolContext) -> Iterator[Finding]:
    machine = context.machine
    if machine is None:
        return
    slots = [slot for slot in machine.slots if slot.broken]
    reason = next((daemon.broken for daemon in machine.daemons if daemon.broken and daemon.pid), None)
    if slots or reason:
        since = context.stopwatch.since("broken", machine.name, at=machine.time)
        finding = _finding(machine.name, slots, "startd", machine.time, reason)
        yield replace(finding, since=min(since, finding.since))


@rule(BROKEN_SLOT, on=AdsContext)
def broken_in_ads(context: AdsContext) -> Iterator[Finding]:
    """A startd whose only slot is broken may advertise none, and then only its own ad tells."""
    if context.machine is None and context.pool.constraint:
        return
    slots = context.machine.broken if context.machine else ()
    reason = next((ad.broken for ad in context.daemons if ad.broken), None)
    if slots or reason:
        finding = _finding(context.name, slots, "collector", context.pool.time, reason)
        yield replace(finding, is_second_hand=True)


@rule(BROKEN_SLOT, on=AdsContext)
def slots_that_only_look_free(context: AdsContext) -> Iterator[Finding]:
    startd, host = context.machine.startd if context.machine else None, context.name
    if startd is None or startd.offline:
        return
    if startd.has_invalid_start:
        subject, seen = "START", "START is `error`"
        summary = f"The START of {host} does not parse, so its slots take no job."
        remedy = "`condor_config_val -v START` there shows where it is set. Correct it, and run condor_reconfig."
    elif startd.lacks_starter:  # a startd learns what its starter can do by running it
        subject, seen = "STARTER", "HasFileTransfer is undefined"
        summary = f"The startd on {host} has no starter that works, so most jobs do not match its slots."
        remedy = "Run `condor_starter -classad` there to see why it fails. Repair that, and run condor_reconfig."
    else:
        return
    since = context.stopwatch.since("useless", host, subject)
    evidence = (Evidence("collector", f"{seen} in its first slot", time=startd.heard),)
    yield BROKEN_SLOT.finding(host, subject, summary, remedy, since, context.pool.time, evidence=evidence)


def _finding(host: str, slots: Sequence[Slot], source: str, now: float, reason: str | None) -> Finding:
    """`reason` is from the startd's own ad, which also covers dynamic slots that it has since deleted."""
    evidence = [Evidence(source, f"{slot.full_name}: {slot.broken}", time=slot.heard) for slot in slots[:5]]
    if reason:
        evidence.append(Evidence(source, f"BrokenReasons: {reason}"))
    subject, what = host, "resources"
    if len(slots) > 1:
        what = counted(len(slots), "slot")
    elif slots:
        subject, what = slots[0].name, f"resources of {slots[0].name}"
    why = reason or str(slots[0].broken)
    return BROKEN_SLOT.finding(
        host,
        subject,
        f"The startd on {host} has taken {what} out of service: {' '.join(why.split()).rstrip('.')}.",
        "StartLog gives the cause. Repair it, then drain the node and restart its startd: nothing else frees them.",
        min((slot.entered for slot in slots if slot.entered), default=now),
        now,
        evidence=tuple(evidence),
        count=max(1, len(slots)),
        slots=tuple(slot.name for slot in slots),
    )
