"""Follows one log through rotation, truncation and deletion, and gives each whole line once."""

import os
import time
from typing import TYPE_CHECKING, List, Optional

from .files import Log, OpenLogFile, Signature, close_all, find, signature, without_rewrites
from .paging import line_start, lines_from

if TYPE_CHECKING:
    from ...sources.remote.logs import LogChunk, LogPlace

CHUNK = 48 << 10  # the receiver works through this much between two key presses
COUNT_LINES_UP_TO = 24 << 20
_CLOSE_AFTER = 10.0  # seconds of quiet
_MOST_OPEN = 64


class Place:
    """How far a log has been read. It travels with every chunk, so that a new connection can go on from it."""

    def __init__(
        self,
        file: Optional[str] = None,
        end: int = 0,
        mark: int = 0,
        modified: float = 0.0,
        next_line: Optional[int] = None,
    ) -> None:
        self.file = file  # None until a line has been seen
        self.end = end
        self.mark = mark
        self.modified = modified
        self.next_line = next_line

    @classmethod
    def at(cls, file: OpenLogFile, offset: int) -> "Place":
        place = cls()
        place.move_to(file, offset)
        return place

    def move_to(self, file: OpenLogFile, offset: int) -> None:
        self.file = file.identity() if offset else None
        self.end, self.mark, self.modified, self.next_line = offset, file.mark(offset), file.modified, None

    def describe(self) -> "LogPlace":
        return {
            "file": self.file,
            "end": self.end,
            "mark": self.mark,
            "modified": self.modified,
            "next_line": self.next_line,
        }


class Follower:
    def __init__(self, log: Log, place: Place, counts_lines: bool = True) -> None:
        self.log = log
        self.place = place
        self.behind = False  # there is more to read right now
        self.missing = False  # no file of that name, and none still open
        self.lost_place = False  # the file that held the place was deleted or written anew
        self.outrun = False  # it was rotated so often between two looks that a whole file may have gone unread
        self._files: List[OpenLogFile] = []  # the one being read, then those that came after it
        self._offset = place.end  # the offset in the first of them
        self._seen: Optional[Signature] = (0, 0, 0)
        self._changed = float("-inf")
        self._rewrites = 0
        self._counts_lines = counts_lines

    @classmethod
    def from_end(cls, log: Log) -> "Follower":
        """Begins after the last whole line. Raises for a log that is there and cannot be read."""
        follower = cls(log, Place(modified=time.time()))
        file = log.open()
        if file:
            seen = signature(os.fstat(file.stream.fileno()))
            end = line_start(file.read_at, seen[1])
            if end:
                follower = cls(log, Place.at(file, end))
                follower._seen = seen
            follower._files = [file]
            follower._rest()
        return follower

    @property
    def is_open(self) -> bool:
        return bool(self._files)

    def close(self) -> None:
        close_all(self._files)
        self._files = []

    def skip_all_but(self, most: int) -> bool:
        """Leaves no more than that many bytes to read, from the start of a line. True if it passed over any."""
        self._find_place()
        self.behind = True
        surplus = sum(file.size for file in self._files) - self._offset - most
        if surplus <= 0:
            return False
        start = self._offset + surplus
        while len(self._files) > 1 and start >= self._files[0].size:
            start -= self._files[0].size
            self._files.pop(0).close()
        file = self._files[0]
        if start:
            rest_of_line = lines_from(file.read_at, start - 1, file.size, 1, finished=False)
            start += max(0, len(rest_of_line) - 1)
        self._offset = start
        self.place.move_to(file, start)
        return True

    def poll(self) -> Optional["LogChunk"]:
        """Returns the next lines, if there are any. Raises while the log cannot be read."""
        seen = self.log.look()
        nameless = len(self._files) > (1 if seen else 0)  # a deleted or renamed file may still be written to
        chunk = None
        if seen != self._seen:
            self._changed = time.monotonic()
        if seen != self._seen or self.behind or nameless:
            self._line_up(seen[0] if seen else None)
            chunk = self._read()
            self._seen = seen
        self.missing = not (seen or self._files)
        self._rest()
        return chunk

    def _rest(self) -> None:
        """Closes an idle starter's log, as there may be hundreds. On Windows, any open file would block a rotation."""
        idle = self.log.kind == "STARTER" and not self.behind and time.monotonic() - self._changed > _CLOSE_AFTER
        if self._files and (idle or os.name == "nt"):
            self.close()

    def _holds_place(self, file: OpenLogFile) -> bool:
        place = self.place
        return file.size >= place.end and file.mark(place.end) == place.mark and file.begins_like(place.file or "")

    def _line_up(self, inode: Optional[int]) -> None:
        """Opens the file that holds our place, and each file that followed it."""
        if self._files and self._offset and not self._holds_place(self._files[0]):
            self.close()
        # No mark tells whether a file that we have not begun was copied and truncated meanwhile: look afresh.
        begun = 1 if self._offset else 0
        while not self.behind and len(self._files) > begun and not self._files[-1].is_deleted:
            self._files.pop().close()
        known = {file.inode for file in self._files}
        if not known:
            self._find_place()
        elif inode not in known and len(known) < _MOST_OPEN:
            files = self.log.open_all()
            last = max((at for at, file in enumerate(files) if file.inode in known), default=None)
            if last is None:
                later = _since(files, self._files[-1].modified)
                self.outrun |= any(file.rotated for file in later)
            else:
                later = files[last + 1 :]
            self._files += later
            close_all([file for file in files if file not in later])

    def _find_place(self) -> None:
        place = self.place
        self._offset = place.end
        file = self.log.open() if place.file else None
        if file and file.identity() == without_rewrites(place.file) and self._holds_place(file):
            self._files = [file]  # the usual case, without a look through the folder
            return
        if file:
            file.close()
        files = self.log.open_all()
        ours = None
        if place.file:
            ours = next(filter(self._holds_place, find(files, place.file)), None)
        if ours:
            self._files = files[files.index(ours) :]
        else:
            self._files, self._offset = _since(files, place.modified), 0
        self.lost_place = bool(place.file) and not ours
        self.outrun |= self.lost_place and any(file.rotated for file in self._files)
        close_all([file for file in files if file not in self._files])

    def _read(self) -> Optional["LogChunk"]:
        self.behind = False
        while self._files:
            file = self._files[0]
            # A writer may go on in a renamed file until it has begun the new one.
            finished = any(later.size for later in self._files[1:])
            size = file.size
            data = lines_from(file.read_at, self._offset, size, CHUNK, finished)
            if data:
                self.behind = finished or self._offset + len(data) < size
                return self._advance(file, data)
            if not finished:
                break
            self._files.pop(0).close()
            self._offset = 0
        return None

    def _advance(self, file: OpenLogFile, data: bytes) -> "LogChunk":
        place, offset = self.place, self._offset
        if offset == 0:
            identity = file.identity()
            if place.end and identity == without_rewrites(place.file):  # written anew, with the same first line
                self._rewrites += 1
                identity += "+{}".format(self._rewrites)
            place.file, place.next_line = identity, 1
        line = place.next_line
        if line is None and self._counts_lines:
            line = file.line_at(offset, COUNT_LINES_UP_TO)
        self._offset = place.end = offset + len(data)
        place.mark = file.mark(place.end, data)
        place.modified = file.modified
        place.next_line = line + data.count(b"\n") if line else None
        name, text = self.log.name, data.decode("latin-1")
        return {
            **place.describe(),
            "file": place.file or "",
            "name": name,
            "offset": offset,
            "line": line,
            "text": text,
        }


def _since(files: List[OpenLogFile], modified: float) -> List[OpenLogFile]:
    """Returns the current file, and those that were written after that time."""
    return [file for file in files if not file.rotated or file.modified > modified]
