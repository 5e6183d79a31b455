"""Which daemon wrote a log."""

import re
from functools import lru_cache

from ...model.log import LogKind, LogRecord

SOME_DAEMON = "A daemon"  # the writer of a pasted line that could be any one's

_DAEMON_KINDS = (LogKind.MASTER, LogKind.STARTD, LogKind.SCHEDD, LogKind.COLLECTOR, LogKind.NEGOTIATOR)
_DAEMON_LOGS = {
    "CredLog": "CREDD",
    "DefragLog": "DEFRAG",
    "GangliadLog": "GANGLIAD",
    "HADLog": "HAD",
    "JobRouterLog": "JOB_ROUTER",
    "KbdLog": "KBDD",
    "ReplicationLog": "REPLICATION",
    "RoosterLog": "ROOSTER",
    "SharedPortLog": "SHARED_PORT",
}
_SUFFIX = re.compile(r"[.@].*")  # of a rotated log, or of a glidein's


def daemon_of(record: LogRecord) -> str | None:
    """The master, or the daemon under it, that wrote the record. None for a starter, a shadow or a tool."""
    return _daemon_of_log(record.kind, record.source)


def writer_of(record: LogRecord) -> str:
    """The name of whatever wrote the record, or of its file where that is not known."""
    return writer_of_log(record.kind, record.source)


def title_of(record: LogRecord) -> str:
    """The writer's name, to begin a sentence. The name of a paste's file says nothing of who wrote its lines."""
    if record.kind is LogKind.TOOL:
        return "A tool"
    if record.kind is LogKind.OTHER and "Log" not in record.source:
        return SOME_DAEMON
    return writer_of(record)


def writer_of_log(kind: LogKind, source: str) -> str:
    if daemon := _daemon_of_log(kind, source):
        return daemon
    if kind is LogKind.OTHER:
        return source
    return kind.value


@lru_cache(maxsize=1024)
def _daemon_of_log(kind: LogKind, source: str) -> str | None:
    if kind in _DAEMON_KINDS:
        return kind.value
    return _DAEMON_LOGS.get(_SUFFIX.sub("", source.rpartition("/")[2]))
