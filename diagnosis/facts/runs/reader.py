"""Hands each record to the witness that can make runs of it."""

from collections.abc import Iterable, Iterator

from ....model.log import LogKind, LogRecord
from ...messages.catalogue import recognise
from ...messages.message import Fields, Message, Says
from .attempts import Attempt, join
from .daemon_logs import StartdWitness, SubmitWitness
from .dagman_log import DagmanWitness
from .event_logs import EventWitness
from .run import Run, Witness
from .starter_log import StarterWitness
from .witness import Listener

ABOUT_RUNS = frozenset(
    (
        *(Says.RUN_STARTED, Says.RUN_ENDED, Says.RUN_FAULT, Says.WILL_END, Says.REPRIEVED, Says.DISCONNECTED),
        *(Says.RECONNECTED, Says.SHADOW_EXITED, Says.SLOT_PREEMPTING, Says.CLAIM_DEACTIVATED, Says.STARTER_GONE),
        *(Says.FATAL_ERROR, Says.STARTING_UP, Says.SHADOW_CRASHED, Says.RUN_REFUSED, Says.STARTER_CRASHED),
        Says.SLOT_CLAIMED,
        *(Says.DAG_STARTING, Says.DAG_RECOVERING, Says.DAG_NODE_EVENT, Says.DAG_HOLD_REASON, Says.DAG_NODE_ENDED),
    )
)


class RunReader:
    def __init__(self, listener: Listener) -> None:
        self.events = EventWitness(listener)
        self._daemons = {
            LogKind.SHADOW: SubmitWitness(Witness.SHADOW, listener),
            LogKind.SCHEDD: SubmitWitness(Witness.SCHEDD, listener),
            LogKind.STARTD: StartdWitness(listener),
            LogKind.STARTER: StarterWitness(listener),
            LogKind.DAGMAN: DagmanWitness(listener),
        }

    def take(self, record: LogRecord, message: Message, fields: Fields) -> None:
        """Takes a record of a daemon's log that the catalogue has recognised."""
        writer = record.kind
        if message.log is not writer:
            writer = _writer_of(record, message, fields)
        if witness := self._daemons.get(writer):
            witness.take(record, message.says, fields)

    def last_job_on(self, host: str | None, slot: str | None) -> str | None:
        """The job that runs in this slot or last ran there, according to the StartLog."""
        startd = self._daemons[LogKind.STARTD]
        run = startd.open.get((host, slot)) or startd.closed.get((host, slot))
        return run.job if run else None

    def under_way(self) -> Iterator[Run]:
        for witness in (self.events, *self._daemons.values()):
            yield from witness.open.values()


def _writer_of(record: LogRecord, message: Message, fields: Fields) -> LogKind:
    """The daemon that wrote a message which any daemon may write, or which stands in another daemon's log."""
    if record.kind is LogKind.DAGMAN:
        return LogKind.OTHER  # DAGMan starts scripts in a starter's words, and its owner can write anything there
    if message.says is Says.STARTING_UP:
        return LogKind.__members__.get(fields["daemon"], LogKind.OTHER)
    if message.log:
        return message.log
    if record.kind in (LogKind.SHADOW, LogKind.STARTER):
        return record.kind
    if record.kind is LogKind.OTHER and record.job and not record.slot:
        return LogKind.SHADOW  # in a paste, a shadow's line is known by its prefix
    return LogKind.OTHER


class JobHistory:
    """One job's attempts, from records of any logs that are in order within each file."""

    def __init__(self, job: str) -> None:
        self.job = job
        self._runs: list[Run] = []
        self._reader = RunReader(self._file)

    def feed(self, records: Iterable[LogRecord]) -> None:
        for record in records:
            if record.event is not None:
                if record.job == self.job:
                    self._reader.events.take(record, record.event)
            elif found := recognise(record):
                self._reader.take(record, *found)

    def runs(self) -> list[Run]:
        """Each log's accounts of the job's runs, including a run that is still under way."""
        return self._runs + [run for run in self._reader.under_way() if run.job == self.job and not run.filed]

    def attempts(self) -> list[Attempt]:
        return attempts_of(self.runs())

    def _file(self, run: Run) -> None:
        if run.job == self.job and not run.filed:
            run.filed = True
            self._runs.append(run)


def attempts_of(runs: Iterable[Run]) -> list[Attempt]:
    """The attempts in which the job really was started, oldest first."""
    return [attempt for attempt in join(runs) if attempt.is_run]
