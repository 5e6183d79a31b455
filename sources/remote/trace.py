"""The call and the orders of a trace, which sends one test job through the pool."""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect, Number

StageName = Literal["submit", "match", "claim", "start", "input", "run", "output"]


class TraceArgs(TypedDict):
    schedd: str  # one of the probe's own machine
    host: str | None  # None: any machine
    user: str | None  # None: the probe chooses


class TraceReply(TypedDict):
    host: str | None  # its full name
    user: str
    why_user: str  # why that account submits the job
    read_only: bool


class TraceOrder(TraceArgs):
    do: Literal["trace"]
    patience: Number  # the seconds that a stage may take
    match_patience: Number


class EndTraceOrder(TypedDict):
    do: Literal["end-trace"]
    schedd: str


class StageRow(TypedDict):
    """A stage that the test job has passed, or at which it stopped."""

    stage: StageName
    passed: bool
    seconds: Number
    sent: Number  # when the job was submitted
    text: str
    job: str | None
    host: str | None  # the machine that it was given, once that is known


TRACE = Call[TraceArgs, TraceReply]("steps.trace", Effect.STEERS, deadline=60)
