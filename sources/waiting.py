"""Waiting with a limit."""

import asyncio
from typing import Any

_TURNS_OF_A_KEY = 30  # how many turns of the event loop pass between a key press and its frame


async def wait_for_event(event: asyncio.Event, seconds: float | None) -> None:
    """Waits for the event, and sets it when the time is up.

    `asyncio.wait_for` is not used, because before Python 3.12 it can swallow a cancellation.
    """
    timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        if timer:
            timer.cancel()


async def give_way() -> None:
    """Lets all else that is waiting run first, at no cost if nothing is."""
    for _ in range(_TURNS_OF_A_KEY):
        await asyncio.sleep(0)


async def cancel_and_wait(task: asyncio.Future[Any]) -> None:
    """Returns once the task has unwound, and ignores how it ended."""
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
