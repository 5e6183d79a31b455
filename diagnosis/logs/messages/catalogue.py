"""Tells what a daemon-log record says. To teach it a new wording, add an entry to a module beside this one."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache

from ....model.log import LogKind, LogRecord, NeedOf
from . import credentials, daemons, dagman, jobs
from .message import Fields, Message

MESSAGES: tuple[Message, ...] = (
    *jobs.QUOTATIONS,
    *jobs.STARTD_MESSAGES,
    *jobs.STARTER_MESSAGES,
    *jobs.SCHEDD_MESSAGES,
    *jobs.SHADOW_MESSAGES,
    *jobs.TRANSFERS,
    *daemons.DEATHS,
    *daemons.STARTERS,
    *daemons.ACCESS,
    *daemons.COLLECTORS,
    *daemons.DNS,
    *dagman.COURSE,
    *dagman.NODES,
    *credentials.CREDENTIALS,
    *daemons.DISKS,
    *dagman.COMPLAINTS,
)
_LONGEST = 4000  # of a record's characters that a pattern is tried on: job owners write parts of these lines
_SHORT = 400  # characters of a line whose shape is remembered
_ONE_DIGIT = bytes.maketrans(b"123456789", b"0" * 9)


def _candidates(kind: LogKind) -> tuple[tuple[str, Message], ...]:
    """The log's own messages, then the others': the writer of a pasted line is only a guess."""
    own = [each for each in MESSAGES if each.log in (kind, None) or (kind is LogKind.OTHER and not each.ambiguous)]
    others = [] if kind is LogKind.OTHER else [each for each in MESSAGES if each.log not in (kind, None)]
    return tuple((each.literal, each) for each in own + [each for each in others if not each.ambiguous])


_CANDIDATES = {kind: _candidates(kind) for kind in LogKind}


def _shape(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_ONE_DIGIT)


@lru_cache(maxsize=4096)
def _possible(kind: LogKind, shape: bytes) -> tuple[tuple[str, Message], ...]:
    """Lines that differ only in their digits have the same few candidates, and a log has few such shapes."""
    return tuple((literal, message) for literal, message in _CANDIDATES[kind] if _literal_shape(literal) in shape)


_literal_shape = cache(_shape)


def recognise(record: LogRecord) -> tuple[Message, Fields] | None:
    text = record.text
    candidates = _possible(record.kind, _shape(text)) if len(text) <= _SHORT else _CANDIDATES[record.kind]
    for literal, message in candidates:
        if literal in text and (fields := message.read(text[:_LONGEST])) is not None:
            return message, fields
    return None


class Interest(frozenset[bytes]):
    """The literals of which a record must hold one to matter."""

    by_kind: Mapping[LogKind, "Interest"]  # the fewer that a log needs whose writer is known
    events: frozenset[int] | None = None  # the numbers of the job events that matter; None: all
    dull_endings: tuple[bytes, ...] = ()  # of lines that are not wanted, though their like with other digits are
    need_of: NeedOf | None = None  # may want a line that holds no literal


def interest(
    more: Callable[[LogKind], Iterable[bytes]] = lambda _: (), details: bool = True, need_of: NeedOf | None = None
) -> Interest:
    """`more` gives further literals for each kind of log."""
    wanted = [each for each in MESSAGES if details or not each.detail]

    def of_log(kind: LogKind) -> Interest:
        own = [each for each in wanted if each.log in (kind, None) or (kind is LogKind.OTHER and not each.by_form)]
        literals = Interest([*more(kind), *(each.literal.encode() for each in own)])
        literals.need_of = need_of
        return literals

    literals = of_log(LogKind.OTHER)
    literals.by_kind = {kind: of_log(kind) for kind in LogKind}
    return literals
