"""Hands each log record to the readers that hear it. The tables for that are built from their declarations."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..model.log import UNKNOWN_SCHEDD, JobEvent, LogKind, LogRecord
from .facts.log_reader import LogReader, ReaderSetup, WholeRecords
from .facts.runs.event_logs import TOLD
from .facts.runs.reader import ABOUT_RUNS, RunReader
from .facts.runs.run import Run, Witness
from .facts.runs.shared_events import SharedEvents
from .guard import Guard
from .kind import Kind, Thresholds
from .kinds import UNEXPLAINED_ERROR
from .messages.catalogue import Interest, interest
from .messages.dag_routine import routine_stretches
from .messages.first_look import first_look
from .messages.message import Fields, Says
from .rule import Rule
from .unexplained.failures import FAILURE_EVENTS
from .unexplained.rule import UnexplainedErrors
from .unexplained.sifting import landmarks, need_of

# Every job that goes well writes these, and they tell the rules nothing.
_DULL_ENDINGS = {
    LogKind.STARTD: (b" exited with status 0",),
    LogKind.STARTER: (b" EXITING WITH STATUS 0",),
    LogKind.SHADOW: (b" EXITING WITH STATUS 100", b" EXITING WITH STATUS 115"),
}

Readers = Sequence[LogReader[Any]]


class LogFeed:
    def __init__(
        self, rules: Sequence[Rule], thresholds: Thresholds, live: bool, unexplained: UnexplainedErrors
    ) -> None:
        self.guard = Guard()  # a record that a reader has missed stays missed, so these faults never clear
        self._live = live
        self._unexplained = unexplained
        self._runs = RunReader(self._take_run)
        self._shared_events = SharedEvents()
        self._previous: LogRecord | None = None
        self._setup = ReaderSetup(thresholds, live, self._runs)
        makers = dict.fromkeys(rule.reads for rule in rules if rule.reads)
        self._readers: dict[object, LogReader[Any]] = {make: make(self._setup) for make in makers}
        self._kinds_of: dict[LogReader[Any], tuple[Kind, ...]] = {}
        for rule in rules:
            reader = self.reader_of(rule)
            self._kinds_of[reader] = (*self._kinds_of.get(reader, ()), *rule.kinds)
        readers = list(self._readers.values())
        self._of_message = {says: [each for each in readers if says in each.hears] for says in Says}
        self._of_dag_logs = [each for each in readers if each.hears_dag_logs]
        self._of_runs = {witness: [each for each in readers if witness in each.hears_runs] for witness in Witness}
        self._of_records = {which: [each for each in readers if each.hears_records is which] for which in WholeRecords}
        self._about_runs = tuple(kind for each in readers if each.hears_runs for kind in self._kinds_of[each])
        self.interest = _interest(readers)

    def reader_of(self, rule: Rule) -> LogReader[Any]:
        return self._readers[rule.reads]

    def feed(self, records: Iterable[LogRecord]) -> None:
        """Takes records that are in order within each file. This loop runs for every line, so it looks up little."""
        of_all, of_excerpts = self._of_records[WholeRecords.ALL], self._of_records[WholeRecords.EXCERPTS]
        of_uncatalogued = self._of_records[WholeRecords.UNCATALOGUED]
        take_failure = self._unexplained.take
        previous, live, dagman = self._previous, self._live, LogKind.DAGMAN
        for record in records:
            before, previous = previous, record
            if of_all:
                self._hand_record(of_all, record)
            if record.excerpt:
                self._hand_record(of_excerpts, record)
            kind = record.kind
            is_trusted = not (live and kind is dagman)  # a user writes that file
            if record.event is not None:
                self._take_event(record, record.event, is_trusted)
                continue
            glance, recognised = first_look(kind, record.text)
            if is_trusted:
                try:
                    take_failure(record, glance)
                except Exception as error:
                    self.guard.note((UNEXPLAINED_ERROR,), record.host, error)
            if recognised is None:
                if is_trusted:
                    self._hand_record(of_uncatalogued, record)
                continue
            message, fields = recognised
            says = message.says
            is_of_dag = kind is dagman or message.log is dagman
            if is_of_dag:
                self._hand_message(self._of_dag_logs, record, says, fields)
            if is_of_dag and live:  # a user writes that file, so it is believed about the DAG alone
                if message.log is not dagman:
                    continue
            elif says in ABOUT_RUNS:
                try:
                    self._runs.take(record, message, fields)
                except Exception as error:
                    self.guard.note(self._about_runs, record.host, error)
            if readers := self._of_message[says]:
                self._setup.line_before = before
                self._hand_message(readers, record, says, fields)
        self._previous = previous

    def _take_event(self, record: LogRecord, event: JobEvent, is_trusted: bool) -> None:
        if is_trusted and event.number in FAILURE_EVENTS:
            try:
                self._unexplained.take_event(record)
            except Exception as error:
                self.guard.note((UNEXPLAINED_ERROR,), record.host, error)
        self._hand_record(self._of_records[WholeRecords.EVENTS], record)
        # A live host's global event log is read without its submit events, which alone tell its schedds apart.
        if self._live and record.schedd == UNKNOWN_SCHEDD:
            return
        try:
            if attributed := self._shared_events.attribute(record):
                self._runs.events.take(attributed, event)
        except Exception as error:
            self.guard.note(self._about_runs, record.host, error)

    def _hand_message(self, readers: Readers, record: LogRecord, says: Says, fields: Fields) -> None:
        for reader in readers:
            try:
                reader.take(record, says, fields)
            except Exception as error:
                self.guard.note(self._kinds_of[reader], record.host, error)

    def _hand_record(self, readers: Readers, record: LogRecord) -> None:
        for reader in readers:
            try:
                reader.take_record(record)
            except Exception as error:
                self.guard.note(self._kinds_of[reader], record.host, error)

    def _take_run(self, run: Run) -> None:
        for reader in self._of_runs[run.witness]:
            try:
                reader.take_run(run)
            except Exception as error:
                self.guard.note(self._kinds_of[reader], run.seen_on, error)


def _interest(readers: Readers) -> Interest | None:
    """What a large log is sifted for, or None if a reader may need any line."""
    literals: list[str] = []
    for reader in readers:
        if reader.literals is None:
            return None
        literals += reader.literals
    wanted = interest(lambda kind: map(str.encode, (*literals, *landmarks(kind))), False, need_of)
    # A site's rule may be about any event, and any status.
    if not any(reader.hears_records is WholeRecords.ALL for reader in readers):
        wanted.events = TOLD | FAILURE_EVENTS
        for kind, endings in _DULL_ENDINGS.items():
            wanted.by_kind[kind].dull_endings = endings
        wanted.by_kind[LogKind.DAGMAN].pass_over = routine_stretches
    return wanted
