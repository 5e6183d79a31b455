"""A deadline that stands still while the user is being asked something."""

import asyncio
from collections.abc import Awaitable
from typing import Protocol, TypeVar

_Result = TypeVar("_Result")
LOGIN_SECONDS = 45.0  # from the server's greeting to the start of the probe; PAM and home folders can be slow


class Asker(Protocol):
    asking: bool
    last_answer: float


async def patiently(work: Awaitable[_Result], seconds: float, *askers: Asker) -> _Result:
    """Raises asyncio.TimeoutError once `seconds` have passed since the start, and since the last answer."""
    loop = asyncio.get_running_loop()
    task = asyncio.ensure_future(work)
    start = loop.time()
    try:
        while not task.done():
            since = max([start, *(asker.last_answer for asker in askers)])
            if any(asker.asking for asker in askers):
                since = loop.time()
            if (left := since + seconds - loop.time()) <= 0:
                raise asyncio.TimeoutError
            await asyncio.wait([task], timeout=left)
        return task.result()
    finally:
        task.cancel()
