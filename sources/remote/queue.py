"""The facts and calls about a queue's idle jobs and a job's output (probe/queue)."""

from typing import Literal

from typing_extensions import NotRequired, TypedDict

from ...model.waiting import (
    Account,
    Analysis,
    Clause,
    Fit,
    IdleJob,
    Limit,
    Negotiation,
    NodeJob,
    Places,
    ScheddLoad,
    StoppedMachine,
    Transfer,
    TransferQueue,
)
from .protocol import Call, Effect, Fact

# The rules read the analysis as it comes, so its parts are declared in the model. The probe takes them from here.
__all__ = [
    "Account",
    "Analysis",
    "Clause",
    "Fit",
    "IdleJob",
    "Limit",
    "Negotiation",
    "NodeJob",
    "Places",
    "ScheddLoad",
    "StoppedMachine",
    "Transfer",
    "TransferQueue",
]


class QueueAnalysis(TypedDict):
    """Follows each reading of a queue: with the `analysis`, or with `why` there is none."""

    schedd: str
    analysis: NotRequired[Analysis]
    why: NotRequired[str]


class JobOutputArgs(TypedDict):
    job: str
    stream: Literal["stdout", "stderr"]
    schedd: str | None  # None: this machine's schedd
    pool: str | None
    ask_starter: bool


class JobOutput(TypedDict):
    text: str
    cut: bool  # there is more before it
    origin: str


ANALYSIS = Fact[QueueAnalysis]("pool_analysis")
JOB_OUTPUT = Call[JobOutputArgs, JobOutput]("pool.job_output", Effect.LOOKS, 70)
