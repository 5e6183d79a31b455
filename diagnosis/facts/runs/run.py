"""One run of a job, as one log tells it."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from ....model.endings import Ender, Fault, Outcome
from ....model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogRecord

UNKNOWN_JOB = "?"  # a StarterLog names the job only after its input has arrived, and an excerpt may begin later
JOB_AD = -1  # in place of an event's number: the attributes are the job's ad, from the history or the queue
CLUSTER_GONE = -2  # likewise: the queue holds no job of this record's cluster
EPOCH_AD = -3  # likewise: the job's ad at the end of one run

_FIRST_LINES = 4


class Witness(IntEnum):
    """Which log tells of a run. The lower, the more it knows of how the run ended."""

    EVENTS = 0
    EPOCHS = 1  # the job's ad as it was at the end of each run
    SHADOW = 2
    QUEUE = 3  # the job's ad
    SCHEDD = 4
    DAGMAN = 5  # it repeats its nodes' events, with few of their details
    STARTD = 6
    STARTER = 7

    @property
    def on_execute_side(self) -> bool:
        return self >= Witness.STARTD


OUTCOME_NAMED = {outcome.value: outcome for outcome in Outcome}
ENDER_NAMED = {ender.value: ender for ender in Ender}


class Run(Struct, eq=False, gc=False):
    job: str
    witness: Witness
    records: list[LogRecord]  # the lines that tell it; never empty
    started: float | None = None
    ended: float | None = None
    host: str | None = None  # the execute host: its name, or failing that its address
    first_host: str | None = None  # old event logs give an address at the start, and a name only with an error
    address: str | None = None
    slot: str | None = None
    pid: int | None = None  # of the shadow or the starter
    owner: str | None = None
    outcome: Outcome = Outcome.RUNNING
    expected: Outcome | None = None  # how it is about to end
    ender: Ender | None = None
    means: str = ""  # what the ender used: PREEMPT, condor_vacate_job
    fault: Fault | None = None
    reason: str = ""  # HTCondor's words for the hold, the exception or the lost connection
    hold_code: int | None = None
    refused: bool = False  # the startd turned it away, as it does while a slot is busy or draining
    exit_code: int | None = None  # a signal's number is negative
    disconnected: float | None = None  # since when it has been out of contact
    reconnected: float | None = None
    lease_ends: float | None = None
    filed: bool = False  # for the listener's use

    @property
    def seen_on(self) -> str | None:
        """The host whose log this is."""
        return self.records[0].host

    @property
    def schedd(self) -> str:
        """Which of that host's schedds, as `LogRecord.schedd` has it."""
        return self.records[0].schedd

    @property
    def cluster(self) -> str:
        """Its number, and what tells it from another schedd's cluster of that number."""
        return cluster_key(self.job, self.records[0])

    @property
    def time(self) -> float:
        return self.records[-1].time if self.ended is None else self.ended

    def note(self, record: LogRecord) -> None:
        """Keeps the first lines and the latest."""
        records = self.records
        if records[-1] is record:
            return
        if len(records) <= _FIRST_LINES:
            records.append(record)
        else:
            records[_FIRST_LINES:] = [record]

    def place(self, where: str) -> None:
        slot, host, address = read_place(where[:500])
        self.slot, self.address, self.first_host = slot or self.slot, address or self.address, self.first_host or host
        if host and not (self.host and is_address(host)):
            self.host = host


_NAMED = re.compile(r"(?:^|\s)((?:slot|vm)[\w.-]*)@(?:\S*@)?([\w.-]*\w)")
_ALIAS = re.compile(r"[?&]alias=([\w.-]+)")
_BARE = re.compile(r"^(?:\S*@)?([A-Za-z][\w.-]*)(?: <|$)")
_ADDRESS = re.compile(r"<(\[[^\]]*\]|[\d.]+):")


@lru_cache(maxsize=1024)
def read_place(where: str) -> tuple[str | None, str | None, str | None]:
    """The slot, the host and its address in `slot1_1@ep1 <192.0.2.1:9618?alias=ep1>`, or in any part of that."""
    address = found[1] if (found := _ADDRESS.search(where)) else None
    if named := _NAMED.search(where):
        return named[1], named[2], address
    found = _ALIAS.search(where) or _BARE.search(where)
    return None, found[1] if found else address, address


def is_address(host: str) -> bool:
    return host.startswith("[") or host.replace(".", "").isdigit()


def short_name(host: str) -> str:
    """Equal for a host's full name and for a folder that is named after it."""
    return host if is_address(host) else host.partition(".")[0].lower()


def cluster_of(job: str) -> str:
    return job.partition(".")[0]


def cluster_key(job: str, record: LogRecord) -> str:
    return f"{cluster_of(job)} {record.schedd}" if record.schedd else cluster_of(job)


class Origin(NamedTuple):
    """As much as a log tells of a job's schedd. All jobs of unknown schedds have the same."""

    host: str | None
    schedd: str


def origin_of(record: LogRecord) -> Origin:
    if record.kind not in ON_SUBMIT_SIDE:
        return Origin(None, "")
    return Origin(record.host, UNKNOWN_SCHEDD if record.schedd.startswith(UNKNOWN_SCHEDD) else record.schedd)
