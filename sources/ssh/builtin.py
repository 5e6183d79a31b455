"""The probe over asyncssh."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import asyncssh

from ...model.problem import Problem
from ...model.text import printable
from ..remote.complaints import Complaints
from . import failures
from .dialer import Connection, Dialer
from .patience import LOGIN_SECONDS
from .route import SshRoute

Ending = Callable[[int | None, str], Problem]  # from the command's exit status and standard error


class ChannelPipe:
    def __init__(
        self, host: str, connection: Connection, process: asyncssh.SSHClientProcess[bytes], ending: Ending
    ) -> None:
        self._host = host
        self._connection = connection
        self._process = process
        self._ending = ending
        self._complaints = Complaints(process.stderr)

    async def read(self) -> bytes:
        try:
            return await self._process.stdout.read(1 << 16)
        except (OSError, asyncssh.Error):
            return b""

    def write(self, data: bytes) -> None:
        with suppress(OSError, asyncssh.Error):
            self._process.stdin.write(data)

    async def failure(self) -> Problem:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._process.wait_closed(), 2)  # the exit status follows the end of the output
        if self._process.returncode is not None or not self._connection.ssh.is_closed():
            return self._ending(self._process.returncode, await self._complaints.text())
        if "keepalive" in str(self._connection.login.lost):
            return failures.went_silent(self._host)
        return failures.lost(self._host)

    async def close(self) -> None:
        """Closes the connection. The probe then ends, since its input has."""
        self._connection.close()
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._connection.ssh.wait_closed(), 1)


async def start(dialer: Dialer, route: SshRoute, line: str, ending: Ending) -> ChannelPipe:
    host = route.target.host
    connection = await dialer.connect(route)
    try:
        starting = connection.ssh.create_process(line, encoding=None, request_pty=False, x11_forwarding=False)
        return ChannelPipe(host, connection, await asyncio.wait_for(starting, LOGIN_SECONDS), ending)
    except BaseException as error:
        connection.close()
        if isinstance(error, asyncio.TimeoutError):
            raise failures.silent_server(host) from None
        if isinstance(error, (OSError, asyncssh.Error)):
            why = printable(str(error)[:300])
            raise Problem(f"{host} let us in but ran no command: {why}", f"Does `ssh {host} true` work?") from None
        raise
