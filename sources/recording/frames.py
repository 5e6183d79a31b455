"""A recording is gzipped JSON lines: a header, then one frame a line, each flushed as it is written."""

from typing import Any, NamedTuple

from ..source import Message

FORMAT_NAME = "condortop-recording"
FORMAT_VERSION = 3
GZIP = 31  # zlib's `wbits` for a gzip stream
MOST_FRAME_BYTES = 128 << 20  # five times the first look at a pool of 100,000 slots


class Heard(NamedTuple):
    """A message from a machine."""

    time: float
    key: str
    message: Message


class RecordedReply(NamedTuple):
    """What a machine answered to a call."""

    key: str
    name: str
    args: Message
    result: Any


class Mark(NamedTuple):
    """A finding that first appeared in this frame."""

    id: str
    kind: str
    severity: str
    subject: str


class Frame(NamedTuple):
    """All that came in before the rules were run at `time`."""

    time: float
    heard: tuple[Heard, ...] = ()
    replies: tuple[RecordedReply, ...] = ()
    marks: tuple[Mark, ...] = ()
