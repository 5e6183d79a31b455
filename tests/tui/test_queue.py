"""The jobs view on the messages of a real busy day."""

from dataclasses import replace

import pytest

from condortop.actions.offers import for_jobs
from condortop.actions.permissions import Permissions
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.state import State
from condortop.model.story import Story
from condortop.model.verbs import Verb
from condortop.sources.ads import batch
from condortop.sources.ads.expressions import of_jobs
from condortop.tui.features.expressions import Expressions
from condortop.tui.features.pool.feature import PoolViews
from condortop.tui.features.why import Why
from condortop.widgets.base.ad_table import expression_in
from condortop.widgets.base.spans import text_of
from condortop.widgets.queue.summary import job_summary
from support.ads import HEAD, Ads, machine, table
from support.screen import screen_of
from support.waiting import eventually


@pytest.fixture
def ads():
    return Ads("busy-day-25.14")


def state_of(ads, user="root"):
    head = replace(machine(HEAD, "SCHEDD", local=True), time=ads.now, user=user)
    return State(now=ads.now, machines={head.key: head}, pool=ads.pool, settled=True)


def queue_screen(ads, user="root"):
    return screen_of(state_of(ads, user), (120, 40), features=[PoolViews, Expressions, Why])


def answer(ads, query, rows):
    ads.send("pool_answer", query=query.key, ads=rows)
    ads.send("pool_answer", query=query.key, whole=True)


def change_jobs(ads, *jobs, gone=()):
    ads.send("pool_jobs", schedd=HEAD, gone=list(gone), **table(jobs))
    ads.send("pool_queue", schedd=HEAD, asked=ads.now, analysing=True)


async def test_a_batch_is_a_row_that_stands_for_its_jobs(ads):
    async with queue_screen(ads) as screen:
        await screen.press("v", "z", "down")
        assert screen.line_with("train", "alice", "0/90", "over the weekly allowance")
        assert screen.line_with("flow.dag+10", "1/3", "DAG failed: align (exit 3)")
        await screen.shows("Each of 90 jobs is held because")
        assert screen.controller.selection.jobs == tuple(JobKey(HEAD, f"2.{proc}") for proc in range(90))
        await screen.press("G", "right")
        assert screen.line_with("12.0 align", "Failed", "exit 3")


async def test_under_a_filter_a_row_stands_only_for_the_jobs_that_match(ads):
    async with queue_screen(ads) as screen:
        await screen.press("v", "z", "slash", *"licensed idle", "enter")
        await screen.shows("1 shown")
        idle = tuple(job for job, ad in ads.jobs.items() if ad["ClusterId"] == 5 and ad["JobStatus"] == 1)
        assert len(idle) == 3 and screen.controller.selection.jobs == JobKey.all_of(HEAD, idle)


async def test_several_reasons_in_a_batch_can_all_be_read_and_new_jobs_get_no_old_reason(ads):
    released = {**ads.jobs["2.0"], "JobStatus": 1, "Likeness": "new"}
    change_jobs(ads, released, gone=["2.1", "2.2"])
    async with queue_screen(ads) as screen:
        await screen.press("v", "z")
        assert screen.line_with("train", "2/90", "2 reasons")
        assert screen.line_with("held", "87", "over the weekly allowance")
        assert screen.line_with("idle", "finding out why")


async def test_by_reason_the_totals_span_batches_and_users(ads):
    change_jobs(ads, {**ads.jobs["2.0"], "ClusterId": 30, "Owner": "carol", "JobBatchName": "[b]x\x1b[2J"})
    async with queue_screen(ads) as screen:
        await screen.press("v", "z", "b", "g", "right")
        assert screen.line_with("held", "2 users", "91", "over the weekly allowance")
        assert screen.line_with("[b]x", "carol") and "\x1b" not in screen.text


async def test_a_factory_counts_even_with_no_job_in_the_queue(ads):
    factory = {"ClusterId": 40, "Owner": "bob", "JobBatchName": "sweep", "TotalSubmitProcs": 1000}
    paused = {"JobMaterializeNextProcId": 100, "JobMaterializePaused": 1}
    answer(ads, batch.factories(HEAD), [{**factory, **paused}])
    async with queue_screen(ads) as screen:
        await screen.press("v", "z")
        assert screen.line_with("sweep", "100/1000", "900 to materialize, paused")


@pytest.mark.parametrize(("paused", "verbs"), [(0, [Verb.HOLD, Verb.REMOVE]), (1, [Verb.RELEASE, Verb.REMOVE])])
def test_a_factory_is_offered_what_suits_it(ads, paused, verbs):
    answer(ads, batch.factories(HEAD), [{"ClusterId": 40, "Owner": "bob", "JobMaterializePaused": paused}])
    chosen = Intent(Verb.HOLD, factories=(JobKey(HEAD, "40"),))
    assert [intent.verb for _, intent in for_jobs(state_of(ads), chosen, Permissions())] == verbs


async def test_only_a_user_with_jobs_starts_on_them(ads):
    async with queue_screen(ads, "bob") as screen:
        assert "train" not in await screen.shows("only bob's", "fit", "late")
    async with queue_screen(ads, "carol") as screen:
        await screen.shows("Pool  2 machines")


async def test_no_row_passes_an_expression_until_htcondor_has_evaluated_it(ads):
    async with queue_screen(ads) as screen:
        await screen.press("v", "z", "slash", *"ProcId<2", "enter")
        await screen.shows("Asking HTCondor", "0 shown")
        answer(ads, of_jobs(HEAD, "ProcId<2", ()), [{"ClusterId": 3, "ProcId": proc} for proc in (0, 1)])
        await screen.publish(state_of(ads))
        await eventually(lambda: screen.controller.selection.jobs == JobKey.all_of(HEAD, ["3.0", "3.1"]))
        await screen.press("escape")
        await screen.shows("train")


async def test_a_filter_on_reasons_waits_for_the_reasons(ads):
    change_jobs(ads, {**ads.jobs["2.0"], "JobStatus": 1, "Likeness": "new"})
    async with queue_screen(ads) as screen:
        await screen.press("v", "z", "slash", *"reason:quota", "enter")
        assert "Nothing matches" not in await screen.shows("Looking…")
        ads.read_queue()
        await screen.publish(state_of(ads))
        await screen.shows("Nothing matches")


async def test_an_expression_that_is_being_evaluated_never_reads_as_no_match(ads):
    async with screen_of(state_of(ads), (80, 24), features=[PoolViews, Expressions]) as screen:
        await screen.press("v", "slash", *"ProcId<2", "enter")
        await screen.pilot.resize_terminal(80, 7)  # too low for the note that HTCondor is being asked
        assert "Nothing matches" not in await screen.shows("Looking…")


def end_sweep(ads):
    ended = {"ClusterId": 16, "Owner": "bob", "JobBatchName": "sweep", "JobStatus": 4, "EnteredCurrentStatus": ads.now}
    answer(ads, batch.ended_jobs(HEAD, HEAD), [{**ended, "ProcId": proc, "ExitCode": 0} for proc in (1, 0, 2)])


async def test_an_ended_batch_keeps_its_ids_whichever_job_ended_last(ads):
    end_sweep(ads)
    async with screen_of(state_of(ads), (200, 50), features=[PoolViews]) as screen:
        await screen.press("6", "G", "right")
        assert screen.line_with("sweep", "16.0-2")
        assert [job.id for job in screen.controller.table.rows[-3:]] == ["16.0", "16.1", "16.2"]


@pytest.mark.parametrize("typed", ["flow.dag", "align", "dagman"])
async def test_a_filter_leaves_a_dags_counts_alone(ads, typed):
    async with queue_screen(ads) as screen:
        await screen.press("6", "z", "slash", *typed, "enter")
        assert screen.line_with("flow.dag+10", "1/3", "1 of 3 nodes done")
        assert screen.controller.selection.has_ended


async def test_a_running_job_has_started_and_uses_the_memory_that_its_slot_reports(ads):
    name, ad = next((name, ad) for name, ad in ads.jobs.items() if ad["JobStatus"] == 2 and ad["RemoteHost"])
    change_jobs(ads, {**ad, "NumJobStarts": 0, "MemoryUsage": None})
    ads.update_slot(ad["RemoteHost"], ResidentSetSize=77 * 1024, MemoryUsage=77)
    job = ads.pool.job(JobKey(HEAD, name))
    async with screen_of(state_of(ads), (200, 50), features=[PoolViews]) as screen:
        await screen.press("6", "t", "slash", *"running", "enter")
        assert " 1 " in screen.line_with(f" {name} ", "77M/")
        summary = job_summary(job, screen.controller.table.listing_of(job), None, ads.pool, ads.now)
        assert {"Starts 1", "Uses 77M of memory"} <= {" ".join(text_of(each.text).split()) for each in summary}


async def test_why_on_an_ended_batch_tells_of_one_of_its_jobs(ads, monkeypatch):
    async def tell_story(_engine, job, _report):
        return Story(job, verdict=(f"The story of {job.id} of {job.schedd}.",))

    monkeypatch.setattr("condortop.engine.why.story.tell_story", tell_story)
    end_sweep(ads)
    async with queue_screen(ads) as screen:
        await screen.press("6", "G", "W")
        await screen.shows(f"The story of 16.0 of {HEAD}.")


async def test_with_two_schedds_each_row_names_its_own_even_at_80_columns(ads):
    second = f"second@{HEAD}"
    ads.send("pool_schedds", schedds=[[HEAD, HEAD], [second, HEAD]], more=0)
    ads.send("pool_jobs", schedd=second, **table([{**ads.jobs["2.0"], "JobBatchName": "other"}]))
    ads.send("pool_queue", schedd=second, asked=ads.now)
    async with screen_of(state_of(ads), (80, 24), features=[PoolViews]) as screen:
        await screen.press("6", "z")
        await screen.shows("SCHEDD")
        assert screen.line_with("train", "over the weekly", "head")
        assert screen.line_with("other", "over the weekly", "second")
        await screen.press("b")
        assert screen.line_with("held", "91", "several")


@pytest.mark.parametrize("typed", ["Cpus > 1", "Cpus>1", 'Owner=="a"', "X is undefined", "!isUndefined(X)", "=HasVM"])
def test_what_is_an_expression(typed):
    assert expression_in(typed) == typed.removeprefix("=")


@pytest.mark.parametrize("typed", ["alice !sleep", "slot1_1@exec1", "exec1 is full", "<192.0.2.1", "flow.dag+10"])
def test_what_is_only_words(typed):
    assert expression_in(typed) is None


async def test_a_dag_that_was_submitted_again_is_shown_by_its_last_run(ads):
    dagman = {"ProcId": 0, "Owner": "alice", "JobUniverse": 7, "JobBatchName": "again", "JobStatus": 4}
    dagman |= {"EnteredCurrentStatus": ads.now, "DAG_NodesTotal": 2}
    runs = [
        {**dagman, "ClusterId": 92, "ExitCode": 0, "DAG_NodesDone": 1, "DAG_NodesTotal": 1, "DAGNodeName": "inner"},
        {**dagman, "ClusterId": 91, "ExitCode": 0, "DAG_NodesDone": 2},
        {**dagman, "ClusterId": 90, "ExitCode": 1, "DAG_NodesDone": 1, "DAG_NodesFailed": 1},
    ]
    answer(ads, batch.ended_jobs(HEAD, HEAD), runs)
    async with queue_screen(ads) as screen:
        await screen.press("6", "z")
        assert "failed" not in screen.line_with("again", "2 of 2 nodes done")
