"""Compares the machines that the pool's other collectors list with those of the one that is shown."""

import time
from functools import partial
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Set

from ..base.background import in_background
from ..condor.ads import all_of
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, FIRST_SLOTS, QUICK_PAUSE, QUICK_TRIES, NoAnswer, ToolQuery, ask
from ..context import Context
from .collector import Collector

if TYPE_CHECKING:
    from ...sources.remote import pool as wire

SECONDS = 60
DEADLINE = 11
SETTLED = 60  # a startd that is younger may not have reached every collector yet


class ListedMachines(NamedTuple):
    machines: Set[str]
    settled: Set[str]


class OtherCollectors:
    def __init__(
        self, context: Context, installation: MasterInstallation, collector: Collector, constraint: Optional[str]
    ) -> None:
        self._context = context
        self._installation = installation
        self._collector = collector
        self._constraint = all_of(constraint, FIRST_SLOTS)
        self._outages: Dict[str, "wire.OutageRow"] = {}

    def compare(self) -> None:
        shown, began = str(self._collector.address), time.time()
        asking = {host: in_background(partial(self._list, host)) for host in [shown, *self._collector.others]}
        listings: Dict[str, ListedMachines] = {}
        for host, listing in asking.items():
            try:
                listings[host] = listing()
                self._outages.pop(host, None)
            except NoAnswer as failure:
                since, failures = began, 1
                if host in self._outages:
                    before = self._outages[host]
                    since, failures = before["since"], before["failures"] + 1
                self._outages[host] = {"since": since, "failures": failures, "why": failure.why}
        others: List["wire.OtherCollectorRow"] = []
        for host in list(asking)[1:]:
            ours, theirs = listings.get(shown), listings.get(host)
            lacks: List[str] = []
            adds: List[str] = []
            if ours and theirs:
                lacks = sorted(ours.settled - theirs.machines)
                adds = sorted(theirs.settled - ours.machines)
            others.append(
                {
                    "name": host,
                    "outage": self._outages.get(host),
                    "lacks": len(lacks),
                    "adds": len(adds),
                    "example": next(iter(adds + lacks), ""),
                }
            )
        comparison: "wire.CollectorComparison" = {"shown": shown, "others": others}
        self._context.publish("pool_collectors", comparison)
        is_unsure = any(outage["failures"] < QUICK_TRIES for outage in self._outages.values())
        self._context.loops["pool_collectors"].seconds = QUICK_PAUSE if is_unsure else SECONDS

    def _list(self, host: str) -> ListedMachines:
        columns = ["Machine", f"MyCurrentTime - DaemonStartTime < {SETTLED}"]
        rows = ask(self._installation, ToolQuery(COLLECTOR, columns, self._constraint, pool=host), DEADLINE).rows()
        return ListedMachines({str(row[0]) for row in rows}, {str(row[0]) for row in rows if row[1] is not True})
