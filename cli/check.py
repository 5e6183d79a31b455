"""`condortop check`: the screen's loop without the screen."""

import argparse
import asyncio
import gc
import time
from collections.abc import Iterator
from dataclasses import replace

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..model.finding import BlindSpot
from ..model.machine import LinkState
from ..model.problem import Problem
from ..model.state import Mode, State
from .output import as_json, as_text, exit_code
from .progress import showing_progress
from .prompts import TerminalPrompter

SETTLE_SECONDS = 15.0
INVESTIGATION_SECONDS = 30.0


def run(options: argparse.Namespace, config: Config) -> int:
    # A startd's cron job speaks for its own machine alone.
    own_machine = options.format == "classad"
    if own_machine:
        config = replace(config, hosts=())
    engine = build_engine(options, config, pool=not own_machine)
    gc.freeze()
    state = asyncio.run(_run(engine, options.seconds))
    gc.freeze()  # spares Python freeing the rules' memory piece by piece as it exits
    if engine.problem:
        raise engine.problem
    return _report(options, state)


async def _run(engine: Engine, seconds: float | None) -> State:
    async with engine:
        return await watch(engine, seconds)


async def watch(engine: Engine, seconds: float | None = None) -> State:
    """Returns the state after `seconds`, or once it has settled.

    The time starts when every host has answered or failed.
    """
    engine.prompter.to = TerminalPrompter()
    with showing_progress(engine):
        if engine.mode is not Mode.LIVE:
            await engine.until(lambda _: engine.finished)
            return engine.state
        while True:
            await engine.until(_all_connected)
            opened, began = len(engine.state.machines), time.monotonic()
            await _watch_hosts(engine, opened, seconds)
            if len(engine.state.machines) == opened:  # the collector has named no further hosts
                break
        # However short the watch, every source gets to report once.
        await engine.until(lambda _: engine.knowledge.heard_all, max(0, SETTLE_SECONDS - (time.monotonic() - began)))
        if seconds is None and engine.state.pool and engine.state.pool.complete:
            await _await_first_pass(engine)
        await _await_investigations(engine, began, seconds)
    engine.step()
    return replace(engine.state, blind_spots=(*engine.state.blind_spots, *_unheard(engine)))


async def _watch_hosts(engine: Engine, opened: int, seconds: float | None) -> None:
    """Returns early if more hosts are opened."""

    def has_more_hosts(state: State) -> bool:
        return len(state.machines) > opened

    if seconds is None:
        await engine.until(lambda state: has_more_hosts(state) or state.settled, SETTLE_SECONDS)
    elif seconds < 3 * SETTLE_SECONDS:
        await engine.until(has_more_hosts, seconds)
    elif not await engine.until(has_more_hosts, seconds - SETTLE_SECONDS):
        engine.refresh()  # or the verdict could rest on a queue that is a minute old
        await engine.until(has_more_hosts, SETTLE_SECONDS)


async def _await_first_pass(engine: Engine) -> None:
    """What the first questions make suspicious gets its own time to settle: a startd that missed one is asked again."""
    had_settled = engine.state.settled
    await engine.until(lambda _: not engine.in_first_pass)
    engine.step()
    if had_settled:
        await engine.until(lambda state: state.settled, SETTLE_SECONDS)


async def _await_investigations(engine: Engine, began: float, seconds: float | None) -> None:
    """A watch of a given length is not made longer for them, unless it is too short for any source."""
    engine.step()
    if engine.investigates and engine.state.findings:
        patience = INVESTIGATION_SECONDS
        if seconds is not None:
            patience = max(0, SETTLE_SECONDS - (time.monotonic() - began))
        await engine.until(lambda _: not engine.investigations.is_busy, patience)


def _all_connected(state: State) -> bool:
    return bool(state.machines) and all(each.link.state is not LinkState.CONNECTING for each in state.machines.values())


def _unheard(engine: Engine) -> Iterator[BlindSpot]:
    """Yields a blind spot for each thing that was asked for and had not come when the time was up."""
    state, cure = engine.state, "Watch for longer with --for."
    for machine in state.machines.values():
        if machine.link.state is LinkState.DOWN:
            continue
        if not machine.time or (not machine.installations and not machine.complete):
            yield BlindSpot(
                machine.name, "the whole machine", "its probe had not reported in time", cure, blocking=True
            )
        elif machine.installations and not engine.logs.ready(machine.key):
            yield BlindSpot(machine.name, "its logs", "they had not been read in time", cure)
        elif machine.is_execute and not machine.complete and machine.claims is None and not machine.collector.error:
            yield BlindSpot(machine.name, "the collector's view of this machine", "it had not answered in time", cure)
    if state.pool and not state.pool.complete and not state.pool.blind_spots:
        why = "the collector or the schedd had not answered in time"
        if (asker := state.machines.get(engine.pool_key or "")) and asker.link.state is LinkState.DOWN:
            why, cure = f"it is asked through {asker.name}, which could not be seen", ""
        yield BlindSpot(None, "the pool", why, cure, engine.all_hosts)
    elif engine.all_hosts and state.pool and state.pool.loaded and not state.pool.machines:
        why = "the collector lists none"
        if state.pool.constraint:
            why = "no slot matches the constraint"
        yield BlindSpot(None, "any machine for --all-hosts", why, "Name the machines with --host.", blocking=True)


def report_failure(options: argparse.Namespace, problem: Problem) -> int:
    blind_spot = BlindSpot(None, "the input", problem.why, problem.cure, blocking=True)
    return _report(options, State(now=time.time(), blind_spots=(blind_spot,)))


def _report(options: argparse.Namespace, state: State) -> int:
    if options.format == "text":
        print(as_text(state))
        return exit_code(state)
    if options.format == "json":
        print(as_json(state))
        return exit_code(state)
    from . import formats

    if options.format == "classad":
        print(formats.classad(state).rstrip("\n"))
        return 0  # a startd logs any other status as its cron job's failure
    print(formats.prometheus(state).rstrip("\n"))
    return exit_code(state)
