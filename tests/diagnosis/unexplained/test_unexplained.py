"""Every failure line is evidence of a finding, known to be harmless, or an unexplained error."""

import random
import string

import pytest

from condortop.diagnosis.merge import merge
from condortop.diagnosis.runner import Runner
from condortop.diagnosis.unexplained.failures import MOST_SHAPES
from condortop.diagnosis.unexplained.shapes import shape_id, shape_of
from condortop.model.finding import Severity
from condortop.model.state import Mode, State
from condortop.model.tuning import Silence, Tuning
from condortop.sources.parsing.parser import LogParser
from support.log_files import unpack_capture, write
from support.log_rules import HOST, START, Tail, check_logs, events, log

ODD = "Failed to frobnicate /var/lib/condor/spool/12 for alice@example.org: Stale file handle (errno 116)"
BANNER = "** condor_schedd (CONDOR_SCHEDD) STARTING UP"
RESET = "condor_read(): Socket closed abnormally when trying to read 5 bytes from <192.0.2.7:9618>, errno=104"


def judged(files, tuning=None):
    """As large files are read: with only the lines that the rules ask for."""
    rules = Runner(tuning or Tuning(), live=False)
    for path, text in files.items():
        host, _, name = path.rpartition("/")
        parser = LogParser(name, host or None, interest=rules.logs.interest)
        rules.logs.feed(parser.feed(text.encode()) + parser.finish())
    return merge(rules.judge(State(Mode.FILES)).findings)


def thrice(line):
    return log([*((at, line) for at in (0, 100, 200)), (300, "Number of Active Workers 0")])


def words(seed):
    return "".join(random.Random(seed).choices(string.ascii_lowercase[6:], k=9))


@pytest.mark.parametrize(
    "line",
    [
        "ERROR: the widget is sideways",
        "Widget::turn(): could not reach the lever",
        "LEVER:1007:the lever is elsewhere",
        "(D_ALWAYS|D_FAILURE) The lever is elsewhere",
        "(pid:7) (D_ERROR) The lever is elsewhere",
        "turning the widget gave errno=13",
        "Widget pid 77 exited with status 3",
        "Widget pid 77 died on signal 6",
        "The lever was not found",
        "WARNING: the widget is sideways",
        "Turning the widget:\nERROR: it is sideways",
    ],
)
def test_a_failure_is_known_by_its_form(line):
    (finding,) = judged({"SchedLog": thrice(line)})
    assert (finding.kind, finding.severity, finding.count) == ("unexplained-error", Severity.INFO, 3)


@pytest.mark.parametrize(
    "line",
    [
        "Error file: /home/alice/failed/error.log",
        "Opened '/data/cannot' for denied@example.org on error.example.org",
        "Turned 7 widgets, 0 failed",
        "Turned the widget, errno=0",
        "Widget pid 77 exited with status 0",
        "About to exec /bin/echo ERROR: failed",
        "WIDGET_IS_ERROR setting: False",
        "Job ad:\nErr = failed\nHoldReason = Error: none",
        "(D_ALWAYS:2) The lever was not found",
    ],
)
def test_what_only_looks_like_one(line):
    assert judged({"SchedLog": thrice(line)}) == ()


def test_a_complaint_counts_for_less():
    complaint = (5, "The lever was not found")
    (once,) = judged({"SchedLog": log([complaint])})
    assert once.severity is Severity.INFO
    for sign in ("Daemon Log is logging: D_ALWAYS:2 D_ERROR", "Will use TCP to update collector cm.example.org"):
        assert judged({"SchedLog": log([(0, sign), complaint])}) == ()


def test_one_shape_on_many_hosts_is_one_finding_that_says_all():
    def shadow_log(job, path):
        lines = ["Turning the widget", "Pulling the lever", ODD.replace("spool/12", path), "Moving on"]
        return log([(job + at, f"({job}.0) ({job}): {line}") for at, line in enumerate(lines)])

    (finding,) = judged({"ap1/ShadowLog": shadow_log(7, "a"), "ap2/ShadowLog": shadow_log(90, "b/c.d")})
    assert (finding.subject, finding.count) == ("SHADOW", 2)
    assert (finding.since, finding.last_seen) == (START + 9, START + 92)
    assert "on ap1 and ap2 for jobs 7.0 and 90.0" in finding.summary
    assert "ESTALE" in finding.summary and "a stale NFS handle" in finding.summary
    assert [each.text[:11] for each in finding.evidence] == ["Turning the", "Pulling the", *["Failed to f"] * 2]


def test_the_key_of_a_shape_stays_as_users_have_stored_it():
    assert shape_of(ODD) == "Failed to frobnicate * for *: Stale file handle (errno *)"
    assert shape_id(shape_of(ODD)) == "d1ef0b26"


def test_one_key_silences_a_shape_and_no_other():
    files = {"SchedLog": log([(0, ODD), (50, "Cannot turn the widget")])}
    silenced = next(each for each in judged(files) if "frobnicate" in each.summary)
    assert f'shape = "{silenced.detail}"' in silenced.remedy
    (left,) = judged(files, Tuning(silences=(Silence(shape=silenced.detail),)))
    assert "widget" in left.summary


def test_what_precedes_an_exit_comes_first_and_then_the_latest():
    lines = [
        (0, "(pid:5) Cannot oil the lever"),
        (10, "(pid:5) Cannot turn the widget"),
        (10, "(pid:5) **** condor_starter (condor_STARTER) pid 5 EXITING WITH STATUS 1"),
        (90, "(pid:6) Cannot find the oil"),
    ]
    exiting, exit_line, later, earlier = judged({"StarterLog.slot1": log(lines)})
    assert "widget" in exiting.summary and "STARTER exited with status 1" in exiting.summary
    assert exit_line.caused_by == exiting.id
    assert ("find the oil" in later.summary, "oil the lever" in earlier.summary) == (True, True)


def test_the_list_is_bounded_and_says_so():
    count = 2 * MOST_SHAPES
    findings = judged({"SchedLog": log([(5 * at, f"Cannot turn the {words(at)}") for at in range(count)])})
    assert len(findings) == 51 and "cut short" in findings[-1].summary
    assert sum(finding.count for finding in findings) == count


def test_a_long_series_is_counted_in_full():
    (finding,) = judged({"SchedLog": log([(60 * at, ODD) for at in range(500)])})
    assert (finding.count, finding.since, finding.last_seen) == (500, START, START + 60 * 499)


def test_a_line_beside_a_finding_is_its_evidence_and_one_elsewhere_is_not():
    fatal = 'ERROR "No lever" at line 5 in file widget.cpp'
    crash, other = judged({"SchedLog": log([(0, "Cannot oil the lever"), (500, ODD), (500, fatal)])})
    assert crash.kind == "daemon-crash" and ODD in [each.text for each in crash.evidence]
    assert (other.kind, "oil the lever" in other.summary) == ("unexplained-error", True)


def test_a_known_line_below_its_rules_threshold_is_not_lost():
    denied = "PERMISSION DENIED to bob@example.org from host 192.0.2.7 for command 1112 (QMGMT_WRITE_CMD)"
    assert [each.kind for each in judged({"SchedLog": log([(0, denied)])})] == ["unexplained-error"]
    assert [each.kind for each in judged({"SchedLog": thrice(denied)})] == ["access-denied"]


def test_a_broken_connection_matters_when_it_keeps_on_and_no_restart_explains_it():
    assert judged({"ep1/StartLog": log([(0, RESET), (1, RESET), (9000, RESET)])}) == ()
    assert [each.count for each in judged({"ep1/StartLog": thrice(RESET)})] == [3]
    assert judged({"ep1/StartLog": thrice(RESET), "ap1/SchedLog": log([(20, BANNER), (190, BANNER)])}) == ()


UPDATE_AD = "/var/lib/condor/execute/dir_228/.update.ad"


@pytest.mark.parametrize(
    "line",
    [
        f"slot1_1: Failed to open '{UPDATE_AD}.tmp' for writing update ad: Permission denied (13).",
        f"slot1_1: Failed to open '{UPDATE_AD}.tmp' for writing update ad: No such file or directory (2).",
        f"slot1_1: Failed to rename update ad from  {UPDATE_AD}.tmp to {UPDATE_AD}",
    ],
)
def test_a_sandbox_that_goes_from_under_the_startd_matters_when_it_keeps_on(line):
    assert judged({"ep1/StartLog": log([(0, line), (300, "Number of Active Workers 0")])}) == ()
    assert [each.count for each in judged({"ep1/StartLog": thrice(line)})] == [3]


def test_a_sandbox_on_a_failing_disk_matters_at_once():
    line = f"slot1_1: Failed to open '{UPDATE_AD}.tmp' for writing update ad: Input/output error (5)."
    (finding,) = judged({"ep1/StartLog": log([(0, line), (300, "Number of Active Workers 0")])})
    assert (finding.severity, "Input/output error" in finding.summary) == (Severity.INFO, True)


@pytest.mark.parametrize(
    ("line", "gone", "broken"),
    [
        ("ProcAPI: Read error on /proc/115/stat: errno {}", "(3): No such process", "(5): Input/output error"),
        ("ProcAPI::getProcInfo() Error opening /proc/115/stat, errno: {}.", "3", "5"),
    ],
)
def test_a_process_may_end_while_a_daemon_reads_it(line, gone, broken):
    assert judged({"ep1/StartLog": thrice(line.format(gone))}) == ()
    both = log([(0, line.format(gone)), (100, line.format(broken)), (200, line.format(gone))])
    assert [each.count for each in judged({"ep1/StartLog": both})] == [1]


def exits_after(at, line, status=1):
    return [
        (at, f"(pid:5) {line}"),
        (at, f"(pid:5) **** condor_starter (condor_STARTER) pid 5 EXITING WITH STATUS {status}"),
    ]


def test_an_error_before_an_exit_is_a_warning_unless_a_shutdown_cut_its_writer_short():
    stop = log([(98, "Got SIGTERM. Performing graceful shutdown.")])
    for at, severity in ((100, Severity.INFO), (900, Severity.WARNING)):
        findings = judged({"ep1/StartLog": stop, "ep1/StarterLog.slot1": log(exits_after(at, ODD))})
        assert findings[0].severity is severity and "frobnicate" in findings[0].summary


def test_live_one_jobs_exit_is_a_note_and_many_are_a_warning():
    for count, severity in ((1, Severity.INFO), (5, Severity.WARNING)):
        lines = [line for at in range(count) for line in exits_after(at, ODD)]
        found = Tail(unexplained=True).feed("StarterLog.slot1", log(lines)).at(10)
        assert [each.severity for each in found if "frobnicate" in each.summary] == [severity]


@pytest.mark.parametrize(
    ("first_line", "gap", "severity"),
    [
        ("Daemon Log is logging: D_ALWAYS D_ERROR", 0.2, Severity.WARNING),
        ("Daemon Log is logging: D_ALWAYS D_ERROR", 5, Severity.INFO),
        ("Daemon Log is logging: D_ALWAYS:2 D_ERROR", 0.2, Severity.INFO),
    ],
)
def test_a_flood_is_a_warning(first_line, gap, severity):
    text = log([(0, first_line), *((1 + gap * at, ODD) for at in range(150))])
    assert [each.severity for each in judged({"SchedLog": text})] == [severity]
    assert [each.severity for each in Tail(unexplained=True).feed("SchedLog", text).at(800)] == [severity]


def test_what_began_with_harm_is_listed_under_it_and_the_background_is_a_note():
    crash = (1000, "The SCHEDD (pid 61) died due to signal 11 (Segmentation fault)")
    lines = [(0, "Cannot oil the lever"), (980, ODD), (990, "Cannot oil the lever")]
    elsewhere = log([(985, "Cannot turn the widget")])
    harm, under, *notes = judged({"ap1/MasterLog": log([crash]), "ap1/SchedLog": log(lines), "ep1/StartLog": elsewhere})
    assert (under.caused_by, under.severity, "frobnicate" in under.summary) == (harm.id, Severity.WARNING, True)
    assert [(each.severity, each.caused_by) for each in notes] == [(Severity.INFO, None)] * 2


def test_in_a_paste_that_shows_a_fault_another_error_is_a_note(tmp_path):
    lines = [(0, ODD), (900, "The SCHEDD (pid 61) died due to signal 11 (Segmentation fault)")]
    _, findings = check_logs(write(tmp_path / "paste.txt", log(lines)))
    assert [each["severity"] for each in findings] == ["critical", "info"]


def test_a_lone_shadow_exception_is_told():
    (finding,) = judged({"job.log": events([(0, 7, "12.0", "Shadow exception!\n\tThe widget is sideways")])})
    assert (finding.kind, finding.job.id, "sideways" in finding.summary) == ("unexplained-error", "12.0", True)


def test_a_dag_that_succeeds_is_forgiven():
    ended = (99, "**** condor_scheduniv_exec.7.0 (condor_DAGMAN) pid 3 EXITING WITH STATUS 0")
    assert len(judged({"a.dag.dagman.out": log([(0, ODD)])})) == 1
    assert judged({"a.dag.dagman.out": log([(0, ODD), ended])}) == ()


def test_the_real_logs_of_a_healthy_pool(tmp_path):
    assert check_logs(unpack_capture(tmp_path, "healthy")) == (0, [])


def test_once_is_enough_only_in_an_excerpt(tmp_path):
    assert check_logs(write(tmp_path / "a" / "SchedLog", log([(0, RESET)])))[0] == 1
    assert check_logs(write(tmp_path / "b" / "SchedLog", log([(0, BANNER), (900, RESET)])))[0] == 0


def test_live_a_slow_flood_is_a_warning_only_while_it_is_new():
    tail = Tail(unexplained=True).feed("SchedLog", log([(at, ODD) for at in range(4)]))
    assert [each.severity for each in tail.at(10)] == [Severity.INFO]
    assert tail.rules.unexplained.questions == []
    tail.feed("SchedLog", log([(9, ODD)]))
    assert [each.severity for each in tail.at(10)] == [Severity.INFO]
    (question,) = tail.rules.unexplained.questions
    tail.rules.unexplained.answer(HOST, "SCHEDD", question.key.shape, question.first.time, True)
    assert [(each.severity, "history lacks it" in each.summary) for each in tail.at(10)] == [(Severity.INFO, True)]
    tail.feed("SchedLog", log([(10 + 5 * at, ODD) for at in range(95)]))
    for is_new, severity in ((False, Severity.INFO), (True, Severity.WARNING)):
        tail.rules.unexplained.answer(HOST, "SCHEDD", question.key.shape, question.first.time, is_new)
        assert [each.severity for each in tail.at(500)] == [severity]
        assert tail.rules.unexplained.questions == []
    tail.feed("SchedLog", log([(3000 + at, ODD) for at in range(9)]))
    assert [each.severity for each in tail.at(3700)] == [Severity.INFO]
    assert tail.at(7000) == ()
