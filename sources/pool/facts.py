"""Builds the `Pool` from the facts that probe/pool/watch.py publishes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from ...model.finding import BlindSpot
from ...model.machine import Freshness
from ...model.pool import DaemonAd, DrainNote, OtherCollector, Outage, Pool, Queue
from ...model.problem import Problem
from ...probe.condor.drain_notes import NOTE_TYPE
from ..ads.daemon import DAEMON, DRAIN_NOTE, MY_TYPE, daemon_of
from ..ads.job import JOB
from ..ads.slot import SLOT, STARTD
from ..ads.table import AdColumns, AskedOf, as_number
from ..remote import pool as wire
from ..remote.inside import REPLIED, Replied
from ..remote.protocol import Fact, Unreadable
from ..remote.queue import ANALYSIS, QueueAnalysis
from ..remote.routing import Data, Report, Route
from .collectors import disagreements
from .jobs import QueueBuilder
from .published import publications
from .refill import refilling
from .replies import with_reply, without_old
from .results import QueryResults
from .slots import SlotIndex

_WHOLE_POOL = "the pool"  # what a blind spot covers when the pool cannot be seen at all
_LOST = "a lost report"  # later ones are changes to it, so this blind spot stays until the probe starts again


def watch_args(
    pool: str | None, constraint: str | None, collector_interval: float, schedd_interval: float
) -> wire.PoolWatchArgs:
    return {
        "pool": pool,
        "constraint": constraint,
        "collector_interval": collector_interval,
        "schedd_interval": schedd_interval,
        "slot_columns": SLOT.columns(AskedOf.BULK),
        "rare_slot_columns": SLOT.columns(AskedOf.RARE),
        "startd_columns": list(dict.fromkeys(SLOT.columns(AskedOf.FIRST) + STARTD.columns())),
        "daemon_columns": list(dict.fromkeys(DAEMON.columns() + DRAIN_NOTE.columns())),
        "job_columns": JOB.columns(),
    }


def _unexamined(queue: Queue) -> BlindSpot | None:
    whys = queue.analysis["unseen"] if queue.analysis else [queue.analysis_failure]
    if not any(whys):
        return None
    return BlindSpot(queue.host, "why jobs are idle", "; ".join(whys))


def _own_masters(daemons: Iterable[DaemonAd]) -> dict[str, DaemonAd]:
    """Each machine's main master. That has the shortest name: those of glideins are longer."""
    masters = sorted((ad for ad in daemons if ad.daemon == "MASTER"), key=lambda ad: -len(ad.name))
    return {ad.host: ad for ad in masters}


class PoolFacts:
    def __init__(self) -> None:
        self._pool = Pool()
        self._slots = SlotIndex()
        self._slots_changed = self._slots_outdated = False
        self._daemons: dict[tuple[str, str], DaemonAd] = {}
        self._drain_notes: dict[str, DrainNote] = {}
        self._schedds: dict[str, QueueBuilder] | None = None  # None until the probe says which it will ask
        self._blind: dict[str, BlindSpot] = {}
        self._unpublished: list[BlindSpot] = []
        self._answered: float | None = None
        self._now: float | None = None
        self._intervals = (10.0, 60.0)
        self._results = QueryResults()
        self._awaits_others = False
        routes: list[Route[Any]] = [
            self._route(wire.START, self._start),
            self._route(wire.COLLECTOR, lambda _nothing, _time: None),
            self._route(wire.SLOTS, self._change_slots),
            self._route(wire.DAEMONS, self._change_daemons),
            self._route(wire.ROUND, self._end_round),
            self._route(wire.OUTAGE, self._note_outage),
            self._route(wire.SCHEDDS, self._list_schedds),
            self._route(wire.JOBS, self._change_jobs),
            self._route(wire.QUEUE, self._end_queue_reading),
            self._route(ANALYSIS, self._take_analysis),
            self._route(wire.ANSWER, self._take_answer),
            self._route(wire.COLLECTORS, self._compare_collectors),
            self._route(REPLIED, self._take_reply),
        ]
        self._routes = {route.fact.name: route for route in routes}

    def _route(self, fact: Fact[Data], take: Callable[[Data, float], None]) -> Route[Data]:
        return Route(fact, take, lambda problem: self._fail(fact.name, problem))

    @property
    def pool(self) -> Pool:
        """The pool as it is now. It is the same object until something changes."""
        if self._slots_changed:
            self._slots_changed = False
            slots = self._slots
            self._update(machines=dict(slots.machines), totals=slots.totals, users=slots.users)
        return self._pool

    def receive(self, report: Report) -> None:
        self._now = report.time
        route = self._routes.get(report.fact.partition(" ")[0])  # a loop's name may go on with a schedd's
        try:
            if route is None:
                raise Unreadable(f"the probe sent a report of {report.fact}, which this condortop does not know")
            route.deliver(report)
        except Unreadable as problem:
            self._fail(_LOST, problem)
        self._sum_up()

    def _update(self, **changes: Any) -> None:
        self._pool = replace(self._pool, **changes)

    def _fail(self, fact: str, problem: Problem) -> None:
        self._blind[fact] = BlindSpot(self._pool.asker or None, _WHOLE_POOL, problem.why, problem.cure, blocking=True)

    def _start(self, data: wire.Start, _time: float) -> None:
        """Takes a probe's first report. After a reconnection, the old rows stay on show until new ones replace them."""
        self._slots_outdated = True
        self._daemons, self._drain_notes = {}, {}
        self._schedds = None
        self._blind.clear()
        self._results.drop_unfinished()
        self._awaits_others = data.get("has_others", False)
        self._intervals = (data["collector_interval"], data["schedd_interval"])
        self._update(
            name=data["collector"] or "",
            asker=data["asker"],
            constraint=data["constraint"] or None,
            interval=as_number(data["update_interval"]) or 300.0,
            loaded=False,
        )

    def _change_slots(self, data: wire.SlotChanges, _time: float) -> None:
        if data.get("reload"):
            self._slots_outdated = True
            self._awaits_others = True
            self._update(loaded=False, unlisted=self._pool.unlisted.union(self._slots.machines))
            return
        if self._slots_outdated:
            self._slots, self._slots_outdated = SlotIndex(), False
        self._slots_changed = True
        columns = data.get("columns", [])
        if "text" in data:
            ads = AdColumns.of_text(columns, data["text"])
        else:
            ads = AdColumns.of_rows(columns, data.get("rows", ()))
        self._slots.change(ads, data.get("gone", ()))
        if time := as_number(data.get("time")):
            self._update(time=time)

    def _change_daemons(self, data: wire.DaemonChanges, _time: float) -> None:
        for my_type, name in data.get("gone", ()):
            self._daemons.pop((daemon_of(my_type), name), None)
            if my_type == NOTE_TYPE:
                self._drain_notes.pop(name, None)
        ads = AdColumns.of_rows(data.get("columns", ()), data.get("rows", ()))
        for my_type, note in zip(ads.read(MY_TYPE), ads.read(DRAIN_NOTE), strict=True):
            if my_type == NOTE_TYPE and note.host:
                self._drain_notes[note.host] = note
        for ad in ads.read(DAEMON):
            if ad.daemon and ad.heard:
                self._daemons[ad.daemon, ad.name] = ad

    def _end_round(self, data: wire.RoundEnd, time: float) -> None:
        self._change_slots({}, time)
        self._answered = self._now
        self._blind = {fact: spot for fact, spot in self._blind.items() if spot.what != _WHOLE_POOL or fact == _LOST}
        published, self._unpublished = publications(self._slots.machines, self._daemons.values())
        self._update(
            time=as_number(data["time"]) or 0.0,
            listed=as_number(data["listed"]) or 0.0,
            collector_started=as_number(data["started"]),
            daemons=dict(self._daemons),
            masters=_own_masters(self._daemons.values()),
            drain_notes=dict(self._drain_notes),
            published=published,
            unlisted=self._pool.unlisted.difference(self._slots.machines),
            replies=without_old(self._pool.replies, time),
            answers=data.get("intervals", {}),
            loaded=True,
            outage=None,
        )

    def _note_outage(self, data: wire.OutageRow, time: float) -> None:
        self._update(outage=Outage(data["since"], time, data["failures"], data["why"]))

    def _list_schedds(self, data: wire.Schedds, _time: float) -> None:
        before = self._schedds or {}
        self._schedds = {name: before.get(name) or QueueBuilder(host) for name, host in data["schedds"]}
        self._update(queues={name: queue for name, queue in self._pool.queues.items() if name in self._schedds})
        self._blind.pop("pool_schedds", None)
        if more := data["more"]:
            why = f"only {len(self._schedds)} schedds are asked, and there are {more} more"
            self._blind["pool_schedds"] = BlindSpot(None, "some job queues", why, "Run condortop on those machines.")

    def _change_jobs(self, data: wire.JobChanges, _time: float) -> None:
        schedd = (self._schedds or {}).get(data["schedd"])
        if schedd is None:
            return
        for job_id in data.get("gone", ()):
            schedd.put(job_id, None)
        of_its_queue = JOB.given(schedd=data["schedd"], submit_host=schedd.host)
        firsts = AdColumns.of_rows(data.get("columns", ()), data.get("rows", ())).read(of_its_queue)
        for job, count in zip(firsts, chain(data.get("jobs", ()), repeat(1)), strict=False):
            if job.id:
                schedd.put_range(job, count)

    def _end_queue_reading(self, data: wire.QueueRead, time: float) -> None:
        name = data["schedd"]
        schedd = (self._schedds or {}).get(name)
        if schedd is None:
            return
        queue_name = "the job queue" if name == schedd.host else f"the job queue of {name}"
        schedd.error = data.get("why")
        if schedd.error:
            schedd.blind = BlindSpot(schedd.host, queue_name, schedd.error, data.get("cure", ""))
            return
        left_out = data.get("left_out")
        schedd.blind = BlindSpot(schedd.host, f"part of {queue_name}", left_out) if left_out else None
        schedd.answered = self._now
        before = self._pool.queues.get(name)
        queue = schedd.queue(name, data.get("asked", time))
        queue = replace(queue, analysis=before.analysis if before else None, analysing=data.get("analysing", False))
        self._update(queues={**self._pool.queues, name: queue})

    def _take_analysis(self, data: QueueAnalysis, _time: float) -> None:
        name = data["schedd"]
        if queue := self._pool.queues.get(name):
            queue = replace(queue, analysis=data.get("analysis"), analysing=False, analysis_failure=data.get("why", ""))
            self._update(queues={**self._pool.queues, name: queue})

    def _take_answer(self, data: wire.AnswerPart, time: float) -> None:
        self._update(results=self._results.take(data, time))

    def _compare_collectors(self, data: wire.CollectorComparison, time: float) -> None:
        self._awaits_others = False
        others: list[OtherCollector] = []
        for each in data["others"]:
            outage = None
            if failing := each["outage"]:
                outage = Outage(failing["since"], time, failing["failures"], failing["why"])
            others.append(OtherCollector(each["name"], outage, each["lacks"], each["adds"], each["example"]))
        self._update(name=data["shown"], other_collectors=tuple(others))
        if self._pool.loaded and not any(other.outage for other in others):  # the comparison now tells of them
            self._update(unlisted=frozenset[str]())

    def _take_reply(self, data: Replied, time: float) -> None:
        self._update(replies=with_reply(self.pool, data, time))

    def _sum_up(self) -> None:
        pool, schedds = self._pool, list((self._schedds or {}).values())
        blind = [*self._blind.values(), *self._unpublished, *(schedd.blind for schedd in schedds if schedd.blind)]
        blind += refilling(pool, self._slots.machines)
        blind += disagreements(pool)
        if not pool.outage:
            blind += filter(None, map(_unexamined, pool.queues.values()))
        collector_interval, schedd_interval = self._intervals
        error = next((spot.why for spot in self._blind.values() if spot.what == _WHOLE_POOL), None)
        if pool.outage:
            error = pool.outage.why
            cure = "Check that the collector runs, and COLLECTOR_HOST or --pool."
            is_brief = pool.loaded and pool.outage.until - pool.outage.since < collector_interval
            blind.append(BlindSpot(pool.asker or None, _WHOLE_POOL, f"the collector: {error}", cure, not is_brief))
        freshness = [Freshness("collector", self._answered, collector_interval, error)]
        if schedds:
            times = [schedd.answered for schedd in schedds if schedd.answered]
            failure = next((schedd.error for schedd in schedds if schedd.error), None)
            freshness.append(Freshness("schedd", min(times, default=None), schedd_interval, failure))
        complete = self._is_complete(schedds, collector_failed=error is not None)
        self._update(freshness=tuple(freshness), blind_spots=tuple(blind), complete=complete)

    def _is_complete(self, schedds: list[QueueBuilder], collector_failed: bool) -> bool:
        """True once the collector and every schedd have answered or failed."""
        pool = self._pool
        if not collector_failed:
            has_all_slots = pool.loaded and not self._awaits_others
            if not has_all_slots or self._schedds is None:
                return False
        if not all(schedd.answered or schedd.error for schedd in schedds):
            return False
        if not pool.outage and any(queue.analysing and not queue.analysis for queue in pool.queues.values()):
            return pool.complete  # the first analysis of idle jobs is awaited, unless the pool was complete before
        return True
