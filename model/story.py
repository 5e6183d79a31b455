"""One job's story: its attempts, the lines that tell them, and the verdict."""

from dataclasses import dataclass
from typing import NamedTuple

from .finding import BlindSpot
from .investigation import Investigation
from .job_key import JobKey
from .logbook import Level


@dataclass(frozen=True)
class Try:
    """One attempt to run the job."""

    host: str | None
    slot: str | None
    started: float | None
    ended: float | None
    seconds: float | None  # so far, for one that still runs
    outcome: str
    cause: str | None  # in plain words; None when no log tells
    wasted: bool  # its work was thrown away
    is_running: bool = False


class Entry(NamedTuple):
    time: float
    host: str | None
    source: str
    line: int | None
    text: str
    level: Level = Level.NORMAL
    telling: bool = False  # it shows who ended a run, or how


class Setting(NamedTuple):
    """A policy expression to look up."""

    name: str
    daemon: str  # whose configuration holds it
    host: str | None = None  # of a startd


class Quote(NamedTuple):
    setting: Setting
    expression: str  # as it is now
    where: str  # `/etc/condor/config.d/20-policy, line 3`
    written: str = ""  # before its macros were expanded, where that differs

    def __str__(self) -> str:
        place = " on ".join(filter(None, (self.where, self.setting.host)))
        return f"{self.setting.name} = {self.expression} ({place})"


@dataclass(frozen=True)
class Story:
    job: JobKey
    status: str = ""  # `idle, owned by alice`; empty when the queue was not seen
    verdict: tuple[str, ...] = ()  # sentences, the most pressing first
    remedy: str = ""
    quotes: tuple[Quote, ...] = ()
    attempts: tuple[Try, ...] = ()
    timeline: tuple[Entry, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    zoned: bool = True  # False: the times are a log's wall clock, stored as if UTC
    needs_name: bool = False  # the id alone may mean another job
    investigations: tuple[Investigation, ...] = ()  # of the machines that it waits for

    @property
    def name(self) -> str:
        if self.needs_name and self.job.schedd:
            return f"{self.job} of {self.job.schedd}"
        return self.job.id

    @property
    def summary(self) -> str:
        return " ".join([*self.verdict, *(f"{quote}." for quote in self.quotes)])
