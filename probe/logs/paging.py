"""Pages of whole lines from any place in a file, at a cost that does not depend on the file's size."""

import os
from typing import IO, TYPE_CHECKING, Callable, List, Tuple

if TYPE_CHECKING:
    from ...sources.remote.logs import Extent, LogPage

PAGE = 16 << 10
LONGEST_LINE = 64 << 10  # a longer one comes in pieces
SKIP = 4 << 20  # how far one request looks for a needle
_STRIDE = 256 << 10
_FEW_NEEDLES = 8
_DIGITS = b"0123456789"
_RECORD = 2048  # kept after a needle, for the lines that continue its record

ReadAt = Callable[[int, int], bytes]  # offset, count


def reader(file: IO[bytes]) -> ReadAt:
    def read_at(offset: int, count: int) -> bytes:
        file.seek(offset)
        return file.read(count)

    return read_at


def lines_from(read_at: ReadAt, start: int, stop: int, limit: int, finished: bool = True) -> bytes:
    """Returns about `limit` bytes of whole lines. A last line without its newline counts only in a `finished` file."""
    data = b""
    for count in (limit, max(limit, LONGEST_LINE)):
        data = read_at(start, max(0, min(count, stop - start)))
        if len(data) < count and finished:
            return data
        end = data.rfind(b"\n", 0, limit) + 1 or data.find(b"\n") + 1
        if end or len(data) < count:
            return data[:end]
    # Cut between words, or half of a secret would get past the masking.
    return data[: data.rfind(b" ") + 1 or len(data)]


def lines_before(read_at: ReadAt, stop: int, limit: int) -> bytes:
    """Returns about `limit` bytes of whole lines that end at `stop`."""
    data = b""
    for count in (limit, max(limit, LONGEST_LINE)):
        start = max(0, stop - count)
        data = read_at(start, stop - start)
        if start == 0 and count == limit:
            return data
        # The second try is for a last line that is longer than the limit, and gives that line alone.
        find = data.find if count == limit else data.rfind
        cut = find(b"\n", 0, -1) + 1
        if cut or start == 0:
            return data[cut:]
    return data[data.find(b" ", 0, -1) + 1 :]


def line_start(read_at: ReadAt, offset: int) -> int:
    """Returns where the line that holds this byte begins."""
    for count in (512, LONGEST_LINE):
        start = max(0, offset - count)
        cut = read_at(start, offset - start).rfind(b"\n") + 1
        if cut or start == 0:
            return start + cut
    return offset


def read_page(file: IO[bytes], args: "Extent") -> "LogPage":
    """Answers `logs.read` for one file. Needles are looked for in SKIP bytes at most."""
    read_at = reader(file)
    size = file.seek(0, os.SEEK_END)
    limit = max(256, min(int(args.get("limit") or PAGE), _STRIDE))
    needles = [str(needle).encode("latin-1").lower() for needle in args.get("needles") or ()]
    after, before, until = args.get("after"), args.get("before"), args.get("until")
    if after is None:
        stop = size if before is None else max(0, min(before, size))
        if needles:
            stop = _skip_back(read_at, stop, needles)
        data = lines_before(read_at, stop, limit)
        start = stop - len(data)
    else:
        stop = size if until is None else min(until, size)
        start = max(0, min(after, stop))
        if args.get("align"):
            start = line_start(read_at, start)
        if needles:
            start = _skip_on(read_at, start, stop, needles)
        data = lines_from(read_at, start, stop, limit)
    return {"offset": start, "text": data.decode("latin-1")}


def _hits(data: bytes, needles: List[bytes], backwards: bool) -> Tuple[int, ...]:
    folded = data.lower()
    if len(needles) > _FEW_NEEDLES and len(data) > PAGE:
        needles = _possible(needles, folded)
    find = folded.rfind if backwards else folded.find
    return tuple(place for place in map(find, needles) if place >= 0)


def _possible(needles: List[bytes], data: bytes) -> List[bytes]:
    """Returns the needles that may be in the data. Without their digits most lines are the same, so this is quick."""
    distinct = b"\n".join(set(data.translate(None, _DIGITS).split(b"\n")))
    return [needle for needle in needles if b"\n" in needle or needle.translate(None, _DIGITS) in distinct]


def _skip_on(read_at: ReadAt, start: int, stop: int, needles: List[bytes]) -> int:
    """Returns the start of the next line that holds a needle, or of the last line looked at."""
    give_up = start + SKIP
    while True:
        data = lines_from(read_at, start, stop, _STRIDE)
        hits = _hits(data, needles, backwards=False)
        if hits:
            return start + data.rfind(b"\n", 0, min(hits)) + 1
        if not data or start + len(data) >= min(stop, give_up):
            return start + data.rfind(b"\n", 0, -1) + 1
        start += len(data)


def _skip_back(read_at: ReadAt, stop: int, needles: List[bytes]) -> int:
    give_up = max(0, stop - SKIP)
    while True:
        data = lines_before(read_at, stop, _STRIDE)
        start = stop - len(data)
        hits = _hits(data, needles, backwards=True)
        if hits or not data or start <= give_up:
            end_of_record = max(hits) + _RECORD if hits else 0
            return start + (data.find(b"\n", end_of_record) + 1 or len(data))
        stop = start
