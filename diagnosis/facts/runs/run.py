"""One run of a job, as one log tells it."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from ....model.endings import Ender, Fault, Outcome
from ....model.job_key import cluster_of
from ....model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogRecord
from ....model.names import is_address, short_host

UNKNOWN_JOB = "?"  # a StarterLog names the job only after its input has arrived, and an excerpt may begin later
# These three stand in place of an event's number, in records that are made from ads.
JOB_AD = -1  # the attributes are the job's ad, from the history or the queue
CLUSTER_GONE = -2  # the queue holds no job of this record's cluster
EPOCH_AD = -3  # the attributes are the job's ad at the end of one run

_FIRST_LINES = 4


class Witness(IntEnum):
    """The kind of log that tells of a run. A lower number knows more about how the run ended."""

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
    """One run of a job, as far as one log has told it."""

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
    disconnected: float | None = None  # the time at which shadow and starter lost contact
    reconnected: float | None = None
    lease_ends: float | None = None
    filed: bool = False  # set by a listener that has stored this run, so that it stores it once

    @property
    def seen_on(self) -> str | None:
        """The host whose log this is."""
        return self.records[0].host

    @property
    def schedd(self) -> str:
        """The schedd on that host, as in `LogRecord.schedd`."""
        return self.records[0].schedd

    @property
    def cluster(self) -> str:
        """A key for the job's cluster, which differs from that of another schedd's cluster of the same number."""
        return cluster_key(self.job, self.records[0])

    @property
    def time(self) -> float:
        return self.records[-1].time if self.ended is None else self.ended

    def note(self, record: LogRecord) -> None:
        """Adds a line to the run's evidence, which holds the first few lines and the latest."""
        records = self.records
        if records[-1] is record:
            return
        if len(records) <= _FIRST_LINES:
            records.append(record)
        else:
            records[_FIRST_LINES:] = [record]

    def place(self, where: str) -> None:
        """Takes the slot, host and address from a log's words. An address never replaces a host's name."""
        slot, host, address = read_place(where[:500])
        if slot:
            self.slot = slot
        if address:
            self.address = address
        if not host:
            return
        if not self.first_host:
            self.first_host = host
        if not self.host or not is_address(host):
            self.host = host


_NAMED = re.compile(r"(?:^|\s)((?:slot|vm)[\w.-]*)@(?:\S*@)?([\w.-]*\w)")
_ALIAS = re.compile(r"[?&]alias=([\w.-]+)")
_BARE = re.compile(r"^(?:\S*@)?([A-Za-z][\w.-]*)(?: <|$)")
_ADDRESS = re.compile(r"<(\[[^\]]*\]|[\d.]+):")


@lru_cache(maxsize=1024)
def read_place(where: str) -> tuple[str | None, str | None, str | None]:
    """The slot, the host and its address in `slot1_1@ep1 <192.0.2.1:9618?alias=ep1>`, or in any part of that."""
    address = None
    if bracketed := _ADDRESS.search(where):
        address = bracketed[1]
    if named := _NAMED.search(where):
        return named[1], named[2], address
    if host := _ALIAS.search(where) or _BARE.search(where):
        return None, host[1], address
    return None, address, address


def short_name(host: str) -> str:
    """A key that is equal for a host's full name and for a folder that is named after it, in any case."""
    return short_host(host).lower()


def are_different_hosts(one: str | None, other: str | None) -> bool:
    """True only if both are names, and they differ. An address or an unknown host may be any machine."""
    if not one or not other:
        return False
    if is_address(one) or is_address(other):
        return False
    return short_name(one) != short_name(other)


def cluster_key(job: str, record: LogRecord) -> str:
    if record.schedd:
        return f"{cluster_of(job)} {record.schedd}"
    return cluster_of(job)


class Origin(NamedTuple):
    """A job's schedd, as far as a log tells. All jobs whose schedd is unknown have equal values."""

    host: str | None
    schedd: str


def origin_of(record: LogRecord) -> Origin:
    if record.kind not in ON_SUBMIT_SIDE:
        return Origin(None, "")
    if record.schedd.startswith(UNKNOWN_SCHEDD):
        return Origin(record.host, UNKNOWN_SCHEDD)
    return Origin(record.host, record.schedd)
