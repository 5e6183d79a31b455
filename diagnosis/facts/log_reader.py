"""The base of everything that keeps count of log records for a rule."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, Protocol, TypeVar

from ...model.log import LogRecord
from ..context.logs import LogContext
from ..kind import Thresholds
from ..messages.message import Fields, Says
from .runs.reader import RunReader
from .runs.run import Run, Witness


class Incident(Protocol):
    """Something that the logs show on one machine, and that a rule may make findings of."""

    @property
    def host(self) -> str | None: ...


T = TypeVar("T", bound=Incident, covariant=True)


class WholeRecords(Enum):
    """The records that a reader may ask for as they are, whatever the catalogue makes of them."""

    ALL = auto()  # also those that a job's owner can write
    UNCATALOGUED = auto()  # a daemon's lines that are none of the catalogue's messages
    EXCERPTS = auto()  # the few lines that someone has picked out
    EVENTS = auto()


@dataclass
class ReaderSetup:
    thresholds: Thresholds
    live: bool  # False: the records come from files
    runs: RunReader
    line_before: LogRecord | None = None  # the record before the one that is being heard


class LogReader(ABC, Generic[T]):
    """A reader names what it hears, and overrides the method that goes with each."""

    hears: Collection[Says] = ()  # these messages go to `take`
    hears_dag_logs = False  # so does every message in a dagman.out
    hears_runs: Collection[Witness] = ()  # the runs that these logs tell of go to `take_run`, as they end
    hears_records: WholeRecords | None = None  # these go to `take_record`
    # Large logs are sifted by the catalogue's literals. A reader of whole records adds the text that its own must hold.
    literals: Collection[str] | None = ()  # None: any record may matter

    def __init__(self, setup: ReaderSetup) -> None:
        self.setup = setup

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        raise NotImplementedError

    def take_run(self, run: Run) -> None:
        raise NotImplementedError

    def take_record(self, record: LogRecord) -> None:
        raise NotImplementedError

    @abstractmethod
    def incidents(self, context: LogContext) -> Iterable[T]:
        """Yields what has been heard and still counts. Each one is judged, and guarded, by itself."""
