"""A log is a name for a succession of files. This finds them, and tells them apart across renames and truncations."""

import contextlib
import os
import re
import zlib
from typing import IO, List, NamedTuple, Optional, Tuple

from ..base.owner import UserAccount, must_switch, open_as, run_as
from ..base.refusal import Refusal
from ..base.system import comparable_path
from .paging import reader

OWN = "OWN"  # the kind of a log that a job's owner has named
MOST_ROTATED = 32
ROTATED = r"\.(?:old|\d{8}T\d{6})"
_ROTATED_BY_OTHERS = r"\.\d{1,3}|-\d{8}"  # logrotate; after `StarterLog` a number is a cluster instead
_MARK = 128

Signature = Tuple[int, int, int]  # inode, size, time of the last write in ns


def signature(status: os.stat_result) -> Signature:
    return status.st_ino, status.st_size, status.st_mtime_ns


def look(path: str, account: Optional[UserAccount]) -> Optional[Signature]:
    """Returns the file's signature, or None if it is not there. It only tells when to open the file as that user."""
    try:
        try:
            return signature(os.stat(path))
        except PermissionError:
            if not must_switch(account):
                raise
            inode, size, written = run_as(account, lambda: signature(os.stat(path)))  # NFS may squash root
            return inode, size, written
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_after(path: str, account: Optional[UserAccount]) -> List[str]:
    """Returns the suffixes of the files whose names begin like this one's. Other files there hold claim ids."""
    folder, base = os.path.split(path)
    start = comparable_path(base)

    def suffixes() -> List[str]:
        return [name[len(base) :] for name in os.listdir(folder) if comparable_path(name).startswith(start)]

    return run_as(account, suffixes)


class Log(NamedTuple):
    name: str  # unique on its machine
    kind: str
    path: str
    account: Optional[UserAccount] = None  # as whom it is opened
    time_format: str = ""
    master: Optional[int] = None
    schedd: Optional[str] = None  # for a SchedLog, the name of its schedd

    def look(self) -> Optional[Signature]:
        return look(self.path, self.account)

    def open(self) -> Optional["OpenLogFile"]:
        """Returns the current file, or None if it is not there."""
        if not self.look():
            return None
        try:
            return OpenLogFile(open_as(self.account, self.path))
        except FileNotFoundError:
            return None

    def open_all(self) -> List["OpenLogFile"]:
        """Returns its rotated files, oldest first, then the current one. The caller closes them."""
        current = self.open()
        inodes = {current.inode if current else None}
        rotated: List[OpenLogFile] = []
        for suffix in self._rotated_suffixes():
            with contextlib.suppress(OSError, Refusal):
                file = OpenLogFile(open_as(self.account, self.path + suffix))
                file.rotated = True
                if file.inode in inodes:
                    file.close()  # renamed while we looked
                else:
                    inodes.add(file.inode)
                    rotated.append(file)
        files = sorted(rotated, key=lambda file: file.modified)
        if current:
            files.append(current)
        return files

    def _rotated_suffixes(self) -> List[str]:
        if self.kind == OWN:
            return [".old"]  # its folder may be huge, and `job.log.1` is another job's
        rotated = re.compile(ROTATED if self.kind == "STARTER" else ROTATED + "|" + _ROTATED_BY_OTHERS)
        try:
            return sorted(filter(rotated.fullmatch, names_after(self.path, self.account)))[-MOST_ROTATED:]
        except OSError:
            return [".old"]


class OpenLogFile:
    """One open file of a log."""

    def __init__(self, descriptor: int) -> None:
        self.stream: IO[bytes] = os.fdopen(descriptor, "rb", buffering=0)
        self.inode = os.fstat(descriptor).st_ino
        self.read_at = reader(self.stream)
        self.rotated = False

    def close(self) -> None:
        self.stream.close()

    @property
    def size(self) -> int:
        return os.fstat(self.stream.fileno()).st_size

    @property
    def modified(self) -> float:
        return os.fstat(self.stream.fileno()).st_mtime

    @property
    def is_deleted(self) -> bool:
        return os.fstat(self.stream.fileno()).st_nlink == 0

    def identity(self) -> str:
        """Returns its inode, which outlasts a rename, and a checksum of its first line, which a truncation changes."""
        return "{:x}.{:x}".format(self.inode, zlib.crc32(self.read_at(0, _MARK).partition(b"\n")[0]))

    def begins_like(self, identity: str) -> bool:
        return self.identity().partition(".")[2] == without_rewrites(identity).partition(".")[2]

    def mark(self, offset: int, known: bytes = b"") -> int:
        """Returns a checksum of what comes just before the offset, to notice that the file has been written anew.

        `known` is what was read up to there: the file may have changed since.
        """
        count = min(offset, _MARK)
        return zlib.crc32(self.read_at(offset - count, max(0, count - len(known))) + known[-_MARK:])

    def line_at(self, offset: int, limit: int) -> Optional[int]:
        """Returns the number of the line that begins there, or None if that means reading more than `limit` bytes."""
        if offset > limit:
            return None
        step = 1 << 18
        return 1 + sum(self.read_at(at, min(step, offset - at)).count(b"\n") for at in range(0, offset, step))


def without_rewrites(identity: Optional[str]) -> str:
    """Returns the identity without the `+N` that a follower adds each time that the file is written anew."""
    return (identity or "").partition("+")[0]


def find(files: List[OpenLogFile], identity: str) -> List[OpenLogFile]:
    """Returns the files that may have that identity: first the file itself, then any copy of it."""
    alike = [file for file in files if file.size and file.begins_like(identity)]
    return sorted(alike, key=lambda file: file.identity() != without_rewrites(identity))


def close_all(files: List[OpenLogFile]) -> None:
    for file in files:
        file.close()
