"""A rule that counts a message in a window is data. A site's `[[rule]]` is one of these too."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from ..model.finding import Finding
from ..model.literals import required_literal
from ..model.log import LogRecord
from .context.logs import LogContext
from .evidence import cite
from .facts.bounded import Recent
from .facts.burst import Burst
from .facts.log_reader import LogReader, ReaderSetup, WholeRecords
from .facts.runs.run import read_place
from .facts.writers import writer_of
from .kind import Kind, Particulars
from .messages.message import Fields, Says
from .phrases import times
from .rule import Rule, declare

if TYPE_CHECKING:
    from typing_extensions import Unpack

_LONGEST = 4000  # of a record's characters that a built-in pattern is tried on


def _first_writer(burst: Burst) -> str:
    return writer_of(burst.records[0])


@dataclass(frozen=True)
class BurstRule:
    """Gives a finding when `count` records come within `window` seconds. Both are thresholds of the kind."""

    kind: Kind
    describe: Callable[[Burst], tuple[str, str]]  # returns the summary and the remedy
    hears: Collection[Says] = ()  # messages of the catalogue
    patterns: Collection[str] = ()  # wordings of the rule's own, whose named groups are the fields
    each_daemon: bool = True  # False: all the logs of a host count together
    subject: Callable[[Burst], str] = _first_writer
    detail: str = ""
    keep: Callable[[LogRecord, Fields], Fields] | None = None  # chooses what `Burst.values` has, in place of the fields
    amounts: Collection[str] = ()  # the fields that are numbers, for `Burst.total` and `Burst.largest`
    one_try: float | None = None  # lines within so many seconds count once
    site_log: str | None = None  # for a site's rule: the files' names. It hears all their records, events too

    def declare(self) -> None:
        for pattern in self.patterns:
            if not required_literal(pattern):
                raise ValueError(f"{pattern!r} needs some plain text outside any group, by which large logs are sifted")
        declare(self.as_rule())

    def as_rule(self) -> Rule:
        return Rule((self.kind,), LogContext, self._judge, partial(_Bursts, rule=self))

    def _judge(self, _context: LogContext, burst: Burst) -> Iterator[Finding]:
        summary, remedy = self.describe(burst)
        peers = tuple(read_place(peer)[1] or peer for peer in burst.values("peer"))
        yield burst_finding(self.kind, burst, self.subject(burst), summary, remedy, detail=self.detail, hosts=peers)


class _Bursts(LogReader[Burst]):
    def __init__(self, setup: ReaderSetup, rule: BurstRule) -> None:
        super().__init__(setup)
        self._rule = rule
        self._is_sites = rule.site_log is not None
        self._patterns = [(required_literal(pattern), re.compile(pattern)) for pattern in rule.patterns]
        self._bursts: Recent[tuple[str | None, str], Burst] = Recent(5000)
        self.hears = rule.hears
        if rule.patterns:
            self.hears_records = WholeRecords.ALL if self._is_sites else WholeRecords.UNCATALOGUED
            literals = [literal for literal, _ in self._patterns]
            self.literals = literals if all(literals) else None

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        self._count(record, fields)

    def take_record(self, record: LogRecord) -> None:
        for literal, pattern in self._patterns:
            if literal in record.text and (fields := self._fields(pattern, record)) is not None:
                self._count(record, fields)
                return

    def _fields(self, pattern: re.Pattern[str], record: LogRecord) -> Fields | None:
        if self._rule.site_log is None:
            match = pattern.search(record.text, 0, _LONGEST)
            return match.groupdict("") if match else None
        if pattern.search(record.text) and fnmatchcase(record.source.rpartition("/")[2], self._rule.site_log):
            return {}
        return None

    def _count(self, record: LogRecord, fields: Fields) -> None:
        rule = self._rule
        writer = writer_of(record) if rule.each_daemon else ""
        burst = self._bursts.touch((record.host, writer), self._new_burst)
        if rule.one_try is None or not burst.is_same_try(record, rule.one_try):
            burst.add(record)
        for name in rule.amounts:
            burst.note_amount(name, float(fields[name]))
        if rule.keep:
            fields = rule.keep(record, fields)
        for name, value in fields.items():
            if value:
                burst.note(name, value)

    def _new_burst(self) -> Burst:
        if self._is_sites:  # its count is meant as written, even if it has a built-in kind's name
            thresholds = self._rule.kind.thresholds
        else:
            thresholds = self.setup.thresholds[self._rule.kind]
        return Burst(thresholds["count"], thresholds["window"], self.setup.live, once_in_excerpt=not self._is_sites)

    def incidents(self, context: LogContext) -> Iterator[Burst]:
        return (burst for burst in self._bursts.values() if burst.reached and context.counts(burst.host, burst.last))


def how_often(burst: Burst) -> str:
    """`4 times in 12m05s`."""
    return times(burst.count, burst.since, burst.last)


def burst_finding(
    kind: Kind,
    burst: Burst,
    subject: str,
    summary: str,
    remedy: str,
    cited: Sequence[LogRecord] | None = None,
    **particulars: "Unpack[Particulars]",
) -> Finding:
    """Makes a finding with the burst's host, times and count. It cites the burst's records, or else `cited`."""
    particulars.update(evidence=cite(cited or burst.records), count=burst.count, zoned=burst.records[0].zoned)
    return kind.finding(burst.host, subject, summary, remedy, burst.since, burst.last, **particulars)
