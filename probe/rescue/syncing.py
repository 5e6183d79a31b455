"""Gets many new files onto the disk without waiting for the disk once for each."""

import contextlib
import ctypes
import os
import re
from typing import Dict, List

# Up to this many files are synced one by one, which does not wait for others' writes to the same file system.
ONE_BY_ONE = 32
# Where syncfs() is known to reach the disk: ext4, XFS, Btrfs, F2FS, ZFS, overlayfs, tmpfs. On FUSE it does not.
_FILE_SYSTEMS = (0xEF53, 0x58465342, 0x9123683E, 0xF2F52010, 0x2FC12FC1, 0x794C7630, 0x01021994)


def _syncfs_is_enough(fd: int) -> bool:
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if release < (5, 8):  # until then it kept quiet about failed writes
        return False
    statfs = (ctypes.c_uint * 64)()  # begins with the file system's type
    return ctypes.CDLL(None).fstatfs(fd, statfs) == 0 and statfs[0] in _FILE_SYSTEMS


class Syncer:
    """Syncs the files written below `top`.

    That must be opened before the first write: syncfs() reports failures since.
    """

    def __init__(self, top: int) -> None:
        self._top = top
        self._may_wait = _syncfs_is_enough(top)
        self._count = 0
        self._waiting: List[int] = []  # the first few, until it is known whether more follow

    def written(self, fd: int) -> None:
        self._count += 1
        if not self._may_wait:
            os.fsync(fd)
        elif self._count <= ONE_BY_ONE:
            self._waiting.append(os.dup(fd))

    def finish(self) -> None:
        if self._may_wait and self._count > ONE_BY_ONE:
            _syncfs(self._top)
        else:
            for fd in self._waiting:
                os.fsync(fd)

    def close(self) -> None:
        while self._waiting:
            os.close(self._waiting.pop())


class SpreadSyncer:
    """Syncs files that may lie on several file systems, with one Syncer for each."""

    def __init__(self) -> None:
        self._by_device: Dict[int, Syncer] = {}
        self._opened = contextlib.ExitStack()

    def for_file(self, fd: int, device: int) -> Syncer:
        """Returns the syncer of that file's file system. Call it before the first write to the file."""
        if device not in self._by_device:
            top = os.dup(fd)
            self._opened.callback(os.close, top)
            self._by_device[device] = self._opened.enter_context(contextlib.closing(Syncer(top)))
        return self._by_device[device]

    def finish(self) -> None:
        for syncer in self._by_device.values():
            syncer.finish()

    def close(self) -> None:
        self._opened.close()


def _syncfs(fd: int) -> None:
    if ctypes.CDLL(None, use_errno=True).syncfs(fd) != 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
