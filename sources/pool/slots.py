"""The collector's slots by machine, with totals that are kept up as rows come and go."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import add, sub

from ...model.join import with_true_parent
from ...model.names import SlotName
from ...model.order import slot_order
from ...model.pool import PoolMachine, Share, Startd, Totals
from ...model.slot import Origin, Slot, SlotKind
from ..ads.slot import SLOT, STARTD, place
from ..ads.table import AdColumns

_SLOT = SLOT.given(origin=Origin.COLLECTOR)


class SlotIndex:
    """The pool's slots by machine. A change takes time for the machines that it touches, not for the whole pool."""

    def __init__(self) -> None:
        self.machines: dict[str, PoolMachine] = {}
        self.totals = Totals()
        self._users: dict[str, list[float]] = {}

    @property
    def users(self) -> dict[str, Share]:
        return {user: Share(int(share[0]), *share[1:]) for user, share in self._users.items()}

    def change(self, ads: AdColumns, gone: Iterable[tuple[str, str]]) -> None:
        touched: dict[str, tuple[dict[str, Slot], dict[str, Startd]]] = {}

        def open_machine(host: str) -> tuple[dict[str, Slot], dict[str, Startd]]:
            before = self.machines.get(host) or PoolMachine(host, ())
            opened = touched[host] = {slot.name: slot for slot in before.slots}, dict(before.startds)
            return opened

        for full_name, machine in gone:
            name, host = place(full_name, machine)
            if slot := (touched.get(host) or open_machine(host))[0].pop(name, None):
                self._count(slot, -1)
        changed = ads.read(_SLOT)
        for slot in changed:
            if not slot.name:
                continue
            slots = (touched.get(slot.host) or open_machine(slot.host))[0]
            if before := slots.get(slot.name):
                self._count(before, -1)
            slots[slot.name] = slot
            self._count(slot, 1)
        for slot, startd in _startds(ads, changed):
            name, startds = SlotName.on_machine(slot.name).startd, touched[slot.host][1]
            if slot.is_backfill:  # its START is its own, and says nothing of the machine's
                own = startds.get(name, Startd(startd.heard))
                startd = startd._replace(refuses=own.refuses, is_closed=own.is_closed)
            if name not in startds or startds[name].heard <= startd.heard:
                startds[name] = startd
        for host, (slots, startds) in touched.items():
            self._rebuild(host, slots, startds)

    def _count(self, slot: Slot, sign: int) -> None:
        if slot.user is None or slot.holds_data:
            return
        share = self._users.get(slot.user) or self._users.setdefault(slot.user, [0.0] * 5)
        share[0] += sign
        share[1] += sign * (slot.cpus or 0)
        share[2] += sign * (slot.memory_mb or 0)
        share[3] += sign * (slot.gpus or 0)
        share[4] += sign * (slot.cpus_used or 0)
        if not share[0]:
            del self._users[slot.user]

    def _rebuild(self, host: str, by_name: dict[str, Slot], startds: dict[str, Startd]) -> None:
        if before := self.machines.get(host):
            self.totals = Totals._make(map(sub, self.totals, before.totals))
        if not by_name:
            self.machines.pop(host, None)
            return
        ordered = map(by_name.__getitem__, sorted(by_name, key=slot_order))
        slots = tuple([with_true_parent(slot, by_name) if slot.holds_data else slot for slot in ordered])
        if len(startds) > 1:
            running = {SlotName.on_machine(name).startd for name in by_name}
            startds = {name: startd for name, startd in startds.items() if name in running}
        heard = [slot.heard for slot in slots if slot.heard is not None] or [0.0]
        totals = total(slots, startds)
        broken = tuple(slot for slot in slots if slot.broken)
        self.machines[host] = PoolMachine(host, slots, startds, totals, min(heard), max(heard), broken)
        self.totals = Totals._make(map(add, self.totals, totals))


def _startds(ads: AdColumns, slots: Sequence[Slot]) -> Iterable[tuple[Slot, Startd]]:
    if not ads.has("DaemonStartTime"):  # the bulk of a first load
        return ()
    chosen = [bool(slot.name) and slot.kind is not SlotKind.DYNAMIC and slot.heard is not None for slot in slots]
    return zip(compress(slots, chosen), ads.where(chosen).read(STARTD), strict=True)


def total(slots: tuple[Slot, ...], startds: Mapping[str, Startd]) -> Totals:
    """A machine's totals. Backfill slots add nothing to its size, and their jobs claim what the others leave."""
    backfill = [slot for slot in slots if slot.is_backfill]
    if len(backfill) in (0, len(slots)):
        return _total(slots, startds)
    own = _total([slot for slot in slots if not slot.is_backfill], startds)
    lent = _total(backfill, startds)
    cpus_claimed = min(own.cpus, own.cpus_claimed + lent.cpus_claimed)
    cpus_drained = min(own.cpus_drained, own.cpus - cpus_claimed)
    return own._replace(
        slots=len(slots),
        claimed=own.claimed + lent.claimed,
        cpus_claimed=cpus_claimed,
        cpus_drained=cpus_drained,
        cpus_refused=min(own.cpus_refused, own.cpus - cpus_claimed - cpus_drained),
        memory_claimed_mb=min(own.memory_mb, own.memory_claimed_mb + lent.memory_claimed_mb),
        gpus_claimed=min(own.gpus, own.gpus_claimed + lent.gpus_claimed),
    )


def _total(slots: Sequence[Slot], startds: Mapping[str, Startd]) -> Totals:
    claimed = [slot for slot in slots if slot.state == "Claimed"]
    rest = [slot for slot in slots if slot.state != "Claimed"]
    drained = refused = 0.0
    for slot in rest:
        startd = startds.get(SlotName.on_machine(slot.name).startd)
        if slot.state == "Drained" or (startd and startd.draining):
            drained += slot.cpus or 0
        elif slot.state == "Owner" or (startd and startd.refuses):
            refused += slot.cpus or 0
    cpus, memory, gpus = _resources(claimed)
    more_cpus, more_memory, more_gpus = _resources(rest)
    return Totals(
        slots=len(slots),
        claimed=sum(not slot.holds_data for slot in claimed),
        cpus=cpus + more_cpus,
        cpus_claimed=cpus,
        cpus_drained=drained,
        cpus_refused=refused,
        memory_mb=memory + more_memory,
        memory_claimed_mb=memory,
        gpus=gpus + more_gpus,
        gpus_claimed=gpus,
    )


def _resources(slots: list[Slot]) -> tuple[float, float, float]:
    cpus = memory = gpus = 0.0
    for slot in slots:
        cpus += slot.cpus or 0
        memory += slot.memory_mb or 0
        gpus += slot.gpus or 0
    return cpus, memory, gpus
