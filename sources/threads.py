"""Blocking work that may never return: a name lookup, a pipe, a file on a dead mount."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_Result = TypeVar("_Result")


def in_thread(work: Callable[[], _Result]) -> asyncio.Future[_Result]:
    """Runs `work` in a new daemon thread, so that it can block neither the loop's small pool nor the program's exit."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)
