"""Which machines came, went or restarted, by the collector's log and the masters' ads."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ...model.log import LogRecord
from ...model.names import host_of
from ...model.pool import DaemonAd
from ...model.since import Happening, Topic
from ...model.text import duration


class _Change(Enum):
    """What the collector logs of a startd's first slot. Its dynamic slots come and go with their jobs."""

    LISTED = 'Inserting ** "< slot1@'
    WITHDRAWN = 'ad(s): "< slot1@'
    EXPIRED = 'Removing stale ad: "< slot1@'


_COLLECTOR_STARTS = "_COLLECTOR) STARTING UP"
NEEDLES = (_COLLECTOR_STARTS, *(change.value for change in _Change))

_RESTART_TAKES = 900  # seconds; a machine that is back within so long has restarted
_RELEARNING = 1200  # seconds in which a new collector hears of the machines that were there all along
_WITH_ITS_MASTER = 5  # seconds; a master waits longer than this before it starts a daemon again
_LEAVING = {_Change.WITHDRAWN: "left the pool", _Change.EXPIRED: "fell silent, and its ads expired"}


class _Sighting(NamedTuple):
    time: float
    change: _Change


class MachineComings:
    def __init__(self, collector_log: Iterable[LogRecord]) -> None:
        self._collector_starts: list[float] = []
        self._sightings: dict[str, list[_Sighting]] = {}  # by startd
        self._first: float | None = None
        for record in sorted(collector_log, key=lambda each: each.time):
            self._first = self._first or record.time
            if _COLLECTOR_STARTS in record.text:
                self._collector_starts.append(record.time)
            for change in _Change:
                if startd := record.text.partition(change.value)[2].partition(" ")[0]:
                    self._take(record.time, change, startd)

    def _take(self, time: float, change: _Change, startd: str) -> None:
        sightings = self._sightings.setdefault(startd, [])
        if sightings and sightings[-1].change is change and time - sightings[-1].time <= _WITH_ITS_MASTER:
            return  # a slot's private ad has a line of its own
        sightings.append(_Sighting(time, change))

    def happenings(self, masters: Iterable[DaemonAd]) -> list[Happening]:
        logged = [each for startd, seen in self._sightings.items() for each in self._logged(host_of(startd), seen)]
        arrivals: dict[str, list[float]] = {}
        for each in logged:
            if each.what != "left":
                arrivals.setdefault(each.host, []).append(each.time)
        for master in masters:
            for start in self._starts(master):
                if not any(
                    -_WITH_ITS_MASTER <= time - start.time <= _RESTART_TAKES for time in arrivals.get(master.host, ())
                ):
                    logged.append(start)
        return logged

    def _logged(self, host: str, sightings: Sequence[_Sighting]) -> list[Happening]:
        found: list[Happening] = []
        left: _Sighting | None = None

        def tell(time: float, what: str, text: str) -> None:
            found.append(Happening(time, Topic.MACHINE, host, what, text))

        for time, change in sightings:
            if change is not _Change.LISTED:
                if left is None:
                    left = _Sighting(time, change)
                    tell(time, "left", _LEAVING[change])
                continue
            if left is None:
                if not self._is_relearning(time):
                    tell(time, "joined", "joined the pool")
            elif left.change is _Change.WITHDRAWN and time - left.time <= _RESTART_TAKES:
                found.pop()
                tell(time, "restarted", f"restarted, and was away for {duration(time - left.time)}")
            else:
                tell(time, "joined", f"came back after {duration(time - left.time)}")
            left = None
        return found

    def _is_relearning(self, time: float) -> bool:
        return any(0 <= time - start <= _RELEARNING for start in self._collector_starts)

    def _starts(self, master: DaemonAd) -> Iterator[Happening]:
        """Yields the last start of the master, and that of its startd if it came later. An ad tells of no others."""
        if not master.started:
            return
        # A startd that starts while the collector still has its ad is not logged as new.
        was_logging = self._first is not None and self._first < master.started
        if master.startd_started and was_logging and not self._is_relearning(master.started + _WITH_ITS_MASTER):
            yield Happening(master.started, Topic.MACHINE, master.host, "restarted", "restarted")
        else:
            yield Happening(master.started, Topic.MACHINE, master.host, "started", "started HTCondor")
        if restarted := startd_restart(master):
            yield Happening(restarted, Topic.MACHINE, master.host, "restarted", "restarted its startd")


def startd_restart(master: DaemonAd) -> float | None:
    """Returns when the master last started its startd, if that was not at its own start."""
    if master.started and master.startd_started and master.startd_started > master.started + _WITH_ITS_MASTER:
        return master.startd_started
    return None
