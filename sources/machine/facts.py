"""Builds a Machine from its probe's messages."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...model.absence import Absence, Service
from ...model.join import join_slots, label_jobs, mark_frozen, outer_slot
from ...model.machine import Contact, Daemon, Disk, Freshness, Installation, Link, LinkState, Machine, Usage
from ...model.problem import Problem
from ...model.process import Process
from ...model.slot import Origin, Slot
from ..ads.table import as_number
from ..remote import machine as remote
from ..remote import resources, slot_ads
from ..remote.protocol import Data, Fact, problem_of
from ..remote.rescues import UNDELIVERED, RescueEntry
from ..remote.routing import Hello, LinkChange, Route
from ..remote.waits import WAITS
from .blind_spots import Gaps, blind_spots
from .processes import ProcessFacts
from .rescues import rescue_of
from .resources import ResourceFacts, pressure_of
from .slots import SlotAds

_AWAITED = {"processes", "installations", "daemons", "disks", "jobs"}


class MachineFacts:
    def __init__(self, key: str, interval: float, startd_interval: float, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._intervals = interval, startd_interval
        self._machine = Machine(key, key)
        self._joined: Machine | None = None
        self._begin()

    def _begin(self) -> None:
        """Forgets what the last probe sent, since a new one sends everything again."""
        self._processes = ProcessFacts()
        self._ads: dict[tuple[int | None, str], SlotAds] = {}  # by master and daemon
        self._claims: SlotAds | None = None
        self._resources = ResourceFacts()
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

    def routes(self) -> list[Route[Any]]:
        return [
            self._route(remote.PROCESSES, self._take_processes),
            self._route(remote.INSTALLATIONS, self._take_installations),
            self._route(remote.DAEMONS, self._take_daemons),
            self._route(slot_ads.SLOTS, self._take_slots),
            self._route(slot_ads.CLAIMS, self._take_claims),
            self._route(WAITS, lambda news, _time: self._processes.apply_waits(news)),
            self._route(remote.DISKS, self._take_disks),
            self._route(UNDELIVERED, self._take_rescues),
            self._route(resources.JOB_SIZES, lambda rows, _time: self._resources.take_sizes(rows)),
            self._route(resources.CGROUPS, lambda changes, _time: self._resources.take_cgroups(changes)),
            self._route(resources.SCRATCH, lambda rows, _time: self._resources.take_scratch(rows)),
            self._route(resources.GPUS, lambda rows, _time: self._resources.take_gpus(rows)),
        ]

    def _route(self, fact: Fact[Data], take: Callable[[Data, float], None]) -> Route[Data]:
        def arrive(data: Data, time: float) -> None:
            self._joined = None
            take(data, time)
            self.gaps.failures.pop(fact.name, None)
            self._arrived[fact.name] = self._clock()

        return Route(fact, arrive, partial(self.fail, fact.name))

    def change_link(self, change: LinkChange) -> None:
        local = self._machine.local if change.local is None else change.local
        self._set(link=Link(change.state, change.why, change.cure), local=local)

    def greet(self, hello: Hello) -> None:
        self._begin()
        name = self.name if self._machine.installations else hello.host
        skew = 0.0 if self._machine.local else hello.time - self._clock()
        self._set(
            name=name,
            link=Link(LinkState.UP),
            user=hello.user,
            privileged=hello.privileged,
            is_windows=hello.platform == "win32",
            skew=skew,
        )

    def fail(self, fact: str, problem: Problem) -> None:
        self._joined = None
        self.gaps.failures[fact] = problem

    def _set(self, **changes: Any) -> None:
        self._joined = None
        self._machine = replace(self._machine, **changes)

    def _take_processes(self, sample: remote.ProcessSample, time: float) -> None:
        self._processes.apply(sample, time)
        self.gaps.blocked = sample.get("blocked", {})
        row = sample["usage"]
        load, pressure = tuple(row["load"][:3]), pressure_of(row.get("pressure"))
        usage = Usage(row["cpus"], row["cpu"], row["memory_total"], row["memory_used"], load, pressure)
        self._set(time=time, usage=usage)

    def _take_installations(self, data: remote.Installations, _time: float) -> None:
        rows = [row for row in data["all"] if row["installed"] or row["master"]]
        installations = tuple(
            Installation(row["master"], row["owner"], row["version"], row["settings"], row["trusted"]) for row in rows
        )
        self.gaps.hidden = data["hidden"]
        self.gaps.unread = {row["master"]: problem_of(row["problem"]) for row in rows if row["problem"]}
        self._ads = {key: ads for key, ads in self._ads.items() if key[0] in [each.master for each in installations]}
        names = (each.settings.get("FULL_HOSTNAME") for each in installations if each.trusted)
        self._set(installations=installations, name=next(filter(None, names), self.name))

    def _take_daemons(self, rows: list[remote.DaemonRow], _time: float) -> None:
        self._set(daemons=tuple(self._daemon(row) for row in rows))

    def _daemon(self, row: remote.DaemonRow) -> Daemon:
        master, touch_interval = row.get("master"), 60
        with contextlib.suppress(ValueError):
            touch_interval = int(self._machine.setting("TOUCH_LOG_INTERVAL", master) or "")
        contact = Contact(row.get("answered"), row.get("silent_since"), row.get("error"))
        return Daemon(
            row["name"],
            master,
            row.get("pid"),
            row.get("log"),
            row.get("log_touched"),
            touch_interval,
            contact,
            busy=row.get("busy", False),
            subsystem=row.get("subsystem", ""),
            takes_commands=row.get("takes_commands", row["name"] != "PROCD"),
            absence=_absence(row["absence"]) if "absence" in row else None,
            schedd=row.get("schedd"),
            stopping_since=row.get("stopping_since"),
        )

    def _take_slots(self, data: slot_ads.StartdAdChanges, time: float) -> None:
        key = data["master"], data.get("daemon", "STARTD")
        ads = self._ads.setdefault(key, SlotAds(Origin.STARTD))
        ads.apply(data["set"], data["gone"], time)
        ads.duty_cycle = as_number(data["duty"])
        broken = data.get("broken")
        ads.broken = None
        if broken and isinstance(broken, str):
            ads.broken = broken

    def _take_claims(self, data: slot_ads.ClaimChanges | None, time: float) -> None:
        if data is None:
            return
        if "why" in data:
            before = self._machine.collector
            silent_since, failures = None, before.failures
            if data.get("silent"):
                silent_since = before.silent_since or data.get("asked")
            if not data.get("pending"):
                failures += 1
            self._set(collector=Contact(before.answered, silent_since, data["why"], failures))
        else:
            if self._claims is None:
                self._claims = SlotAds(Origin.COLLECTOR)
            self._claims.apply(data.get("set", {}), data.get("gone", []), time)
            self._set(collector=Contact(time, uptime=as_number(data.get("uptime"))))

    def _take_rescues(self, entries: list[RescueEntry], _time: float) -> None:
        self._set(rescues=tuple(rescue_of("", entry) for entry in entries))

    def _take_disks(self, rows: list[remote.DiskRow], _time: float) -> None:
        self._set(disks=tuple(Disk(**row) for row in rows))

    def _join(self) -> Machine:
        machine, processes = self._machine, self._processes.processes
        claims = self._claims.slots(machine.name) if self._claims else None
        failed = self.gaps.failures.keys() | self.gaps.blocked.keys()
        gpus = () if "gpus" in failed else self._resources.gpus  # an old figure would read as an idle card
        advertised = self._advertised_slots(claims)
        slots = join_slots(machine.name, machine.time, advertised, processes, self._resources.by_starter(), gpus)
        daemons = tuple(map(self._with_its_ad, machine.daemons))
        awaits_gpus = self._resources.awaits_gpus and "gpus" not in failed
        reported = self._arrived.keys() | failed >= _AWAITED and not awaits_gpus
        machine = replace(
            machine,
            processes=mark_frozen(label_jobs(processes, slots), slots),
            gpus=gpus,
            slots=slots,
            claims=claims,
            daemons=daemons,
            freshness=self._freshness(),
            complete=machine.link.state is LinkState.DOWN or (reported and self._has_asked_everyone()),
        )
        return replace(machine, blind_spots=tuple(blind_spots(machine, self.gaps, "installations" in self._arrived)))

    def _with_its_ad(self, daemon: Daemon) -> Daemon:
        ads = self._ads.get((daemon.master, daemon.name))
        if ads is None:
            return daemon
        return replace(daemon, duty_cycle=ads.duty_cycle, broken=ads.broken)

    def _advertised_slots(self, claims: tuple[Slot, ...] | None) -> list[Slot]:
        """The slots of each startd: from its last answer, or until it has answered from the collector's ads."""
        slots: list[Slot] = []
        processes = self._processes.processes
        first = self._machine.daemon("STARTD")
        for startd in (each for each in self._machine.daemons if each.kind == "STARTD"):
            ads, process = self._ads.get((startd.master, startd.name)), processes.get(startd.pid or 0)
            is_main = startd is first and startd.master == self._machine.main_master
            if ads and _is_current(ads, startd, process):
                inside = outer_slot(startd.master, processes)
                slots += [slot._replace(inside=inside) if inside else slot for slot in ads.slots(self.name)]
            elif is_main and process and claims:
                recent = (slot for slot in claims if (slot.heard or 0) >= process.started - 60)
                slots += [slot for slot in recent if "@" not in slot.name]
        return slots

    def _has_asked_everyone(self) -> bool:
        """True once the collector and every daemon that takes commands have answered or failed."""
        if "claims" not in self._arrived and "claims" not in self.gaps.failures:
            return False
        awaited = [each for each in self._machine.daemons if each.pid and each.takes_commands]
        startd = self._machine.daemon("STARTD")
        if self.gaps.hidden and startd and startd.log is not None:  # it may run, though its process cannot be seen
            awaited.append(startd)
        return all(each.contact != Contact() for each in awaited)

    def _freshness(self) -> tuple[Freshness, ...]:
        machine, (interval, startd_interval) = self._machine, self._intervals
        failure = self.gaps.failures.get("processes")
        sampled = self._arrived.get("processes")
        ages = [Freshness("processes", sampled, interval, failure.why if failure else None)]
        if startd := machine.daemon("STARTD"):
            ages.append(Freshness("startd", self._arrived.get("slots"), startd_interval, self._trouble_of(startd)))
        if sampled and machine.installations:
            blocked = self.gaps.blocked.get("logs", 0)
            error = "reading them is blocked" if blocked else None
            ages.append(Freshness("logs", sampled - blocked, interval, error))
        return tuple(ages)

    def _trouble_of(self, startd: Daemon) -> str | None:
        if startd.contact.silent_since:
            return "does not answer"
        if startd.contact.error:
            return startd.contact.error
        if startd.pid or self.gaps.hidden:
            return None
        return "not running"


def _is_current(ads: SlotAds, startd: Daemon, process: Process | None) -> bool:
    """True if the ads came from the startd that runs now, and not from one before a restart."""
    if process:
        return ads.time >= process.started
    return bool(startd.contact.answered)


def _absence(row: remote.AbsenceRow) -> Absence:
    service = row.get("service")
    return Absence(
        row["program"],
        tuple(_without_prefixes(row["lines"])),
        row["log"],
        row["has_log"],
        row["stands_by"],
        row.get("touched"),
        Service(**service) if service else None,
    )


def _without_prefixes(lines: Sequence[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    # A machine on which all daemons run has no use for the parser.
    from ..parsing.dialect import infer_time_format
    from ..parsing.prefixes import shared_prefixes

    prefixes = shared_prefixes(infer_time_format("".join(f"{line}\n" for _, line in lines).encode()))
    for time, line in lines:
        if layout := prefixes.layout_of(line.encode()):
            line = line.encode()[layout.text_begins :].decode()
        yield time, line
