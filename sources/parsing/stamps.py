"""Timestamps: HTCondor's own forms and any strftime pattern, with missing years and repeated hours resolved."""

import re
import time
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

NATIVE = ("%m/%d/%y %H:%M:%S", "%m/%d %H:%M:%S%z", "%Y-%m-%d %H:%M:%S%z", "%Y-%m-%dT%H:%M:%S%z", "%s")
DAY = 86400
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_MONTH_NAME = rf"(?P<b>(?i:{'|'.join(MONTHS)}))[a-z]*"
_FIELDS = {
    "Y": r"(?P<Y>(?:19|20)\d\d)",
    "y": r"(?P<y>\d\d)",
    "m": r"(?P<m>\d\d?)",
    "d": r"(?P<d>\d\d?)",
    "j": r"(?P<j>\d{3})",
    "H": r"(?P<H>\d\d?)",
    "M": r"(?P<M>\d\d)",
    "S": r"(?P<S>\d\d)(?P<f>[.,]\d{1,9})?",
    "s": r"(?P<s>[12]\d{9})(?P<f>\.\d{1,9})?(?=[ (])",
    "b": _MONTH_NAME,
    "a": r"[A-Za-z]{2,9}",
    "p": r"(?P<p>[AaPp])[Mm]",
    "z": r"(?P<z>Z|[+-]\d\d:?\d\d)?",
    "Z": r"(?P<Z>[A-Z]{2,5}|[+-]\d{2,4})",
    "%": "%",
}
_SAME = {
    **dict(zip("ekIlBhAP", ("%d", "%H", "%H", "%H", "%b", "%b", "%a", "%p"), strict=True)),
    **dict.fromkeys("nt", " "),
    **dict.fromkeys("Dx", "%m/%d/%y"),
    **dict.fromkeys("TX", "%H:%M:%S"),
    "F": "%Y-%m-%d",
    "R": "%H:%M",
    "r": "%H:%M:%S %p",
    "c": "%a %b %d %H:%M:%S %Y",
}
_DIRECTIVE = re.compile(r"%[-_0^#EO]*(.)")
_GROUP = re.compile(rb"\(\?P<\w+>")
_EVENT_HEADER = re.compile(rb"\d{3} \([-\d.]+\) ")
_EPOCH = datetime(1970, 1, 1)
_KEPT = 64
_IN_THE_HOUR = {b"%02d:%02d" % divmod(second, 60): second for second in range(3600)}


@lru_cache(maxsize=64)
def _pattern(time_format: str) -> re.Pattern[bytes]:
    plain = _DIRECTIVE.sub(lambda each: _SAME.get(each[1], f"%{each[1]}"), time_format.strip().strip('"').strip())
    parts: list[str] = []
    seen: set[str] = set()
    for field, blank, char in re.findall(r"%(.)|(\s+)|(.)", plain):
        if field:
            part = _FIELDS.get(field, r"\S+?")
        elif blank:
            part = r"[ \t]{1,3}"
        else:
            part = re.escape(char)
        names = set(re.findall(r"\(\?P<(\w+)>", part))
        if names & seen:  # a group's name may stand only once
            part = re.sub(r"\?P<\w+>", "?:", part)
        parts.append(part)
        seen |= names
    return re.compile("".join(parts).encode())


def _formats(time_format: str | None) -> tuple[str, ...]:
    if time_format and "%" in time_format:
        return (time_format, *NATIVE)
    return NATIVE


@lru_cache(maxsize=64)
def stamp_source(time_format: str | None = None) -> bytes:
    """A regular expression without groups for a timestamp in that format, or in one of HTCondor's own."""
    return b"(?:%s)" % b"|".join(_GROUP.sub(b"(?:", _pattern(each).pattern) for each in _formats(time_format))


class Clock:
    """Turns one log's timestamps into seconds.

    Without a `zone` they are the wall clock, stored as if UTC. A missing year is the latest that does not put the
    line after `reference`, the file's date; None stands for now. HTCondor's own forms are
    understood beside `time_format`, unless `only` that is wanted.
    """

    def __init__(
        self,
        zone: tzinfo | None = None,
        time_format: str | None = None,
        reference: float | None = None,
        only: bool = False,
    ) -> None:
        self._zone = zone
        self._reference = reference
        formats = _formats(time_format)
        if only:
            formats = formats[:1]
        self._patterns = [_pattern(each) for each in formats]
        self._stamp = re.compile(stamp_source(time_format))
        self._events = Clock(zone, None, reference) if time_format else self
        self._hours: dict[bytes, tuple[float, bool]] = {}
        self._latest = 0.0

    def time_of(self, line: bytes | str) -> float | None:
        """The time of a daemon's line or of an event's header, or None for any other line."""
        start = line[:80].encode("latin-1", "replace") if isinstance(line, str) else line
        clock, at = self, 0
        if header := _EVENT_HEADER.match(start):
            clock, at = self._events, header.end()
        found = clock._stamp.match(start, at)
        if not found:
            return None
        moment = clock.read(found[0])
        return moment[0] if moment else None

    def read(self, stamp: bytes) -> tuple[float, bool] | None:
        """The time and whether its zone is known. None for an impossible date."""
        known = self._hours.get(stamp[:-5])
        if known and (seconds := _IN_THE_HOUR.get(stamp[-5:])) is not None:
            self._latest = known[0] + seconds
            return self._latest, known[1]
        for pattern in self._patterns:
            found = pattern.match(stamp + b" ")
            if found and found.end() == len(stamp):
                try:
                    return self._decode(found)
                except (ValueError, OverflowError):
                    continue
        return None

    def _decode(self, found: re.Match[bytes]) -> tuple[float, bool]:
        field = {name: value.decode() for name, value in found.groupdict().items() if value}
        fraction = float("." + field["f"][1:]) if "f" in field else 0.0
        if "s" in field:
            return int(field["s"]) + fraction, True
        wall = self._wall(field)
        minute, zoned, repeated = (wall - _EPOCH).total_seconds(), True, False
        seconds = int(field.get("S", 0))
        if offset := field.get("z", "").replace(":", ""):
            if offset != "Z":
                minute -= int(offset[:3]) * 3600 + int(offset[0] + offset[3:]) * 60
        elif self._zone is not None:
            first, second = (wall.replace(tzinfo=self._zone, fold=fold).timestamp() for fold in (0, 1))
            repeated = second > first
            minute = first
            if repeated and self._is_second_pass(first, second + seconds):
                minute = second
        else:
            zoned = field.get("Z") in ("UTC", "GMT")
        self._latest = minute
        is_usual = {"d", "M", "S"} <= field.keys() and found.start("M") + 5 == found.end("S") == found.end()
        if is_usual and not repeated:
            if len(self._hours) >= _KEPT:
                self._hours.clear()
            self._hours[found[0][:-5]] = minute - 60 * wall.minute, zoned
        return minute + seconds + fraction, zoned

    def _is_second_pass(self, first: float, second: float) -> bool:
        """True if a time lies in the second of the two equal hours at the end of summer time.

        Only the order of the lines can tell, or in a live log the present time.
        """
        if first < self._latest - 120:
            return True
        return self._reference is None and abs(time.time() - second) < 120

    def _wall(self, field: dict[str, str]) -> datetime:
        hour = int(field.get("H", 0))
        if "p" in field:
            hour = hour % 12 + 12 * (field["p"] in "Pp")
        of_day = timedelta(hours=hour, minutes=int(field.get("M", 0)))
        if hour > 23 or int(field.get("M", 0)) > 59:
            raise ValueError(field)
        reference = time.time() if self._reference is None else self._reference
        today = datetime.fromtimestamp(reference, self._zone or timezone.utc).replace(tzinfo=None)
        if "d" not in field and "j" not in field:
            moment = datetime(today.year, today.month, today.day) + of_day
            if moment > today + timedelta(minutes=5):
                moment -= timedelta(days=1)
            return moment
        month = MONTHS.index(field["b"].lower()) + 1 if "b" in field else int(field.get("m", 1))
        day, later = int(field.get("d", 1)), of_day
        if "d" not in field:  # it has the day of the year instead
            later += timedelta(days=int(field["j"]) - 1)
        if "Y" in field:
            return datetime(int(field["Y"]), month, day) + later
        if "y" in field:
            century = 1900 if int(field["y"]) >= 90 else 2000
            return datetime(century + int(field["y"]), month, day) + later
        latest = today + timedelta(days=1)  # the file's date and its lines may be in different zones
        for year in range(latest.year, latest.year - 9, -1):
            leap_day_missing = (month, day) == (2, 29) and year % 4
            if not leap_day_missing and (moment := datetime(year, month, day) + later) <= latest:
                return moment
        raise ValueError(field)
