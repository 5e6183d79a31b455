"""What tools print, among the prose of a paste: errors and their stacks, hold reasons, and rows of ps and top."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...model import events
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.process_row import BARE_NAME, DIRECT_QUERY, read_row
from .event_text import literal
from .kinds import SIGNED_KINDS, kind_of_name, signature
from .stamps import Clock

UNNAMED_JOB = "?"

_STACK = r"[A-Z][A-Z_]{2,}:-?\d{1,5}:"
_ERROR = re.compile(
    r"(?:ERROR|FATAL|WARNING)\b|(?:Error|error|Warning|Fatal error)(?::| from | \(| in |!)|Configuration Error"
    rf"|{_STACK}"
    r"|(?:-- )?(?:Failed to|Can't|Cannot|Couldn't|Could not|Unable to) [a-z]|PERMISSION DENIED|attempt to connect"
    r"|No (?:machines|resources) matched|Transfer (?:in|out)put files failure|Job \d+\.\d+ not found"
    r"|condor_\w+(?:\.exe)?: |[\w.]+(?:Error|Exception): "
    # A daemon's line whose time was cut off
    r"|(?:[A-Z]{2,}_[A-Z_]+|SECMAN|AUTHENTICATE|IO|SSL|FILETRANSFER|KERBEROS|TOKEN|[A-Z][a-z]+(?:[A-Z][a-z]+)+): "
    r"|\w+(?:::\w+)?\(\):? |\w+::\w+: |\*{4} condor_"
)
_PREFIXES = re.compile(r"(?:\(pid:\d+\) )?(?:\(D_[^)]*\) )?(?:\([\d.?]+\) \(\d+\): ?)?(?:slot\d+(?:_\d+)?: )?")
_WITHIN = re.compile(rf"(?:(?<=[:\"'`.)])|(?<=[:.] ))(?:ERROR(?::| \")|{_STACK})")  # quoted in a sentence
_STACK_LINE = re.compile(_STACK)
_PROMPT = re.compile(r"\s*(?:\S*[$#%>]|\[[^\]]+\][$#]) ?(?:sudo )?(?:condor_\w+|ps|top)\b")
_HOLD_ROW = re.compile(
    r"(\d{1,10}\.\d{1,10}) +[\w.@-]+ +(\d\d?/\d\d? +\d\d:\d\d) +(?:(\d+)/(-?\d+) +)?(?!\d+\+\d)(\S.*)"
)
_REASON = re.compile(r"(Hold|Remove)(?:Reason *= *(?=\")|(?: r|R)eason: *)(\S.*)")
_BARE_REASON = re.compile(r"(?:(\d{1,10}\.\d{1,10}) +)?((?:Error from \S+: |Transfer (?:in|out)put files failure).*)")
_ABOUT_HOLDS = re.compile(r"(?i)\bh[eo]ld|HoldReason")
_JOB = re.compile(
    r"^(?:Job )?0*(\d{1,10})\.0*(\d{1,10})(?::| is held)|condor_(?:q|history)\b.* (\d{1,10})\.(\d{1,10})\b"
)
_NUMBER = re.compile(r"(ClusterId|ProcId|HoldReasonCode|HoldReasonSubCode) *= *(-?\d{1,10})$")
_UNFINISHED = re.compile(r" (?:from|to|at|of|file|failed|the|with|for|in|on)\s*$")  # no message ends in such a word
_ASSIGNMENT = re.compile(r"\s*\w+ = ")
_FAILING = re.compile(r"(?i)\b(?:error|failed|denied|cannot|can't|unable|refused|timed out|not found|invalid)\b")
_ASKS_FOR_REASONS = re.compile(r"-a(?:f|uto)\S* .*HoldReason\b")
_JOB_AND_REASON = re.compile(r"(?:(\d{1,10}\.\d{1,10}) +)?(.+)")
_DAGMANS = SIGNED_KINDS.index(LogKind.DAGMAN) + 1
_SHORT_ANSWER = 6  # lines; a tool that prints more is listing something
_LONGEST_MESSAGE = 4000
_TERMINAL_WIDTHS = (80, 100, 120, 132)  # at which a line is cut in mid-word
_WRAPPED_FROM = 45  # a shorter line was not wrapped


class Printed(NamedTuple):
    origin: int  # which line of the paste it begins on
    kind: LogKind
    text: str
    job: str | None = None
    event: JobEvent | None = None
    time: float | None = None


def is_printed(record: LogRecord) -> bool:
    if record.event:
        return "EventTypeNumber" not in record.event.attributes
    return record.kind in (LogKind.TOOL, LogKind.PROCESSES) and kind_of_name(record.source) is not record.kind


def printed_again(record: LogRecord) -> str:
    """The record as text that `printed_in` reads back."""
    if not record.event:
        is_recognised = record.kind is LogKind.PROCESSES or _error_in(record.text) == record.text
        if is_recognised:
            return f"{record.text}\n"
        return f"$ condor_tool\n{record.text}\n"
    label = {events.HELD: "Hold reason: ", events.ABORTED: "Remove reason: "}.get(record.event.number, "")
    reason = record.text.partition("\n\t")[2]
    codes = [f"{name} = {value}\n" for name, value in record.event.attributes.items() if name.endswith("Code")]
    return "".join([f"{label}{reason}\n", *codes])


def interrupts_log(line: str) -> bool:
    """True if the line cannot continue a log's record, even directly below one."""
    return bool(_PROMPT.match(line) or _HOLD_ROW.match(line.strip()) or read_row(line))


def begins_printed(line: str) -> bool:
    text = line.strip()
    return interrupts_log(line) or any(pattern.match(text) for pattern in (_REASON, _BARE_REASON, _ERROR))


def printed_in(lines: Sequence[tuple[int, str]], reference: float) -> Iterator[Printed]:
    """Yields what tools printed among the numbered `lines` that belong to no log. The rest is taken for prose."""
    reader = _PrintedReader(
        Clock(None, "%m/%d %H:%M", reference, only=True), any(_ABOUT_HOLDS.search(t) for _, t in lines)
    )
    for paragraph in _paragraphs(lines):
        yield from reader.read(paragraph)


class _PrintedReader:
    def __init__(self, clock: Clock, about_holds: bool) -> None:
        self._clock = clock
        self._about_holds = about_holds
        self._job = UNNAMED_JOB  # the last that was named

    def read(self, paragraph: Sequence[tuple[int, str]]) -> Iterator[Printed]:
        numbers = {found[1]: int(found[2]) for _, line in paragraph if (found := _NUMBER.match(line.strip()))}
        if "ClusterId" in numbers:
            self._job = f"{numbers['ClusterId']}.{numbers.get('ProcId', 0)}"
        writer = LogKind.TOOL
        if any(signature(line.encode()) == _DAGMANS for _, line in paragraph):  # its log, with the times cut off
            writer = LogKind.DAGMAN
        command = ""  # whose output this is
        for origin, line in _unwrapped(paragraph):
            text = line.strip()
            if named := _JOB.search(text):
                self._job = ".".join(filter(None, named.groups()))
            if _PROMPT.match(line):
                command = text
                if DIRECT_QUERY.search(text):
                    yield Printed(origin, LogKind.PROCESSES, text)
            elif read_row(line) or BARE_NAME.match(line):
                yield Printed(origin, LogKind.PROCESSES, line.rstrip())
            elif event := self._event(origin, text, command, numbers):
                yield event
            elif error := _error_in(text):
                yield Printed(origin, writer, error)
            elif "condor_" in command and len(paragraph) <= _SHORT_ANSWER and _FAILING.search(text):
                yield Printed(origin, LogKind.TOOL, text)

    def _event(self, origin: int, text: str, command: str, numbers: dict[str, int]) -> Printed | None:
        if row := _HOLD_ROW.match(text):
            codes: dict[str, int] = {}
            if row[3]:
                codes = {"HoldReasonCode": int(row[3]), "HoldReasonSubCode": int(row[4])}
            return _held(origin, row[1], row[5], codes)._replace(time=self._clock.time_of(row[2]))
        if reason := _REASON.match(text):
            said = str(literal(reason[2])).removeprefix('"')
            if reason[1] == "Hold":
                return _held(origin, self._job, said, numbers)
            return _event(origin, self._job, events.ABORTED, "Reason", said)
        pattern = _JOB_AND_REASON if _ASKS_FOR_REASONS.search(command) else _BARE_REASON
        bare = pattern.match(text)
        if bare is None or text.endswith("undefined"):
            return None
        job = bare[1] or self._job
        if self._about_holds:
            return _held(origin, job, bare[2], {})
        return _event(origin, job, events.EXCEPTION, "Message", bare[2])


def _paragraphs(lines: Sequence[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    steps = {after[0] - before[0] for before, after in pairwise(lines)}
    is_double_spaced = {2, 4} <= steps and 1 not in steps
    paragraph: list[tuple[int, str]] = []
    for origin, line in lines:
        is_apart = paragraph and origin > paragraph[-1][0] + 1 + is_double_spaced
        # condor_q gives its reason for "Error:" in the next paragraph.
        if is_apart and not paragraph[-1][1].rstrip().endswith("Error:"):
            yield paragraph
            paragraph = []
        paragraph.append((origin, line))
    yield paragraph


def _unwrapped(paragraph: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    """Joins the lines of one message: those that were wrapped, and an error with its stack."""
    joined: list[tuple[int, str]] = []
    width = max((len(line) for _, line in paragraph), default=0)
    before = ""
    for origin, line in paragraph:
        first, message = joined[-1] if joined else (origin, "")
        joint = _joint(message, before, line, width) if len(message) < _LONGEST_MESSAGE else None
        if joint is None:
            joined.append((origin, line))
        elif joint:
            joined[-1] = first, f"{message.rstrip()}{joint}{line.strip()}"
        else:  # it was cut in mid-word
            joined[-1] = first, message + line
        before = line
    return joined


def _joint(message: str, before: str, line: str, width: int) -> str | None:
    """What stood between the message so far, which ends with `before`, and this line. None if the line is apart."""
    is_error = _error_in(message.strip()) is not None
    if is_error and _STACK_LINE.match(line.strip()):
        return "\n"
    if _PROMPT.match(message) or interrupts_log(line):
        return None
    is_row = read_row(f"{message} {line}") and (not read_row(message) or line.strip() == "<defunct>")
    if not (is_row or is_error or begins_printed(message)):
        return None
    if len(before) == width and width in _TERMINAL_WIDTHS:
        return ""
    if is_row or _goes_on(before, line, width):
        return " "
    return None


def _goes_on(before: str, line: str, width: int) -> bool:
    if line.lstrip().startswith(("ERROR", "WARNING", "Error", "****")) or read_row(before):
        return False
    if before.rstrip().endswith(":") or _UNFINISHED.search(before):
        return True
    if _ASSIGNMENT.match(line):
        return False
    was_full = len(before) + 1 + len(line.split()[0]) > min(width, 72) - 8
    if width < _WRAPPED_FROM or not was_full:
        return False
    if before.rstrip().endswith(('"', ".", "!")):  # the message may have ended there
        return len(before) <= 135 and not begins_printed(line)
    return True


def _error_in(text: str) -> str | None:
    prefixes = _PREFIXES.match(text)
    message = text[prefixes.end() :] if prefixes else text
    if message != text or _ERROR.match(message):
        return message
    within = _WITHIN.search(text)
    return text[within.start() :] if within else None


def _held(origin: int, job: str, reason: str, numbers: dict[str, int]) -> Printed:
    codes = {name: value for name, value in numbers.items() if name.startswith("Hold")}
    return _event(origin, job, events.HELD, "HoldReason", reason, **codes)


def _event(origin: int, job: str, number: int, attribute: str, reason: str, **codes: int) -> Printed:
    text = f"{events.EVENTS[number].heading}\n\t{reason}"
    return Printed(origin, LogKind.EVENTS, text, job, JobEvent(number, {attribute: reason, **codes}))
