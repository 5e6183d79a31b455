"""The calls and orders that act on jobs through their schedd, and that make sure of their starters first."""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect, Number, Whole


class PoolArgs(TypedDict):
    pool: str | None  # another pool's collector


class FindArgs(PoolArgs):
    """Which jobs to find. A job must meet every condition that is given."""

    schedd: str | None  # None: each of this machine's, or else of the pool's
    ids: list[str]  # job ids or cluster ids
    users: list[str]
    constraint: str | None


class Found(TypedDict):
    schedd: str
    jobs: list[str]
    factories: list[str]  # by cluster


class ScheddArgs(PoolArgs):
    schedd: str


class JobsArgs(ScheddArgs):
    jobs: list[str]
    factories: list[str]  # their jobs are meant too
    with_factories: bool  # also tell of the other factories that made any of the jobs
    with_dependants: bool  # also tell of the jobs that the schedd removes with these


class RunRow(TypedDict):
    """A job in a slot. A parallel job has one for each node."""

    job: str
    schedd: str | None
    owner: str | None
    slot: str | None  # by its full name; None in the universes that use no slot
    seconds: Number | None
    uploading: bool
    reported: Number | None  # seconds since its starter last updated the queue
    parallel: bool


class LikeJobs(TypedDict):
    """Jobs that a plan treats alike."""

    owner: str
    batch: str | None
    status: Whole
    universe: Whole
    rescued: bool  # held by condortop, after it had finished
    dag_node: bool
    awaits_input: bool  # held while its input is being spooled
    has_spooled_output: bool  # its owner has not fetched the output yet
    denied: str | None  # why this probe may not act on them
    jobs: list[str]


class FactoryRow(TypedDict):
    cluster: str
    owner: str
    batch: str | None
    to_come: Whole
    paused: bool
    denied: str | None


class Seen(TypedDict):
    """The latest of these times among a plan's jobs. A job with a later one has changed since."""

    queued: Whole
    entered: Whole
    started: Whole


class JobsReply(TypedDict):
    groups: list[LikeJobs]  # also of the other procs of a parallel job, of the factories' jobs and of dependants
    runs: list[RunRow]
    factories: list[FactoryRow]
    dependants: dict[str, list[str]]  # by the job whose removal takes them along
    seen: Seen
    read_only: bool


class JobCommand(TypedDict):
    """A verb, as far as the probe must know it."""

    tool: str
    options: list[str]
    suits: list[int]  # the effect has shown once a job has left these states, or its run
    done: str
    ends_run: bool
    leaves_queue: bool


class JobsOrder(ScheddArgs):
    do: Literal["jobs"]
    command: JobCommand
    waiting: list[str]  # jobs that must not have started since the plan was made
    running: list[str]  # jobs that must still be in the same run
    factories: list[str]
    spared: list[str]  # the plan leaves these out, though their factory is among those
    seen: Seen
    seen_to: list[tuple[str, str]]  # jobs with their slots: the sandbox has been looked at, so no starter is asked
    gives_up_results: bool  # no starter is asked, and spooled output may go
    reason: str | None
    own_reasons: dict[str, str]  # by job
    requests: dict[str, int]  # the values to set; an order with any other tool expects them to be set already


class RequeueOrder(ScheddArgs):
    """Requeues a job that was left Suspended when its run ended."""

    do: Literal["requeue"]
    job: str
    seen: Seen


class VouchArgs(PoolArgs):
    runs: list[RunRow]


class Vouched(TypedDict):
    # answered: the starter answers, and its job runs. empty: no job has run there, or the sandbox is gone.
    # reported: the starter could not be asked, but has just updated the queue. doubt: none of these.
    verdict: Literal["answered", "empty", "reported", "doubt"]
    why: str  # why the verdict is "doubt"


class VouchOrder(VouchArgs):
    """Ends the plan if one of the runs is in doubt by then."""

    do: Literal["vouch"]


class RightsArgs(PoolArgs):
    schedds: list[str]


class QueueRights(TypedDict):
    user: str | None  # whose jobs it may change; None: nobody's
    on_all_jobs: bool


class RightsReply(TypedDict):
    queues: dict[str, QueueRights]  # by schedd; one that does not answer is absent
    may_administer: bool  # also True if that cannot be told


class ItemResultRow(TypedDict):
    """What came of some of a step's jobs or machines."""

    done: bool
    text: str
    count: Whole
    names: list[str]  # a run of ids is one name: `2.0-2.89`


FIND = Call[FindArgs, list[Found]]("steps.find", Effect.STEERS, deadline=150)
JOBS = Call[JobsArgs, JobsReply]("steps.queued", Effect.STEERS, deadline=150)
VOUCH = Call[VouchArgs, list[Vouched]]("steps.vouch", Effect.STEERS)
RIGHTS = Call[RightsArgs, RightsReply]("steps.rights", Effect.STEERS)
