"""Reads many logs side by side, so that the rules get all records in the order of time."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from operator import attrgetter

from ...model.log import LogKind, LogRecord
from ..parsing.kinds import kind_of_name
from .catalog import Catalog
from .survey import LogFile

_ALL_BLOCKS = 16 << 20  # what is in memory of all files together
_LARGEST_BLOCK = 256 << 10
_SMALLEST_BLOCK = 2 << 10
_BATCH = 1000  # records: the rules take a few milliseconds over them, and keys wait that long
_READ_WHOLE = 1 << 20  # below this, skipping saves nothing


def batches(
    catalog: Catalog, interest: frozenset[bytes] | None, tick: Callable[[int], None]
) -> Iterator[list[LogRecord]]:
    records = merged(catalog, interest, tick)
    return iter(lambda: list(islice(records, _BATCH)), [])


def merged(catalog: Catalog, interest: frozenset[bytes] | None, tick: Callable[[int], None]) -> Iterator[LogRecord]:
    """Yields all records in the order of time, and tells `tick` each block's size. A failing file is a blind spot."""
    block = max(_SMALLEST_BLOCK, min(_LARGEST_BLOCK, _ALL_BLOCKS // len(catalog.logs)))
    is_small = catalog.size < _READ_WHOLE

    def blocks(log: LogFile) -> Iterator[list[LogRecord]]:
        step, kind = block, kind_of_name(log.name)
        if log.pasted:  # it is best judged whole, and may hold any daemon's lines
            step, kind = max(block, min(log.content.size, 4 * block)), None
        left = log.content.size
        wanted = None if is_small else _interest_in(kind, interest)
        try:
            for records in log.read(wanted, step):
                tick(min(step, left))
                left -= min(step, left)
                yield records
        except OSError as error:
            catalog.fail(log.shown, error.strerror or str(error))

    return iter(heapq.merge(*(chain.from_iterable(blocks(log)) for log in catalog.logs), key=attrgetter("time")))


def _interest_in(kind: LogKind | None, interest: frozenset[bytes] | None) -> frozenset[bytes] | None:
    """The rules may say, as `by_kind`, that they want less from a file of known kind."""
    if kind is None or kind is LogKind.EVENTS:
        return interest
    by_kind: Mapping[LogKind, frozenset[bytes]] = getattr(interest, "by_kind", None) or {}
    return by_kind.get(kind, interest)
