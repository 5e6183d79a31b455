"""A command's wait for its machines, and the line on a terminal's stderr that shows long work."""

import contextlib
import shutil
import sys
import time
from collections.abc import Generator

from ..engine.engine import Engine
from ..model.machine import LinkState
from ..model.state import State
from ..model.text import printable

QUIET_SECONDS = 1.0
CONNECTING = 120  # seconds; a password may have to be typed
_ERASE = "\r\x1b[K"


async def until_connected(engine: Engine) -> None:
    """Waits until each machine that was asked for has been heard from, or has failed."""

    def all_have_news(state: State) -> bool:
        if engine.all_hosts:
            if state.pool is None or not state.pool.complete:
                return False
            if any(state.machine(name) is None for name in state.pool.machines):
                return False
        if not state.machines:
            return False
        return all(each.time or each.link.state is LinkState.DOWN for each in state.machines.values())

    await engine.until(all_have_news, CONNECTING)


@contextlib.contextmanager
def showing_progress(engine: Engine) -> Generator[None]:
    began = time.monotonic()

    def show() -> None:
        if sys.stderr.isatty() and time.monotonic() - began > QUIET_SECONDS and not engine.prompter.waiting:
            line = printable(f"{describe(engine.state)} (Ctrl-C cancels)")
            print(_ERASE + line[: shutil.get_terminal_size().columns - 1], end="\r", file=sys.stderr, flush=True)

    unsubscribe = engine.subscribe(show)
    try:
        yield
    finally:
        unsubscribe()
        if sys.stderr.isatty():
            print(_ERASE, end="", file=sys.stderr, flush=True)


def describe(state: State) -> str:
    if progress := state.progress:
        if progress.total:
            return f"{progress.what}: {progress.done / progress.total:.0%}"
        return progress.what
    waiting = sum(machine.link.state is LinkState.CONNECTING for machine in state.machines.values())
    if waiting:
        return f"Connecting: {len(state.machines) - waiting} of {len(state.machines)} hosts"
    return "Watching"
