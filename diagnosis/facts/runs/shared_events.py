"""Keeps apart the jobs that have one id in event logs, where only a job's first event tells of its schedd."""

import re

from msgspec import structs

from ....model.events import ABORTED, SUBMITTED, TERMINATED
from ....model.log import UNKNOWN_SCHEDD, LogRecord
from ..bounded import Recent
from .event_logs import lane_of

_MOST_JOBS = 20_000
_ADDRESS = re.compile(r"<(\[[^\]]*\]|[\w.-]+):\d+")
_SOCKET = re.compile(r"[?&]sock=([\w.-]+?)(?:_\d+_[0-9a-f]+(?:_\d+)?)?[&>]")
_UNNAMED_SOCKET = re.compile(r"\d+_[0-9a-f]+(?:_\d+)?")


def lasting_part(address: str) -> str:
    """The part of a schedd's address that a restart does not change, such as `192.0.2.10 schedd2`."""
    host, socket = "", "schedd"
    if found := _ADDRESS.search(address):
        host = found[1]
    if (found := _SOCKET.search(address)) and not _UNNAMED_SOCKET.fullmatch(found[1]):
        socket = found[1]
    return f"{host} {socket}"


class SharedEvents:
    def __init__(self) -> None:
        # By host and job id: the first schedd that submitted a job of that id.
        self._first: Recent[tuple[str | None, str], str] = Recent(_MOST_JOBS)
        # By host, log and job id: the schedds whose jobs write there, and how many of those jobs have not ended.
        self._writers: Recent[tuple[str | None, str, str], tuple[set[str], int]] = Recent(_MOST_JOBS)
        self.has_mixed = False

    def attribute(self, record: LogRecord) -> LogRecord | None:
        """Returns the event marked with its schedd, or None while two jobs of its id write into its log."""
        event, job = record.event, record.job
        if event is None or job is None:
            return record
        key = record.host, lane_of(record.source), job
        if event.number == SUBMITTED:
            self._submitted(key, lasting_part(str(event.attributes.get("SubmitHost", ""))))
        if key not in self._writers:
            return record
        schedds, unfinished = self._writers[key]
        if event.number in (TERMINATED, ABORTED):
            self._writers[key] = schedds, unfinished - 1
        if len(schedds) > 1:
            self.has_mixed = True
            return None
        [schedd] = schedds
        if schedd == self._first.get((record.host, job)):
            return record
        return structs.replace(record, schedd=UNKNOWN_SCHEDD + schedd)

    def _submitted(self, key: tuple[str | None, str, str], schedd: str) -> None:
        host, _, job = key
        self._first.touch((host, job), lambda: schedd)
        schedds, unfinished = self._writers.get(key, (set[str](), 0))
        if unfinished <= 0:
            self._writers.put(key, ({schedd}, 1))
        elif schedd not in schedds:
            self._writers.put(key, (schedds | {schedd}, unfinished + 1))
