"""A window on several logs merged by time, which can be moved to any place in them in bounded memory."""

import asyncio
import heapq
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from ...model.logbook import LogLine
from .cursor import LineFilter, LogCursor, Pick
from .lines import Grade

_AT_ONCE = 8
_REORDERED = 300


class Scrollback:
    """Lines are numbered from an arbitrary zero, and keep their numbers while the window moves.

    Cancelling any of its coroutines leaves it whole.
    """

    def __init__(self, picks: Sequence[Pick], grade: Grade, until: float | None = None) -> None:
        """The window starts empty, at the end of each log. No line later than `until` is ever shown."""
        self.lines: deque[LogLine] = deque()
        self.first = 0  # the number of lines[0]
        self._until = until
        self._grade = grade
        self._cursors = [LogCursor(pick, grade) for pick in picks]
        self._by_log = {cursor.buffer.log: cursor for cursor in self._cursors}

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1

    @property
    def at_start(self) -> bool:
        return all(cursor.time_above is None for cursor in self._cursors)

    @property
    def at_end(self) -> bool:
        return not any(self._is_due(cursor.time_below) for cursor in self._cursors)

    @property
    def trouble(self) -> str:
        return next((cursor.trouble for cursor in self._cursors if cursor.trouble), "")

    @property
    def passed(self) -> int:
        """The most bytes that have been read upwards in one log."""
        return max((cursor.passed for cursor in self._cursors), default=0)

    def try_again(self) -> None:
        for cursor in self._cursors:
            if cursor.trouble:
                cursor.trouble, cursor.exhausted = "", False

    async def go_to_start(self) -> None:
        await self._each(self._cursors, LogCursor.go_to_start)

    async def go_to_time(self, time: float) -> None:
        await self._each(self._cursors, lambda cursor: cursor.go_to_time(time))

    async def go_to_line(self, line: LogLine) -> bool:
        """Makes `line` line 0. Returns False if it is not among the lines that this view shows."""
        old = self._by_log.get(line.log)
        if old is None:
            return False
        own = self._cursors[self._cursors.index(old)] = LogCursor(old.pick, self._grade, line.position)
        self._by_log[line.log] = own
        await own.read_below()
        if not own.below or own.below[0].position != line.position:
            return False
        await self._each([each for each in self._cursors if each is not own], lambda each: each.go_to_time(line.time))
        self.lines.append(own.below.popleft())
        return True

    def beyond(self, sieve: LineFilter, upwards: bool) -> "Scrollback":
        """A view of only the lines that pass the sieve, starting at one edge of this window."""
        other = Scrollback((), self._grade, self._until)
        other._cursors = [
            LogCursor(each.pick.narrowed(sieve), self._grade, each.upper_edge if upwards else each.lower_edge)
            for each in self._cursors
        ]
        return other

    async def older(self, count: int, pages: float = float("inf")) -> int:
        """Adds up to `count` lines at the top, reading at most so many pages. Says how many it added."""
        timed = ((cursor.time_above, at) for at, cursor in enumerate(self._cursors))
        heap = [(-time, -at) for time, at in timed if time is not None]
        heapq.heapify(heap)
        added = 0
        while heap and added < count:
            at = -heapq.heappop(heap)[1]
            cursor = self._cursors[at]
            if not cursor.above:
                if (pages := pages - 1) < 0:
                    break
                await cursor.read_above()
            elif self._is_due((line := cursor.above.pop()).time):
                self.lines.appendleft(line)
                self.first -= 1
                added += 1
            if (time := cursor.time_above) is not None:
                heapq.heappush(heap, (-time, -at))
        return added

    async def newer(self, count: int, pages: float = float("inf"), reorder: bool = False) -> int:
        """Adds lines at the bottom, as `older` does at the top. `reorder` sorts late lines in among the last ones."""
        for cursor in self._cursors:
            cursor.stalled = False
        unread = [cursor for cursor in self._cursors if not cursor.below and cursor.time_below is not None]
        await self._each(unread, LogCursor.read_below)
        added = -self._make_room() if reorder else 0
        timed = ((cursor.time_below, at) for at, cursor in enumerate(self._cursors))
        heap = [(time, at) for time, at in timed if time is not None]
        heapq.heapify(heap)
        while heap and added < count and self._is_due(heap[0][0]):
            at = heapq.heappop(heap)[1]
            cursor = self._cursors[at]
            if cursor.below:
                self.lines.append(cursor.below.popleft())
                added += 1
            elif (pages := pages - 1) < 0:
                break
            else:
                await cursor.read_below()
            if (time := cursor.time_below) is not None:
                heapq.heappush(heap, (time, at))
        return added

    def keep_only(self, low: int, high: int) -> None:
        while self.lines and self.first < low:
            line = self.lines.popleft()
            self._by_log[line.log].put_above(line)
            self.first += 1
        while self.lines and self.last > high:
            line = self.lines.pop()
            self._by_log[line.log].put_below(line)

    def _make_room(self) -> int:
        """Takes back the last lines that are later than a line which has just come. Returns how many."""
        earliest = min((cursor.below[0].time for cursor in self._cursors if cursor.below), default=None)
        if earliest is None or len(self._cursors) <= 1:
            return 0
        most = min(len(self.lines), _REORDERED)
        later = next((back for back in range(most) if self.lines[-1 - back].time <= earliest), most)
        self.keep_only(self.first, self.last - later)
        return later

    def _is_due(self, time: float | None) -> bool:
        return time is not None and (self._until is None or time <= self._until)

    async def _each(self, cursors: Sequence[LogCursor], work: Callable[[LogCursor], Awaitable[None]]) -> None:
        """Does the work for a few cursors at a time, so that round trips overlap and keys still get their turn."""
        waiting = iter(cursors)

        async def worker() -> None:
            for cursor in waiting:
                await work(cursor)

        if cursors:
            await asyncio.gather(*(worker() for _ in range(min(_AT_ONCE, len(cursors)))))
