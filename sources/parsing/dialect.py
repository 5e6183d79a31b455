"""Works out a site's DEBUG_TIME_FORMAT from a sample of its log."""

import re
from collections import Counter
from itertools import pairwise

from .stamps import MONTHS, NATIVE, Clock

_NAME = rf"(?i:{'|'.join(MONTHS)})[a-z]*"
_DAY_NAME = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
# What a date looks like, and its readings, likeliest first. "_" stands for its separator.
_DATES = (
    (rf"{_YEAR}(?P<_>[-/.])\d\d?(?P=_)\d\d?", ("%Y_%m_%d",)),
    (rf"\d\d?(?P<_>[-/.])\d\d?(?P=_){_YEAR}", ("%m_%d_%Y", "%d_%m_%Y")),
    (r"\d\d?(?P<_>[-/.])\d\d?(?P=_)\d\d", ("%m_%d_%y", "%d_%m_%y", "%y_%m_%d")),
    (r"\d\d?(?P<_>[-/.])\d\d?", ("%m_%d", "%d_%m")),
    (rf"{_YEAR}(?P<_>[-/ ]){_NAME}(?P=_)\d\d?", ("%Y_%b_%d",)),
    (rf"\d\d?(?P<_>[-/ ]){_NAME}(?P=_){_YEAR}", ("%d_%b_%Y",)),
    (rf"\d\d?(?P<_>[-/]){_NAME}(?P=_)\d\d", ("%d_%b_%y",)),
    (rf"\d\d?(?P<_>[-/ ]){_NAME}", ("%d_%b",)),
    (rf"{_NAME} +\d\d?(?P<_>,?) {_YEAR}", ("%b %d_ %Y",)),
    (rf"{_NAME}(?P<_>[-/ ]) ?\d\d?", ("%b_%d",)),
    (rf"{_YEAR}(?P<_>-)\d{{3}}", ("%Y_%j",)),
    (rf"{_YEAR}\d{{4}}(?P<_>)", ("%Y%m%d",)),
    (r"\d{6}(?P<_>)", ("%y%m%d",)),
)
_TIME = r"\d\d?(?P<colon>[:.-]|(?=\d{4}))\d\d(?P<seconds>(?P=colon)\d\d(?:[.,]\d+)?)?(?P<noon> ?[AP]M)?"
_ZONE = r"(?P<zone>Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET)\b)?"
_LEAD = rf"(?P<open>[\[(<]?)(?P<weekday>{_DAY_NAME},? +)?"
_CLOSE = r"(?P<close>[\])>]?(?::| [|-](?= ))?)"
_CANDIDATE = re.compile(rb"^[\[(<]?(?:\d|[A-Z][a-z]{2,8},? +(?:\d|[A-Z][a-z]{2}))[^\n]{7,60}", re.MULTILINE)
_EVENT = re.compile(rb"\d{3} \(")
_SUFFIXED = re.compile(rf"\S+ [\d:.]+(?: ?[AP]M\b|(?= ){_ZONE[:-1]})".encode())  # more after a native stamp
_MOST_LINES = 60


def infer_time_format(sample: bytes) -> str | None:
    """Returns a strftime pattern, or None if HTCondor's own forms will do or nothing looks like a time."""
    lines = [line for line in _CANDIDATE.findall(sample) if not _EVENT.match(line)]
    lines = lines[:: len(lines) // _MOST_LINES + 1] + lines[-1:]
    native = Clock()
    unread = [line for line in lines if native.time_of(line) is None]
    suffixed = [line for line in lines if _SUFFIXED.match(line)]
    if len(suffixed) > max(1, len(unread), 0.8 * len(lines)):
        unread = suffixed
    if len(unread) * 10 <= len(lines):
        return None
    votes = Counter(readings for line in unread if (readings := _readings(line.decode("latin-1"))))
    if not votes:
        return None
    readings, count = votes.most_common(1)[0]
    has_date = "%d" in readings[0] or "%j" in readings[0]
    is_on_most_lines = len(unread) >= len(lines) and count * 2 >= len(lines)
    if not has_date and not is_on_most_lines:
        return None  # a time alone, among whole stamps, is the rest of a wrapped line
    best = min(readings, key=lambda reading: _misfit(reading, lines))
    if best in NATIVE or f"{best}%z" in NATIVE:
        return None
    return best


def _readings(line: str) -> tuple[str, ...]:
    for date, orders in _DATES:
        in_front = rf"{_LEAD}{date}(?P<gap>[.,]? +|[T_:@-]|(?=\d{{6}}\b)){_TIME}{_ZONE}(?P<year> {_YEAR}\b)?{_CLOSE}"
        behind = rf"{_LEAD}{_TIME}{_ZONE}(?P<gap>,? +){date}\b(?P<year>){_CLOSE}"
        for layout, pattern in (("{date}{gap}{time}", in_front), ("{time}{gap}{date}", behind)):
            if found := re.match(pattern, line):
                dates = [order.replace("_", found["_"]) for order in orders]
                if found["_"] == ".":
                    dates.sort(key=lambda each: not each.startswith("%d"))
                elif found["_"] == "-" and len(dates) == 3:
                    dates.reverse()
                return tuple(_pattern(found, layout, each) for each in dates)
    found = re.match(rf"{_LEAD}(?=\d\d:\d\d:\d\d){_TIME}{_ZONE}(?P<gap>)(?P<year>){_CLOSE}", line)
    if not found:
        return ()
    return (_pattern(found, "{time}", ""),)


def _pattern(found: re.Match[str], layout: str, date: str) -> str:
    part = {name: value or "" for name, value in found.groupdict().items()}
    clock = f"%H{part['colon']}%M"
    if part["seconds"]:
        clock += f"{part['colon']}%S"
    if part["noon"]:
        clock += part["noon"][:-2] + "%p"
    if part["zone"]:
        clock += _zone_pattern(part["zone"])
    if part["year"] and "%y" not in date.lower():
        clock += " %Y"
    weekday = ""
    if part["weekday"]:
        weekday = "%a, " if "," in part["weekday"] else "%a "
    return part["open"] + weekday + layout.format(date=date, gap=part["gap"], time=clock) + part["close"]


def _zone_pattern(zone: str) -> str:
    is_name = zone[-1].isalpha() and zone != "Z"
    directive = "%Z" if is_name else "%z"
    if zone.startswith(" "):
        return f" {directive}"
    return directive


def _misfit(time_format: str, lines: list[bytes]) -> tuple[int, int]:
    """Counts the impossible dates and the leaps of a month. Both come from reading the day as the month."""
    clock = Clock(time_format=time_format, only=True)
    times = [when for line in lines if (when := clock.time_of(line)) is not None]
    return len(lines) - len(times), sum(abs(after - before) > 20 * 86400 for before, after in pairwise(times))
