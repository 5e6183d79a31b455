"""Writes delivered files. All of it runs in a process of the job's owner, and none of it destroys a file's content."""

import contextlib
import ctypes
import errno
import functools
import hashlib
import itertools
import os
import re
import stat
import time
from typing import TYPE_CHECKING, Generator, Iterable, Iterator, List, Optional, Sequence, Tuple

from ..base.owner import open_regular
from ..base.refusal import Refusal
from ..base.text import listed
from .listing import checksum, holds
from .outputs import STDERR, STDOUT, Output
from .syncing import SpreadSyncer

if TYPE_CHECKING:
    from ...sources.remote.rescues import Piece

WRITTEN, BESIDE, REPLACED = "written", "beside", "replaced"
# A file that has arrived: its place among those to write; WRITTEN, BESIDE or REPLACED; and its path.
# For REPLACED, the path is the new one of the file that it replaced.
Arrival = Tuple[int, str, str]

LONGEST_STEM = 200  # bytes of a name, which leaves room for a suffix
ABANDONED = 86400  # seconds after which another delivery's partial file is taken for a leftover
MOST_NAMED = 3  # in one sentence
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_PARTIAL = re.compile(r"\.condortop-([0-9a-f]{12})-\d+\.partial\Z")


def can_write_in(folder: str) -> bool:
    """True if the folder can be written in, or can be made."""
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def is_taken(output: Output) -> bool:
    return os.path.lexists(output.path) and not _is_placeholder(output)


def is_replaceable(output: Output) -> bool:
    """False if a folder, a device or the like has the output's name."""
    return os.path.isfile(output.path) or not os.path.exists(output.path)


def _is_placeholder(output: Output) -> bool:
    """True if the file there is the empty `output` or `error` that condor_submit made."""
    if output.item.path not in (STDOUT, STDERR):
        return False
    try:
        status = os.lstat(output.path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0 and status.st_uid == os.geteuid()


def _names_beside(path: str, suffix: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    first = os.path.join(folder, f"{os.fsdecode(os.fsencode(name)[:LONGEST_STEM])}.{suffix}")
    return itertools.chain([first], (f"{first}-{number}" for number in range(2, 100)))


class Receiver:
    """Writes a delivery's files. It keeps nothing between calls, since each is made in a new process.

    With `takes_names`, the job's files get their own names whatever is there, and what was there is kept beside them.
    Otherwise it is the job's files that go beside. With `appends`, a stream's unsent end is added to the stream's file.
    """

    def __init__(self, job: str, rescue: str, takes_names: bool, appends: bool) -> None:
        self._job = job
        self._takes_names = takes_names
        self._appends = appends
        # The same for each delivery of a rescue, so that one finds what the last has left.
        self._stamp = hashlib.sha256(os.fsencode(rescue)).hexdigest()[:12]

    def has_arrived(self, output: Output) -> bool:
        if output.item.stream:
            if self._ends_with(output):
                return True
            if self._appends:
                return False
        elif holds(output.path, output.item):
            return True
        if self._takes_names:
            return False
        beside = itertools.takewhile(os.path.lexists, _names_beside(output.path, f"rescued-{self._job}"))
        return any(holds(path, output.item) for path in beside)

    def _ends_with(self, tail: Output) -> bool:
        """True if the tail has been added to the stream's file already.

        A stream that repeats itself may end like its tail by chance, but then it was last written before the rescue.
        """
        try:
            with open(open_regular(tail.path), "rb") as file:
                status = os.fstat(file.fileno())
                if status.st_size < tail.item.size or status.st_mtime_ns // 10**9 < tail.item.modified // 10**9:
                    return False
                return checksum(file.fileno(), status.st_size - tail.item.size) == tail.item.checksum
        except (OSError, Refusal):
            return False

    def leftovers(self, outputs: Iterable[Output]) -> List[str]:
        """The partial files that deliveries which were cut short have left beside these."""
        found: List[str] = []
        for folder in {os.path.dirname(self._target(each)) for each in outputs}:
            with contextlib.suppress(OSError):
                for partial in filter(None, map(_PARTIAL.match, os.listdir(folder))):
                    path = os.path.join(folder, partial.group())
                    if partial.group(1) == self._stamp or time.time() - os.lstat(path).st_ctime > ABANDONED:
                        found.append(path)
        return found

    def clear_leftovers(self, outputs: Iterable[Output]) -> None:
        for path in self.leftovers(outputs):
            with contextlib.suppress(OSError):
                os.unlink(path)

    def _target(self, output: Output) -> str:
        """Returns the path to write to. Like HTCondor, it writes through a link that has the file's name."""
        if self._takes_names and os.path.islink(output.path):
            return os.path.realpath(output.path)
        return output.path

    def write(self, outputs: Sequence[Output], pieces: "Sequence[Piece]") -> List[Arrival]:
        """Writes one batch. No file gets its name before it is on the disk, nor is returned before its name is."""
        whole: List[Tuple[int, Output, str]] = []
        with contextlib.closing(SpreadSyncer()) as syncer:
            for place, of_one_file in itertools.groupby(pieces, lambda piece: piece["file"]):
                output = outputs[place]._replace(path=self._target(outputs[place]))
                partial = os.path.join(os.path.dirname(output.path), f".condortop-{self._stamp}-{place}.partial")
                with _writing(output.path):
                    if _write_partial(partial, output, list(of_one_file), syncer):
                        whole.append((place, output, partial))
            folders = sorted({os.path.dirname(partial) for _, _, partial in whole})
            with _writing(f"The files for {listed(folders, MOST_NAMED)}"):
                syncer.finish()
        arrivals: List[Arrival] = []
        for place, output, partial in whole:
            with _writing(output.path):
                arrivals.append((place, *self._put_in_place(output, partial)))
        for folder in folders:
            _sync_folder(folder)
        return arrivals

    def _put_in_place(self, output: Output, partial: str) -> Tuple[str, str]:
        if output.item.stream and self._appends:
            _append(partial, output)
            return WRITTEN, output.path
        if not output.item.stream and _take_own_name(partial, output):
            return WRITTEN, output.path
        if self._takes_names:
            kept = _free_name(output.path, f"replaced-{self._job}")
            os.rename(output.path, kept)
            os.rename(partial, output.path)
            return REPLACED, kept
        beside = _free_name(output.path, f"rescued-{self._job}")
        os.rename(partial, beside)
        return BESIDE, beside


@contextlib.contextmanager
def _writing(what: str) -> Generator[None, None, None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{what} could not be written: {error.strerror}") from None


def _open_partial(partial: str) -> int:
    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
    try:
        return os.open(partial, flags, 0o600)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(partial), exist_ok=True)
        return os.open(partial, flags, 0o600)


def _write_partial(partial: str, output: Output, pieces: "List[Piece]", syncer: SpreadSyncer) -> bool:
    """Adds the pieces to the partial file. True once that is whole, verified and handed to the syncer."""
    fd = _open_partial(partial)
    try:
        before = os.fstat(fd)
        of_its_disk = syncer.for_file(fd, before.st_dev)
        for piece in pieces:
            _write_at(fd, bytes.fromhex(piece["data"]), piece["offset"])
        if not pieces[-1]["is_last"]:
            return False
        if os.fstat(fd).st_size != output.item.size:  # it ends in a hole
            os.ftruncate(fd, output.item.size)
        os.fchmod(fd, output.item.mode & 0o775)
        os.utime(fd, ns=(output.item.modified, output.item.modified))
        if before.st_size:  # the syncer would not learn that an earlier batch's write has failed
            os.fsync(fd)
        else:
            of_its_disk.written(fd)
        if checksum(fd) != output.item.checksum:
            raise Refusal(f"{output.path} arrived damaged: its checksum differs from that in the rescue")
    finally:
        os.close(fd)
    return True


def _write_at(fd: int, data: bytes, offset: int) -> None:
    while data:
        count = os.pwrite(fd, data, offset)
        data, offset = data[count:], offset + count


def _append(partial: str, tail: Output) -> None:
    with open(partial, "rb") as source, open(tail.path, "ab", buffering=0) as stream:
        before = os.fstat(stream.fileno()).st_size
        try:
            if stream.write(source.read()) != tail.item.size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if os.fstat(stream.fileno()).st_mtime_ns < tail.item.modified:  # the node's clock is ahead
                os.utime(stream.fileno(), ns=(tail.item.modified, tail.item.modified))
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(before)
            raise
    os.unlink(partial)


def make_folders(folders: Sequence[Output]) -> None:
    for each in folders:
        with contextlib.suppress(FileExistsError):
            os.makedirs(each.path)


def _take_own_name(partial: str, output: Output) -> bool:
    """Gives the file the output's name, if that is free or only a placeholder has it."""
    if _rename_without_replacing(partial, output.path):
        return True
    if not _is_placeholder(output) and not _reserve(output.path):
        return False
    os.rename(partial, output.path)
    return True


def _rename_without_replacing(old: str, new: str) -> bool:
    """Saves making a file only to reserve the name. False if the name is taken, or this system has no such call."""
    if not hasattr(_libc(), "renameat2"):  # glibc has it from 2.28
        return False
    return _libc().renameat2(_AT_FDCWD, os.fsencode(old), _AT_FDCWD, os.fsencode(new), _RENAME_NOREPLACE) == 0


@functools.lru_cache(maxsize=1)
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _free_name(path: str, suffix: str) -> str:
    name: Optional[str] = next(filter(_reserve, _names_beside(path, suffix)), None)
    if name is None:
        raise Refusal(f"No name is free beside {path}")
    return name


def _reserve(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def _sync_folder(path: str) -> None:
    try:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except PermissionError:  # a folder may be writable and not readable
        return
    try:
        os.fsync(fd)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems have no such thing
            raise
    finally:
        os.close(fd)
