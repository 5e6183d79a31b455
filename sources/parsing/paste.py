"""Logs as people pass them on: quoted, wrapped, among prose, several in one text; the master's mail; core reports."""

import heapq
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise

from msgspec import structs

from ...model.events import AD_INFORMATION
from ...model.log import JobEvent, LogKind, LogRecord
from ..decoding import decode
from ..redaction import redact
from .kinds import kind_of_name, slot_of_name
from .lines import line_after
from .parser import LogParser
from .printed import begins_printed, interrupts_log, printed_in
from .records import LONGEST_TEXT
from .spacing import Line, is_spoilt, plain, respaced
from .wrapping import CARRIER, OWN_LINE, WIDEST_WRAP, LineWrapping, continues_event, is_own, record_start, unquote

_MAIL = re.compile(rb'This is an automated email from|"[^"]*condor_\w+[^"]*" on\b')
_CORE = re.compile(rb"\*\*\* Last entry in core file|Exception code: ")
_EXCERPT = re.compile(rb"\*\*\* (?:Last \d+ line|End of file)|-=-=-=")
_MAIL_HOST = re.compile(rb'on\s+(?:machine\s+)?"([\w.-]+)"')
_A_FILE = rb"[\w./\\:-]*(?:[A-Z][a-z]+Log\b[\w.]*|\.log\b|dagman\.out|dprintf_failure\.[A-Z_]+|core\.\w+\.WIN\d\d)"
_FILE_NAME = re.compile(_A_FILE)
_BARE_HEADING = re.compile(rb"\W*(?:\w+ ){0,3}%s(?: (?:on|from|of) \S+| \(.*\))?\W*$" % _A_FILE)
_GREP = re.compile(rb"(?:(%s)[:-])?(?: *\d+[:\t-])?" % _A_FILE)
_FOLDER = re.compile(rb"(?:\./)?([\w][\w.-]*)/[^/]+")
_LEAD_IN = re.compile(rb"[A-Za-z][^\n]{,200}?: +(?=\d+[/-]\d)")  # "We see this: ", and the record on the same line
_BEHIND_HASH = re.compile(rb"(?m)^[> \t]*# ?(?:\d{3} \(\d+\.|\d\d?/\d\d?(?:/\d\d)? \d\d:)")
_HASH = re.compile(rb"^[ \t]*# ?")
_UNINDENTED = re.compile(rb" ?\S")
_TRIGGER = "TriggerEventTypeNumber"
_LONGEST_PRINTED = 4000
_NO_HOSTS = (b"log", b"logs", b"condor")
_TELLTALE = re.compile(rb"(?m)^(?:[ \t]*(?:>|&gt;)|==> |\*\*\* Last |Exception code: |This is an automated)")


def looks_pasted(sample: bytes, time_format: str | None, named: bool) -> bool:
    """True if plain parsing could miss something. A `named` log may have odd lines, so it needs stronger signs."""
    if _TELLTALE.search(sample) or is_spoilt(sample) or CARRIER.search(sample):
        return True
    start = record_start(time_format)
    lines = [line for line in sample.split(b"\n")[:2000] if line.strip()]
    if not named and not any(start.match(line) for line in lines):
        return True
    others = [(before, line.rstrip()) for before, line in pairwise([b"", *lines]) if not start.match(line)]
    if any(start.match(line.lstrip()) and not OWN_LINE.match(line) for _, line in others):
        return True
    strays = [(before, line) for before, line in others if _UNINDENTED.match(line) and not is_own(before, line)]
    if not strays:
        return False
    if not named or any(len(line) < 200 and _BARE_HEADING.match(line) for _, line in strays):
        return True
    width = max((len(line.rstrip()) for line in lines if b" " in line.strip()), default=0)
    if width > WIDEST_WRAP:
        return False
    return any(len(before) + len(line.split()[0]) >= width - 4 for before, line in strays)


@dataclass
class _PasteSection:
    """A stretch of one log, or one mail or core report, with its lines restored."""

    name: str  # as its heading has it
    host: str | None
    whole: LogKind | None = None  # MAIL or CORE: it is one record
    mail: "_PasteSection | None" = None  # the mail that it is part of
    pieces: list[bytes] = field(default_factory=list[bytes])
    origins: list[int] = field(default_factory=list[int])  # for each piece, which line of the text it is

    def add(self, joint: bytes, line: bytes, origin: int) -> None:
        if self.pieces:
            self.pieces[-1] += joint
        self.pieces.append(line)
        self.origins.append(origin)


class PasteParser:
    """Parses a paste, with LogParser's methods. Records keep the lines and offsets of the text as it was given."""

    def __init__(
        self,
        source: str,
        host: str | None,
        *,
        time_format: str | None,
        reference: float,
        interest: frozenset[bytes] | None = None,
        offset: int = 0,
        line: int | None = 1,
    ) -> None:
        self._source = source
        self._host = host
        self._time_format = time_format
        self._reference = reference
        self._interest = interest
        self._start = record_start(time_format)
        self._heading = _PasteSection(source, host)
        self._held = b""
        self._offset = offset
        self._line = line

    def feed(self, data: bytes) -> list[LogRecord]:
        """Holds the newest piece back, so that a text that comes in one piece is judged as a whole."""
        end = len(self._held)
        for _ in range(300):  # to the last record's start
            end = max(0, self._held.rfind(b"\n", 0, max(0, end - 1)) + 1)
            if not end or self._start.match(unquote(self._held[end : end + 120])):
                break
        block, self._held = self._held[:end], self._held[end:] + data
        return self._parse(block) if block else []

    def finish(self) -> list[LogRecord]:
        block, self._held = self._held, b""
        return self._parse(block)

    def _parse(self, block: bytes) -> list[LogRecord]:
        # Masked before the lines are joined, while a secret that was cut in two can still be told.
        masked = redact(block.decode("ascii", "surrogateescape")).encode("ascii", "surrogateescape")
        raw = masked.split(b"\n")
        offsets = list(accumulate((len(line) + 1 for line in raw), initial=self._offset))
        lines = [plain(unquote(line)) for line in raw]
        if _BEHIND_HASH.search(masked):  # a log that was put into a comment
            lines = [_HASH.sub(b"", line) for line in lines]
        sections, loose = self._split(list(respaced(lines, self._start)))
        parsed = [[] if section.whole else self._records(section, offsets) for section in sections]
        # A mail or a core report has no time but that of the log beside it.
        times = [(section.mail, records[-1]) for section, records in zip(sections, parsed, strict=True) if records]
        for section, records in zip(sections, parsed, strict=True):
            if section.whole:
                beside = [last for mail, last in times if mail and mail is section.mail] or [each for _, each in times]
                records.append(self._whole(section, offsets, max(beside, key=lambda each: each.time, default=None)))
        latest = max((last for _, last in times), key=lambda record: record.time, default=None)
        parsed.append(sorted(self._printed(loose, offsets, latest), key=lambda record: record.time))
        self._offset += len(block)
        self._line = line_after(self._line, len(raw) - 1)
        runs = [list(run) for records in parsed for _, run in groupby(records, key=lambda record: record.kind)]
        return list(heapq.merge(*runs, key=lambda record: record.time))

    def _split(self, numbered: list[Line]) -> tuple[list[_PasteSection], list[Line]]:
        """Splits the lines into sections, and also returns those that belong to no section."""
        loose: list[Line] = []
        lines = [line for _, line in numbered]
        wrapping = LineWrapping.of(lines, self._start)
        section = _PasteSection(self._heading.name, self._heading.host)
        sections = [section]
        before, is_open, in_event, header = b"", False, False, -1

        def begin(name: str, host: str | None, whole: LogKind | None = None) -> _PasteSection:
            sections.append(_PasteSection(name, host, whole, sections[-1].mail))
            if whole is LogKind.MAIL:
                sections[-1].mail = sections[-1]
            return sections[-1]

        for index, (at, line) in enumerate(numbered):
            text = line.strip()
            start, label, body = self._find_start(line, in_event)
            if not (start or is_open or section.whole) and (lead := _LEAD_IN.match(line)):
                start, label, body = self._find_start(line[lead.end() :], in_event)
            if start:
                name, host = self._named_or_same(label, section)
                if section.whole or (name, host) != (section.name, section.host):
                    section = begin(name, host)
                section.add(b"\n", body, at)
                is_open, in_event, header = True, start.lastgroup == "event", index
            elif _MAIL.match(text) and section.whole is not LogKind.MAIL:
                named = _MAIL_HOST.search(b" ".join(lines[index : index + 3]))
                section = begin("", named[1].decode() if named else self._host, LogKind.MAIL)
                section.add(b"", text, at)
            elif _CORE.match(text) and not _is_unfinished_core_report(section):
                section = begin(section.name, section.host, LogKind.CORE)
                section.add(b"", text, at)
            elif _EXCERPT.match(text) or _is_heading(text, before, section.whole):
                named = None if text.startswith(b"*** End") else _FILE_NAME.search(text)
                label = named[0] if named else b""
                section = begin(*self._named(label, section))
                is_open = in_event = False
            elif section.whole:
                is_sentence = section.whole is LogKind.MAIL and text and before.strip()
                section.add(b" " if is_sentence else b"\n", line.rstrip(), at)
            elif is_open and _ends_log(line, before, in_event):
                section = begin(section.name, section.host)
                is_open = in_event = False
                loose.append((at, line))
            elif text and is_open and before.strip():
                section.add(wrapping.joint(before, line, in_event, header == index - 1), line, at)
            elif text and is_open and _goes_on_after_a_gap(line, in_event):
                section.add(b"\n", line, at)
            elif text:  # prose, which may say what comes next
                named = _FILE_NAME.findall(text[:400])
                name, host = self._named_or_same(named[-1] if named else b"", section)
                section, is_open = begin(name, host), False
                loose.append((at, line))
            if in_event and (text in (b"...", b"</c>") or line == b"}"):
                is_open = in_event = False
            before = line
        self._heading = section
        return [each for each in sections if each.pieces], loose

    def _find_start(self, line: bytes, in_event: bool) -> tuple[re.Match[bytes] | None, bytes, bytes]:
        """Finds a record's start, even behind an indent or a prefix such as grep's.

        Returns the match, the file that the prefix names, and the line without the prefix.
        """
        if (carrier := CARRIER.match(line)) and (start := self._start.match(body := line[carrier.end() :])):
            host = b"".join(carrier.groups(b""))
            if host:
                return start, host + b"/-", body
            return start, b"", body
        if start := self._start.match(line):
            return start, b"", line
        candidates = [(b"", line.lstrip())]
        if prefix := _GREP.match(line, 0, 300):
            candidates.append((prefix[1] or b"", line[prefix.end() :]))
        for label, body in candidates:
            if (start := self._start.match(body)) and not (in_event and body[:1] in b"{<"):
                return start, label, body
        return None, b"", line

    def _named_or_same(self, label: bytes, current: _PasteSection) -> tuple[str, str | None]:
        if label:
            return self._named(label, current)
        return current.name, current.host

    def _named(self, label: bytes, current: _PasteSection) -> tuple[str, str | None]:
        folder = _FOLDER.fullmatch(label)
        if folder and folder[1].lower() not in _NO_HOSTS:
            return decode(label), folder[1].decode()
        if current.mail:
            return decode(label), current.mail.host
        return decode(label), self._host

    def _records(self, section: _PasteSection, offsets: list[int]) -> list[LogRecord]:
        is_own = section.name == self._source
        text = b"".join(section.pieces) + b"\n"
        has_copies = _TRIGGER.encode() in text
        parser = LogParser(
            self._source if is_own else "",
            section.host,
            time_format=self._time_format,
            reference=self._reference,
            interest=None if has_copies else self._interest,
        )
        starts = list(accumulate(map(len, section.pieces), initial=0))
        named, slot = kind_of_name(section.name), slot_of_name(section.name)
        if named in (None, LogKind.EVENTS, LogKind.CORE):
            named = LogKind.OTHER
        records: list[LogRecord] = []
        for record in parser.feed(text) + parser.finish():
            origin = section.origins[min(bisect_right(starts, record.offset), len(section.origins)) - 1]
            kind = named if record.kind is LogKind.OTHER else record.kind
            records.append(
                structs.replace(
                    record,
                    source=self._source,
                    kind=kind,
                    line=line_after(self._line, origin),
                    offset=offsets[origin],
                    slot=record.slot or (slot if kind is LogKind.STARTER else None),
                )
            )
        if has_copies:
            return _with_lone_copies_as_events(records)
        return records

    def _printed(self, loose: list[Line], offsets: list[int], beside: LogRecord | None) -> Iterator[LogRecord]:
        """Yields records of what tools printed. Those without a time take that of the logs beside them."""
        when, zoned = self._time_of(beside)
        lines = [(origin, decode(line[:_LONGEST_PRINTED])) for origin, line in loose if line.strip()]
        printed = list(printed_in(lines, self._reference))
        if beside is None:
            when = max((each.time for each in printed if each.time), default=when)
        for each in printed:
            line, offset = line_after(self._line, each.origin), offsets[each.origin]
            record = LogRecord(self._host, self._source, each.kind, each.time or when, zoned, line, offset, each.text)
            yield structs.replace(record, job=each.job, event=each.event)

    def _time_of(self, beside: LogRecord | None) -> tuple[float, bool]:
        """The time of the record `beside` and whether its zone is known, or else the file's date."""
        if beside is None:
            return self._reference, False
        return beside.time, beside.zoned

    def _whole(self, section: _PasteSection, offsets: list[int], beside: LogRecord | None) -> LogRecord:
        text = decode(b"".join(section.pieces)[:LONGEST_TEXT]).rstrip("=/\n ")
        if section.whole is LogKind.CORE and kind_of_name(section.name) is LogKind.CORE and "core." not in text:
            text = f"{section.name}\n{text}"
        when, zoned = self._time_of(beside)
        origin = section.origins[0]
        kind, line = section.whole or LogKind.OTHER, line_after(self._line, origin)
        return LogRecord(section.host, self._source, kind, when, zoned, line, offsets[origin], text)


def _with_lone_copies_as_events(records: list[LogRecord]) -> list[LogRecord]:
    """An event of type 28 copies the one before it. Where only the copy was pasted, it stands for that event."""
    pasted = {(each.job, each.event.number) for each in records if each.event}
    restored: list[LogRecord] = []
    for record in records:
        if record.event and record.event.number == AD_INFORMATION:
            number = record.event.attributes.get(_TRIGGER)
            if isinstance(number, int) and (record.job, number) not in pasted:
                record = structs.replace(record, event=JobEvent(number, record.event.attributes))
        restored.append(record)
    return restored


def _ends_log(line: bytes, before: bytes, in_event: bool) -> bool:
    """True if a tool's output begins here, though the line could pass for the rest of a record."""
    text = decode(line[:_LONGEST_PRINTED])
    if before.strip() or in_event:
        return interrupts_log(text)
    return begins_printed(text)


def _goes_on_after_a_gap(line: bytes, in_event: bool) -> bool:
    """True if a record goes on after an empty line. Otherwise the poster's own words begin."""
    if line[:1].isspace() or OWN_LINE.match(line):
        return True
    return in_event and continues_event(line)


def _is_unfinished_core_report(section: _PasteSection) -> bool:
    if section.whole is not LogKind.CORE:
        return False
    return not any(b"Exception code" in piece for piece in section.pieces)


def _is_heading(text: bytes, before: bytes, within: LogKind | None) -> bool:
    """True for `StartLog:` or `==> a/StartLog <==`, but not for a path that wrapping put on a line of its own."""
    if len(text) > 200 or not _BARE_HEADING.match(text):
        return False
    if text.endswith((b":", b"=", b"--", b"**")) or text.isalpha():
        return True
    return not before.strip() and within is None
