"""Keeps one machine's slot ads from the probe's changes."""

from typing import Any

from ...model.join import parent_of
from ...model.slot import Origin, Slot, SlotKind
from ..ads.rows import lost_resources
from ..fields import moment, number, text
from ..source import Message

MAX_SLOTS = 20_000
_BROKEN = ("BrokenSlotCpus", "BrokenSlotMemory", "BrokenSlotGPUs", "BrokenSlotDisk")
_KINDS = {kind.value: kind for kind in SlotKind}


class SlotAds:
    def __init__(self, origin: Origin) -> None:
        self.time = 0.0
        self.duty_cycle: float | None = None
        self._origin = origin
        self._ads: dict[str, dict[str, Any]] = {}
        self._slots: tuple[str, tuple[Slot, ...]] | None = None

    def apply(self, data: Message, time: float) -> None:
        for name in data["gone"]:
            self._ads.pop(name, None)
        for name, changed in data["set"].items():
            self._ads.setdefault(name, {}).update(changed)
        if len(self._ads) > MAX_SLOTS:
            self._ads.clear()
            raise ValueError(f"more than {MAX_SLOTS} slots")
        self.time, self.duty_cycle, self._slots = time, number(data.get("duty")), None

    def slots(self, host: str) -> tuple[Slot, ...]:
        if self._slots is None or self._slots[0] != host:
            self._slots = host, tuple(self._slot(name, host, ad) for name, ad in self._ads.items())
        return self._slots[1]

    def _slot(self, name: str, host: str, ad: dict[str, Any]) -> Slot:
        kind = _KINDS.get(str(ad.get("SlotType")), SlotKind.STATIC)
        gpus_used = number(ad.get("GPUsAverageUsage"))
        return Slot(
            name,
            host,
            kind,
            text(ad.get("State")) or "Unknown",
            text(ad.get("Activity")) or "",
            self._origin,
            entered=moment(ad.get("EnteredCurrentActivity")),
            heard=moment(ad.get("LastHeardFrom")) or self.time,
            parent=parent_of(name) if kind is SlotKind.DYNAMIC else None,
            job=text(ad.get("JobId")),
            user=text(ad.get("RemoteUser")),
            submit_host=text(ad.get("ClientMachine")),
            job_started=moment(ad.get("JobStart")),
            cpus=number(ad.get("Cpus")),
            memory_mb=number(ad.get("Memory")),
            gpus=number(ad.get("GPUs")),
            gpus_used=number(ad.get("DeviceGPUsAverageUsage")) if gpus_used is None else gpus_used,
            broken=text(ad.get("SlotBrokenReason")) or lost_resources([ad.get(name) for name in _BROKEN]),
        )
