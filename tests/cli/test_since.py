"""`since` on what real pools wrote; samples/history/README.md says what was done to them."""

import json

import pytest

from condortop.cli.since import as_json, as_text
from condortop.engine.since import jobs_behind, report_on
from condortop.model.period import Period
from condortop.model.since import FATES
from support.ads import EXEC1, EXEC2, HEAD
from support.since import BEGAN, CapturedEngine, ads_in, captured_heads

EVERYTHING = Period(since=BEGAN - 3600)
DONE = {"completed": 8, "failed": 5, "held": 5, "evicted": 4, "retried": 2, "removed": 3}

captured = pytest.fixture(captured_heads)


def fates_in(tally):
    return {fate: tally[fate] for fate in FATES if tally[fate]}


async def printed(head, period=EVERYTHING, audit=()):
    report = await report_on(CapturedEngine(head, audit), period)
    return json.loads(as_json(report)), as_text(report, 78)


@pytest.mark.parametrize("version", ["23", "25"])
async def test_each_fate_is_counted_once_with_or_without_epochs(captured, version):
    found, text = await printed(captured(version))
    assert fates_in(found["jobs"]) == DONE
    assert "Jobs: 8 completed, 5 failed, 5 held, 4 evicted, 2 retried, 3 removed." in text
    batches = {each["batch"]: fates_in(each) for each in found["batches"]}
    assert batches["long"] == {"held": 1, "evicted": 2, "removed": 1}
    assert batches["overtime"] == {"removed": 1}
    assert batches["exithold"] == batches["never"] == {"held": 1}
    assert {each["user"]: each["failed"] for each in found["users"]} == {"bob": 5, "alice": 0}
    assert {"fate": "failed", "count": 3, "text": "exit 3"} in found["causes"]
    assert ("No epoch history" in text) == (version == "23")
    assert max(map(len, text.splitlines())) <= 78


@pytest.mark.parametrize("version", ["23", "25"])
async def test_time_is_what_the_jobs_own_counters_say(captured, version):
    head = captured(version)
    ads = [*ads_in(head.folder / "history"), *ads_in(head.folder / "queue")]
    ran, committed = (sum(float(ad[name]) for ad in ads) for name in ("RemoteWallClockTime", "CommittedTime"))
    waits = [int(ad["JobStartDate"]) - int(ad["QDate"]) for ad in ads if "JobStartDate" in ad]
    jobs = (await printed(head))[0]["jobs"]
    assert jobs["run_seconds"] == pytest.approx(ran, abs=3)  # they are rounded for each run
    assert jobs["wasted_seconds"] == pytest.approx(ran - committed, abs=3)
    assert (jobs["started"], jobs["longest_wait"]) == (len(waits), max(waits))


async def test_an_eviction_is_not_blamed_on_the_machine_that_finished_the_job(captured):
    engine = CapturedEngine(captured("23"))
    report = await report_on(engine, EVERYTHING)
    assert {each["name"]: each["evicted"] for each in report.machines} == {"": 4, EXEC1: 0, EXEC2: 0}
    report = await report_on(CapturedEngine(captured("25")), EVERYTHING)
    assert sum(each["evicted"] for each in report.machines if each["name"]) == 4


@pytest.mark.parametrize("version", ["23", "25"])
async def test_the_jobs_behind_each_row_add_up_to_it(captured, version):
    engine = CapturedEngine(captured(version))
    report = await report_on(engine, EVERYTHING)
    groups = [(None, [report.total]), ("user", report.users), ("batch", report.batches), ("machine", report.machines)]
    for by, tallies in groups:
        for tally in tallies:
            rows = (await jobs_behind(engine, report, by, tally))["rows"]
            counts = {fate: sum(row["count"] for row in rows if row["fate"] == fate) for fate in FATES}
            assert fates_in(counts) == fates_in(tally)


async def test_a_later_start_leaves_out_what_was_before(captured):
    found, text = await printed(captured(), Period(since=BEGAN + 88))
    assert fates_in(found["jobs"]) == {"completed": 1, "held": 2, "removed": 1}
    assert found["crashes"] == [] and "goes back only" not in text


async def test_another_machines_schedd_is_asked_for_the_same(captured):
    head = captured()
    head.settings["DAEMON_LIST"], head.schedds = "MASTER COLLECTOR", ["submit.example.org"]
    found, _ = await printed(head)
    assert fates_in(found["jobs"]) == DONE
    assert found["sources"][0]["host"] == "submit.example.org"


async def test_crashes_restarts_and_actions(captured):
    began = {"version": 1, "time": BEGAN + 9, "user": "root", "plan": "p", "action": "Drain exec2", "outcome": "began"}
    found, text = await printed(captured(), audit=[began, {**began, "outcome": "done"}])
    assert [(each["host"], each["daemon"]) for each in found["crashes"]] == [(HEAD, "NEGOTIATOR"), (EXEC1, "STARTD")]
    assert "exec1  STARTD died due to signal 11" in text
    restarts = [(each["host"], each["text"]) for each in found["machine_events"] if each["event"] != "started"]
    assert restarts == [(EXEC1, "restarted its startd"), (EXEC2, "restarted, and was away for 16s")]
    assert [each["text"] for each in found["actions"]] == ["root: Drain exec2 (done)"]
    assert "Crashes and actions on 1 other machine were not looked for" in text


async def test_a_history_that_is_shorter_than_the_period_is_said_at_the_top(captured):
    found, text = await printed(captured())
    assert f"The job history of {HEAD} goes back only to Sat 02 Jan 19:38." in text.splitlines()[:5]
    assert found["sources"][0]["falls_short"]


async def test_no_history_is_no_quiet_night(captured):
    head = captured()
    del head.settings["HISTORY"]
    found, text = await printed(head)
    assert found["jobs"] is None and "What happened to jobs is not known." in text
    assert "Set HISTORY" in found["blind_spots"][0]["why"]


async def test_with_the_daemons_down_the_files_still_tell(captured):
    head = captured()
    head.failing = {"condor_q", "condor_status"}
    found, text = await printed(head)
    assert found["jobs"]["failed"] == 5
    assert f"Not seen: the queue of {HEAD}: Failed to connect." in text
