"""What a process waits for."""

from enum import Enum
from typing import NamedTuple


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
    moved: float  # when a byte last did
    answered: bool  # the other end has sent something, or there is no connection to tell by


class Wait(NamedTuple):
    kind: WaitKind
    text: str  # goes on from "It waits ": `in read on a pipe, with cat (pid 7) at the other end`
    since: float  # at the latest
    blocked: bool = False  # on a disk or a file server, where a signal may not reach it
    mount: str | None = None
    cut_off: bool = False  # the NFS client has no connection to that mount's server
    others: tuple[int, ...] = ()  # pids at the other end
    upload: Upload | None = None
