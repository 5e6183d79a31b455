"""Writes delivered files. All of it runs in a process of the job's owner, and none of it replaces a file's content."""

import contextlib
import errno
import itertools
import os
import stat
from typing import TYPE_CHECKING, Dict, List, Sequence, Tuple

from ..base.owner import open_regular
from ..base.refusal import Refusal
from .listing import checksum
from .outputs import STDERR, STDOUT, Output

if TYPE_CHECKING:
    from ...sources.remote.rescues import Piece

WRITTEN, THERE_ALREADY, RENAMED = "written", "there already", "renamed"
Arrival = Tuple[int, str, str]  # a file's number, one of those, and its path

LONGEST_STEM = 200  # bytes of a name, which leaves room for a suffix


def can_write_in(folder: str) -> bool:
    """Or can make it."""
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def is_taken(output: Output) -> bool:
    return os.path.lexists(output.path) and not _is_placeholder(output)


def _is_placeholder(output: Output) -> bool:
    """condor_submit may have made the job's `output` and `error`, empty."""
    if output.item.path not in (STDOUT, STDERR):
        return False
    try:
        status = os.lstat(output.path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0 and status.st_uid == os.geteuid()


class Receiver:
    """Keeps nothing between calls, since each is made in a new process."""

    def __init__(self, outputs: Sequence[Output], job: str) -> None:
        self._outputs: Dict[int, Output] = {each.number: each for each in outputs}
        self._job = job
        self._stamp = os.urandom(6).hex()

    def _partial(self, output: Output) -> str:
        return os.path.join(os.path.dirname(output.path), f".condortop-{self._stamp}-{output.number}.partial")

    def write(self, pieces: "Sequence[Piece]") -> List[Arrival]:
        arrivals: List[Arrival] = []
        for number, of_one_file in itertools.groupby(pieces, lambda piece: piece["file"]):
            output = self._outputs[number]
            try:
                arrivals += self._write_file(output, list(of_one_file))
            except OSError as error:
                raise Refusal(f"{output.path} could not be written: {error.strerror}") from None
        for folder in {os.path.dirname(path) for _, _, path in arrivals}:
            _sync_folder(folder)
        return arrivals

    def _write_file(self, output: Output, pieces: "List[Piece]") -> List[Arrival]:
        partial = self._partial(output)
        os.makedirs(os.path.dirname(partial), exist_ok=True)
        with open(os.open(partial, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as file:
            for piece in pieces:
                file.seek(piece["offset"])
                file.write(bytes.fromhex(piece["data"]))
            expected = pieces[-1]["checksum"]
            if expected is None:
                return []
            file.truncate(output.item.size)
            os.fchmod(file.fileno(), output.item.mode & 0o775)
            os.utime(file.fileno(), ns=(output.item.modified, output.item.modified))
            os.fsync(file.fileno())
            if checksum(file.fileno()) != expected:
                raise Refusal(f"{output.path} arrived damaged: its checksum differs from that in the rescue")
        return [self._give_name(output, partial, expected)]

    def _give_name(self, output: Output, partial: str, expected: str) -> Arrival:
        folder, name = os.path.split(output.path)
        aside = os.path.join(folder, f"{os.fsdecode(os.fsencode(name)[:LONGEST_STEM])}.rescued-{self._job}")
        for path in [output.path, aside, *(f"{aside}-{number}" for number in range(2, 100))]:
            if _holds(path, output.item.size, expected):
                os.unlink(partial)
                return output.number, THERE_ALREADY, path
            if (path == output.path and _is_placeholder(output)) or _reserve(path):
                os.rename(partial, path)
                return output.number, WRITTEN if path == output.path else RENAMED, path
        raise Refusal(f"No name is free beside {output.path}")

    def remove_partial(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            with contextlib.suppress(OSError):
                os.unlink(self._partial(self._outputs[number]))


def make_folders(folders: Sequence[Output]) -> None:
    for each in folders:
        with contextlib.suppress(FileExistsError):
            os.makedirs(each.path)


def _holds(path: str, size: int, expected: str) -> bool:
    try:
        fd = open_regular(path, follow=False)
    except (OSError, Refusal):
        return False
    try:
        return os.fstat(fd).st_size == size and checksum(fd) == expected
    finally:
        os.close(fd)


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
