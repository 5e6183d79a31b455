"""One log as a run of bytes across its files: from memory where they are still held, else from its machine."""

import io
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from ...model.log import LogKind
from ...model.logbook import LogId, Position
from ...model.problem import Problem
from ...probe.logs.paging import read_page
from ..remote.logs import Extent, LogPage, PageArgs

PAGE = 8 << 10
HELD = 2 << 20
_PIECE_COST = 200
_MOST_FILES = 64

AskForPage = Callable[[PageArgs], Awaitable[LogPage]]


class BufferPage(NamedTuple):
    file: str
    offset: int
    data: bytes

    @property
    def start(self) -> Position:
        return Position(self.file, self.offset)

    @property
    def end(self) -> Position:
        return Position(self.file, self.offset + len(self.data))


class HeldPages(NamedTuple):
    """A buffer's pages at one moment. None of them ever changes, so a replay's checkpoints share them."""

    arrivals: tuple[BufferPage, ...]
    held: int  # their bytes of memory
    taken: int  # the bytes of all that the buffer has ever held


def bytes_of(text: str) -> bytes:
    return text.encode("latin-1", "replace")


class LogBuffer:
    def __init__(self, log: LogId, kind: LogKind, end: Position, ask: AskForPage) -> None:
        self.log = log
        self.kind = kind
        self.end = end  # nothing after it has been seen whole
        self.modified: float | None = None  # on its machine's clock; no line is later
        self.reference: float | None = None  # the date that a missing year is inferred from; None: now
        self.is_mixed = False  # a given file whose name does not tell its writer: it may hold several logs
        self.zone: tzinfo | None = None
        self.time_format: str | None = None
        self.master: int | None = None
        self.fetched: float | None = None  # when it was fetched, if it is a copy that does not grow
        self.held = 0  # bytes of memory
        self._taken = 0
        self._ask = ask
        self._pieces: list[BufferPage] = []  # sorted
        self._arrivals: deque[BufferPage] = deque()
        self._older: dict[str, str] = {}
        self._newer: dict[str, str] = {}
        self._sizes: dict[str, int] = {}  # the sizes of the files that are finished
        self._asked: set[str] = set()  # files whose neighbours the machine has named

    def __getstate__(self) -> tuple[dict[str, Any], HeldPages]:
        pages = HeldPages(tuple(self._arrivals), self.held, self._taken)
        return {**vars(self), "_pieces": None, "_arrivals": None}, pages

    def __setstate__(self, state: tuple[dict[str, Any], HeldPages]) -> None:
        attributes, pages = state
        vars(self).update(attributes, _pieces=sorted(pages.arrivals), _arrivals=deque(pages.arrivals))

    def hold(self, page: BufferPage) -> None:
        insort(self._pieces, page)
        self._arrivals.append(page)
        cost = len(page.data) + _PIECE_COST
        self._taken += cost
        self.held += cost
        self.shrink(HELD)

    def shrink(self, allowance: int) -> None:
        while self.held > allowance:
            page = self._arrivals.popleft()
            del self._pieces[bisect_left(self._pieces, page)]
            self.held -= len(page.data) + _PIECE_COST

    def link(self, finished: Position, following: str) -> None:
        self._older[following], self._newer[finished.file] = finished.file, following
        self._sizes[finished.file] = finished.offset
        for table in (self._older, self._newer, self._sizes):
            if len(table) > _MOST_FILES:
                del table[next(iter(table))]

    def is_end(self, position: Position) -> bool:
        return position.file == self.end.file and position.offset >= self.end.offset

    async def file_before(self, file: str) -> Position | None:
        """The end of the file that was written before this one."""
        if file not in self._older and file not in self._asked:
            await self._remote(file, {"after": 0, "until": 0})
        older = self._older.get(file)
        if not older or older not in self._sizes:
            return None
        return Position(older, self._sizes[older])

    async def before(self, position: Position, needles: Sequence[bytes] = ()) -> BufferPage | None:
        """The page that ends at `position`, or None at the log's start. Raises Problem.

        If `needles` are given, stretches that hold none of them may be skipped.
        """
        place: Position | None = position
        for _ in range(_MOST_FILES):
            if place is None:
                break
            file, offset = place
            piece = self._piece(file, offset - 1)
            if piece:
                return _cut(piece, {"before": offset - piece.offset}, needles)
            if offset and (page := await self._remote(file, {"before": offset}, needles)):
                return page
            place = await self.file_before(file)
        return None

    async def after(self, position: Position, needles: Sequence[bytes] = (), align: bool = False) -> BufferPage | None:
        """The page that begins at `position`, or None at the log's end. `align` goes back to the line's start."""
        file, offset = position
        for _ in range(_MOST_FILES):
            if self.is_end(Position(file, offset)):
                break
            piece = self._piece(file, offset)
            if piece:
                return _cut(piece, {"after": offset - piece.offset, "align": align}, needles)
            until = self.end.offset if file == self.end.file else self._sizes.get(file)
            if until is None or offset < until:
                page = await self._remote(file, {"after": offset, "until": until, "align": align}, needles)
                if page:
                    return page
            if file == self.end.file:
                break
            file, offset = self._newer.get(file, self.end.file), 0
        return None

    async def start(self) -> Position:
        """The earliest position that can be read."""
        files = [self.end.file]
        try:
            while len(files) < _MOST_FILES and (older := await self.file_before(files[-1])):
                files.append(older.file)
        except Problem:
            pass
        for file in reversed(files):
            try:
                if self._piece(file, 0) or await self._remote(file, {"after": 0, "limit": 256}):
                    return Position(file, 0)
            except Problem:
                pass
            if held := next((piece for piece in self._pieces if piece.file == file), None):
                return held.start
        return self.end

    def _piece(self, file: str, offset: int) -> BufferPage | None:
        """The piece in memory that holds that byte. A log's first tail and its history may overlap."""
        at = bisect_left(self._pieces, (file, offset + 1))
        near = reversed(self._pieces[max(0, at - 2) : at])
        return next((each for each in near if each.file == file and offset < each.offset + len(each.data)), None)

    async def _remote(self, file: str, args: Extent, needles: Sequence[bytes] = ()) -> BufferPage | None:
        wanted = [needle.decode("latin-1") for needle in needles]
        reply = await self._ask({"name": self.log.name, "file": file, "limit": PAGE, "needles": wanted, **args})
        files = reply.get("files", [])
        page = BufferPage(file, reply.get("offset", 0), bytes_of(reply.get("text", "")))
        self._asked = {file, *(name for name, _ in files)}
        for (older, size), (newer, _) in zip(files, files[1:], strict=False):  # noqa: RUF007
            if newer not in self._older:
                self.link(Position(older, size), newer)
        return page if page.data else None


def _cut(piece: BufferPage, args: Extent, needles: Sequence[bytes]) -> BufferPage:
    wanted = [needle.decode("latin-1") for needle in needles]
    page = read_page(io.BytesIO(piece.data), {"limit": PAGE, "needles": wanted, **args})
    return BufferPage(piece.file, piece.offset + page.get("offset", 0), bytes_of(page.get("text", "")))
