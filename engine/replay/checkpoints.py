"""Places in a recording from which it can be played on, so that going back need not begin at its start."""

import copy
import math
import time
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from ...sources.recording.reader import Bookmark
from ..engine import Engine
from .snapshot import Snapshot

LEAST_SPACING = 0.1  # seconds of CPU that it takes to play from one to the next
PLAYING_PER_SAVING = 3  # so saving them slows a replay by a third at most
MOST_BYTES = 160 << 20
MOST_CHECKPOINTS = 400

_BY_TIME = attrgetter("time")


class Checkpoint(NamedTuple):
    time: float  # of the latest frame that had been played
    bookmark: Bookmark
    snapshot: Snapshot


class Checkpoints:
    def __init__(self, engine: Engine) -> None:
        self.spacing = LEAST_SPACING
        self._engine = engine
        self._kept: list[Checkpoint] = []
        self._config = engine.knowledge.config

    @property
    def bytes(self) -> int:
        snapshots = [each.snapshot for each in self._kept]
        return sum(map(Snapshot.bytes_beside, snapshots, [None, *snapshots]))

    def save(self, played: float, bookmark: Bookmark) -> None:
        self._forget_if_outdated()
        engine, began = self._engine, time.process_time()
        knowledge = engine.knowledge
        try:
            snapshot = Snapshot((engine.state, knowledge.memory()), (engine, knowledge, knowledge.logs))
        except Exception:
            self._give_up()
            return
        self._kept.insert(self._after(played), Checkpoint(played, copy.deepcopy(bookmark), snapshot))
        self.spacing = max(LEAST_SPACING, PLAYING_PER_SAVING * (time.process_time() - began))
        self._thin_out(played)

    def latest(self, until: float) -> Checkpoint | None:
        self._forget_if_outdated()
        if place := self._after(until):
            return self._kept[place - 1]
        return None

    def restore(self, checkpoint: Checkpoint) -> Bookmark | None:
        """Puts the engine back as it was, and returns where to read on, or None if it could not."""
        try:
            self._engine.state, memory = checkpoint.snapshot.take_out()
        except Exception:
            self._give_up()
            return None
        self._engine.knowledge.recall(memory)
        return copy.deepcopy(checkpoint.bookmark)

    def _give_up(self) -> None:
        """Something in the engine cannot be copied. The replay stays right, and only goes back more slowly."""
        self.spacing, self._kept = math.inf, []

    def _after(self, when: float) -> int:
        return bisect_right(self._kept, when, key=_BY_TIME)

    def _forget_if_outdated(self) -> None:
        """A checkpoint from before the user silenced a line would bring that line back."""
        if self._config is not self._engine.knowledge.config:
            self._config, self._kept = self._engine.knowledge.config, []

    def _thin_out(self, now: float) -> None:
        """Drops those whose loss leaves the smallest gap, and sooner those that are far from `now`."""
        kept = self._kept

        def worth(place: int) -> float:
            gap = kept[place + 1].time - kept[place - 1].time
            return gap / (abs(kept[place].time - now) + kept[-1].time - kept[0].time + 1)

        while len(kept) > 2:
            if len(kept) <= MOST_CHECKPOINTS and self.bytes <= MOST_BYTES:
                return
            del kept[min(range(1, len(kept) - 1), key=worth)]
