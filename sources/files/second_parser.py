"""The second process's side: parses a catalog's logs, and writes the records to its parent."""

import gc
import pickle
import signal
import struct
import sys
from contextlib import suppress
from itertools import compress
from typing import Any

from msgspec import structs

from ...model.log import JobEvent, LogRecord
from ..parsing.events import TextAttributes
from .catalog import Catalog
from .merging import batches

SIZE = struct.Struct("!I")  # comes before each pickle


class _CopiedInterest(frozenset[bytes]):
    pass


def serve(parts: tuple[frozenset[bytes], dict[str, Any]] | None) -> None:
    """The process's main function. `parts` are the interest's literals and attributes; the catalog comes on stdin."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    gc.disable()  # parsing makes no cycles
    interest = None
    if parts:
        interest = _CopiedInterest(parts[0])
        vars(interest).update(parts[1])
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)
    catalog: Catalog = pickle.load(sys.stdin.buffer)
    read: list[int] = []

    def send(count: int | None, payload: object) -> None:
        data = pickle.dumps((count, payload), pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.write(SIZE.pack(len(data)) + data)
        sys.stdout.buffer.flush()

    for batch in batches(catalog, interest, read.append):
        send(sum(read), _columns(batch))
        read.clear()
    send(None, catalog.blind_spots)


def _columns(batch: list[LogRecord]) -> list[Any]:
    """The records as columns, which are pickled several times faster. The schedds are left out: none is known yet."""
    *plain, events, excerpts, levels, _schedds = zip(*map(structs.astuple, batch), strict=True)
    slim = {at: _slim(events[at]) for at in compress(range(len(events)), events)}
    return [*plain, slim, excerpts, levels]


def _slim(event: JobEvent) -> JobEvent | str:
    """Reduces a text event to its header: its attributes follow from that and from its record's text."""
    if type(event.attributes) is TextAttributes:
        return event.attributes.header
    return event


def records_of(columns: list[Any]) -> list[LogRecord]:
    *plain, slim, excerpts, levels = columns
    texts = plain[LogRecord.__struct_fields__.index("text")]
    events: list[JobEvent | None] = [None] * len(texts)
    for at, event in slim.items():
        events[at] = JobEvent(int(event[:3]), TextAttributes(event, texts[at])) if type(event) is str else event
    return list(map(LogRecord, *plain, events, excerpts, levels))
