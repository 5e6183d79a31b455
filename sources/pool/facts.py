"""Builds the `Pool` from the facts that probe/pool/watch.py publishes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...model.finding import BlindSpot
from ...model.machine import Freshness
from ...model.pool import DaemonAd, Outage, Pool
from ...probe.condor.ads import SLOT_COLUMNS, read_rows
from ..ads.rows import daemon_key, daemon_of, job_of, number, word
from ..source import Message
from .jobs import QueueBuilder
from .published import publications
from .refill import refilling
from .slots import SlotIndex


class PoolFacts:
    def __init__(self) -> None:
        self._pool = Pool()
        self._slots = SlotIndex()
        self._slots_changed = self._slots_outdated = False
        self._daemons: dict[tuple[str, str], DaemonAd] = {}
        self._schedds: dict[str, QueueBuilder] | None = None  # None until the probe says which it will ask
        self._blind: dict[str, BlindSpot] = {}
        self._unpublished: list[BlindSpot] = []
        self._answered: float | None = None
        self._now: float | None = None
        self._intervals = (10.0, 60.0)
        self._handlers: dict[str, Callable[[Message, float], None]] = {
            "pool": self._start,
            "pool_slots": self._change_slots,
            "pool_daemons": self._change_daemons,
            "pool_round": self._end_round,
            "pool_outage": self._note_outage,
            "pool_schedds": self._list_schedds,
            "pool_jobs": self._change_jobs,
            "pool_queue": self._end_look,
        }

    @property
    def pool(self) -> Pool:
        """The same object until something changes."""
        if self._slots_changed:
            self._slots_changed = False
            slots = self._slots
            self._update(machines=dict(slots.machines), totals=slots.totals, users=slots.users)
        return self._pool

    def receive(self, message: Message, now: float | None = None) -> None:
        """`now` is our clock, where it may differ from the probe's."""
        self._now = now or number(message.get("time"))
        fact = str(message.get("fact"))
        if "error" in message:
            error: Any = message["error"]
            self._fail(fact, *(str(error.get(part, "")) if hasattr(error, "get") else "" for part in ("why", "cure")))
        elif handler := self._handlers.get(fact):
            try:
                handler(message["data"], number(message.get("time")) or 0.0)
            except (KeyError, TypeError, ValueError, AttributeError, IndexError) as fault:
                self._fail("garbled", f"the probe's {fact} message makes no sense ({fault!r})", "")
        self._sum_up()

    def _update(self, **changes: Any) -> None:
        self._pool = replace(self._pool, **changes)

    def _fail(self, fact: str, why: str, cure: str) -> None:
        self._blind[fact] = BlindSpot(self._pool.asker or None, "the pool", why, cure, blocking=True)

    def _start(self, data: Message, _time: float) -> None:
        """Also after a reconnection, when what we hold stays on show until the new probe's rows replace it."""
        self._slots_outdated = True
        self._daemons = {}
        self._schedds = None
        self._blind.clear()
        self._intervals = (number(data["collector_interval"]) or 10.0, number(data["schedd_interval"]) or 60.0)
        self._update(
            name=word(data["collector"]) or "",
            asker=word(data["asker"]) or "",
            constraint=word(data["constraint"]),
            interval=number(data["update_interval"]) or 300.0,
            loaded=False,
        )

    def _change_slots(self, data: Message, _time: float) -> None:
        if self._slots_outdated:
            self._slots, self._slots_outdated = SlotIndex(), False
        self._slots_changed = True
        rows = read_rows(data["text"], len(SLOT_COLUMNS)) if "text" in data else data.get("rows", ())
        self._slots.change(rows, data.get("gone", ()))
        if time := number(data.get("time")):
            self._update(time=time)

    def _change_daemons(self, data: Message, _time: float) -> None:
        for kind, name in data.get("gone", ()):
            self._daemons.pop(daemon_key(kind, name), None)
        for ad in filter(None, map(daemon_of, data.get("rows", ()))):
            self._daemons[ad.daemon, ad.name] = ad

    def _end_round(self, data: Message, time: float) -> None:
        self._change_slots({}, time)
        self._answered = self._now
        self._blind = {fact: spot for fact, spot in self._blind.items() if spot.what != "the pool"}
        published, self._unpublished = publications(self._slots.machines, self._daemons.values())
        self._update(
            time=number(data["time"]) or 0.0,
            listed=number(data["listed"]) or 0.0,
            collector_started=number(data["started"]),
            daemons=dict(self._daemons),
            published=published,
            answers={str(host): number(seconds) for host, seconds in data.get("intervals", {}).items()},
            loaded=True,
            outage=None,
        )

    def _note_outage(self, data: Message, time: float) -> None:
        why = str(data["why"])
        self._update(outage=Outage(number(data["since"]) or time, time, int(number(data["failures"]) or 0), why))

    def _list_schedds(self, data: Message, _time: float) -> None:
        before = self._schedds or {}
        self._schedds = {str(name): before.get(name) or QueueBuilder(str(host)) for name, host in data["schedds"]}
        self._update(queues={name: queue for name, queue in self._pool.queues.items() if name in self._schedds})
        self._blind.pop("pool_schedds", None)
        if more := number(data.get("more")):
            why = f"only the {len(self._schedds)} busiest schedds are asked, and there are {more:.0f} more"
            self._blind["pool_schedds"] = BlindSpot(None, "some job queues", why, "Run condortop on those machines.")

    def _change_jobs(self, data: Message, _time: float) -> None:
        if schedd := (self._schedds or {}).get(data["schedd"]):
            for job_id in data.get("gone", ()):
                schedd.put(job_id, None)
            for row in data.get("rows", ()):
                if job := job_of(row, schedd.host):
                    schedd.put(job.id, job)

    def _end_look(self, data: Message, time: float) -> None:
        name = data["schedd"]
        if not (schedd := (self._schedds or {}).get(name)):
            return
        schedd.error = word(data.get("why"))
        if schedd.error:
            schedd.blind = BlindSpot(schedd.host, "the job queue", schedd.error, word(data.get("cure")) or "")
            return
        left_out = word(data.get("left_out"))
        schedd.blind = BlindSpot(schedd.host, "part of the job queue", left_out) if left_out else None
        schedd.answered = self._now
        queue = schedd.queue(name, number(data["asked"]) or time)
        self._update(queues={**self._pool.queues, name: queue})

    def _sum_up(self) -> None:
        pool, schedds = self._pool, list((self._schedds or {}).values())
        blind = [*self._blind.values(), *self._unpublished, *(schedd.blind for schedd in schedds if schedd.blind)]
        blind += refilling(pool, self._slots.machines)
        error = next((spot.why for spot in self._blind.values() if spot.what == "the pool"), None)
        if pool.outage:
            error = pool.outage.why
            cure = "Check that the collector runs, and COLLECTOR_HOST or --pool."
            hiccup = pool.loaded and pool.outage.until - pool.outage.since < self._intervals[0]
            blind.append(BlindSpot(pool.asker or None, "the pool", f"the collector: {error}", cure, not hiccup))
        freshness = [Freshness("collector", self._answered, self._intervals[0], error)]
        if schedds:
            times = [schedd.answered for schedd in schedds if schedd.answered]
            failure = next((schedd.error for schedd in schedds if schedd.error), None)
            freshness.append(Freshness("schedd", min(times, default=None), self._intervals[1], failure))
        listed = self._schedds is not None or error is not None
        queues_in = listed and all(schedd.answered or schedd.error for schedd in schedds)
        complete = (pool.loaded or error is not None) and queues_in
        self._update(freshness=tuple(freshness), blind_spots=tuple(blind), complete=complete)
