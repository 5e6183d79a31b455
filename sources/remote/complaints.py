"""What a program at the other end of a pipe writes to its standard error."""

import asyncio
from contextlib import suppress
from typing import Protocol

_KEPT_BYTES = 8192


class Readable(Protocol):
    async def read(self, n: int = -1) -> bytes: ...


class Complaints:
    """Reads a stream all the time, so that its writer never blocks, and keeps only the end."""

    def __init__(self, stream: Readable) -> None:
        self._kept = b""
        self._reading = asyncio.create_task(self._read(stream))

    async def text(self) -> str:
        """Waits a second at most for the stream's end, since a ControlMaster keeps it open for hours."""
        await asyncio.wait([self._reading], timeout=1)
        return self._kept.decode(errors="replace")

    def stop(self) -> None:
        self._reading.cancel()

    async def _read(self, stream: Readable) -> None:
        with suppress(Exception):  # the connection's end is reported where its output is read
            while chunk := await stream.read(65536):
                self._kept = (self._kept + chunk)[-_KEPT_BYTES:]
