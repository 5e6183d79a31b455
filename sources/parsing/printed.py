"""What tools print, among the prose of a paste: errors and their stacks, hold reasons, and rows of ps and top."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model import events
from ...model.log import JobEvent, LogKind, LogRecord
from ...model.patterns import deferred
from ...model.process_row import read_row
from .event_text import literal
from .kinds import kind_of_name
from .stamps import Clock

UNNAMED_JOB = "?"

_STACK = r"[A-Z][A-Z_]{2,}:-?\d{1,5}:"
_ERROR = deferred(
    r"(?:ERROR|FATAL|WARNING)\b|(?:Error|error|Warning|Fatal error)(?::| from | \(| in |!)"
    rf"|{_STACK}"
    r"|(?:-- )?(?:Failed to|Can't|Cannot|Couldn't|Could not|Unable to) [a-z]|PERMISSION DENIED|attempt to connect"
    r"|No (?:machines|resources) matched|Transfer (?:in|out)put files failure|Job \d+\.\d+ not found"
    r"|condor_\w+(?:\.exe)?: |[\w.]+(?:Error|Exception): "
    # A daemon's line whose time was cut off
    r"|(?:[A-Z]{2,}_[A-Z_]+|SECMAN|AUTHENTICATE|IO|SSL|FILETRANSFER|KERBEROS|TOKEN|[A-Z][a-z]+(?:[A-Z][a-z]+)+): "
    r"|\w+(?:::\w+)?\(\):? |\w+::\w+: "
)
_PREFIXES = deferred(r"(?:\(pid:\d+\) )?(?:\(D_[^)]*\) )?(?:\([\d.?]+\) \(\d+\): ?)?(?:slot\d+(?:_\d+)?: )?")
_WITHIN = deferred(rf"(?:(?<=[:\"'`.)])|(?<=[:.] ))(?:ERROR(?::| \")|{_STACK})")  # quoted in a sentence
_STACK_LINE = deferred(_STACK)
_PROMPT = deferred(r"\s*(?:\S*[$#%>]|\[[^\]]+\][$#]) ?(?:sudo )?(?:condor_\w+|ps|top)\b")
_HOLD_ROW = deferred(r"(\d{1,10}\.\d{1,10}) +[\w.@-]+ +(\d\d?/\d\d? +\d\d:\d\d) +(?:(\d+)/(-?\d+) +)?(?!\d+\+\d)(\S.*)")
_REASON = deferred(r"(Hold|Remove)(?:Reason *= *(?=\")| reason: *)(\S.*)")
_BARE_REASON = deferred(r"(?:(\d{1,10}\.\d{1,10}) +)?((?:Error from \S+: |Transfer (?:in|out)put files failure).*)")
_ABOUT_HOLDS = deferred(r"(?i)\bh[eo]ld|HoldReason")
_JOB = deferred(r"^(?:Job )?0*(\d{1,10})\.0*(\d{1,10})(?::| is held)|condor_(?:q|history)\b.* (\d{1,10})\.(\d{1,10})\b")
_NUMBER = deferred(r"(ClusterId|ProcId|HoldReasonCode|HoldReasonSubCode) *= *(-?\d{1,10})$")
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
    """In a form that `printed_in` reads back."""
    if not record.event:
        return f"{record.text}\n"
    attributes = dict(record.event.attributes)
    reason = attributes.pop("HoldReason", None) or attributes.pop("Reason", "")
    lines = [f"{'Hold' if record.event.number == events.HELD else 'Remove'} reason: {reason}"]
    return "".join(f"{line}\n" for line in (*lines, *(f"{name} = {value}" for name, value in attributes.items())))


def interrupts_log(line: str) -> bool:
    """Whether it cannot be the rest of a log's record, even directly below one."""
    return bool(_PROMPT.match(line) or _HOLD_ROW.match(line.strip()) or read_row(line))


def begins_printed(line: str) -> bool:
    text = line.strip()
    return bool(interrupts_log(line) or _REASON.match(text) or _BARE_REASON.match(text) or _ERROR.match(text))


def printed_in(lines: Sequence[tuple[int, str]], reference: float) -> Iterator[Printed]:
    """`lines` are those that belong to no log, with their places. What is not recognised among them is prose."""
    clock = Clock(None, "%m/%d %H:%M", reference, only=True)
    about_holds = any(_ABOUT_HOLDS.search(line) for _, line in lines)
    job = UNNAMED_JOB
    for paragraph in _paragraphs(lines):
        numbers = {found[1]: int(found[2]) for _, line in paragraph if (found := _NUMBER.match(line.strip()))}
        if "ClusterId" in numbers:
            job = f"{numbers['ClusterId']}.{numbers.get('ProcId', 0)}"
        for origin, line in _unwrapped(paragraph):
            text = line.strip()
            if named := _JOB.search(text):
                job = ".".join(filter(None, named.groups()))
            if read_row(line):
                yield Printed(origin, LogKind.PROCESSES, line.rstrip())
            elif row := _HOLD_ROW.match(text):
                codes = {"HoldReasonCode": int(row[3]), "HoldReasonSubCode": int(row[4])} if row[3] else {}
                yield _held(origin, row[1], row[5], codes)._replace(time=clock.time_of(row[2]))
            elif reason := _REASON.match(text):
                said = str(literal(reason[2])).removeprefix('"')
                yield _held(origin, job, said, numbers) if reason[1] == "Hold" else _removed(origin, job, said)
            elif about_holds and (bare := _BARE_REASON.match(text)):
                yield _held(origin, bare[1] or job, bare[2], {})
            elif error := _error_in(text):
                yield Printed(origin, LogKind.TOOL, error)


def _paragraphs(lines: Sequence[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    paragraph: list[tuple[int, str]] = []
    for origin, line in lines:
        if paragraph and origin > paragraph[-1][0] + 1:
            yield paragraph
            paragraph = []
        paragraph.append((origin, line))
    yield paragraph


def _unwrapped(paragraph: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Joins the lines of one message: those that were wrapped, and an error with its stack."""
    joined: list[tuple[int, str]] = []
    width = max((len(line) for _, line in paragraph), default=0)
    before = ""
    for origin, line in paragraph:
        first, message = joined[-1] if joined else (origin, "")
        is_error = _error_in(message.strip()) is not None
        if is_error and _STACK_LINE.match(line.strip()):
            joined[-1] = first, f"{message}\n{line.strip()}"
        elif (is_error or begins_printed(message)) and not _PROMPT.match(message) and _goes_on(before, line, width):
            joined[-1] = first, f"{message.rstrip()} {line.strip()}"
        else:
            joined.append((origin, line))
        before = line
    return iter(joined)


def _goes_on(before: str, line: str, width: int) -> bool:
    if re.match(r"\s*(?:\w+ = |ERROR|WARNING|Error)", line) or interrupts_log(line) or read_row(before):
        return False
    if before.rstrip().endswith(":"):
        return True
    was_full = len(before) + 1 + len(line.split()[0]) > min(width, 72) - 8
    is_whole = before.rstrip().endswith(('"', ".", "!")) and (begins_printed(line) or len(before) > 135)
    return width >= _WRAPPED_FROM and was_full and not is_whole


def _error_in(text: str) -> str | None:
    prefixes = _PREFIXES.match(text)
    message = text[prefixes.end() :] if prefixes else text
    if message != text or _ERROR.match(message):
        return message
    within = _WITHIN.search(text)
    return text[within.start() :] if within else None


def _held(origin: int, job: str, reason: str, numbers: dict[str, int]) -> Printed:
    codes = {name: value for name, value in numbers.items() if name.startswith("Hold")}
    event = JobEvent(events.HELD, {"HoldReason": reason, **codes})
    return Printed(origin, LogKind.EVENTS, f"Job was held.\n\t{reason}", job, event)


def _removed(origin: int, job: str, reason: str) -> Printed:
    event = JobEvent(events.ABORTED, {"Reason": reason})
    return Printed(origin, LogKind.EVENTS, f"Job was aborted.\n\t{reason}", job, event)
