"""A process of HTCondor's, or of one of its jobs."""

from collections.abc import Mapping
from enum import Enum
from typing import Literal, NamedTuple

from .wait import Wait

JobState = Literal["running", "ended", "unknown"]


class Role(str, Enum):
    MASTER = "master"
    DAEMON = "daemon"
    STARTER = "starter"
    SHADOW = "shadow"
    HOOK = "hook"  # a hook or cron child of a daemon, and its descendants
    JOB = "job"
    ORPHAN = "orphan"  # a job's process whose starter is gone or dead
    STRAY = "stray"  # has the marks of a job, such as its folder, and nothing shows that it is one
    HELPER = "helper"  # a forked worker, a transfer plug-in, a daemon's other child


class ProcessKey(NamedTuple):
    """Identifies a process by its pid and its start, since pids are reused."""

    pid: int
    birth: int  # in the kernel's own unit; only ever compared for equality


class Process(NamedTuple):
    pid: int
    ppid: int
    birth: int
    started: float
    name: str
    role: Role
    argv: tuple[str, ...] = ()
    user: str = ""
    state: str = "S"  # as in ps: R, S, D, T, t, Z
    cpu_seconds: float = 0.0
    cpu: float = 0.0  # percent of one core since the sample before
    rss: int = 0  # bytes
    threads: int = 1
    master: int | None = None  # pid of the master that it belongs to
    daemon: str | None = None  # STARTD: the daemon that it is, or that a hook or helper belongs to
    starter: int | None = None  # pid of the starter that it is, runs under or ran under
    slot: str | None = None  # slot1_1
    job: str | None = None  # 12.0
    job_pid: int | None = None  # a starter's: its job's own current process
    job_state: JobState | None = None  # a starter's; read it through `starter_job.job_of`
    job_status: int | None = None  # a starter's: its job's wait status
    silent_since: float | None = None  # a starter's: since when it has not logged or answered, with its job gone
    sandbox: str | None = None  # a starter's, on Windows, where a remedy must name it
    hook: str | None = None  # the setting that names a hook: SITE_HOOK_FETCH_WORK
    wakeups: int | None = None  # voluntary context switches; of daemons, starters, and whatever is stopped or in D
    io_bytes: int | None = None  # where readable: a job's, read and written; a daemon's, read
    exit_status: int | None = None  # a zombie's wait status, where readable
    wait: Wait | None = None  # known once it has stayed in one system call
    runtime: str | None = None  # of a container runtime's own process: docker, apptainer or pid-namespace
    cpu_history: tuple[float, ...] = ()  # oldest first; empty while it has been idle

    @property
    def key(self) -> ProcessKey:
        return ProcessKey(self.pid, self.birth)

    @property
    def waiting(self) -> str | None:
        """What follows the words `It waits`."""
        if self.wait and self.wait.text and self.state != "R":
            return self.wait.text
        return None

    @property
    def is_zombie(self) -> bool:
        return self.state == "Z"

    @property
    def is_stopped(self) -> bool:
        return self.state in ("T", "t")


def with_role(processes: Mapping[int, Process], role: Role) -> list[Process]:
    return [each for each in processes.values() if each.role is role]
