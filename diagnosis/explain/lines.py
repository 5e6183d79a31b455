"""Finds what can be explained in a log record, and grades it."""

import re
from collections.abc import Callable, Iterator

from ...model.events import EVENTS, event_meaning
from ...model.log import LogKind
from ...model.logbook import Explanation, Level, Meaning
from ..causes.table import cause_of
from ..unexplained.harmless import Harmlessness, harmlessness_of
from .commands import NUMBERS, command_meaning
from .exits import daemon_exit, job_exit, shadow_exit, starter_exit
from .holds import hold_meaning
from .messages import MESSAGES
from .states import ACTIVITIES, STATES
from .system import errno_meaning, signal_meaning, windows_exception

_Read = Callable[[re.Match[str], LogKind], Meaning | None]
_N = r"(-?\d{1,10})\b"
_EXITS = {LogKind.SHADOW: shadow_exit, LogKind.STARTER: starter_exit}


def _number(meaning: Callable[[int], Meaning | None]) -> _Read:
    return lambda match, _: meaning(int(match[match.lastindex or 0]))


def _exit(meaning: Callable[[int], Meaning]) -> _Read:
    return _number(lambda status: windows_exception(status) or meaning(status))


def _own_exit(match: re.Match[str], kind: LogKind) -> Meaning:
    named = {"shadow": shadow_exit, "starter": starter_exit, "dagman": job_exit}.get((match[1] or "").lower())
    return (named or _EXITS.get(kind, daemon_exit))(int(match[2]))


def _death(match: re.Match[str], _: LogKind) -> Meaning:
    return signal_meaning(int(match[1]))._replace(level=Level.FAULT)


def _hold(match: re.Match[str], _: LogKind) -> Meaning:
    return hold_meaning(int(match[1]), int(match[2] or 0), match.string)


# Each entry has lower-case hints, a pattern and a reader. The pattern is tried only on a line that holds a hint.
_NUMBERS: tuple[tuple[tuple[str, ...], re.Pattern[str], _Read], ...] = tuple(
    (tuple(hints.split("|")), re.compile(pattern), read)
    for hints, pattern, read in list[tuple[str, str, _Read]](
        [
            ("with status", rf"Shadow pid \d+ .{{0,40}}exited with status {_N}", _exit(shadow_exit)),
            ("exit reason", rf"reports job exit reason {_N}", _number(shadow_exit)),
            ("with status", rf"Starter pid \d+ exited with status {_N}", _exit(starter_exit)),
            ("with status", rf"The \w+ \(pid \d+\) exited with status {_N}", _exit(daemon_exit)),
            ("with status", rf"(?:_(\w+)\) (?:pid \d+ )?)?EXITING WITH STATUS {_N}", _own_exit),
            (
                "status|return value",
                rf"(?:Process exited, pid=\d+, status=|terminated: exited with status |\(return value ){_N}",
                _exit(job_exit),
            ),
            (" died ", r"(?:Starter pid \d+|Shadow pid \d+|The \w+ \(pid \d+\)) died .{0,9}signal (\d{1,3})\b", _death),
            ("signal", r"(?i)\bsignal[ =:(]{1,2}(\d{1,3})\b", _number(signal_meaning)),
            ("code", rf"(?i)\bcode[ =:]+{_N},? +subcode[ =:]+{_N}", _hold),
            ("hold state", rf"Hold state \(code {_N},{_N}\)", _hold),
            ("reasoncode", rf"(?:Hold|Vacate)ReasonCode\W{{1,5}}{_N}()", _hold),
            ("errno", r"(?i)\berrno(?: is)?[ =:(]{1,4}(\d{1,5})\b", _number(errno_meaning)),
            (
                "exception",
                r"(?i)exception(?: code:)? (?:0x)?(C0[0-9A-F]{6})",
                lambda m, _: windows_exception(int(m[1], 16)),
            ),
            ("command", r"(?i)\bcommand(?: int)?[ =:(]{1,2}(\d{1,5})\b(?![./:]\d)", _number(command_meaning)),
            ("eventtypenumber", r"EventTypeNumber\W{1,5}(?:i>)?(\d{1,3})\b", _number(event_meaning)),
        ]
    )
)
_EVENT = re.compile(r"(\d{3}) \(\d+\.-?\d+\.-?\d+\) ")
_FATAL = re.compile(r'ERROR ".*" at line \d+ in file', re.DOTALL)
_FATAL_ERROR = Meaning("Fatal error", "the daemon stops here; the file and line are in HTCondor's source", Level.FAULT)
_CHANGE = re.compile(r"Changing (?:state|activity|state and activity): [\w/]+ -> (\w+)(?:/(\w+))?")
_COMMAND_NAME = re.compile(r"\b[A-Z]{2,}(?:_[A-Z]+)+\b|\b(?:ALIVE|RESCHEDULE|NEGOTIATE)\b")
_WORDINGS = tuple((wording, level, text) for each, level, text in MESSAGES for wording in each.split("|"))
_FAULT_WORDS = re.compile(
    r"(?<![\w./-])(?:ERROR|Error|FATAL|[Ff]atal error|FAILED|[Ff]ailed|EXCEPTION)\b(?! ?= ?(?:0|\"?/))"
)
_WARNING_WORDS = re.compile(
    r"(?<![\w./-])(?:WARNING|Warning|[Tt]imed out|[Cc]an't|[Cc]annot|[Uu]nable to|[Cc]ould not)\b"
)
_NONE_FAILED = re.compile(r"\b0 failed|\bDone +Pre +Queued")

# Every record that is graded as a fault holds one of these, so a search for the next can pass over the rest.
FAULT_HINTS = tuple(
    dict.fromkeys(
        hint
        for hint in (
            *("error", "fatal", "failed", "exception", "with status", "status=", "exit reason", "signal", "value -"),
            *(f"{number:03} (" for number, event in EVENTS.items() if event.level is Level.FAULT),
            *(wording.lower() for wording, level, _ in _WORDINGS if level is Level.FAULT),
        )
    )
)


def explain(text: str, kind: LogKind, raw: str = "") -> Explanation:
    """Explains a record. `text` is all of it without prefixes; `raw` is its first line, with an event's number."""
    text = text[:4000]
    meanings, level = _graded_meanings(text, kind, raw)
    meanings += _changes(text)
    meanings += filter(
        None, (command_meaning(NUMBERS[name]) for name in _COMMAND_NAME.findall(text) if name in NUMBERS)
    )
    by_topic: dict[str, Meaning] = {}
    for meaning in meanings:
        by_topic.setdefault(meaning.topic, meaning)
    return Explanation(tuple(by_topic.values()), level)


def grade(text: str, kind: LogKind, raw: str = "") -> Level:
    """The level that `explain` would give, at less cost."""
    _, level = _graded_meanings(text[:4000], kind, raw)
    return level


def _graded_meanings(text: str, kind: LogKind, raw: str) -> tuple[list[Meaning], Level]:
    """Returns the meanings that bear on a record's level, and that level."""
    meanings: list[Meaning] = []
    if event := _EVENT.match(raw):
        meanings.append(event_meaning(int(event[1])))
    if _FATAL.search(text):
        meanings.append(_FATAL_ERROR)
    # A known message has the level of its entry, however alarming its words are.
    if message := message_meaning(text):
        meanings.append(message)
        level = message.level
    else:
        level = _level_by_words(text)
    meanings += _number_meanings(text, kind)
    return meanings, max([level, *(each.level for each in meanings)])


def message_meaning(text: str) -> Meaning | None:
    """The meaning of the message as a whole, if it is a known one."""
    for wording, level, said in _WORDINGS:
        if wording in text:
            return Meaning("“" + wording.strip(' /"') + "”", said, level)
    if (cause := cause_of(text)) and cause.kind:
        level = max(Level.NOTABLE, _level_by_words(text))
        return Meaning("“" + cause.kind.name + "”", f"{cause.subject or 'the daemon'} {cause.meaning}", level)
    return None


def _number_meanings(text: str, kind: LogKind) -> Iterator[Meaning]:
    lower = text.lower()
    for hints, pattern, read in _NUMBERS:
        if any(hint in lower for hint in hints):
            yield from filter(None, (read(match, kind) for match in pattern.finditer(text)))


def _level_by_words(text: str) -> Level:
    head = text.partition("\n")[0]
    if _FAULT_WORDS.search(head) and not _NONE_FAILED.search(head):
        return Level.NORMAL if harmlessness_of(head) is Harmlessness.ROUTINE else Level.FAULT
    if _WARNING_WORDS.search(head):
        return Level.NOTABLE
    return Level.NORMAL


def _changes(text: str) -> Iterator[Meaning]:
    change = _CHANGE.search(text)
    if change is None:
        return
    for name in change.groups():
        if name in STATES:
            yield Meaning(f"State {name}", STATES[name])
        elif name in ACTIVITIES:
            yield Meaning(f"Activity {name}", ACTIVITIES[name])
