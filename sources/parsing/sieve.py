"""Sorts the lines of a block without visiting them one by one in Python.

Lines that differ only in their numbers have the same shape, and a log has few shapes. Each shape is examined once;
after that a line costs one dictionary look-up, however many literals the rules are interested in.
"""

import re
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from itertools import repeat
from operator import itemgetter

from ...model.log import Need, NeedOf
from ..redaction import is_suspect, redact
from .kinds import signature
from .stamps import stamp_source

# A line's mark. The two low bits say what it starts, the four high ones which daemon wrote it.
CONTINUES, STAMPED, EVENT, UNSTAMPED = range(4)
WANTED = 4
ODD = 8  # holds a secret, or perhaps a second record
_UNSEEN = 255

_SHAPE = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_MOST_BYTES = 8 << 20  # of shapes kept
_EVENT = re.compile(rb"\d{3} \(-?\d+\.-?\d+\.-?\d+\) +\d")
_AD = re.compile(rb'\s*<c>|\{\s*(?:$|")')
_UNSTAMPED = re.compile(rb"Caught signal \d|Stack dump for process|dprintf\(\) had a fatal error")
_GLUED = re.compile(rb":\d\d:\d\d|[A-Za-z.)][12]\d{9}[ .]")


def bit_table(mask: int, value: int | None = None) -> bytes:
    """A table for `bytes.translate`. It gives 1 for marks with any bit of `mask`, or with exactly `value` there."""
    if value is None:
        return bytes(bool(mark & mask) for mark in range(256))
    return bytes(mark & mask == value for mark in range(256))


def shape_of(text: bytes) -> bytes:
    return text.translate(_SHAPE)


class Sieve:
    def __init__(
        self, time_format: str | None, interest: frozenset[bytes] | None, need_of: NeedOf | None, named: bool
    ) -> None:
        """`need_of` may want lines that hold no literal of the interest. `named`: the log is one daemon's."""
        self.with_lines_before: set[bytes] = set()  # the shapes that need them
        self._need_of = need_of
        self._stamp = re.compile(stamp_source(time_format))
        self._wanted = None if interest is None else {shape_of(literal).decode("latin-1") for literal in interest}
        self._named = named
        self._marks: dict[bytes, int] = {}
        self._bytes = 0

    def sort(self, block: bytes) -> tuple[bytearray, list[bytes]]:
        """Returns a mark and a shape for each whole line. A shape is as long as its line, with the newline."""
        shapes = BytesIO(shape_of(block)).readlines()  # twice as fast as `split`
        if shapes and not block.endswith(b"\n"):
            shapes.pop()
        if self._bytes > _MOST_BYTES:
            self._marks, self.with_lines_before, self._bytes = {}, set(), 0
        known = self._marks
        if len(shapes) > 1:
            with suppress(KeyError):  # most blocks have no new shape, and this is the quickest look-up of many
                return bytearray(itemgetter(*shapes)(known)), shapes
        marks = bytearray(map(known.get, shapes, repeat(_UNSEEN)))
        at = marks.find(_UNSEEN)
        lines = block.split(b"\n") if at >= 0 else []
        while at >= 0:
            shape = shapes[at]
            mark = known.get(shape)
            if mark is None:
                mark = known[shape] = self._examine(lines[at], shape)
                self._bytes += len(shape) + 100
            marks[at] = mark
            at = marks.find(_UNSEEN, at + 1)
        return marks, shapes

    def _examine(self, line: bytes, shape: bytes) -> int:
        holds = shape.decode("latin-1").__contains__  # several times faster than that of bytes
        mark = CONTINUES
        if self._wanted is None or any(map(holds, self._wanted)):
            mark = WANTED
        stamp = self._stamp.match(line)
        need = self._need_of(line, stamp is not None) if self._need_of else Need.NONE
        if need is not Need.NONE:
            mark |= WANTED
        if need is Need.WITH_LINES_BEFORE:
            self.with_lines_before.add(shape)
        if stamp:
            mark |= STAMPED
            if not self._named:
                mark |= signature(line) << 4
            if not mark & WANTED or _GLUED.search(line, stamp.end()):
                return mark | ODD  # unwanted lines are seldom read, so their search for secrets is put off
        elif _EVENT.match(line) or (not self._named and _AD.match(line)):
            mark |= EVENT | WANTED
        elif _UNSTAMPED.match(line):
            mark |= UNSTAMPED | WANTED
        elif _GLUED.search(line) and self._stamp.search(line) and not line[:1].isspace():
            return mark | ODD
        if is_suspect(line) and redact(text := line.decode("latin-1")) != text:
            mark |= ODD
        return mark


@lru_cache(maxsize=16)  # each kind of log has an interest of its own
def shared_sieve(
    time_format: str | None, interest: frozenset[bytes] | None, need_of: NeedOf | None, named: bool
) -> Sieve:
    """One `Sieve` for all files that are read alike, so that each shape is examined once."""
    return Sieve(time_format, interest, need_of, named)
