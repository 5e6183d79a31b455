"""What the collector claims of a slot, beside what its machine shows."""

from ...model.machine import LinkState, Machine
from ...model.slot import Origin, Slot
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.spans import Span, toned


def _difference(one: Slot, other: Slot) -> str:
    """`one`, in the respect in which it is not `other`."""
    if (one.state, one.activity) != (other.state, other.activity):
        return f"{one.state}/{one.activity}"
    if one.job != other.job:
        return f"job {one.job}" if one.job else "no job"
    if one.schedd and other.schedd and one.schedd != other.schedd:
        return f"job {one.job} of {one.schedd}"
    return ""


def truth_of(claim: Slot, machine: Machine | None) -> list[Span]:
    """For a row of the collector's. Empty unless the machine is watched and says otherwise."""
    if not machine or not machine.complete or machine.link.state is not LinkState.UP:
        return []
    own = next((slot for slot in machine.slots if slot.name == claim.name), None)
    from_startd = any(slot.origin is Origin.STARTD for slot in machine.slots)
    starter = machine.processes.get(own.starter or 0) if own else None
    if own is None:
        truth = "no such slot" if from_startd else "no starter" if claim.job else ""
    elif own.origin is Origin.STARTD and (differs := _difference(own, claim)):
        truth = differs
    elif own.job and claim.job != own.job:
        truth = f"job {own.job}"
    elif starter and (starter.is_zombie or starter.is_stopped):
        truth = "starter dead" if starter.is_zombie else "starter stopped"
    elif starter and _job_has_ended(machine, starter.pid):
        truth = "job has ended"
    else:
        truth = ""
    return toned(f"≠ {truth}", Tone.WARNING) if truth else []


def _job_has_ended(machine: Machine, starter: int) -> bool:
    children = [each for each in machine.processes.values() if each.ppid == starter]
    return bool(children) and all(each.is_zombie for each in children)


def claim_of(slot: Slot, machine: Machine) -> list[Span]:
    """For a row of the machine's own. Empty unless the collector has answered and says otherwise."""
    if machine.claims is None or slot.origin is not Origin.STARTD:
        return []
    claim = next((each for each in machine.claims if each.name == slot.name), None)
    says = _difference(claim, slot) if claim else "not listed"
    return toned(f"≠ {says}", Tone.WARNING) if says else []


def connection(machine: Machine, now: float) -> list[Span]:
    if machine.link.state is LinkState.UP:
        return toned("local" if machine.local else "ssh", Tone.GOOD)
    if machine.time:
        return toned(f"lost {brief(now - machine.time + machine.skew)}", Tone.CRITICAL)
    if machine.link.state is LinkState.DOWN:
        return toned("ssh failed", Tone.CRITICAL)
    return toned("connecting", Tone.INFO)
