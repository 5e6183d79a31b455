"""Bytes that can be read at any offset: a file's, or a stretch of the temporary file for unpacked logs."""

import io
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable
from typing import IO, Any, NamedTuple, Protocol

from ...model.problem import Problem
from ...model.text import size

_SPARE_DISK = 200 << 20


class Store(Protocol):
    def read_at(self, offset: int, count: int) -> bytes: ...


class DiskFile(NamedTuple):
    """A file that is opened anew for each read, so that any number of files can be read side by side."""

    path: str
    inode: int

    def read_at(self, offset: int, count: int) -> bytes:
        # Without O_NONBLOCK, a FIFO put in its place would hang us.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with open(os.open(self.path, flags), "rb") as file:
            if os.fstat(file.fileno()).st_ino != self.inode:
                raise OSError("it was rotated or replaced while being read")
            file.seek(offset)
            return file.read(count)


class Content(NamedTuple):
    store: Store
    start: int
    size: int

    def read_at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        if count <= 0:
            return b""
        return self.store.read_at(self.start + offset, count)

    def part(self, start: int, stop: int) -> "Content":
        return Content(self.store, self.start + start, stop - start)

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Window(self))


class _Window(io.RawIOBase):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._content.size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        data = self._content.read_at(self._at, len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


class UnpackedStore:
    """The temporary file for all that is unpacked. It has no name on disk, so no kind of exit leaves it behind."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.size = 0

    def __del__(self) -> None:
        if self._file:
            self._file.close()

    def store(self, blocks: Iterable[bytes]) -> Content:
        start = self.size
        for block in blocks:
            self._append(block)
        return Content(self, start, self.size - start)

    def read_at(self, offset: int, count: int) -> bytes:
        with self._lock:
            if self._file is None:
                return b""
            self._file.seek(offset)
            return self._file.read(count)

    def _append(self, block: bytes) -> None:
        cure = "Point TMPDIR at a folder with more room, or give fewer logs."
        try:
            folder = tempfile.gettempdir()
            if self.size > 16 << 20 and shutil.disk_usage(folder).free < _SPARE_DISK:
                raise Problem(f"{folder} is nearly full after unpacking {size(self.size)} of logs", cure)
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="condortop-")  # noqa: SIM115
                self._file.seek(self.size)
                self._file.write(block)
                self._file.flush()
        except OSError as error:
            raise Problem(f"Cannot unpack the logs to a temporary file: {error.strerror or error}", cure) from error
        self.size += len(block)
