"""How a slot's values are written."""

from collections.abc import Callable

from ...model.names import without_domain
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
    if slot.holds_data and slot.state == "Claimed":
        return [("Shared files", Tone.INFO)]
    if slot.is_frozen and slot.activity != "Suspended":
        return [(f"{slot.state}/Frozen", Tone.WARNING)]
    tone = _STATE_TONES.get(slot.state, Tone.PLAIN)
    if slot.state == "Claimed" and slot.activity != "Busy":
        tone = Tone.INFO
    return [("/".join(filter(None, (slot.state, slot.activity))), tone)]


def user_name(slot: Slot) -> str:
    return without_domain(slot.user or "")


def cpus_cell(slot: Slot) -> list[Span]:
    return _used_of_given(slot, slot.cpus_used, slot.cpus, "{:.1f}".format, "{:g}".format)


def memory_cell(slot: Slot) -> list[Span]:
    return _used_of_given(slot, slot.memory_used_mb, slot.memory_mb, _megabytes, _megabytes)


def disk_cell(slot: Slot) -> list[Span]:
    used = slot.disk_used_kb if slot.starter else None
    return _used_of_given(slot, used, slot.disk_kb, _kilobytes, _kilobytes)


def gpus_cell(slot: Slot) -> list[Span]:
    """The GPUs' use now if nvidia-smi reports it, and otherwise the average from the ad."""
    if not slot.gpus:
        return []
    return _used_of_given(slot, gpus_in_use(slot), slot.gpus, "{:.1f}".format, "{:g}".format)


def gpus_in_use(slot: Slot) -> float | None:
    uses = [gpu.use for gpu in slot.devices if gpu.use is not None]
    return sum(uses) / 100 if uses else slot.gpus_used


def devices_cell(slot: Slot) -> list[Span]:
    """`#0,2 31G`: the cards as nvidia-smi numbers them, and the memory in use on them."""
    if slot.devices:
        numbers = ",".join(str(gpu.number) for gpu in slot.devices)
        spans: list[Span] = [(f"#{numbers}", Tone.ACCENT)]
        if memory := [gpu.memory_used_mb for gpu in slot.devices if gpu.memory_used_mb is not None]:
            spans.append((f" {_megabytes(sum(memory))}", Tone.PLAIN))
        return spans
    if slot.starter and slot.gpu_ids:
        return [(slot.gpu_ids, Tone.MUTED)]
    return []


def image_name(slot: Slot) -> str:
    """The name of the job's container image, without its registry or folder."""
    if slot.resources is None or not slot.resources.image:
        return ""
    return slot.resources.image.rstrip("/").rpartition("/")[2]


def use_gauge(slot: Slot, used: float | None, given: float | None, width: int) -> list[Span]:
    if used is None or not given or slot.kind is SlotKind.PARTITIONABLE:
        return []
    return gauge(used / given, width, Tone.WARNING if used > given * _WELL_OVER else Tone.GOOD)


def _megabytes(count: float) -> str:
    return size(count * 2**20) if count else "0"


def _kilobytes(count: float) -> str:
    return _megabytes(count / 1024)


def _used_of_given(
    slot: Slot,
    used: float | None,
    given: float | None,
    write_used: Callable[[float], str],
    write_given: Callable[[float], str],
) -> list[Span]:
    if given is None:
        if used is None or slot.kind is SlotKind.PARTITIONABLE:
            return []
        return [(write_used(used), Tone.PLAIN), ("/?", Tone.MUTED)]
    if slot.kind is SlotKind.PARTITIONABLE:
        return [(f"{write_given(given)} free", Tone.MUTED)]
    limit: Span = (f"/{write_given(given)}", Tone.MUTED)
    if used is None:
        return [("-", Tone.MUTED), limit]
    if given and used > given * _WELL_OVER:
        return [(write_used(used), Tone.WARNING), limit]
    return [(write_used(used), Tone.PLAIN), limit]
