"""The facts and calls about the whole pool (probe/pool).

The values in rows and ads are any JSON, since whoever advertises or submits chooses them: sources/ads reads them.
"""

from typing import Annotated, Any

from msgspec import Meta
from typing_extensions import NotRequired, TypedDict

from .protocol import Call, Effect, Fact, Failure, NoArgs, Number, Time, Whole

Row = list[Any]
Ad = dict[str, Any]


class PoolWatchArgs(TypedDict):
    pool: str | None
    constraint: str | None
    collector_interval: float
    schedd_interval: float
    slot_columns: list[str]
    rare_slot_columns: list[str]  # those of them that few slots have
    startd_columns: list[str]  # the same in all slots of a startd, so the bulk of a first load goes without them
    daemon_columns: list[str]
    job_columns: list[str]


class Start(TypedDict):
    asker: str
    collector: str | None
    has_others: NotRequired[bool]
    constraint: str | None
    update_interval: Number
    collector_interval: Number
    schedd_interval: Number


class SlotChanges(TypedDict, total=False):
    columns: list[str]
    rows: list[Row]
    text: str  # rows as condor_status printed them
    gone: list[tuple[str, str]]  # Name and Machine
    reload: bool  # what follows comes from another collector, and replaces all slots
    time: Number


class DaemonChanges(TypedDict, total=False):
    columns: list[str]
    rows: list[Row]
    gone: list[tuple[str, str]]  # MyType and Name


class RoundEnd(TypedDict):
    """Ends one round of questions to the collector. Its times are on the collector's clock."""

    time: Number
    listed: Number
    started: Number | None
    intervals: NotRequired[dict[str, Number | None]]


class OutageRow(TypedDict):
    since: Time
    failures: Whole
    why: str


class OtherCollectorRow(TypedDict):
    name: str
    outage: OutageRow | None
    lacks: Whole  # how many machines the shown collector lists and this one does not
    adds: Whole  # how many machines only this one lists
    example: str


class CollectorComparison(TypedDict):
    shown: str
    others: list[OtherCollectorRow]


class Schedds(TypedDict):
    schedds: list[tuple[str, str]]  # name and host
    more: Whole  # how many further schedds are not asked


class JobChanges(TypedDict):
    schedd: str
    columns: NotRequired[list[str]]
    rows: NotRequired[list[Row]]
    # For how many jobs each row stands: its own, and those with the next ProcIds. The default is one
    jobs: NotRequired[list[Annotated[int, Meta(ge=1, le=1000)]]]
    gone: NotRequired[list[str]]


class QueueRead(TypedDict):
    """Ends a reading of a queue: with the time when it was `asked`, or with `why` it failed."""

    schedd: str
    asked: NotRequired[Time]
    left_out: NotRequired[str | None]
    analysing: NotRequired[bool]  # a report on its idle jobs follows
    why: NotRequired[str]
    cure: NotRequired[str]


class QueryArgs(TypedDict):
    """A query for ads. The fields are explained in probe/condor/query.py."""

    source: str
    columns: list[str]
    constraint: str | None
    kind: str | None
    name: str | None
    pool: str | None
    job: str | None
    limit: int


class StandingQuery(TypedDict):
    query: QueryArgs
    seconds: float


class StandingArgs(TypedDict):
    queries: dict[str, StandingQuery]


class AnswerPart(TypedDict):
    """Some of a standing query's ads; or word that those sent are the whole answer; or why there is none."""

    query: str
    ads: NotRequired[list[Ad]]
    whole: NotRequired[bool]
    failure: NotRequired[Failure]


WATCH = Call[PoolWatchArgs, None]("pool.watch", Effect.STEERS)
REFRESH = Call[NoArgs, None]("pool.refresh", Effect.STEERS)
QUERY = Call[QueryArgs, list[Ad]]("pool.query", Effect.LOOKS)
KEEP_QUERIES = Call[StandingArgs, None]("pool.keep_queries", Effect.STEERS)

START = Fact[Start]("pool")
COLLECTOR = Fact[None]("pool_collector")  # it has no data, and is sent only as a failure
SLOTS = Fact[SlotChanges]("pool_slots")
DAEMONS = Fact[DaemonChanges]("pool_daemons")
ROUND = Fact[RoundEnd]("pool_round")
OUTAGE = Fact[OutageRow]("pool_outage")
COLLECTORS = Fact[CollectorComparison]("pool_collectors")
SCHEDDS = Fact[Schedds]("pool_schedds")
JOBS = Fact[JobChanges]("pool_jobs")
QUEUE = Fact[QueueRead]("pool_queue")
ANSWER = Fact[AnswerPart]("pool_answer")
