"""Asks the collector or a schedd, and says so while the answer is late."""

import contextlib
import re
import threading
from typing import Callable, Generator, Iterator, List, Optional, Sequence, TypeVar

from ..base.refusal import Refusal
from .ads import Row, projection, read_rows
from .installations import Installation
from .tools import Result

T = TypeVar("T")

DEADLINE = 120
# A refused connection costs nothing. So many tries outlast the 10 s that a master waits to restart its collector.
QUICK_TRIES, QUICK_PAUSE = 4, 4
_NO_CACHE = {"_CONDOR_ENABLE_CLASSAD_CACHING": "false"}  # the tools drop each ad at once; this saves them a fifth


def is_plain_name(name: str) -> bool:
    """Whether a name from an ad is safe as a tool's argument."""
    return bool(re.fullmatch(r"\w[\w.@:-]{0,254}", name, re.ASCII))


class NoAnswer(Exception):
    pass


@contextlib.contextmanager
def patience(seconds: float, on_late: Callable[[], None]) -> Generator[None, None, None]:
    """Calls `on_late` after that long, and then every two seconds, until the block ends."""
    done = threading.Event()

    def wait() -> None:
        pause = seconds
        while not done.wait(pause):
            on_late()
            pause = 2

    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def complaint(result: Result) -> str:
    """The tools follow their error with paragraphs of general advice."""
    return result.why.partition(" Extra Info")[0].replace("Error: ", "").replace("-- ", "").strip()


def ask(installation: Installation, argv: Sequence[str], columns: Sequence[str]) -> str:
    result = installation.run([*argv, *projection(columns)], DEADLINE, env=_NO_CACHE)
    if result.ok:
        return result.out
    why = complaint(result)
    if "invalid constraint" in why.lower() or "parse error" in why.lower():
        raise Refusal("the constraint is no valid ClassAd expression", "Write it as for condor_status -constraint.")
    raise NoAnswer(why)


class Collector:
    def __init__(self, installation: Installation, address: Optional[str], on_late: Callable[[], None]) -> None:
        self._installation = installation
        self._base = ["condor_status", *(["-pool", address] if address else []), "-sort", "no"]
        self._on_late = on_late

    def text(self, options: Sequence[str], columns: Sequence[str], prompt: bool = False) -> str:
        """`prompt`: so small a query that any delay is the collector's."""
        with patience(2 if prompt else 30, self._on_late):
            return ask(self._installation, [*self._base, *options], columns)

    def rows(self, options: Sequence[str], columns: Sequence[str], prompt: bool = False) -> List[Row]:
        return read_rows(self.text(options, columns, prompt), len(columns))


def chunks(rows: List[T], size: int) -> Iterator[List[T]]:
    """Messages stay small, so that the screen can take a key between any two."""
    for start in range(0, len(rows), size):
        yield rows[start : start + size]
