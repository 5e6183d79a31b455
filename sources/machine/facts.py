"""Builds a Machine from its probe's messages."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...model.join import JobSize, join_slots, label_jobs
from ...model.machine import Contact, Daemon, Disk, Freshness, Installation, Link, LinkState, Machine, Usage
from ...model.problem import Problem
from ...model.slot import Origin, Slot
from ..fields import moment, number, text, whole
from ..remote.client import problem_in
from ..source import Message
from .blind_spots import Gaps, blind_spots
from .processes import ProcessFacts
from .slots import SlotAds

_AWAITED = {"processes", "installations", "daemons", "disks", "jobs"}


class MachineFacts:
    def __init__(self, key: str, interval: float, startd_interval: float) -> None:
        self._intervals = interval, startd_interval
        self._machine = Machine(key, key)
        self._joined: Machine | None = None
        self._begin()
        self._handlers: dict[str, Callable[[Any, float], None]] = {
            "processes": self._take_processes,
            "installations": self._take_installations,
            "daemons": self._take_daemons,
            "slots": self._take_slots,
            "claims": self._take_claims,
            "disks": self._take_disks,
            "jobs": self._take_jobs,
        }

    def _begin(self) -> None:
        """A new probe sends everything again."""
        self._processes = ProcessFacts()
        self._ads: dict[int | None, SlotAds] = {}
        self._claims: SlotAds | None = None
        self._sizes: dict[int, JobSize] = {}
        self._arrived: dict[str, float] = {}  # on our clock
        self.gaps = Gaps()

    @property
    def name(self) -> str:
        return self._machine.name

    @property
    def is_up(self) -> bool:
        return self._machine.link.state is LinkState.UP

    @property
    def machine(self) -> Machine:
        if self._joined is None:
            self._joined = self._join()
        return self._joined

    def receive(self, message: Message, now: float) -> None:
        self._joined = None
        if message["type"] == "link":
            link = Link(LinkState(message["state"]), str(message.get("why", "")), str(message.get("cure", "")))
            self._set(link=link, local=bool(message.get("local", self._machine.local)))
        elif message["type"] == "hello":
            self._begin()
            self._set(
                name=str(message["host"]) if not self._machine.installations else self.name,
                link=Link(LinkState.UP),
                user=str(message["user"]),
                privileged=bool(message["privileged"]),
                skew=0.0 if self._machine.local else (moment(message["time"]) or now) - now,
            )
        elif (fact := message["fact"]) in self._handlers:
            if "error" in message:
                self.fail(fact, problem_in(message))
            else:
                self._handlers[fact](message["data"], moment(message["time"]) or now)
                self.gaps.failures.pop(fact, None)
                self._arrived[fact] = now

    def fail(self, fact: str, problem: Problem) -> None:
        self._joined = None
        self.gaps.failures[fact] = problem

    def _set(self, **changes: Any) -> None:
        self._machine = replace(self._machine, **changes)

    def _take_processes(self, data: Message, time: float) -> None:
        self._processes.apply(data, time)
        self.gaps.blocked = {str(fact): number(seconds) or 0 for fact, seconds in data.get("blocked", {}).items()}
        given = data["usage"]
        sizes = (whole(given[name]) or 0 for name in ("memory_total", "memory_used"))
        load = tuple(number(each) or 0.0 for each in given["load"][:3])
        self._set(time=time, usage=Usage(whole(given["cpus"]) or 0, number(given["cpu"]), *sizes, load=load))

    def _take_installations(self, data: Message, _time: float) -> None:
        rows = [row for row in data["all"] if row["installed"] or row["master"]]
        installations = tuple(
            Installation(
                whole(row["master"]),
                str(row["owner"]),
                text(row["version"]),
                {str(name): str(value) for name, value in row["settings"].items()},
                bool(row["trusted"]),
            )
            for row in rows
        )
        self.gaps.hidden = bool(data["hidden"])
        self.gaps.unread = {
            whole(row["master"]): problem_in({"error": row["problem"]}) for row in rows if row["problem"]
        }
        self._ads = {key: ads for key, ads in self._ads.items() if key in [each.master for each in installations]}
        names = (each.settings.get("FULL_HOSTNAME") for each in installations if each.trusted)
        self._set(installations=installations, name=next(filter(None, names), self.name))

    def _take_daemons(self, rows: list[Message], _time: float) -> None:
        self._set(daemons=tuple(self._daemon(row) for row in rows))

    def _daemon(self, row: Message) -> Daemon:
        master, touch_interval = whole(row.get("master")), 60
        with contextlib.suppress(ValueError):
            touch_interval = int(self._machine.setting("TOUCH_LOG_INTERVAL", master) or "")
        contact = Contact(moment(row.get("answered")), moment(row.get("silent_since")), text(row.get("error")))
        log, touched = text(row.get("log")), moment(row.get("log_touched"))
        return Daemon(
            str(row["name"]),
            master,
            whole(row.get("pid")),
            log,
            touched,
            touch_interval,
            contact,
            busy=bool(row.get("busy")),
        )

    def _take_slots(self, data: Message, time: float) -> None:
        self._ads.setdefault(whole(data["master"]), SlotAds(Origin.STARTD)).apply(data, time)

    def _take_claims(self, data: Message | None, time: float) -> None:
        if data is None:
            return
        if "why" in data:
            silent_since = (self._machine.collector.silent_since or moment(data["asked"])) if data["silent"] else None
            before = self._machine.collector
            self._set(
                collector=Contact(
                    before.answered, silent_since, str(data["why"]), before.failures + ("pending" not in data)
                )
            )
        else:
            self._claims = self._claims or SlotAds(Origin.COLLECTOR)
            self._claims.apply(data, time)
            self._set(collector=Contact(time, uptime=number(data.get("uptime"))))

    def _take_disks(self, rows: list[Message], _time: float) -> None:
        counts = ("total", "free", "inodes", "free_inodes")
        disks = [Disk(str(row["setting"]), str(row["path"]), *(whole(row.get(n)) or 0 for n in counts)) for row in rows]
        self._set(disks=tuple(disks))

    def _take_jobs(self, rows: Message, _time: float) -> None:
        names = ("cpus", "memory", "gpus", "own_mb")
        self._sizes = {int(pid): JobSize(*(number(row.get(name)) for name in names)) for pid, row in rows.items()}

    def _join(self) -> Machine:
        machine, processes = self._machine, self._processes.processes
        claims = self._claims.slots(machine.name) if self._claims else None
        slots = join_slots(machine.name, machine.time, self._said(claims), processes, self._sizes)
        daemons = tuple(
            replace(each, duty_cycle=self._ads[each.master].duty_cycle)
            if each.name == "STARTD" and each.master in self._ads
            else each
            for each in machine.daemons
        )
        reported = self._arrived.keys() | self.gaps.failures.keys() | self.gaps.blocked.keys() >= _AWAITED
        machine = replace(
            machine,
            processes=label_jobs(processes, slots),
            slots=slots,
            claims=claims,
            daemons=daemons,
            freshness=self._freshness(),
            complete=machine.link.state is LinkState.DOWN or (reported and self._has_asked_everyone()),
        )
        return replace(machine, blind_spots=tuple(blind_spots(machine, self.gaps, "installations" in self._arrived)))

    def _said(self, claims: tuple[Slot, ...] | None) -> list[Slot]:
        """A startd's last word stands while it lives; one that has never answered is spoken for by the collector."""
        said: list[Slot] = []
        for startd in (each for each in self._machine.daemons if each.name == "STARTD"):
            ads, process = self._ads.get(startd.master), self._processes.processes.get(startd.pid or 0)
            if ads and (ads.time >= process.started if process else startd.contact.answered):
                said += ads.slots(self.name)
            elif process and claims and startd.master == self._machine.main_master:
                said += [slot for slot in claims if (slot.heard or 0) >= process.started - 60]
        return said

    def _has_asked_everyone(self) -> bool:
        asked = (each.contact for each in self._machine.daemons if each.pid and each.name != "PROCD")
        collector = "claims" in self._arrived or "claims" in self.gaps.failures
        startd = self._machine.daemon("STARTD")
        unseen = self.gaps.hidden and startd is not None and startd.log is not None and startd.contact == Contact()
        return collector and not unseen and all(contact != Contact() for contact in asked)

    def _freshness(self) -> tuple[Freshness, ...]:
        machine, (interval, startd_interval) = self._machine, self._intervals
        failure = self.gaps.failures.get("processes")
        ages = [Freshness("processes", self._arrived.get("processes"), interval, failure and failure.why)]
        if startd := machine.daemon("STARTD"):
            error = "does not answer" if startd.contact.silent_since else startd.contact.error
            error = error or (None if startd.pid or self.gaps.hidden else "not running")
            ages.append(Freshness("startd", self._arrived.get("slots"), startd_interval, error))
        if (sampled := self._arrived.get("processes")) and machine.installations:
            blocked = self.gaps.blocked.get("logs", 0)
            ages.append(Freshness("logs", sampled - blocked, interval, "reading them is blocked" if blocked else None))
        return tuple(ages)
