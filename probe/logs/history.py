"""Where a log's recent past begins, and the zone of its time stamps."""

import calendar
import contextlib
import re
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

from ..base.refusal import Refusal
from ..base.system import MTIME_DATES_LAST_LINE
from .files import Log, OpenLogFile, close_all
from .follower import Follower, Place
from .paging import line_start, lines_before, lines_from

if TYPE_CHECKING:
    from ...sources.remote.logs import LogTail

RECENT = 3600.0
MOST_IN_ALL = 12 << 20  # bytes of the recent past
MOST_OF_ONE_LOG = 4 << 20
MOST_OF_A_STARTER = 256 << 10
TAIL = 8 << 10
_RECENT_FOR_MASTER = 4 * RECENT  # it waits up to an hour between restarts
_PROBE = 2048
_STAMP = re.compile(
    rb"^(?:\d{3} \([\d.-]+\) )?(?:(\d\d)/(\d\d)/(\d\d)|(\d{4})-(\d\d)-(\d\d))[ T](\d\d):(\d\d):(\d\d)|^\(?(\d{10})\b",
    re.MULTILINE,
)

Wall = Tuple[int, int, int, int, int, int, int, int, int]


def recent_since(log: Log, now: float) -> float:
    if log.kind == "MASTER":
        return now - _RECENT_FOR_MASTER
    return now - RECENT


def share_out(followers: List[Follower], now: float) -> Dict[str, Place]:
    """Returns where each log's recent past begins, within MOST_IN_ALL bytes. Starters are served in their order."""
    places: Dict[str, Place] = {}
    recent = [each for each in followers if each.place.modified >= recent_since(each.log, now)]
    starters = [each for each in recent if each.log.kind == "STARTER"]
    # The small ones go first, and leave what they do not need to the large.
    daemons = sorted((each for each in recent if each.log.kind != "STARTER"), key=lambda each: each.place.end)
    left, for_starters = MOST_IN_ALL, min(MOST_IN_ALL // 4, sum(each.place.end for each in starters))
    for number, each in enumerate(daemons + starters):
        to_come = len(daemons) - number
        if to_come > 0:
            allowance = min(MOST_OF_ONE_LOG, (left - for_starters) // to_come)
        else:
            allowance = min(MOST_OF_A_STARTER, left)
        if allowance <= 0:
            continue
        with contextlib.suppress(OSError, Refusal):  # its follower will meet the same error, and report it
            place, size = recent_place(each.log, now, allowance)
            left -= size
            if place:
                places[each.log.name] = place
    return places


def tail(follower: Follower) -> Optional["LogTail"]:
    """Returns the last lines before the follower's place."""
    place, data = follower.place, b""
    with contextlib.suppress(OSError, Refusal):
        file = follower.log.open()
        if file:
            with contextlib.closing(file):
                if file.identity() == place.file:
                    data = lines_before(file.read_at, place.end, TAIL)
    if not (data and place.file):
        return None
    return {
        "name": follower.log.name,
        "file": place.file,
        "offset": place.end - len(data),
        "text": data.decode("latin-1"),
    }


def recent_place(log: Log, now: float, allowance: int) -> Tuple[Optional[Place], int]:
    """Returns where the last hour begins, at most `allowance` bytes back, and how many bytes follow that place."""
    since = recent_since(log, now)
    files = _worth_opening(log)
    try:
        place, total = None, 0
        for file in reversed(files):
            size = file.size
            if file.modified < since or total >= allowance:
                break
            if size:
                start = line_start(file.read_at, max(0, size - (allowance - total)))
                if not log.time_format:
                    start = _first_since(file, start, size, since)
                place = Place(file.identity(), start, file.mark(start), file.modified)
                total += size - start
                if start:
                    break
        return place, total
    finally:
        close_all(files)


def _worth_opening(log: Log) -> List[OpenLogFile]:
    """Returns the log's files. A starter's log says if it was rotated, which spares hundreds of folder listings."""
    file = log.open() if log.kind == "STARTER" else None
    if file:
        if b"Now in new log file" not in file.read_at(0, 256):
            return [file]
        file.close()
    return log.open_all()


def _first_since(file: OpenLogFile, low: int, high: int, since: float) -> int:
    """Finds that time's offset by bisection. Ages count back from the last line, so the zone need not be right."""
    last = _times(lines_before(file.read_at, high, _PROBE))
    if not last:
        return low
    wanted = last[-1] - (_when_written(last[-1], file.modified) - since)
    while high - low > _PROBE:
        middle = line_start(file.read_at, (low + high) // 2)
        found = _times(lines_from(file.read_at, middle, high, _PROBE))
        if middle <= low:
            break
        if found and found[0] < wanted:
            low = middle
        else:
            high = middle
    return low


def _walls(data: bytes) -> List[Wall]:
    walls: List[Wall] = []
    for month, day, short_year, year, iso_month, iso_day, hour, minute, second, epoch in _STAMP.findall(data):
        if epoch:
            moment = time.localtime(int(epoch))
            walls.append((moment[0], moment[1], moment[2], moment[3], moment[4], moment[5], 0, 0, moment[8]))
            continue
        if short_year:
            year, iso_month, iso_day = b"20" + short_year, month, day
        date = int(year), int(iso_month), int(iso_day)
        if 1970 < date[0] < 3000 and 1 <= date[1] <= 12:
            walls.append((date[0], date[1], date[2], int(hour), int(minute), int(second), 0, 0, -1))
    return walls


def _times(data: bytes) -> List[float]:
    return [time.mktime(wall) for wall in _walls(data)]


def _when_written(last_stamp: float, modified: float) -> float:
    """Returns when a log's last line was written. Windows' service always writes in the machine's own zone."""
    if MTIME_DATES_LAST_LINE:
        return modified
    return min(last_stamp, modified)


def line_times(lines: List[bytes], text: bytes, modified: float) -> List[float]:
    """Returns the times of lines from that text. They count back from its last line, so the zone need not be right.

    A line in a format that we do not know gets the latest time that it can have.
    """
    last = _times(text[-_PROBE * 8 :])
    times: List[float] = []
    for stamps in map(_times, lines):
        if stamps and last:
            times.append(min(modified, int(_when_written(last[-1], modified)) - (last[-1] - stamps[0])))
        else:
            times.append(modified)
    return times


def place_after(log: Log, moment: float) -> Optional[Place]:
    """Returns the place of the first later line. Offsets do not hold in the journal's copy, which is made anew."""
    file = log.open()
    if file is None:
        return None
    with contextlib.closing(file):
        offset = _first_since(file, 0, file.size, moment)
        for line in file.read_at(offset, MOST_OF_ONE_LOG).splitlines(keepends=True):
            if any(stamp > moment for stamp in _times(line)) or not line.endswith(b"\n"):
                break
            offset += len(line)
        return Place.at(file, offset)


def zone(now: float) -> List[Tuple[int, int]]:
    """Returns this machine's offsets for a year either way, as pairs of a start and the seconds east of UTC."""
    week = 7 * 86400
    start = int(now) - 53 * week
    changes = [(0, _east(start))]
    for before in range(start, start + 106 * week, week):
        after = before + week
        if _east(after) != changes[-1][1]:
            while after - before > 1:
                middle = (before + after) // 2
                if _east(middle) == changes[-1][1]:
                    before = middle
                else:
                    after = middle
            changes.append((after, _east(after)))
    return changes


def _east(moment: float) -> int:
    return time.localtime(moment).tm_gmtoff or 0


def other_zone(master_log: Log) -> Optional[List[Tuple[int, int]]]:
    """Returns the daemons' zone if TZ makes it differ from the probe's. The last line's stamp and age tell it."""
    if master_log.time_format or not MTIME_DATES_LAST_LINE:
        return None
    file = master_log.open()
    if file is None:
        return None
    try:
        data, modified = lines_before(file.read_at, file.size, _PROBE), file.modified
    finally:
        file.close()
    walls = _walls(data.rstrip().rpartition(b"\n")[2])
    if not walls:
        return None
    east = calendar.timegm(walls[-1]) - modified
    rounded = round(east / 900) * 900
    plausible = abs(east - rounded) < 2 and -12 * 3600 <= rounded <= 14 * 3600
    if not plausible or rounded == _east(modified):
        return None
    return [(0, rounded)]
