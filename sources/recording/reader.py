"""Reads a recording up to its last whole frame. The file is untrusted, and never held in memory."""

import json
import os
import stat
import zlib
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

    def frames(self, heard: bool = True) -> Iterator[Frame]:
        """Yields the frames in order. `heard=False` leaves out their messages, which saves most of the work."""
        lines = self._lines(MOST_FRAME_BYTES)
        next(lines, None)
        upgrader = Upgrader(self.header["version"])
        for number, line in enumerate(lines, 1):
            try:
                frame = upgrader.upgraded(_frame(line, heard))
            except (ValueError, RecursionError, msgspec.ValidationError):
                self.damage = f"frame {number:,} is damaged"
                return
            yield frame

    def _read_header(self) -> dict[str, Any]:
        try:
            header = msgspec.convert(json.loads(next(self._lines(_MOST_HEADER_BYTES), b"")), dict[str, Any])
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

    def _lines(self, longest: int) -> Iterator[bytes]:
        begun = bytearray()
        for block in self._blocks():
            *ended, rest = block.split(b"\n")
            for part in ended:
                yield bytes(begun) + part
                begun.clear()
            begun += rest
            if len(begun) > longest:
                self.damage = f"a frame is larger than {longest >> 20} MiB"
                return

    def _blocks(self) -> Iterator[bytes]:
        """Yields the unpacked bytes in blocks. Deflate expands a thousandfold at most, so none exceeds 16 MiB."""
        unpacker = zlib.decompressobj(GZIP)
        try:
            with open(self.path, "rb") as file:
                while not unpacker.eof:
                    packed = file.read(min(_BLOCK, self.size - file.tell()))
                    self.position = file.tell()
                    if not packed:
                        self.damage = "it was cut off"
                        return
                    before = unpacker.copy()
                    try:
                        yield unpacker.decompress(packed)
                    except zlib.error:
                        yield _up_to_the_damage(before, packed)
                        self.damage = "its data is damaged"
                        return
        except OSError as error:
            raise self._unreadable(error) from None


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
