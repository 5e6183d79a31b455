"""Lets a few handshakes through at a time."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager


class Gate:
    def __init__(self, width: int, lease: float | None = None) -> None:
        """A turn ends by itself after `lease` seconds, so that a slow host does not keep the others out."""
        self._places = asyncio.Semaphore(width)
        self._lease = lease

    @asynccontextmanager
    async def turn(self) -> AsyncGenerator[Callable[[], None]]:
        """Waits for a turn, and yields a function that ends it early."""
        await self._places.acquire()
        held = True

        def leave() -> None:
            nonlocal held
            if held:
                held = False
                self._places.release()

        timer = asyncio.get_running_loop().call_later(self._lease, leave) if self._lease else None
        try:
            yield leave
        finally:
            if timer:
                timer.cancel()
            leave()


def both(first: Callable[[], None], second: Callable[[], None]) -> Callable[[], None]:
    def call() -> None:
        first()
        second()

    return call
