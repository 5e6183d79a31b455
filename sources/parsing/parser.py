"""The incremental parser: a log's bytes in, cut anywhere; its records out."""

import re
from collections.abc import Iterable
from datetime import tzinfo
from functools import lru_cache
from itertools import pairwise

from ...model.log import LogKind, LogRecord, Stretch
from .events import is_whole
from .kinds import SIGNED_KINDS, kind_of_name
from .lines import MarkedLines, line_after
from .records import RecordMaker
from .sieve import CONTINUES, EVENT, STAMPED, Wanted, shared_sieve

LONGEST_LINE = 8 << 20
_LONGEST_HELD = 256 << 10

_SIGNS = bytes(mark >> 4 for mark in range(256))
_KINDS = (LogKind.OTHER, *SIGNED_KINDS)
_SIGNED_RUN = re.compile(rb"([^\0])(?:\0*\1)*")
_NUMBER_IN_AD = re.compile(rb'"EventTypeNumber"(?:><i>|: ?)(\d{1,3})\b')


class LogParser:
    """Parses one file: a daemon's log, an event log in any format, or a mixture.

    `offset` and `line` are those of the first byte fed. With an `interest`, a daemon's record that holds none of
    its literals may be left out, unless its attribute `need_of` wants the line; and so may an event whose number
    is not in its attribute `events`, and a line with one of its `dull_endings`. These attributes are optional.
    `zone`, `time_format` and `reference` are as for Clock.
    """

    def __init__(
        self,
        source: str,
        host: str | None = None,
        *,
        kind: LogKind | None = None,
        zone: tzinfo | None = None,
        time_format: str | None = None,
        reference: float | None = None,
        interest: frozenset[bytes] | None = None,
        offset: int = 0,
        line: int | None = 1,
    ) -> None:
        kind = kind or kind_of_name(source)
        self._kind = None if kind is LogKind.EVENTS else kind
        self._sign = 0  # the `signature` of the last line that showed which daemon wrote it
        self._sieve = shared_sieve(time_format, Wanted.of(interest), self._kind is not None)
        self._maker = RecordMaker(source, host, zone, time_format, reference)
        numbers: frozenset[int] | None = getattr(interest, "events", None)
        self._unwanted = _headers_but(numbers) if numbers is not None else frozenset[bytes]()
        self._dull: tuple[bytes, ...] = getattr(interest, "dull_endings", ())
        self._held = b""
        self._offset = offset  # where `_held` begins in the file
        self._line = line
        self._stamped = b""  # the last line with a time before it
        self._skipping = False

    def feed(self, data: bytes) -> list[LogRecord]:
        """Returns the records that are now complete. A daemon's last record is held back, since it may go on."""
        if self._skipping:
            skipped, newline, data = data.partition(b"\n")
            self._offset += len(skipped) + len(newline)
            self._skipping = not newline
        self._held += data
        records = self._take(everything=False) if b"\n" in data else []
        if len(self._held) > LONGEST_LINE and len(self._held) - self._held.rfind(b"\n") > LONGEST_LINE:
            self._held += b"\n"
            records += self._take(everything=True)
            self._offset -= 1
            self._skipping = True
        return records

    def feed_around(self, data: bytes, stretches: Iterable[Stretch]) -> list[LogRecord]:
        """Feeds the data without these stretches of it, whose lines are only counted."""
        if self._skipping:
            return self.feed(data)
        records: list[LogRecord] = []
        done = 0
        for start, end in stretches:
            self._held += data[done:start]
            records += self._take(everything=True)
            self._offset += end - start
            self._line = line_after(self._line, data.count(b"\n", start, end))
            done = end
        return records + self.feed(data[done:])

    def flush(self) -> list[LogRecord]:
        """Returns the record that was held back, as far as its lines are whole. A half-written event stays held."""
        return self._take(everything=True, events=False)

    def finish(self) -> list[LogRecord]:
        """Returns what is left at the end of the file. The last record is returned whatever the interest."""
        if self._held and not self._held.endswith(b"\n"):
            self._held += b"\n"
        return self._take(everything=True, last=True)

    def _take(self, everything: bool, events: bool = True, last: bool = False) -> list[LogRecord]:
        self._skip_padding()
        lines = MarkedLines(self._held, self._sieve)
        if not lines.count:
            return []
        final = max(0, lines.starts.rfind(1))
        waiting = lines.block[lines.offset_from_end(final) : lines.offset_from_end(lines.count)]
        is_unfinished_event = lines.marks[final] & 3 == EVENT and not is_whole(waiting)
        if is_unfinished_event:
            is_done = everything and events
        elif lines.marks[final] & 3 == EVENT:  # an unwanted one is held back, in case it is the file's last record
            is_done = everything or waiting[:3] not in self._unwanted
        else:
            is_done = everything
        stop = final
        if is_done or len(waiting) > _LONGEST_HELD:
            stop = lines.count
        if last:
            lines.wants[final] = 1
        lines.want_lines_before(self._sieve.with_lines_before)
        signs = None if self._kind else self._signs(lines)

        records = self._records(lines, stop, signs, lines.count if last else -1)

        if (stamped := lines.stamps.rfind(1, 0, stop)) >= 0:
            begin = lines.offset_from_end(stamped)
            self._stamped = lines.block[begin : begin + min(200, len(lines.shapes[stamped]) - 1)]
        if signs and stop:
            self._sign = signs[stop - 1]
        taken = lines.offset_from_end(stop)
        self._held = lines.block[taken:]
        self._offset += taken
        self._line = line_after(self._line, stop)
        return records

    def _records(self, lines: MarkedLines, stop: int, signs: bytearray | None, end_of_file: int) -> list[LogRecord]:
        """Makes the wanted records before line `stop`. The one that ends at line `end_of_file` is always made."""
        records: list[LogRecord] = []
        block, shapes, marks, starts = lines.block, lines.shapes, lines.marks, lines.starts
        maker, kind, base, first_line = self._maker, self._kind or LogKind.OTHER, self._offset, self._line
        unwanted, dull, stamped, is_plain = self._unwanted, self._dull, maker.stamped, lines.plain()
        end = 0  # the line after the latest record
        for at, begin in lines.wanted(stop):
            if is_plain[at]:  # as most are
                raw = block[begin : begin + len(shapes[at]) - 1]
                if not raw.endswith(dull) or at + 1 == end_of_file:
                    if signs:
                        kind = _KINDS[signs[at]]
                    line = first_line + at if first_line else first_line  # `line_after`, without the cost of a call
                    if record := stamped(raw, kind, line, base + begin, False):
                        records.append(record)
                continue
            if at < end:
                continue
            first = at if starts[at] else max(0, starts.rfind(1, 0, at))
            end = starts.find(1, at + 1)
            if end < 0:
                end = lines.count
            if first < at:
                begin -= lines.length(first, at)
            what = marks[first] & 3
            may_be_left_out = what == EVENT and end != end_of_file
            if may_be_left_out and block[begin : begin + 3] in unwanted:
                continue
            raw = block[begin : begin + lines.length(first, end) - 1]
            line = line_after(first_line, first)
            if signs:
                kind = _KINDS[signs[first]]
            record = None
            if what == STAMPED:
                records += self._unglued(raw, kind, line, base + begin)
            elif what == EVENT:
                if not (may_be_left_out and _number_in_ad(raw) in unwanted):
                    record = maker.event(raw, line, base + begin, lines.odds.find(1, first, end) >= 0)
            elif what != CONTINUES or (self._stamped and raw.strip()):
                record = maker.unstamped(raw, kind, line, base + begin, self._near(lines, first))
            if record:
                records.append(record)
        return records

    def _skip_padding(self) -> None:
        """Drops the zeros that a crash leaves in a log, or a truncation while it is being written."""
        rest = self._held.lstrip(b"\0")
        self._offset += len(self._held) - len(rest)
        self._held = rest

    def _unglued(self, raw: bytes, kind: LogKind, line: int | None, offset: int) -> list[LogRecord]:
        """The records in `raw`, which holds several if a line lost its newline."""
        records: list[LogRecord] = []
        for start, end in pairwise([0, *self._maker.cuts(raw), len(raw)]):
            own_line = line_after(line, raw.count(b"\n", 0, start))
            if record := self._maker.stamped(raw[start:end].rstrip(b"\0"), kind, own_line, offset + start, True):
                records.append(record)
        return records

    def _near(self, lines: MarkedLines, at: int) -> bytes:
        """The stamped line before this one, or failing that the next."""
        near = lines.stamps.rfind(1, 0, at)
        if near < 0 and not self._stamped:
            near = lines.stamps.find(1)
        if near < 0:
            return self._stamped
        return lines.text(near)

    def _signs(self, lines: MarkedLines) -> bytearray:
        """Tells who wrote each line. A line with no signature goes with those before it, up to where two logs meet."""
        signs = lines.marks.translate(_SIGNS)
        done, sign = 0, self._sign
        for run in list(_SIGNED_RUN.finditer(signs)):
            start, new = run.start(), run[1][0]
            seam = self._seam(lines, done, start) if sign not in (0, new) else done
            signs[done:seam] = bytes([sign]) * (seam - done)
            signs[seam : run.end()] = bytes([new]) * (run.end() - seam)
            done, sign = run.end(), new
        signs[done:] = bytes([sign]) * (len(signs) - done)
        return signs

    def _seam(self, lines: MarkedLines, start: int, stop: int) -> int:
        """The likeliest first line of the next log: where time runs back, after a gap, or at its longest step."""
        best, seam, previous = -1.0, stop, None
        for at in range(max(0, start - 1, stop - 200), stop + 1):
            when = self._maker.clock.time_of(lines.text(at))
            if when is None:
                continue
            if previous is not None:
                if when < previous:
                    weight = 3e9
                elif lines.marks[at - 1] & 3 == CONTINUES:
                    weight = 2e9
                else:
                    weight = when - previous
                if weight >= best:
                    best, seam = weight, at
            previous = when
        return max(seam, start)


@lru_cache(maxsize=4)
def _headers_but(numbers: frozenset[int]) -> frozenset[bytes]:
    return frozenset(b"%03d" % number for number in range(1000) if number not in numbers)


def _number_in_ad(event: bytes) -> bytes:
    """The number of an XML or JSON event as three digits, found without parsing it. Empty for a text event."""
    if event[:1].isdigit():
        return b""
    found = _NUMBER_IN_AD.search(event)
    return found[1].zfill(3) if found else b""
