"""Asks the submit host about a job, and then the machines that it ran on."""

import asyncio
import shutil
from collections.abc import Callable
from typing import Any

from msgspec import structs

from ...diagnosis.logs.runs.run import EPOCH_AD, Witness
from ...diagnosis.story.dag import NodeEnd, failed_jobs
from ...diagnosis.story.records import JobRecords
from ...model.finding import BlindSpot
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.machine import LinkState, Machine
from ...model.problem import Problem
from ...model.state import Mode, State
from ...model.story import Quote, Setting
from ...model.text import counted
from ...sources.parsing.parser import LogParser
from ...sources.remote import why as remote
from ...sources.tail.buffer import bytes_of
from ...sources.tail.zone import Zone
from ..engine import Engine

MOST_HOSTS = 10  # the latest
MOST_QUOTES = 4
MOST_NODES = 3  # of a DAG, whose stderr is read
_INTRODUCTION_SECONDS = 20.0
_CLOCK_SLACK = 120.0
_JOB_POLICIES = {"periodic_vacate": "periodicvacate"}


class Inquiry:
    def __init__(
        self, engine: Engine, case: JobRecords, submit_host: str | None, report: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._case = case
        self._submit_host = submit_host
        self._report = report
        self._reached: dict[str, str] = {}  # execute hosts whose probes answered, and their keys
        self._read_submit_logs = False

    async def run(self) -> None:
        self._report("Connecting")
        base = await self._base()
        self._report(f"Asking {base.name}")
        await self._ask_submit_side(base)
        if dag := self._case.dag:
            await asyncio.gather(*(self._ask_node(base, job) for job in list(failed_jobs(dag))[:MOST_NODES]))
            return
        if self._case.factory:
            return
        hosts = await self._execute_hosts(base)
        self._report(f"Reading {hosts[0] if len(hosts) == 1 else counted(len(hosts), 'execute node')}")
        await asyncio.gather(*(self._ask_execute_side(base, host) for host in hosts))
        quotes = await asyncio.gather(*(self._quote(base, each) for each in self._case.settings()[:MOST_QUOTES]))
        self._case.quotes += filter(None, quotes)
        self._case.now = max(self._case.now, self._engine.clock() + base.skew)

    async def _base(self) -> Machine:
        """The job's submit host if it is open, or else any machine that can ask the pool."""
        engine = self._engine
        if engine.mode is Mode.LIVE:
            await engine.until(lambda state: self._submit_machine(state) or _all(state, _has_tried))
            await engine.until(
                lambda state: self._submit_machine(state) or _all(state, _is_known), _INTRODUCTION_SECONDS
            )
        named = set(engine.state.machines)
        if engine.batch and engine.mode is Mode.LIVE and not self._submit_machine(engine.state):
            await self._try_this_machine()
        machines = list(engine.state.machines.values())
        if not machines:
            raise engine.problem or Problem("There is no machine to ask")
        if engine.batch and engine.mode is Mode.LIVE:
            self._case.blind_spots += [
                BlindSpot(each.name, "the whole machine", each.link.why, each.link.cure, blocking=True)
                for each in machines
                if each.link.state is LinkState.DOWN and each.key in named
            ]
        return self._submit_machine(engine.state) or max(machines, key=lambda each: bool(each.installations))

    async def _try_this_machine(self) -> None:
        """`--host` may name only the execute node, when this is the submit host."""
        if shutil.which("condor_q"):
            key = self._engine.open_local()
            await self._engine.until(
                lambda state: key in state.machines and _is_known(state.machines[key]), _INTRODUCTION_SECONDS
            )

    def _submit_machine(self, state: State) -> Machine | None:
        named = (self._submit_host or "").rpartition("@")[2]
        machines = [state.machine(named)] if named else state.machines.values()
        return next((each for each in machines if each and each.daemon("SCHEDD")), None)

    async def _ask_submit_side(self, base: Machine) -> None:
        case = self._case
        elsewhere = self._submit_host if self._submit_machine(self._engine.state) is None else None
        try:
            answer = await self._engine.ask(base.key, remote.SUBMIT_SIDE, {"job": case.job, "schedd": elsewhere})
            case.ad, case.waiting, case.analysis = answer["ad"], answer.get("waiting"), answer.get("analysis", "")
            case.factory = answer.get("factory")
            case.feed(_epoch_records(case.job, base.name, answer.get("epochs", [])))
            self._read_submit_logs = bool(answer["logs"])
            await self._take(answer, base.name, 0.0)
        except Problem as problem:
            if base.link.state is not LinkState.DOWN or not self._engine.batch:
                case.blind_spots.append(BlindSpot(base.name, "the submit side", problem.why, problem.cure))

    async def _ask_node(self, base: Machine, job: str) -> None:
        try:
            end = await self._engine.ask(base.key, remote.NODE_END, {"job": job, "dag": self._case.job})
            self._case.node_ends[job] = NodeEnd(**end)
        except Problem as problem:
            self._case.blind_spots.append(BlindSpot(base.name, f"the stderr of job {job}", problem.why, problem.cure))

    async def _execute_hosts(self, base: Machine) -> list[str]:
        state, case = self._engine.state, self._case
        attempts = case.attempts()
        named = [case.last_host, *(each.host for each in reversed(attempts))]
        if not self._read_submit_logs:
            named += [each.name for each in state.machines.values() if each.is_execute]
        hosts = list(dict.fromkeys(host for host in named if host))
        if len(hosts) > MOST_HOSTS:
            what = f"the logs of {counted(len(hosts) - MOST_HOSTS, 'more execute node')}"
            case.blind_spots.append(BlindSpot(None, what, f"only the last {MOST_HOSTS} are read"))
        hosts = hosts[:MOST_HOSTS]
        # The job's owner can write any name into its event log or its ad, and we must not log in there for that.
        vouched = {
            run.host for each in attempts for run in each.runs if run.witness in (Witness.SHADOW, Witness.SCHEDD)
        }
        doubtful = [host for host in hosts if host not in vouched and not state.machine(host)]
        why = "the collector does not list it"
        try:
            listed = await self._engine.ask(base.key, remote.LISTED, {"machines": doubtful}) if doubtful else []
            doubtful = [host for host in doubtful if host not in listed]
        except Problem as problem:
            why = f"the collector could not say that it is in the pool ({problem})"
        case.blind_spots += [BlindSpot(host, "its logs", why, "Name it with --host.") for host in doubtful]
        return [host for host in hosts if host not in doubtful]

    async def _ask_execute_side(self, base: Machine, host: str) -> None:
        engine = self._engine
        try:
            key = engine.open_host(host)
            answer = await engine.ask(key, remote.EXECUTE_SIDE, {"job": self._case.job})
            self._reached[host] = key
            await engine.until(lambda state: (each := state.machine(key)) and each.time, 3)
            node = engine.state.machine(key)
            await self._take(answer, host, round(base.skew - (node.skew if node else base.skew)))
        except Problem as closed:
            await self._fetch(base, host, closed)

    async def _fetch(self, base: Machine, host: str, closed: Problem) -> None:
        try:
            answer = await self._engine.ask(base.key, remote.FETCHED_SIDE, {"job": self._case.job, "machine": host})
            await self._take(answer, host, 0.0, zone_is_guess=True)
        except Problem as problem:
            why, cure = f"{closed.why.rstrip('.')}; {problem.why}", f"{closed.cure} {problem.cure}".strip()
            self._case.blind_spots.append(BlindSpot(host, "its logs", why, cure))

    async def _take(self, answer: remote.Excerpts, host: str, shift: float, zone_is_guess: bool = False) -> None:
        """`shift` brings the times to the submit host's clock."""
        case, zone = self._case, Zone(answer["zone"])
        case.blind_spots += [BlindSpot(host, *blind) for blind in answer["blind"]]
        # Ids start again with an emptied spool, and event logs are appended to.
        submitted = case.ad.get("qdate")
        since = submitted if isinstance(submitted, int) else 0
        for log in answer["logs"]:
            kind = LogKind.__members__.get(log["kind"], LogKind.OTHER)
            slack = 86400 if zone_is_guess else 2 if kind in (LogKind.EVENTS, LogKind.DAGMAN) else _CLOCK_SLACK
            options: dict[str, Any] = {"kind": kind, "zone": zone, "time_format": log["time_format"] or None}
            for line, offset, text in log["pieces"]:
                parser = LogParser(log["name"], host, line=line, offset=offset, **options)
                records = [*parser.feed(bytes_of(text)), *parser.finish()]
                if kind is LogKind.DAGMAN:  # its owner writes it, so it is believed about nothing else
                    records = [each for each in records if each.kind is kind and each.event is None]
                moved = (structs.replace(each, time=each.time + shift, zoned=not zone_is_guess) for each in records)
                case.feed([each for each in moved if each.time >= since - slack])
                await asyncio.sleep(0)

    async def _quote(self, base: Machine, setting: Setting) -> Quote | None:
        if expression := self._case.ad.get(_JOB_POLICIES.get(setting.name, "")):
            return Quote(setting, str(expression).removeprefix("/Expr(").removesuffix(")/"), "the job's ad")
        key = self._reached.get(setting.host or "")
        args: remote.SettingArgs = {"name": setting.name, "daemon": setting.daemon}
        if key is None and not (setting.daemon != "STARTD" and base.daemon(setting.daemon)):
            args["ask"], args["machine"] = True, setting.host
        try:
            found = await self._engine.ask(key or base.key, remote.SETTING, args)
            if not found:
                return None
            expression, written, where = found["expression"], found["written"], found["where"]
            where = "HTCondor's default" if where == "<Default>" else where
            return Quote(setting, expression, where, "" if written == expression else written)
        except Problem as problem:
            self._case.blind_spots.append(BlindSpot(setting.host, setting.name, problem.why, problem.cure))
        return None


def _epoch_records(job: str, host: str, epochs: list[dict[str, Any]]) -> list[LogRecord]:
    """Oldest first. A run may have several ads, of which the last knows most."""
    by_run = {str(ad.get("NumShadowStarts")): ad for ad in reversed(epochs)}
    return [
        LogRecord(
            host, "epoch history", LogKind.EVENTS, ended, True, None, -1, "", job=job, event=JobEvent(EPOCH_AD, ad)
        )
        for ad in by_run.values()
        if isinstance(ended := ad.get("EpochWriteDate"), int) and 0 < ended < 2**35
    ]


def _all(state: State, condition: Callable[[Machine], bool]) -> bool:
    return bool(state.machines) and all(map(condition, state.machines.values()))


def _has_tried(machine: Machine) -> bool:
    return machine.link.state is not LinkState.CONNECTING


def _is_known(machine: Machine) -> bool:
    return machine.link.state is LinkState.DOWN or machine.complete or bool(machine.daemons)
