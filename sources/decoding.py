"""The one place where a log's bytes become text, for the rules and the pane alike."""

import io
from collections.abc import Iterator
from typing import IO

_ERRORS = "backslashreplace"  # a byte that is no character is shown as \xe9
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_BLOCK = 1 << 18


def decode(raw: bytes) -> str:
    """Decodes UTF-8, which daemons write. Files in any other encoding go through `as_utf8` first."""
    return raw.decode("utf-8", _ERRORS).replace("\r", "")


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that begins with these bytes, or None if it is not text."""
    import chardet

    return chardet.detect(head, include_encodings=_ENCODINGS)["encoding"]


def as_utf8(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Yields the stream as blocks of UTF-8, with every kind of line end turned into a newline."""
    text = io.TextIOWrapper(stream, encoding, _ERRORS)
    return (block.encode() for block in iter(lambda: text.read(_BLOCK), ""))
