"""`condortop` without a command: opens the screen."""

import argparse
import asyncio
import contextlib
import gc
import importlib
import os
import sys

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..model.problem import Problem
from ..sources.threads import in_thread

_NO_TERMINAL = "Use `condortop check` in scripts and pipes, or `ssh -t` to get a terminal."
_ROWS_WAIT = 1.0  # seconds for the first rows, at most


def run(options: argparse.Namespace, config: Config) -> int:
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        raise Problem("the screen needs a terminal", _NO_TERMINAL)
    piped_logs = "-" in (options.logs or ())
    if not sys.stdin.isatty() and not piped_logs:
        raise Problem("the screen needs a keyboard, and standard input is not a terminal", _NO_TERMINAL)
    if piped_logs:
        _need_pipe_and_keyboard()
    if sys.__stderr__ is None or not sys.__stderr__.isatty():
        # Textual draws on this stream. Messages go to `sys.stderr`, which stays redirected.
        sys.__stderr__ = sys.__stdout__  # pyright: ignore[reportAttributeAccessIssue]
    _tune_for_keys()
    engine = build_engine(options, config)
    failed = asyncio.run(_show(engine))
    if engine.problem:
        raise engine.problem
    return 3 if failed else 0


def _tune_for_keys() -> None:
    gc.disable()  # until the screen is up, since nothing made before that becomes garbage
    # Textual's threads for keys and frames wait this long for a busy loop, several times a key.
    sys.setswitchinterval(0.001)
    os.environ.setdefault("TEXTUAL_FPS", "120")  # a frame waits for the next tick; there are none while nothing changes


async def _show(engine: Engine) -> int | None:
    async with contextlib.AsyncExitStack() as running:
        if engine.is_local_only:  # other hosts may have questions for the screen, and must wait for it
            await running.enter_async_context(engine)
            await _gather_while_importing(engine)
        from ..tui.app import CondortopApp

        app = CondortopApp(engine)
        app.after_first_rows = engine.may_diagnose.set
        await app.run_async()
        return app.return_code


async def _gather_while_importing(engine: Engine) -> None:
    """Imports the screen while the probe works on another core, so that the first paint has its rows."""
    engine.may_diagnose.clear()
    engine.self_paced = False
    await in_thread(lambda: importlib.import_module("..tui.app", __package__))
    engine.self_paced = True
    engine.step()
    asyncio.get_running_loop().call_later(_ROWS_WAIT, engine.may_diagnose.set)


def _need_pipe_and_keyboard() -> None:
    """Raises Problem unless logs are piped in and /dev/tty opens, which FileSource then makes standard input."""
    if sys.stdin.isatty():
        raise Problem(
            "`--logs -` reads logs from a pipe, and none is attached", "Try `cat StartLog | condortop --logs -`."
        )
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError as error:
        raise Problem(f"the screen needs a keyboard, and /dev/tty gives none: {error.strerror}", _NO_TERMINAL) from None
