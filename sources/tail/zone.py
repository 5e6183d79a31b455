"""A machine's time zone, from the changes that its probe lists: it need have no name that we know."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo

_EPOCH = datetime(1970, 1, 1)


class Zone(tzinfo):
    def __init__(self, changes: Sequence[Sequence[int]]) -> None:
        """Each change is a pair: the time from which it holds, and the offset in seconds east of UTC."""
        if not changes:
            raise ValueError("a zone without an offset")
        self._starts = [int(start) for start, _ in changes]
        self._easts = [max(-86399, min(86399, int(east))) for _, east in changes]

    def __getinitargs__(self) -> tuple[list[tuple[int, int]]]:
        """A tzinfo is copied by this, as for a replay's checkpoint."""
        return (list(zip(self._starts, self._easts, strict=True)),)

    def _east(self, moment: float) -> int:
        return self._easts[max(0, bisect_right(self._starts, moment) - 1)]

    def utcoffset(self, dt: datetime | None) -> timedelta:
        wall = (dt.replace(tzinfo=None) - _EPOCH).total_seconds() if dt else 0.0
        before, after = self._east(wall - 86400), self._east(wall + 86400)
        fits = [east for east in (before, after) if self._east(wall - east) == east] or [before, after]
        if dt and dt.fold:
            return timedelta(seconds=fits[-1])
        return timedelta(seconds=fits[0])

    def fromutc(self, dt: datetime) -> datetime:
        east = timedelta(seconds=self._east(dt.replace(tzinfo=timezone.utc).timestamp()))
        local = dt + east
        if self.utcoffset(local) == east:
            return local
        return local.replace(fold=1)

    def dst(self, dt: datetime | None) -> None:
        return None

    def tzname(self, dt: datetime | None) -> None:
        return None
