"""When daemons started and stopped. Around those times connections break, on every machine, and mend themselves."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence

_KEPT = 4000


class Restarts:
    def __init__(self, limits: Mapping[str, float]) -> None:
        self._limits = limits
        self._times: list[float] = []

    def add(self, time: float) -> None:
        insort(self._times, time)
        if len(self._times) > _KEPT:
            del self._times[: _KEPT // 4]

    def excuse(self, since: float, until: float) -> bool:
        """Whether lines from `since` to `until` began beside a restart, and ended beside one."""
        return self._is_near(since) and self._is_near(until) and until - since <= 4 * self._limits["restart"]

    def keeps_on(self, spells: Sequence[tuple[float, int]]) -> bool:
        """Whether broken connections are more than a hiccup. Each spell is its start, and its number of rounds."""
        window, needed = self._limits["window"], self._limits["connection_count"]
        return any(
            sum(rounds for time, rounds in spells if start <= time <= start + window) >= needed for start, _ in spells
        )

    def _is_near(self, time: float) -> bool:
        reach = self._limits["restart"]
        at = bisect_left(self._times, time - reach)
        return at < len(self._times) and self._times[at] <= time + reach
