"""What a daemon's line says by itself, before any rule has seen it."""

from functools import lru_cache

from ...model.log import KIND, LogKind, digits_alike
from ..unexplained.failures import Glance, glance_at
from ..unexplained.shapes import LONGEST
from .messages.catalogue import Recognised, recognise_text

_LONGEST_REMEMBERED = 400  # characters


def first_look(kind: LogKind, text: str) -> tuple[Glance, Recognised | None]:
    """Most of a startd's lines name no job, and come again word for word. Other daemons' seldom do."""
    if kind is KIND.STARTD and len(text) <= _LONGEST_REMEMBERED:
        return _remembered_look(kind, text)
    return _look(kind, text)


def _look(kind: LogKind, text: str) -> tuple[Glance, Recognised | None]:
    alike = digits_alike(text)
    return glance_at(alike[:LONGEST]), recognise_text(kind, text, alike)


_remembered_look = lru_cache(maxsize=256)(_look)
