"""Makes a LogRecord of the bytes of one record."""

import re
import time
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache

from msgspec import structs

from ...model.log import LogKind, LogRecord
from ..decoding import decode
from ..redaction import redact
from .events import parse_event
from .kinds import slot_of_name
from .prefixes import shared_prefixes
from .stamps import DAY, Clock, stamp_source

LONGEST_TEXT = 64 << 10
_SHORT = 1000
_DIGITS = b"0123456789"

_DUMPER = re.compile(r"(?:Stack dump for process|fatal error in pid) (\d{1,10})")
_ABOUT_A_TIME = re.compile(
    rb"(?:touched|\b(?:at|since|until|on|from|to|of|is|was|time|after|before)|[:=]) +$|[(\[{\"']$"
)


def _text_of(raw: bytes, odd: bool) -> str:
    text = decode(raw).rstrip()
    return redact(text) if odd else text


# A startd, and any daemon in trouble, writes the same few lines again and again.
# Records that share a string are also quicker to pass on.
_known_text = lru_cache(maxsize=512)(_text_of)
_known_name = lru_cache(maxsize=1024)(decode)


class RecordMaker:
    def __init__(
        self, source: str, host: str | None, zone: tzinfo | None, time_format: str | None, reference: float | None
    ) -> None:
        self._source = source
        self._host = host
        self._slot = slot_of_name(source)
        self._fallback = reference, zone is not None
        self.clock = Clock(zone, time_format, reference)
        self._event_clock = Clock(zone, None, reference) if time_format else self.clock
        self._last_stamp = b""
        self._moment: tuple[float, bool] | None = None
        self._layout_of = shared_prefixes(time_format).layout_of
        self._stamp = re.compile(stamp_source(time_format) + rb"(?=[ \t]{,4}\S)")

    def stamped(self, raw: bytes, kind: LogKind, line: int | None, offset: int, odd: bool) -> LogRecord | None:
        """Makes a daemon's record. Only an `odd` one can hold a secret, so only that is masked."""
        layout = self._layout_of(raw)
        if layout is None:
            return None
        stamp = raw[: layout.stamp_ends]
        if stamp != self._last_stamp:
            self._last_stamp, self._moment = stamp, self.clock.read(stamp)
        if not self._moment:
            return None
        when, zoned = self._moment
        text = raw[layout.text_begins : LONGEST_TEXT]
        may_recur = (odd or kind is LogKind.STARTD) and len(text) <= _SHORT
        return LogRecord(
            self._host,
            self._source,
            kind,
            when,
            zoned,
            line,
            offset,
            _known_text(text, odd) if may_recur else _text_of(text, odd),
            int(raw[layout.pid]) if layout.pid else None,
            _known_name(raw[layout.slot]) if layout.slot else self._slot,
            raw[layout.job].decode() if layout.job else None,
            None,
            False,
            raw[layout.level].decode("ascii", "replace").replace(")", "") if layout.level else "",
        )

    def unstamped(self, raw: bytes, kind: LogKind, line: int | None, offset: int, near: bytes) -> LogRecord:
        """Makes a record of lines without a time, such as a stack dump. It takes the time of the line `near`."""
        text = redact(decode(raw[:LONGEST_TEXT]).strip("\n").rstrip())
        record = self.stamped(near, kind, line, offset, odd=False)
        if record is None:
            when, zoned = self._fallback
            record = LogRecord(self._host, self._source, kind, when or time.time(), zoned, line, offset, "")
        named = _DUMPER.search(text)
        pid = int(named[1]) if named else record.pid
        slot = self._slot if kind is LogKind.STARTD else record.slot
        job = record.job if pid == record.pid else None
        return structs.replace(record, text=text, level="", pid=pid, slot=slot, job=job)

    def event(self, raw: bytes, line: int | None, offset: int, odd: bool) -> LogRecord | None:
        text = decode(raw[:LONGEST_TEXT])
        if odd:
            text = redact(text)
        parsed = parse_event(text)
        if not parsed:
            return None
        stamp, job, text, event = parsed
        moment = self._event_clock.read(stamp.encode("ascii", "replace"))
        if not moment:
            return None
        when, zoned = moment
        return LogRecord(
            self._host, self._source, LogKind.EVENTS, when, zoned, line, offset, text, None, None, job, event
        )

    def cuts(self, raw: bytes) -> Iterator[int]:
        """Yields where further records begin in `raw`, if a message lacked its newline or mail joined its lines."""
        own = self._stamp.match(raw)
        if not own:
            return
        at, skeleton = own.end(), own[0].translate(None, _DIGITS)
        if raw[at:LONGEST_TEXT].translate(None, _DIGITS).find(skeleton) < 0:
            return  # as nearly always, and the search below is slow
        moment = self.clock.read(own[0])
        if not moment:
            return
        while found := self._stamp.search(raw, at, LONGEST_TEXT):
            at = found.start() + 1  # after a digit, only the time tells where the month begins
            if found[0].translate(None, _DIGITS) != skeleton:
                continue
            if found[0].startswith(b"0") and not own[0].startswith(b"0") and raw[at:].startswith(own[0][:2]):
                continue
            other = self.clock.read(found[0])
            if not other or not -60 <= other[0] - moment[0] <= DAY:
                continue
            before = raw[max(0, found.start() - 12) : found.start()]
            is_mere_number = own[0][:10].isdigit() and before.endswith((b" ", b"#", b"="))  # not seconds since 1970
            if not is_mere_number and not _ABOUT_A_TIME.search(before):
                yield found.start()
            at = found.end()
