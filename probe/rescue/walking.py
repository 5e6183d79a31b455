"""Walks a sandbox that its job may be changing, without being led out of it.

Every name is opened relative to its folder's descriptor, with O_PATH and O_NOFOLLOW, which reads
nothing and wakes no device. Only what then proves to be a file or a folder is opened for reading,
through that same descriptor, so a name swapped in between changes nothing.
"""

import contextlib
import errno
import os
import stat
from typing import Callable, ContextManager, FrozenSet, Generator, List, NamedTuple, Optional, Set

from ..base.linux import O_PATH
from ..machine.credentials import credentials_named_by, is_htcondors_credential

AsOwner = Callable[[], ContextManager[object]]

MAX_DEPTH = 128
MAX_ENTRIES = 2000000
# A job may rename a file after we have listed its folder.
LISTINGS = 3
# Names opened at a time: taking on the owner's rights costs more than opening a file.
BATCH = 64

FILE, LINK, ENTER, LEAVE, LEFT_OUT = "file", "link", "enter", "leave", "left out"
# Why an entry is left out. Manifests store these words, so they are part of that format.
CREDENTIAL = "a credential"
SPECIAL = "a FIFO, socket or device"
LINK_TO = "a link to "
JOB_AD = ".job.ad"
_NONE: FrozenSet[str] = frozenset()


class TooLarge(Exception):
    pass


class WalkEntry(NamedTuple):
    kind: str
    path: str  # from the sandbox's top
    status: Optional[os.stat_result] = None
    fd: int = -1  # a file's descriptor, which stays open until the next entry
    text: str = ""  # a link's target, or why the entry is left out


def _by_descriptor(fd: int) -> str:
    return "/proc/self/fd/{}".format(fd)


def _stays_inside(target: str) -> bool:
    """True of links that only lead downwards, however they are chained."""
    return not target.startswith("/") and ".." not in target.split("/")


class Walk:
    """One walk through a sandbox or a rescue.

    Without `reading`, files are only looked at, and their entries have no descriptor. With `keeps_all`, nothing is left
    out as a credential: a rescue holds none.
    """

    def __init__(
        self, top: int, as_owner: AsOwner, account: str = "", reading: bool = True, keeps_all: bool = False
    ) -> None:
        self._keeps_all = keeps_all
        self._top = top
        self._as_owner = as_owner
        self._account = account
        self._reading = reading
        self._device = os.fstat(top).st_dev
        self._count = 0

    def entries(self) -> Generator[WalkEntry, None, None]:
        """Yields every entry. Raises TooLarge, or OSError if the top cannot be read or the disk fails."""
        yield from self._folder(self._top, "", 0)

    def _named_credentials(self, folder: int) -> FrozenSet[str]:
        """Returns the credentials that the job ad in this folder names.

        A folder with a job ad is a sandbox: the top, or that of a glidein's job further down.
        """
        with contextlib.ExitStack() as opened, contextlib.suppress(OSError), self._as_owner():
            entry = self._open(folder, JOB_AD, JOB_AD, opened)
            if entry.kind == FILE:
                return credentials_named_by(os.read(entry.fd, 1 << 20), self._account)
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
        return names

    def _folder(self, folder: int, prefix: str, depth: int) -> Generator[WalkEntry, None, None]:
        seen: Set[str] = set()
        for _ in range(LISTINGS):
            waiting = sorted(self._list(folder, seen), reverse=True)
            if not waiting:
                return
            credentials = self._named_credentials(folder) if JOB_AD in seen else _NONE
            while waiting:
                with contextlib.ExitStack() as opened:
                    for entry in self._open_some(folder, prefix, waiting, credentials, opened):
                        if entry.kind == ENTER:
                            yield from self._subfolder(entry, depth + 1)
                        else:
                            yield entry

    def _subfolder(self, entry: WalkEntry, depth: int) -> Generator[WalkEntry, None, None]:
        if depth > MAX_DEPTH:
            raise TooLarge("its folders are nested more than {} deep".format(MAX_DEPTH))
        yield entry
        try:
            yield from self._folder(entry.fd, entry.path + "/", depth)
        except (FileNotFoundError, PermissionError):
            yield WalkEntry(LEFT_OUT, entry.path + "/", text="it was removed or locked meanwhile")
        yield entry._replace(kind=LEAVE)

    def _open_some(
        self, folder: int, prefix: str, waiting: List[str], credentials: FrozenSet[str], opened: contextlib.ExitStack
    ) -> List[WalkEntry]:
        """Takes names from the end of `waiting`. A folder comes alone, so that few descriptors stay open above it."""
        entries: List[WalkEntry] = []
        with self._as_owner():
            while waiting and len(entries) < BATCH:
                name = waiting.pop()
                if self._is_credential(name, credentials):
                    entry = WalkEntry(LEFT_OUT, prefix + name, text=CREDENTIAL)
                else:
                    entry = self._entry(folder, name, prefix + name, opened)
                if entry.kind == ENTER and entries:
                    waiting.append(name)
                    break
                entries.append(entry)
                if entry.kind == ENTER:
                    break
        return entries

    def _is_credential(self, name: str, named_by_job: FrozenSet[str]) -> bool:
        if self._keeps_all:
            return False
        return name in named_by_job or is_htcondors_credential(name)

    def _entry(self, folder: int, name: str, path: str, opened: contextlib.ExitStack) -> WalkEntry:
        try:
            if not self._reading:
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                if stat.S_ISREG(status.st_mode):
                    return WalkEntry(FILE, path, status)
            return self._open(folder, name, path, opened)
        except OSError as error:
            if error.errno == errno.ENOENT:
                return WalkEntry(LEFT_OUT, path, text="it vanished meanwhile")
            if error.errno in (errno.EACCES, errno.EPERM):
                return WalkEntry(LEFT_OUT, path, text="its owner may not read it")
            raise

    def _open(self, folder: int, name: str, path: str, opened: contextlib.ExitStack) -> WalkEntry:
        handle = os.open(name, O_PATH | os.O_NOFOLLOW | os.O_CLOEXEC, dir_fd=folder)
        try:
            status = os.fstat(handle)
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink("", dir_fd=handle)
                if _stays_inside(target):
                    return WalkEntry(LINK, path, status, text=target)
                return WalkEntry(LEFT_OUT, path, text=LINK_TO + target)
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder and status.st_dev != self._device:
                return WalkEntry(LEFT_OUT, path, text="another file system is mounted there")
            if not is_folder and not stat.S_ISREG(status.st_mode):
                return WalkEntry(LEFT_OUT, path, text=SPECIAL)
            # O_NONBLOCK: a lease that the job holds on the file must not keep us waiting.
            fd = os.open(_by_descriptor(handle), os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC)
        finally:
            os.close(handle)
        opened.callback(os.close, fd)
        return WalkEntry(ENTER if is_folder else FILE, path, status, fd)
