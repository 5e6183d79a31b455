"""Has one thread open files with another user's rights, while the rest of the probe keeps its own.

A rescue reads as the sandbox's owner and writes as root, file by file; `owner.open_as` would fork for each.
"""

import contextlib
import ctypes
import os
from typing import Generator, List

from ..base.owner import UserAccount, must_switch
from ..base.refusal import Refusal
from .walking import AsOwner

# libc's setgroups changes every thread. The system call changes one.
_SETGROUPS = {"x86_64": 116, "aarch64": 159, "riscv64": 159, "ppc64le": 81, "ppc64": 81, "s390x": 206}
_ONLY_ASK = 0xFFFFFFFF


def reading_as(account: UserAccount) -> AsOwner:
    """Returns a function that makes a context manager, in whose block this thread has the account's file rights."""
    if not must_switch(account):
        return contextlib.ExitStack
    libc = ctypes.CDLL(None)
    call = _SETGROUPS.get(os.uname().machine) if ctypes.sizeof(ctypes.c_void_p) == 8 else None
    own_groups, groups = os.getgroups(), os.getgrouplist(account.name, account.gid)

    def set_groups(wanted: List[int]) -> bool:
        if not call:  # they cannot be changed here, which is safe only if we have none
            return not own_groups
        array = (ctypes.c_uint * len(wanted))(*wanted)
        return libc.syscall(ctypes.c_long(call), ctypes.c_long(len(wanted)), array) == 0

    def become(uid: int, gid: int, wanted: List[int]) -> None:
        grouped = set_groups(wanted)
        libc.setfsgid(ctypes.c_uint(gid))
        libc.setfsuid(ctypes.c_uint(uid))
        # Neither call reports a failure, so ask.
        now = [each(ctypes.c_uint(_ONLY_ASK)) & _ONLY_ASK for each in (libc.setfsuid, libc.setfsgid)]
        if not grouped or now != [uid, gid]:
            raise Refusal(f"The probe cannot take on the file rights of {account.name} here")

    @contextlib.contextmanager
    def as_owner() -> Generator[None, None, None]:
        try:
            become(account.uid, account.gid, groups)
            yield
        finally:
            become(os.geteuid(), os.getegid(), own_groups)

    return as_owner
