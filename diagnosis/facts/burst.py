"""Counts the log records of one incident, and notices when enough of them fall within a window."""

from collections import deque
from collections.abc import Sequence

from ...model.log import LogRecord
from .bounded import Recent

MOST_VALUES = 20  # of each field


class Burst:
    def __init__(self, needed: float, window: float, live: bool, once_in_excerpt: bool = False) -> None:
        """People paste one round of what goes on for ever, so for some faults `once_in_excerpt` is enough."""
        self._once_in_excerpt = once_in_excerpt
        self._times: deque[float] = deque(maxlen=max(1, int(needed)))
        self._window = window
        self._live = live
        self._begin()

    def _begin(self) -> None:
        self.reached = False
        self.count = 0
        self.records: list[LogRecord] = []  # the first, and the latest three
        self._values: dict[str, Recent[str, bool]] = {}
        self._totals: dict[str, float] = {}
        self._largest: dict[str, float] = {}

    def add(self, record: LogRecord) -> None:
        if self._ended_before(record):
            self._begin()
        self.count += 1
        self.records = [*self.records[:1], *self.records[1:][-2:], record]
        self._times.append(record.time)
        is_dense = len(self._times) == self._times.maxlen and abs(record.time - self._times[0]) <= self._window
        if is_dense or (record.excerpt and self._once_in_excerpt):
            self.reached = True

    def _ended_before(self, record: LogRecord) -> bool:
        """A pause of a whole window ends an incident. Files keep one that was reached, as it may be the only one."""
        if not self.records or record.time - self.last <= self._window:
            return False
        return self._live or not self.reached

    def is_same_try(self, record: LogRecord, seconds: float) -> bool:
        """True if the record follows the last one so closely that it is another line about the same failure."""
        return bool(self.records) and abs(record.time - self.last) <= seconds

    def note(self, name: str, value: str) -> None:
        self._values.setdefault(name, Recent(MOST_VALUES)).put(value, True)

    def note_amount(self, name: str, amount: float) -> None:
        self._totals[name] = self.total(name) + amount
        self._largest[name] = max(self.largest(name), amount)

    def values(self, name: str) -> list[str]:
        """The different values that were noted under that name, the latest first."""
        return list(reversed(self._values.get(name, {})))

    def total(self, name: str) -> float:
        return self._totals.get(name, 0.0)

    def largest(self, name: str) -> float:
        return self._largest.get(name, 0.0)

    @property
    def host(self) -> str | None:
        return self.records[0].host

    @property
    def since(self) -> float:
        return min(record.time for record in self.records)

    @property
    def last(self) -> float:
        return max(record.time for record in self.records)


def densest(moments: Sequence[float], window: float) -> int:
    """Returns how many of the sorted times fall within one window, at most."""
    first = most = 0
    for index, moment in enumerate(moments):
        while moment - moments[first] > window:
            first += 1
        most = max(most, index - first + 1)
    return most
