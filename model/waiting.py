"""What is found out about idle jobs, and the reason that is drawn from it.

The probe fills these dictionaries and `diagnosis.queue` reads them, so they are also the shape on the wire.
"""

from enum import Enum
from typing import NamedTuple

from typing_extensions import NotRequired, TypedDict


class Places(TypedDict):
    """Some static or partitionable slots."""

    slots: int
    machines: int
    names: list[str]  # of the first few machines


class Clause(TypedDict):
    """One of the conditions that are joined by && in a job's or a slot's requirements."""

    text: str
    asked: dict[str, str]  # the job's attributes that it uses
    offered: dict[str, str]  # the slots' attributes that it uses: `at most 8192`, `"LINUX"` or `undefined`
    changes: bool  # it depends on the time or the load, so it may be met later
    origin: NotRequired[str]  # the site's setting that added it, such as JOB_TRANSFORM_Site; empty for the job's own


class Fit(TypedDict):
    """How a job matches the pool's slots. `suited` is divided among the five `Places` that follow it."""

    slots: int
    unmet: list[Clause]  # the clauses that fail, if no slot suits the job
    only_together: bool  # each of `unmet` is met somewhere
    suited: Places  # these would meet its requirements if they were empty
    offline: Places
    drained: Places
    refusing: Places
    full: Places
    free: Places
    short_of: list[str]  # the resources that those of `full` with a CPU to spare lack
    drain_reasons: list[str]
    refusal: str  # the first refusing slot's policy, such as `START = Owner == "bob"`
    refusal_lacks: NotRequired[list[str]]  # the attributes that it names and nothing defines
    refusal_is_chosen: NotRequired[bool]  # each refusing slot is closed outright, or only for now


class IdleJob(TypedDict):
    """One job that stands for all that are like it. Times are on its submit machine's clock."""

    id: str
    likeness: str
    universe: int
    submitter: str  # whose priority and quota it runs under
    entered: float | None
    cpus: float
    hosts: int  # how many a parallel job needs at once
    limits: dict[str, float]  # how much it takes of each concurrency limit
    deferred_to: float | None
    preparation: float  # seconds before that at which it may be matched
    deferral_window: float
    cool_down_until: float | None
    rejection: str  # the negotiator's last word on it
    rejected: float | None
    matched: float | None
    grid: str  # a grid job's resource and its status there
    local_refusal: str  # the expression that keeps a local or scheduler job from starting
    owner_runs: int  # how many jobs of its universe its owner is running
    fit: Fit | None  # None: it needs no slot, or the slots were not examined
    limits_vary: NotRequired[bool]  # its concurrency limits depend on the slot
    most_owner_runs: NotRequired[int | None]  # MaxJobsRunning in the schedd's record of its owner
    lost_host: NotRequired[str]  # the machine that it last ran on, if the collector has no slot of it


class Account(TypedDict):
    """The negotiator's accounting for a user or a group."""

    name: str
    group: str  # a user's group, or a group's parent
    priority: float | None  # effective: the lower goes first
    used: float  # weighted slots: CPUs, unless SLOT_WEIGHT says otherwise
    quota: float | None  # a group's. Its quota and its use include those of its subgroups
    takes_surplus: bool
    regroups: NotRequired[bool]  # GROUP_AUTOREGROUP: its jobs get a second turn outside all groups
    ceiling: float | None


class Limit(TypedDict):
    used: float | None
    most: float | None


class Negotiation(TypedDict):
    listed: bool  # the collector has a negotiator's ad
    silence: str  # why the negotiator gave no answer, if it gave none
    last_cycle: float | None
    lag: float  # by how many seconds `last_cycle` may be out of date
    interval: float
    duration: float
    submitters: list[str]  # those of this schedd that the collector lists
    accounts: dict[str, Account]  # of the idle jobs' submitters and groups, and of the largest users
    limits: dict[str, Limit]
    filters: dict[str, str]  # settings that can keep a job from a slot, and were not evaluated
    negotiators: NotRequired[int]
    has_groups: NotRequired[bool]


class ScheddLoad(TypedDict):
    shadows: int
    most_shadows: int | None
    most_dags_per_owner: int | None
    curb: str  # CURB_MATCHMAKING, while it is true
    flocks: bool


class StoppedMachine(TypedDict):
    """A machine that is out of service and has no slots in the collector."""

    host: str
    why: str  # the reason that its drain was given, if that is noted


class Analysis(TypedDict):
    time: float
    jobs: list[IdleJob]
    schedd: ScheddLoad
    negotiation: Negotiation | None
    unseen: list[str]  # what could not be examined, and why
    stopped: NotRequired[list[StoppedMachine]]  # asked for only if no slot suits some job


class Cause(str, Enum):
    HELD = "held"
    UNMATCHABLE = "unmatchable"
    SITE_POLICY = "site-policy"
    ABSENT = "absent"  # the machine that it needs is not in the pool
    UNMET_NOW = "unmet-now"
    NO_SLOTS = "no-slots"
    DEFERRED = "deferred"
    COOL_DOWN = "cool-down"
    DRAINED = "drained"
    REFUSED = "refused"
    OFFLINE = "offline"
    SCHEDD_LIMIT = "schedd-limit"
    NO_NEGOTIATION = "no-negotiation"
    CONCURRENCY_LIMIT = "concurrency-limit"
    QUOTA = "quota"
    FULL = "full"
    GRID = "grid"
    NEXT_CYCLE = "next-cycle"
    NOT_FOUND = "not-found"
    NOT_EXAMINED = "not-examined"


NO_SLOT_SUITS = (Cause.UNMATCHABLE, Cause.SITE_POLICY, Cause.ABSENT)  # not even when empty


class Reason(NamedTuple):
    cause: Cause
    brief: str  # for a row
    sentence: str  # starts with `It is`
    remedy: str = ""
    stuck: bool = False  # waiting will not help


class Transfer(TypedDict):
    job: str
    owner: str
    host: str
    since: float | None


class TransferQueue(TypedDict):
    """A schedd's transfers in one direction."""

    setting: str  # the one that limits them
    most: float | None  # its value; 0 is no limit
    throttle: str  # FILE_TRANSFER_DISK_LOAD_THROTTLE
    moving: int
    waiting: int
    oldest: list[Transfer]  # the first few of those that move


class NodeJob(TypedDict):
    """A job that a DAGMan has in the queue."""

    job: str
    node: str
    status: int
    entered: float
    hold_reason: str
    hold_code: int
