"""The ends of suspects' logs, as records for the rules. Each line reaches them once."""

from collections.abc import Sequence

from ...diagnosis.facts.bounded import Recent
from ...model.log import LogRecord
from ...sources.remote.investigation import LogEnd
from ...sources.tail.zone import Zone


class FetchedLogs:
    def __init__(self) -> None:
        self._last: Recent[tuple[str | None, str], LogRecord] = Recent(2000)  # by host and log

    def take(self, end: LogEnd, now: float) -> list[LogRecord]:
        from ...sources.parsing.parser import LogParser  # not needed for the first paint

        parser = LogParser(
            end["name"],
            end["host"],
            zone=Zone(end["zone"]),
            time_format=end["format"],
            reference=now,
            offset=end["offset"],
            line=None if end["offset"] else 1,
        )
        records = self.unseen(parser.feed(end["text"].encode("latin-1", errors="replace")) + parser.flush())
        if records:
            self._last.put((end["host"], end["name"]), records[-1])
        return list(records)

    def unseen(self, records: Sequence[LogRecord]) -> Sequence[LogRecord]:
        """Drops the records that were fetched before, also when their machine has been opened since."""
        if not self._last:
            return records
        return [record for record in records if self._is_new(record)]

    def _is_new(self, record: LogRecord) -> bool:
        last = self._last.get((record.host, record.source))
        # A log that was rotated starts over, with later times.
        return last is None or record.offset > last.offset or record.time > last.time + 1
