"""Finds the hosts whose files are of several schedds, and sorts their records."""

import re
from collections.abc import Sequence
from itertools import combinations

from ...model.log import LogKind, LogRecord
from ..parsing.schedds import ScheddSorter
from .survey import LogFile

_FIRST = "SchedLog"
_ROTATION = re.compile(r"(?:\.(?:old|\d{1,3}|\d{8}T\d{6})|-\d{8})?(?:\.(?:gz|bz2|xz|zst))?(?: \(\d+\))?$")


class FileSorter:
    def __init__(self, logs: Sequence[LogFile]) -> None:
        by_host: dict[str | None, list[LogFile]] = {}
        for log in logs:
            if log.kind is LogKind.SCHEDD and log.dated and not log.pasted:
                by_host.setdefault(log.host, []).append(log)
        self._sorters = {
            host: ScheddSorter({log.name: _schedd_of(log) for log in own})
            for host, own in by_host.items()
            if _are_side_by_side(own)
        }

    def sort(self, records: Sequence[LogRecord]) -> Sequence[LogRecord]:
        if not self._sorters:
            return records
        ready = [record for record in records if record.host not in self._sorters]
        for host, sorter in self._sorters.items():
            ready += sorter.sort([record for record in records if record.host == host])
        return ready

    def finish(self) -> list[LogRecord]:
        return [record for sorter in self._sorters.values() for record in sorter.finish()]


def _schedd_of(log: LogFile) -> str:
    """The name by which a schedd is known: that of its log, since the files do not hold its real one."""
    name = _ROTATION.sub("", log.name, count=1)
    return "" if name == _FIRST else name


def _are_side_by_side(logs: Sequence[LogFile]) -> bool:
    """True if two differently named SchedLogs overlap in time, which one schedd's logs never do."""
    pairs = (pair for pair in combinations(logs, 2) if _schedd_of(pair[0]) != _schedd_of(pair[1]))
    return any(one.first < other.last and other.first < one.last for one, other in pairs)
