"""Tells a lasting state from a passing one."""

from collections.abc import Hashable


class Stopwatch:
    """Times conditions across samples. One that is not mentioned in a sample has ended, and is forgotten."""

    def __init__(self) -> None:
        self.now: float = 0.0
        self.is_first: bool = True  # no sample came before this one
        self.suspicious = False  # something holds, and has not yet held for long enough
        self._before: dict[Hashable, float] = {}
        self._current: dict[Hashable, float] = {}

    def next_sample(self, now: float) -> None:
        self._before, self._current = self._current, {}
        if now < self.now:  # the clock was set back, or a replay went back
            self._before = {}
        if self.now and now != self.now:
            self.is_first = False
        self.now, self.suspicious = now, False

    def since(self, *condition: Hashable, at: float | None = None) -> float:
        """Returns when the condition, which holds now, was first seen. `at` is now on another machine's clock."""
        if at is None:
            at = self.now
        return self._current.setdefault(condition, self._before.get(condition, at))

    def lasted(self, seconds: float, *condition: Hashable) -> float | None:
        """Returns when the condition was first seen, or None until it has held for that long."""
        since = self.since(*condition)
        if self.now - since >= seconds:
            return since
        self.suspicious = True
        return None
