"""Keeps one machine's slot ads from the probe's changes."""

from collections.abc import Mapping
from typing import Any

from ...model.slot import Origin, Slot
from ..ads.slot import SLOT
from ..ads.table import AdColumns
from ..remote.protocol import Unreadable

MAX_SLOTS = 20_000


class SlotAds:
    def __init__(self, origin: Origin) -> None:
        self.time = 0.0
        self.duty_cycle: float | None = None
        self.broken: str | None = None
        self._decoder = SLOT.given(origin=origin)
        self._ads: dict[str, dict[str, Any]] = {}
        self._slots: tuple[str, tuple[Slot, ...]] | None = None

    def apply(self, changed: Mapping[str, Mapping[str, Any]], gone: list[str], time: float) -> None:
        for name in gone:
            self._ads.pop(name, None)
        for name, attributes in changed.items():
            self._ads.setdefault(name, {}).update(attributes)
        if len(self._ads) > MAX_SLOTS:
            self._ads.clear()
            raise Unreadable(f"the probe sent more than {MAX_SLOTS:,} slots")
        self.time, self._slots = time, None

    def slots(self, host: str) -> tuple[Slot, ...]:
        if self._slots is None or self._slots[0] != host:
            # The startd's own ads have no LastHeardFrom: they hold at the time of its answer.
            ads = [
                {"LastHeardFrom": self.time, **ad, "Name": f"{name}@{host}", "Machine": host}
                for name, ad in self._ads.items()
            ]
            self._slots = host, tuple(AdColumns.of_ads(ads).read(self._decoder))
        return self._slots[1]
