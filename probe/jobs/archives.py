"""Reads a schedd's job history or epoch history backwards, as far as a period needs."""

import functools
import re
from typing import Any, Callable, Iterator, Optional, Sequence

from ..condor.ads import Ad, literal
from ..condor.installations import MasterInstallation
from ..condor.query import ToolQuery, ask
from ..logs.files import Log, OpenLogFile, close_all

# A job that was left in the queue is written long after it ended. So one old ad does not show that all before it are.
OLD_IN_A_ROW = 5000
_LIMITS = (2000, 20_000, 100_000)  # ads asked of another machine's schedd, until the period is covered
_BLOCK = 1 << 20
_LONGEST_AD = 16 << 20
_BANNER = b"\n*** "  # begins the line that follows each ad
_WRITTEN = re.compile(rb" CurrentTime ?= ?(\d{1,10})\b")

_value = functools.lru_cache(maxsize=1 << 14)(literal)


def whole(value: Any) -> int:
    """Returns a number as an integer. A job's owner can set any value, so all but a sane number reads as 0."""
    if isinstance(value, (int, float)) and 0 < value < 4e9:
        return int(value)
    return 0


class HistoryFiles:
    """A history. `clock` is the attribute that tells when each of its ads was written."""

    def __init__(self, attributes: Sequence[str], clock: str) -> None:
        self.attributes = attributes
        self.clock = clock
        self.start: Optional[int] = None  # the oldest time that it is known to reach, once it has been read

    def ads_since(self, since: int, on_step: Callable[[], None]) -> Iterator[Ad]:
        """Yields the ads from that time on, newest first. It calls `on_step` between portions."""
        raise NotImplementedError


class FileArchive(HistoryFiles):
    """A history on this machine. Reading the files costs less than condor_history does, and needs no daemon."""

    def __init__(self, attributes: Sequence[str], clock: str, log: Log) -> None:
        super().__init__(attributes, clock)
        self._log = log
        self._assignments = re.compile(r"\n(%s) = ([^\r\n]*)" % "|".join(sorted(attributes)))

    def ads_since(self, since: int, on_step: Callable[[], None]) -> Iterator[Ad]:
        files = self._log.open_all()
        try:
            self.start = next((time for time in [self._first_time(file) for file in files] if time), None)
            old = 0
            for file in reversed(files):
                if file.modified < since:
                    return
                for text in _ads_backwards(file, on_step):
                    ad = self._read(text)
                    if whole(ad.get(self.clock)) >= since:
                        old = 0
                        yield ad
                    elif self.clock in ad:  # an epoch history also holds ads of other kinds
                        old += 1
                        if old == OLD_IN_A_ROW:
                            return
        finally:
            close_all(files)

    def _read(self, text: str) -> Ad:
        return {name: _value(value) for name, value in self._assignments.findall(text)}

    def _first_time(self, file: OpenLogFile) -> int:
        """Returns when the file's first ad was written, or 0 if it has none. Older banners do not tell."""
        text, _, rest = file.read_at(0, _BLOCK).partition(_BANNER)
        written = _WRITTEN.search(rest.partition(b"\n")[0])
        if written:
            return whole(int(written.group(1)))
        return whole(self._read("\n" + text.decode(errors="replace")).get(self.clock))


def _ads_backwards(file: OpenLogFile, on_step: Callable[[], None]) -> Iterator[str]:
    """Yields each ad's text, with a newline before every attribute. An ad that is still being written is left out."""
    end, later, has_banner = file.size, b"", False
    while end > 0:
        on_step()
        start = max(0, end - _BLOCK)
        texts = (file.read_at(start, end - start) + later).split(_BANNER)
        end = start
        if not has_banner and len(texts) > 1:
            has_banner = True
            texts.pop()
        later = texts[0][-_LONGEST_AD:]
        for text in texts[:0:-1]:
            yield text.decode(errors="replace")
    if has_banner:
        yield "\n" + later.decode(errors="replace")


class AskedArchive(HistoryFiles):
    """The history of another machine's schedd."""

    def __init__(self, attributes: Sequence[str], clock: str, installation: MasterInstallation, query: ToolQuery):
        super().__init__(attributes, clock)
        self._installation = installation
        self._query = query._replace(columns=attributes)

    def ads_since(self, since: int, on_step: Callable[[], None]) -> Iterator[Ad]:
        ads: Sequence[Ad] = ()
        for limit in _LIMITS:
            on_step()
            ads = ask(self._installation, self._query._replace(limit=limit)).ads()
            newest_of_the_last = max((whole(ad.get(self.clock)) for ad in ads[-limit // 4 :]), default=0)
            if len(ads) < limit or newest_of_the_last < since:
                break
        self.start = next(filter(None, (whole(ad.get(self.clock)) for ad in reversed(ads))), None)
        return (ad for ad in ads if whole(ad.get(self.clock)) >= since)
