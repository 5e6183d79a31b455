"""The facts that carry a submit host's job history, and its jobs' event logs and dagman.out."""

from typing import Any

from typing_extensions import TypedDict

from .logs import Blind, ZoneChanges
from .protocol import Call, Effect, Fact, Number, Whole


class OwnLogPiece(TypedDict):
    log: Whole  # tells apart two users' readings of one path
    path: str
    clusters: list[Whole] | None  # the clusters whose events count; None for a dagman.out
    text: str  # Latin-1
    offset: Whole
    modified: Number


class JobLogNews(TypedDict, total=False):
    piece: OwnLogPiece
    zone: ZoneChanges  # the time zone of the piece
    gone: list[Whole]  # clusters that a DAG waits for, and the queue lacks
    ads: list[dict[str, Any]]  # the ads of jobs that have ended, or been held or released
    source: str  # where the ads were read
    schedd: str  # whose jobs these are, unless that is the machine's first schedd


JOB_LOGS = Fact[JobLogNews]("job_logs")


class JobLogsState(TypedDict):
    problems: list[Blind]


JOB_LOGS_STATE = Fact[JobLogsState]("job_logs_state")


class JobLogsWatchArgs(TypedDict):
    interval: float


WATCH = Call[JobLogsWatchArgs, None]("job_logs.watch", Effect.STEERS)
