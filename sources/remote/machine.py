"""The facts about one machine, and the calls that start them."""

from typing import Annotated, Literal

import msgspec
from typing_extensions import NotRequired, TypedDict

from ...model.process import Role
from .protocol import Call, Effect, Fact, Failure, NoArgs, Number, Time, Whole
from .resources import PressureRow

PidAndBirth = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,12}:[0-9]{1,20}$")]
RoleName = Annotated[str, msgspec.Meta(pattern=f"^({'|'.join(role.value for role in Role)})$")]


class MachineWatchArgs(TypedDict):
    startd: float  # seconds between queries
    collector: float
    slot_columns: list[str]


WATCH = Call[MachineWatchArgs, None]("machine.watch", Effect.STEERS, deadline=120)
REFRESH = Call[NoArgs, None]("machine.refresh", Effect.STEERS)

JobStateName = Literal["running", "ended", "unknown"]


class ProcessChanges(TypedDict, total=False):
    """The fields of a `Process` that have changed."""

    ppid: Whole
    started: Time
    name: str
    role: RoleName
    argv: list[str]
    user: str
    state: str
    cpu_seconds: Number
    rss: Whole
    threads: Whole
    master: Whole | None
    daemon: str | None
    starter: Whole | None
    slot: str | None
    job: str | None
    hook: str | None
    runtime: str | None
    job_pid: Whole | None
    job_state: JobStateName | None
    job_status: Whole | None
    silent_since: Time | None
    sandbox: str | None
    wakeups: Whole | None
    io_bytes: Whole | None
    exit_status: Whole | None


class UsageRow(TypedDict):
    cpus: Whole
    cpu: Number | None
    memory_total: Whole
    memory_used: Whole
    load: list[Number]
    pressure: NotRequired[PressureRow | None]


class ProcessSample(TypedDict):
    set: dict[PidAndBirth, ProcessChanges]
    gone: list[PidAndBirth]
    usage: UsageRow
    blocked: NotRequired[dict[str, Number]]  # seconds for which other facts have been stuck in a read


PROCESSES = Fact[ProcessSample]("processes")


class InstallationRow(TypedDict):
    master: Whole | None
    owner: str
    trusted: bool
    version: str | None
    installed: bool
    settings: dict[str, str]
    problem: Failure | None


class Installations(TypedDict):
    all: list[InstallationRow]
    hidden: bool  # other users' processes cannot be seen


INSTALLATIONS = Fact[Installations]("installations")


class ServiceRow(TypedDict):
    unit: str
    state: str
    phase: str
    result: str
    enabled: bool
    ended: Time | None
    wait_status: Whole
    restart_after: Number


class AbsenceRow(TypedDict):
    program: str
    lines: list[tuple[Number, str]]
    log: str
    has_log: bool
    stands_by: bool
    touched: NotRequired[Time | None]
    service: NotRequired[ServiceRow | None]


class DaemonRow(TypedDict):
    name: str
    subsystem: NotRequired[str]
    schedd: NotRequired[str | None]  # a schedd's name
    takes_commands: NotRequired[bool]
    absence: NotRequired[AbsenceRow]
    master: NotRequired[Whole | None]
    pid: NotRequired[Whole | None]
    log: NotRequired[str | None]
    log_touched: NotRequired[Time | None]
    busy: NotRequired[bool]
    answered: NotRequired[Time | None]
    silent_since: NotRequired[Time | None]
    stopping_since: NotRequired[Time | None]
    error: NotRequired[str | None]


DAEMONS = Fact[list[DaemonRow]]("daemons")


class DiskRow(TypedDict):
    setting: str
    path: str
    total: int
    free: int
    inodes: NotRequired[int]
    free_inodes: NotRequired[int]


DISKS = Fact[list[DiskRow]]("disks")
