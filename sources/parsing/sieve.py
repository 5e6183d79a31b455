"""Sorts the lines of a block without visiting them one by one in Python.

Lines that differ only in their numbers have the same shape, and a log has few shapes. Each shape is examined once;
after that a line costs one dictionary look-up, however many literals the rules are interested in. Where names
make the shapes many, a new one is first reduced to its wording, which tells what it need be examined for.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from ...model.log import Need, NeedOf, digits_alike
from ...model.wordings import Wording, Wordings
from ..redaction import BYTE_HINTS, redact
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
_IN_BRACES = re.compile(rb"\{[\d/ :]+\}\r?$")  # DAGMan ends each event's line with its time, which begins no record
_GLUED_HINTS = (b":11:11", b"1111111111")  # whatever their digits


def bit_table(mask: int, value: int | None = None) -> bytes:
    """A table for `bytes.translate`. It gives 1 for marks with any bit of `mask`, or with exactly `value` there."""
    if value is None:
        return bytes(bool(mark & mask) for mark in range(256))
    return bytes(mark & mask == value for mark in range(256))


def shape_of(text: bytes) -> bytes:
    return text.translate(_SHAPE)


class Wanted(NamedTuple):
    """The lines that a reader wants, as its interest tells."""

    literals: frozenset[bytes] | None  # None: all lines
    need_of: NeedOf | None  # may want a line that holds no literal
    is_cue: Callable[[bytes], bool] | None  # if given, `need_of` is asked only about lines that have such a word

    @classmethod
    def of(cls, interest: frozenset[bytes] | None) -> "Wanted":
        return cls(interest, getattr(interest, "need_of", None), getattr(interest, "is_cue", None))


class _Suspicions(Struct):
    """What the lines of one wording must be examined for."""

    literals: list[str]  # as shapes, and as text, whose search is several times faster than that of bytes
    need: bool
    secrets: list[str]  # their hints
    second_record: bool
    has_failed: bool = False  # one of them needed the lines before it; the others are then passed on unasked


class Sieve:
    def __init__(self, time_format: str | None, wanted: Wanted, named: bool) -> None:
        """`named`: the log is one daemon's."""
        self.with_lines_before: set[bytes] = set()  # the shapes that need them
        self._literals, self._need_of, is_cue = wanted
        self._stamp = re.compile(stamp_source(time_format))
        self._wordings = Wordings([*(self._literals or ()), *BYTE_HINTS, *_GLUED_HINTS], is_cue)
        self._asks_always = is_cue is None
        self._suspicions = lru_cache(2048)(self._suspicions_of)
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

    def _suspicions_of(self, wording: Wording) -> _Suspicions:
        held = wording.literals
        return _Suspicions(
            [shape_of(literal).decode("latin-1") for literal in held.intersection(self._literals or ())],
            need=bool(wording.cues) or self._asks_always,
            secrets=[hint.decode() for hint in held.intersection(BYTE_HINTS)],
            second_record=not held.isdisjoint(_GLUED_HINTS),
        )

    def _examine(self, line: bytes, shape: bytes) -> int:
        stamp = self._stamp.match(line)
        text = line[stamp.end() :] if stamp else line
        suspected = self._suspicions(self._wordings.of(digits_alike(text)))
        mark = CONTINUES
        if self._literals is None or any(map(shape.decode("latin-1").__contains__, suspected.literals)):
            mark = WANTED
        if suspected.need and (need := self._need(line, stamp is not None, suspected)):
            mark |= WANTED
            if need is Need.WITH_LINES_BEFORE:
                self.with_lines_before.add(shape)
        if stamp:
            mark |= STAMPED
            if not self._named:
                mark |= signature(line) << 4
            if not mark & WANTED:
                return mark | ODD  # unwanted lines are seldom read, so their search for secrets is put off
            if suspected.second_record and _GLUED.search(_IN_BRACES.sub(b"", text)):
                return mark | ODD
        elif _EVENT.match(line) or (not self._named and _AD.match(line)):
            mark |= EVENT | WANTED
        elif _UNSTAMPED.match(line):
            mark |= UNSTAMPED | WANTED
        elif suspected.second_record and not line[:1].isspace() and _GLUED.search(line) and self._stamp.search(line):
            return mark | ODD
        if suspected.secrets and _holds_secret(line.decode("latin-1"), suspected.secrets):
            mark |= ODD
        return mark

    def _need(self, line: bytes, is_first: bool, suspected: _Suspicions) -> Need:
        if self._need_of is None:
            return Need.NONE
        if suspected.has_failed and is_first:
            return Need.WITH_LINES_BEFORE
        need = self._need_of(line, is_first)
        suspected.has_failed |= need is Need.WITH_LINES_BEFORE and not self._asks_always
        return need


def _holds_secret(line: str, hints: list[str]) -> bool:
    return any(map(line.lower().__contains__, hints)) and redact(line) != line


@lru_cache(maxsize=16)  # each kind of log has an interest of its own
def shared_sieve(time_format: str | None, wanted: Wanted, named: bool) -> Sieve:
    """One `Sieve` for all files that are read alike, so that each shape is examined once."""
    return Sieve(time_format, wanted, named)
