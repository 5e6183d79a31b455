"""What the collector claims of a slot, beside what its machine shows."""

from ...model.machine import LinkState, Machine
from ...model.slot import Origin, Slot
from ...themes.tones import Tone
from ..base.cells import brief
from ..base.spans import Span, toned


def _difference(one: Slot, other: Slot) -> str:
    """Describes `one` in the first respect in which it differs from `other`. Empty if they agree."""
    if (one.state, one.activity) != (other.state, other.activity):
        return f"{one.state}/{one.activity}"
    if one.job != other.job:
        return f"job {one.job}" if one.job else "no job"
    if one.schedd and other.schedd and one.schedd != other.schedd:
        return f"job {one.job} of {one.schedd}"
    return ""


def truth_of(claim: Slot, machine: Machine | None) -> list[Span]:
    """What the machine shows against a slot of the collector's. Empty if they agree or the machine is not watched."""
    if not machine or not machine.complete or machine.link.state is not LinkState.UP:
        return []
    return _disagreement(_what_the_machine_shows(claim, machine))


def _disagreement(words: str) -> list[Span]:
    return toned(f"≠ {words}", Tone.WARNING) if words else []


def _what_the_machine_shows(claim: Slot, machine: Machine) -> str:
    own = next((slot for slot in machine.slots if slot.name == claim.name), None)
    if own is None:
        if any(slot.origin is Origin.STARTD for slot in machine.slots):
            return "no such slot"
        return "no starter" if claim.job else ""
    if own.origin is Origin.STARTD and (differs := _difference(own, claim)):
        return differs
    if own.job and claim.job != own.job:
        return f"job {own.job}"
    starter = machine.processes.get(own.starter or 0)
    if starter is None:
        return ""
    if starter.is_zombie:
        return "starter dead"
    if starter.is_stopped:
        return "starter stopped"
    if _job_has_ended(machine, starter.pid):
        return "job has ended"
    return ""


def _job_has_ended(machine: Machine, starter: int) -> bool:
    children = [each for each in machine.processes.values() if each.ppid == starter]
    return bool(children) and all(each.is_zombie for each in children)


def claim_of(slot: Slot, machine: Machine) -> list[Span]:
    """What the collector says against a slot of the machine's. Empty if they agree or it has not answered."""
    if machine.claims is None or slot.origin is not Origin.STARTD:
        return []
    claim = next((each for each in machine.claims if each.name == slot.name), None)
    if claim is None:
        return _disagreement("not listed")
    return _disagreement(_difference(claim, slot))


def connection(machine: Machine, now: float) -> list[Span]:
    if machine.link.state is LinkState.UP:
        return toned("local" if machine.local else "ssh", Tone.GOOD)
    if machine.time:
        return toned(f"lost {brief(now - machine.time + machine.skew)}", Tone.CRITICAL)
    if machine.link.state is LinkState.DOWN:
        return toned("ssh failed", Tone.CRITICAL)
    return toned("connecting", Tone.INFO)
