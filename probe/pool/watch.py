"""`pool.watch`: the whole pool, from its collector and schedds. Only one probe of a session is asked for this."""

import socket
import time
from functools import partial
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Tuple

from ..base.refusal import Refusal
from ..condor.ads import Row
from ..condor.drain_notes import NOTE_TYPE
from ..condor.installations import MasterInstallation
from ..condor.query import QUEUE, QUICK_PAUSE, QUICK_TRIES, NoAnswer, ToolQuery, chunks, columns_with, is_plain_name
from ..condor.schedds import is_own_schedd, local_schedds
from ..context import Context, Loop, Request
from ..queue.output import job_output
from . import queries
from .collector import Collector
from .intervals import UpdateIntervals
from .other_collectors import SECONDS, OtherCollectors
from .queue import QueueWatch
from .slots import SlotWatch

if TYPE_CHECKING:
    from ...sources.remote import pool as wire
    from ...sources.remote.inside import Visit
    from ...sources.remote.protocol import NoArgs

MOST_SCHEDDS = 8
_DAEMONS = (
    'MyType != "Machine" && (MyType == "Scheduler" || (MyType == "DaemonMaster" && STARTD_StartTime >= 0)'
    f' || MyType == "{NOTE_TYPE}"'
    ' || (MyType == "StartD" && (CondortopFindings =!= undefined || BrokenReasons =!= undefined)))'
)
_DAEMON_KEYS = ["MyType", "Name", "Machine", "TotalJobAds"]  # the first columns


def _number(value: Any) -> float:
    return value if type(value) in (int, float) else 0


def _ask_about_itself(collector: Collector, columns: List[str]) -> Tuple[List[Row], float, Optional[float]]:
    """Returns the collector's own ad, a time that its clock has reached, and when it started.

    Its clock may be far from ours.
    """
    ours = int(time.time()) - 1
    rows = collector.rows(None, [*columns, "StatsLastUpdateTime", "StatsLifetime"], "Collector")
    if not rows:
        return [], 0, None
    # It fills in its own statistics as it answers. Their time is that of the last ad that it received.
    *own, now, lifetime = max(rows, key=lambda row: _number(row[-2]))
    now = _number(now)
    started = None
    if now and _number(lifetime):
        started = now - lifetime
    if now < ours - 1 and collector.rows(f"time() >= {ours}", ["Name"], "Collector"):
        now = ours
    return [own], now, started


class PoolWatch:
    def __init__(self, context: Context, args: "wire.PoolWatchArgs") -> None:
        self._context = context
        self._args = args
        self._address = args["pool"]
        self._constraint = args["constraint"]
        self._interval = args["collector_interval"]
        self._schedd_interval = args["schedd_interval"]
        self._daemon_columns = columns_with(_DAEMON_KEYS, args["daemon_columns"])
        self._sources: Optional[Tuple[MasterInstallation, Collector, SlotWatch, UpdateIntervals]] = None
        self._daemons: Dict[Tuple[str, str], Row] = {}
        self._queues: Dict[str, QueueWatch] = {}
        self._schedds: Optional["wire.Schedds"] = None
        self._own_schedds: Dict[str, str] = {}  # this machine's name, by the name of each of its schedds
        self._round_began = 0.0
        self._failing_since: Optional[float] = None
        self._failures = 0
        self._loop: Optional[Loop] = None

    def start(self) -> None:
        self._loop = self._context.every("pool_collector", self._interval, self._round)

    def stop(self) -> None:
        for queue in self._queues.values():
            queue.stop()

    def _begin(self) -> Tuple[MasterInstallation, Collector, SlotWatch, UpdateIntervals]:
        installation = self._context.installation()
        settings = installation.settings
        host = settings.get("FULL_HOSTNAME") or socket.gethostname()
        configured = settings.get("UPDATE_INTERVAL", "")
        interval = int(configured) if configured.isdecimal() else 300
        collector = Collector(installation, self._address, self._report_silence)
        start: "wire.Start" = {
            "asker": host,
            "collector": collector.address or settings.get("COLLECTOR_HOST"),
            "has_others": bool(collector.others),
            "constraint": self._constraint,
            "update_interval": interval,
            "collector_interval": self._interval,
            "schedd_interval": self._schedd_interval,
        }
        self._context.publish("pool", start)
        if not self._address:
            self._own_schedds = dict.fromkeys(local_schedds(installation), host)
        if self._own_schedds:  # the first is found by its address file, so it needs no collector
            self._watch_queues(installation, self._own_schedds)
        if collector.others:
            others = OtherCollectors(self._context, installation, collector, self._constraint)
            self._context.every("pool_collectors", SECONDS, others.compare)
        return (
            installation,
            collector,
            self._new_slots(collector),
            UpdateIntervals(installation, self._address, interval),
        )

    def _new_slots(self, collector: Collector) -> SlotWatch:
        columns = self._args["slot_columns"], self._args["startd_columns"]
        send = partial(self._context.publish, "pool_slots")
        return SlotWatch(collector, self._constraint, *columns, send, self._args.get("rare_slot_columns", ()))

    def _ask_any(
        self, installation: MasterInstallation, collector: Collector, slots: SlotWatch, intervals: UpdateIntervals
    ) -> None:
        try:
            self._ask(installation, collector, slots, intervals)
        except NoAnswer:
            if not collector.fail_over():
                raise
            # Its ads and its clock are its own, so nothing that the last one said is built on.
            self._sources = installation, collector, self._new_slots(collector), intervals
            reload: "wire.SlotChanges" = {"reload": True}
            self._context.publish("pool_slots", reload)
            self._context.loops["pool_collectors"].wake()
            self._ask(*self._sources)

    def _round(self) -> None:
        self._sources = self._sources or self._begin()
        self._round_began = time.time()
        try:
            self._ask_any(*self._sources)
            self._failing_since, self._failures = None, 0
        except NoAnswer as error:
            if self._address and "unknown host" in str(error):
                raise Refusal(f"--pool names an {error}", "Give the central manager's host name.") from error
            self._failures += 1
            self._report_outage(str(error))
        if self._loop:
            self._loop.seconds = self._pause()

    def _pause(self) -> float:
        """Returns the seconds until the next round."""
        if not self._failures:  # a slow collector gets a rest
            return max(self._interval, 2 * (time.time() - self._round_began))
        if self._failures < QUICK_TRIES:
            return QUICK_PAUSE
        return self._interval * min(3, max(1, self._failures / 10))

    def _report_silence(self) -> None:
        self._report_outage("the query is still waiting")

    def _report_outage(self, why: str) -> None:
        self._failing_since = self._failing_since or self._round_began
        outage: "wire.OutageRow" = {"since": self._failing_since, "failures": self._failures, "why": why}
        self._context.publish("pool_outage", outage)

    def _ask(
        self, installation: MasterInstallation, collector: Collector, slots: SlotWatch, intervals: UpdateIntervals
    ) -> None:
        own, now, started = _ask_about_itself(collector, self._daemon_columns)
        slots.refresh(now)
        daemons = own + collector.rows(_DAEMONS, self._daemon_columns, "Any")
        self._send_daemons(daemons)
        self._watch_listed_queues(installation, daemons)
        now = now or slots.newest
        intervals.update(slots.unstated, now)
        outcome: "wire.RoundEnd" = {
            "time": now,
            "listed": slots.listed,
            "started": started,
            "intervals": dict(intervals.answers),
        }
        self._context.publish("pool_round", outcome)

    def _send_daemons(self, rows: List[Row]) -> None:
        before, self._daemons = self._daemons, {(str(row[0]), str(row[1])): row for row in rows}
        messages: List["wire.DaemonChanges"] = []
        for gone in chunks([key for key in before if key not in self._daemons], 500):
            messages.append({"gone": gone})
        for changed in chunks([row for key, row in self._daemons.items() if before.get(key) != row], 500):
            messages.append({"columns": self._daemon_columns, "rows": changed})
        for message in messages:
            self._context.publish("pool_daemons", message)

    def _watch_listed_queues(self, installation: MasterInstallation, daemons: List[Row]) -> None:
        """Watches this machine's queues, and the largest of the others.

        Those already watched stay, so that a change of rank causes no extra query.
        """
        own = {name.lower() for name in self._own_schedds}
        listed = [row for row in daemons if row[0] == "Scheduler" and is_plain_name(str(row[1]))]
        others = [row for row in listed if str(row[1]).lower() not in own]
        others.sort(key=lambda row: (row[1] not in self._queues, -_number(row[3])))
        chosen = {str(row[1]): str(row[2]) for row in others[: max(0, MOST_SCHEDDS - len(own))]}
        self._watch_queues(installation, {**self._own_schedds, **chosen}, len(others) - len(chosen))

    def _watch_queues(self, installation: MasterInstallation, wanted: Dict[str, str], more: int = 0) -> None:
        """Watches these schedds' queues, and no others. `wanted` has each schedd's host, by its name."""
        schedds: "wire.Schedds" = {"schedds": sorted(wanted.items()), "more": more}
        if schedds != self._schedds:
            self._schedds = schedds
            self._context.publish("pool_schedds", schedds)
        for name in [name for name in self._queues if name not in wanted]:
            self._queues.pop(name).stop()
        for name in wanted:
            if name not in self._queues:
                all_jobs = ToolQuery(QUEUE, self._args["job_columns"])
                if self._address or not is_own_schedd(installation, name):
                    all_jobs = all_jobs._replace(pool=self._address, name=name)
                self._queues[name] = QueueWatch(self._context, installation, name, all_jobs)
                self._queues[name].start(self._schedd_interval)


def watch(context: Context, request: "Request[wire.PoolWatchArgs]") -> None:
    if str(request.args["pool"]).startswith("-"):
        raise Refusal("a pool's name cannot start with a dash")
    if "pool" in context.shared:
        context.shared["pool"].stop()
    watcher = context.shared["pool"] = PoolWatch(context, request.args)
    watcher.start()


def refresh(context: Context, request: "Request[NoArgs]") -> None:
    """Runs every loop of the pool now, as the user's refresh key asks."""
    for name, loop in list(context.loops.items()):
        if name.startswith("pool"):
            loop.wake()


def visit(context: Context, request: "Request[Visit]") -> None:
    from . import starters  # imported late, so that it does not delay the pool's first rows

    starters.visit(context, request)


CALLS = {
    "visit": visit,
    "watch": watch,
    "refresh": refresh,
    "query": queries.once,
    "keep_queries": queries.keep,
    "job_output": job_output,
}
