"""The pool, as its collector and schedds describe it.

Times are on the collector's clock unless a field says otherwise. A record that has not changed is the same object
as in the state before, so `is` tells what needs another look.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from .batches import Ending
from .finding import BlindSpot
from .flow import Stage
from .job_key import JobKey
from .job_status import IN_A_RUN, JobStatus
from .machine import Freshness
from .published import Publication
from .slot import Origin, Slot
from .universe import WITHOUT_OWN_SHADOW, WITHOUT_SLOT, Universe
from .waiting import Analysis


class Share(NamedTuple):
    """What some claimed slots hold."""

    slots: int = 0
    cpus: float = 0.0
    memory_mb: float = 0.0
    gpus: float = 0.0
    cpus_used: float = 0.0


class Totals(NamedTuple):
    slots: int = 0
    claimed: int = 0
    cpus: float = 0.0
    cpus_claimed: float = 0.0
    cpus_drained: float = 0.0  # unclaimed, on a startd that is drained or draining
    cpus_refused: float = 0.0  # unclaimed, and offered to no job
    memory_mb: float = 0.0
    memory_claimed_mb: float = 0.0
    gpus: float = 0.0
    gpus_claimed: float = 0.0


class Startd(NamedTuple):
    """What a slot's ad says of the daemon behind it."""

    heard: float
    born: float | None = None  # on the machine's clock
    skew: float = 0.0  # the machine's clock minus the collector's
    interval: float | None = None  # between updates, where the ad states it
    least_interval: float = 0.0  # what the ad's update count and lifetime imply, where it does not
    duty_cycle: float | None = None
    load: float | None = None
    version: str | None = None
    offline: bool = False  # the collector keeps the ad of a sleeping machine on purpose
    draining: bool = False
    refuses: bool = False  # its START is false whatever the job
    address: str | None = None
    published: Publication | None = None
    is_closed: bool = False  # its START is the word false, and no policy that a job or a later time might meet
    drain_reason: str = ""
    drain_started: float | None = None  # on the machine's clock
    is_windows: bool = False
    has_invalid_start: bool = False  # its START did not parse
    lacks_starter: bool = False  # it advertises none of a starter's abilities

    @property
    def started(self) -> float | None:
        return None if self.born is None else self.born - self.skew


@dataclass(frozen=True)
class PoolMachine:
    name: str
    slots: tuple[Slot, ...]  # in natural order: each dynamic slot follows its parent
    startds: Mapping[str, Startd] = field(default_factory=dict[str, Startd])  # by `SlotName.startd`
    totals: Totals = field(default_factory=Totals)
    oldest: float = 0.0  # of its ads
    newest: float = 0.0
    broken: tuple[Slot, ...] = ()

    @property
    def startd(self) -> Startd | None:
        """The machine's main startd, or else its first. A glidein's is not the machine's own."""
        return self.startds.get("") or next(iter(self.startds.values()), None)

    @property
    def jobs(self) -> int:
        return sum(1 for slot in self.slots if slot.job)

    @property
    def load(self) -> float | None:
        return next((startd.load for startd in self.startds.values() if startd.load is not None), None)

    def slot(self, name: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.name == name), None)


def startd_key(startd: str) -> str:
    """Returns the startd's key in `Pool.replies`, which no slot's name can equal."""
    return "@" + startd


class Reply(str, Enum):
    ANSWERED = "answered"
    SILENT = "silent"  # it did not answer twice, while its startd answered and its job had no files to move
    UNREACHABLE = "unreachable"  # a startd that takes no connection, or gives no answer on it
    GONE = "gone"  # it has exited
    UNKNOWN = "unknown"


class Asking(NamedTuple):
    """The last time that a startd or a starter was asked from the head. Times are on the asker's clock."""

    reply: Reply
    job: JobKey | None  # None for a startd
    time: float
    round: float  # `Pool.time` when it was asked
    since: float = 0.0  # when its silence began
    why: str = ""  # why it is UNKNOWN, in words that fit any machine; if SILENT, what may keep a healthy one busy

    @property
    def needs_repeating(self) -> bool:
        """True if a startd has missed only one question, as one does that restarts."""
        return self.reply is Reply.UNREACHABLE and self.time <= self.since

    def is_about(self, slot: Slot) -> bool:
        """False once the slot has gone on to another job."""
        return self.job is not None and self.job.may_be(slot.job_key)


class Throughput(NamedTuple):
    """A schedd's own counts of its jobs, over the last `seconds`."""

    seconds: float
    submitted: int
    started: int  # were given their first slot
    failed_to_start: int
    completed: int


class DaemonAd(NamedTuple):
    daemon: str  # SCHEDD, NEGOTIATOR, COLLECTOR, STARTD or MASTER
    name: str
    host: str
    heard: float
    started: float | None = None
    duty_cycle: float | None = None
    startd_started: float | None = None  # a master's: when it started the startd that it runs now
    broken: str | None = None  # a startd's
    published: Publication | None = None  # a startd's
    version: str | None = None
    is_startd_off: bool = False  # a master's: it is to run a startd, and runs none
    has_newer_programs: bool = False  # a master's: HTCondor's files were replaced under the running daemons
    address: str | None = None
    throughput: Throughput | None = None  # a schedd's


class DrainNote(NamedTuple):
    """The ad that condortop leaves in the collector when it drains a machine."""

    host: str
    reason: str
    who: str
    time: float


class ConfigEntry(NamedTuple):
    """One setting of a running daemon."""

    name: str
    value: str
    written: str  # with its macros unexpanded
    where: str  # `/etc/condor/config.d/10-pool, line 27`, or `<Default>`


class Job(NamedTuple):
    """A job in a queue or in the history. Its times are on its submit machine's clock."""

    id: str  # 12.0
    schedd: str
    submit_host: str
    status: JobStatus
    owner: str = ""
    entered: float | None = None  # when the status began
    universe: int = Universe.VANILLA.value
    command: str = ""
    cpus: float | None = None  # requested
    memory_mb: float | None = None
    memory_used_mb: float | None = None
    starts: int = 0
    host: str | None = None  # where it runs, or for a held job, last ran
    slot: str | None = None
    startd_born: float | None = None  # of the startd that gave out its claim, on that machine's clock
    transfer: str = ""  # input, output or queued
    hold_code: int | None = None
    hold_reason: str = ""
    status_code: int | None = None  # JobStatus, as the ad has it
    batch: str = ""
    node: str = ""  # in its DAG
    submitted: int = 0  # how many jobs its cluster was given
    likeness: str = ""  # equal for idle jobs that matchmaking cannot tell apart
    slots: tuple[str, ...] = ()  # all of a parallel job's, by their full names
    ending: Ending | None = None  # for one from the history
    account: str = ""  # what the negotiator charges it to, if that is not its owner: `physics.alice`
    awaits_fetching: bool = False  # it has completed, and its output lies in SPOOL
    shadow_starts: int = 0  # attempts to run it, of which `starts` got as far as its program
    executing_since: float | None = None  # when its program last began, which may be in an earlier run
    reported_after: float | None = None  # seconds from then until the last report of its starter that the queue has
    last_host: str | None = None  # where it was last given a slot
    is_slow_to_start: bool = False  # it may rightly hold a slot for long before it begins: deferred, or a container

    @property
    def stage(self) -> Stage | None:
        """Where the queue has it. A job may run for minutes before its shadow says so, and is at START till then."""
        if self.status is JobStatus.IDLE:
            return Stage.MATCH
        if self.status not in IN_A_RUN:
            return None
        has_begun = self.executing_since is not None
        if self.status is JobStatus.TRANSFERRING or self.transfer == "output":
            return Stage.OUTPUT
        if self.transfer == "queued" and (self.executing_since or 0) >= (self.entered or 1):
            return Stage.OUTPUT
        if self.transfer:
            return Stage.INPUT
        if has_begun or self.starts or self.universe in WITHOUT_OWN_SHADOW:
            return Stage.RUN
        return Stage.START

    @property
    def key(self) -> JobKey:
        return JobKey(self.schedd, self.id)

    @property
    def machine(self) -> str | None:
        """The machine that runs it now: the submit host for a scheduler or local job, or a parallel job's first."""
        if self.status not in IN_A_RUN:
            return None
        if self.universe in WITHOUT_SLOT:
            return self.submit_host
        return self.host

    @property
    def last_report(self) -> float | None:
        """When its starter sent the last report that has reached the queue, or None if this run has none."""
        if self.executing_since is None or self.reported_after is None:
            return None
        if self.executing_since < (self.entered or 0):
            return None
        return self.executing_since + self.reported_after

    @property
    def last_sign(self) -> float:
        """The last time at which the queue shows its starter at work."""
        return max(self.last_report or 0, self.entered or 0)

    @property
    def has_shadow(self) -> bool:
        """True if the job should now have a shadow of its own."""
        return self.status in (JobStatus.RUNNING, JobStatus.TRANSFERRING) and self.universe not in WITHOUT_OWN_SHADOW


class Placement(NamedTuple):
    """A queue's jobs that run under a shadow on one machine."""

    jobs: tuple[Job, ...]
    oldest_startd: float  # the least `startd_born`
    oldest_report: float  # the least `last_report`
    oldest_sign: float  # the least `last_sign`


@dataclass(frozen=True)
class Queue:
    schedd: str
    host: str
    time: float = 0.0  # when it was read, on the clock of the probe that asked
    jobs: Mapping[str, Job] = field(default_factory=dict[str, Job])
    counts: Mapping[tuple[str, JobStatus], int] = field(default_factory=dict[tuple[str, JobStatus], int])  # by owner
    placed: Mapping[str, Placement] = field(default_factory=dict[str, Placement])  # by execute machine
    analysis: Analysis | None = None  # why its jobs are idle; while `analysing`, from the reading before
    analysing: bool = False
    analysis_failure: str = ""

    @cached_property
    def between_stages(self) -> tuple[Job, ...]:
        """The jobs that hold a slot and are not known to execute."""
        placed = (job for placement in self.placed.values() for job in placement.jobs)
        return tuple(job for job in placed if job.stage is not Stage.RUN)

    @cached_property
    def never_began(self) -> tuple[Job, ...]:
        """The jobs that are waiting or starting, have been tried more than once, and are not known ever to have run."""
        tried = (job for job in self.jobs.values() if job.shadow_starts > 1 and not job.starts)
        return tuple(job for job in tried if job.status is JobStatus.IDLE or job.stage in (Stage.START, Stage.INPUT))


class Outage(NamedTuple):
    """The collector's queries since the last that it answered, on the clock of the probe that asked."""

    since: float
    until: float
    failures: int  # 0: the first is still waiting
    why: str


class OtherCollector(NamedTuple):
    """A collector of the pool other than the one whose ads are shown."""

    name: str
    outage: Outage | None
    lacks: int  # how many machines only the shown collector lists
    adds: int  # how many machines only this collector lists
    example: str


@dataclass(frozen=True, eq=False)
class QueryResult:
    """The last whole answer to a view's or a rule's own query. `Query.answer` reads it."""

    ads: Sequence[Mapping[str, Any]] = ()
    time: float | None = None  # on the clock of the probe that asked; None: never answered
    why: str | None = None  # why it has failed since then
    cure: str = ""


@dataclass(frozen=True)
class Pool:
    time: float = 0.0  # of the last round of queries that was answered
    machines: Mapping[str, PoolMachine] = field(default_factory=dict[str, PoolMachine])
    freshness: tuple[Freshness, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    complete: bool = False  # the collector and the schedd have each reported once, or failed
    loaded: bool = False  # every slot has come
    listed: float = 0.0  # every slot here was in the collector at this time or later
    name: str = ""  # the collector's address
    asker: str = ""  # the machine whose probe asks
    constraint: str | None = None
    interval: float = 300.0  # UPDATE_INTERVAL as configured on the asker
    collector_started: float | None = None
    outage: Outage | None = None
    other_collectors: tuple[OtherCollector, ...] = ()
    unlisted: frozenset[str] = frozenset()  # machines that only a collector which has since failed listed
    totals: Totals = field(default_factory=Totals)
    users: Mapping[str, Share] = field(default_factory=dict[str, Share])
    daemons: Mapping[tuple[str, str], DaemonAd] = field(default_factory=dict[tuple[str, str], DaemonAd])
    queues: Mapping[str, Queue] = field(default_factory=dict[str, Queue])  # by schedd
    published: Mapping[str, Publication] = field(default_factory=dict[str, Publication])  # by machine; current ones
    # Machines that were asked for their UPDATE_INTERVAL because their ads looked late; None: no answer.
    answers: Mapping[str, float | None] = field(default_factory=dict[str, float | None])
    # By machine, then by slot or `startd_key`.
    replies: Mapping[str, Mapping[str, Asking]] = field(default_factory=dict[str, Mapping[str, Asking]])
    results: Mapping[str, QueryResult] = field(default_factory=dict[str, QueryResult])  # by `Query.key`
    drain_notes: Mapping[str, DrainNote] = field(default_factory=dict[str, DrainNote])  # by machine
    masters: Mapping[str, DaemonAd] = field(default_factory=dict[str, DaemonAd])  # each execute machine's own

    @cached_property
    def usual_interval(self) -> float:
        """The interval at which ads are expected from a machine that has not stated its own.

        If every node that was asked is slower than our configuration says, the others probably are too.
        """
        return max(self.interval, min(filter(None, self.answers.values()), default=0.0))

    def update_interval(self, machine: PoolMachine, startd: Startd | None = None) -> float:
        """How often that startd, or the machine's first, should send its ads."""
        startd = startd or next(iter(machine.startds.values()), None)
        if startd and startd.interval:
            return startd.interval
        if answered := self.answers.get(machine.name):
            return answered
        return max(self.usual_interval, startd.least_interval if startd else 0.0)

    def count(self, status: JobStatus) -> int:
        return sum(n for queue in self.queues.values() for (_, each), n in queue.counts.items() if each is status)

    @cached_property
    def schedds(self) -> Mapping[str, str]:
        """Each known schedd's host by its name, whether or not its queue is read."""
        listed = {ad.name: ad.host for ad in self.daemons.values() if ad.daemon == "SCHEDD"}
        return listed | {queue.schedd: queue.host for queue in self.queues.values()}

    def queue_of(self, key: JobKey | None) -> Queue | None:
        """Returns the job's queue, or None unless its schedd is known and its queue is read."""
        if key is None or not key.schedd:
            return None
        return self.queues.get(key.schedd)

    def job(self, key: JobKey | None) -> Job | None:
        queue = self.queue_of(key)
        if queue is None or key is None:
            return None
        return queue.jobs.get(key.id)

    def key_of(self, slot: Slot) -> JobKey | None:
        """The slot's job. If the ad has no GlobalJobId, a queue that places the job in this slot tells its schedd."""
        if slot.job and slot.schedd is None and slot.origin is not Origin.PROCESSES:
            alike = (queue.jobs.get(slot.job) for queue in self.queues.values())
            here = [job for job in alike if job and (job.machine, job.slot) == (slot.host, slot.name)]
            if len(here) == 1:
                return here[0].key
        return slot.job_key
