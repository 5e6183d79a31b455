"""The incremental parser: a log's bytes in, cut anywhere; its records out."""

import re
from datetime import tzinfo
from functools import lru_cache
from itertools import accumulate, pairwise

from ...model.log import LogKind, LogRecord
from .events import is_whole
from .kinds import SIGNED_KINDS, kind_of_name
from .records import RecordMaker
from .sieve import CONTINUES, EVENT, ODD, STAMPED, UNSTAMPED, WANTED, bit_table, shape_of, shared_sieve

LONGEST_LINE = 8 << 20
_LONGEST_HELD = 256 << 10
_LINES_BEFORE = 2

_STARTS, _WANTS, _ODDS = bit_table(3), bit_table(WANTED), bit_table(ODD)
_STAMPS, _UNSTAMPED = bit_table(3, STAMPED), bit_table(3, UNSTAMPED)
_SIGNS = bytes(mark >> 4 for mark in range(256))
_KINDS = (LogKind.OTHER, *SIGNED_KINDS)
_SIGNED_RUN = re.compile(rb"([^\0])(?:\0*\1)*")
_NUMBER_IN_AD = re.compile(rb'"EventTypeNumber"(?:><i>|: ?)(\d{1,3})\b')
_CAUGHT = shape_of(b"Caught signal")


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
        self._sign = 0  # of the daemon that last gave itself away
        self._sieve = shared_sieve(time_format, interest, getattr(interest, "need_of", None), self._kind is not None)
        self._maker = RecordMaker(source, host, zone, time_format, reference)
        numbers: frozenset[int] | None = getattr(interest, "events", None)
        self._unwanted = _headers_but(numbers) if numbers is not None else frozenset[bytes]()
        self._dull: tuple[bytes, ...] = getattr(interest, "dull_endings", ())
        self._held = b""
        self._offset = offset  # of what is held
        self._line = line
        self._stamped = b""  # the last line with a time before it
        self._skipping = False

    def feed(self, data: bytes) -> list[LogRecord]:
        """The records that are now complete. The last one of a daemon waits, since it may go on."""
        if self._skipping:
            end = data.find(b"\n") + 1
            self._offset += end or len(data)
            self._skipping, data = not end, data[end:] if end else b""
        self._held += data
        records = self._take(everything=False) if b"\n" in data else []
        if len(self._held) > LONGEST_LINE and len(self._held) - self._held.rfind(b"\n") > LONGEST_LINE:
            self._held += b"\n"
            records += self._take(everything=True)
            self._offset -= 1
            self._skipping = True
        return records

    def flush(self) -> list[LogRecord]:
        """The record that waits, as far as its lines are whole. A half-written event goes on waiting."""
        return self._take(everything=True, events=False)

    def finish(self) -> list[LogRecord]:
        """All that is left at the end of the file, with the last record whatever the interest."""
        if self._held and not self._held.endswith(b"\n"):
            self._held += b"\n"
        return self._take(everything=True, last=True)

    def _take(self, everything: bool, events: bool = True, last: bool = False) -> list[LogRecord]:
        self._skip_padding()
        block = self._held
        marks, shapes = self._sieve.sort(block)
        if not marks:
            return []
        starts, wants, odds = marks.translate(_STARTS), marks.translate(_WANTS), marks.translate(_ODDS)
        sums = [0, *accumulate(map(len, shapes))]  # line n begins at sums[n] + n
        for at in _positions(marks.translate(_UNSTAMPED)):
            if at and block.startswith(b"Stack", sums[at] + at) and _CAUGHT in shapes[at - 1]:
                starts[at] = 0  # "Stack dump" belongs to "Caught signal"
        count = len(marks)
        final = max(0, starts.rfind(1))
        waiting = block[sums[final] + final : sums[count] + count]
        is_done = everything
        if marks[final] & 3 == EVENT and not (everything and events):
            is_done = is_whole(waiting) and (everything or waiting[:3] not in self._unwanted)
        stop = count if is_done or len(waiting) > _LONGEST_HELD else final
        if last:
            wants[final] = 1
        self._want_lines_before(shapes, starts, wants)
        signs = None if self._kind else self._signs(block, marks, sums)

        records: list[LogRecord] = []
        maker, kind, base, first_line = self._maker, self._kind or LogKind.OTHER, self._offset, self._line
        at = wants.find(1, 0, stop)
        while at >= 0:
            first = at if starts[at] else max(0, starts.rfind(1, 0, at))
            end = starts.find(1, at + 1)
            if end < 0:
                end = count
            begin = sums[first] + first
            raw = block[begin : sums[end] + end - 1]
            line = first_line and first_line + first
            what = marks[first] & 3
            if signs:
                kind = _KINDS[signs[first]]
            record = None
            if what == EVENT:
                if _number_of(raw) not in self._unwanted or (last and end == count):
                    record = maker.event(raw, line, base + begin, odds.find(1, first, end) >= 0)
            elif what == STAMPED and end - first == 1 and not odds[first]:
                if not raw.endswith(self._dull) or (last and end == count):
                    record = maker.stamped(raw, kind, line, base + begin, False)
            elif what == STAMPED:
                records += self._unglued(raw, kind, line, base + begin)
            elif what != CONTINUES or (self._stamped and raw.strip()):
                record = maker.unstamped(raw, kind, line, base + begin, self._near(block, marks, sums, first))
            if record:
                records.append(record)
            at = wants.find(1, end, stop)

        if (stamped := marks.translate(_STAMPS).rfind(1, 0, stop)) >= 0:
            self._stamped = block[sums[stamped] + stamped : sums[stamped + 1] + stamped][:200]
        if signs and stop:
            self._sign = signs[stop - 1]
        self._held = block[sums[stop] + stop :]
        self._offset += sums[stop] + stop
        self._line = first_line and first_line + stop
        return records

    def _want_lines_before(self, shapes: list[bytes], starts: bytearray, wants: bytearray) -> None:
        needy = self._sieve.with_lines_before
        if not needy:
            return
        for at in [at for at in _positions(wants) if shapes[at] in needy]:
            for _ in range(_LINES_BEFORE):
                at = starts.rfind(1, 0, at)
                if at < 0:
                    break
                wants[at] = 1

    def _skip_padding(self) -> None:
        """The zeros that a crash or a truncation under the writer leaves."""
        rest = self._held.lstrip(b"\0")
        self._offset += len(self._held) - len(rest)
        self._held = rest

    def _unglued(self, raw: bytes, kind: LogKind, line: int | None, offset: int) -> list[LogRecord]:
        pieces = (
            self._maker.stamped(
                raw[start:end].rstrip(b"\0"), kind, line and line + raw.count(b"\n", 0, start), offset + start, True
            )
            for start, end in pairwise([0, *self._maker.cuts(raw), len(raw)])
        )
        return [record for record in pieces if record]

    def _near(self, block: bytes, marks: bytearray, sums: list[int], at: int) -> bytes:
        """The stamped line before this one, or failing that the next."""
        stamps = marks.translate(_STAMPS)
        near = stamps.rfind(1, 0, at)
        if near < 0 and (self._stamped or (near := stamps.find(1)) < 0):
            return self._stamped
        return block[sums[near] + near : sums[near + 1] + near]

    def _signs(self, block: bytes, marks: bytearray, sums: list[int]) -> bytearray:
        """Each line's writer. Lines that give none away go with those before them, up to a seam between two logs."""
        signs = marks.translate(_SIGNS)
        done, sign = 0, self._sign
        for run in list(_SIGNED_RUN.finditer(signs)):
            start, new = run.start(), run[1][0]
            seam = self._seam(block, marks, sums, done, start) if sign not in (0, new) else done
            signs[done:seam] = bytes([sign]) * (seam - done)
            signs[seam : run.end()] = bytes([new]) * (run.end() - seam)
            done, sign = run.end(), new
        signs[done:] = bytes([sign]) * (len(signs) - done)
        return signs

    def _seam(self, block: bytes, marks: bytearray, sums: list[int], start: int, stop: int) -> int:
        """The likeliest first line of the next log: where time runs back, after a gap, or at its longest step."""
        best, seam, previous = -1.0, stop, None
        for at in range(max(0, start - 1, stop - 200), stop + 1):
            when = self._maker.clock.time_of(block[sums[at] + at : sums[at + 1] + at])
            if when is None:
                continue
            if previous is not None:
                weight = 3e9 if when < previous else 2e9 if marks[at - 1] & 3 == CONTINUES else when - previous
                if weight >= best:
                    best, seam = weight, at
            previous = when
        return max(seam, start)


@lru_cache(maxsize=4)
def _headers_but(numbers: frozenset[int]) -> frozenset[bytes]:
    return frozenset(b"%03d" % number for number in range(1000) if number not in numbers)


def _number_of(event: bytes) -> bytes:
    """As a text event begins, without parsing it."""
    if event[:1].isdigit():
        return event[:3]
    found = _NUMBER_IN_AD.search(event)
    return found[1].zfill(3) if found else b""


def _positions(flags: bytearray) -> list[int]:
    return [found.start() for found in re.finditer(b"\1", flags)]
