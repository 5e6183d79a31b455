"""What is wrong, and what could not be seen."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from .flow import Stage
from .intent import Intent
from .investigation import Trial
from .job_key import JobKey


class Severity(str, Enum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class KindName:
    """The kinds that the screen, the commands or the actions treat specially. diagnosis/kinds.py declares them."""

    DAEMON_CRASH = "daemon-crash"
    DAEMON_DOWN = "daemon-down"
    HUNG_DAEMON = "hung-daemon"
    HUNG_HOOK = "hung-hook"
    MISSING_NODE = "missing-node"
    PHANTOM_JOB = "phantom-job"
    RESTART_LOOP = "restart-loop"
    STAGE_FAILURE = "stage-failure"
    STALE_SLOT = "stale-slot"
    STALLED_JOB = "stalled-job"
    STUCK_SHADOW = "stuck-shadow"
    STUCK_STARTER = "stuck-starter"
    UNEXPLAINED_ERROR = "unexplained-error"


class Evidence(NamedTuple):
    source: str  # a log's name, or `processes`, `startd`, `collector`, `schedd`
    text: str
    line: int | None = None  # from 1
    offset: int | None = None  # of the line's first byte, so that the log pane can go there
    host: str | None = None  # when not the finding's
    time: float | None = None
    pid: int | None = None  # of the process that wrote the line, where a log has several writers


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    host: str | None
    subject: str  # a slot, a job id, a daemon or a host
    summary: str  # the cause, in plain words
    remedy: str
    since: float
    last_seen: float
    evidence: tuple[Evidence, ...] = ()
    job: JobKey | None = None
    pid: int | None = None
    count: int = 1
    active: bool = True
    caused_by: str | None = None  # another finding's id; set by the merge, from the table of kinds
    zoned: bool = True  # False: the times are a log's wall clock, stored as if UTC
    slots: tuple[str, ...] = ()  # slots to mark, beside the subject
    intent: Intent | None = None  # the action that the remedy describes
    jobs: tuple[JobKey, ...] = ()  # all that it is about, if they are several
    hosts: tuple[str, ...] = ()  # others that are involved
    spans: tuple[tuple[float, float], ...] = ()  # a daemon's deaths, or the runs that were cut short: from and until
    parent: int | None = None  # the pid that should have ended or collected `pid`
    detail: str = ""  # tells apart incidents of one kind, host and subject
    rank: int = 0  # among findings of one severity the lower comes first, and then the older
    is_second_hand: bool = False  # it gives way to a rule that has seen the same incident more closely
    tests: tuple[Trial, ...] = ()  # of the investigation of its suspect
    tested: str | None = None  # that suspect
    opens: str | None = None  # the machine to open over SSH, since HTCondor's tools can tell no more of it
    stage: Stage | None = None  # set if it tells of harm: the stage at which jobs are held up or sent back

    @property
    def is_master_down(self) -> bool:
        """True if the master is down. Whatever else stands against that machine is older, and matters less."""
        return (
            (self.kind, self.subject) == (KindName.DAEMON_DOWN, "MASTER")
            and self.active
            and self.severity is not Severity.INFO
        )

    @property
    def job_keys(self) -> tuple[JobKey, ...]:
        """All the jobs that it is about, be they one or several."""
        if self.jobs or self.job is None:
            return self.jobs
        return (self.job,)

    @property
    def schedd(self) -> str | None:
        """The schedd of its jobs, or None unless it is known and the same for all."""
        schedds = {job.schedd for job in self.job_keys}
        return schedds.pop() if len(schedds) == 1 else None

    @property
    def is_about_a_job(self) -> bool:
        """True if its subject is the job, and not the slot or the machine that the job is in."""
        return self.job is not None and self.subject == self.job.id

    @property
    def id(self) -> str:
        """A key that is equal for one incident, whichever rule saw it."""
        return ":".join(part for part in (self.kind, self.host, self.subject, self.detail) if part)


@dataclass(frozen=True)
class BlindSpot:
    host: str | None
    what: str
    why: str
    cure: str = ""
    blocking: bool = False  # a requested host or input could not be seen: `check` cannot say OK
