"""Long work off the event loop."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from ...model.state import Progress
from ..threads import in_thread

T = TypeVar("T")

_PROGRESS_INTERVAL = 0.1

Report = Callable[[Progress | None], None]


class _WorkCancelled(Exception):
    pass


class BackgroundWork:
    """Long work that is done in threads, shows its progress, and stops soon after its task is cancelled."""

    def __init__(self, what: str, total: int | None, report: Report) -> None:
        self._what = what
        self._total = total
        self._report = report
        self._shown = 0.0
        self._cancelled = False
        self._done = 0

    def advance(self, count: int = 0) -> None:
        if self._cancelled:
            raise _WorkCancelled
        self._done += count

    def reach(self, done: int) -> None:
        self.advance(done - self._done)

    def note(self, count: int) -> None:
        """Counts work that was done on the event loop itself, and shows the progress."""
        self._done += count
        self._show()

    def _show(self) -> None:
        if time.monotonic() - self._shown > _PROGRESS_INTERVAL:
            self._shown = time.monotonic()
            self._report(Progress(self._what, self._done, self._total))

    async def do(self, step: Callable[[], T]) -> T:
        result = in_thread(step)
        try:
            while not result.done():
                self._show()
                await asyncio.wait([result], timeout=_PROGRESS_INTERVAL)
        except asyncio.CancelledError:
            self._cancelled = True
            result.cancel()
            raise
        return result.result()
