"""job-failed for a cluster of which most jobs exit with an error. One lone exit code is the job's own business."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from .....model.job_key import cluster_of
from ....explain.exits import job_exit
from ....facts.bounded import Recent
from ....facts.runs.event_logs import lane_of
from ....facts.runs.run import UNKNOWN_JOB, Outcome, Run, Witness, short_name
from ....kind import Thresholds
from ....kinds import JOB_FAILED
from ....phrases import if_known
from .troubles import Trouble

KEPT = 3  # whole runs of a cluster
MOST_NAMED = 50_000  # failed jobs of all clusters; any more are only counted
# A starter sees one node's share of a cluster, and takes a checkpoint or a retry for a failure.
_TELL_EXIT_CODES = (Witness.EVENTS, Witness.SHADOW, Witness.QUEUE)
_OF_THE_SHELL = range(126, 160)

Key = tuple[Witness, str | None, str, str]  # one log's account of a cluster: witness, host, file, cluster


@dataclass(slots=True)
class _FailedJobs:
    runs: list[Run]  # the first ones
    last: float
    jobs: dict[str, tuple[int, str | None]] = field(default_factory=dict[str, tuple[int, str | None]])  # code, host
    unnamed: int = 0


def _key(run: Run) -> Key:
    lane = lane_of(run.records[0].source) if run.witness is Witness.EVENTS else ""
    return run.witness, run.seen_on, lane, run.cluster


class ExitCodes:
    def __init__(self, thresholds: Thresholds, under_way: Callable[[], Iterable[Run]]) -> None:
        self._least = thresholds[JOB_FAILED]["count"]
        self._under_way = under_way
        self._good: Recent[Key, int] = Recent(8000)
        self._lone: Recent[Key, _FailedJobs] = Recent(2000)
        self._failing: Recent[Key, _FailedJobs] = Recent(1000)  # safe from the crowd of lone failures
        self._named = 0

    def hear(self, run: Run) -> None:
        if run.outcome is not Outcome.EXITED or run.exit_code is None or run.witness not in _TELL_EXIT_CODES:
            return
        key = _key(run)
        failures = self._failing.get(key) or self._lone.get(key)
        if run.exit_code == 0:
            self._good.put(key, self._good.get(key, 0) + 1)
            if failures:
                failures.jobs.pop(run.job, None)
        elif run.exit_code > 0 and run.job != UNKNOWN_JOB:
            self._add(key, failures or self._lone.put(key, _FailedJobs([], run.time)), run, run.exit_code)

    def _add(self, key: Key, failures: _FailedJobs, run: Run, code: int) -> None:
        if len(failures.runs) < KEPT:
            failures.runs.append(run)
        failures.last = max(failures.last, run.time)
        if self._named >= MOST_NAMED:  # some have been forgotten since
            self._named = sum(len(each.jobs) for each in self._failing.values())
        if self._named < MOST_NAMED or len(failures.jobs) < self._least or run.job in failures.jobs:
            failures.jobs[run.job] = code, run.host
            self._named += 1
        else:
            failures.unnamed += 1
        if len(failures.jobs) >= self._least:
            self._lone.pop(key, None)
            self._failing.put(key, failures)

    def forget_before(self, time: float) -> None:
        for key in [key for key, failures in self._failing.items() if failures.last < time]:
            del self._failing[key]
            self._good.pop(key, None)

    def troubles(self, black_holes: Collection[str]) -> Iterator[Trouble]:
        """What a black hole has failed is not the jobs' fault."""
        if not self._failing:
            return
        running = Counter(_key(run) for run in self._under_way() if run.started is not None)
        accounts: dict[str, list[Key]] = {}
        for key in (*self._failing, *self._lone, *self._good):
            accounts.setdefault(key[3], []).append(key)
        for cluster in dict.fromkeys(key[3] for key in self._failing):
            key = max(accounts[cluster], key=self._weight)
            if (failures := self._failing.get(key)) is None:
                continue
            victims = {  # one log may give the host by its address alone
                job
                for each in accounts[cluster]
                if black_holes and each in self._failing
                for job, (_, host) in self._failing[each].jobs.items()
                if short_name(host or "") in black_holes
            }
            own = {job: code for job, (code, _) in failures.jobs.items() if job not in victims}
            failed = len(own) + failures.unnamed
            if failed >= self._least and failed > self._good.get(key, 0) + running[key]:
                yield replace(_trouble(failures, own, failed + self._good.get(key, 0)), unnamed=failures.unnamed)

    def _weight(self, key: Key) -> tuple[int, int]:
        """Ranks the logs by how much of the cluster each has seen."""
        failures = self._failing.get(key) or self._lone.get(key)
        ended = self._good.get(key, 0) + (len(failures.jobs) + failures.unnamed if failures else 0)
        return ended, -key[0]


def _trouble(failures: _FailedJobs, codes: dict[str, int], ended: int) -> Trouble:
    job, *others = codes
    first, code, failed = failures.runs[0], codes[job], len(codes) + failures.unnamed
    meaning = f" ({job_exit(code).text})" if code in _OF_THE_SHELL else ""
    share = f"all {failed:,}" if failed == ended else f"{failed:,} of the {ended:,}"
    others_codes = sorted(set(codes.values()) - {code})
    also = if_known(" Others gave {}.", ", ".join(map(str, others_codes[:5])))
    return Trouble(
        JOB_FAILED,
        job,
        f"cluster {cluster_of(job)}",
        f"exited with status {code}{meaning}, and {share} ended jobs of cluster {cluster_of(job)} failed.{also}",
        "Read one job's stderr, mend what they share (the program, its arguments or its input), and submit them again.",
        host=first.seen_on,
        told_by=first.records[0],
        places=frozenset(run.host for run in failures.runs if run.host),
        since=min(run.time for run in failures.runs),
        last=failures.last,
        count=failed,
        records=tuple(run.records[-1] for run in failures.runs),
        over=False,
        likewise=tuple(others),
    )
