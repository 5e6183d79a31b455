"""Tells what a daemon-log record says. To teach it a new wording, add an entry to a module beside this one."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache

from msgspec import Struct

from ...model.log import LogKind, LogRecord, NeedOf, PassOver, digits_alike
from ...model.wordings import Wording, Wordings
from ..unexplained.harmless import harmless_literals
from ..unexplained.sifting import LANDMARKS, is_cue
from . import causes, credentials, daemons, dagman, flow, jobs
from .message import Fields, Message

MESSAGES: tuple[Message, ...] = (
    *jobs.QUOTATIONS,
    *jobs.STARTD_MESSAGES,
    *jobs.STARTER_MESSAGES,
    *jobs.SCHEDD_MESSAGES,
    *jobs.SHADOW_MESSAGES,
    *jobs.TRANSFERS,
    *flow.BEFORE_A_RUN,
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
    *causes.KNOWN_CAUSES,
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
def _wordings() -> Wordings:
    """It knows the landmarks, the harmless lines and the cues of failure too, so a line is cut into words only once."""
    literals = map(str.encode, [*LANDMARKS, *(each.literal for each in MESSAGES)])
    return Wordings([*literals, *harmless_literals()], is_cue)


def wording_of(alike: bytes) -> Wording:
    return _wordings().of(alike)


@lru_cache(maxsize=2048)
def _candidates_among(kind: LogKind, literals: frozenset[bytes]) -> list[tuple[str, Message]]:
    """The candidates that have one of these literals, each with its literal's digits made alike."""
    return [
        (digits_alike(literal.encode()).decode(), message)
        for literal, message in _CANDIDATES[kind]
        if literal.encode() in literals
    ]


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


def reading_of(kind: LogKind, alike: bytes, wording: Wording) -> ShapeReading:
    """Takes `digits_alike` of a short line in ASCII, and its wording."""
    text = alike.decode()
    to_try: tuple[tuple[str, Message], ...] = ()
    for literal, message in _candidates_among(kind, wording.literals):
        if literal not in text:
            continue
        if message.minds_digits:
            to_try += ((message.literal, message),)
        elif (places := message.places(text)) is not None:
            return ShapeReading(to_try, message, places)
    return ShapeReading(to_try)


@lru_cache(maxsize=4096)
def _remembered_reading(kind: LogKind, alike: bytes) -> ShapeReading:
    return reading_of(kind, alike, wording_of(alike))


def recognise(record: LogRecord) -> Recognised | None:
    return recognise_text(record.kind, record.text)


def recognise_text(kind: LogKind, text: str) -> Recognised | None:
    if len(text) > SHORT or not text.isascii():
        return _first_to_match(_CANDIDATES[kind], text)
    return _remembered_reading(kind, digits_alike(text.encode())).of(text)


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
    is_cue: Callable[[bytes], bool] | None = None  # `need_of` is asked only about lines that have such a word
    pass_over: PassOver | None = None  # finds stretches of a file that do not matter, whatever literals they hold


def interest(
    more: Callable[[LogKind], Iterable[bytes]] = lambda _: (), details: bool = True, need_of: NeedOf | None = None
) -> Interest:
    """`more` gives further literals for each kind of log."""
    wanted = [each for each in MESSAGES if details or not each.detail]

    def of_log(kind: LogKind) -> Interest:
        own = [each for each in wanted if each.log in (kind, None) or (kind is LogKind.OTHER and not each.by_form)]
        literals = Interest([*more(kind), *(each.literal.encode() for each in own)])
        literals.need_of, literals.is_cue = need_of, is_cue
        return literals

    literals = of_log(LogKind.OTHER)
    literals.by_kind = {kind: of_log(kind) for kind in LogKind}
    return literals
