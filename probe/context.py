"""What every part of the probe shares: the way out, the loops, and the machine's HTCondor."""

import threading
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, Generic, List, Optional

from .base.refusal import Refusal, explain
from .condor.installations import MasterInstallation
from .processes.family import Member
from .processes.scanner import ProcessScanner

__all__ = ["Context", "Json", "Loop", "Refusal", "Request"]

Json = Dict[str, Any]


if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Args = TypeVar("Args", default=Json)
else:
    from typing import TypeVar

    Args = TypeVar("Args")


class Request(Generic[Args]):
    def __init__(self, number: int, args: Args, send: Callable[[Json], None]) -> None:
        self.number = number
        self.args = args
        self.cancelled = threading.Event()  # the caller has stopped waiting
        self.must_finish = False  # if True, the probe outlives a lost connection until the call returns
        self._send = send

    def progress(self, data: Json) -> None:
        self._send({"type": "progress", "id": self.number, "data": data})


class Loop:
    """Gathers one fact again and again in a thread of its own, so that a blocked read stalls nothing else."""

    def __init__(self, context: "Context", fact: str, seconds: float, gather: Callable[[], None]) -> None:
        self.seconds = seconds  # from one start to the next; `gather` may change it, to back off
        self._woken = threading.Event()
        self._stopped = False
        self._began: Optional[float] = None
        self._thread = threading.Thread(target=self._run, args=(context, fact, gather), name=fact, daemon=True)

    @property
    def busy_for(self) -> float:
        began = self._began
        if began is None:
            return 0
        return time.monotonic() - began

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _run(self, context: "Context", fact: str, gather: Callable[[], None]) -> None:
        while not (self._stopped or context.closing.is_set()):
            began = self._began = time.monotonic()
            self._woken.clear()
            try:
                gather()
            except Exception as error:
                refusal = explain(error)
                context.fail(fact, refusal.why, refusal.cure)
            self._began = None
            self._woken.wait(max(self.seconds / 10, self.seconds - (time.monotonic() - began)))


class Context:
    def __init__(self, send: Callable[[Json], None], interval: float = 2.0, read_only: bool = False) -> None:
        self.send = send
        self.interval = interval
        self.read_only = read_only
        self.closing = threading.Event()
        self.refreshed = -float("inf")  # when the user last asked for a fresh look, on the monotonic clock
        self.scanner = ProcessScanner()
        self.loops: Dict[str, Loop] = {}
        self.shared: Dict[str, Any] = {}  # what a module keeps between calls, under its own name
        self.at_close: Dict[object, Callable[[], None]] = {}  # tidies up after a plan that the probe's end cuts short
        self._published: Dict[str, Any] = {}

    def refuse_if_read_only(self) -> None:
        if self.read_only:
            raise Refusal("This probe was started read-only, and takes no action")

    def publish(self, fact: str, data: Any) -> None:
        self._published.pop(fact, None)
        self.send({"type": "fact", "fact": fact, "time": round(time.time(), 3), "data": data})

    def publish_if_changed(self, fact: str, data: Any) -> None:
        if fact not in self._published or self._published[fact] != data:
            self.publish(fact, data)
            self._published[fact] = data

    def fail(self, fact: str, why: str, cure: str = "") -> None:
        self._published.pop(fact, None)
        self.send({"type": "fact", "fact": fact, "time": round(time.time(), 3), "error": {"why": why, "cure": cure}})

    def every(self, fact: str, seconds: float, gather: Callable[[], None]) -> Loop:
        """Starts a loop now, in place of any loop of that name. An exception becomes the fact's failure."""
        if fact in self.loops:
            self.loops[fact].stop()
        loop = self.loops[fact] = Loop(self, fact, seconds, gather)
        loop.start()
        return loop

    def installations(self) -> List[MasterInstallation]:
        """Returns the installations whose configuration has been read, the main one first."""
        return self.scanner.installations()

    def installation(self, master: Optional[int] = None) -> MasterInstallation:
        """Returns that master's installation, or the main one if no master is given."""
        for each in self.installations():
            if master is None or each.master == master:
                return each
        raise Refusal("HTCondor's configuration could not be read on this machine")

    def family(self) -> Dict[int, Member]:
        """Returns HTCondor's processes and their jobs by pid, read afresh."""
        return self.scanner.scan()
