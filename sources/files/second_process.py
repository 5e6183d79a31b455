"""Parses large input in a process of its own, on another core, while this one runs the rules and the screen."""

import asyncio
import os
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

from ...model.log import LogRecord
from ...model.problem import Problem
from ..threads import in_thread
from .catalog import Catalog
from .content import DiskFile
from .listing import Listing
from .second_parser import SIZE, records_of, serve

PAYS_FROM = 16 << 20

_GUESSED_FROM = 200  # files
_AHEAD = 4 << 20  # how far the parser may run ahead of the rules
# Isolated, so that it imports nothing from the working directory; it is told where we import from.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    f"from {serve.__module__} import serve; serve(pickle.load(sys.stdin.buffer))"
)


def pays_to_share(catalog: Catalog) -> bool:
    """True if the input is large and all in plain files: only this process can reach what it has unpacked."""
    on_disk = all(isinstance(log.content.store, DiskFile) for log in catalog.logs)
    return _is_large(catalog.size) and on_disk


def _is_large(size: int) -> bool:
    return size >= PAYS_FROM and (os.cpu_count() or 1) > 1


class SecondProcess:
    def __init__(self, interest: frozenset[bytes] | None) -> None:
        self._interest = interest
        self._child: asyncio.subprocess.Process | None = None

    async def get_ready(self, listing: Listing) -> None:
        """Starts the process before the files are opened, if the sizes of the first ones suggest that it will pay."""
        files = await in_thread(lambda: listing.first_files(_GUESSED_FROM))
        if _is_large(sum(file.content.size for file in files)):
            await self.start()

    async def start(self) -> bool:
        """Starts the process if it is not running yet. Returns False if the machine cannot start one more."""
        if self._child is not None:
            return True
        pipe = asyncio.subprocess.PIPE
        try:
            self._child = await asyncio.create_subprocess_exec(
                sys.executable, "-I", "-c", _START, stdin=pipe, stdout=pipe, stderr=pipe, limit=_AHEAD
            )
        except OSError:
            return False
        interest = self._interest
        # The rules' own class stays here, or the child would have to import them all.
        parts = None if interest is None else (frozenset(interest), getattr(interest, "__dict__", {}))
        self._tell([path for path in sys.path if path])
        self._tell(parts)
        return True

    def _tell(self, message: object) -> None:
        assert self._child and self._child.stdin
        self._child.stdin.write(pickle.dumps(message))

    async def __aenter__(self) -> "SecondProcess":
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._child:
            with suppress(ProcessLookupError):
                self._child.kill()
            with suppress(asyncio.TimeoutError):  # it may be stuck on a dead mount
                await asyncio.wait_for(self._child.communicate(), 2)

    async def batches(self, catalog: Catalog) -> AsyncIterator[tuple[list[LogRecord], int]]:
        """Yields records, and how many bytes of log were read for them."""
        child = self._child
        assert child and child.stdout and child.stderr
        self._tell(catalog)
        try:
            while True:
                (size,) = SIZE.unpack(await child.stdout.readexactly(SIZE.size))
                count, payload = pickle.loads(await child.stdout.readexactly(size))
                if count is None:
                    catalog.blind_spots[:] = payload
                    return
                yield records_of(payload), count
        except asyncio.IncompleteReadError as error:
            said = (await child.stderr.read(1 << 16)).decode(errors="replace").strip().rpartition("\n")[2]
            why = said or f"it ended with status {await child.wait()}"
            raise Problem(f"The process that reads the logs failed: {why}") from error
