"""Undoes what mail programs and terminals do to lines: quoting, indenting and wrapping."""

import re
from typing import NamedTuple

from .stamps import stamp_source

WIDEST_WRAP = 135

QUOTE = re.compile(rb"(?:[ \t]*(?:>(?!#)|&gt;|\|(?= ))){1,40} ?")
# What the journal, Kubernetes, `docker compose` and pdsh put before a whole line of HTCondor's. Some name the host.
CARRIER = re.compile(
    rb"(?m)^(?:(?:[A-Z][a-z]{2} [ \d]\d [\d:.]{8,15}|\d{4}-\d\d-\d\dT[\d:.Z+-]{8,25}) "
    rb"(?:([\w.-]+) [\w.-]+(?:\[\d+\])?: |std(?:out|err) F )?|([\w.-]+) +\| |([a-z]+[\d.-][a-z\d.-]*): )"
    rb"(?<!\.log: )(?<!\.out: )(?<!\.txt: )(?=\d\d?/\d\d?(?:/\d\d)? \d\d:\d\d:\d\d)"
)
# Lines that HTCondor itself writes without a time.
OWN_LINE = re.compile(
    rb"\s*(?:\.\.\.\s*$|\xe2\x80\xa6|</?c(?:lassads)?>|<a n=|<[?!]|[{}\]],?\s*$|\"\w+\": |[A-Za-z_]\w* = |\" at line"
    rb"|\S{1,999} ?\[0x|```|GSS M\w+ Status|globus_\w+: )"
)
_EVENT_LINE = re.compile(
    rb"\s*(?:Code -?\d+ Subcode|\(\d\) |Usr \d|\d+ +- +[A-Z]|Trying to rec|Can not rec|SlotName:|Reason:|DAG Node:"
    rb"|start(?:d|er) address|Partitionable R|\w+(?: \(\w+\))? +: |Job terminated |Transferring to|Seconds spent)"
)
_BLANK_CARRIED_OVER = re.compile(rb" \S")
_ASSIGNMENT = re.compile(rb" ?\w+ = ")
_WHOLE_HEADER = re.compile(rb"(?:[.!>]|reconnect|failed|files|@\S+:|Subcode -?\d+)$")
_OTHER_STARTS = rb'(?P<event>\d{3} \(-?\d+\.-?\d+\.-?\d+\) +\d|<c>\s*$|\{\s*$|\{ ?")'
_CRASH = rb"Caught signal \d|Stack dump for process|dprintf\(\) had a fatal error"
_ALL_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def record_start(time_format: str | None) -> re.Pattern[bytes]:
    return re.compile(b"%s|%s|%s" % (_OTHER_STARTS, stamp_source(time_format), _CRASH))


def unquote(line: bytes) -> bytes:
    quote = QUOTE.match(line)
    if quote:
        line = line[quote.end() :]
    return line.rstrip(b"\r").replace(b"\xc2\xa0", b" ")


class LineWrapping(NamedTuple):
    """How one text was wrapped, judged from its lines."""

    width: int  # the length of its longest line of several words
    cuts_words: bool  # lines are cut at exactly that width, as by a terminal
    keeps_indents: bool

    @classmethod
    def of(cls, lines: list[bytes], start: re.Pattern[bytes]) -> "LineWrapping":
        broken: list[bytes] = []
        width, in_record = 0, False
        for at, line in enumerate(lines):
            if start.match(line):
                in_record = True
            elif not line.strip():
                in_record = False
            elif in_record and line[:1] != b"\t" and not is_own(lines[at - 1], line):
                broken.append(lines[at - 1])
            if in_record and b" " in line.strip():
                width = max(width, len(line))
        # One message that is repeated wraps alike each time, and so proves no more than once.
        long = {line.translate(_ALL_ZEROS) for line in broken if len(line) > width * 0.6}
        full = sum(len(line) == width for line in long)
        usual_terminal = width in (78, 80, 100, 120, 132) or (width > 80 and len(broken) >= 3)
        return cls(
            width,
            cuts_words=full > 0.8 * len(long) and (full >= 3 or usual_terminal),
            keeps_indents=any(line.startswith((b"\t", b"  ")) for line in lines),
        )

    def joint(self, before: bytes, line: bytes, in_event: bool, after_header: bool) -> bytes:
        """What stood between two lines of one record before it was wrapped."""
        word = line.split(None, 1)[0]
        is_full = len(before) == self.width
        if self.cuts_words and is_full and word != b"..." and line[:1] != b"\t":
            return b""
        overflows = len(before.expandtabs()) + 1 + len(word) > min(self.width, 72) - 8
        if OWN_LINE.match(line) and (in_event or is_own(before, line)):
            return b"\n"
        if in_event:
            if self._begins_line_of_event(before, line, overflows, after_header):
                return b"\n"
        elif overflows and _BLANK_CARRIED_OVER.match(line):
            return b""
        elif line[:1].isspace() or not overflows:
            return b"\n"
        if before.endswith(b":") and word.startswith(b"<"):  # an address
            return b" "
        if is_full and len(before.rsplit(None, 1)[-1]) + len(word) > self.width:  # a word too long for any line
            return b""
        if before.endswith(b" ") or re.search(rb"[A-Za-z]-$", before):
            return b""
        return b" "

    def _begins_line_of_event(self, before: bytes, line: bytes, overflows: bool, after_header: bool) -> bool:
        """True if the event had a line break here before it was wrapped."""
        is_indented = line[:1].isspace()
        if _EVENT_LINE.match(line) or (after_header and is_indented):
            return True
        if self.keeps_indents and not is_indented:
            return False
        if not overflows:
            return True
        return after_header and _WHOLE_HEADER.search(before.rstrip()) is not None


def continues_event(line: bytes) -> bool:
    """True if the line has the form of an event's own, so that it belongs to one even after an empty line."""
    return _EVENT_LINE.match(line) is not None


def is_own(before: bytes, line: bytes) -> bool:
    """True if HTCondor itself wrote this as a line without a time."""
    if not OWN_LINE.match(line):
        return False
    if not _ASSIGNMENT.match(line) or _ASSIGNMENT.match(before):
        return True
    # After a long line, `errno = 25` is the rest of a sentence, though it looks like a line of an ad.
    opens_ad = before.endswith(b":") and line[:1].isupper()
    return opens_ad or len(before) < 45
