"""Finds the stretches of an event log that tell only of other jobs, so that one job's story need not parse them.

The process that parses large logs imports this, so it imports no rules.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from ...model.log import FindStretches, Stretch

_HEADER = re.compile(rb"\n\d{3} \(\d")
_LAST_HEADER = re.compile(rb"(?s:.*)(\n)\d{3} \(\d")


def other_jobs_stretches(cluster: int, proc: int, _log: Iterable[bytes]) -> FindStretches:
    """Only the text format is passed over. Events of the whole cluster, whose proc is negative, are read."""
    line_to_read = re.compile(rb"\n(?![\t ]|\.\.\.|\r?\n|\d{3} \((?!0*%d\.(?:0*%d\.|-)))" % (cluster, proc))
    return partial(_stretches, line_to_read)


def _stretches(line_to_read: re.Pattern[bytes], block: bytes) -> Iterator[Stretch]:
    """The last event of each stretch is read, so that the log's last time is known."""
    kept = [found.start() for found in line_to_read.finditer(block)]
    for start, end in pairwise([0, *kept, len(block)]):
        first = _HEADER.search(block, start + 1, end)
        last = first and _LAST_HEADER.match(block, first.end(), end)
        if first and last:
            yield first.start() + 1, last.end(1)
