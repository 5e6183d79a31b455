"""What the log pane shows: lines, the logs that they come from, and what a line means."""

from enum import IntEnum
from typing import NamedTuple

from .job_key import JobKey
from .log import LogKind


class Level(IntEnum):
    NORMAL = 0
    NOTABLE = 1  # harmless once, and worth a look when it repeats
    FAULT = 2


class Meaning(NamedTuple):
    topic: str  # `Shadow status 107`
    text: str
    level: Level = Level.NORMAL


class Explanation(NamedTuple):
    meanings: tuple[Meaning, ...]  # empty for a line that we do not know
    level: Level


class LogId(NamedTuple):
    key: str  # its machine's key
    name: str


class Position(NamedTuple):
    """A byte in one of the files that a log has been written to."""

    file: str
    offset: int


class LogLine(NamedTuple):
    log: LogId
    kind: LogKind
    position: Position
    end: int  # the offset after it
    raw: str  # as in the file
    text: str  # without the time stamp
    time: float  # on our clock, whichever machine wrote it
    zoned: bool
    level: Level = Level.NORMAL
    first: bool = True  # False: it continues the line before
    message: str = ""  # the whole record that it belongs to
    slot: str | None = None
    job: str | None = None
    pid: int | None = None
    head: str = ""  # that record's first line, as in the file


class Scope(NamedTuple):
    """Whose lines to show. With nothing set: all logs of all machines."""

    host: str | None = None
    slot: str | None = None
    job: JobKey | None = None
    daemon: str | None = None
    pid: int | None = None  # of a shadow or a starter
    master: int | None = None
    log: str | None = None  # one log, by name
    news_only: bool = False  # show only warnings and what happened to jobs


class LogWindow(NamedTuple):
    """What the pane draws: the lines around the cursor."""

    lines: tuple[LogLine, ...] = ()
    cursor: int = 0
    following: bool = True
    busy: bool = False  # more lines are being looked for
    at_start: bool = False  # no line before the first can be had
    trouble: str = ""  # why some lines cannot be had

    @property
    def line(self) -> LogLine | None:
        return self.lines[self.cursor] if self.lines else None
