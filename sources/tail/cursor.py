"""One log's part in a merged view: the chosen lines just above and just below the view, and where to read on."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...model.logbook import LogLine, Position
from ...model.problem import Problem
from ..waiting import give_way
from .buffer import PAGE, BufferPage, LogBuffer
from .lines import Grade, lines_of

T = TypeVar("T")
_KEPT = 400
_LONGEST_RECORD = 4  # pages


def _any(_: LogLine) -> bool:
    return True


class LineFilter(Struct, frozen=True):
    accepts: Callable[[LogLine], bool] = _any
    needles: tuple[bytes, ...] = ()  # lower case; if any are given, an accepted line's record holds one of them

    def within(self, wider: "LineFilter") -> "LineFilter":
        return LineFilter(lambda line: wider.accepts(line) and self.accepts(line), self.needles or wider.needles)


class Pick(Struct, frozen=True):
    """A log to show, and which of its lines."""

    buffer: LogBuffer
    sieve: LineFilter = LineFilter()
    skew: float = 0.0
    patience: float | None = None  # seconds to wait for a page

    def narrowed(self, sieve: LineFilter) -> "Pick":
        return replace(self, sieve=sieve.within(self.sieve))


class LogCursor:
    def __init__(self, pick: Pick, grade: Grade, position: Position | None = None) -> None:
        """Begins at that position, or at the log's end."""
        self.pick, self.buffer = pick, pick.buffer
        self.above: deque[LogLine] = deque()
        self.below: deque[LogLine] = deque()
        self.top = self.bottom = position or self.buffer.end  # the bounds of all that has been read
        self.exhausted = False  # nothing above `top` can be had
        self.stalled = False  # nothing below `bottom` could be had, for now
        self.trouble = ""
        self.passed = 0  # bytes read upwards
        modified = self.buffer.modified
        self._ceiling = math.inf if modified is None else modified - pick.skew + 1  # no line above `top` is later
        self._last: LogLine | None = None  # the one that ends at `bottom`
        self._grade = grade

    @property
    def time_above(self) -> float | None:
        """The time of the next line upwards, or an upper bound if it is not read yet. None if there is no such line."""
        if self.above:
            return self.above[-1].time
        if self.exhausted:
            return None
        return self._ceiling

    @property
    def time_below(self) -> float | None:
        if self.below:
            return self.below[0].time
        if self.stalled or self.buffer.is_end(self.bottom):
            return None
        return self._last.time if self._last else -math.inf

    @property
    def upper_edge(self) -> Position:
        if not self.above:
            return self.top
        nearest = self.above[-1]
        return Position(nearest.position.file, nearest.end)

    @property
    def lower_edge(self) -> Position:
        return self.below[0].position if self.below else self.bottom

    async def read_above(self) -> None:
        page = await self._patiently(self.buffer.before(self.top, self.pick.sieve.needles))
        if page is None:
            self.exhausted = True
            return
        lines = self._lines(page)
        for _ in range(_LONGEST_RECORD):
            if not page.offset or any(line.first for line in lines):
                break
            earlier = await self._patiently(self.buffer.before(page.start))
            if earlier is None or earlier.end != page.start:
                break
            page = earlier._replace(data=earlier.data + page.data)
            lines = self._lines(page)
        # Lines that continue an earlier record are left for the page that has its beginning.
        if page.offset and (whole := next((at for at, line in enumerate(lines) if line.first), 0)):
            lines = lines[whole:]
        if self.top.file == page.file:
            self.passed += self.top.offset - page.offset
        else:
            self.passed += len(page.data)
        self.top, self._ceiling = lines[0].position, lines[0].time or self._ceiling
        self.above.extendleft(filter(self.pick.sieve.accepts, reversed(lines)))

    async def read_below(self) -> None:
        sieve, last = self.pick.sieve, self._last
        needles = sieve.needles
        if last is not None and sieve.accepts(last):  # its record may go on, in lines without a needle
            needles = ()
        page = await self._patiently(self.buffer.after(self.bottom, needles))
        if page is None:
            self.stalled = True
            return
        if page.start != self.bottom:  # lines were skipped
            last = None
        lines = self._lines(page, last)
        self.bottom, self._last = page.end, lines[-1]
        self.below.extend(filter(sieve.accepts, lines))

    def put_above(self, line: LogLine) -> None:
        self.above.append(line)
        if len(self.above) > _KEPT:
            self.above.popleft()
            self.top, self._ceiling, self.exhausted = self.above[0].position, self.above[0].time, False

    def put_below(self, line: LogLine) -> None:
        self.below.appendleft(line)
        if len(self.below) > _KEPT:
            self.below.pop()
            self._last = self.below[-1]
            self.bottom = Position(self._last.position.file, self._last.end)

    async def go_to_start(self) -> None:
        self.top = self.bottom = await self._patiently(self.buffer.start()) or self.top

    async def go_to_time(self, time: float) -> None:
        """Moves to just after the last line that is no later than `time`."""
        position = self.top
        while self._ceiling > time and (page := await self._patiently(self.buffer.before(position))):
            lines = self._lines(page)
            earlier = [line for line in lines if line.time <= time]
            if earlier:
                position = Position(page.file, earlier[-1].end)
                break
            position = Position(page.file, await self._bisect(page.file, page.offset, time))
        self.top = self.bottom = position
        self._ceiling = min(self._ceiling, time)

    async def _bisect(self, file: str, high: int, time: float) -> int:
        """Finds a line later than `time`, within two pages of the first one. Unreadable pages count as earlier."""
        low = -1
        while high - low > 2 * PAGE:
            middle = (low + high) // 2 if low >= 0 else 0
            page = await self._patiently(self.buffer.after(Position(file, middle), align=True))
            if page and page.file == file and self._first_time(page) > time:
                high = page.offset
            else:
                low = middle
        return high

    def _first_time(self, page: BufferPage) -> float:
        return self._lines(page._replace(data=page.data[:1024]))[0].time

    def _lines(self, page: BufferPage, before: LogLine | None = None) -> list[LogLine]:
        return lines_of(page, self.buffer, self.pick.skew, self._grade, before)

    async def _patiently(self, reading: Awaitable[T]) -> T | None:
        result, trouble = None, ""
        try:
            result = await asyncio.wait_for(reading, self.pick.patience)
        except asyncio.TimeoutError:
            trouble = f"{self.buffer.log.key} is slow to answer"
        except Problem as problem:
            trouble = problem.why
        await give_way()  # pages in memory come without a pause, and keys must get their turn
        if trouble:
            self.trouble = trouble
        return result
