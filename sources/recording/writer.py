"""Writes a recording from a thread of its own, so that a slow disk never holds up the screen."""

import json
import os
import queue
import stat
import threading
import zlib

from ...model.problem import Problem
from .frames import FORMAT_NAME, FORMAT_VERSION, GZIP, MOST_FRAME_BYTES, Frame, Heard, Mark, RecordedReply

_MOST_WAITING_FRAMES = 2000
_CLOSING_PATIENCE = 10.0
_PARTS: dict[type, str] = {Heard: "heard", RecordedReply: "replies", Mark: "marks"}  # a frame's key for each entry


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class RecordingWriter:
    """Writes frames to a new file. Entries are serialised at once, since their receivers may change them."""

    def __init__(self, path: str, **header: object) -> None:
        self.path = path
        self.failure: str | None = None  # why the recording ended early
        self._descriptor = _create(path)
        self._packer = zlib.compressobj(6, zlib.DEFLATED, GZIP, 9)
        self._entries: dict[str, list[str]] = {}
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._lines.put(to_json({"format": FORMAT_NAME, "version": FORMAT_VERSION, **header}).encode() + b"\n")
        self._thread = threading.Thread(target=self._drain, name="recording", daemon=True)
        self._thread.start()

    def add(self, entry: Heard | RecordedReply | Mark) -> None:
        if not self.failure:
            self._entries.setdefault(_PARTS[type(entry)], []).append(to_json(entry))

    def end_frame(self, time: float) -> None:
        entries, self._entries = self._entries, {}
        parts = "".join(f',"{part}":[{",".join(each)}]' for part, each in entries.items())
        if len(parts) > MOST_FRAME_BYTES - 100:
            self.failure = "a frame is too large"
        elif self._lines.qsize() > _MOST_WAITING_FRAMES:
            self.failure = "the disk does not keep up"
        if not self.failure:
            self._lines.put(f'{{"time":{to_json(time)}{parts}}}\n'.encode())

    def write(self, frame: Frame) -> None:
        for entry in (*frame.heard, *frame.replies, *frame.marks):
            self.add(entry)
        self.end_frame(frame.time)

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(_CLOSING_PATIENCE)
        if self._thread.is_alive():
            self.failure = "the disk does not answer"

    def _drain(self) -> None:
        try:
            try:
                while (line := self._lines.get()) is not None:
                    self._put(self._packer.compress(line) + self._packer.flush(zlib.Z_SYNC_FLUSH))
                self._put(self._packer.flush())
            finally:
                os.close(self._descriptor)
        except OSError as error:
            self.failure = error.strerror or str(error)

    def _put(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._descriptor, data) :]


def _is_empty_and_ours(file: os.stat_result) -> bool:
    if os.name != "posix" or not stat.S_ISREG(file.st_mode):
        return False
    return file.st_size == 0 and file.st_uid == os.geteuid()


def _create(path: str) -> int:
    """Opens a new private file, or an empty one of our own as `mktemp` makes it. Nothing is ever overwritten."""
    flags = os.O_WRONLY
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    try:
        if not os.path.lexists(path):
            return os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o600)
        found = os.lstat(path)
        if _is_empty_and_ours(found):
            descriptor = os.open(path, flags)
            if os.path.samestat(found, os.fstat(descriptor)):
                os.fchmod(descriptor, 0o600)
                return descriptor
            os.close(descriptor)
    except OSError as error:
        raise Problem(f"cannot record to {path}: {error.strerror}") from None
    raise Problem(f"cannot record to {path}: it exists already", "Remove it, or choose another name.")
