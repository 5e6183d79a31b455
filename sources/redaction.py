"""Masks secrets where they enter. What a secret looks like is known in `probe/base/redaction.py`."""

import re
from typing import TypeVar, cast

from ..probe.base.redaction import HINTS, redact, redact_value

__all__ = ["BYTE_HINTS", "is_suspect", "redact", "redact_message", "redact_value"]

T = TypeVar("T")

BYTE_HINTS = tuple(hint.encode() for hint in HINTS)
_FILE_PIECE = re.compile(rb'"data":"[0-9a-f]+"')  # a delivery's bytes, in hexadecimal digits, which spell no hint


def is_suspect(raw: bytes) -> bool:
    """False when the bytes cannot hold a secret."""
    lower = raw.lower()
    if len(lower) > 8192:  # no hint has a digit, and without their digits most lines in a message are the same
        lower = b"\n".join(set(lower.translate(None, b"0123456789").split(b"\\n")))
    return any(hint in lower for hint in BYTE_HINTS)


def redact_message(message: T, raw: bytes) -> T:
    """A decoded JSON message without its secrets. `raw` is its encoded form."""
    if is_suspect(_FILE_PIECE.sub(b'""', raw)):
        return cast(T, redact_value(message))
    return message
