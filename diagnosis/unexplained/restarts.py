"""When daemons started and stopped. Around those times connections break, on every machine, and mend themselves."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence

_KEPT = 4000
_SHUTTING_DOWN = 10.0  # seconds


class Restarts:
    def __init__(self, limits: Mapping[str, float]) -> None:
        self._limits = limits
        self._times: list[float] = []
        self._stops: list[float] = []  # the times at which a daemon was told to stop

    def add(self, time: float, is_stop: bool) -> None:
        _insert(self._times, time)
        if is_stop:
            _insert(self._stops, time)

    def is_shutdown(self, since: float, until: float) -> bool:
        """True if some daemon was just shutting down, which cuts short whatever it was doing with others."""
        return _any_between(self._stops, until - _SHUTTING_DOWN, since + 1)

    def excuse(self, since: float, until: float) -> bool:
        """True if lines from `since` to `until` began beside a restart, and ended beside one."""
        return self._is_near(since) and self._is_near(until) and until - since <= 4 * self._limits["restart"]

    def keeps_on(self, spells: Sequence[tuple[float, int]]) -> bool:
        """True if connections broke too often to be chance. Each spell is its start, and its number of rounds."""
        window, needed = self._limits["window"], self._limits["connection_count"]
        return any(
            sum(rounds for time, rounds in spells if start <= time <= start + window) >= needed for start, _ in spells
        )

    def _is_near(self, time: float) -> bool:
        reach = self._limits["restart"]
        return _any_between(self._times, time - reach, time + reach)


def _insert(times: list[float], time: float) -> None:
    insort(times, time)
    if len(times) > _KEPT:
        del times[: _KEPT // 4]


def _any_between(times: list[float], low: float, high: float) -> bool:
    at = bisect_left(times, low)
    return at < len(times) and times[at] <= high
