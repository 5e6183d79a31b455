"""The second process's side: parses a catalog's logs, and writes the records to its parent."""

import gc
import pickle
import signal
import struct
import sys
from contextlib import suppress
from typing import Any

from msgspec import structs

from ...model.log import JobEvent, LogRecord
from ..parsing.events import TextAttributes
from .catalog import Catalog
from .merging import batches

SIZE = struct.Struct("!I")  # comes before each pickle


class _Interest(frozenset[bytes]):
    pass


def serve(catalog: Catalog, parts: tuple[frozenset[bytes], dict[str, Any]] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    gc.disable()  # parsing makes no cycles
    interest = _Interest(parts[0]) if parts else None
    if parts:
        vars(interest).update(parts[1])
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)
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
    """Columns of plain values are pickled several times faster than records."""
    *plain, events, excerpts, levels = zip(*map(structs.astuple, batch), strict=True)
    slim = [
        event.attributes.header if event is not None and type(event.attributes) is TextAttributes else event
        for event in events
    ]
    return [*plain, slim, excerpts, levels]


def records_of(columns: list[Any]) -> list[LogRecord]:
    *plain, slim, excerpts, levels = columns
    events = [
        JobEvent(int(event[:3]), TextAttributes(event, text)) if type(event) is str else event
        for event, text in zip(slim, plain[LogRecord.__struct_fields__.index("text")], strict=True)
    ]
    return list(map(LogRecord, *plain, events, excerpts, levels))
