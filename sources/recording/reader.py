"""Reads a recording up to its last whole frame. The file is untrusted, and never held in memory."""

import json
import os
import stat
import zlib
from collections import deque
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ...model.problem import Problem
from ..redaction import redact_message
from .frames import FORMAT_NAME, FORMAT_VERSION, GZIP, MOST_FRAME_BYTES, Frame, Heard, Mark, RecordedReply
from .upgrade import Upgrader

_BLOCK = 1 << 14
_MOST_HEADER_BYTES = 1 << 16
_Time = Annotated[float, msgspec.Meta(ge=0, lt=1e11)]  # beyond it, dates cannot be written


class _FrameLine(msgspec.Struct):
    time: _Time
    heard: list[Any] = []
    replies: tuple[RecordedReply, ...] = ()
    marks: tuple[Mark, ...] = ()


class Bookmark:
    """A place in a recording, with all that is needed to read on from there."""

    def __init__(self) -> None:
        self.offset = 0  # in the file
        self.unpacker = zlib.decompressobj(GZIP)
        self.lines: deque[bytes] = deque()  # unpacked, and not yet handed out
        self.begun = bytearray()  # the start of the line after those
        self.damage: str | None = None  # why no lines follow those
        self.frames = 0
        self.upgrader: Upgrader | None = None  # None before the header


class RecordingReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.damage: str | None = None  # why the frames ended before the recording did; known once they have
        self.position = 0  # in bytes of the file, for progress
        try:
            found = os.stat(path)
        except OSError as error:
            raise self._unreadable(error) from None
        if not stat.S_ISREG(found.st_mode):
            raise Problem(f"{path} is not a regular file", "--replay takes a file that --record has made.")
        if not found.st_size:
            raise Problem(f"{path} is empty", "The disk may have been full when it was recorded.")
        self.size = found.st_size  # one that is still being written is read this far, every time
        self.header = self._read_header()

    def frames(self, heard: bool = True, bookmark: Bookmark | None = None) -> Iterator[Frame]:
        """Yields the frames in order. `heard=False` leaves out their messages, which saves most of the work.

        It reads on from `bookmark`, and moves that along.
        """
        at = bookmark or Bookmark()
        lines = self._lines(at, MOST_FRAME_BYTES)
        if at.upgrader is None:
            next(lines, None)
            at.upgrader = Upgrader(self.header["version"])
        for line in lines:
            at.frames += 1
            try:
                frame = at.upgrader.upgraded(_frame(line, heard))
            except (ValueError, RecursionError, msgspec.ValidationError):
                self.damage = f"frame {at.frames:,} is damaged"
                return
            yield frame

    def _read_header(self) -> dict[str, Any]:
        try:
            line = next(self._lines(Bookmark(), _MOST_HEADER_BYTES), b"")
            header = msgspec.convert(json.loads(line), dict[str, Any])
        except (ValueError, RecursionError, msgspec.ValidationError):
            header = None
        if not header or header.get("format") != FORMAT_NAME:
            raise Problem(f"{self.path} is not a condortop recording", "For log files, use --logs.")
        if (version := header.get("version")) not in range(1, FORMAT_VERSION + 1):
            why = f"{self.path} is a recording of version {version!r:.20}; this condortop reads up to {FORMAT_VERSION}"
            raise Problem(why, "Upgrade condortop.")
        return header

    def _unreadable(self, error: OSError) -> Problem:
        return Problem(f"cannot read the recording {self.path}: {error.strerror}")

    def _lines(self, at: Bookmark, longest: int) -> Iterator[bytes]:
        try:
            with open(self.path, "rb") as file:
                file.seek(at.offset)
                while at.lines or not (at.damage or at.unpacker.eof):
                    if at.lines:
                        yield at.lines.popleft()
                    else:
                        _unpack(file.read(min(_BLOCK, self.size - at.offset)), at, longest)
                        self.position = at.offset
        except OSError as error:
            raise self._unreadable(error) from None
        self.damage = at.damage


def _unpack(packed: bytes, at: Bookmark, longest: int) -> None:
    """Adds the next block's lines. Deflate expands a thousandfold at most, so they never exceed 16 MiB."""
    if not packed:
        at.damage = "it was cut off"
        return
    at.offset += len(packed)
    before = at.unpacker.copy()
    try:
        block = at.unpacker.decompress(packed)
    except zlib.error:
        block = _up_to_the_damage(before, packed)
        at.damage = "its data is damaged"
    *ended, rest = block.split(b"\n")
    for part in ended:
        at.lines.append(bytes(at.begun) + part)
        at.begun.clear()
    at.begun += rest
    if len(at.begun) > longest:
        at.damage = f"a frame is larger than {longest >> 20} MiB"


def _up_to_the_damage(unpacker: Any, packed: bytes) -> bytes:
    """Unpacks as much as is sound. A crash can leave a file's last block filled with zeros or rubbish."""
    saved = bytearray()
    for at in range(len(packed)):
        try:
            saved += unpacker.decompress(packed[at : at + 1])
        except zlib.error:
            break
    return bytes(saved)


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


def _frame(line: bytes, heard: bool) -> Frame:
    """Decodes one line. Raises ValueError or msgspec.ValidationError if it is damaged."""
    frame = msgspec.convert(json.loads(line, parse_constant=_refuse_constant), _FrameLine)
    # Masked again, as the file may come from a version that knew fewer secrets. `Answers` masks a reply when asked.
    messages = redact_message(frame.heard, line) if heard else []
    checked = msgspec.convert(messages, tuple[tuple[_Time, str, dict[str, Any]], ...])
    if not all("type" in message for _, _, message in checked):
        raise ValueError("a message has no type")
    return Frame(frame.time, tuple(map(Heard._make, checked)), frame.replies, frame.marks)
