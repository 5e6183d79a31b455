"""The calls behind actions: a survey for the plan, then its steps one by one, and the audit log."""

from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict

from .dags import ResubmitOrder
from .debug_logging import DebugOrder
from .jobs import ItemResultRow, JobsOrder, RequeueOrder, VouchOrder
from .machine import JobStateName
from .nodes import NodesOrder
from .protocol import Call, Effect, Failure, NoArgs, Number, Time, Whole
from .rescues import DeliverOrder, DiscardOrder, EndRunOrder, MarkOrder, ProveOrder
from .tokens import ApproveOrder
from .trace import EndTraceOrder, StageRow, TraceOrder
from .users import ShareOrder, SubmittingOrder


class Identity(TypedDict):
    """What the probe checks of a process before each step."""

    pid: int
    birth: int
    role: str
    job: str | None


class SurveyArgs(TypedDict):
    target: Identity
    ask_daemon: bool
    dir: str | None  # the rescue folder; None: the default


class Amount(TypedDict):
    size: Whole
    files: Whole
    at_least: bool  # too large to measure in the time allowed


class SurveyedJob(TypedDict):
    """A starter and its job."""

    pid: Whole
    slot: str | None
    job: str | None
    owner: str | None
    submit_host: str | None
    run_time: Number  # the seconds of work that stopping it loses
    dead: bool  # the starter is a zombie
    state: JobStateName
    unreaped: bool  # the job's process is a zombie, so the starter is stuck
    has_sandbox: bool  # False only where it is certain that there is none
    amount: Amount | None  # None: not measured
    sandbox_trouble: Failure | None  # why it cannot be rescued
    doubt: NotRequired[str | None]  # why the state is unknown
    schedd: NotRequired[str | None]
    global_job_id: NotRequired[str | None]
    suspended: NotRequired[bool]  # HTCondor has suspended it
    checkpoints: NotRequired[bool]
    parallel: NotRequired[bool]
    vacate_time: NotRequired[Whole | None]
    output_in_place: NotRequired[str | None]  # the job's own folder, if it writes there and not in its sandbox


class ScheddJob(TypedDict):
    """A running job without a starter here, which does not outlast a restart of its schedd."""

    job: str | None
    owner: str | None
    run_time: Number | None
    kind: Literal["scheduler", "dag", "no lease"]


AfterDrain = Literal["nothing", "resume", "exit", "unknown"]


class DaemonSurvey(TypedDict):
    answers: bool | None  # None: there is no way to ask it
    may_administer: bool
    master_trouble: str | None
    drain: str | None  # the reason of a drain under way
    unit: str | None  # the systemd unit whose main process the master is
    after_drain: NotRequired[AfterDrain]
    shutting_down: NotRequired[list[str]]  # the daemons, this or below it, that the master told to stop
    schedd_jobs: NotRequired[list[ScheddJob]]


class RescueDirSurvey(TypedDict):
    path: str
    free: Whole | None
    trouble: Failure | None


class TargetSurvey(TypedDict):
    """A fresh look at a plan's target."""

    state: str  # as in ps
    job: str | None
    may_signal: bool
    untouchable: str | None  # why nobody may signal it
    runs: list[SurveyedJob]  # those that the target's end puts at stake
    rescue_dir: RescueDirSurvey
    daemon: DaemonSurvey | None  # None: not asked for
    read_only: bool


class RescueWishes(TypedDict):
    saving: Literal["ended", "all", "none"]
    dir: str | None
    only_dead: bool  # only the jobs of starters that are zombies
    precaution: NotRequired[bool]  # the starter is continued, and will most likely deliver the files itself


class StepGuard(TypedDict):
    """What a step checks, and saves, just before it acts on a process."""

    target: Identity
    rescue: NotRequired[RescueWishes]
    most_jobs: NotRequired[int]  # the most jobs that the user confirmed the plan for


class PlainOrder(StepGuard):
    do: Literal["rescue", "continue", "reconfigure"]


class RescueEachOrder(TypedDict):
    """Rescues several starters' sandboxes. A starter that has ended meanwhile is skipped."""

    do: Literal["rescue-each"]
    guards: list[StepGuard]


class SignalOrder(StepGuard):
    do: Literal["signal"]
    signal: Literal["TERM", "QUIT", "KILL"]
    wait: int
    tree: bool  # its descendants are signalled too


RestartWay = Literal["ask", "ask-fast", "TERM", "QUIT", "KILL", "service"]


class RestartOrder(StepGuard):
    do: Literal["restart"]
    way: RestartWay
    wait: int
    hung: bool  # if it answers after all, the plan no longer fits
    shutting_down: bool  # the master is left to start it again or not


class StartOrder(StepGuard):
    do: Literal["start"]
    daemon: str


Order = (
    PlainOrder
    | SignalOrder
    | RestartOrder
    | StartOrder
    | RequeueOrder
    | VouchOrder
    | RescueEachOrder
    | JobsOrder
    | NodesOrder
    | DeliverOrder
    | MarkOrder
    | EndRunOrder
    | ProveOrder
    | DiscardOrder
    | ShareOrder
    | SubmittingOrder
    | DebugOrder
    | ApproveOrder
    | ResubmitOrder
    | TraceOrder
    | EndTraceOrder
)


class PlanArgs(TypedDict):
    plan: str


class RunArgs(PlanArgs):
    action: str
    step: str
    order: Order


class FinishArgs(PlanArgs):
    action: str
    outcome: str
    text: str


class SavedSandbox(TypedDict):
    starter: Whole
    slot: str | None
    job: str | None
    owner: str
    submit_host: str | None
    path: str
    files: Whole
    size: Whole
    ending: str
    left_out: list[str]
    output_in_place: NotRequired[str | None]
    schedd: NotRequired[str | None]
    job_state: NotRequired[JobStateName]


class StepProgress(TypedDict):
    text: str
    done: Number | None
    total: Number | None
    in_bytes: NotRequired[bool]  # `done` and `total` count bytes, not seconds
    rescued: NotRequired[SavedSandbox]  # told at once, since the connection may not last until the step's answer
    stage: NotRequired[StageRow]


StepOutcome = Literal["done", "no effect", "changed", "failed"]


class StepResult(TypedDict):
    outcome: StepOutcome
    text: str
    rescued: list[SavedSandbox]
    notes: list[str]
    stranded: list[Whole]  # the starters that a daemon had when it got SIGKILL
    results: NotRequired[list[ItemResultRow]]


class AuditLog(TypedDict):
    path: str
    entries: list[dict[str, Any]]  # each is validated alone, so that one damaged line hides no other


class AuditLineOfAnyVersion(TypedDict):
    version: Whole
    time: Time


_AuditOrigin = TypedDict("_AuditOrigin", {"from": NotRequired[str | None]})


class AuditLine(AuditLineOfAnyVersion, _AuditOrigin):
    user: str
    sudo_user: NotRequired[str | None]
    plan: str
    action: str
    step: NotRequired[str]
    outcome: str
    text: NotRequired[str]


SURVEY = Call[SurveyArgs, TargetSurvey]("steps.survey", Effect.LOOKS, deadline=120)
# A step tells of its progress while it waits or copies, so this only bounds its silence.
RUN = Call[RunArgs, StepResult]("steps.run", Effect.CHANGES, deadline=120)
STOP = Call[PlanArgs, None]("steps.stop", Effect.STEERS, deadline=10)
FINISH = Call[FinishArgs, None]("steps.finish", Effect.CHANGES, deadline=10)
READ_AUDIT = Call[NoArgs, AuditLog]("audit.read", Effect.LOOKS, deadline=30)
