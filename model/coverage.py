"""What was looked at, so that an all-clear can say what it covers."""

from typing import NamedTuple

from .log import LogKind


class LogsRead(NamedTuple):
    """One machine's logs, as far as the rules have read them."""

    host: str | None  # None: files that do not tell whose they are
    names: tuple[str, ...]
    kinds: frozenset[LogKind]
    since: float | None  # the time of the first line read; None when no line has one
    until: float | None
    zoned: bool = True  # False: the times are the logs' wall clock, stored as if UTC


class Coverage(NamedTuple):
    logs: tuple[LogsRead, ...] = ()
