"""Enum members for the code that runs for every line of a log."""

from enum import Enum
from typing import TypeVar, cast

E = TypeVar("E", bound=Enum)


def members_of(enum: type[E]) -> type[E]:
    """The same members on a plain class, to be read by name and for nothing else.

    Before Python 3.12, reading one from its Enum takes as long as three function calls.
    """
    return cast(type[E], type(enum.__name__, (), dict(enum.__members__)))
