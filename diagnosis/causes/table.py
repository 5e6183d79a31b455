"""Finds the cause that a line, a fatal error or a hold reason names."""

from functools import lru_cache

from . import grid, launch, network, security, services, system
from .known_cause import KnownCause

# The first entry that matches is a line's cause, and of several causes of one kind the first is the one that is told.
CAUSES: tuple[KnownCause, ...] = (
    *network.LOOPBACK,
    *system.LIMITS,
    *network.PORTS,
    *network.NAMES,
    *services.PROCD,
    *services.JOB_QUEUE,
    *services.EVENT_LOGS,
    *services.NEGOTIATION,
    *services.OVERLOADS,
    *network.CONNECTIONS,
    *launch.LAUNCHES,
    *grid.GRID,
    *security.REFUSALS,
    *system.CLOCKS,
    *system.FATAL,
    *system.ERRNOS,
)
_LONGEST = 1000  # of a text's characters that are searched


@lru_cache(maxsize=1024)
def cause_of(text: str) -> KnownCause | None:
    """The cause that the text names by itself, with no other line beside it."""
    text = text[:_LONGEST]
    return next((cause for cause in CAUSES if not cause.only_with and cause.is_in(text)), None)
