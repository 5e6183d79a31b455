"""The live screen's last minutes, within a memory bound."""

from bisect import bisect_right
from collections import deque
from collections.abc import Mapping
from dataclasses import is_dataclass
from sys import getsizeof
from typing import Any, cast

from ...model.moment import Moment
from ...model.state import State
from ..config.settings import Config

_SAMPLE = 32  # how many of a long list of changes are measured
_MOST_MOMENTS = 1000


class StateHistory:
    """The states that were on screen. They share most records, so each is charged only for what the next lacks."""

    def __init__(self, config: Config) -> None:
        self.moments: deque[Moment] = deque(maxlen=_MOST_MOMENTS)
        self.bytes = 0
        self._states: deque[State] = deque()
        self._costs: deque[int] = deque()  # in bytes, for each state but the newest
        self._seconds = config.history_minutes * 60
        self._most_bytes = config.history_megabytes * (1 << 20)
        self._gap = config.interval / 2

    def __len__(self) -> int:
        return len(self._states)

    @property
    def start(self) -> float:
        return self._states[0].now

    @property
    def end(self) -> float:
        return self._states[-1].now

    def keep(self, state: State) -> None:
        if not self._seconds or not any(machine.time for machine in state.machines.values()):
            return
        if self._states and state.now < self.end:  # the clock was set back
            self._forget_before(float("inf"))
        last = self._states[-1] if self._states else None
        known: set[str] = set()
        if last:
            known = {finding.id for finding in last.findings}
        new = [finding for finding in state.findings if finding.id not in known and finding.active]
        if last and not new and state.now - last.now < self._gap:
            return
        if last:
            self._costs.append(_unshared(last, state))
            self.bytes += self._costs[-1]
        self._states.append(state)
        self.moments.extend(Moment(state.now, each.id, each.kind, each.severity, each.subject) for each in new)
        self._forget_before(state.now - self._seconds)

    def at(self, time: float) -> State:
        """The state that was on screen then, or else the oldest."""
        return self._states[max(0, self._index(time))]

    def beside(self, time: float, steps: int) -> State | None:
        """Returns the state that many steps from the one at `time`, or None beyond the newest."""
        index = max(0, self._index(time) + steps)
        if index >= len(self._states):
            return None
        return self._states[index]

    def _index(self, time: float) -> int:
        return bisect_right(self._states, time, key=lambda state: state.now) - 1

    def _forget_before(self, time: float) -> None:
        while self._states and (self.start < time or self.bytes > self._most_bytes):
            self._states.popleft()
            if self._costs:
                self.bytes -= self._costs.popleft()
        while self.moments and (not self._states or self.moments[0].time < self.start):
            self.moments.popleft()


def _unshared(old: Any, new: Any) -> int:
    """About how many bytes `old` holds that `new`, its successor, does not."""
    size = getsizeof(old)
    if isinstance(old, (str, int, float)):  # most are, and the tests below are slow
        return size
    pairs: list[tuple[Any, Any]]
    if isinstance(old, Mapping):
        others = cast(Mapping[Any, Any], new if isinstance(new, Mapping) else {})
        items = cast(Mapping[Any, Any], old).items()
        pairs = [(each, others.get(key)) for key, each in items if each is not others.get(key)]
    elif isinstance(old, tuple):
        parts, after = cast(tuple[Any, ...], old), cast(tuple[Any, ...], new if isinstance(new, tuple) else ())
        kept = set(map(id, after))
        aligned = after if len(after) == len(parts) else (None,) * len(parts)
        pairs = [pair for pair in zip(parts, aligned, strict=True) if id(pair[0]) not in kept and pair[0] is not None]
    elif is_dataclass(old):
        return size + _unshared(vars(old), vars(new) if type(new) is type(old) else None)
    else:
        return size
    sample = pairs[:: len(pairs) // _SAMPLE + 1]
    return size + sum(_unshared(*pair) for pair in sample) * len(pairs) // max(1, len(sample))
