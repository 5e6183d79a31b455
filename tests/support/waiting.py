"""Tests wait for conditions, never for fixed times."""

import asyncio
import time

CHECK_PAUSE = 3  # between runs of `condortop check`, which would keep a core busy if run back to back


def wait_until(condition, what="the condition", timeout=90, pause=0.2):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(pause)
    return value


async def eventually(condition, what="the condition", timeout=60):
    """The same inside an event loop."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        await asyncio.sleep(0.02)
    return value
