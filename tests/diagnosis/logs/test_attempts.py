"""Who ended each run, on logs of a real 23.9 pool (less their banners) and in other versions' wordings."""

from pathlib import Path

import pytest

from condortop.diagnosis.facts.runs.reader import JobHistory
from condortop.diagnosis.messages.catalogue import interest
from condortop.sources.parsing.parser import LogParser
from support.log_rules import check_logs, events, evicted, executing, log

REAL = Path(__file__).parent / "real"


def attempts(job, files):
    history = JobHistory(job)
    for name, text in files.items():
        host, _, source = name.rpartition("/")
        parser = LogParser(source, host or None, interest=interest())
        history.feed(parser.feed(text.encode()) + parser.finish())
    return history.attempts()


def real(case, pattern="*"):
    return {f"{path.parent.name}/{path.name}": path.read_text() for path in sorted((REAL / case).glob(f"*/{pattern}"))}


def ends(found):
    return [attempt.ender.value if attempt.ender else attempt.outcome.value for attempt in found]


@pytest.mark.parametrize(
    ("case", "job", "expected"),
    [
        ("policy", "1.0", ["policy"] * 4),
        ("admin", "1.0", ["admin"] * 3 + ["removed"]),
        ("admin", "2.0", ["drain", "drain", "admin", "admin", "held", "shutdown", "removed"]),
        ("rank", "1.0", ["rank", "priority", "removed"]),
        ("rank", "2.0", ["exited"]),
        ("rank", "4.0", ["held"]),
        ("rank", "5.0", ["job policy"] * 3),
        ("rank", "6.0", ["requeued"] * 4 + ["exited"]),
        ("crash", "1.0", ["held"]),
        ("crash", "2.0", ["running"]),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_real_runs(case, job, expected, order):
    assert ends(attempts(job, dict(list(real(case).items())[::order]))) == expected


def test_the_means_are_told_apart():
    by_shadow = [each.means for each in attempts("1.0", real("admin", "ShadowLog"))]
    assert by_shadow[:2] == ["condor_vacate_job", "condor_vacate_job -fast"]
    assert attempts("2.0", real("admin"))[2].means == "condor_vacate"
    first = attempts("1.0", real("policy"))[0]
    assert (first.means, first.host, first.slot, len(first.runs)) == ("PREEMPT", "exec1.example.org", "slot1_1", 5)


@pytest.mark.parametrize("pattern", ["job.log", "ShadowLog", "SchedLog", "StartLog", "Start*"])
def test_each_real_log_alone_shows_the_loop(pattern):
    (finding,) = check_logs(*(REAL / "policy").glob(f"*/{pattern}"))[1]
    assert (finding["kind"], finding["job"], finding["count"]) == ("eviction-loop", "1.0", 4)
    assert ("PREEMPT" in finding["summary"]) == pattern.startswith("Start")


@pytest.mark.parametrize("pattern", ["*", "job.log", "S[hc]*Log", "Start*"])
def test_real_retries_are_no_evictions(pattern):
    findings = check_logs(*(REAL / "rank").glob(f"*/{pattern}"))[1]
    assert "6.0" not in {finding["job"] for finding in findings}
    assert ("transfer-failure", "4.0") in {(finding["kind"], finding["job"]) for finding in findings}


def test_real_crashes():
    crash, lost = [each for each in check_logs(REAL / "startd-killed")[1] if each["kind"] != "unexplained-error"]
    assert (crash["subject"], lost["kind"], lost["caused_by"]) == ("STARTD", "job-disconnected", None), "a later run"
    findings = {finding["kind"]: finding for finding in check_logs(REAL / "crash")[1]}
    assert set(findings) == {"daemon-crash", "exec-failure"}, "the job that reconnected is no finding"
    assert (findings["daemon-crash"]["pid"], findings["daemon-crash"]["count"]) == (73, 1)


def startd_run(at, seconds, job, slot, *cause):
    lines = [(at, f"Remote job ID is {job}"), *((at + seconds, line) for line in cause)]
    return [(time, f"{slot}: {text}") for time, text in lines]


PREEMPTING = "Changing state and activity: Claimed/Retiring -> Preempting/Vacating"


@pytest.mark.parametrize("shift", [0, 40, -3600, 5.5 * 3600, 437])
def test_another_zone_or_a_wrong_clock(shift):
    starts = (0, 700, 1900)
    job_log = events(each for at in starts for each in (executing(at, "5.0"), evicted(at + 300, "5.0")))
    cause = ("State change: PREEMPT is TRUE.", PREEMPTING)
    start_log = log(line for at in starts for line in startd_run(at + shift, 300, "5.0", "slot2", *cause))
    assert ends(attempts("5.0", {"ap/job.log": job_log, "ep1/StartLog": start_log})) == ["policy"] * 3


def test_interleaved_slots_keep_their_causes():
    start_log = log(
        startd_run(0, 100, "5.0", "vm1", "State change: claim timed out (condor_schedd gone?)", PREEMPTING)
        + startd_run(1, 99, "6.0", "vm2", "State change: preempting claim based on machine rank", PREEMPTING)
        + startd_run(2, 98, "7.0", "vm3", "Called deactivate_claim_job_done()")
    )
    assert [ends(attempts(job, {"StartLog": start_log})) for job in ("5.0", "6.0", "7.0")] == [
        ["lease"],
        ["rank"],
        ["exited"],
    ]


def test_a_job_that_finishes_while_it_retires_was_not_evicted():
    lines = startd_run(0, 10, "5.0", "slot1", "State change: PREEMPT is TRUE")
    lines.append((500, "slot1: Called deactivate_claim_forcibly()"))
    assert ends(attempts("5.0", {"StartLog": log(lines)})) == ["stopped"]


def test_a_removal_that_follows_an_eviction_did_not_cause_it():
    job_log = events([executing(0, "5.0"), evicted(60, "5.0"), (61, 9, "5.0", "Job was aborted.\n\tvia condor_rm")])
    start_log = log(startd_run(0, 60, "5.0", "slot1", "State change: PREEMPT is TRUE", PREEMPTING))
    assert ends(attempts("5.0", {"job.log": job_log})) == ["removed"]
    assert ends(attempts("5.0", {"job.log": job_log, "StartLog": start_log})) == ["policy"]


def test_a_policy_that_holds_is_no_eviction():
    lines = ("State change: PREEMPT is TRUE", PREEMPTING, "State change: WANT_HOLD is TRUE")
    assert [each.outcome for each in attempts("5.0", {"StartLog": log(startd_run(0, 9, "5.0", "slot1", *lines))})] == [
        "held"
    ]


def test_a_recent_version_s_event_tells_who():
    codes = {1011: "policy", 1018: "rank", 1019: "priority", 1014: "drain", 1004: "admin", 1025: "requeued"}
    entries = [
        each for n, code in enumerate(codes) for each in (executing(n * 99, "5.0"), evicted(n * 99 + 50, "5.0", code))
    ]
    assert ends(attempts("5.0", {"job.log": events(entries)})) == list(codes.values())
