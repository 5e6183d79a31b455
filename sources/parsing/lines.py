"""The whole lines of one block: what the sieve made of each, and where it lies."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, compress, pairwise

from .sieve import ODD, STAMPED, UNSTAMPED, WANTED, Sieve, bit_table, shape_of

_LINES_BEFORE = 2
_STARTS, _WANTS = bit_table(3), bit_table(WANTED)
_STAMPS, _UNSTAMPED, _ODDS = bit_table(3, STAMPED), bit_table(3, UNSTAMPED), bit_table(ODD)
_CLEAN_STAMPS = bit_table(3 | ODD, STAMPED)
_SET = re.compile(b"\1")
_start_of = re.Match[bytes].start
_CAUGHT = shape_of(b"Caught signal")


class MarkedLines:
    """Lines are counted from 0, and each bytearray has a byte for each of them."""

    def __init__(self, block: bytes, sieve: Sieve) -> None:
        self.block = block
        self.marks, self.shapes = sieve.sort(block)
        self.count = len(self.marks)
        self.starts = self.marks.translate(_STARTS)  # the first lines of records
        self.wants = self.marks.translate(_WANTS)
        self.odds = self.marks.translate(_ODDS)
        self.stamps = self.marks.translate(_STAMPS)
        for at in positions(self.marks.translate(_UNSTAMPED)):
            if at and self.text(at).startswith(b"Stack") and _CAUGHT in self.shapes[at - 1]:
                self.starts[at] = 0  # "Stack dump" belongs to "Caught signal"

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(map(len, self.shapes))]

    def text(self, at: int) -> bytes:
        """The line with that number. The first call measures all lines, which most blocks never need."""
        return self.block[self._offsets[at] : self._offsets[at + 1] - 1]

    def offset_from_end(self, at: int) -> int:
        """The offset of line `at`, or for `count` the end of the last line. It is quick for the last few lines."""
        return self.block.rfind(b"\n") + 1 - self.length(at, self.count)

    def length(self, first: int, end: int) -> int:
        """The length of the lines from `first` up to `end`, with their newlines."""
        return len(b"".join(self.shapes[first:end]))  # three times as fast as a sum of their lengths

    def wanted(self, stop: int) -> Iterator[tuple[int, int]]:
        """Each wanted line before `stop`, and where in the block it begins."""
        shapes, join = self.shapes, b"".join
        wanted = positions(self.wants[:stop])
        gaps = [len(join(shapes[previous:at])) for previous, at in pairwise([0, *wanted])]
        return zip(wanted, accumulate(gaps), strict=True)

    def plain(self) -> bytes:
        """A flag for each line: 1 if it is a whole record with a time, and holds no secret and no second record."""
        is_clean = int.from_bytes(self.marks.translate(_CLEAN_STAMPS), "big")
        ends_record = int.from_bytes(self.starts[1:] + b"\1", "big")
        return (is_clean & ends_record).to_bytes(self.count, "big")

    def want_lines_before(self, needy: set[bytes]) -> None:
        """Adds the records before each wanted line that has one of these shapes."""
        if not needy:
            return
        wanted = positions(self.wants)
        for at in compress(wanted, map(needy.__contains__, map(self.shapes.__getitem__, wanted))):
            for _ in range(_LINES_BEFORE):
                at = self.starts.rfind(1, 0, at)
                if at < 0:
                    break
                self.wants[at] = 1


def line_after(line: int | None, count: int) -> int | None:
    """The number of the line `count` lines further on, or None if line numbers are not known."""
    if line is None:
        return None
    return line + count


def positions(flags: bytearray) -> list[int]:
    return list(map(_start_of, _SET.finditer(flags)))
