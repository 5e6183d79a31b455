"""What a daemon's line says by itself, before any rule has seen it."""

from functools import lru_cache

from ...model.log import LogKind, digits_alike
from ..unexplained.failures import Glance, glance_at
from ..unexplained.shapes import LONGEST
from .catalogue import SHORT, Recognised, ShapeReading, reading_of, recognise_text, wording_of


def first_look(kind: LogKind, text: str) -> tuple[Glance, Recognised | None]:
    if len(text) > SHORT or not text.isascii():
        return _glance_at_start(digits_alike(text[:LONGEST].encode("ascii", "replace"))), recognise_text(kind, text)
    if kind is LogKind.STARTD:
        return _look_at_startds(text)
    glance, reading = _look_at_shape(kind, digits_alike(text.encode()))
    return glance, reading.of(text)


@lru_cache(maxsize=1024)
def _glance_at_start(alike: bytes) -> Glance:
    return glance_at(alike, wording_of(alike))


@lru_cache(maxsize=1024)
def _look_at_startds(text: str) -> tuple[Glance, Recognised | None]:
    """Most of a startd's lines name no job, and come again word for word. Other daemons' seldom do."""
    glance, reading = _look_at_shape(LogKind.STARTD, digits_alike(text.encode()))
    return glance, reading.of(text)


@lru_cache(maxsize=4096)
def _look_at_shape(kind: LogKind, alike: bytes) -> tuple[Glance, ShapeReading]:
    wording = wording_of(alike)
    return glance_at(alike, wording), reading_of(kind, alike, wording)
