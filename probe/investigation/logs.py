"""Fetches the ends of a suspect's logs from its master."""

import re
import time
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Tuple

from ..condor.fetchlog import fetch_log, lacks_log
from ..context import Context, Refusal
from ..logs.history import zone
from .suspect import Listed

if TYPE_CHECKING:
    from ...sources.remote.investigation import LogEnd

KEPT_BYTES = 96 << 10  # of each log
LARGEST = 64 << 20
BYTES_A_SECOND = 100_000  # on average from one machine: a log comes whole, and may hold 10 MB
MOST_STARTERS = 4
# A node logs each refusal as an error, so the question is not put again soon.
REFUSAL_SECONDS = 1800
_DAY, _QUARTER = 86400, 900
_LOGS_OF = {
    "STARTD": {"STARTD": "StartLog", "PROCD": "ProcLog", "STARTER": "StarterLog"},
    "SCHEDD": {"SCHEDD": "SchedLog", "SHADOW": "ShadowLog", "PROCD": "ProcLog"},
    "MASTER": {"MASTER": "MasterLog", "SHARED_PORT": "SharedPortLog"},
}
_ACTIVATED_SLOT = re.compile(rb"\b(slot\d{1,4}(?:_\d{1,4})?): Got activate_claim")


class _LastFetch(NamedTuple):
    again_at: float  # on the monotonic clock
    names: List[str]
    refusal: str = ""


class _End:
    """Keeps the last whole lines of a log that comes in pieces."""

    def __init__(self) -> None:
        self.size = 0
        self._kept = b""

    def take(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > LARGEST:
            raise Refusal(f"one of its logs is larger than {LARGEST >> 20} MB")
        self._kept = (self._kept + data)[-KEPT_BYTES:]

    def lines(self) -> Tuple[int, bytes]:
        """Returns the offset of the first whole line, and the lines."""
        kept = self._kept
        if self.size > len(kept):
            kept = kept.partition(b"\n")[2]
        return self.size - len(kept), kept[: kept.rfind(b"\n") + 1]


class LogFetcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._last: Dict[str, _LastFetch] = {}  # by the master's address

    def fetch(self, daemons: Dict[str, Listed], skew: float, pool: Optional[str]) -> List[str]:
        """Publishes the end of each log, unless it was fetched too recently. Returns the logs' names."""
        master = daemons.get("MASTER")
        if master is None:
            raise Refusal("the collector has no ad of its master")
        last = self._last.get(master.address)
        if last is None or time.monotonic() >= last.again_at:
            try:
                last = self._fetch_all(master, daemons, skew, pool)
            except Refusal as refusal:
                last = _LastFetch(time.monotonic() + REFUSAL_SECONDS, [], refusal.why)
            self._last[master.address] = last
        if last.refusal:
            raise Refusal(last.refusal)
        return last.names

    def _fetch_all(self, master: Listed, daemons: Dict[str, Listed], skew: float, pool: Optional[str]) -> _LastFetch:
        installation = self._context.installation()
        writers = list(daemons) if len(daemons) > 1 else ["STARTD", "MASTER"]  # a startd that is down has no ad
        wanted = list({log: name for daemon in writers for log, name in _LOGS_OF[daemon].items()}.items())
        its_zone = _zone_of(daemons.get("STARTD"), skew)
        # A pool usually shares its time format, of which a copy tells nothing.
        time_format = installation.settings.get("DEBUG_TIME_FORMAT", "").strip('"') or None
        names: List[str] = []
        fetched = 0
        while wanted:
            log, name = wanted.pop(0)
            end = _End()
            result = fetch_log(installation, master.name, log, pool, end.take)
            fetched += end.size
            if lacks_log(result):
                continue
            if result.timed_out:
                return _LastFetch(time.monotonic(), names, f"condor_fetchlog: {result.why}")
            if not result.ok:
                raise Refusal(f"condor_fetchlog: {result.why}")
            offset, lines = end.lines()
            names.append(name)
            news: LogEnd = {
                "host": master.host,
                "name": name,
                "offset": offset,
                "text": lines.decode("latin-1"),
                "zone": its_zone,
                "format": time_format,
            }
            self._context.publish("fetched_log", news)
            if log == "STARTD":
                wanted += [(f"STARTER.{slot}", f"StarterLog.{slot}") for slot in _last_slots(lines)]
        return _LastFetch(time.monotonic() + fetched / BYTES_A_SECOND, names)


def _last_slots(start_log: bytes) -> List[str]:
    """Returns the slots that were last asked to start a job."""
    newest_first = dict.fromkeys(slot.decode() for slot in reversed(_ACTIVATED_SLOT.findall(start_log)))
    return list(newest_first)[:MOST_STARTERS]


def _zone_of(startd: Optional[Listed], skew: float) -> List[Tuple[int, int]]:
    """Returns how far the machine's stamps lie ahead of the collector's UTC. A slot's ad has its minute of the day."""
    now = time.time()
    changes = zone(now)
    shift = 0
    minute = startd.number("ClockMin") if startd else None
    clock = startd.number("MyCurrentTime") if startd else None
    if minute is not None and clock:
        own_east = [east for start, east in changes if start <= now][-1]
        ahead = (minute * 60 - clock - own_east + _DAY / 2) % _DAY - _DAY / 2
        shift = round(ahead / _QUARTER) * _QUARTER
    if abs(skew) > 5:  # less may be the ad's time on its way
        shift += round(skew)
    return [(start, east + shift) for start, east in changes]
