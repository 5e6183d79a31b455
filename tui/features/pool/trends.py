"""The trends view: the pool's load since the screen opened, and before that as far as the history tells."""

from collections.abc import Sequence
from typing import Any

from ....model.pool import Pool
from ....model.state import State
from ....model.trends import JobEnds, Load, load_of, loads_before, with_sample
from ....sources.ads.batch import job_ends
from ....sources.ads.pool_health import NEGOTIATORS, SCHEDDS, job_times
from ....sources.ads.query import Query
from ....widgets.pool.trends import TrendPage, Trends
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of

_FARTHEST_BACK = 7 * 86400


class TrendsView(ViewContent):
    def __init__(self, controller: ScreenController) -> None:
        self._controller = controller
        self._page = TrendPage()
        self._captions = Captions()
        self._watched: Sequence[Load] = ()
        self._earlier: tuple[object, Sequence[Load]] = (None, ())  # what it was worked out from, and the result

    @property
    def widget(self) -> TrendPage:
        return self._page

    def queries(self, state: State) -> list[Query[Any]]:
        schedds = state.pool.queues if state.pool else ()
        of_schedds = (query for schedd in schedds for query in (*job_times(schedd), job_ends(schedd)))
        return [SCHEDDS, NEGOTIATORS, *of_schedds]

    def note(self, state: State) -> None:
        """Samples the pool's load if it has changed. It is called whether or not the view is in sight."""
        pool = state.pool
        if pool is None or pool.outage:
            return
        if not (pool.loaded and pool.complete):
            return
        load = load_of(pool, state.now)
        if self._watched:
            last = self._watched[-1]
            if load.time <= last.time or load[1:] == last[1:]:
                return
        self._watched = with_sample(self._watched, load)

    def show(self, state: State) -> None:
        pool = pool_of(self._controller, state)
        self.note(state)
        watched = [each for each in self._watched if each.time <= state.now]
        since = watched[0].time if watched else state.now
        queries = self.queries(state)
        troubles = [f"Not shown: {each.name} ({why})" for each in queries if (why := each.answer(pool).why)]
        loads = [*self._before(pool, since), *watched]
        schedds, negotiators = SCHEDDS.answer(pool).rows, NEGOTIATORS.answer(pool)
        if negotiators.time and not negotiators.rows:
            troubles.append("The collector lists no negotiator.")
        self._page.show_trends(Trends(loads, since, state.now, schedds, negotiators.rows, troubles, _ends(pool)))
        self._captions.set(self._page, "Trends", "")

    def _before(self, pool: Pool, until: float) -> Sequence[Load]:
        """The loads before `until`, worked out from the jobs' times.

        They go back only as far as every schedd's history does, since jobs would be missing before that.
        """
        answers = [(queued.answer(pool), ended.answer(pool)) for queued, ended in map(job_times, pool.queues)]
        basis = [until, *(answer.time for pair in answers for answer in pair)]
        if basis != self._earlier[0]:
            loads: Sequence[Load] = ()
            if answers and all(queued.time and ended.time and not queued.cut for queued, ended in answers):
                jobs = [job for pair in answers for answer in pair for job in answer.rows]
                ends = [min(job.entered or until for job in ended.rows) for _, ended in answers if ended.rows]
                first = min((job.queued for job in jobs if job.queued), default=until)
                loads = loads_before(jobs, max(first, until - _FARTHEST_BACK, *ends), until)
            self._earlier = basis, loads
        return self._earlier[1]


def _ends(pool: Pool) -> JobEnds | None:
    """The latest ends of every schedd's jobs, or None until each has answered."""
    answers = [job_ends(schedd).answer(pool) for schedd in pool.queues]
    if not answers or not all(answer.time for answer in answers):
        return None
    known_since = max((answer.rows[-1].time for answer in answers if answer.cut), default=0.0)
    return JobEnds([end for answer in answers for end in answer.rows], known_since)
