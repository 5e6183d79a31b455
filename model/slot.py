"""A slot, as the startd, the collector, the processes or the logs describe it."""

from enum import Enum
from typing import NamedTuple

from .job_key import JobKey
from .names import without_domain
from .resources import Cgroup, Gpu, JobResources


class SlotKind(str, Enum):
    STATIC = "Static"
    PARTITIONABLE = "Partitionable"
    DYNAMIC = "Dynamic"


class Origin(str, Enum):
    STARTD = "startd"
    COLLECTOR = "collector"
    PROCESSES = "processes"  # no daemon answered: rebuilt from processes, sandboxes and StarterLog
    LOGS = "logs"


class Slot(NamedTuple):
    name: str  # slot1_1; with a second startd on the host, slot1_1@glidein_7
    host: str
    kind: SlotKind
    state: str
    activity: str
    origin: Origin
    entered: float | None = None  # when the activity began
    heard: float | None = None  # when its origin last vouched for it
    parent: str | None = None  # a dynamic slot's partitionable slot
    job: str | None = None
    user: str | None = None
    schedd: str | None = None  # the job's, from its GlobalJobId
    submit_host: str | None = None  # where its claim came from, which does not tell whose job it runs
    job_started: float | None = None
    # What it was given; for a partitionable slot, what is left.
    cpus: float | None = None
    memory_mb: float | None = None
    gpus: float | None = None
    disk_kb: float | None = None
    gpu_ids: str | None = None  # AssignedGPUs
    # What it uses: measured from processes where the machine is watched, and otherwise as the ad says.
    cpus_used: float | None = None
    memory_used_mb: float | None = None
    disk_used_kb: float | None = None
    gpus_used: float | None = None  # always the ad's: the average over the job
    starter: int | None = None  # pid
    broken: str | None = None  # why the startd took it out of service
    memory_own_mb: float | None = None  # a large job's memory without what it shares: the figure to judge by
    resources: JobResources | None = None  # known only on a watched machine
    devices: tuple[Gpu, ...] = ()  # those of `gpu_ids` that nvidia-smi shows
    inside: str | None = None  # of a glidein's slot: the slot whose job the glidein is
    holds_data: bool = False  # it keeps input files that several jobs share, and runs no job
    account: str | None = None  # what the negotiator charges the claim to, if that is not its user
    is_backfill: bool = False  # it lends out what the machine's other slots leave unused, and has nothing of its own

    @property
    def full_name(self) -> str:
        return f"{self.name}@{self.host}"

    @property
    def owner(self) -> str:
        """The slot's user without the domain, or "" if it has no user."""
        return without_domain(self.user or "")

    @property
    def job_key(self) -> JobKey | None:
        return JobKey.of(self.schedd, self.job)

    @property
    def cgroup(self) -> Cgroup | None:
        return self.resources.cgroup if self.resources else None

    @property
    def is_frozen(self) -> bool:
        return self.cgroup is not None and self.cgroup.frozen
