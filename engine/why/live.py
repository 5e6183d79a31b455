"""Asks the submit host about a job, and then the machines that it ran on."""

import asyncio
import shutil
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import Any, cast

from msgspec import structs

from ...diagnosis.facts.runs.run import EPOCH_AD, Origin, Witness
from ...diagnosis.story.dag import NodeRemains, failed_jobs
from ...diagnosis.story.own_records import Namesakes
from ...diagnosis.story.records import JobRecords
from ...model.finding import BlindSpot
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.machine import LinkState, Machine
from ...model.problem import Problem
from ...model.state import Mode, State
from ...model.story import Quote, Setting
from ...model.text import counted
from ...sources.parsing.schedds import ScheddSorter
from ...sources.remote import why as remote
from ...sources.remote.protocol import Args
from ...sources.tail.excerpts import parse_excerpt
from ...sources.tail.zone import Zone
from ..engine import Engine
from .choice import ambiguous

MOST_HOSTS = 10  # the logs of this many execute nodes are read, the latest first
MOST_QUOTES = 4
MOST_NODES = 3  # the stderr of this many of a DAG's failed nodes is read
_INTRODUCTION_SECONDS = 20.0
_CLOCK_SLACK = 120.0
_OWN_CLOCK_SLACK = 2.0  # for what the schedd itself writes
_JOB_POLICIES = {"periodic_vacate": "periodicvacate"}


class StoryInquiry:
    def __init__(self, engine: Engine, case: JobRecords, schedd: str | None, report: Callable[[str], None]) -> None:
        self._engine = engine
        self._case = case
        self._schedd = schedd
        case.pool = engine.pool_options["pool"]
        self._report = report
        self._reached: dict[str, str] = {}  # execute hosts whose probes answered, and their keys
        self._read_submit_logs = False

    async def run(self) -> None:
        self._report("Connecting")
        base = await self._base()
        self._report(f"Asking {base.name}")
        await self._ask_submit_side(base)
        self._case.now = max(self._case.now, self._engine.clock() + base.skew)
        if dag := self._case.dag:
            await asyncio.gather(*(self._ask_node(base, job) for job in list(failed_jobs(dag))[:MOST_NODES]))
            return
        if self._case.factory:
            return
        hosts = await self._execute_hosts(base)
        if len(hosts) == 1:
            self._report(f"Reading {hosts[0]}")
        else:
            self._report(f"Reading {counted(len(hosts), 'execute node')}")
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
        is_live_command = engine.batch and engine.mode is Mode.LIVE
        if is_live_command and not self._submit_machine(engine.state):
            await self._try_this_machine()
        machines = list(engine.state.machines.values())
        if not machines:
            raise engine.problem or Problem("There is no machine to ask")
        if is_live_command:
            self._case.blind_spots += [
                BlindSpot(each.name, "the whole machine", each.link.why, each.link.cure, blocking=True)
                for each in machines
                if each.link.state is LinkState.DOWN and each.key in named
            ]
        return self._submit_machine(engine.state) or max(machines, key=lambda each: bool(each.installations))

    async def _try_this_machine(self) -> None:
        """Opens this machine too: it may be the submit host, while `--host` names only the execute node."""
        if shutil.which("condor_q"):
            key = self._engine.open_local()
            await self._engine.until(
                lambda state: key in state.machines and _is_known(state.machines[key]), _INTRODUCTION_SECONDS
            )

    def _submit_machine(self, state: State) -> Machine | None:
        submitting = [each for each in state.machines.values() if each.schedds]
        return next((each for each in submitting if self._schedd is None or self._schedd in each.schedds), None)

    def _in_pool(self, args: Args) -> Args:
        """Adds the pool to the arguments only if one was named, since a replay finds its answers by them."""
        if self._case.pool:
            cast(dict[str, object], args)["pool"] = self._case.pool
        return args

    async def _ask_submit_side(self, base: Machine) -> None:
        case = self._case
        is_implied = base.schedds == [self._schedd] and not case.pool
        schedd = None if is_implied else self._schedd
        args = remote.SubmitSideArgs(job=case.job, schedd=schedd)
        try:
            answer = await self._engine.ask(base.key, remote.SUBMIT_SIDE, self._in_pool(args))
        except Problem as problem:
            if schedd and self._engine.mode is Mode.LIVE:
                raise  # by its id alone, the nodes' logs may tell of any schedd's job
            if base.link.state is not LinkState.DOWN or not self._engine.batch:
                case.blind_spots.append(BlindSpot(base.name, "the submit side", problem.why, problem.cure))
            return
        if "namesakes" in answer:
            raise ambiguous(case.job, answer["namesakes"])
        case.ad, case.waiting = answer["ad"], answer.get("waiting")
        case.factory, case.transfers, case.nodes = answer.get("factory"), answer.get("transfers"), answer.get("nodes")
        case.schedd, case.needs_name = answer.get("schedd", self._schedd), answer.get("needs_name", False)
        case.own.address = answer.get("address")
        if isinstance(submitted := case.ad.get("qdate"), int):
            case.own.submitted = submitted - _OWN_CLOCK_SLACK
        case.feed(_epoch_records(case.job, base.name, answer.get("epochs", [])))
        self._read_submit_logs = bool(answer["logs"])
        await self._take(answer, base.name, 0.0)

    async def _ask_node(self, base: Machine, job: str) -> None:
        args = remote.NodeEndArgs(job=job, dag=self._case.job)
        if self._case.schedd and self._case.needs_name:
            args["schedd"] = self._case.schedd
        try:
            end = await self._engine.ask(base.key, remote.NODE_END, args)
            self._case.node_ends[job] = NodeRemains(**end)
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
        if not doubtful:
            return hosts
        why = "the collector does not list it"
        try:
            listed = await self._engine.ask(
                base.key, remote.LISTED, self._in_pool(remote.ListedArgs(machines=doubtful))
            )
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
            shift = 0
            if node := engine.state.machine(key):
                shift = round(base.skew - node.skew)
            await self._take(answer, host, shift)
        except Problem as closed:
            await self._fetch(base, host, closed)

    async def _fetch(self, base: Machine, host: str, closed: Problem) -> None:
        """Fetches a node's logs through HTCondor. `closed` is why the node could not be asked directly."""
        try:
            args = self._in_pool(remote.FetchedSideArgs(job=self._case.job, machine=host))
            answer = await self._engine.ask(base.key, remote.FETCHED_SIDE, args)
            await self._take(answer, host, 0.0, zone_is_guess=True)
        except Problem as problem:
            why, cure = f"{closed.why.rstrip('.')}; {problem.why}", f"{closed.cure} {problem.cure}".strip()
            self._case.blind_spots.append(BlindSpot(host, "its logs", why, cure))

    async def _take(self, answer: remote.Excerpts, host: str, shift: float, zone_is_guess: bool = False) -> None:
        """Parses one host's excerpts and feeds them to the story. `shift` brings them to the submit host's clock."""
        case, zone = self._case, Zone(answer["zone"])
        case.blind_spots += [BlindSpot(host, *blind) for blind in answer["blind"]]
        # Ids start again with an emptied spool, and event logs are appended to.
        submitted = case.ad.get("qdate")
        since = submitted if isinstance(submitted, int) else 0
        records: list[LogRecord] = []
        for log in answer["logs"]:
            for parsed in parse_excerpt(log, host, zone):
                records += (structs.replace(each, time=each.time + shift, zoned=not zone_is_guess) for each in parsed)
                await asyncio.sleep(0)
        schedds = {log["name"]: log["schedd"] for log in answer["logs"] if "schedd" in log}
        if schedds:
            records = self._sort_by_schedd(records, schedds, host)
        for kind, alike in groupby(records, attrgetter("kind")):
            case.feed(list(alike), since - _clock_slack(kind, zone_is_guess))
            await asyncio.sleep(0)

    def _sort_by_schedd(self, records: list[LogRecord], schedds: dict[str, str], host: str) -> list[LogRecord]:
        """Marks each record with its schedd. If no schedd has the job's ad, it also settles whose job it is."""
        case, sorter, namesakes = self._case, ScheddSorter(schedds), Namesakes(self._case.job)
        records = sorter.sort(records, is_up_to_date=False) + sorter.finish()
        namesakes.feed(records)
        names = {origin.schedd for origin in namesakes.logged}
        if case.schedd is None and len(names) > 1:
            raise ambiguous(case.job, names)
        case.schedd = case.schedd or min(names, default=None)
        if case.schedd:
            case.own.origin, case.own.has_namesakes = Origin(host, case.schedd), bool(names - {case.schedd})
        return records

    async def _quote(self, base: Machine, setting: Setting) -> Quote | None:
        if expression := self._case.ad.get(_JOB_POLICIES.get(setting.name, "")):
            return Quote(setting, str(expression).removeprefix("/Expr(").removesuffix(")/"), "the job's ad")
        key = self._reached.get(setting.host or "")
        args: remote.SettingArgs = {"name": setting.name, "daemon": setting.daemon}
        is_on_base = setting.daemon != "STARTD" and base.daemon(setting.daemon) is not None
        if key is None and not is_on_base:
            args["ask"], args["machine"] = True, setting.host
        try:
            found = await self._engine.ask(key or base.key, remote.SETTING, self._in_pool(args))
        except Problem as problem:
            self._case.blind_spots.append(BlindSpot(setting.host, setting.name, problem.why, problem.cure))
            return None
        if not found:
            return None
        expression, written, where = found["expression"], found["written"], found["where"]
        if where == "<Default>":
            where = "HTCondor's default"
        if written == expression:
            written = ""
        return Quote(setting, expression, where, written)


def _epoch_records(job: str, host: str, epochs: list[dict[str, Any]]) -> list[LogRecord]:
    """A record for each run in the epoch history, oldest first. Of a run's several ads, the last knows most."""
    by_run = {str(ad.get("NumShadowStarts")): ad for ad in reversed(epochs)}
    return [
        LogRecord(
            host, "epoch history", LogKind.EVENTS, ended, True, None, -1, "", job=job, event=JobEvent(EPOCH_AD, ad)
        )
        for ad in by_run.values()
        if isinstance(ended := ad.get("EpochWriteDate"), int) and 0 < ended < 2**35
    ]


def _clock_slack(kind: LogKind, zone_is_guess: bool) -> float:
    """The seconds by which a job's own line may seem to be older than its submission."""
    if zone_is_guess:
        return 86400
    if kind in (LogKind.EVENTS, LogKind.DAGMAN):
        return _OWN_CLOCK_SLACK
    return _CLOCK_SLACK


def _all(state: State, condition: Callable[[Machine], bool]) -> bool:
    return bool(state.machines) and all(map(condition, state.machines.values()))


def _has_tried(machine: Machine) -> bool:
    return machine.link.state is not LinkState.CONNECTING


def _is_known(machine: Machine) -> bool:
    return machine.link.state is LinkState.DOWN or machine.complete or bool(machine.daemons)
