"""Walks a sandbox that its job may be changing, without being led out of it.

Every name is opened relative to its folder's descriptor, with O_PATH and O_NOFOLLOW, which reads
nothing and wakes no device. Only what then proves to be a file or a folder is opened for reading,
through that same descriptor, so a name swapped in between changes nothing.
"""

import contextlib
import errno
import os
import re
import stat
from typing import Callable, ContextManager, FrozenSet, Generator, List, NamedTuple, Optional, Set

from ..machine.credentials import is_credential

AsOwner = Callable[[], ContextManager[object]]

MAX_DEPTH = 128
MAX_ENTRIES = 2000000
# A job may rename a file after we have listed its folder.
LISTINGS = 3

FILE, LINK, ENTER, LEAVE, LEFT_OUT = "file", "link", "enter", "leave", "left out"

_NAMED_CREDENTIAL = re.compile(rb'^(?:x509userproxy|scitokensfile)\s*=\s*"(.*)"', re.IGNORECASE | re.MULTILINE)


class TooLarge(Exception):
    pass


class Entry(NamedTuple):
    kind: str
    path: str  # from the sandbox's top
    status: Optional[os.stat_result] = None
    fd: int = -1  # of a file, open until the next entry
    text: str = ""  # a link's target, or why the entry is left out


def _by_descriptor(fd: int) -> str:
    return "/proc/self/fd/{}".format(fd)


def _stays_inside(target: str) -> bool:
    """True of links that only lead downwards, however they are chained."""
    return not target.startswith("/") and ".." not in target.split("/")


class Walk:
    def __init__(self, top: int, as_owner: AsOwner, owner_name: str = "") -> None:
        self._top = top
        self._as_owner = as_owner
        self._device = os.fstat(top).st_dev
        self._count = 0
        self._credentials = self._named_credentials() | {owner_name + ".cc"}

    def entries(self) -> Generator[Entry, None, None]:
        """Raises OSError where the top cannot be read or the disk fails, and TooLarge."""
        yield from self._folder(self._top, "", 0)

    def _named_credentials(self) -> FrozenSet[str]:
        with contextlib.ExitStack() as opened, contextlib.suppress(OSError), self._as_owner():
            entry = self._open(self._top, ".job.ad", ".job.ad", opened)
            if entry.kind == FILE:
                paths = _NAMED_CREDENTIAL.findall(os.read(entry.fd, 1 << 20))
                return frozenset(os.path.basename(os.fsdecode(path)) for path in paths)
        return frozenset()

    def _list(self, folder: int, seen: Set[str]) -> List[str]:
        names: List[str] = []
        with self._as_owner(), os.scandir(_by_descriptor(folder)) as listing:
            for each in listing:
                if each.name not in seen:
                    names.append(each.name)
                    self._count += 1
                    if self._count > MAX_ENTRIES:
                        raise TooLarge("it holds more than {:,} files".format(MAX_ENTRIES))
        seen.update(names)
        return sorted(names)

    def _folder(self, folder: int, prefix: str, depth: int) -> Generator[Entry, None, None]:
        seen: Set[str] = set()
        for _ in range(LISTINGS):
            names = self._list(folder, seen)
            if not names:
                return
            for name in names:
                if is_credential(name) or (depth == 0 and name in self._credentials):
                    yield Entry(LEFT_OUT, prefix + name, text="a credential")
                else:
                    yield from self._entry(folder, name, prefix + name, depth)

    def _entry(self, folder: int, name: str, path: str, depth: int) -> Generator[Entry, None, None]:
        with contextlib.ExitStack() as opened:
            try:
                with self._as_owner():
                    entry = self._open(folder, name, path, opened)
            except OSError as error:
                if error.errno == errno.ENOENT:
                    entry = Entry(LEFT_OUT, path, text="it vanished meanwhile")
                elif error.errno in (errno.EACCES, errno.EPERM):
                    entry = Entry(LEFT_OUT, path, text="its owner may not read it")
                else:
                    raise
            if entry.kind == ENTER and depth >= MAX_DEPTH:
                raise TooLarge("its folders are nested more than {} deep".format(MAX_DEPTH))
            yield entry
            if entry.kind == ENTER:
                try:
                    yield from self._folder(entry.fd, path + "/", depth + 1)
                except (FileNotFoundError, PermissionError):
                    yield Entry(LEFT_OUT, path + "/", text="it was removed or locked meanwhile")
                yield entry._replace(kind=LEAVE)

    def _open(self, folder: int, name: str, path: str, opened: contextlib.ExitStack) -> Entry:
        handle = os.open(name, os.O_PATH | os.O_NOFOLLOW | os.O_CLOEXEC, dir_fd=folder)
        opened.callback(os.close, handle)
        status = os.fstat(handle)
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink("", dir_fd=handle)
            if _stays_inside(target):
                return Entry(LINK, path, status, text=target)
            return Entry(LEFT_OUT, path, text="a link to " + target)
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder and status.st_dev != self._device:
            return Entry(LEFT_OUT, path, text="another file system is mounted there")
        if not is_folder and not stat.S_ISREG(status.st_mode):
            return Entry(LEFT_OUT, path, text="a FIFO, socket or device")
        # O_NONBLOCK: a lease that the job holds on the file must not keep us waiting.
        fd = os.open(_by_descriptor(handle), os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC)
        opened.callback(os.close, fd)
        return Entry(ENTER if is_folder else FILE, path, status, fd)
