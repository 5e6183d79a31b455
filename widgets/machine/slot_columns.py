"""How a slot's values are written."""

from collections.abc import Callable

from ...model.slot import Slot, SlotKind
from ...model.text import size
from ...themes.tones import Tone
from ..base.cells import gauge
from ..base.spans import Span

_STATE_TONES = {
    "Claimed": Tone.GOOD,
    "Unclaimed": Tone.MUTED,
    "Owner": Tone.MUTED,
    "Matched": Tone.INFO,
    "Backfill": Tone.INFO,
    "Preempting": Tone.WARNING,
    "Drained": Tone.WARNING,
}
_WELL_OVER = 1.2  # times what was given


def state_cell(slot: Slot) -> list[Span]:
    if slot.broken:
        return [("Broken", Tone.CRITICAL)]
    tone = _STATE_TONES.get(slot.state, Tone.PLAIN)
    if slot.state == "Claimed" and slot.activity != "Busy":
        tone = Tone.INFO
    return [("/".join(filter(None, (slot.state, slot.activity))), tone)]


def user_name(slot: Slot) -> str:
    return (slot.user or "").partition("@")[0]


def cpus_cell(slot: Slot) -> list[Span]:
    return _used_of_given(slot, slot.cpus_used, slot.cpus, "{:.1f}".format, "{:g}".format)


def memory_cell(slot: Slot) -> list[Span]:
    return _used_of_given(slot, slot.memory_used_mb, slot.memory_mb, _megabytes, _megabytes)


def gpus_cell(slot: Slot) -> list[Span]:
    return _used_of_given(slot, slot.gpus_used, slot.gpus, "{:.1f}".format, "{:g}".format) if slot.gpus else []


def use_gauge(slot: Slot, used: float | None, given: float | None, width: int) -> list[Span]:
    if used is None or not given or slot.kind is SlotKind.PARTITIONABLE:
        return []
    return gauge(used / given, width, Tone.WARNING if used > given * _WELL_OVER else Tone.GOOD)


def _megabytes(count: float) -> str:
    return size(count * 2**20) if count else "0"


def _used_of_given(
    slot: Slot,
    used: float | None,
    given: float | None,
    write_used: Callable[[float], str],
    write_given: Callable[[float], str],
) -> list[Span]:
    if slot.kind is SlotKind.PARTITIONABLE:
        return [] if given is None else [(f"{write_given(given)} free", Tone.MUTED)]
    if used is None and given is None:
        return []
    limit: Span = ("/?" if given is None else f"/{write_given(given)}", Tone.MUTED)
    if used is None:
        return [("-", Tone.MUTED), limit]
    return [(write_used(used), Tone.WARNING if given and used > given * _WELL_OVER else Tone.PLAIN), limit]
