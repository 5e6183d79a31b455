"""Chooses which of the pool's starters the head asks next, and keeps that to a rate which no node will feel."""

import heapq
import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from ..model.inside import is_large, is_recent, job_age, reason_to_spare, reports, running_slots
from ..model.job_key import JobKey
from ..model.names import SlotName
from ..model.pool import Pool, PoolMachine, Reply, startd_key
from ..model.slot import Origin, Slot, SlotKind

PINGS_A_SECOND = 2.0  # daemons asked, on average
PINGS_AT_FIRST = 64
PINGS_OF_A_CHECK = 256  # it looks only once, and has the time for about so many
MOST_A_VISIT = 16
MOST_A_FIRST_VISIT = 128
SLOTS_AT_FIRST, SLOTS_A_TICK = 5000, 1000  # how many are weighed at a time, so that keys stay quick
MOST_WATCHED = 20  # machines with a suspect that are weighed at every tick
LEAST_AGE = 3.0  # seconds; a younger job may be over before it could be asked about
_NEVER = 3600.0  # one that was never asked counts as having waited so long
_PAUSES = {Reply.ANSWERED: 10.0, Reply.SILENT: 15.0, Reply.GONE: 60.0, Reply.UNKNOWN: 60.0}
_LARGE_POOL_PAUSE = 300.0  # an answer clears a suspect of a large pool for so long
_IDLE_PAUSE = 60.0
_SECOND_TRY = 8.0  # for a startd that has missed one question
_SETTLING_SECONDS = 300.0
# Weights, for a starter that is silent, whose reports have stopped, whose slot's use has frozen, and so on.
_SILENT, _OVERDUE, _FROZEN, _VACATING, _ONE_CORE, _PLAIN = 1000, 50, 20, 10, 3, 1


class PingTarget(NamedTuple):
    urgency: float  # the time that it has waited times its weight as a suspect, so that each gets a turn
    host: str
    startd: str
    slot: Slot | None  # None: a startd alone


class PingSchedule:
    """Decides which startds and starters are asked next. Time is an argument, in seconds on any steady clock."""

    def __init__(self, at_first: int = PINGS_AT_FIRST) -> None:
        self._asked: dict[tuple[str, str], tuple[JobKey | None, float]] = {}  # by host and slot: the job, and when
        self._allowance = float(at_first)
        self._planned: float | None = None
        self._turn: list[str] = []  # machines still to be weighed in this sweep
        self._weighed: dict[str, PoolMachine] = {}  # each as it was then
        self._frozen: dict[str, set[str]] = {}  # by host, the slots whose use has frozen since they were asked
        self._passed_over: list[str] = []  # machines with a suspect that the last plan had no room for

    def plan(self, pool: Pool, now: float, busy: set[str], most_visits: int) -> list[list[PingTarget]]:
        """Returns the targets to ask now, in one list for each startd.

        The first plan is larger, because `check` looks only once.
        """
        is_first = self._planned is None
        if self._planned is not None:
            self._allowance = min(PINGS_AT_FIRST, self._allowance + (now - self._planned) * PINGS_A_SECOND)
        self._planned = now
        ranked: list[tuple[float, int, PingTarget]] = []
        for host in self._candidates(pool, is_first):
            self._note_frozen(pool.machines[host])
            due = [] if host in busy else list(self._due(pool, pool.machines[host], now, is_first))
            if is_first:
                random.shuffle(due)  # so that one `check` after another does not ask the same
            due.sort(key=lambda each: -each.urgency)
            ranked += ((-each.urgency, place, each) for place, each in enumerate(due))
        # Among equals, each machine's first goes before any machine's second.
        targets = [each for _, _, each in heapq.nsmallest(PINGS_OF_A_CHECK, ranked, key=lambda each: each[:2])]
        visits = self._take(targets, now, most_visits, MOST_A_FIRST_VISIT if is_first else MOST_A_VISIT)
        taken = {id(each) for visit in visits for each in visit}
        left = (each.host for each in targets if id(each) not in taken and each.urgency >= _FROZEN * _NEVER)
        self._passed_over = list(dict.fromkeys(left))[:MOST_WATCHED]
        return visits

    def _take(self, targets: list[PingTarget], now: float, most_visits: int, most_each: int) -> list[list[PingTarget]]:
        visits: dict[tuple[str, str], list[PingTarget]] = {}
        for target in targets:
            key = target.host, target.startd
            cost = 1 if key in visits or target.slot is None else 2  # a visit begins with the startd
            if cost > self._allowance:
                break
            if len(visits.get(key, ())) >= most_each or (key not in visits and len(visits) >= most_visits):
                continue
            self._allowance -= cost
            visits.setdefault(key, []).append(target)
            self._asked[target.host, startd_key(target.startd)] = None, now
            if target.slot:
                self._asked[target.host, target.slot.name] = target.slot.job_key, now
                self._frozen.get(target.host, set()).discard(target.slot.name)
        return list(visits.values())

    def _candidates(self, pool: Pool, is_first: bool) -> list[str]:
        hosts = [
            host
            for host, own in pool.replies.items()
            if any(each.reply is Reply.SILENT or each.needs_repeating for each in own.values())
        ]
        hosts += self._passed_over
        if not self._turn:
            self._begin_sweep(pool)
        room = SLOTS_AT_FIRST if is_first else SLOTS_A_TICK
        while self._turn and room > 0:
            host = self._turn.pop()
            hosts.append(host)
            if host in pool.machines:
                room -= len(pool.machines[host].slots)
        return [host for host in dict.fromkeys(hosts) if host in pool.machines]

    def _begin_sweep(self, pool: Pool) -> None:
        """Puts the machines with an overdue report first, and forgets those that have left."""
        overdue = {
            host
            for queue in pool.queues.values()
            for host, placement in queue.placed.items()
            if math.isfinite(placement.oldest_report) and not is_recent(placement.oldest_report, queue)
        }
        self._turn = sorted(pool.machines, key=lambda host: host not in overdue)[::-1]
        self._asked = {key: each for key, each in self._asked.items() if key[0] in pool.machines}
        for host in self._weighed.keys() - pool.machines.keys():
            del self._weighed[host]
            self._frozen.pop(host, None)

    def _note_frozen(self, machine: PoolMachine) -> None:
        before = self._weighed.get(machine.name)
        self._weighed[machine.name] = machine
        if before is None or before is machine:
            return
        earlier = {slot.name: slot for slot in before.slots}
        was_frozen = self._frozen.get(machine.name, set())
        frozen: set[str] = set()
        for slot in machine.slots:
            last = earlier.get(slot.name)
            if last is None or last.job != slot.job or not _looks_ended(slot):
                continue
            if slot.name in was_frozen or _has_worked_otherwise(last, slot):
                frozen.add(slot.name)
        self._frozen[machine.name] = frozen

    def _due(self, pool: Pool, machine: PoolMachine, now: float, is_first: bool) -> Iterator[PingTarget]:
        host, replies = machine.name, pool.replies.get(machine.name, {})
        askable: set[str] = set()
        for name, startd in machine.startds.items():
            waited, last = self._waited(host, startd_key(name), None, now), replies.get(startd_key(name))
            if not startd.address or startd.offline:
                continue
            if last and last.needs_repeating and waited >= _SECOND_TRY:
                askable.add(name)
                yield PingTarget(_SILENT * _NEVER, host, name, None)  # or it waits behind all that were never asked
            elif waited >= _IDLE_PAUSE:
                askable.add(name)
                yield PingTarget(waited / 2, host, name, None)
            elif last is None or last.reply is Reply.ANSWERED:
                askable.add(name)
        slots = list(running_slots(machine))
        if is_first:
            slots += _not_advertised_yet(pool, host, slots)
        for slot in slots:
            last = replies.get(slot.name)
            reply = Reply.ANSWERED
            if last and last.is_about(slot):
                reply = last.reply
            weight, pause = self._weight(pool, slot, reply), _PAUSES[reply]
            if is_large(pool) and reply is not Reply.SILENT:
                if weight < _VACATING and reports(pool, slot):
                    continue
                if weight != _FROZEN:
                    pause = _LARGE_POOL_PAUSE
            waited = self._waited(host, slot.name, slot.job_key, now)
            is_due = waited >= pause and (is_first or job_age(pool, machine, slot) >= LEAST_AGE)
            name = SlotName.on_machine(slot.name).startd
            if is_due and name in askable and not reason_to_spare(pool, slot):
                yield PingTarget(waited * weight, host, name, slot)

    def _waited(self, host: str, slot: str, job: JobKey | None, now: float) -> float:
        if asked := self._asked.get((host, slot)):
            asked_about, when = asked
            if asked_about == job:
                return min(_NEVER - 1, now - when)
        return _NEVER

    def _weight(self, pool: Pool, slot: Slot, last: Reply) -> float:
        if last is Reply.SILENT:
            return _SILENT
        job = pool.job(pool.key_of(slot))
        if job and job.last_report and not reports(pool, slot):
            return _OVERDUE
        if slot.name in self._frozen.get(slot.host, ()):
            return _FROZEN
        if slot.activity == "Vacating":
            return _VACATING
        if _uses_one_core(slot):
            return _ONE_CORE
        return _PLAIN


def _uses_one_core(slot: Slot) -> bool:
    """A starter that spins beside a job that has ended uses exactly one core; so do many healthy jobs."""
    return 0.9 <= (slot.cpus_used or 0) <= 1.1


def _looks_ended(slot: Slot) -> bool:
    """True if the slot's use is that of a stuck starter whose job has ended: nothing, or one core."""
    return slot.cpus_used is not None and (slot.cpus_used < 0.01 or _uses_one_core(slot))


def _has_worked_otherwise(before: Slot, now: Slot) -> bool:
    """True if the job had settled to a clearly different use. Every new job's use rises from nothing."""
    if before.cpus_used is None or (before.heard or 0) - (before.entered or 0) < _SETTLING_SECONDS:
        return False
    return abs(before.cpus_used - (now.cpus_used or 0)) >= 0.3


def _not_advertised_yet(pool: Pool, host: str, advertised: list[Slot]) -> list[Slot]:
    """Returns slots for the jobs that started seconds ago, which the queue shows before the collector does."""
    names = {slot.name for slot in advertised}
    jobs = [job for queue in pool.queues.values() if host in queue.placed for job in queue.placed[host].jobs]
    return [
        Slot(
            job.slot,
            host,
            SlotKind.DYNAMIC,
            "Claimed",
            "Busy",
            Origin.COLLECTOR,
            job=job.id,
            schedd=job.schedd,
        )
        for job in jobs
        if job.slot and job.slot not in names
    ]
