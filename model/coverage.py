"""What was looked at: the ground on which an all-clear stands."""

from dataclasses import dataclass

from .log import LogKind


@dataclass(frozen=True)
class LogsRead:
    """One machine's logs, as far as the rules have read them."""

    host: str | None  # None: files that do not tell whose they are
    names: tuple[str, ...]
    kinds: frozenset[LogKind]
    since: float | None  # the time of the first line read; None when no line has one
    until: float | None
    zoned: bool = True  # False: the times are the logs' wall clock, stored as if UTC


@dataclass(frozen=True)
class Coverage:
    logs: tuple[LogsRead, ...] = ()
