"""Reads what a log has gained, for callers that look now and then and hold nothing open in between."""

from typing import List, NamedTuple

from .files import Log
from .follower import Follower, Place


class Stretch(NamedTuple):
    """Whole lines that follow one another in one file."""

    offset: int
    data: bytes
    modified: float
    after_gap: bool  # the lines just before were passed over


def read_on(log: Log, place: Place, most: int) -> List[Stretch]:
    """Returns what the log has gained since that place, across rotations, but only the last `most` bytes.

    Moves the place on. Raises while the log cannot be read.
    """
    follower = Follower(log, place, counts_lines=False)
    try:
        after_gap = follower.skip_all_but(most)
        stretches: List[Stretch] = []
        parts: List[bytes] = []
        start = end = taken = 0
        modified = 0.0
        while taken <= most:  # a fast writer must not keep us here
            chunk = follower.poll()
            if chunk is None:
                break
            if parts and chunk["offset"] != end:
                stretches.append(Stretch(start, b"".join(parts), modified, after_gap))
                parts, after_gap = [], False
            if not parts:
                start = chunk["offset"]
            parts.append(chunk["text"].encode("latin-1"))
            end, modified = chunk["end"], chunk["modified"]
            taken += len(parts[-1])
        if parts:
            stretches.append(Stretch(start, b"".join(parts), modified, after_gap))
        return stretches
    finally:
        follower.close()
