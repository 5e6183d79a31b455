"""Reads a queue as ranges of like jobs.

condor_q takes as long to evaluate a job's columns as to fetch it. So a long queue is fetched as it is written, and of
the jobs that are written alike only one is evaluated. The rows are the same either way.
"""

from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from ..condor.ads import Row
from ..condor.installations import MasterInstallation
from ..condor.query import NoAnswer, ToolQuery, ask, attribute_of, can_stream_jobs, evaluate, stream_jobs
from .expressions import read_ads, references
from .ranges import JobRange, ranges_in, ranges_of

SHORT = 300  # jobs
MOST_DISTINCT = 30000  # ads; more take longer to evaluate than the queue to be read again
_JOBS_A_RANGE = 10  # on average, for streaming to pay
_VARIED_SAMPLE = 0.9  # if this share of the first jobs differ, the rest are taken to differ too
_MOST_BYTES = 16 << 20  # of the distinct ads
_MOST_ROUNDS = 3
_LONGEST_PROJECTION = 4000  # characters
_OFTEN_USED = ["ImageSize", "ResidentSetSize"]  # by RequestMemory and MemoryUsage
_PROC = b"; ProcId = "
_BETWEEN_ADS = frozenset([b"{", b",", b"}", b""])


class _TooVaried(Exception):
    """The jobs differ too much to be read this way, so each must be evaluated."""


class _Distinct(NamedTuple):
    ad: str
    procs: List[str]  # the ProcIds of the jobs that it stands for; empty if it stands for itself alone


class QueueReader:
    def __init__(self, installation: MasterInstallation) -> None:
        self._installation = installation
        self._used = list(_OFTEN_USED)  # attributes that the columns' expressions have referred to
        self._is_repetitive: Dict[Optional[str], bool] = {}  # by constraint: whether it last found many like jobs
        self._can_stream = can_stream_jobs(installation)

    def read(self, query: ToolQuery) -> Tuple[List[JobRange], int]:
        """Returns the ranges, and how many ads came. The query's first columns must be ClusterId and ProcId."""
        ranges, count = self._read(query)
        self._is_repetitive[query.constraint] = count > SHORT and count >= _JOBS_A_RANGE * len(ranges)
        return ranges, count

    def _read(self, query: ToolQuery) -> Tuple[List[JobRange], int]:
        is_repetitive = self._is_repetitive.get(query.constraint)
        may_be_long = query.limit is None or query.limit > SHORT
        if is_repetitive is False or not may_be_long or not self._can_stream:
            return self._read_each(query)
        if is_repetitive is None:
            ranges, count = self._read_each(query._replace(limit=SHORT + 1))
            if count <= SHORT:
                return ranges, count
            if len({_likeness(each.row) for each in ranges}) > _VARIED_SAMPLE * count:
                return self._read_each(query)
        try:
            return self._read_distinct(query)
        except _TooVaried:
            self._can_stream = False  # or the schedd might be asked twice at each reading
        return self._read_each(query)

    def _read_each(self, query: ToolQuery) -> Tuple[List[JobRange], int]:
        return ranges_in(ask(self._installation, query))

    def _read_distinct(self, query: ToolQuery) -> Tuple[List[JobRange], int]:
        distinct, count = self._fetch(query)
        try:
            rows = evaluate(self._installation, [each.ad for each in distinct], query.columns)
        except NoAnswer:
            raise _TooVaried from None
        if len(rows) != len(distinct):
            raise _TooVaried
        alike: Dict[str, Tuple[Row, List[str]]] = {}  # jobs that are written differently may come to the same row
        for place, row in enumerate(rows):
            _, procs = alike.setdefault(_likeness(row), (row, []))
            procs += distinct[place].procs or [str(row[1])]
        return ranges_of(alike.values()), count

    def _fetch(self, query: ToolQuery) -> Tuple[List[_Distinct], int]:
        """Returns the distinct ads and the number of jobs.

        It asks again if the ads use attributes that were not asked for.
        """
        for _ in range(_MOST_ROUNDS):
            attributes = [*map(attribute_of, query.columns), *self._used]
            jobs = _WrittenJobs()
            stream_jobs(self._installation, query._replace(attributes=attributes), jobs.feed)
            distinct = jobs.distinct()
            lacking = _used_in(distinct) - {name.lower() for name in attributes}
            if not lacking:
                return distinct, jobs.count
            if len(",".join([*attributes, *lacking])) > _LONGEST_PROJECTION:
                break
            self._used += sorted(lacking)
        raise _TooVaried


def _likeness(row: Row) -> str:
    """Returns all of a row but its ProcId as text, in which 1 differs from 1.0 and from true."""
    return ascii([row[0], *row[2:]])


def _used_in(jobs: List[_Distinct]) -> Set[str]:
    expressions = {value for job in jobs for ad in read_ads(job.ad) for value in ad.values()}
    return {reference.name for expression in expressions for reference in references(expression)}


class _WrittenJobs:
    """Takes `-long:new` as it comes, an ad a line, and keeps each distinct text once."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._procs: Dict[Tuple[bytes, bytes], List[bytes]] = {}  # by the text before and after the ProcId
        self._bytes = 0
        self._has_given_up = False
        self.count = 0

    def feed(self, output: bytes) -> None:
        """Takes more of the output. It never ends the query early, since the schedd would log that as an error."""
        if self._has_given_up:
            return
        try:
            self._take(output)
        except _TooVaried:
            self._has_given_up = True

    def _take(self, output: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + output).split(b"\n")
        for line in lines:
            if line in _BETWEEN_ADS:
                continue
            before, _, rest = line.partition(_PROC)
            proc, _, after = rest.partition(b";")
            procs = self._procs.get((before, after))
            if procs is None:
                procs = self._add(before, after)
            procs.append(proc)
            self.count += 1
        if self._bytes + len(self._unfinished) > _MOST_BYTES:
            raise _TooVaried

    def _add(self, before: bytes, after: bytes) -> List[bytes]:
        is_whole_ad = before.startswith(b"[") and after.endswith(b"]")
        if not is_whole_ad or len(self._procs) == MOST_DISTINCT:
            raise _TooVaried
        self._bytes += len(before) + len(after)
        return self._procs.setdefault((before, after), [])

    def distinct(self) -> List[_Distinct]:
        if self._has_given_up:
            raise _TooVaried
        found: List[_Distinct] = []
        for (before, after), procs in self._procs.items():
            # An expression may use the ProcId, and a string may hold what was taken for it.
            if b"procid" not in (before + after).lower():
                found.append(_Distinct(_joined(before, procs[0], after), [each.decode("latin-1") for each in procs]))
                continue
            self._bytes += len(procs) * (len(before) + len(after))
            if len(found) + len(procs) > MOST_DISTINCT or self._bytes > _MOST_BYTES:
                raise _TooVaried
            found += [_Distinct(_joined(before, proc, after), []) for proc in procs]
        return found


def _joined(before: bytes, proc: bytes, after: bytes) -> str:
    return (before + _PROC + proc + b";" + after).decode(errors="replace")
