"""Plain-text forms of values, and the guard that keeps outside text from acting on a terminal."""

import re
from collections.abc import Sequence
from datetime import datetime, timezone

# C0 and C1 controls, lone surrogates, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep_newlines: bool = False) -> str:
    """The text with everything that a terminal would obey written out as an escape."""
    if text.isprintable():
        return text

    def spell(match: re.Match[str]) -> str:
        char = match.group()
        if char == "\n" and keep_newlines:
            return char
        if "\udc80" <= char <= "\udcff":  # a byte of a name that is not UTF-8
            return f"\\x{ord(char) - 0xDC00:02x}"
        if char == "\t":
            return "    "
        return char.encode("unicode_escape").decode()

    return _UNSAFE.sub(spell, text)


def duration(seconds: float) -> str:
    """`42s`, `3m05s`, `2h10m` or `5d03h`."""
    minutes, secs = divmod(max(0, int(seconds)), 60)
    hours, mins = divmod(minutes, 60)
    days, hrs = divmod(hours, 24)
    if days:
        return f"{days}d{hrs:02}h"
    if hours:
        return f"{hours}h{mins:02}m"
    if minutes:
        return f"{minutes}m{secs:02}s"
    return f"{secs}s"


def size(count: float) -> str:
    """A number of bytes as `512B`, `1.5M` or `120G`."""
    for unit in "BKMGT":
        if count < 9.95 and unit != "B":
            return f"{count:.1f}{unit}"
        if count < 999.5:
            return f"{count:.0f}{unit}"
        count /= 1024
    return f"{count:.1f}P"


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 job`, `3 jobs`."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def listed(names: Sequence[str], most: int = 5, total: int = 0) -> str:
    """`a, b and c`, or `a, b and 7 more`. Give `total` when `names` holds only the first of them."""
    shown = list(names[:most])
    more = max(total, len(names)) - len(shown)
    if more > 0:
        shown.append(f"{more:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def iso_time(time: float, zoned: bool = True) -> str:
    """ISO 8601 in UTC; a time whose zone is unknown comes out as its log wrote it, with none."""
    moment = datetime.fromtimestamp(int(time), timezone.utc)
    if not zoned:
        moment = moment.replace(tzinfo=None)
    return moment.isoformat()


def clock_time(time: float, zoned: bool = True, pattern: str = "%H:%M:%S") -> str:
    """Formats a time for people: in the user's zone, or as the log wrote it if its zone is unknown."""
    return datetime.fromtimestamp(time, None if zoned else timezone.utc).strftime(pattern)
