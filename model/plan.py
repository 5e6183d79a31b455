"""An action before it runs, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from .intent import Intent


class Saving(str, Enum):
    """Which of the sandboxes that an action endangers are rescued first."""

    ENDED = "ended"
    ALL = "all"
    NONE = "none"


@dataclass(frozen=True)
class Choices:
    """What the user may change about a plan."""

    saving: Saving = Saving.ENDED
    rescue_dir: str | None = None  # on the target; None: its default
    hold: bool = True  # hold an ended job once it is rescued, so that it does not run again
    even_if_stopped: bool = False  # kill or restart a stopped process, though SIGCONT would lose nothing
    vacate_time: int | None = None  # seconds for a job to leave; None: as long as HTCondor would give it
    reason: str = ""  # the user's own, for a drain, a hold, a release or a removal
    finish_jobs: bool = False  # a drain lets running jobs finish
    open_nodes: bool = False  # look into every machine on which a run is ended, not only the suspect ones
    requests: tuple[tuple[str, int], ...] = ()  # ("RequestMemory", 4096)
    release: bool = True  # a held job, once its requests have been edited


@dataclass(frozen=True)
class Feed:
    """The files that a step takes from a rescue while it runs."""

    host: str  # the key of the machine that has it
    path: str
    wanted: tuple[int, ...]  # places in its listing


@dataclass(frozen=True)
class Step:
    host: str  # the key of the machine that carries it out
    text: str
    order: Mapping[str, object] = field(default_factory=dict[str, object])  # what its probe is sent
    goal: str = ""  # steps with one goal escalate: once one reaches it, the others are not needed
    skip: str = ""  # why it cannot work
    optional: bool = False  # the plan goes on if it fails
    after: str = ""  # it is taken only once this goal has been reached
    rescued_starter: int | None = None  # for a hold: whose rescue the reason names
    # By starter: its job and the cure, should the step leave that job Running without a process. None: it is held.
    stranding: Mapping[int, str | None] | None = None
    feed: Feed | None = None


@dataclass(frozen=True)
class Loss:
    """A job that the plan stops."""

    job: str | None
    user: str | None
    slot: str | None
    run_time: float | None  # seconds of work lost; None when unknown
    fate: str  # "starts over"


@dataclass(frozen=True)
class Sandbox:
    """One that the plan endangers or saves."""

    starter: int  # pid
    slot: str | None
    job: str | None
    ended: bool  # it holds, or may hold, a finished job's results
    saved: bool
    size: int | None  # bytes; None when it could not be measured
    files: int | None = None
    at_least: bool = False  # too large to measure in the time allowed


@dataclass(frozen=True)
class RescueDir:
    """Where rescued files go."""

    host: str
    path: str
    free: int | None


@dataclass(frozen=True)
class Obstacle:
    why: str
    cure: str = ""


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
    obstacle: Obstacle | None = None  # why it can only be shown
    instead: Intent | None = None  # what would help, where this cannot
    offers: frozenset[str] = frozenset()  # the fields of Choices that matter here
    sweeping: bool = False  # takes down more than its losses list: a whole machine's daemons
    details: tuple[tuple[str, str], ...] = ()  # what it acts on, each line with a label or none
    then: Intent | None = None  # what is offered once it is done

    @property
    def needs_name(self) -> bool:
        """Whether the host's name must be typed."""
        return self.sweeping or len(self.losses) > 1

    def is_named_by(self, typed: str) -> bool:
        return bool(typed) and typed.lower() in (self.host.lower(), self.host.lower().partition(".")[0])


@dataclass(frozen=True)
class Rescued:
    host: str
    starter: int
    slot: str | None
    job: str | None
    owner: str
    path: str
    files: int
    size: int
    ending: str  # "exited with status 0"
    left_out: tuple[str, ...]  # "name: why"; the manifest has them all
    delivery: str  # the command that brings the files to their owner; empty if there is nothing to bring
    output_in_place: str | None = None  # the job's own folder, if it wrote there and not in its sandbox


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


@dataclass(frozen=True)
class StepReport:
    index: int
    state: StepState
    text: str = ""
    done: float | None = None  # of `total`, while it runs
    total: float | None = None


class Ending(str, Enum):
    DONE = "done"  # the result was seen
    FAILED = "failed"
    STOPPED = "stopped"  # by the user


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    text: str
    rescued: tuple[Rescued, ...] = ()
    notes: tuple[str, ...] = ()
    results: tuple[ItemResult, ...] = ()


@dataclass(frozen=True)
class AuditEntry:
    time: float
    user: str
    plan: str  # the same for all entries of one action
    action: str
    step: str  # empty for the action's own outcome
    outcome: str
    text: str
