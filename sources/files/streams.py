"""Streams as blocks and back, and their decompression."""

import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import IO, Any, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BLOCK = 1 << 20
_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma", b"\x28\xb5\x2f\xfd": zstd.__name__}
_UNSUPPORTED = {b"7z\xbc\xaf": "7-Zip", b"Rar!\x1a": "RAR", b"\x04\x22\x4d\x18": "LZ4", b"\x1f\x9d": "compress"}
DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
    RuntimeError,
    ValueError,
)


class _Joined(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def as_stream(blocks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(blocks))


def blocks_of(stream: IO[bytes], most: int = _BLOCK) -> Iterator[bytes]:
    # read1 hands over what there is, so damage further on does not take good lines with it.
    read: Callable[[int], bytes] = getattr(stream, "read1", stream.read)
    return iter(lambda: read(most), b"")


def compressor_of(head: bytes) -> str | None:
    return _by_magic(_COMPRESSORS, head)


def unsupported_format(head: bytes) -> str | None:
    return _by_magic(_UNSUPPORTED, head)


def _by_magic(table: dict[bytes, str], head: bytes) -> str | None:
    return next((value for magic, value in table.items() if head.startswith(magic)), None)


def explain_damage(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"it is damaged or cut short ({error})"


def decompressed(compressor: str, stream: IO[bytes]) -> IO[bytes]:
    """Opens the stream with the module that `compressor` names. All of them have the same `open`."""
    return cast(IO[bytes], import_module(compressor).open(stream))
