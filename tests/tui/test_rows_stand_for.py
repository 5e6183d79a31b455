"""What a row, a filter and a mark stand for, with a second schedd whose job 7.0 is bob's and the first's alice's."""

from contextlib import asynccontextmanager
from dataclasses import replace

from condortop.model.finding import Finding, Severity
from condortop.model.job_key import JobKey
from condortop.model.state import State
from condortop.tui.features.pool.feature import PoolViews
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine, table
from support.screen import screen_of

SECOND = f"second@{HEAD}"
BOBS = JobKey(SECOND, "7.0")


@asynccontextmanager
async def showing(view, findings=()):
    ads = Ads("busy-day-25.14")
    like = next(name for name, ad in ads.slots.items() if ad.get("JobId") == "7.0")
    for number, host in enumerate((EXEC1, EXEC2)):
        job = {"JobId": f"7.{number}", "GlobalJobId": f"{SECOND}#7.{number}#1", "RemoteUser": "bob@example.org"}
        ads.update_slot(f"slot1_9@{host}", like=like, Machine=host, **job)
    ads.update_daemon("Scheduler", HEAD, Name=SECOND)
    named = {**ads.jobs["3.0"], "ClusterId": 30, "JobBatchName": "named", "HoldReason": "alice asked for this"}
    ads.send("pool_jobs", schedd=HEAD, **table([named]))
    ads.send("pool_queue", schedd=HEAD, asked=ads.now)
    ads.advance(1, updating=())
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now, user="root")
    state = State(now=ads.now, machines={head.key: head}, pool=ads.pool, findings=tuple(findings), settled=True)
    async with screen_of(state, (160, 50), features=[PoolViews]) as screen:
        screen.controller.show_view(view)
        screen.controller.focus_pane("slots")
        await screen.press("z")
        yield screen


async def marked_under(screen, words):
    screen.controller.table.unmark_all()
    await screen.press("slash", "ctrl+u", *words, "enter", "V")
    return screen.controller.table.marked


async def test_a_bare_word_matches_names_and_a_reason_only_by_its_prefix():
    async with showing("jobs") as screen:
        named = JobKey(HEAD, "30.0")
        by_name = (await marked_under(screen, "alice")).jobs
        assert JobKey(HEAD, "2.0") in by_name and named not in by_name
        assert (await marked_under(screen, "reason:alice reason:asked")).jobs == {named}
        assert named not in (await marked_under(screen, "user:bob !reason:alice")).jobs
        assert not await marked_under(screen, "user:bo")
        await screen.shows("Nothing matches", "reason:WORD")


async def test_ended_jobs_are_nothing_to_act_on_and_no_row_of_jobs_is_a_machine():
    async with showing("jobs") as screen:
        assert not await marked_under(screen, "flow.dag")
        assert screen.controller.selection.has_ended
        await screen.press("escape", "V")
        marked = screen.controller.table.marked
        queued = screen.controller.state.pool.queues[HEAD].jobs
        assert (marked.jobs, marked.hosts) == (set(JobKey.all_of(HEAD, queued)), set())


async def test_marks_that_the_filter_hides_are_told_from_those_in_sight():
    async with showing("jobs") as screen:
        assert len(await marked_under(screen, "bob")) == 44
        await screen.press("slash", "ctrl+u", *"late", "enter")
        await screen.shows("3 jobs marked", "41 more hidden by the filter")
        assert screen.controller.table.marked_in_sight.jobs == set(JobKey.all_of(HEAD, ["9.0", "9.1", "9.2"]))
        await screen.press("escape")
        assert len(screen.controller.table.marked_in_sight) == 44


async def test_a_users_slots_stand_for_his_jobs_on_his_schedd_and_not_for_their_machines():
    async with showing("pool") as screen:
        marked = await marked_under(screen, "bob")
        assert (marked.jobs, marked.hosts) == ({BOBS, JobKey(SECOND, "7.1")}, set())
        assert (await marked_under(screen, "exec2")).hosts == {EXEC2}


async def test_waste_keeps_clusters_of_one_number_apart_and_counts_only_what_the_filter_shows():
    async with showing("waste") as screen:
        assert screen.line_with("7 wasteful", "alice", "1 job")
        assert "wasteful" not in screen.line_with("bob", "second@head", "2 jobs")
        assert (await marked_under(screen, "bob exec1")).jobs == {BOBS}
        assert screen.line_with("bob", "second@head", "1 job")


async def test_waste_does_not_rank_jobs_whose_use_has_hardly_been_measured():
    def aged(slot):
        return slot._replace(entered=slot.heard - (3600 if slot.job == "7.1" else 10))

    async with showing("waste") as screen:
        state = screen.controller.state
        machines = {name: replace(m, slots=tuple(map(aged, m.slots))) for name, m in state.pool.machines.items()}
        await screen.publish(replace(state, pool=replace(state.pool, machines=machines)))
        text = await screen.shows("4 CPUs and 4.0G are claimed and unused", "jobs too new to judge")
        first, *others = screen.controller.table.rows
        assert first.cluster.user == "bob" and all(each.is_too_new for each in others)
        assert screen.line_with("7 wasteful", "too new") and " held " not in text


async def test_a_finding_marks_only_its_own_schedds_job():
    finding = Finding("job-held", Severity.CRITICAL, HEAD, "7.0", "", "", 0, 0, job=BOBS)
    async with showing("pool", [finding]) as screen:
        for words, expected in [("7.0 bob", finding), ("7.0 alice", None)]:
            await screen.press("slash", "ctrl+u", *words, "enter", "G")
            assert screen.controller.selection.job.id == "7.0"
            assert screen.controller.selection.finding == expected
