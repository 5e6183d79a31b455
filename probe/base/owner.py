"""Doing things with another user's rights, so that what that user controls cannot borrow root's."""

import array
import contextlib
import functools
import json
import os
import signal
import socket
import stat
import sys
import warnings
from typing import Any, Callable, List, NamedTuple, Optional, Tuple

from .refusal import Refusal, explain
from .system import open_to_read

if sys.platform != "win32":
    import pwd


class UserAccount(NamedTuple):
    name: str
    uid: int
    gid: int


NOBODY_GID = 65534


@functools.lru_cache(maxsize=4096)
def account_of(uid: int) -> UserAccount:
    with contextlib.suppress(KeyError, NameError):
        entry = pwd.getpwuid(uid)
        return UserAccount(entry.pw_name, uid, entry.pw_gid)
    return UserAccount(str(uid), uid, NOBODY_GID)


def account_named(name: str) -> Optional[UserAccount]:
    with contextlib.suppress(KeyError, NameError, ValueError):
        return account_of(pwd.getpwnam(name).pw_uid)
    return None


def current_account() -> UserAccount:
    if hasattr(os, "geteuid"):
        return account_of(os.geteuid())
    import getpass

    return UserAccount(getpass.getuser(), -1, -1)


def must_switch(account: Optional[UserAccount]) -> bool:
    """True if the probe runs as root and the account is another one."""
    return account is not None and account.uid > 0 and current_account().uid == 0


def becoming(account: UserAccount) -> Callable[[], None]:
    """Returns what a forked child calls to become that user for good. The look-ups happen here, before the fork."""
    groups = os.getgrouplist(account.name, account.gid)

    def become() -> None:
        os.setgroups(groups)
        os.setgid(account.gid)
        os.setuid(account.uid)

    return become


def run_as(account: Optional[UserAccount], work: Callable[[], Any], deadline: float = 20) -> Any:
    """Does the work as that user and returns its result, which must be JSON."""
    if account is None or not must_switch(account):
        return work()
    return _in_child(account, lambda: (work(), []), deadline)[0]


def open_as(account: Optional[UserAccount], path: str, follow: bool = True, deadline: float = 20) -> int:
    """Returns a descriptor for reading a regular file, opened as that user."""
    return open_by(account, lambda: open_regular(path, follow), deadline)


def open_by(account: Optional[UserAccount], opener: Callable[[], int], deadline: float = 20) -> int:
    """Returns the descriptor that `opener` returns when it runs as that user."""
    if account is None or not must_switch(account):
        return opener()
    return _in_child(account, lambda: (None, [opener()]), deadline)[1][0]


def open_regular(path: str, follow: bool = True, folder: Optional[int] = None) -> int:
    """Opens a regular file. It is checked before, since opening a FIFO has effects, and after, against a swap."""
    if stat.S_ISREG(os.stat(path, dir_fd=folder, follow_symlinks=follow).st_mode):
        descriptor = open_to_read(path, follow, folder)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return descriptor
        os.close(descriptor)
    raise Refusal(f"{path} is not a regular file")


def _in_child(
    account: UserAccount, work: Callable[[], Tuple[Any, List[int]]], deadline: float
) -> Tuple[Any, List[int]]:
    become = becoming(account)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the child takes no lock that another thread may hold
            pid = os.fork()
        if pid == 0:
            try:
                _work_and_report(become, work, theirs)
            finally:
                os._exit(0)
        theirs.close()
        try:
            ours.settimeout(deadline)
            descriptors = array.array("i")
            first, extras, _, _ = ours.recvmsg(1 << 16, socket.CMSG_SPACE(descriptors.itemsize))
            for _, _, passed in extras:
                descriptors.frombytes(passed)
            chunks = [first]
            while chunks[-1] and not chunks[-1].endswith(b"\n"):
                chunks.append(ours.recv(1 << 16))
            answer = json.loads(b"".join(chunks).decode())
        except (socket.timeout, ValueError) as error:
            raise Refusal(f"reading as {account.name} gave no result in {deadline:.0f} s") from error
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    if "errno" in answer:
        raise OSError(*answer["errno"])
    if "why" in answer:
        raise Refusal(answer["why"], answer["cure"])
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return answer["result"], list(descriptors)


def _work_and_report(
    become: Callable[[], None], work: Callable[[], Tuple[Any, List[int]]], channel: socket.socket
) -> None:
    descriptors: List[int] = []
    try:
        os.close(0)
        os.close(1)
        become()
        result, descriptors = work()
        answer = json.dumps({"result": result})
    except OSError as error:
        answer = json.dumps({"errno": [error.errno, error.strerror, error.filename]}, default=str)
    except Exception as error:
        answer = json.dumps({"why": explain(error).why, "cure": explain(error).cure})
    data = answer.encode() + b"\n"
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))] if descriptors else []
    channel.sendall(data[channel.sendmsg([data], rights) :])
