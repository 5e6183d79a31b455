"""A stretch of time that ends now, as a user writes it."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from .problem import Problem

FORMS = "Write a length such as 90m, 24h, 7d or 2w, or a time such as 18:00, yesterday, friday or 2026-03-01T18:00."
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_WORDS = {"hour": "1h", "day": "1d", "week": "1w"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LENGTH = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|h|d|w|min|(?:second|minute|hour|day|week)s?)")
_DAY_AND_CLOCK = re.compile(r"(?:([a-z]+) *)?(?:(\d\d?):(\d\d)(?::(\d\d))?)?")


class Period(NamedTuple):
    """Exactly one field is set. A length is counted back on the clock of the machine that has the history."""

    seconds: int | None = None
    since: int | None = None


def read_period(text: str, now: float) -> Period:
    """Reads a length or a time in the local zone. Raises Problem unless it is in the past."""
    words = " ".join(text.lower().split())
    words = _WORDS.get(words, words)
    if length := _LENGTH.fullmatch(words):
        seconds = round(float(length[1]) * _UNITS[length[2][0]])
        period, start = Period(seconds=seconds), now - seconds
    else:
        try:
            start = _moment(words, datetime.fromtimestamp(now)).timestamp()
        except (ValueError, OverflowError, OSError):
            raise Problem(f"{text!r} is neither a length of time nor a time", FORMS) from None
        period = Period(since=int(start))
    if start >= now:
        raise Problem(f"{text!r} is not in the past")
    if start < 0:
        raise Problem(f"{text!r} is before 1970")
    return period


def _moment(words: str, now: datetime) -> datetime:
    found = _DAY_AND_CLOCK.fullmatch(words)
    if not (words and found):
        return datetime.fromisoformat(words.upper().replace("Z", "+00:00"))
    day, hour, minute, second = found.groups()
    clock = time(int(hour or 0), int(minute or 0), int(second or 0))
    if day:
        return datetime.combine(_day_called(day, now.date()), clock)
    today = datetime.combine(now.date(), clock)
    if today > now:
        return today - timedelta(days=1)
    return today


def _day_called(name: str, today: date) -> date:
    """A weekday's name means the last such day before today."""
    if name in ("today", "midnight"):
        return today
    if name == "yesterday":
        return today - timedelta(days=1)
    days_back = (today.weekday() - _WEEKDAYS.index(name) - 1) % 7 + 1
    return today - timedelta(days=days_back)
