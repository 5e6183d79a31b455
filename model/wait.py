"""What a process waits for."""

from enum import Enum
from typing import Literal, NamedTuple

from typing_extensions import NotRequired, TypedDict


class WaitKind(str, Enum):
    MOUNT = "mount"  # a file server, or a FUSE server
    FILE = "file"
    LOCK = "lock"
    PIPE = "pipe"
    SOCKET = "socket"
    CHILD = "child"
    SIGNAL = "signal"
    THREAD = "thread"
    SLEEP = "sleep"
    EVENTS = "events"
    UNKNOWN = "unknown"


class Upload(NamedTuple):
    """A job's output on its way, through a plug-in or to the shadow."""

    destination: str
    moved: float  # when a byte last moved
    answered: bool  # the other end has sent something, or there is no connection to tell by


class Wait(NamedTuple):
    kind: WaitKind
    text: str  # the phrase that `wait_phrase` makes; empty if the probe may not look into the process
    since: float  # the wait began at this time or earlier
    blocked: bool = False  # it waits on a disk or a file server, where a signal may not reach it
    mount: str | None = None
    cut_off: bool = False  # the NFS client has no connection to that mount's server
    others: tuple[int, ...] = ()  # pids at the other end
    upload: Upload | None = None


# What a system call waits for. A comment says what `WaitFields.name` then holds.
WaitTarget = Literal[
    "signal",
    "thread",
    "timer",
    "events",
    "child",
    "file",  # its path, or the kernel's name for a descriptor that has none
    "descriptor",  # its number; the probe may not see what it has open
    "suspected_mount",
    "lock",  # the file's path
    "pipe",  # its path, if it is a named pipe
    "unopened_pipe",  # its path
    "listening_port",  # the port
    "connection",  # the other end's address and port
    "local_socket",  # its name, if it has one
    "socket",
]


class OtherProcess(TypedDict):
    """A child, a lock's holder, a FUSE server, or the process at the other end of a pipe or a socket."""

    pid: int
    name: NotRequired[str]  # missing, like the state, if the process has ended
    state: NotRequired[str]  # the letter that ps shows


class MountFields(TypedDict):
    path: str
    type: str
    source: str


class WaitFields(TypedDict, total=False):
    """What the probe saw of one waiting thread. It leaves out whatever does not apply."""

    call: str | int  # the system call's name, or its number if the name is not known; missing outside a call
    target: WaitTarget
    name: str
    mount: MountFields
    connecting: bool  # the connection has not been accepted
    unsent: int  # bytes that the other end has not taken
    others: list[OtherProcess]  # the first few
    other_count: int
    kernel_function: str  # sent if the thread is blocked, or if nothing else tells what it waits for
    thread: int  # sent unless it is the process's first thread


class StackReport(TypedDict):
    """All that the probe can tell of where one process is stuck."""

    name: str
    pid: int
    job: str | None
    taken: str  # the date and time on that machine's clock, with its zone
    state: str  # the letter that ps shows; D also for a thread that waits for a FUSE server
    waits: WaitFields | None
    idle_seconds: float | None  # the time since it last ran
    read_only: bool  # no sample was taken, because the session is read-only
    tool: str | None  # eu-stack or gdb
    samples: list[str]  # each has one frame a line
    problem: str | None  # why there are no samples, or fewer than planned
    kernel_stack: list[str]
