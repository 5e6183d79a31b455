"""One record of a log."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, IntEnum

from msgspec import Struct


class LogKind(str, Enum):
    """Who wrote a log. A daemon's value is its subsystem name."""

    MASTER = "MASTER"
    STARTD = "STARTD"
    STARTER = "STARTER"
    SCHEDD = "SCHEDD"
    SHADOW = "SHADOW"
    COLLECTOR = "COLLECTOR"
    NEGOTIATOR = "NEGOTIATOR"
    SHARED_PORT = "SHARED_PORT"
    PROCD = "PROCD"
    TOOL = "TOOL"  # also what a tool printed, with no time
    EVENTS = "EVENTS"  # a job's event log, or the global one
    DAGMAN = "DAGMAN"
    CORE = "CORE"  # a Windows core report
    MAIL = "MAIL"  # the master's mail
    PROCESSES = "PROCESSES"  # a pasted row of ps or top
    OTHER = "OTHER"


class Need(IntEnum):
    """What the rules need of a line in a log that is too large to be parsed whole."""

    NONE = 0
    LINE = 1
    WITH_LINES_BEFORE = 2


NeedOf = Callable[[bytes, bool], Need]  # takes a line, and whether it is the first of its record
Stretch = tuple[int, int]  # from the first byte of one record to that of a later one
FindStretches = Callable[[bytes], Iterable[Stretch]]  # takes a block of a log, and tells what in it need not be read
PassOver = Callable[[Iterable[bytes]], FindStretches]  # may first go through the whole log, in blocks of whole lines


UNKNOWN_SCHEDD = "?"
ON_SUBMIT_SIDE = (LogKind.SCHEDD, LogKind.SHADOW, LogKind.EVENTS, LogKind.DAGMAN)

_ONE_DIGIT = bytes.maketrans(b"0123456789", b"1" * 10)


def digits_alike(line: bytes) -> bytes:
    """Returns a cache key that is equal for lines which differ only in their digits."""
    return line.translate(_ONE_DIGIT)


class JobEvent(Struct, frozen=True):
    number: int  # 4: evicted
    attributes: Mapping[str, object]  # named as in the event's ClassAd, whichever format the log has


class LogRecord(Struct, frozen=True, order=True, gc=False):
    """One message of a log, with its continuation lines.

    It is a Struct because that is made and read in half the time of a named tuple, and a large log has millions.
    """

    host: str | None  # whose file it is, when known
    source: str  # the file's name
    kind: LogKind
    time: float
    zoned: bool  # False: `time` is the log's wall clock, stored as if UTC
    line: int | None  # of its first line, from 1
    offset: int  # of its first byte
    text: str  # without prefixes, secrets masked; further lines follow after "\n"
    pid: int | None = None
    slot: str | None = None  # from the line's prefix or the file's name
    job: str | None = None  # from the line's prefix or the event's header
    event: JobEvent | None = None
    excerpt: bool = False  # from a few lines that someone picked out, where a fault that shows once is enough
    level: str = ""  # its tag, where the log has them: D_ALWAYS|D_FAILURE
    # Which of its host's schedds it is about. Empty for the first or only one; for a further one its name, or among
    # files its SchedLog's. Where that is not known, UNKNOWN_SCHEDD and then whatever keeps the job apart from others.
    schedd: str = ""
