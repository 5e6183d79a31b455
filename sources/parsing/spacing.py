"""Undoes what HTML mail, web pages and grep do to a text: entities, curly quotes, colours, spoilt line ends."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

Line = tuple[int, bytes]  # its place in the text as it was given, and what it says

_HEADER = rb"\d{3} \(\d+\.\d+\.\d+\) +\d"
_WEB_MARK = re.compile(rb"(?m)^\d[^<\n]{,300}?(?:&(?:lt|gt|quot);| \xe2\x80\x9c|n\xe2\x80\x99t)")
_TERMINAL_MARK = re.compile(rb"(?m)^[^\n\x1b\xc2]{,300}(?:\x1b\[[\d;]*[mK]|\xc2\xa0)")
_EVENTS_IN_A_LINE = re.compile(
    rb"(?m)^(?:\.\.\. +%s|%s[^\n]{,2000}? \.\.\.(?: +%s| *$)|%s[^\n]{,300}?%s)" % ((_HEADER,) * 5)
)

_ENTITIES = {b"&lt;": b"<", b"&gt;": b">", b"&quot;": b'"', b"&#39;": b"'", b"&nbsp;": b" ", b"&amp;": b"&"}
_ENTITY = re.compile(b"|".join(_ENTITIES))
_TYPOGRAPHY = {"\u201c".encode(): b'"', "\u201d".encode(): b'"', "\u2018".encode(): b"'", "\u2019".encode(): b"'"}
_TYPOGRAPHIC = re.compile(b"|".join(_TYPOGRAPHY))
# A list's archive keeps only the first byte of a no-break space or a curly quote, and shows that as a letter.
_MANGLED = re.compile(
    "(?P<blanks>(?:Â)+)(?=[ \\d]|$)|(?<=n)(?P<apostrophe>â)(?=t\\b)|(?<=ERROR )â|â(?= at line)".encode()
)
_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")
_RUN_TOGETHER = re.compile(rb"(?:\.\.\. +)?%s" % _HEADER)
_LOST_LINE_END = re.compile(rb" (?=\t|   +[A-Z]|\.\.\.(?: +%s| *$))|(?<=\.\.\.) +(?=%s)" % (_HEADER, _HEADER))
_NEXT_EVENT = re.compile(rb"(?<=.{20})(?=%s)" % _HEADER)  # where grep has left out the "..."
_USUAL_WRAPS = range(50, 101)


def is_spoilt(sample: bytes) -> bool:
    """True if the text needs repair. The first two patterns are slow, so literals are searched for first."""
    if any(hint in sample for hint in (b"&lt;", b"&gt;", b"&quot;", b"\xe2")) and _WEB_MARK.search(sample):
        return True
    if any(hint in sample for hint in (b"\x1b", b"\xc2")) and _TERMINAL_MARK.search(sample):
        return True
    if b"\xc3" in sample and _MANGLED.search(sample):
        return True
    return _EVENTS_IN_A_LINE.search(sample) is not None


def plain(line: bytes) -> bytes:
    """The line without colours, entities and curly quotes. Entities beside a bare `<` stay: it is an XML event."""
    if b"\x1b" in line:
        line = _COLOUR.sub(b"", line)
    if b"&" in line and b"<" not in line:
        line = _ENTITY.sub(lambda found: _ENTITIES[found[0]], line)
    if b"\xc3" in line:
        line = _MANGLED.sub(_unmangled, line)
    if b"\xe2\x80" in line:
        line = _TYPOGRAPHIC.sub(lambda found: _TYPOGRAPHY[found[0]], line)
    return line


def _unmangled(found: re.Match[bytes]) -> bytes:
    if found["blanks"]:
        return b" " * (len(found["blanks"]) // 2)
    if found["apostrophe"]:
        return b"'"
    return b'"'


def respaced(lines: Sequence[bytes], start: re.Pattern[bytes]) -> Iterator[Line]:
    added = _added_blanks(lines, start)
    for at, line in enumerate(lines):
        if b"..." in line and _RUN_TOGETHER.match(line):
            yield from ((at, piece) for piece in _LOST_LINE_END.split(line))
        elif line.count(b" (") > 1 and _RUN_TOGETHER.match(line):
            yield from ((at, piece) for piece in _NEXT_EVENT.split(line))
        elif at not in added:
            yield at, line


def _added_blanks(lines: Sequence[bytes], start: re.Pattern[bytes]) -> set[int]:
    """Finds the empty lines inside wrapped records, in a text whose every line has become a paragraph."""
    if any(before.strip() and start.match(line) for before, line in pairwise(lines)):
        return set()
    width = max((len(line) for line in lines if start.match(line) and b" " in line[24:]), default=0)
    added: set[int] = set()
    in_record = False
    for at, line in enumerate(lines):
        if not line.strip():
            continue
        if start.match(line):
            in_record = True
        elif in_record and not lines[at - 1].strip():
            before = lines[at - 2].strip()
            was_wrapped = width in _USUAL_WRAPS and len(before) + 1 + len(line.split()[0]) > min(width, 72) - 8
            in_record = bool(before) and was_wrapped and not line.rstrip().endswith(b"Log:")
            if in_record:
                added.add(at - 1)
    return added
