"""Tells what a daemon-log record says. To teach it a new wording, add an entry to a module beside this one."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache

from msgspec import Struct

from ...model.log import LogKind, LogRecord, NeedOf, digits_alike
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
SHORT = 400  # characters of a line whose shape is remembered

Recognised = tuple[Message, Fields]


def _candidates(kind: LogKind) -> tuple[tuple[str, Message], ...]:
    """The log's own messages, then the others': the writer of a pasted line is only a guess."""
    if kind is LogKind.OTHER:
        messages = [each for each in MESSAGES if each.log in (kind, None) or not each.ambiguous]
    else:
        messages = [each for each in MESSAGES if each.log in (kind, None)]
        messages += [each for each in MESSAGES if each.log not in (kind, None) and not each.ambiguous]
    return tuple((each.literal, each) for each in messages)


_CANDIDATES = {kind: _candidates(kind) for kind in LogKind}


@cache
def _shaped_candidates(kind: LogKind) -> tuple[tuple[str, tuple[str, Message]], ...]:
    return tuple((digits_alike(each[0].encode()).decode(), each) for each in _CANDIDATES[kind])


class ShapeReading(Struct, frozen=True):
    """What holds for all lines that differ only in their digits."""

    to_try: tuple[tuple[str, Message], ...]  # on the line itself, since it matters to them which its digits are
    message: Message | None = None  # what it is otherwise
    places: tuple[tuple[str, slice], ...] = ()  # of that message's fields

    def of(self, text: str) -> Recognised | None:
        if self.to_try and (found := _first_to_match(self.to_try, text)):
            return found
        message = self.message
        if message is None:
            return None
        fields = message.given.copy()
        for name, place in self.places:
            fields[name] = text[place]
        return message, fields


@lru_cache(maxsize=4096)
def reading_of(kind: LogKind, alike: bytes) -> ShapeReading:
    """Takes `digits_alike` of a short line in ASCII. A log has few such shapes, so most lines meet no pattern."""
    text = alike.decode()
    to_try: list[tuple[str, Message]] = []
    for literal, message in [each for shaped, each in _shaped_candidates(kind) if shaped in text]:
        if message.minds_digits:
            to_try.append((literal, message))
        elif (places := message.places(text)) is not None:
            return ShapeReading(tuple(to_try), message, places)
    return ShapeReading(tuple(to_try))


def recognise(record: LogRecord) -> Recognised | None:
    return recognise_text(record.kind, record.text)


def recognise_text(kind: LogKind, text: str) -> Recognised | None:
    if len(text) > SHORT or not text.isascii():
        return _first_to_match(_CANDIDATES[kind], text)
    return reading_of(kind, digits_alike(text.encode())).of(text)


def _first_to_match(candidates: Iterable[tuple[str, Message]], text: str) -> Recognised | None:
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
