"""What happened in a period: to jobs, machines and daemons, and what admins did."""

from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Literal, NamedTuple

import msgspec
from typing_extensions import TypedDict

from .finding import BlindSpot

_Time = Annotated[int, msgspec.Meta(ge=0, lt=4_000_000_000)]

# The first three end a job. The others end one run, or keep a job from running.
JobFate = Literal["completed", "failed", "removed", "held", "evicted", "retried"]
FATES: tuple[JobFate, ...] = ("completed", "failed", "held", "evicted", "retried", "removed")
Grouping = Literal["user", "group", "batch", "machine"]


class Tally(TypedDict):
    """What happened to the jobs of one user, accounting group, batch or machine, or to all."""

    name: str  # empty for the runs whose machine is not known
    user: str  # a batch's owner
    completed: int
    failed: int
    removed: int
    held: int
    evicted: int
    retried: int
    run_seconds: int  # of all the runs that ended
    cpu_seconds: int  # the same, times the CPUs of each run's slot
    gpu_seconds: int
    wasted_seconds: int  # of those that did not end their job, less what a checkpoint saved
    failed_seconds: int  # of those that ended their job with a failure
    started: int  # jobs whose first run began
    median_wait: int | None  # seconds from submission to that run
    longest_wait: int | None


class FateCause(TypedDict):
    """One exit status, hold code or vacate code, and how often it occurred."""

    fate: JobFate
    count: int
    text: str  # the newest job's words for it


class JobFateRow(TypedDict):
    time: _Time
    fate: JobFate
    count: int  # above 1 if only the job's own counters tell of it
    job: str
    schedd: str
    user: str
    batch: str
    machine: str
    seconds: int
    why: str


class SourceReach(NamedTuple):
    """How far back one source tells."""

    what: str
    host: str
    start: float | None  # None: it holds nothing


class Topic(str, Enum):
    MACHINE = "machine"
    CRASH = "crash"
    ACTION = "action"


class Happening(NamedTuple):
    """Something that happened to a machine or a daemon, or that an admin did."""

    time: float
    topic: Topic
    host: str
    what: str  # a word for scripts: see docs/formats.md
    text: str


class PeriodReport(NamedTuple):
    since: float
    until: float
    total: Tally | None  # None: no job history could be read
    users: Sequence[Tally] = ()
    batches: Sequence[Tally] = ()
    machines: Sequence[Tally] = ()
    causes: Sequence[FateCause] = ()
    happenings: Sequence[Happening] = ()  # oldest first
    reaches: Sequence[SourceReach] = ()
    notes: Sequence[str] = ()  # what the sources cannot tell by their nature
    blind_spots: Sequence[BlindSpot] = ()
    groups: Sequence[Tally] = ()  # of the jobs that name an accounting group
    asker: str = ""  # the key of the machine that read the jobs

    def about(self, topic: Topic) -> list[Happening]:
        return [each for each in self.happenings if each.topic is topic]

    def falls_short(self, reach: SourceReach) -> bool:
        """True if the source begins after the period does."""
        return reach.start is not None and reach.start > self.since


def troubles_in(tally: Tally) -> int:
    return tally["failed"] + tally["held"] + tally["evicted"] + tally["retried"]


def worst_first(tallies: Sequence[Tally]) -> list[Tally]:
    """Orders by how many jobs had trouble, and then by how many completed."""
    return sorted(tallies, key=lambda each: (-troubles_in(each), -each["completed"], each["name"], each["user"]))
