"""The fact and the calls that carry daemons' logs. Text is Latin-1, so that a character is a byte."""

from typing import Annotated

import msgspec
from typing_extensions import NotRequired, TypedDict

from .protocol import Call, Effect, Fact, NoArgs, Number, Whole

Blind = tuple[str, str, str]  # what cannot be seen, why, and the cure
ZoneChanges = Annotated[list[tuple[Whole, Whole]], msgspec.Meta(min_length=1)]  # since when, and seconds east of UTC


class LogPlace(TypedDict):
    """How far a log has been sent; a new connection resumes there."""

    file: str | None
    end: Whole
    mark: Whole
    modified: Number
    next_line: Whole | None


class LogEntry(LogPlace):
    name: str
    kind: str
    format: NotRequired[str]
    zone: NotRequired[ZoneChanges]  # only if it differs from the machine's zone
    master: NotRequired[Whole]
    schedd: NotRequired[str]  # whose SchedLog it is, unless that is the machine's first schedd


class LogTail(TypedDict):
    name: str
    file: str
    offset: Whole
    text: str


class LogChunk(TypedDict):
    name: str
    file: str
    offset: Whole
    text: str
    line: Whole | None
    end: Whole
    mark: Whole
    modified: Number
    next_line: Whole | None


class LogNews(TypedDict, total=False):
    zone: ZoneChanges  # opens each connection
    logs: list[LogEntry]  # new in the list of logs, each with the place where its file ends
    gone: list[str]  # names that leave the list
    tails: list[LogTail]  # the last lines of logs, sent first for the pane and not for the rules
    chunks: list[LogChunk]  # whole lines in order, each once
    quiet: list[str]  # names whose last record is complete
    blind: list[Blind]  # everything that cannot be read just now
    ready: bool  # the recent past has been sent


LOGS = Fact[LogNews]("logs")


class LogsWatchArgs(TypedDict):
    resume: dict[str, LogPlace]


WATCH = Call[LogsWatchArgs, None]("logs.watch", Effect.STEERS)


class Extent(TypedDict, total=False):
    """A page ends at `before`, or begins with the line that holds `after`; with neither it is the file's last."""

    before: int
    after: int
    until: int | None
    align: bool
    limit: int
    needles: list[str]  # stretches that hold none of them, in any letter case, are passed over


class PageArgs(Extent):
    name: str
    file: str


class LogPage(TypedDict, total=False):
    offset: Whole
    text: str  # absent if that file is gone
    files: list[tuple[str, Whole]]  # all of the log's, oldest first, with their sizes


READ = Call[PageArgs, LogPage]("logs.read", Effect.LOOKS, timeless=True)


class CopyName(TypedDict):
    machine: str
    log: str  # `STARTD`, `STARTER.slot1_1`, `STARTD.old`


class FetchArgs(CopyName):
    pool: NotRequired[str | None]


class FetchedLog(TypedDict):
    end: Whole
    modified: Number


class CopyPageArgs(Extent, CopyName):
    name: NotRequired[str]
    file: NotRequired[str]


FETCH = Call[FetchArgs, FetchedLog]("logs.fetch", Effect.LOOKS, deadline=180, timeless=True)
READ_COPY = Call[CopyPageArgs, LogPage]("logs.fetched", Effect.LOOKS, timeless=True)


class ListedFile(TypedDict):
    name: str
    kind: str
    file: str
    end: int
    modified: float | None
    format: str | None


LIST_FILES = Call[NoArgs, list[ListedFile]]("files.list", Effect.LOOKS)  # answered for --logs, by no probe


class ShapeHistory(TypedDict):
    """Says whether an unexplained error is absent from a log before `since`. The engine sends it, not the probe."""

    writer: str
    shape: str
    since: Number
    is_new: bool


SHAPE_HISTORY = Fact[ShapeHistory]("shape_history")
