"""hung-daemon, from a paste in which `condor_status -direct` gets no answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....model.finding import Finding
from ....model.log import LogKind, LogRecord
from ....model.process_row import BARE_NAME, DIRECT_QUERY, read_row
from ....model.text import listed
from ...context.logs import LogContext
from ...evidence import cite
from ...facts.log_reader import LogReader, ReaderSetup, WholeRecords
from ...kinds import HUNG_DAEMON
from ...phrases import quoted
from ...rule import log_rule

_NO_ANSWER = re.compile(r"timeout reading \d+ bytes")  # it did connect, so no firewall is in the way
_OTHER_DAEMON = re.compile(r" -(schedd|master|negotiator|collector)\b")
_MOST_ROWS = 200


class _Unanswered(NamedTuple):
    host: str | None
    query: LogRecord
    timeout: LogRecord
    rows: list[LogRecord]


class _DirectQueries(LogReader[_Unanswered]):
    hears_records = WholeRecords.EXCERPTS

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._query: LogRecord | None = None
        self._timeouts: list[LogRecord] = []
        self._rows: list[LogRecord] = []

    def take_record(self, record: LogRecord) -> None:
        if record.kind is not LogKind.PROCESSES:
            if record.kind in (LogKind.OTHER, LogKind.TOOL) and _NO_ANSWER.search(record.text):
                self._timeouts[_MOST_ROWS:] = [record]
        elif DIRECT_QUERY.search(record.text):
            self._query = record
        else:
            self._rows[_MOST_ROWS:] = [record]

    def incidents(self, context: LogContext) -> Iterator[_Unanswered]:
        if query := self._query:
            # A report has the query in another section than its output.
            below = [each for each in self._timeouts if each.source != query.source or each.offset > query.offset]
            if below:
                yield _Unanswered(query.host, query, below[0], self._rows)


@log_rule(HUNG_DAEMON, reads=_DirectQueries)
def unanswered_direct_queries(_context: LogContext, asked: _Unanswered) -> Iterator[Finding]:
    other = _OTHER_DAEMON.search(asked.query.text)
    daemon = other[1].upper() if other else "STARTD"
    summary = f"{daemon} takes a direct query, and does not answer it: {quoted(asked.timeout.text)}."
    if "collector" in asked.timeout.text and daemon != "COLLECTOR":
        summary += " The tool calls any daemon that it asks a collector."
    remedy = "The last lines of its own log show what it was doing. Look for a hook that never ended, or a dead mount."
    if not other and (scripts := _scripts_under_the_startd(asked.rows)):
        summary += f" Its children are not starters but {listed(scripts, 3)}, as hooks or cron jobs would be."
        remedy = "Find those scripts with `condor_config_val -dump HOOK CRON`. Repair or unset them, and restart it."
    yield HUNG_DAEMON.finding(
        asked.host,
        daemon,
        summary,
        remedy,
        asked.timeout.time,
        asked.timeout.time,
        evidence=cite([*asked.rows[:8], asked.query, asked.timeout]),
        zoned=asked.timeout.zoned,
        is_second_hand=True,
    )


def _scripts_under_the_startd(rows: list[LogRecord]) -> list[str]:
    """The programs that a tree lists below the startd, up to HTCondor's next own."""
    scripts: list[str] = []
    is_below = False
    for record in rows:
        row, name = read_row(record.text), BARE_NAME.sub(r"\1", record.text)
        if row:
            name = row.name
        if name.startswith("condor_"):
            is_below = name.startswith("condor_startd") and (row is None or row.depth > 0)
        elif is_below and name not in scripts:
            scripts.append(name)
    return scripts
