"""Work that may block on a file system, done in a thread so that it does not hold up its caller."""

import contextlib
import threading
from typing import Callable, List, Optional, TypeVar

T = TypeVar("T")


class BackgroundTask:
    def __init__(self) -> None:
        self._thread: Optional[threading.Thread] = None

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def run(self, work: Callable[[], None], patience: float) -> None:
        """Waits a little for the work. While an earlier one is still blocked, no other starts."""
        if not self.busy:
            self._thread = threading.Thread(target=_quietly, args=(work,), daemon=True)
            self._thread.start()
            self.wait(patience)

    def wait(self, patience: float) -> None:
        if self._thread:
            self._thread.join(patience)


def _quietly(work: Callable[[], None]) -> None:
    with contextlib.suppress(OSError):
        work()


def in_background(work: Callable[[], T]) -> Callable[[], T]:
    """Starts the work. Returns a function that waits for its result, or raises its exception."""
    results: List[T] = []
    errors: List[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    def result() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return result
