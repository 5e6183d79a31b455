"""Gives the terminal to a shell, and takes it back when the shell ends."""

import asyncio
import os
import signal
import sys
from functools import partial
from typing import Any

from textual.app import App, SuspendNotSupported

from ....actions.planner import PAST
from ....actions.shells import Shell, ShellRights, open_shell
from ....model.intent import Intent
from ....model.problem import Problem
from ....model.text import printable
from ....sources.threads import in_thread
from ...feature import ScreenController

_NOT_RUN = 127


async def _run(shell: Shell) -> int:
    print(f"\n{printable(shell.title)}. `exit` returns to condortop.", flush=True)
    try:
        process = await asyncio.create_subprocess_exec(*shell.argv)
        status = await process.wait()
    except OSError as error:
        print(f"{printable(shell.argv[0])} could not be run: {error.strerror}")
        status = _NOT_RUN
    if status == 1 and shell.if_refused:
        print(shell.if_refused)
    if status:  # the screen would hide what went wrong
        print(f"It ended with status {status}. Press Enter to return to condortop.", flush=True)
        await in_thread(lambda: os.read(sys.stdin.fileno(), 4096))
    return status


async def _in_terminal(app: App[Any], shell: Shell) -> int:
    """The engine goes on watching meanwhile, and the batch keeps the screen from drawing."""
    interrupt = signal.signal(signal.SIGINT, lambda _number, _frame: None)  # the shell would inherit SIG_IGN
    try:
        with app.batch_update(), app.suspend():
            return await _run(shell)
    except SuspendNotSupported:
        raise Problem("This terminal cannot be handed to a shell") from None
    finally:
        signal.signal(signal.SIGINT, interrupt)
        app.screen.refresh(layout=True)


async def run_shell(controller: ScreenController, intent: Intent) -> None:
    if not controller.is_live:
        raise Problem(PAST.why)
    engine = controller.engine
    rights = ShellRights(engine.config.read_only, engine.sudo, engine.config.ssh)
    await open_shell(engine, intent, rights, partial(_in_terminal, controller.app))
