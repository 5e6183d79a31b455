"""`pool.watch`: the whole pool, from its collector and schedds. Only one probe of a session is asked for this."""

import socket
import time
from typing import Any, Dict, List, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.ads import DAEMON_COLUMNS, Row
from ..condor.installations import Installation
from ..condor.query import QUICK_PAUSE, QUICK_TRIES, Collector, NoAnswer, chunks, is_plain_name
from ..context import Context, Json, Loop, Request
from .intervals import Intervals
from .queue import QueueWatch
from .slots import Slots

MOST_SCHEDDS = 8
_DAEMONS = (
    'MyType != "Machine" && (MyType == "Scheduler" || (MyType == "DaemonMaster" && STARTD_StartTime > 0)'
    ' || (MyType == "StartD" && (CondortopFindings =!= undefined || BrokenReasons =!= undefined)))'
)
_JOBS = DAEMON_COLUMNS.index("TotalJobAds")


def _number(value: Any) -> float:
    return value if type(value) in (int, float) else 0


def _greet(collector: Collector) -> Tuple[List[Row], float, Optional[float]]:
    """Its own ad; a time that its clock has reached, which may be far from ours; and when it started."""
    ours = int(time.time()) - 1
    rows = collector.rows(["-collector"], [*DAEMON_COLUMNS, "StatsLastUpdateTime", "StatsLifetime"], prompt=True)
    if not rows:
        return [], 0, None
    # It fills in its own statistics as it answers. Their time is that of the last ad that it received.
    *own, now, lifetime = max(rows, key=lambda row: _number(row[-2]))
    now = _number(now)
    started = now - lifetime if now and _number(lifetime) else None
    if now < ours - 1 and collector.rows(["-collector", "-constraint", f"time() >= {ours}"], ["Name"], prompt=True):
        now = ours
    return [own], now, started


class PoolWatch:
    def __init__(self, context: Context, args: Json) -> None:
        self._context = context
        self._address: Optional[str] = args.get("pool")
        self._constraint: Optional[str] = args.get("constraint")
        self._interval = float(args.get("collector_interval") or 10)
        self._schedd_interval = float(args.get("schedd_interval") or 60)
        self._sources: Optional[Tuple[Installation, Collector, Slots, Intervals]] = None
        self._daemons: Dict[Tuple[str, str], Row] = {}
        self._queues: Dict[str, Loop] = {}
        self._schedds: Optional[Json] = None
        self._has_own_schedd = False
        self._round_began = 0.0
        self._failing_since: Optional[float] = None
        self._failures = 0
        self._loop: Optional[Loop] = None

    def start(self) -> None:
        self._loop = self._context.every("pool_collector", self._interval, self._round)

    def stop(self) -> None:
        for loop in self._queues.values():
            loop.stop()

    def _begin(self) -> Tuple[Installation, Collector, Slots, Intervals]:
        installation = self._context.installation()
        settings = installation.settings
        host = settings.get("FULL_HOSTNAME") or socket.gethostname()
        configured = settings.get("UPDATE_INTERVAL", "")
        interval = int(configured) if configured.isdecimal() else 300
        start = {
            "asker": host,
            "collector": self._address or settings.get("COLLECTOR_HOST"),
            "constraint": self._constraint,
            "update_interval": interval,
            "collector_interval": self._interval,
            "schedd_interval": self._schedd_interval,
        }
        self._context.publish("pool", start)
        self._has_own_schedd = not self._address and "SCHEDD" in installation.names("DAEMON_LIST")
        if self._has_own_schedd:  # found by its address file, so it needs no collector
            self._watch_queues(installation, {host: (host, [])})
        collector = Collector(installation, self._address, self._report_silence)
        slots = Slots(collector, self._constraint, lambda data: self._context.publish("pool_slots", data))
        return installation, collector, slots, Intervals(installation, self._address, interval)

    def _round(self) -> None:
        self._sources = self._sources or self._begin()
        self._round_began = time.time()
        try:
            self._ask(*self._sources)
            self._failing_since, self._failures = None, 0
        except NoAnswer as error:
            if self._address and "unknown host" in str(error):
                raise Refusal(f"--pool names an {error}", "Give the central manager's host name.") from error
            self._failures += 1
            self._report_outage(str(error))
        if self._loop:
            backing_off = self._interval * min(3, max(1, self._failures / 10))
            resting = 2 * (time.time() - self._round_began) if not self._failures else 0  # from a slow collector
            self._loop.seconds = QUICK_PAUSE if 0 < self._failures < QUICK_TRIES else max(backing_off, resting)

    def _report_silence(self) -> None:
        self._report_outage("the query is still waiting")

    def _report_outage(self, why: str) -> None:
        self._failing_since = self._failing_since or self._round_began
        self._context.publish("pool_outage", {"since": self._failing_since, "failures": self._failures, "why": why})

    def _ask(self, installation: Installation, collector: Collector, slots: Slots, intervals: Intervals) -> None:
        own, now, started = _greet(collector)
        slots.refresh(now)
        daemons = own + collector.rows(["-any", "-constraint", _DAEMONS], DAEMON_COLUMNS)
        self._send_daemons(daemons)
        if not self._has_own_schedd:
            self._watch_listed_queues(installation, daemons)
        now = now or slots.newest
        intervals.update(slots.unstated, now)
        outcome = {"time": now, "listed": slots.listed, "started": started, "intervals": intervals.answers}
        self._context.publish("pool_round", outcome)

    def _send_daemons(self, rows: List[Row]) -> None:
        before, self._daemons = self._daemons, {(str(row[0]), str(row[1])): row for row in rows}
        for chunk in chunks([list(key) for key in before if key not in self._daemons], 500):
            self._context.publish("pool_daemons", {"gone": chunk})
        for chunk in chunks([row for key, row in self._daemons.items() if before.get(key) != row], 500):
            self._context.publish("pool_daemons", {"rows": chunk})

    def _watch_listed_queues(self, installation: Installation, daemons: List[Row]) -> None:
        """Those already watched stay, so that a schedd's rank does not make it be asked more often."""
        schedds = [row for row in daemons if row[0] == "Scheduler" and is_plain_name(str(row[1]))]
        schedds.sort(key=lambda row: (row[1] not in self._queues, -_number(row[_JOBS])))
        pool = ["-pool", self._address] if self._address else []
        chosen = {str(row[1]): (str(row[2]), [*pool, "-name", str(row[1])]) for row in schedds[:MOST_SCHEDDS]}
        self._watch_queues(installation, chosen, len(schedds) - len(chosen))

    def _watch_queues(
        self, installation: Installation, wanted: Dict[str, Tuple[str, List[str]]], more: int = 0
    ) -> None:
        schedds = {"schedds": sorted([name, host] for name, (host, _) in wanted.items()), "more": more}
        if schedds != self._schedds:
            self._schedds = schedds
            self._context.publish("pool_schedds", schedds)
        for name in [name for name in self._queues if name not in wanted]:
            self._queues.pop(name).stop()
        for name, (_, options) in wanted.items():
            if name not in self._queues:
                queue = QueueWatch(self._context, installation, name, options)
                self._queues[name] = self._context.every("pool_queue " + name, self._schedd_interval, queue.look)


def watch(context: Context, request: Request) -> None:
    if str(request.args.get("pool")).startswith("-"):
        raise Refusal("a pool's name cannot start with a dash")
    if "pool" in context.shared:
        context.shared["pool"].stop()
    watcher = context.shared["pool"] = PoolWatch(context, request.args)
    watcher.start()


def refresh(context: Context, request: Request) -> None:
    """The user's key."""
    for name, loop in list(context.loops.items()):
        if name.startswith("pool"):
            loop.wake()


CALLS = {"watch": watch, "refresh": refresh}
