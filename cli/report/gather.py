"""Collects what a report is made of, from live machines, a recording or log files."""

import argparse
import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ...engine.config.settings import Config
from ...engine.engine import Engine
from ...engine.logs.listener import LogListener
from ...engine.opening import build_engine
from ...model.finding import KindName
from ...model.log import LogKind, LogRecord
from ...model.machine import LinkState
from ...model.problem import Problem
from ...model.process_row import read_row
from ...model.state import Mode, State
from ...model.wait_words import stack_text
from ...sources.files.source import UNNAMED, FileSource
from ...sources.files.survey import LogFile
from ...sources.remote.details import SETUP, Setup
from ...sources.remote.waits import STACKS
from ..check import watch
from ..progress import showing_progress

MOST_RECORDS = 400_000

_READ_WHOLE = 4 << 20
_NEARBY = 6 << 10
_MARGIN = 3600
_STUCK = (KindName.STUCK_STARTER, KindName.STUCK_SHADOW, KindName.HUNG_DAEMON, KindName.HUNG_HOOK, KindName.STALLED_JOB)
_MOST_STACKS = 6  # of one machine


@dataclass
class Gathered:
    state: State
    records: list[LogRecord]  # in order within each log: all that the rules saw, and lines around them
    interest: frozenset[bytes] | None
    setups: dict[str, Setup | Problem] = field(default_factory=dict[str, Setup | Problem])  # by machine key
    stacks: dict[str, list[str]] = field(default_factory=dict[str, list[str]])  # by machine key

    def hosts(self) -> Iterator[str]:
        for machine in self.state.machines.values():
            if machine.name != UNNAMED:
                yield machine.name
                if not machine.local:
                    yield machine.key.rpartition("@")[2]  # the key may be SSH's user@host
            yield from (slot.submit_host for slot in machine.slots if slot.submit_host)
        yield from self.state.schedds.values()
        yield from (finding.host for finding in self.state.findings if finding.host)
        if self.state.pool:
            yield from self.state.pool.machines

    def users(self) -> Iterator[str]:
        for machine in self.state.machines.values():
            yield from (machine.user, machine.key.rpartition("@")[0], *(each.owner for each in machine.installations))
            yield from (process.user for process in machine.processes.values())
            yield from (slot.user for slot in machine.slots if slot.user)
        if pool := self.state.pool:
            yield from pool.users
            yield from (owner for queue in pool.queues.values() for owner, _ in queue.counts)
        pasted = (read_row(record.text) for record in self.records if record.kind is LogKind.PROCESSES)
        yield from (row.user for row in pasted if row and not row.user.isdigit())


async def gather(options: argparse.Namespace, config: Config) -> Gathered:
    if options.logs:
        return await _from_files(options.logs, config)
    return await _from_machines(options, config)


async def _from_machines(options: argparse.Namespace, config: Config) -> Gathered:
    engine = build_engine(options, config)
    heard: deque[LogRecord] = deque(maxlen=MOST_RECORDS)
    engine.taps.append(LogListener(engine.ask, None, engine.knowledge.name_of, heard.extend))
    async with engine:
        state = await watch(engine)
        if engine.problem:
            raise engine.problem
        keys = [key for key, machine in state.machines.items() if machine.link.state is LinkState.UP]
        records = list(heard)
        setups = await asyncio.gather(*(_setup(engine, key) for key in keys))
        stacks = await asyncio.gather(*(_stacks(engine, state, key) for key in keys))
    interest = engine.knowledge.runner.logs.interest
    return Gathered(
        state, records, interest, dict(zip(keys, setups, strict=True)), dict(zip(keys, stacks, strict=True))
    )


async def _stacks(engine: Engine, state: State, key: str) -> list[str]:
    """Returns the stacks of the processes that findings call stuck, the gravest first."""
    machine = state.machines[key]
    stuck = [each for each in state.findings if each.active and each.host == machine.name and each.kind in _STUCK]
    pids = dict.fromkeys(each.pid for each in stuck if each.pid in machine.processes)
    processes = [machine.processes[pid] for pid in pids if pid]
    texts: list[str] = []
    for process in processes[:_MOST_STACKS]:
        try:
            texts.append(stack_text(await engine.ask(key, STACKS, {"pid": process.pid, "birth": process.birth})))
        except Problem as problem:
            texts.append(f"{process.name} (pid {process.pid}) could not be looked into: {problem.why}")
    if processes[_MOST_STACKS:]:
        texts.append(f"{len(processes) - _MOST_STACKS} more were left out.")
    return texts


async def _setup(engine: Engine, key: str) -> Setup | Problem:
    if engine.mode is Mode.REPLAY:
        return Problem("a recording holds only the few settings that condortop reads")
    try:
        return await engine.ask(key, SETUP, {})
    except Problem as problem:
        return problem


async def _from_files(paths: Sequence[str], config: Config) -> Gathered:
    engine = Engine(config, Mode.FILES, batch=True)
    interest = engine.knowledge.runner.logs.interest
    source = FileSource(paths, interest)
    engine.add_source(source)
    records: list[LogRecord] = []
    async with engine:
        state = await watch(engine)
        if engine.problem:
            raise engine.problem
        spans = [(each.since - _MARGIN, each.last_seen + _MARGIN) for each in state.findings]

        def take(batch: Sequence[LogRecord]) -> None:
            """Keeps the batch. Once half the room is used, it keeps only batches near a finding."""
            if len(records) > MOST_RECORDS // 2:
                first, last = batch[0].time, batch[-1].time
                if len(records) > MOST_RECORDS or not any(start <= last and first <= end for start, end in spans):
                    return
            records.extend(batch)

        is_small = source.catalog.size <= _READ_WHOLE
        with showing_progress(engine):
            await source.scan(None if is_small else interest, take, engine.report_progress)
    if is_small:
        return Gathered(state, records, interest)
    return Gathered(state, _with_context(records, source.catalog.logs, state), interest)


def _with_context(records: list[LogRecord], logs: list[LogFile], state: State) -> list[LogRecord]:
    """Adds the lines that the rules passed over, around each piece of evidence and at each log's end."""
    found = {(each.host, each.source, each.offset): each for each in records}
    cited = {(each.source, each.offset) for finding in state.findings for each in finding.evidence if each.offset}
    for log in logs:
        for offset in (log.content.size, *(at for name, at in cited if name == log.name and at)):
            with suppress(OSError):
                for batch in islice(log.read(None, 2 * _NEARBY, max(0, offset - _NEARBY)), 2):
                    for each in batch:
                        found.setdefault((log.host, log.name, each.offset), each)
    return sorted(found.values(), key=lambda each: each.offset)
