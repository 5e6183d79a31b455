"""One host, as the collector and the schedds describe it."""

from collections.abc import Mapping, Sequence

from ...model.machine import Machine
from ...model.pool import DaemonAd, Pool, Queue
from ...model.state import State
from ..facts.collector_history import CollectorHistory
from ..kind import Thresholds
from .base import Context
from .stopwatch import Stopwatch


class PoolContext(Context):
    """For rules that set the pool's word beside what a watched machine shows. They run on each new state."""

    def __init__(
        self, host: str, state: State, connected: Mapping[str, Machine], thresholds: Thresholds, stopwatch: Stopwatch
    ) -> None:
        super().__init__(host, thresholds)
        self.name = host
        self.state = state
        self.pool = state.pool
        self.now = state.now
        self.connected = connected  # by name, the machines whose processes we see as they are now
        self.machine = connected.get(host)  # None unless this host is one of them
        self.stopwatch = stopwatch


class AdsContext(Context):
    """For rules that read a host's ads in the collector. They run once for each round of queries."""

    def __init__(
        self,
        host: str,
        pool: Pool,
        daemons: Sequence[DaemonAd],
        history: CollectorHistory,
        thresholds: Thresholds,
        stopwatch: Stopwatch,
    ) -> None:
        super().__init__(host, thresholds)
        self.name = host
        self.pool = pool
        self.machine = pool.machines.get(host)  # None if the collector lists no slot of it
        self.daemons = daemons
        self.history = history
        self.stopwatch = stopwatch


class QueueContext(Context):
    """For rules that walk all the jobs of one schedd. They run each time that a queue is read."""

    def __init__(self, pool: Pool, queue: Queue, thresholds: Thresholds, stopwatch: Stopwatch) -> None:
        super().__init__(queue.host, thresholds)
        self.pool = pool
        self.queue = queue
        self.stopwatch = stopwatch
