"""Makes a LogRecord of the bytes of one record."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import lru_cache, partial
from typing import Any, cast

from ...model.log import LogKind, LogRecord
from ...model.patterns import deferred
from ..decoding import decode
from ..redaction import redact
from .events import parse_event
from .kinds import slot_of_name
from .stamps import DAY, Clock, stamp_source

LONGEST_TEXT = 64 << 10
_SHORT = 1000

_PREFIXES = (
    rb"(%s) ?(?:(?:[\w.-]+ )?(?:ht)?condor\w*\[(\d{1,10})\]: )?"  # the second part is syslog's
    rb"(?:(?=\()(?:\(fd:\d+\) )?(?:\(pid:(\d{1,10})\) ?)?(?:\((?:tid|cid|bt):[^)\n]*\) ?)*"
    rb"(?:\((D_[^)\n]*\)(?:\|D_\w+)?) ?)?"
    rb"(?:\((?:(\d+\.\d+)|[?\d-]+\.[?\d-]+)\) ?\((\d{1,10})(?:>\d+)?\): ?)?)?"
    rb"(?:((?:slot|vm)\d+(?:_\d+)?|[a-z]+\d+_\d+)(?:\[(\d+\.\d+)\])?: )?"
)
_DUMPER = deferred(r"(?:Stack dump for process|fatal error in pid) (\d{1,10})")
_ABOUT_A_TIME = deferred(rb"(?:touched|\b(?:at|since|until|on|from|to|of|is|was|time|after|before)|[:=]) +$|[(\[{\"']$")

# Takes half the time of the class's own constructor.
new_record = cast(Callable[[tuple[object, ...]], LogRecord], partial(cast(Any, tuple).__new__, LogRecord))


_redact_once = lru_cache(maxsize=512)(redact)


def _masked(text: str) -> str:
    """A daemon in trouble writes the same few lines again and again."""
    return _redact_once(text) if len(text) <= _SHORT else redact(text)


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
        self._prefixes = re.compile(_PREFIXES % stamp_source(time_format))
        self._stamp = re.compile(stamp_source(time_format) + rb"(?=[ \t]{,4}\S)")

    def stamped(self, raw: bytes, kind: LogKind, line: int | None, offset: int, odd: bool) -> LogRecord | None:
        """A daemon's record. Only an `odd` one can hold a secret."""
        found = self._prefixes.match(raw)
        if not found:
            return None
        stamp, syslog_pid, pid, level, job, shadow, slot, slot_job = found.groups()
        if stamp != self._last_stamp:
            self._last_stamp, self._moment = stamp, self.clock.read(stamp)
        if not self._moment:
            return None
        when, zoned = self._moment
        text = decode(raw[found.end() : LONGEST_TEXT]).rstrip()
        pid, job = shadow or pid or syslog_pid, job or slot_job
        return new_record(
            (
                self._host,
                self._source,
                kind,
                when,
                zoned,
                line,
                offset,
                _masked(text) if odd else text,
                int(pid) if pid else None,
                slot.decode() if slot else self._slot,
                job.decode() if job else None,
                None,
                False,
                level.decode("ascii", "replace").replace(")", "") if level else "",
            ),
        )

    def unstamped(self, raw: bytes, kind: LogKind, line: int | None, offset: int, near: bytes) -> LogRecord:
        """Lines without a time, such as a stack dump. They take it from the stamped line `near` them."""
        text = redact(decode(raw[:LONGEST_TEXT]).strip("\n").rstrip())
        record = self.stamped(near, kind, line, offset, odd=False)
        if record is None:
            when, zoned = self._fallback
            record = LogRecord(self._host, self._source, kind, when or time.time(), zoned, line, offset, "")
        named = _DUMPER.search(text)
        pid = int(named[1]) if named else record.pid
        slot = self._slot if kind is LogKind.STARTD else record.slot
        return record._replace(text=text, level="", pid=pid, slot=slot, job=record.job if pid == record.pid else None)

    def event(self, raw: bytes, line: int | None, offset: int, odd: bool) -> LogRecord | None:
        text = decode(raw[:LONGEST_TEXT])
        parsed = parse_event(redact(text) if odd else text)
        moment = self._event_clock.read(parsed[0].encode("ascii", "replace")) if parsed else None
        if not parsed or not moment:
            return None
        _, job, text, event = parsed
        place = self._host, self._source, LogKind.EVENTS, *moment, line, offset
        return new_record((*place, text, None, None, job, event, False, ""))

    def cuts(self, raw: bytes) -> Iterator[int]:
        """Where further records begin, when a message lacked its newline or a mail program joined lines."""
        own = self._stamp.match(raw)
        moment = self.clock.read(own[0]) if own else None
        if not own or not moment:
            return
        at = own.end()
        while found := self._stamp.search(raw, at, LONGEST_TEXT):
            at = found.start() + 1  # after a digit, only the time tells where the month begins
            if found[0].translate(None, b"0123456789") != own[0].translate(None, b"0123456789"):
                continue
            if found[0].startswith(b"0") and not own[0].startswith(b"0") and raw[at:].startswith(own[0][:2]):
                continue
            other = self.clock.read(found[0])
            if not other or not -60 <= other[0] - moment[0] <= DAY:
                continue
            before = raw[max(0, found.start() - 12) : found.start()]
            if not _ABOUT_A_TIME.search(before) and not (own[0][:10].isdigit() and before.endswith((b" ", b"#", b"="))):
                yield found.start()
            at = found.end()
