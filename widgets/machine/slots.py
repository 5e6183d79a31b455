"""One machine's slots, with dynamic slots under their partitionable one."""

from collections import Counter
from collections.abc import Sequence

from ...model.machine import Machine
from ...model.order import job_order, slot_order
from ...model.slot import Origin, Slot, SlotKind
from ...model.text import counted
from ...themes.tones import Tone
from ..base.cells import elapsed, mark
from ..base.columns import Column
from ..base.marks import Marks
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Span, joined, text_of, toned
from ..base.table import Table
from . import slot_columns as cells
from .comparison import claim_of

_ORIGIN_NOTES = {
    Origin.PROCESSES: "from processes, not the startd",
    Origin.COLLECTOR: "from the collector",
    Origin.LOGS: "from logs",
}


def slot_totals(slots: Sequence[Slot], in_full: bool = True) -> list[Span]:
    """`5 slots: 4 claimed, 1 unclaimed`."""
    states = Counter(slot.state.lower() or "unknown" for slot in slots)
    listed = states.most_common() if in_full else [("claimed", states["claimed"])]
    parts = [[(f"{count:,}", Tone.PLAIN), (f" {state}", Tone.MUTED)] for state, count in listed]
    return [(counted(len(slots), "slot") + ": ", Tone.MUTED), *joined(parts, ", ")] if slots else []


class SlotTable(Table[Slot]):
    def __init__(self) -> None:
        shape = Shape[Slot](
            key=lambda slot: slot.full_name,
            text=lambda slot: f"{slot.name} {slot.state}/{slot.activity} {slot.job or ''} {slot.user or ''}",
            children=lambda slot: self._dynamic.get(slot.name, ()),
            subject=lambda slot: Selection(slot.host, slot, job=slot.job, submit_host=slot.submit_host),
        )
        super().__init__(self._make_columns(), shape, id="slots")
        self._slots: Sequence[Slot] = ()
        self._dynamic: dict[str, list[Slot]] = {}
        self._disputed: dict[str, list[Span]] = {}
        self._marks = Marks()
        self._now = 0.0

    def show(self, machine: Machine | None, marks: Marks, now: float) -> None:
        self._marks, self._now = marks, now
        slots = machine.slots if machine else ()
        self._disputed = {slot.name: says for slot in slots if machine and (says := claim_of(slot, machine))}
        idle = {"gpus": not any(slot.gpus for slot in slots), "collector": not self._disputed}
        self.hidden_columns = [name for name, is_idle in idle.items() if is_idle]
        if slots == self._slots:
            self.redraw()
            return
        self._slots, self._dynamic = slots, {}
        parents = {slot.name for slot in slots if not slot.parent}
        roots: list[Slot] = []
        for slot in sorted(slots, key=lambda slot: slot_order(slot.name)):
            (self._dynamic.setdefault(slot.parent, []) if slot.parent and slot.parent in parents else roots).append(
                slot
            )
        self.make_room("slot", (slot.name for slot in slots), most=28, extra=4)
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
        dynamic = self._dynamic.get(slot.name, ())
        family = (slot, *dynamic) if dynamic and self.is_folded(slot) else (slot,)
        return mark(self._marks.severity(slot.host, *(name for each in family for name in (each.name, each.job))))

    def _job(self, slot: Slot) -> list[Span]:
        if slot.kind is SlotKind.PARTITIONABLE:
            jobs = sum(1 for each in self._dynamic.get(slot.name, ()) if each.job)
            return toned(counted(jobs, "job") if jobs else "", Tone.MUTED)
        return toned(slot.job or "", Tone.JOB)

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
            column("cpus", 7, cells.cpus_cell, lambda s: s.cpus_used, 2, right=True),
            column("cpu-gauge", 6, lambda s: cells.use_gauge(s, s.cpus_used, s.cpus, 6), None, 7, title=""),
            column("memory", 9, cells.memory_cell, lambda s: s.memory_used_mb, 2, right=True),
            column(
                "memory-gauge", 6, lambda s: cells.use_gauge(s, s.memory_used_mb, s.memory_mb, 6), None, 8, title=""
            ),
            column("gpus", 6, cells.gpus_cell, lambda s: s.gpus_used, 3, right=True),
            column("starter", 7, lambda s: toned(str(s.starter or ""), Tone.MUTED), lambda s: s.starter, 9, right=True),
        ]
