"""Most of a long queue is jobs that differ only in ProcId. Each range of those is read, compared and sent once."""

from collections import defaultdict
from typing import Dict, Iterable, Iterator, List, NamedTuple, Tuple

from ..condor.ads import Row, lines_of
from ..condor.query import ToolAnswer

LONGEST = 1000


class JobRange(NamedTuple):
    row: Row  # the first job's columns: ClusterId, ProcId and the rest
    jobs: int


def ranges_in(answer: ToolAnswer) -> Tuple[List[JobRange], int]:
    """Returns the answer's ranges, and the number of its ads, including any without ids.

    The query's first columns must be ClusterId and ProcId.
    """
    lines = lines_of(answer.result.out, len(answer.query.columns))
    alike: Dict[Tuple[str, str], List[str]] = defaultdict(list)
    for line in lines:
        cluster, proc, rest = line.split("\t", 2)
        alike[cluster, rest].append(proc)
    distinct = "".join(f"{cluster}\t0\t{rest}\n" for cluster, rest in alike)
    rows = answer._replace(result=answer.result._replace(out=distinct)).rows()
    return ranges_of((rows[place], procs) for place, procs in enumerate(alike.values())), len(lines)


def ranges_of(alike: Iterable[Tuple[Row, List[str]]]) -> List[JobRange]:
    """Makes ranges from pairs of a row and the ProcIds of the jobs that have it."""
    found: List[JobRange] = []
    for row, procs in alike:
        if type(row[0]) is int:
            found += [JobRange([row[0], first, *row[2:]], count) for first, count in _consecutive(procs)]
    return found


def _consecutive(procs: List[str]) -> Iterator[Tuple[int, int]]:
    first = count = 0
    for proc in sorted({int(each) for each in procs if each.lstrip("-").isdecimal()}):
        if count and (proc != first + count or count == LONGEST):
            yield first, count
            count = 0
        if not count:
            first = proc
        count += 1
    if count:
        yield first, count


def ids_of(ranges: Iterable[Tuple[int, int, int]]) -> Iterator[str]:
    """Yields the job ids in ranges that are each given as a cluster, a first ProcId and a length."""
    return (f"{cluster}.{proc}" for cluster, first, count in ranges for proc in range(first, first + count))
