"""The call and the order that drain machines through their startds."""

from typing import Literal

from typing_extensions import NotRequired, TypedDict

from .jobs import PoolArgs, RunRow
from .protocol import Call, Effect, Number


class NodesArgs(PoolArgs):
    hosts: list[str]


class NodeJob(RunRow):
    retirement: Number  # the seconds for which a drain lets it go on


class NodeRow(TypedDict):
    host: str  # its full name, where that is known
    trouble: str | None  # why its startd cannot be asked
    is_off: bool  # its master answers, and runs no startd
    may_administer: bool
    drain: str | None  # the reason of a drain under way
    finishing: bool  # it shuts down once its jobs have finished
    jobs: list[NodeJob]
    is_noted: NotRequired[bool]  # the collector has the note of a drain, which may have ended


class NodesReply(TypedDict):
    nodes: list[NodeRow]
    read_only: bool


class NodesOrder(NodesArgs):
    do: Literal["drain", "undrain"]
    reason: str
    finish_jobs: bool
    most_jobs: dict[str, int]  # by host: the most jobs that the user confirmed the plan for
    seen_to: list[tuple[str, str]]  # jobs with their slots: the sandbox has been looked at, so no starter is asked
    gives_up_results: bool  # no starter is asked at all


NODES = Call[NodesArgs, NodesReply]("steps.startds", Effect.STEERS)
