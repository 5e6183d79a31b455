"""The calls that tell what happened in a period."""

from typing_extensions import TypedDict

from ...model.since import FateCause, Grouping, JobFateRow, Tally
from ...model.since import JobFate as JobFate  # the probe takes its types from here
from .logs import Blind
from .protocol import Call, Effect, Time
from .why import Excerpts

_DEADLINE = 150  # a long reading sends progress, which renews it


class TalliesArgs(TypedDict):
    seconds: int | None
    since: int | None
    pool: str | None


class Tallies(TypedDict):
    since: Time
    until: Time
    total: Tally
    users: list[Tally]
    groups: list[Tally]
    batches: list[Tally]
    machines: list[Tally]
    causes: list[FateCause]
    histories: list[tuple[str, Time | None]]  # each schedd whose history was read, and the oldest time in it
    epochs: list[tuple[str, Time | None]]  # the same for those that keep each run and why it ended
    blind: list[Blind]


TALLIES = Call[TalliesArgs, Tallies]("since.tallies", Effect.LOOKS, _DEADLINE, timeless=True)


class FatesArgs(TypedDict):
    since: int
    until: int
    pool: str | None
    by: Grouping | None  # None: all jobs
    name: str
    user: str


class Fates(TypedDict):
    rows: list[JobFateRow]  # the newest of each fate
    left_out: int
    blind: list[Blind]


FATES = Call[FatesArgs, Fates]("since.fates", Effect.LOOKS, _DEADLINE, timeless=True)


class DaemonLinesArgs(TypedDict):
    needles: dict[str, list[str]]  # by the kind of log: a line is wanted if it holds one of these


class FetchedLinesArgs(DaemonLinesArgs):
    machine: str
    pool: str | None


# Each file's first line comes too, since it tells how far back the log reaches.
DAEMON_LINES = Call[DaemonLinesArgs, Excerpts]("since.daemon_lines", Effect.LOOKS, _DEADLINE, timeless=True)
FETCHED_LINES = Call[FetchedLinesArgs, Excerpts]("since.fetched_lines", Effect.LOOKS, _DEADLINE, timeless=True)
