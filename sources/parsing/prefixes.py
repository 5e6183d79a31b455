"""Where the time, the pid, the slot and the job stand at the start of a daemon's line."""

import re
from functools import lru_cache

from msgspec import Struct

from ...model.log import digits_alike
from .stamps import stamp_source

_PREFIXES = (
    rb"(?P<stamp>%s) ?(?:(?:[\w.-]+ )?(?:ht)?condor\w*\[(?P<syslog_pid>\d{1,10})\]: )?"
    rb"(?:(?=\()(?:\(fd:\d+\) )?(?:\(pid:(?P<pid>\d{1,10})\) ?)?(?:\((?:tid|cid|bt):[^)\n]*\) ?)*"
    rb"(?:\((?P<level>D_[^)\n]*\)(?:\|D_\w+)?) ?)?"
    rb"(?:\((?:(?P<job>\d+\.\d+)|[?\d-]+\.[?\d-]+)\) ?\((?P<shadow>\d{1,10})(?:>\d+)?\): ?)?)?"
    rb"(?:(?P<slot>(?:slot|vm)\d+(?:_\d+)?|[a-z]+\d+_\d+)(?:\[(?P<slot_job>\d+\.\d+)\])?: )?"
)
_LONGEST_REMEMBERED = 400  # bytes of a line
_MOST_REMEMBERED = 4096


class PrefixLayout(Struct, frozen=True):
    stamp_ends: int
    text_begins: int
    pid: slice | None
    slot: slice | None
    job: slice | None
    level: slice | None


class Prefixes:
    """Lines that differ only in their digits have one layout, and looking that up takes a quarter of the time."""

    def __init__(self, time_format: str | None) -> None:
        self._pattern = re.compile(_PREFIXES % stamp_source(time_format))
        self._layouts: dict[bytes, PrefixLayout] = {}
        self._layout_at = lru_cache(_MOST_REMEMBERED)(self._lay_out)

    def layout_of(self, raw: bytes) -> PrefixLayout | None:
        """Where the line's prefixes stand, or None if it does not begin with a time."""
        if len(raw) > _LONGEST_REMEMBERED:
            return self._find(raw)
        alike = digits_alike(raw)
        layout = self._layouts.get(alike)
        if layout is None and (layout := self._find(raw)):
            if len(self._layouts) >= _MOST_REMEMBERED:
                self._layouts.clear()
            self._layouts[alike] = layout
        return layout

    def _find(self, raw: bytes) -> PrefixLayout | None:
        found = self._pattern.match(raw)
        if not found:
            return None
        return self._layout_at(found.regs)

    def _lay_out(self, spans: tuple[tuple[int, int], ...]) -> PrefixLayout:
        numbers = self._pattern.groupindex

        def first_of(*names: str) -> slice | None:
            for start, end in (spans[numbers[name]] for name in names):
                if end > start:
                    return slice(start, end)
            return None

        pid, job = first_of("shadow", "pid", "syslog_pid"), first_of("job", "slot_job")
        return PrefixLayout(spans[numbers["stamp"]][1], spans[0][1], pid, first_of("slot"), job, first_of("level"))


@lru_cache(maxsize=8)
def shared_prefixes(time_format: str | None) -> Prefixes:
    """One `Prefixes` for all files of a time format, so that each layout is worked out once."""
    return Prefixes(time_format)
