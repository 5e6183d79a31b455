"""What a text is, judged from its two ends: whether HTCondor wrote it, its time format, its year."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial

from msgspec import structs

from ...model.log import FindStretches, LogKind, LogRecord, PassOver
from ..parsing.dialect import infer_time_format
from ..parsing.kinds import kind_of_name, sounds_like_htcondor
from ..parsing.parser import LONGEST_LINE, LogParser
from ..parsing.paste import PasteParser, looks_pasted
from ..parsing.printed import is_printed
from ..parsing.stamps import DAY, Clock
from ..parsing.wrapping import CARRIER, unquote
from .bundle_text import EXCERPT, WHOLE_LOG
from .content import Content
from .unpack import TOO_LONG

NAMED_EXCERPT_LINES = 40

_EXCERPT_LINES = 300
_PRINTED = (LogKind.TOOL, LogKind.PROCESSES)
_OTHERS_LEVEL = re.compile(r"(?:INFO|WARN|DEBUG|ERROR) +[\w.$]+: ")  # as log4j and its like begin a line
_SAMPLE = 16 << 10
_SMALL = 256 << 10  # an unnamed file up to this size is looked at whole
_SAME_SEASON = 45 * DAY
_NOTHING: frozenset[bytes] = frozenset()


@dataclass
class LogFile:
    name: str  # unique among its host's
    host: str | None
    shown: str
    content: Content
    kind: LogKind  # of its last record
    time_format: str | None
    pasted: bool
    reference: float  # missing years are the latest that fit this date
    first: float = 0.0
    last: float = 0.0
    zoned: bool = False
    dated: bool = True  # it has times at all
    has_years: bool = True
    kinds: frozenset[LogKind] = frozenset()  # of the records that were looked at
    is_excerpt: bool = False
    only_printed: bool = False  # it holds what tools print, and no log

    def parser(self, interest: frozenset[bytes] | None, offset: int = 0) -> LogParser | PasteParser:
        parser_class = PasteParser if self.pasted else LogParser
        return parser_class(
            self.name,
            self.host,
            time_format=self.time_format,
            reference=self.reference,
            interest=interest,
            offset=offset,
            line=None if offset else 1,
        )

    def read(self, interest: frozenset[bytes] | None, block: int, start: int = 0) -> Iterator[list[LogRecord]]:
        """Yields the records of each block in turn, from the first whole line at `start`. Raises OSError."""
        if start:
            start += self.content.read_at(start - 1, 64 << 10).find(b"\n")
        parser = self.parser(interest, start)
        feed = parser.feed
        pass_over: PassOver | None = getattr(interest, "pass_over", None)
        if pass_over and isinstance(parser, LogParser):
            feed = partial(_feed_around, parser, pass_over(self._whole_lines()))
        unbroken = 0
        for offset in range(start, self.content.size, block):
            data = self.content.read_at(offset, block)
            if b"\n" in data:
                unbroken = 0
            else:
                unbroken += len(data.strip(b"\0"))
            if unbroken > LONGEST_LINE - block:
                yield parser.finish()
                raise OSError(TOO_LONG)
            yield self._marked(feed(data))
        yield self._marked(parser.finish())

    def _whole_lines(self) -> Iterator[bytes]:
        with self.content.open() as file:
            while block := file.read(_SMALL):
                yield block + file.readline(LONGEST_LINE)

    def _marked(self, records: list[LogRecord]) -> list[LogRecord]:
        if self.is_excerpt:
            return [structs.replace(record, excerpt=True) for record in records]
        return records


def _feed_around(parser: LogParser, find_stretches: FindStretches, data: bytes) -> list[LogRecord]:
    return parser.feed_around(data, find_stretches(data))


def may_be_log(head: bytes, name: str) -> bool:
    """True if a stream that begins like this is worth unpacking."""
    return kind_of_name(name) is not None or _is_text(head)


def survey(name: str, shown: str, modified: float, content: Content) -> LogFile | None:
    """Describes a file from samples of it. Returns None if it holds no record of HTCondor's."""
    named = kind_of_name(name)
    head = content.read_at(0, _SAMPLE)
    if not named and not _is_text(head):
        return None
    largest_whole = 2 * _SAMPLE if named else _SMALL
    is_whole = content.size <= largest_whole
    samples = [head + content.read_at(len(head), _SMALL)] if is_whole else _both_ends(head, content)
    joined = b"".join(samples)
    time_format = _time_format_of(joined)
    is_daemons = named not in (None, LogKind.EVENTS, LogKind.CORE)
    pasted = looks_pasted(samples[0] + b"\n", time_format, is_daemons)
    # The files' dates are in our zone, and their lines most likely too.
    modified = min(max(modified, 10 * 366.0 * DAY), 4e9)
    wall = datetime.fromtimestamp(int(modified)).replace(tzinfo=timezone.utc).timestamp()
    log = LogFile(name, None, shown, content, named or LogKind.OTHER, time_format, pasted, wall)
    records = _glimpse(log, samples)
    if not records and not is_whole:  # it may begin and end with something else
        samples = [content.read_at(at, _SMALL) for at in range(0, content.size, max(_SMALL, content.size // 8))]
        records, joined = _glimpse(log, samples), b"".join(samples)
    logged = [record for record in records if record.kind not in _PRINTED or record.kind is named]
    if named:
        if not logged:
            return None
    elif not records or not _is_htcondors(logged, joined, time_format):
        return None
    log.only_printed = all(is_printed(record) for record in records) and not named
    log.is_excerpt = is_whole and _is_excerpt(joined, is_named=named is not None and not pasted)
    if not named and is_whole and len({record.kind for record in records}) > 1:
        log.pasted = True  # several logs in one, whose records are to be merged by time
    log.kind = named or records[-1].kind
    log.kinds = frozenset(record.kind for record in records)
    log.dated = _is_dated(log, records, joined)
    log.first, log.last, log.zoned = records[0].time, records[-1].time, records[-1].zoned
    if not log.pasted and _has_year(samples[-1][records[-1].offset :], log):
        log.reference = log.last
    elif log.dated:
        _find_year(log, samples)
    return log


def _time_format_of(sample: bytes) -> str | None:
    if b"\n>" in sample:
        sample = b"\n".join(map(unquote, sample.split(b"\n")))
    return infer_time_format(CARRIER.sub(b"", sample))


def _is_dated(log: LogFile, records: list[LogRecord], sample: bytes) -> bool:
    """True if the records have times of their own. Those without one were given the file's date."""
    if any(record.time != log.reference for record in records):
        return True
    if log.only_printed:
        return False
    if LogKind.EVENTS in log.kinds:
        return True
    return log.kind not in (LogKind.CORE, LogKind.MAIL) and re.search(rb"\d:\d\d:\d\d", sample) is not None


def _is_excerpt(text: bytes, is_named: bool) -> bool:
    """True if someone picked these lines out of a log. A new or just rotated log is short too, but says so."""
    if text.startswith((WHOLE_LOG.encode(), EXCERPT.encode())):
        return text.startswith(EXCERPT.encode())
    if is_named:
        is_new = b"STARTING UP" in text or b"Now in new log file" in text
        return text.count(b"\n") <= NAMED_EXCERPT_LINES and not is_new
    return text.count(b"\n") <= _EXCERPT_LINES


def align(logs: list[LogFile]) -> None:
    """Gives files without years or times those of the files beside them, since copying a file loses its date."""
    dated = [log for log in logs if log.dated]
    anchors = [log for log in dated if log.has_years] or sorted(dated, key=lambda log: log.last)[:1]
    anchors = sorted(anchors, key=lambda log: log.last)[-50:]
    for log in dated:
        if log.has_years:
            continue
        for anchor in reversed(anchors):
            shift = _years(round((anchor.last - log.last) / (365.25 * DAY)), log.last)
            if anchor.first - _SAME_SEASON <= log.last + shift <= anchor.last + _SAME_SEASON:
                log.first, log.last, log.reference = log.first + shift, log.last + shift, log.reference + shift
                break
    newest = max((log.last for log in dated), default=None)
    for log in logs:
        if not log.dated and newest is not None:
            log.first = log.last = log.reference = min(log.reference, newest)


def _years(count: int, start: float) -> float:
    """The seconds from `start` to the same date `count` years later."""
    moment = datetime.fromtimestamp(start, timezone.utc)
    if (moment.month, moment.day) == (2, 29):
        moment = moment.replace(day=28)
    return (moment.replace(year=moment.year + count) - moment).total_seconds()


def _has_year(last_record: bytes, log: LogFile) -> bool:
    """True if its stamp reads the same whatever the file's date. That spares most files a second parse."""
    return Clock(None, log.time_format, log.reference + 800 * DAY).time_of(last_record) == log.last


def _find_year(log: LogFile, samples: list[bytes]) -> None:
    """Gives the log's last line the latest year that fits the file's date. The other lines follow from it."""
    date = log.reference
    if log.pasted and _borrow_year(log, samples):
        return
    log.reference = date + 800 * DAY
    log.has_years = [each.time for each in _glimpse(log, samples[-1:])[-1:]] in ([log.last], [])
    if log.has_years:
        log.reference = date if log.pasted else log.last
        return
    log.reference = log.last + 30 * DAY  # in a paste, a later stretch may come before the last
    times = [record.time for record in _glimpse(log, samples)] or [log.last]
    if log.pasted:
        times.sort()
    log.first, log.last = times[0], times[-1]


def _borrow_year(log: LogFile, samples: list[bytes]) -> bool:
    """Dates a paste by those of its lines that have a year. Returns False unless some have one and some do not.

    Up to HTCondor 8.8, job events had no year while daemons' lines had.
    """
    before = {record.time for record in _glimpse(log, samples)}
    log.reference += 800 * DAY
    with_years = before & {record.time for record in _glimpse(log, samples)}
    if not with_years or with_years == before:
        return False
    log.reference = max(with_years) + 30 * DAY
    times = [record.time for record in _glimpse(log, samples)]
    log.first, log.last = min(times), max(times)
    return True


def _glimpse(log: LogFile, samples: list[bytes]) -> list[LogRecord]:
    """A few records of each sample, its first and last among them."""
    records: list[LogRecord] = []

    def parse(text: bytes, interest: frozenset[bytes] | None) -> None:
        parser = log.parser(interest)
        records.extend(parser.feed(text) + parser.finish())

    is_plain_log = kind_of_name(log.name) is not None and not log.pasted
    for sample in samples:
        if is_plain_log and len(sample) > 4096:
            parse(sample[:1024].rpartition(b"\n")[0], None)
            parse(sample, _NOTHING)  # the last record is made whatever the interest
        else:
            parse(sample, None)
    return records


def _both_ends(head: bytes, content: Content) -> list[bytes]:
    """The whole lines of a file's head, and of its tail."""
    tail = content.read_at(max(0, content.size - _SAMPLE), _SAMPLE)
    return [head[: head.rfind(b"\n") + 1], tail[tail.find(b"\n") + 1 :]]


def _is_text(head: bytes) -> bool:
    start = head[:1024]
    if start.startswith(b"\x7fELF"):
        return False
    return start.count(0) * 8 < len(start)


def _is_htcondors(records: list[LogRecord], sample: bytes, time_format: str | None) -> bool:
    """True if the records are likely HTCondor's. Any program may write ISO dates, but few write 12/31/25."""
    if any(record.kind is not LogKind.OTHER for record in records) or sounds_like_htcondor(sample):
        return True
    if not records or time_format is not None or _OTHERS_LEVEL.match(records[0].text):
        return False
    return any(b"/" in unquote(line).lstrip()[:3] for line in sample.split(b"\n", 50)[:50])
