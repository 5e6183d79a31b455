"""One machine's slots: dynamic ones under their partitionable one, and a glidein's under the one that it runs in."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from ...model.machine import Machine
from ...model.order import job_order, slot_order
from ...model.pool import Pool
from ...model.slot import Origin, Slot, SlotKind
from ...model.text import counted
from ...themes.tones import Tone
from ..base.ad_table import AdTable
from ..base.cells import elapsed, mark
from ..base.columns import Column
from ..base.marks import Marks
from ..base.outline import Shape
from ..base.spans import Span, joined, text_of, toned
from . import slot_columns as cells
from .comparison import claim_of
from .slot_rows import slot_fields, slot_subject

_ORIGIN_NOTES = {
    Origin.PROCESSES: "from processes, not the startd",
    Origin.COLLECTOR: "from the collector",
    Origin.LOGS: "from logs",
}


def slot_totals(slots: Sequence[Slot], in_full: bool = True) -> list[Span]:
    """Counts the slots by state, as in `5 slots: 4 claimed, 1 unclaimed`."""
    if not slots:
        return []
    states = Counter(slot.state.lower() or "unknown" for slot in slots)
    listed = states.most_common() if in_full else [("claimed", states["claimed"])]
    parts = [[(f"{count:,}", Tone.PLAIN), (f" {state}", Tone.MUTED)] for state, count in listed]
    return [(counted(len(slots), "slot") + ": ", Tone.MUTED), *joined(parts, ", ")]


def _searchable(slot: Slot) -> str:
    return f"{slot.name} {slot.state}/{slot.activity} {slot.job or ''} {slot.user or ''} {cells.image_name(slot)}"


def _outer_first(slot: Slot) -> tuple[bool, bool, Any]:
    """An order in which each slot comes after the one that it is listed under."""
    return slot.inside is not None, "@" in (slot.inside or ""), slot_order(slot.name)


class SlotTable(AdTable[Slot]):
    def __init__(self) -> None:
        shape = Shape[Slot](
            key=lambda slot: slot.full_name,
            text=_searchable,
            children=lambda slot: self._below.get(slot.name, ()),
            subject=lambda slot: slot_subject(slot, self.pool),
            fields=slot_fields(),
        )
        super().__init__(self._make_columns(), shape, id="slots")
        self.pool = Pool()  # its queues tell whose job a slot runs, where the slot's ad does not
        self._slots: Sequence[Slot] = ()
        self._below: dict[str, list[Slot]] = {}
        self._disputed: dict[str, list[Span]] = {}
        self._marks = Marks()
        self._now = 0.0

    def show(self, machine: Machine | None, marks: Marks, now: float) -> None:
        self._marks, self._now = marks, now
        slots: Sequence[Slot] = ()
        self._disputed = {}
        if machine:
            slots = machine.slots
            self._disputed = {slot.name: says for slot in slots if (says := claim_of(slot, machine))}
        wanted = {
            "collector": bool(self._disputed),
            "disk": any(slot.starter and slot.disk_used_kb is not None for slot in slots),
            "gpus": any(slot.gpus for slot in slots),
            "devices": any(slot.starter and slot.gpu_ids for slot in slots),
            "schedd": len({slot.schedd for slot in slots} - {None}) > 1,
            "image": any(map(cells.image_name, slots)),
        }
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        if slots == self._slots:
            self.redraw()
            return
        self._slots, self._below = slots, {}
        roots: list[Slot] = []
        depths: dict[str, int] = {}
        for slot in sorted(slots, key=_outer_first):
            above = slot.parent if slot.parent in depths else slot.inside
            if above is not None and above in depths:
                self._below.setdefault(above, []).append(slot)
                depths[slot.name] = depths[above] + 1
            else:
                roots.append(slot)
                depths[slot.name] = 0
        indented = (" " * 2 * max(0, depths[slot.name] - 1) + slot.name for slot in slots)
        self.make_room("slot", indented, most=32, extra=4)
        self.make_room("job", (text_of(self._job(slot)) for slot in slots), most=16)
        self.make_room("cpus", (text_of(cells.cpus_cell(slot)) for slot in roots), most=10)
        self.set_rows(roots)

    @property
    def count(self) -> int:
        return len(self._slots)

    @property
    def note(self) -> str:
        origins = {slot.origin for slot in self._slots}
        return next((note for origin, note in _ORIGIN_NOTES.items() if origin in origins), "")

    def _mark(self, slot: Slot) -> list[Span]:
        family = [slot]
        if slot.name in self._below and self.is_folded(slot):
            for each in family:
                family += self._below.get(each.name, ())
        return mark(self._marks.severity(slot.host, *(name for each in family for name in (each.name, each.job_key))))

    def _job(self, slot: Slot) -> list[Span]:
        if slot.kind is SlotKind.PARTITIONABLE:
            jobs = sum(1 for each in self._below.get(slot.name, ()) if each.job)
            return toned(counted(jobs, "job") if jobs else "", Tone.MUTED)
        return toned(slot.job or "", Tone.JOB)

    def ad_key(self, row: Slot) -> Hashable:
        return row.host, row.name

    def _make_columns(self) -> list[Column[Slot]]:
        column = Column[Slot]
        return [
            column("mark", 2, self._mark, title=""),
            column(
                "slot",
                9,
                lambda s: toned(s.name, Tone.ACCENT),
                lambda s: slot_order(s.name),
                grow=1,
                most=24,
                tree=True,
            ),
            column("state", 14, cells.state_cell, lambda s: (s.state, s.activity), grow=3, most=22),
            column(
                "time", 6, lambda s: elapsed(s.entered, self._now), lambda s: s.entered and -s.entered, 4, right=True
            ),
            column("collector", 14, lambda s: self._disputed.get(s.name, ""), None, 5, grow=3, most=22),
            column("job", 6, self._job, lambda s: s.job and job_order(s.job), 1, grow=3, most=13),
            column("user", 6, cells.user_name, lambda s: s.user, 3, grow=2, most=16),
            column("schedd", 8, lambda s: toned(s.schedd or "", Tone.MUTED), lambda s: s.schedd, 3, grow=2, most=24),
            column("cpus", 7, cells.cpus_cell, lambda s: s.cpus_used, 2, right=True),
            column("cpu-gauge", 6, lambda s: cells.use_gauge(s, s.cpus_used, s.cpus, 6), None, 7, title=""),
            column("memory", 9, cells.memory_cell, lambda s: s.memory_used_mb, 2, right=True),
            column(
                "memory-gauge", 6, lambda s: cells.use_gauge(s, s.memory_used_mb, s.memory_mb, 6), None, 8, title=""
            ),
            column("disk", 9, cells.disk_cell, lambda s: s.disk_used_kb, 6, right=True),
            column("gpus", 6, cells.gpus_cell, cells.gpus_in_use, 3, right=True),
            column("devices", 8, cells.devices_cell, lambda s: s.gpu_ids, 5, grow=1, most=14),
            column("image", 6, lambda s: toned(cells.image_name(s), Tone.INFO), cells.image_name, 6, grow=2, most=24),
            column("starter", 7, lambda s: toned(str(s.starter or ""), Tone.MUTED), lambda s: s.starter, 9, right=True),
        ]
