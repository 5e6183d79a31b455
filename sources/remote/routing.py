"""The messages that come from a machine, and the routing of each fact to its handler."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from ...model.machine import LinkState
from ...model.problem import Problem
from .protocol import Fact, Failure, Message, Time, Unreadable, problem_of, validate

Data = TypeVar("Data")


class Hello(msgspec.Struct, tag="hello"):
    host: str
    time: Time
    user: str
    privileged: bool
    platform: str = "linux"  # as in sys.platform


class Report(msgspec.Struct, tag="fact"):
    """One fact, or why it could not be gathered."""

    fact: str
    time: Time
    data: Any = None
    error: Failure | None = None


class LinkChange(msgspec.Struct, tag="link"):
    """A change in the connection's state. The transport sends it, not the probe."""

    state: LinkState
    why: str = ""
    cure: str = ""
    local: bool | None = None


class Unwatched(msgspec.Struct, tag="unwatched"):
    """Says that the probe did not start a part of its work. The engine sends it, not the probe."""

    part: str
    error: Failure


def read_message(message: Message) -> Hello | Report | LinkChange | Unwatched:
    return validate(message, Hello | Report | LinkChange | Unwatched, "message")


class Route(Generic[Data]):
    """`take` gets a fact's data and its time on the machine's clock; `fail` gets why there is none."""

    def __init__(self, fact: Fact[Data], take: Callable[[Data, float], None], fail: Callable[[Problem], None]) -> None:
        self.fact = fact
        self._take = take
        self._fail = fail

    def deliver(self, report: Report) -> None:
        """Hands the report to `take` or `fail`. An unreadable one also raises, since later reports may build on it."""
        if report.error is not None:
            self._fail(problem_of(report.error))
            return
        try:
            data = self.fact.read(report.data)
        except Unreadable as problem:
            self._fail(problem)
            raise
        self._take(data, report.time)
