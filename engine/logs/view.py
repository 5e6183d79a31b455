"""The log pane's cursor, and the reading that keeps lines on both sides of it. No key waits for a read."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ...diagnosis.explain.lines import grade
from ...model.logbook import LogId, LogLine, LogWindow
from ...sources.tail.cursor import LineFilter, Pick
from ...sources.tail.scrollback import Scrollback

MARGIN = 120  # lines kept ready on each side of the cursor
_WINDOW = 4 * MARGIN
_PAGES_A_TURN = 12
_UNASKED_READING = 32 << 20  # how far back it looks by itself for a slot's or a job's few lines
_CALM = 0.2  # seconds between two looks at a log that keeps growing

Order = Callable[[], Awaitable[None]]


class LogView:
    def __init__(self, on_window: Callable[[LogWindow], None]) -> None:
        self.following = True
        self._on_window = on_window
        self._picks: Sequence[Pick] = ()
        self._until: float | None = None
        self._filter: Callable[[LogId], LineFilter] | None = None
        self._back = Scrollback((), grade)
        self._cursor = 0
        self._stale = False  # the scrollback lacks logs that have appeared since
        self._order: Order | None = None
        self._work: asyncio.Future[None] | None = None
        self._busy = False
        self._wake = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def line(self) -> LogLine | None:
        return self._back.lines[self._index] if self._back.lines else None

    @property
    def _index(self) -> int:
        last = len(self._back.lines) - 1
        if self.following:
            return max(0, last)
        return max(0, min(last, self._cursor - self._back.first))

    @property
    def _below(self) -> int:
        return len(self._back.lines) - self._index

    async def run(self) -> None:
        try:
            while True:
                await self._wake.wait()
                self._wake.clear()
                order, self._order = self._order, None
                self._work = asyncio.ensure_future(self._carry_out(order))
                await asyncio.wait([self._work])
                if not self._work.cancelled():
                    self._work.result()
        finally:
            for pending in (self._work, self._timer):
                if pending:
                    pending.cancel()

    def show(self, picks: Sequence[Pick], until: float | None = None) -> None:
        """Turns to the end of these logs, as they were at `until`."""
        self._picks, self._until = picks, until
        self.follow()

    def add(self, picks: Sequence[Pick]) -> None:
        """Updates the view after logs have come or gone. A reader who has scrolled back is not disturbed."""
        self._picks, self._stale = picks, True
        self.poke()

    def poke(self) -> None:
        """Has the view look for new lines soon, because a log may have grown."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_CALM, self._wake_after_poke)

    def follow(self) -> None:
        self.following = True
        self._give(self._open_end)

    def pause(self) -> None:
        self._cursor, self.following = self._back.first + self._index, False
        self._publish()

    def step(self, lines: int) -> None:
        back = self._back
        wanted = back.first + self._index + lines
        if wanted > back.last and (self.following or back.at_end):
            self.following = True
        else:
            self._cursor, self.following = max(back.first, min(wanted, back.last)), not back.lines
        if wanted < back.first:
            back.try_again()
        self._wake.set()
        self._publish()

    def to_start(self) -> None:
        async def order() -> None:
            back = self._new()
            await back.go_to_start()
            await back.newer(MARGIN, _PAGES_A_TURN)
            self._use(back, 0)

        self._give(order)

    def set_filter(self, sieve_for: Callable[[LogId], LineFilter] | None) -> None:
        """Sets or clears the filter. A reader who has scrolled back stays at the same line, or else the same time."""
        self._filter = sieve_for
        line = self.line
        if self.following or line is None:
            self._give(self._open_end)
        else:
            self._give(lambda: self._open_near(line))

    def go_to(
        self,
        picks: Sequence[Pick],
        locate: Callable[[], Awaitable[LogLine | None]],
        otherwise: Callable[[LogLine], Sequence[Pick]],
    ) -> None:
        """Moves to the line that `locate` finds: among `picks` if it shows there, or else among `otherwise(line)`."""
        self._picks, self._filter = picks, None

        async def order() -> None:
            line = await locate()
            if line is None:
                self.following = True
                await self._open_end()
            elif not await self._open_at(line):
                self._picks = otherwise(line)
                await self._open_near(line)

        self._give(order)

    def find(
        self, sieve: LineFilter, directions: Sequence[int], on_miss: Callable[[], None], here: bool = False
    ) -> None:
        """Moves to the nearest line that passes, looking up (-1) or down (1); with `here`, the cursor's counts."""

        async def order() -> None:
            for direction in directions:
                if await self._find(sieve, direction, here):
                    return
            on_miss()

        self._give(order)

    def cancel(self) -> bool:
        """Gives up a long search. False if there is none."""
        busy = self._busy
        if busy:
            self._give(None)
        return busy

    async def _find(self, sieve: LineFilter, direction: int, here: bool) -> bool:
        back, lines = self._back, list(self._back.lines)
        start = self._index if here else self._index + direction
        stop = len(lines) if direction > 0 else -1
        for at in range(start, stop, direction):
            if lines and sieve.accepts(lines[at]):
                self._use(back, back.first + at)
                return True
        finder = back.beyond(sieve, upwards=direction < 0)
        read_on = finder.older if direction < 0 else finder.newer
        if not await read_on(1):
            return False
        await self._open_near(finder.lines[0])
        return True

    def _new(self) -> Scrollback:
        self._stale = False
        picks = self._picks
        if self._filter:
            picks = [pick.narrowed(self._filter(pick.buffer.log)) for pick in picks]
        return Scrollback(picks, grade, self._until)

    def _use(self, back: Scrollback, cursor: int) -> None:
        self._back, self._cursor, self.following = back, cursor, False

    async def _read_end(self) -> Scrollback:
        back = self._new()
        if self._until is not None:
            await back.go_to_time(self._until)
        await back.older(MARGIN, _PAGES_A_TURN)
        return back

    async def _open_end(self) -> None:
        self._back = await self._read_end()
        self._cursor = self._back.last

    async def _open_at(self, line: LogLine) -> bool:
        back = self._new()
        if not await back.go_to_line(line):
            return False
        await self._surround(back)
        self._use(back, 0)
        return True

    async def _open_near(self, line: LogLine) -> None:
        if not await self._open_at(line):
            back = self._new()
            await back.go_to_time(line.time)
            await self._surround(back)
            self._use(back, -1)

    async def _surround(self, back: Scrollback) -> None:
        await back.older(MARGIN // 2, _PAGES_A_TURN)
        await back.newer(MARGIN // 2, _PAGES_A_TURN)

    def _give(self, order: Order | None) -> None:
        self._order = order
        if self._work:
            self._work.cancel()
        self._wake.set()

    def _wake_after_poke(self) -> None:
        self._timer = None
        self._wake.set()

    async def _carry_out(self, order: Order | None) -> None:
        slow = asyncio.get_running_loop().call_later(_CALM, self._seem_busy)
        try:
            if order:
                await order()
                self._publish()
            more = await self._keep_up()
        finally:
            slow.cancel()
        self._busy = more
        if more:
            self._wake.set()
        self._publish()

    def _seem_busy(self) -> None:
        self._busy = True
        self._publish()

    async def _keep_up(self) -> bool:
        """Does one turn of reading. Returns True if another is needed."""
        if not self.following:
            await self._back.newer(MARGIN - self._below, _PAGES_A_TURN)
        elif self._stale or await self._back.newer(2 * MARGIN, _PAGES_A_TURN, reorder=True) >= 2 * MARGIN:
            # In a flood only the end is worth parsing; the rules have had every line already.
            end = await self._read_end()
            if self.following:  # the user may have scrolled back meanwhile
                self._back = end
        back = self._back
        if self._wants_older():
            await back.older(MARGIN, _PAGES_A_TURN)
        self._cursor = back.first + self._index
        back.keep_only(self._cursor - _WINDOW, self._cursor + _WINDOW)
        if self.following and not back.at_end:
            self.poke()
        return self._wants_older() or (not self.following and self._below < MARGIN and not back.at_end)

    def _wants_older(self) -> bool:
        asked = self._filter is not None or not self.following
        return self._index < MARGIN - 1 and not self._back.at_start and (asked or self._back.passed < _UNASKED_READING)

    def _publish(self) -> None:
        back = self._back
        self._on_window(
            LogWindow(tuple(back.lines), self._index, self.following, self._busy, back.at_start, back.trouble)
        )
