"""Holds, removals and failed jobs; and that what a finding says and advises is so."""

import json

import pytest

from condortop.cli.main import main
from condortop.diagnosis.phrases import brief
from condortop.diagnosis.rules.jobs.troubles import archive
from condortop.diagnosis.runner import Runner
from condortop.model.job_key import JobKey
from condortop.model.log import JobEvent, LogKind, LogRecord
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.model.verbs import Verb
from condortop.widgets.base.marks import Marks
from support.ads import machine
from support.log_rules import HOST, Tail, check_logs, check_texts, disconnected, events, executing, held, log, lost, ran

POLICY = "The job attribute PeriodicHold expression 'true' evaluated to TRUE"
each_version = pytest.mark.parametrize("version", ["23", "25"])


def job_log(folder, *entries):
    return check_texts(folder, {"job.log": events(entries)})


def aborted(at, job, reason):
    return at, 9, job, f"Job was aborted.\n\t{reason}"


def released(at, job):
    return at, 13, job, "Job was released.\n\tvia condor_release (by user alice)"


def why(capsys, job, path):
    assert main(["why", job, "--json", "--logs", str(path)]) == 0
    return json.loads(capsys.readouterr().out)


@each_version
@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("hold", "job-held", "PeriodicHold"),
        ("duration", "job-held", "allowed_execute_duration"),
        ("exithold", "job-held", "OnExitHold"),
        ("remove", "job-removed", "PeriodicRemove"),
        ("sysremove", "job-removed", "SYSTEM_PERIODIC_REMOVE"),
        ("segv", "job-failed", "signal 11 (SIGSEGV)"),
        ("exits", "job-failed", "status 3, and all 4 ended jobs"),
    ],
)
def test_real_jobs(failures, version, name, kind, words):
    (finding,) = check_logs(failures / version / "jobs" / f"{name}.log")[1]
    assert finding["kind"] == kind and words in finding["summary"]
    assert not any("Usr 0" in each["text"] or "Bytes" in each["text"] for each in finding["evidence"])


@each_version
def test_jobs_that_are_each_broken_in_their_own_way_make_no_black_hole(failures, version):
    assert "black-hole" not in {each["kind"] for each in check_logs(*(failures / version).glob("[he]*"))[1]}


@pytest.mark.parametrize(
    "entries",
    [
        [held(0, "5.0", "via condor_hold (by user alice)", 1)],
        [held(0, "5.0", "waiting for new data (by user alice)")],
        [held(0, "5.0", "submitted on hold at user's request", 15), held(0, "6.0", "Spooling input data files", 16)],
        [executing(0, "5.0"), aborted(9, "5.0", "via condor_rm (by user alice)")],
        [(0, 9, "5.0", "Job was aborted by the user.")],
        [aborted(0, "5.0", "removed because <OtherJobRemoveRequirements = DAGManJobId =?= 4> fired when job (4.0)")],
        [*ran(0, 9, "5.0", "ep1"), aborted(900, "5.0", "The system macro SYSTEM_PERIODIC_REMOVE evaluated to TRUE")],
        [*ran(0, 9, "5.0", "ep1", 1), *ran(0, 9, "6.0", "ep1", 1), *ran(0, 9, "7.0", "ep2", 1)],
        [each for n in range(9) for each in ran(n, 9, f"5.{n}", f"ep{n}", int(n < 4))],
        [each for n in range(9) for each in ran(n, 9, f"5.{n}", f"ep{n}", 1)[: 2 if n < 3 else 1]],
    ],
    ids=str,
)
def test_what_a_person_asked_for_and_lone_exit_codes_are_nothing(tmp_path, entries):
    assert job_log(tmp_path, *entries) == {}


@pytest.mark.parametrize(
    ("reason", "code"),
    [("Proxy about to expire", 4), ("Job credentials are not available", 0), ("The job's X.509 proxy has expired", 26)],
)
def test_a_hold_for_a_credential(tmp_path, reason, code):
    assert set(job_log(tmp_path, held(0, "5.0", reason, code))) == {"credential-failure"}


@pytest.mark.parametrize(("reason", "code"), [(POLICY, 3), ("Failed to execute '/x/run': (errno=13)", 6)])
@pytest.mark.parametrize(
    ("sequel", "words"),
    [
        ([released(60, "5.0")], "has since been released"),
        ([aborted(60, "5.0", "via condor_rm (by user alice)")], "has since been removed"),
        ([executing(60, "5.0")], "has since been started again"),
        ([released(60, "5.0"), *ran(70, 9, "5.0", "ep1")], "has since run to its end"),
        ([released(60, "5.0"), held(90, "5.0", "via condor_hold (by user bob)", 1)], "held for another reason"),
    ],
)
def test_no_release_is_advised_for_a_job_that_has_moved_on(tmp_path, reason, code, sequel, words):
    (finding,) = job_log(tmp_path, held(0, "5.0", reason, code), *sequel).values()
    assert words in finding["summary"] and "condor_release" not in finding["remedy"]


def test_a_finding_on_ten_jobs_marks_them_all_and_releases_those_still_held(tmp_path):
    jobs = [f"5.{n}" for n in range(10)]
    holds = [held(0, job, POLICY, 3) for job in jobs]
    (finding,) = Tail().feed("job.log", events(holds)).at(9, machine(HOST, "SCHEDD"))
    assert (finding.intent.verb, [job.id for job in finding.intent.jobs]) == (Verb.RELEASE, list(jobs))
    assert all(Marks([finding]).finding(None, JobKey(HOST, job)) is finding for job in jobs)
    (told,) = job_log(tmp_path, *holds, released(60, "5.3")).values()
    assert told["jobs"] == jobs
    assert f"`condor_release {' '.join(job for job in jobs if job != '5.3')}`" in told["remedy"]


def judged(*entries):
    rules = Runner(Tuning(), live=False)
    rules.logs.feed(
        LogRecord(None, "job.log", LogKind.EVENTS, at, False, 1, 0, "Event", job=job, event=JobEvent(number, ad))
        for at, (number, job, ad) in enumerate(entries, 1000)
    )
    return rules.judge(State()).findings


def holds(count, reason=lambda _: POLICY):
    return [(12, f"5.{n}", {"HoldReason": reason(n), "HoldReasonCode": 3}) for n in range(count)]


def test_30000_held_jobs_are_all_counted_from_the_first():
    (finding,) = judged(*holds(30_000))
    assert (finding.job.id, finding.since, finding.count, len(finding.jobs)) == ("5.0", 1000, 30_000, 30_000)
    assert "29,999 more jobs: 5.1, 5.2" in finding.summary
    assert "condor_release -constraint 'ClusterId == 5 && HoldReasonCode == 3'" in finding.remedy


def test_a_release_is_noticed_also_of_jobs_whose_runs_are_no_longer_kept():
    (finding,) = judged(*holds(4000), *((13, f"5.{n}", {}) for n in range(4000) if n != 500))
    assert len(finding.jobs) == 4000 and finding.remedy.endswith("`condor_release 5.500`.")


def test_a_cap_says_that_it_is_one(monkeypatch):
    monkeypatch.setattr(archive, "MOST_NAMED", 100)
    (finding,) = judged(*holds(4000))
    assert "3,999 more jobs" in finding.summary and "Only 3,110 of their ids were kept" in finding.summary
    monkeypatch.setattr(archive, "MOST_CAUSES", 5)
    findings = judged(*holds(3050, lambda n: "x" * (1 + n % 7) if n < 50 else POLICY))
    assert sum(each.count for each in findings) == 3050
    assert any("more than 5 different reasons" in each.summary for each in findings)


def test_a_job_that_ran_thousands_of_times_has_them_all_counted():
    runs = [(number, f"5.{job}", {}) for _ in range(500) for job in range(40) for number in (1, 4)]
    (finding,) = judged(*runs)
    assert finding.count == 20_000 and "evicted 500 times" in finding.summary


def test_black_holes_do_not_excuse_each_other(tmp_path):
    hosts = {"ep1": 1, "ep2": 1, "ep3": 1, "ep4": 0}
    runs = [ran(n * 9, 2, f"5.{host[2]}{n}", host, code) for host, code in hosts.items() for n in range(8)]
    (tmp_path / "job.log").write_text(events(each for run in runs for each in run))
    found = [(each["kind"], each["subject"][:3]) for each in check_logs(tmp_path)[1]]
    assert sorted(found) == [("black-hole", "ep1"), ("black-hole", "ep2"), ("black-hole", "ep3")]


@pytest.mark.parametrize(("started", "cut", "is_symptom"), [(0, 101, True), (130, 160, False), (0, 1500, False)])
def test_a_disconnection_hangs_only_under_a_crash_that_cut_its_run_short(tmp_path, started, cut, is_symptom):
    deaths = [(at, f"The STARTD (pid {at}) died due to signal 11 (Segmentation fault)") for at in (100, 3000)]
    run = [executing(started, "5.0"), disconnected(cut, "5.0"), lost(cut + 9, "5.0")]
    found = check_texts(tmp_path, {"ep1/MasterLog": log(deaths), "ap1/job.log": events(run)})
    assert (found["job-disconnected"]["caused_by"] == found["daemon-crash"]["id"]) is is_symptom


def test_jobs_that_checkpoint_by_their_exit_code_have_not_failed(tmp_path):
    def starter(n):
        return log([(0, f"Starting a VANILLA universe job with ID: 5.{n}"), (900, "Process exited, pid=9, status=85")])

    assert check_texts(tmp_path, {f"StarterLog.slot1_{n}": starter(n) for n in range(1, 5)}) == {}


def test_a_hold_in_several_logs_is_one(tmp_path):
    shadow = log([(9, f"(5.0) (77): Job 5.0 going into Hold state (code 3,0): {POLICY}")])
    schedd = log([(9, "Shadow pid 77 for job 5.0 exited with status 112")])
    job = events([executing(0, "5.0"), held(9, "5.0", POLICY, 3)])
    (finding,) = check_texts(
        tmp_path, {"job.log": job, "EventLog": job, "ShadowLog": shadow, "SchedLog": schedd}
    ).values()
    assert (finding["kind"], finding["count"]) == ("job-held", 1)


def test_a_summary_keeps_the_file_and_the_cause():
    filler = "the transfer of the sandbox went on for a while and then it did not; " * 4
    text = f"{filler}reading from file /execute/dir_5/table.csv: (errno 2) No such file or directory; {filler.upper()}"
    assert "/execute/dir_5/table.csv: (errno 2) No such file" in brief(text)
    assert len(brief("/a/b; " * 9 + "x/y" * 5000)) < 700


def test_interleaved_starters_of_a_journal_are_told_apart(failures, capsys):
    export = failures / "journal" / "export.txt"
    assert [(each["kind"], each["jobs"]) for each in check_logs(export)[1]] == [("memory-hold", ["1.0"])]
    story = why(capsys, "2.0", export)
    assert [each["outcome"] for each in story["attempts"]] == ["running"]
    assert not any("OOM" in each["text"] for each in story["timeline"])


@pytest.mark.parametrize(("version", "job"), [("23", "58.0"), ("25", "53.0")])
@pytest.mark.parametrize("part", ["", "jobs", "head", "exec2"])
def test_a_parallel_job_is_one_run(failures, capsys, version, job, part):
    (attempt,) = why(capsys, job, failures / version / part)["attempts"]
    assert attempt["host"] in ("exec2.example.org", None)


def test_why_knows_of_a_job_that_is_yet_to_be_made(failures, capsys):
    assert "cluster 61 makes its jobs late" in why(capsys, "61.7", failures / "25" / "jobs")["summary"]
