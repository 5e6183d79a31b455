"""What SSH runs over: a TCP connection, or a ProxyCommand."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..remote.complaints import Complaints
from ..threads import in_thread
from . import failures
from .children import dismiss
from .route import SshRoute

_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}


class Address(NamedTuple):
    family: socket.AddressFamily
    where: tuple[Any, ...]


async def look_up(route: SshRoute, seconds: float) -> list[Address]:
    family = _FAMILIES.get(route.text("addressfamily"), socket.AF_UNSPEC)
    try:
        lookup = in_thread(lambda: socket.getaddrinfo(route.host, route.port, family, socket.SOCK_STREAM))
        return [Address(entry[0], entry[4]) for entry in await asyncio.wait_for(lookup, seconds)]
    except (socket.gaierror, UnicodeError, asyncio.TimeoutError):
        raise failures.unknown_name(route.host) from None


async def connect(route: SshRoute, address: Address, seconds: float) -> socket.socket:
    """Connects, and waits a moment for the server's greeting, so that a hung one seldom takes a handshake's turn."""
    line = None
    try:
        line = socket.socket(address.family, socket.SOCK_STREAM)
        line.setblocking(False)
        if source := route.text("bindaddress"):
            line.bind((source, 0))
        await asyncio.wait_for(asyncio.get_running_loop().sock_connect(line, address.where), seconds)
        await _greeting(line)
        return line
    except BaseException as error:
        if line:
            line.close()
        if isinstance(error, asyncio.TimeoutError):
            raise failures.no_answer(route.host, route.port) from None
        if isinstance(error, OSError):
            raise failures.from_socket_error(error, route.host, route.port) from None
        raise


async def _greeting(line: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    try:
        loop.add_reader(line, readable.set)
    except NotImplementedError:  # Windows
        return
    try:
        with suppress(asyncio.TimeoutError):  # a port multiplexer waits for the client to speak first
            await asyncio.wait_for(readable.wait(), 2)
    finally:
        loop.remove_reader(line)


class Proxy:
    """A ProxyCommand, run by the shell as ssh runs it. asyncssh's own would mix its complaints into the stream."""

    def __init__(self, line: socket.socket, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        self.line = line
        self.complaints = Complaints(process.stderr)
        self._process = process

    @classmethod
    async def start(cls, route: SshRoute, environment: Mapping[str, str]) -> "Proxy":
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_shell(
                f"exec {route.expand(route.text('proxycommand'))}",
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=asyncio.subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        return cls(ours, process)

    def close(self) -> None:
        self.line.close()
        dismiss(self._process)
