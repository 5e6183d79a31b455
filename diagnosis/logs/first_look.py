"""What a daemon's line says by itself, before any rule has seen it."""

from functools import lru_cache

from ...model.log import LogKind, digits_alike
from ..unexplained.failures import Glance, glance_at
from ..unexplained.shapes import LONGEST
from .messages.catalogue import Recognised, recognise_text

LONGEST_REMEMBERED = 400  # characters


def first_look(kind: LogKind, text: str) -> tuple[Glance, Recognised | None]:
    alike = digits_alike(text)
    return glance_at(alike[:LONGEST]), recognise_text(kind, text, alike)


# Changes of state, and the lines of a daemon or a job in a loop, come again word for word.
remembered_look = lru_cache(maxsize=256)(first_look)
