"""Writes what a walk yields into a folder that nobody else can reach."""

import contextlib
import errno
import os
import stat
from typing import Callable, Dict, Iterable, List, Tuple

from ..base.linux import SEEK_DATA, SEEK_HOLE
from ..machine.credentials import looks_like_credential
from .syncing import Syncer
from .walking import ENTER, FILE, LEAVE, LINK, WalkEntry

CHUNK = 1 << 20
# How often a file is copied that is written to meanwhile.
ATTEMPTS = 2

FOLDER_FLAGS = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


def _version(status: os.stat_result) -> Tuple[int, int, int, int]:
    return (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


def stretches(fd: int, size: int, position: int = 0) -> Iterable[Tuple[int, int]]:
    """Yields the start and the end of each part of a file that is not a hole."""
    while position < size:
        try:
            start = os.lseek(fd, position, SEEK_DATA)
            end = os.lseek(fd, start, SEEK_HOLE)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            if error.errno != errno.EINVAL:
                raise
            start, end = position, size
        yield start, min(end, size)
        position = max(end, position + 1)


class SandboxCopy:
    """One copy of a sandbox. `advance` is called with each piece's size before it is written, and may raise to stop."""

    def __init__(self, top: int, advance: Callable[[int], None], account: str = "") -> None:
        self._folders = [top]
        self._syncer = Syncer(top)
        self._kerberos_cache = account + ".cc"
        self._advance = advance
        self._linked: Dict[Tuple[int, int, int, int], str] = {}
        self.files = 0
        self.size = 0
        self.left_out: List[Tuple[str, str]] = []
        self.changing: List[str] = []
        self.suspected: List[str] = []  # kept, though their names suggest credentials
        self.last_changes: Dict[str, float] = {}  # the ctime of each file at the top, by name
        self.owners_kept = True

    def take(self, entries: Iterable[WalkEntry], top_status: os.stat_result) -> None:
        try:
            for entry in entries:
                if entry.status is None or entry.kind != FILE or entry.status.st_blocks == 0:
                    self._advance(0)  # for a file with content, _contents calls it
                self._one(entry)
            self._finish(self._folders[0], top_status)
            self._syncer.finish()
        finally:
            self._syncer.close()
            for fd in self._folders[1:]:
                os.close(fd)

    def add(self, name: str, content: bytes) -> None:
        """Writes a file that the sandbox does not hold. It must come before `take`."""
        self._advance(len(content))
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=self._folders[0]), "wb") as file:
            file.write(content)
            file.flush()
            self._syncer.written(file.fileno())
        self.files += 1
        self.size += len(content)

    def _one(self, entry: WalkEntry) -> None:
        folder, name, status = self._folders[-1], entry.path.rpartition("/")[2], entry.status
        if status is None:
            self.left_out.append((entry.path, entry.text))
        elif entry.kind == ENTER:
            os.mkdir(name, 0o700, dir_fd=folder)
            self._folders.append(os.open(name, FOLDER_FLAGS, dir_fd=folder))
        elif entry.kind == LEAVE:
            self._finish(folder, status)
            os.close(self._folders.pop())
        elif entry.kind == LINK:
            os.symlink(entry.text, name, dir_fd=folder)
            with contextlib.suppress(PermissionError):
                os.chown(name, status.st_uid, status.st_gid, dir_fd=folder, follow_symlinks=False)
            os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns), dir_fd=folder, follow_symlinks=False)
        elif entry.kind == FILE:
            if not self._link(status, name, folder):
                self._file(entry, status, name, folder)
            self.files += 1
            if "/" not in entry.path:
                self.last_changes[name] = status.st_ctime
            if looks_like_credential(name) or entry.path == self._kerberos_cache:
                self.suspected.append(entry.path)

    def _link(self, status: os.stat_result, name: str, folder: int) -> bool:
        """Makes a hard link if the file has been copied under another name, so that it takes room once. True if so."""
        if status.st_nlink <= 1:
            return False
        first = self._linked.get(_version(status))
        if first is None:
            return False
        try:
            os.link(first, name, src_dir_fd=self._folders[0], dst_dir_fd=folder, follow_symlinks=False)
        except OSError:
            return False
        return True

    def _file(self, entry: WalkEntry, status: os.stat_result, name: str, folder: int) -> None:
        out = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, 0o600, dir_fd=folder)
        try:
            size = 0
            for attempt in range(ATTEMPTS):
                if attempt:
                    os.ftruncate(out, 0)
                size = self._contents(entry.fd, out, status)
                copied, status = status, os.fstat(entry.fd)
                if (copied.st_size, copied.st_mtime_ns) == (status.st_size, status.st_mtime_ns):
                    break
            else:
                self.changing.append(entry.path)
            self.size += size
            self._finish(out, status)
        finally:
            os.close(out)
        if status.st_nlink > 1:
            self._linked[_version(status)] = entry.path

    def _contents(self, source: int, out: int, status: os.stat_result) -> int:
        """Returns the size of the copy."""
        size, position = status.st_size, 0
        has_holes = status.st_blocks * 512 < size
        parts = stretches(source, size) if has_holes else [(0, size)]
        for position, end in parts:
            while position < end:
                piece = os.pread(source, min(CHUNK, end - position), position)
                if not piece:
                    return position
                self._advance(len(piece))
                position += os.pwrite(out, piece, position)
        if position < size:
            os.ftruncate(out, size)
        return size

    def _finish(self, fd: int, status: os.stat_result) -> None:
        try:
            os.fchown(fd, status.st_uid, status.st_gid)
        except PermissionError:
            if os.geteuid() == 0:  # only root is expected to keep the owners
                self.owners_kept = False
        os.fchmod(fd, stat.S_IMODE(status.st_mode) & ~(stat.S_ISUID | stat.S_ISGID))
        os.utime(fd, ns=(status.st_atime_ns, status.st_mtime_ns))
        self._syncer.written(fd)
