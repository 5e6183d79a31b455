"""After each reading of a queue, examines one idle job of each kind."""

import time
import zlib
from collections import Counter
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Sequence, Tuple

from ..base.job_status import IDLE, IN_A_RUN
from ..base.refusal import explain
from ..condor.installations import MasterInstallation
from ..context import Context, Loop
from .ads import JobId
from .analysis import Analyst, Running, count_running
from .ranges import JobRange

if TYPE_CHECKING:
    from ...sources.remote.queue import QueueAnalysis

# The schedd gives jobs that matchmaking cannot tell apart one AutoClusterId. The rest is for those that lack one.
_ALIKE_IN = ["Owner", "JobUniverse", "AccountingGroup", "RequestCpus", "RequestMemory", "DeferralTime"]
COLUMNS = ["ClusterId", "ProcId", "JobStatus", "AutoClusterId", "JobCoolDownExpiration", *_ALIKE_IN, "LastRejMatchTime"]
_REJECTED = len(COLUMNS) - 1
MOST_KINDS = 1000
_NEVER = 1e6  # seconds: the loop runs only when it is woken


class IdleWatch:
    """Analyses one queue's idle jobs in a thread of its own, so that a slow collector does not hold up the queue."""

    def __init__(
        self, context: Context, installation: MasterInstallation, name: str, schedd: Optional[str], pool: Optional[str]
    ) -> None:
        self._context = context
        self._name = name
        self._analyst = Analyst(installation, schedd, pool)
        self._work: Tuple[Dict[JobId, str], Running] = ({}, {})
        self._loop: Optional[Loop] = None

    def sort_out(self, ranges: Sequence[JobRange]) -> List[Optional[str]]:
        """Returns each range's likeness, or None if its jobs are not idle.

        The rows start with COLUMNS, and are in order.
        """
        now = time.time()
        known: Dict[Tuple[Any, ...], str] = {}
        samples: Dict[str, Tuple[int, JobId]] = {}  # the negotiator gives its reason to only one job of a kind
        likenesses: List[Optional[str]] = []
        sizes: "Counter[str]" = Counter()
        for row, jobs in ranges:
            if row[2] != IDLE:
                likenesses.append(None)
                continue
            cluster, proc, _, autocluster, cool_down = row[:5]
            is_cooling = type(cool_down) is int and cool_down > now
            own_cluster = cluster if autocluster in (None, -1) else None
            kind = (autocluster, own_cluster, is_cooling, *row[5:_REJECTED])
            likeness = known.get(kind)
            if likeness is None:
                likeness = known[kind] = "{:08x}".format(zlib.crc32(ascii(kind).encode()))
                samples[likeness] = (0, (cluster, proc))
            if type(row[_REJECTED]) is int and row[_REJECTED] > samples[likeness][0]:
                samples[likeness] = (row[_REJECTED], (cluster, proc))
            likenesses.append(likeness)
            sizes[likeness] += jobs
        running = count_running(
            (row[2], row[6], row[5]) for row, jobs in ranges if row[2] in IN_A_RUN for _ in range(jobs)
        )
        self._work = {samples[likeness][1]: likeness for likeness, _ in sizes.most_common(MOST_KINDS)}, running
        return likenesses

    def examine(self) -> None:
        if self._loop:
            self._loop.wake()
        else:
            self._loop = self._context.every("idle_jobs " + self._name, _NEVER, self._analyse)

    def stop(self) -> None:
        if self._loop:
            self._loop.stop()

    def _analyse(self) -> None:
        outcome: "QueueAnalysis" = {"schedd": self._name}
        try:
            outcome["analysis"] = self._analyst.analyse(*self._work)
        except Exception as error:
            outcome["why"] = explain(error).why
        self._context.publish("pool_analysis", outcome)
