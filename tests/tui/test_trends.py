"""The completions, the failures and the time axis of Trends."""

from datetime import datetime

from condortop.model.pool import Pool, QueryResult, Queue
from condortop.model.state import State
from condortop.model.trends import JobEnd, JobEnds, Load
from condortop.sources.ads.batch import job_ends
from condortop.tui.features.pool.feature import PoolViews
from condortop.widgets.base.spans import text_of
from condortop.widgets.pool.trends import Trends, graphs, time_axis
from support.screen import screen_of

NOON = datetime(2026, 3, 4, 12).timestamp()


def test_ticks_stand_at_round_times_and_a_midnight_names_its_day():
    axis = time_axis(NOON - 600, NOON + 3000, 60)
    assert (axis.index("└12:00"), axis.index("└12:15"), axis.index("└12:30")) == (10, 25, 40)
    assert len(axis) == 60 and axis.endswith("now")
    assert time_axis(NOON, NOON + 86400, 48).split() == ["└12:00", "└18:00", "└Thu", "05", "└06:00", "now"]


def test_time_before_the_oldest_end_that_was_read_does_not_pass_for_quiet():
    ends = JobEnds([JobEnd(NOON + 75, True, False), JobEnd(NOON + 95, False, True)], known_since=NOON + 50)
    trends = Trends([Load(NOON, 1, 0, 0, 1)], NOON, NOON + 100, ends=ends)
    completed, failed = map(text_of, list(graphs(trends, 32, 1))[4:6])
    assert completed.split() == ["1", "completed", "or", "more", "·····", "▇"]
    assert failed.endswith("·····    ▇")


async def test_a_removed_job_is_neither_a_completion_nor_a_failure():
    def ended(status, **more):
        return {"JobStatus": status, "EnteredCurrentStatus": NOON + 30, **more}

    ads = [ended(4, ExitCode=0)] * 3 + [ended(4, ExitCode=1), ended(4, ExitBySignal=True), ended(3, ExitCode=1)]
    results = {job_ends("head").key: QueryResult(ads, NOON)}
    pool = Pool(NOON, complete=True, loaded=True, queues={"head": Queue("head", "head")}, results=results)
    async with screen_of(State(now=NOON, pool=pool), features=[PoolViews]) as screen:
        screen.controller.show_view("trends")
        await screen.publish(State(now=NOON + 60, pool=pool))
        await screen.shows("3 completed", "2 failed", "└12:00")
