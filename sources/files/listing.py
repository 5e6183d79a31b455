"""Lists the files in what was given to `--logs`, without opening any."""

import os
import stat
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import NamedTuple

from ...model.problem import Problem
from ..parsing.kinds import kind_of_name
from .content import Content, DiskFile
from .names import Name, Text, is_passed_over, is_private

STDIN = "-"


class Stream(NamedTuple):
    """Standard input, or a pipe such as <(ssh host cat StartLog)."""

    path: str


class UnreadableFile(NamedTuple):
    what: str
    why: str
    blocking: bool = True


Entry = Text | Stream | UnreadableFile


class Listing:
    """The files under the given paths. Each folder is walked once, lazily; a missing path raises Problem."""

    def __init__(self, paths: Sequence[str]) -> None:
        seen: set[tuple[int, int]] = set()
        self.paths = paths
        self.entries = {path: _entries(path, seen) for path in paths}

    def first_files(self, count: int) -> list[Text]:
        """Returns the first files without taking them out of `entries`."""
        return list(islice(self._files(), count))

    def _files(self) -> Iterator[Text]:
        for path in self.entries:
            self.entries[path], ahead = tee(self.entries[path])
            yield from (entry for entry in ahead if isinstance(entry, Text))


def _entries(path: str, seen: set[tuple[int, int]]) -> Iterator[Entry]:
    if path == STDIN:
        yield Stream(path)
        return
    if is_private(os.path.basename(os.path.realpath(path))):
        yield UnreadableFile(path, "it holds a claim id, so it is never read", blocking=False)
        return
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise unreadable_path(path, error) from error
    if stat.S_ISDIR(mode):
        names = _walk(path)
    elif stat.S_ISREG(mode):
        names = [Name(path, (), os.path.basename(path))]
    else:
        yield Stream(path)
        return
    for name in names:
        if isinstance(name, UnreadableFile):
            yield name
        elif entry := _file(name, path, seen):
            yield entry


def unreadable_path(path: str, error: OSError) -> Problem:
    return Problem(f"Cannot read {path}: {error.strerror or error}")


def _file(name: Name, given: str, seen: set[tuple[int, int]]) -> Text | UnreadableFile | None:
    """The entry for a file, or None if it is not a regular file or has been listed under another name."""
    try:
        status = os.stat(name.shown)
    except OSError as error:
        return UnreadableFile(name.shown, error.strerror or str(error), blocking=kind_of_name(name.base) is not None)
    if not stat.S_ISREG(status.st_mode) or (status.st_dev, status.st_ino) in seen:
        return None
    seen.add((status.st_dev, status.st_ino))
    is_surely_wanted = name.shown == given or kind_of_name(name.base) is not None
    if not is_surely_wanted and not os.access(name.shown, os.R_OK):
        return UnreadableFile(name.shown, "Permission denied", blocking=False)
    return Text(name, status.st_mtime, Content(DiskFile(name.shown, status.st_ino), 0, status.st_size))


def _walk(top: str) -> Iterator[Name | UnreadableFile]:
    failures: list[UnreadableFile] = []

    def fail(error: OSError) -> None:
        failures.append(UnreadableFile(str(error.filename), error.strerror or str(error)))

    for folder, folders, files in os.walk(top, onerror=fail):
        yield from failures
        failures.clear()
        folders[:] = sorted(each for each in folders if not is_passed_over([each]))
        below = tuple(part for part in os.path.relpath(folder, top).split(os.sep) if part != ".")
        for base in sorted(files):
            path = os.path.join(folder, base)
            target = os.path.basename(os.path.realpath(path)) if os.path.islink(path) else base
            if not is_passed_over([base, target]):
                yield Name(path, below, base)
    yield from failures
