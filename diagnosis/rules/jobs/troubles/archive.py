"""The troubles of jobs whose runs are no longer kept: a few of each cause whole, and of the rest their ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ....facts.runs.run import Origin, Run, origin_of
from ....kind import Kind
from .troubles import Trouble, moved_on, what_followed

WHOLE = 10  # troubles of one cause
MOST_CAUSES = 1000
MOST_NAMED = 200_000  # jobs; any more are only counted
_MIXED = "mixed"


@dataclass(slots=True)
class _Crowd:
    """The jobs that suffer from one cause."""

    whole: dict[str, Trouble] = field(default_factory=dict[str, Trouble])
    rest: Trouble | None = None  # the first of the rest, with the times and the count of them all
    standing: dict[str, None] = field(default_factory=dict[str, None])  # the rest's ids, in order
    over: dict[str, None] = field(default_factory=dict[str, None])
    unnamed: int = 0
    last: float = 0.0


class Archive:
    def __init__(self) -> None:
        self._crowds: dict[tuple[Kind, str, Origin], _Crowd] = {}
        self._standing: dict[tuple[str, str], _Crowd] = {}  # by schedd and job
        self._named = 0

    def add(self, trouble: Trouble) -> None:
        origin = origin_of(trouble.told_by)
        if (trouble.kind, trouble.likeness, origin) not in self._crowds and len(self._crowds) >= MOST_CAUSES:
            what = f"is one of those with more than {MOST_CAUSES:,} different reasons, which are not told apart."
            remedy = "`condortop why JOB` tells each one's reason."
            trouble = replace(trouble, likeness=_MIXED, what=what, remedy=remedy, hold_code=None)
        crowd = self._crowds.setdefault((trouble.kind, trouble.likeness, origin), _Crowd())
        crowd.last = max(crowd.last, trouble.last)
        job = trouble.job
        if (before := crowd.whole.get(job)) and before.last < trouble.since:
            trouble = replace(trouble, since=before.since, count=before.count + trouble.count)
        if job in crowd.whole or len(crowd.whole) < WHOLE:
            crowd.whole[job] = trouble
        elif not self._count(crowd, trouble):
            return
        if not trouble.over:
            self._standing[origin.schedd, job] = crowd

    def _count(self, crowd: _Crowd, trouble: Trouble) -> bool:
        """Counts the job among the rest. Returns False when there is no room for its id."""
        job, rest = trouble.job, crowd.rest
        if job in crowd.standing or job in crowd.over:  # another log has told of it
            crowd.standing.pop(job, None)
            crowd.over.pop(job, None)
            self._named -= 1
        elif rest is None:
            crowd.rest = trouble
        else:
            crowd.rest = replace(
                rest,
                host=rest.host if rest.host == trouble.host else rest.clock,
                since=min(rest.since, trouble.since),
                last=max(rest.last, trouble.last),
                count=rest.count + trouble.count,
            )
        if self._named >= MOST_NAMED:
            crowd.unnamed += 1
            return False
        self._named += 1
        if trouble.over:
            crowd.over[job] = None
        else:
            crowd.standing[job] = None
        return True

    def hear(self, run: Run) -> None:
        """A later run of a job may show that its trouble is over."""
        if (crowd := self._standing.get((run.schedd, run.job))) is None:
            return
        trouble = crowd.whole.get(run.job) or crowd.rest
        if trouble is None or not (later := what_followed(run.outcome, run.started, trouble.since)):
            return
        del self._standing[run.schedd, run.job]
        if run.job in crowd.whole:
            crowd.whole[run.job] = moved_on(crowd.whole[run.job], later)
        elif run.job in crowd.standing:
            crowd.over[run.job] = crowd.standing.pop(run.job)

    def forget_before(self, time: float) -> None:
        for key in [key for key, crowd in self._crowds.items() if crowd.last < time]:
            crowd = self._crowds.pop(key)
            self._named -= len(crowd.standing) + len(crowd.over)
            for job in (*crowd.whole, *crowd.standing):
                self._standing.pop((key[2].schedd, job), None)

    def troubles(self) -> Iterator[Trouble]:
        for crowd in self._crowds.values():
            yield from crowd.whole.values()
            if (rest := crowd.rest) is None:
                continue
            standing, over = tuple(crowd.standing), tuple(crowd.over)
            if over:
                count = len(over) if standing else rest.count
                yield replace(rest, job=over[0], likewise=over[1:], over=True, held=False, later=None, count=count)
            if standing:
                held = rest.held or rest.hold_code is not None
                yield replace(
                    rest,
                    job=standing[0],
                    likewise=standing[1:],
                    unnamed=crowd.unnamed,
                    over=False,
                    held=held,
                    later=None,
                    count=rest.count - len(over),
                )
