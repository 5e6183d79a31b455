"""What the connections to all hosts share, whichever client makes them."""

import asyncio
import random
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from typing import TypeVar

from .failures import Dropped
from .gate import Gate, both
from .resolving import resolve
from .route import SshRoute, Target
from .settings import SshSettings

_Result = TypeVar("_Result")
_LEASE_SECONDS = 1.5  # a handshake that takes longer is waiting for its host, not working
_PAUSES = (0.3, 0.7, 1.5, 3.0)


class Switchboard:
    def __init__(self, settings: SshSettings) -> None:
        self.settings = settings
        self.handshakes = Gate(settings.handshakes, _LEASE_SECONDS)
        self._servers: dict[Hashable, Gate] = {}
        self._resolving = Gate(4, _LEASE_SECONDS)

    async def route(self, target: Target) -> SshRoute:
        async with self._resolving.turn():
            return await resolve(target, self.settings)

    def server(self, identity: Hashable) -> Gate:
        """The gate of one sshd. It has no lease: sshd counts a connection against MaxStartups until the login."""
        return self._servers.setdefault(identity, Gate(self.settings.handshakes))

    @asynccontextmanager
    async def turn(self, route: SshRoute) -> AsyncGenerator[Callable[[], None]]:
        """Waits for a turn at a handshake that another program connects for. Yields a function that ends it early."""
        async with self.server((route.host, route.port)).turn() as leave_server, self.handshakes.turn() as leave:
            yield both(leave, leave_server)

    def connect_timeout(self, route: SshRoute) -> float:
        return route.number("connecttimeout", self.settings.connect_timeout)

    async def persist(self, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        """Tries again when a crowded sshd turns us away."""
        for pause in _PAUSES:
            try:
                return await attempt()
            except Dropped:
                await asyncio.sleep(pause * random.uniform(0.5, 1.5))
        return await attempt()
