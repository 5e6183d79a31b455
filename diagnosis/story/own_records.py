"""Which records of the submit side are about one job, and not about another schedd's job of the same id."""

import re
from collections.abc import Iterable

from ...model.events import SUBMITTED
from ...model.log import ON_SUBMIT_SIDE, UNKNOWN_SCHEDD, LogKind, LogRecord
from ..facts.runs.run import Origin
from ..facts.runs.shared_events import SharedEvents, lasting_part

_NEGOTIATED = re.compile(r"\s*(?:Matched|Rejected) \d+\.\d+ \S+ (<[^>]*>)")


class Namesakes:
    """Notes which schedds' logs tell of a job of that id."""

    def __init__(self, job: str) -> None:
        self._job = job
        self._named = re.compile(rf"\b[Jj]ob {re.escape(job)}(?!\.?\d)")
        self.logged: dict[Origin, str] = {}  # the schedds whose daemon logs name the job, each with one such log
        self.submitted: dict[str, str] = {}  # the schedds' addresses in its submit events, each with the log

    def feed(self, records: Iterable[LogRecord]) -> None:
        for record in records:
            if record.event is not None:
                if record.job == self._job and record.event.number == SUBMITTED:
                    address = lasting_part(str(record.event.attributes.get("SubmitHost", "")))
                    self.submitted.setdefault(address, record.source)
            elif record.kind in (LogKind.SCHEDD, LogKind.SHADOW) and not record.schedd.startswith(UNKNOWN_SCHEDD):
                is_named = record.job == self._job or self._named.search(record.text)
                if is_named:
                    self.logged.setdefault(Origin(record.host, record.schedd), record.source)


class OwnRecords:
    """Picks the records that are about this job. Until it is told of the job's schedd, it keeps nearly all."""

    def __init__(self, origin: Origin | None = None, has_namesakes: bool = False) -> None:
        self.origin = origin  # the job's schedd
        self.has_namesakes = has_namesakes
        self.address: str | None = None  # that schedd's address, by which the negotiator logs it
        # The time of submission, if the job's ad is known. The event logs were then found through that ad.
        self.submitted: float | None = None
        self.left_out: set[str] = set()  # logs that have lines which may be of either job
        self._events = SharedEvents()
        self._in_event_logs: str | None = None  # the `LogRecord.schedd` of the job's own events

    def pick(self, records: Iterable[LogRecord], job: str) -> list[LogRecord]:
        picked: list[LogRecord] = []
        for record in records:
            if record.event is not None and record.job == job:
                is_own = self._is_own_event(record)
            elif record.kind is LogKind.NEGOTIATOR:
                is_own = self._is_own_match(record)
            else:
                is_own = self._is_own_line(record, job)
            if is_own:
                picked.append(record)
        return picked

    def _is_own_event(self, record: LogRecord) -> bool:
        if record.event and record.event.number < 0:  # the record was made from the job's own ad
            return True
        attributed = self._events.attribute(record)
        if attributed is None:
            self.left_out.add(record.source)
            return False
        if self.submitted is None:
            return self._is_own_line(record, record.job)
        is_submission = record.event is not None and record.event.number == SUBMITTED
        if is_submission and self._in_event_logs is None and record.time >= self.submitted:
            self._in_event_logs = attributed.schedd
        return self._in_event_logs in (None, attributed.schedd)

    def _is_own_line(self, record: LogRecord, job: str | None) -> bool:
        if self.origin is None or record.kind not in ON_SUBMIT_SIDE:
            return True
        if record.kind is LogKind.DAGMAN and self.submitted is not None:
            return True
        if not record.schedd.startswith(UNKNOWN_SCHEDD) and record.host == self.origin.host:
            return record.schedd == self.origin.schedd
        if not self.has_namesakes:
            return True
        if record.job == job and record.host in (None, self.origin.host):
            self.left_out.add(record.source)
        return False

    def _is_own_match(self, record: LogRecord) -> bool:
        found = _NEGOTIATED.match(record.text)
        if found is None:
            return True
        if self.address:
            return lasting_part(found[1]) == lasting_part(self.address)
        return not self.has_namesakes
