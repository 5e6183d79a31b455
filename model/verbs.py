"""Every action, declared once. The menu, the palette, the command line and the plans are all made from this table."""

from dataclasses import dataclass
from enum import Enum

from .job_status import IN_A_RUN, JobStatus

_QUEUED = frozenset(JobStatus) - {JobStatus.REMOVED}
_UNFINISHED = _QUEUED - {JobStatus.COMPLETED}
_EXECUTING = frozenset({JobStatus.RUNNING, JobStatus.TRANSFERRING})


@dataclass(frozen=True)
class Action:
    label: str  # begins its menu entry and its plan's title
    target: str  # what must be selected
    command: str = ""  # on the command line, if it has a command that is made from this table


@dataclass(frozen=True, kw_only=True)
class JobAction(Action):
    """What a schedd does to jobs."""

    tool: str
    suits: frozenset[JobStatus]
    done: str  # the word for a job that it has worked on: "held"
    fate: str  # what becomes of a job; `{again}` stands for "starts over", or for where the job starts from
    ends_run: bool  # HTCondor then deletes the sandbox, so the plan must save what has ended
    options: tuple[str, ...] = ()  # of the tool
    takes_reason: bool = False
    needs_starter: bool = False  # the starter carries it out, so a stuck one ignores it
    lets_run: bool = False  # a held job runs afterwards
    leaves_queue: bool = False  # the job's folder in SPOOL is deleted, and a DAG's nodes are removed too
    factory_fate: str = ""  # what becomes of a late-materialization factory, if the tool reaches one


class Verb(Enum):
    """The actions, in the order that a menu offers them: the gentlest first."""

    CONTINUE = Action("Continue", "a stopped process")
    RESTART = Action("Restart", "a daemon")
    RECONFIGURE = Action("Reconfigure", "a machine")
    KILL = Action("Kill", "a starter, a shadow, a hook or a job's process")
    RESCUE = Action("Rescue the sandbox of", "a busy slot")
    DELIVER = Action("Deliver the files of", "a rescue")
    CLEAR = Action("Delete", "a rescue")
    DRAIN = Action("Drain", "an execute node", "drain")
    CANCEL_DRAIN = Action("Cancel the drain of", "an execute node", "undrain")
    TRACE = Action("Send a test job to", "an execute node")
    RELEASE = JobAction(
        "Release",
        "a held job",
        "release",
        tool="condor_release",
        suits=frozenset({JobStatus.HELD}),
        done="released",
        fate="waits for a slot",
        ends_run=False,
        takes_reason=True,
        lets_run=True,
        factory_fate="makes jobs again",
    )
    EDIT = JobAction(
        "Edit the requests or priority of",
        "an idle or held job",
        tool="condor_qedit",
        suits=_UNFINISHED - IN_A_RUN,
        done="changed",
        fate="has that from its next match on",
        ends_run=False,
        lets_run=True,
    )
    CONTINUE_JOB = JobAction(
        "Continue",
        "a suspended job",
        "continue",
        tool="condor_continue",
        suits=frozenset({JobStatus.SUSPENDED}),
        done="continued",
        fate="goes on where it was paused",
        ends_run=False,
        needs_starter=True,
    )
    SUSPEND = JobAction(
        "Suspend",
        "a running job",
        "suspend",
        tool="condor_suspend",
        suits=_EXECUTING,
        done="suspended",
        fate="is paused, and keeps its slot",
        ends_run=False,
        needs_starter=True,
    )
    HOLD = JobAction(
        "Hold",
        "a job",
        "hold",
        tool="condor_hold",
        suits=_UNFINISHED - {JobStatus.HELD},
        done="held",
        fate="is held, and {again} once released",
        ends_run=True,
        takes_reason=True,
        factory_fate="is paused",
    )
    VACATE = JobAction(
        "Vacate",
        "a running job",
        "vacate",
        tool="condor_vacate_job",
        suits=_EXECUTING,
        done="vacated",
        fate="{again}",
        ends_run=True,
        needs_starter=True,
    )
    REMOVE = JobAction(
        "Remove",
        "a job",
        "remove",
        tool="condor_rm",
        suits=_QUEUED,
        done="removed",
        fate="is removed for good",
        ends_run=True,
        takes_reason=True,
        leaves_queue=True,
        factory_fate="is removed",
    )
    RESUBMIT_DAG = Action("Submit the rescue file of", "a failed DAG")
    SET_FACTOR = Action("Set the priority factor of", "a user")
    SET_CEILING = Action("Set the ceiling of", "a user")
    SET_FLOOR = Action("Set the floor of", "a user")
    ALLOW_SUBMITTING = Action("Allow submissions by", "a stopped user")
    STOP_SUBMITTING = Action("Stop submissions by", "a user")
    APPROVE_TOKEN = Action("Approve", "a pending token request")
    DEBUG_OFF = Action("Turn debug logging off for", "a daemon that has it on")
    DEBUG_ON = Action("Turn debug logging on for", "a daemon")
    SHELL_IN_JOB = Action("Open a shell in", "a running job")
    SHELL = Action("Open a shell on", "a machine")

    @property
    def id(self) -> str:
        """The verb's name in a key's id, such as `cancel-drain` in `actions.do-cancel-drain`."""
        return self.name.lower().replace("_", "-")

    @property
    def label(self) -> str:
        return self.value.label

    @property
    def on_jobs(self) -> JobAction | None:
        return self.value if isinstance(self.value, JobAction) else None


JOB_VERBS = {verb: verb.on_jobs for verb in Verb if verb.on_jobs}
SHELLS = (Verb.SHELL_IN_JOB, Verb.SHELL)  # these take the terminal, and have no plan
COMMANDS = {verb.value.command: verb for verb in Verb if verb.value.command}
