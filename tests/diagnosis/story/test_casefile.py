"""`evictions` holds a real 23.9 pool's logs: 1.0 meets PREEMPT, 2.0 every kind of command, 3.0 a higher RANK."""

import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from condortop.diagnosis.story.records import JobRecords, job_id
from condortop.model.problem import Problem
from condortop.model.story import Setting
from condortop.sources.files.source import FileSource

EVICTIONS = Path(__file__).with_name("evictions")
CASES = Path(__file__).parents[2] / "cases"


async def job_records(job, *paths):
    case = JobRecords(job)
    await FileSource(paths, None).scan(case.interest, case.feed)
    return case


async def story(job, *paths):
    return (await job_records(job, *paths)).story()


@pytest.mark.parametrize("text", ["12", "12.0", "012.000", "012.000.000", " 12.0 "])
def test_forms_of_an_id(text):
    assert job_id(text) == "12.0"


@pytest.mark.parametrize("text", ["", "alice", "-1", "1.2.3", "1.0; id", "١٢", "9" * 5000])
def test_what_is_no_id(text):
    with pytest.raises(Problem, match="is not a job id"):
        job_id(text)


async def test_the_policy_is_named_and_wanted_for_quoting():
    case = await job_records("1.0", EVICTIONS)
    assert "evicted by exec1.example.org's policy (PREEMPT)" in case.story().summary
    assert case.settings() == [Setting("PREEMPT", "STARTD", "exec1.example.org")]


async def test_each_command_is_told_from_the_others():
    attempts = (await story("2.0", EVICTIONS)).attempts
    assert [each.outcome for each in attempts] == ["evicted"] * 4 + ["held", "removed"]
    words = ["(condor_vacate_job)", "(condor_vacate_job -fast)", "drain", "(condor_vacate)", "condor_hold", "condor_rm"]
    for word, attempt in zip(words, attempts, strict=True):
        assert word in attempt.cause


async def test_lines_without_a_job_id_are_joined_by_slot_and_pid():
    told = await story("3.0", EVICTIONS)
    texts = [entry.text for entry in told.timeline]
    assert "RANK" in told.attempts[0].cause
    assert "State change: preempting claim based on machine rank" in texts
    assert any(text.startswith("Preempting alice@example.org") for text in texts)
    assert [text for text in texts if text.startswith("Starter pid")] == ["Starter pid 123 exited with status 0"]
    assert not any("deactivate_claim_forcibly" in text or " 4.0" in text for text in texts), "job 4.0 had the slot then"
    assert [entry.time for entry in told.timeline] == sorted(entry.time for entry in told.timeline)


async def test_each_entry_leads_to_its_line():
    for entry in (await story("2.0", EVICTIONS)).timeline:
        line = (EVICTIONS / entry.host / entry.source).read_text().splitlines()[entry.line - 1]
        assert entry.text[:12] in line


async def test_a_number_that_looks_like_the_id_is_not_the_job():
    texts = [entry.text for entry in (await story("1.0", EVICTIONS)).timeline]
    assert not any("rank=1.0" in text or "Cpus: 1.0" in text for text in texts)


async def test_a_node_in_another_zone_keeps_its_place_in_the_timeline(tmp_path):
    def earlier(stamp):
        pattern = "%m/%d/%y %H:%M:%S"
        return (datetime.strptime(stamp[0], pattern) - timedelta(hours=5, minutes=30)).strftime(pattern)

    shutil.copytree(EVICTIONS, tmp_path / "logs")
    for log in (tmp_path / "logs" / "exec2").iterdir():
        log.write_text(re.sub(r"(?m)^\d\d/\d\d/\d\d [\d:]{8}", earlier, log.read_text()))
    assert await story("2.0", tmp_path / "logs") == await story("2.0", EVICTIONS)


async def test_without_the_start_log_it_says_that_and_not_a_guess():
    told = await story("1.0", EVICTIONS / "head")
    assert told.attempts[0].cause is None
    assert "these logs do not say by whom" in told.summary
    assert [(spot.host, "StartLog" in spot.cure) for spot in told.blind_spots] == [("exec1.example.org", True)]


async def test_six_runs_ended_from_the_submit_side():
    told = await story("7312.0", CASES / "eviction-loop-6.6")
    assert [each.seconds for each in told.attempts] == [159, 166, 173, 180, 187, 194]
    assert "17m39s of run time was wasted" in told.summary
    assert "Every run: evicted by the submit side" in told.summary
    assert {entry.source for entry in told.timeline} == {"job.log", "SchedLog", "StartLog", "NegotiatorLog"}
    assert "ShadowLog" in told.blind_spots[0].cure


async def test_a_run_that_finished_is_not_wasted():
    told = await story("208.0", CASES / "healthy-pilot-ends")
    assert [(each.outcome, each.wasted) for each in told.attempts] == [("evicted", True), ("exited", False)]


async def test_a_checkpointed_run_is_not_wasted(tmp_path):
    text = (CASES / "eviction-loop-6.6/submit/job.log").read_text()
    (tmp_path / "job.log").write_text(text.replace("(0) Job was not checkpointed", "(1) Job was checkpointed"))
    assert "wasted" not in (await story("7312.0", tmp_path)).summary


@pytest.mark.parametrize(
    ("case", "job", "words"),
    [
        ("memory-hold", "113.0", "held for memory"),
        ("missing-output", "115.0", "held: it failed to transfer its output"),
        ("input-plugin-fails", "118.0", "held: it failed to transfer its input"),
    ],
)
async def test_a_hold_comes_first_and_in_plain_words(case, job, words):
    told = await story(job, CASES / case)
    assert words in told.verdict[0]
    assert f"condor_release {job}" in told.remedy


async def test_an_unknown_job_is_no_story():
    with pytest.raises(Problem, match=r"Nothing is known of job 77\.0"):
        await story("77.0", EVICTIONS)


async def test_another_schedds_job_of_the_same_id_is_left_out():
    case = await job_records("1.0", EVICTIONS / "exec1")
    case.ad = {"jobstatus": 1, "numjobstarts": 0, "owner": "bob"}
    assert (case.story().attempts, case.story().timeline) == ((), ())


async def test_the_queue_outranks_a_log_that_stops_short():
    case = await job_records("3.0", EVICTIONS)
    case.ad = {"jobstatus": 4, "numjobstarts": 5, "enteredcurrentstatus": int(case.now) + 60}
    told = case.story()
    assert told.attempts[-1].outcome == "stopped"
    assert any("had 5 runs, and the logs hold 2" in spot.why for spot in told.blind_spots)


async def test_a_retry_shows_the_exit_code_and_is_wasted():
    told = await story("8.0", EVICTIONS.with_name("retries.log"))
    assert [(each.outcome, each.wasted) for each in told.attempts] == [("requeued", True)] * 2 + [("exited", False)]
    assert told.attempts[0].cause.startswith("exit code 3; The job attribute OnExitRemove")


async def test_a_starters_crash_is_told_from_the_startlog_alone(tmp_path):
    lines = ("slot1: Remote job ID is 5.0", "Starter pid 9 died on signal 11", "slot1: State change: starter exited")
    (tmp_path / "StartLog").write_text("".join(f"03/04/25 10:00:00 {line}\n" for line in lines))
    told = await story("5.0", tmp_path)
    assert "a crash of its starter (signal 11)" in told.summary
    assert "Starter pid 9 died on signal 11" in [entry.text for entry in told.timeline]


async def test_a_failed_transfer_is_told_though_the_log_ends_there(tmp_path):
    failure = "DoDownload: STARTER at 192.0.2.2 failed to send file(s): error reading from out.dat: (errno 2)"
    (tmp_path / "ShadowLog").write_text(f"03/04/25 10:00:00 (8.0) (3): {failure}\n")
    assert "out.dat" in (await story("8.0", tmp_path)).summary


@pytest.mark.parametrize(("fetched", "is_told"), [({}, True), ({"stageoutfinish": 1798919400}, False)])
def test_spooled_output_is_pointed_out_until_it_is_fetched(fetched, is_told):
    records = JobRecords("6.0")
    records.ad = {"jobstatus": 4, "owner": "alice", "exitcode": 0, "stageinfinish": 1798919356, **fetched}
    assert ("`condor_transfer_data 6.0` as alice" in records.story().remedy) == is_told
