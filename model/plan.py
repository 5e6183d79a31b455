"""An action before it runs, and what came of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .intent import Intent
from .job_key import JobKey


class Saving(str, Enum):
    """The choice of which endangered sandboxes are rescued before an action."""

    ENDED = "ended"
    ALL = "all"
    NONE = "none"


@dataclass(frozen=True)
class Choices:
    """What the user may change about a plan."""

    saving: Saving = Saving.ENDED
    rescue_dir: str | None = None  # on the target machine; None means its default folder
    hold: bool = True  # hold an ended job once it is rescued, so that it does not run again
    even_if_stopped: bool = False  # kill or restart a stopped process, though SIGCONT would lose nothing
    vacate_time: int | None = None  # seconds for a job to leave; None: as long as HTCondor would give it
    reason: str = ""  # the user's own, for a drain, a hold, a release or a removal
    finish_jobs: bool = False  # a drain lets running jobs finish
    open_nodes: bool = False  # look into every machine on which a run is ended, not only the suspect ones
    requests: tuple[tuple[str, int], ...] = ()  # ("RequestMemory", 4096)
    release: bool = True  # release a held job once its requests have been edited
    deliver: bool = False  # a plan that rescues and holds a job goes on to deliver its files, and to complete it
    discard: bool = False  # a rescue is deleted even if it holds the only copy of a file
    submitter: str | None = None  # whose job a test job is; None: the probe chooses, and never root
    patience: float | None = None  # the seconds for which a test job may stay at a stage


class Starter(NamedTuple):
    host: str  # its machine's key
    pid: int


class Feed(NamedTuple):
    """The files that a step takes from a rescue while it runs."""

    host: str  # the key of the machine that has it
    path: str
    followed: tuple[str, ...]  # the links out of the sandbox whose targets its listing has
    wanted: tuple[int, ...]  # the files' positions in its listing


@dataclass(frozen=True)
class Step:
    host: str  # the key of the machine that carries it out
    text: str
    order: Mapping[str, object] = field(default_factory=dict[str, object])  # what its probe is sent
    goal: str = ""  # steps with one goal escalate: once one reaches it, the others are not needed
    skip: str = ""  # why it cannot work
    optional: bool = False  # the plan goes on if it fails
    after: str = ""  # it is taken only once this goal has been reached
    adds_to_result: bool = False  # its result is added to the earlier steps' result, and does not replace it
    # For a hold: the jobs by their starters. If an earlier step has saved one's sandbox, the reason names the rescue.
    held_for: Mapping[Starter, str] = field(default_factory=dict[Starter, str])
    delivers: Starter | None = None  # it has no order: that starter's rescue gets a plan of its own once it exists
    # By starter: its job and the cure, should the step leave that job Running without a process. None: it is held.
    stranding: Mapping[int, str | None] | None = None
    feed: Feed | None = None
    always: bool = False  # it is taken last, even after a failure or a stop
    investigates: bool = False  # it has no order: it tests the machines, if a test job has stopped


class Loss(NamedTuple):
    """A job that the plan stops."""

    job: JobKey | None
    user: str | None
    slot: str | None
    run_time: float | None  # seconds of work lost; None when unknown
    fate: str  # "starts over"
    deletes: bool = False  # results are, or may be, lost for good


class Sandbox(NamedTuple):
    """A sandbox that the plan endangers or saves."""

    starter: Starter
    slot: str | None
    job: JobKey | None
    ended: bool  # it holds, or may hold, a finished job's results
    saved: bool
    size: int | None  # bytes; None when it could not be measured
    files: int | None = None
    at_least: bool = False  # too large to measure in the time allowed


class RescueDir(NamedTuple):
    """The folder that rescued files go to."""

    host: str
    path: str
    free: int | None


class PlanOption(Enum):
    """A choice that can get a plan past an obstacle. Its value is its name on the command line."""

    RESCUE_DIR = "--rescue DIR"
    NO_RESCUE = "--no-rescue"
    DISCARD = "--discard"
    FINISH_JOBS = "--finish-jobs"
    EVEN_IF_STOPPED = "--even-if-stopped"


class WayPast(NamedTuple):
    option: PlanOption
    sentence: str  # with `{}` for the option, which the command line and the screen each name in their own way


class Obstacle(NamedTuple):
    why: str
    advice: str = ""
    ways: tuple[WayPast, ...] = ()

    @property
    def cure(self) -> str:
        """The advice and the ways past, as the command line says them."""
        return self.cure_naming(lambda option: option.value)

    def cure_naming(self, name_of: Callable[[PlanOption], str]) -> str:
        return " ".join([self.advice, *(way.sentence.format(name_of(way.option)) for way in self.ways)]).strip()


@dataclass(frozen=True)
class Plan:
    intent: Intent
    title: str
    host: str  # the full name of the machine acted on
    choices: Choices = Choices()
    steps: tuple[Step, ...] = ()
    losses: tuple[Loss, ...] = ()
    sandboxes: tuple[Sandbox, ...] = ()
    rescue_dir: RescueDir | None = None
    notes: tuple[str, ...] = ()
    obstacle: Obstacle | None = None  # why it cannot be carried out
    instead: Intent | None = None  # what would help, where this cannot
    offers: frozenset[str] = frozenset()  # the fields of Choices that matter here
    sweeping: str = ""  # what it takes down beyond its losses: "restarts every daemon"
    deletions: tuple[str, ...] = ()  # what is lost for good, beside the jobs
    unfinished: str = ""  # what it leaves undone; if set, even a run without a fault counts as failed
    parting_notes: tuple[str, ...] = ()  # notes that are repeated in its outcome
    aliases: tuple[str, ...] = ()  # names that confirm it as `host` does
    details: tuple[tuple[str, str], ...] = ()  # what it acts on, each line with a label or none
    then: Intent | None = None  # what is offered once it is done
    undo: Intent | None = None  # what takes it back
    question: str = ""  # asks for the intent's `value`

    @property
    def jobs_stopped(self) -> int:
        """The number of jobs that the plan stops. A parallel job counts once, though each node has a loss."""
        known = [loss.job for loss in self.losses if loss.job and loss.job.schedd]
        unknown = len(self.losses) - len(known)
        return len(set(known)) + unknown

    @property
    def needs_name(self) -> bool:
        """True if the user must type the host's name to confirm the plan."""
        return bool(self.sweeping) or self.jobs_stopped > 1

    def is_named_by(self, typed: str) -> bool:
        return bool(typed) and typed.lower() in map(str.lower, (self.host, self.host.partition(".")[0], *self.aliases))


@dataclass(frozen=True)
class Rescued:
    host: str
    starter: Starter
    slot: str | None
    job: JobKey | None
    owner: str
    path: str
    files: int
    size: int
    ending: str  # "exited with status 0"
    left_out: tuple[str, ...]  # "name: why"; the manifest has them all
    delivery: str  # the command that brings the files to their owner and completes the job; empty if it is unknown
    output_in_place: str | None = None  # the job's own folder, if it wrote there and not in its sandbox
    is_delivered: bool = False  # the same plan went on to deliver it


@dataclass(frozen=True)
class ItemResult:
    """What came of some of a plan's jobs or machines."""

    done: bool
    text: str
    count: int
    names: tuple[str, ...]  # a run of ids is one name: `2.0-2.89`


class StepState(str, Enum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    NO_EFFECT = "no effect"
    SKIPPED = "skipped"
    FAILED = "failed"


class StepLine(NamedTuple):
    """Something that a step has seen, which stays in sight below it."""

    text: str
    state: StepState  # gives its colour


@dataclass(frozen=True)
class StepReport:
    index: int
    state: StepState
    text: str = ""
    done: float | None = None  # of `total`, while it runs
    total: float | None = None
    in_bytes: bool = False  # otherwise those are seconds
    lines: tuple[StepLine, ...] = ()  # all of them so far


class PlanEnding(str, Enum):
    DONE = "done"  # the result was seen
    FAILED = "failed"
    STOPPED = "stopped"  # by the user


class PlanOutcome(NamedTuple):
    ending: PlanEnding
    text: str
    rescued: tuple[Rescued, ...] = ()
    notes: tuple[str, ...] = ()
    results: tuple[ItemResult, ...] = ()


class AuditEntry(NamedTuple):
    time: float
    user: str
    plan: str  # the same for all entries of one action
    action: str
    step: str  # empty for the action's own outcome
    outcome: str
    text: str
