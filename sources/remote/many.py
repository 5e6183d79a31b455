"""The calls and orders that act on many jobs through their schedd, and on many machines through their startds."""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect, Number, Whole

ManyVerb = Literal["vacate", "hold", "release", "remove", "edit"]


class JobsArgs(TypedDict):
    schedd: str | None  # None: that machine's own
    jobs: list[str]


class Run(TypedDict):
    job: str
    remote_host: str | None
    seconds: Number | None
    uploading: bool


class LikeJobs(TypedDict):
    """Jobs that a plan treats alike."""

    owner: str
    batch: str | None
    status: Whole
    rescued: bool  # held by condortop, after it had finished
    dag_node: bool
    denied: str | None  # why this probe may not act on them
    jobs: list[str]


class Seen(TypedDict):
    """The latest of these times among a plan's jobs. A job with a later one has changed since."""

    queued: Whole
    entered: Whole
    started: Whole


class JobsReply(TypedDict):
    groups: list[LikeJobs]
    runs: list[Run]
    seen: Seen
    read_only: bool


class JobsOrder(TypedDict):
    do: Literal["jobs"]
    verb: ManyVerb
    schedd: str | None
    waiting: list[str]  # these must not have started
    running: list[str]  # these must be in the same run, and not be uploading
    guarded: list[str]  # these must be in the same run; their sandboxes have been seen to
    seen: Seen
    reason: str
    requests: dict[str, int]  # to set; for a release, to have been set


class NodesArgs(TypedDict):
    hosts: list[str]


class NodeJob(TypedDict):
    job: str | None
    owner: str | None
    slot: str
    run_time: Number | None
    retirement: Number  # the seconds for which a drain lets it go on


class Node(TypedDict):
    host: str
    trouble: str | None  # why its startd cannot be asked
    is_off: bool  # its master answers, and runs no startd
    may_administer: bool
    drain: str | None  # the reason of a drain under way
    finishing: bool  # it shuts down once its jobs have finished
    jobs: list[NodeJob]


class NodesReply(TypedDict):
    nodes: list[Node]
    read_only: bool


class NodesOrder(TypedDict):
    do: Literal["drain-nodes", "undrain-nodes"]
    hosts: list[str]
    reason: str
    finish_jobs: bool
    most_jobs: dict[str, int]  # by host, where the plan was confirmed for no more


class ItemResult(TypedDict):
    """What came of some of a step's jobs or machines."""

    done: bool
    text: str
    count: Whole
    names: list[str]  # a run of ids is one name: `2.0-2.89`


JOBS = Call[JobsArgs, JobsReply]("steps.jobs", Effect.LOOKS, deadline=150)
NODES = Call[NodesArgs, NodesReply]("steps.nodes", Effect.LOOKS)
