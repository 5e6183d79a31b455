"""The only place where the probe sends a signal for an action, and the checks that come first."""

import ctypes
import errno
import os
import time
from typing import TYPE_CHECKING, Callable, Optional

from ..base.refusal import Refusal
from ..context import Context
from ..processes.family import Member
from ..processes.procfs import read_stat

if TYPE_CHECKING:
    from ...sources.remote.steps import Identity

# The same on every architecture that HTCondor runs on. Python has wrappers only from 3.9.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
POLL = 0.1


class TargetChanged(Refusal):
    """The target is no longer what the plan was made for."""


def state_of(member: Member) -> Optional[str]:
    """Returns the process's state as of now, or None once it is gone, even if another process has its pid."""
    stat = read_stat(member.pid)
    if stat is None or stat.birth != member.stat.birth:
        return None
    return stat.state


def is_alive(member: Member) -> bool:
    return state_of(member) not in (None, "Z", "X")


def wait_for(condition: Callable[[], object], seconds: float, poll: float = POLL) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(poll)
    return True


def identify(context: Context, wanted: "Identity") -> Member:
    """The member of HTCondor's family that the plan means, as it is at this moment."""
    pid = wanted["pid"]
    stat = read_stat(pid)
    if stat is None:
        raise TargetChanged(f"Pid {pid} has ended")
    if stat.birth != wanted["birth"]:
        raise TargetChanged(f"Pid {pid} now belongs to another process ({stat.name})")
    member = context.family().get(pid)
    if member is None or member.stat.birth != wanted["birth"]:
        raise TargetChanged(f"Pid {pid} ({stat.name}) is not one of HTCondor's processes, nor a job's")
    if member.role != wanted["role"]:
        raise TargetChanged(f"Pid {pid} is now a {member.role}, not a {wanted['role']}")
    if wanted["job"] and member.job != wanted["job"]:
        raise TargetChanged(f"Pid {pid} now has job {member.job}, not {wanted['job']}")
    return member


def why_untouchable(member: Member) -> Optional[str]:
    """Returns why the process must never be signalled, or None.

    This holds even for one of HTCondor's own: it may be a container's init, or have started sshd.
    """
    if member.pid <= 1:
        return "it is the machine's first process"
    if member.uid == 0 and member.stat.name.startswith("sshd"):
        return "it is sshd"
    ours = read_stat(os.getpid())
    while ours:
        if ours.pid == member.pid:
            return "condortop itself runs under it"
        ours = read_stat(ours.ppid)
    return None


def may_signal(member: Member) -> bool:
    try:
        os.kill(member.pid, 0)
    except OSError as error:
        return error.errno != errno.EPERM
    return True


def send(member: Member, number: int) -> bool:
    """Sends the signal, and returns False if the process is gone or dead.

    The pidfd is taken before the check, so the pid cannot change hands after it.
    """
    why = why_untouchable(member)
    if why:
        raise Refusal(f"Pid {member.pid} is never signalled: {why}")
    libc, long = ctypes.CDLL(None, use_errno=True), ctypes.c_long
    pidfd = libc.syscall(long(_PIDFD_OPEN), long(member.pid), long(0))
    try:
        if not is_alive(member):
            return False
        if pidfd < 0:  # before Linux 5.3
            os.kill(member.pid, number)
        elif libc.syscall(long(_PIDFD_SEND_SIGNAL), long(pidfd), long(number), None, long(0)) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    except ProcessLookupError:
        return False
    except PermissionError:
        raise Refusal(f"There is no right to signal pid {member.pid}", "Run as root, or with --sudo.") from None
    finally:
        if pidfd >= 0:
            os.close(pidfd)
    return True
