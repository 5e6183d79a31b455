"""Parses large input in a process of its own, on another core, while this one runs the rules and the screen."""

import asyncio
import os
import pickle
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ...model.log import LogRecord
from ...model.problem import Problem
from .catalog import Catalog
from .content import DiskFile
from .second_parser import SIZE, records_of, serve

PAYS_FROM = 16 << 20

_GUESSED_FROM = 200  # files
_AHEAD = 4 << 20  # how far the parser may run ahead of the rules
# Isolated, so that it imports nothing from the working directory; it is told where we import from.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    f"from {serve.__module__} import serve; serve(*pickle.load(sys.stdin.buffer))"
)


def pays_to_share(catalog: Catalog) -> bool:
    """What was unpacked lies in a temporary file that only this process can reach."""
    on_disk = all(isinstance(log.content.store, DiskFile) for log in catalog.logs)
    return _is_large(catalog.size) and on_disk


def may_pay_to_share(paths: Sequence[str]) -> bool:
    """A guess from the sizes of the first files, before they have been opened."""
    size = 0
    with suppress(OSError):
        for file in islice(_files(paths), _GUESSED_FROM):
            size += os.path.getsize(file)
    return _is_large(size)


def _is_large(size: int) -> bool:
    return size >= PAYS_FROM and (os.cpu_count() or 1) > 1


def _files(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        yield path
        for folder, _, names in os.walk(path):
            yield from (os.path.join(folder, name) for name in names)


class SecondProcess:
    def __init__(self) -> None:
        self._child: asyncio.subprocess.Process | None = None

    async def start(self) -> bool:
        """Unless it runs already. False when the machine has no process to spare, as one in trouble may not."""
        if self._child is None:
            pipe = asyncio.subprocess.PIPE
            try:
                self._child = await asyncio.create_subprocess_exec(
                    sys.executable, "-I", "-c", _START, stdin=pipe, stdout=pipe, stderr=pipe, limit=_AHEAD
                )
            except OSError:
                return False
            assert self._child.stdin
            self._child.stdin.write(pickle.dumps([path for path in sys.path if path]))
        return True

    async def __aenter__(self) -> "SecondProcess":
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._child:
            with suppress(ProcessLookupError):
                self._child.kill()
            with suppress(asyncio.TimeoutError):  # it may be stuck on a dead mount
                await asyncio.wait_for(self._child.communicate(), 2)

    async def batches(
        self, catalog: Catalog, interest: frozenset[bytes] | None
    ) -> AsyncIterator[tuple[list[LogRecord], int]]:
        """Records, and how many bytes of log were read for them."""
        child = self._child
        assert child and child.stdin and child.stdout and child.stderr
        # The rules' own class stays here, or the child would have to import them all.
        parts = None if interest is None else (frozenset(interest), getattr(interest, "__dict__", {}))
        child.stdin.write(pickle.dumps((catalog, parts)))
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
