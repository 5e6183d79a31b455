import errno
import signal
import sys
from pathlib import Path

import pytest

from condortop.diagnosis.explain.holds import hold_meaning
from condortop.diagnosis.explain.lines import FAULT_HINTS, explain, grade
from condortop.diagnosis.explain.system import ERRORS, SIGNALS
from condortop.model.log import LogKind
from condortop.model.logbook import Explanation, Level
from condortop.sources.parsing.parser import LogParser

NORMAL, NOTABLE, FAULT = Level
CASES = Path(__file__).parents[2] / "cases"
LINES = [
    ("Shadow pid 41 for job 7.0 exited with status 100", NORMAL, "Shadow status 100: the job ran to its end"),
    ("Shadow pid 41 for job 7.0 exited with status 107", NORMAL, "evicted"),
    ("Shadow pid 41 for job 7.0 reports job exit reason 115.", NORMAL, "Shadow status 115"),
    ("Shadow pid 41 for job 7.0 exited with status 4", FAULT, "fatal error"),
    ("Shadow pid 41 for job 7.0 exited with status 57", FAULT, "shadow exception"),
    ("**** condor_shadow (condor_SHADOW) pid 41 EXITING WITH STATUS 112", NOTABLE, "put on hold"),
    ("**** condor_starter (condor_STARTER) pid 72 EXITING WITH STATUS 2", NOTABLE, "lost contact with the shadow"),
    ("**** condor_startd (condor_STARTD) pid 60 EXITING WITH STATUS 0", NORMAL, "Daemon status 0"),
    ("Starter pid 72 exited with status 16", FAULT, "could not be killed"),
    ("Starter pid 72 died on signal 9 (signal 9 (Killed))", FAULT, "SIGKILL"),
    ("The SCHEDD (pid 61) died due to signal 11 (Segmentation fault)", FAULT, "SIGSEGV"),
    ("The SCHEDD (pid 61) exited with status 44", FAULT, "could not write its log"),
    ("The SCHEDD (pid 61) exited with status -1073741819", FAULT, "access violation"),
    ("The SCHEDD (pid 61) died due to exception ACCESS_VIOLATION", FAULT, "crashed"),
    ("Process exited, pid=85, status=0", NORMAL, "success"),
    ("Process exited, pid=85, status=137", NOTABLE, "signal 9 (SIGKILL)"),
    ("Process exited, pid=85, signal=15", NORMAL, "SIGTERM"),
    ("DaemonCore: received command 404 (DEACTIVATE_CLAIM_FORCIBLY), calling handler", NORMAL, "normal end"),
    ("PERMISSION DENIED to x from host 10.0.0.1 for command 0 (UPDATE_STARTD_AD)", FAULT, "reports a slot"),
    ("State change: received VACATE_CLAIM command", NORMAL, "Command 465"),
    ("Job 7.0 going into Hold state (code 6,2): Error from slot1@x", NOTABLE, "ENOENT"),
    ("Job was held.\n\tout of memory\n\tCode 34 Subcode 102", NOTABLE, "it was memory"),
    ("Create_Process(a.out) failed: (errno=13: 'Permission denied')", FAULT, "EACCES"),
    ("attempt to connect to <10.0.0.1:9618> failed: (connect errno = 10061)", NOTABLE, "WSAECONNREFUSED"),
    ("Changing state and activity: Claimed/Idle -> Preempting/Vacating", NORMAL, "every claim's normal end"),
    ("State change: PREEMPT is TRUE", NOTABLE, "policy evicts"),
    ("Got SIGQUIT.  Performing fast shutdown.", NORMAL, "after every job's normal end"),
    ('ERROR "Can no longer talk to condor_starter <1.2.3.4:5>" at line 1 in file a.C', FAULT, "cannot reconnect"),
    ('ERROR "Failed to connect to schedd!" at line 1 in file a.C', FAULT, "Fatal error"),
    ("Loaded 0 job factories, 0 were paused, 0 failed to load", NORMAL, "a count"),
]


@pytest.mark.parametrize(("text", "level", "words"), LINES)
def test_a_line_is_explained_and_graded(text, level, words):
    explanation = explain(text, LogKind.OTHER)
    assert words in "\n".join(f"{topic}: {said}" for topic, said, _ in explanation.meanings)
    assert explanation.level == grade(text, LogKind.OTHER) == level


def test_an_event_is_explained_by_its_number():
    explanation = explain("Job reconnection failed", LogKind.EVENTS, "024 (007.000.000) 12/25 05:00:00 Job reconn")
    assert (explanation.meanings[0].topic, explanation.level) == ("Event 024", FAULT)


@pytest.mark.parametrize(
    ("text", "level"),
    [("Wrote /execute/dir_7/Error.txt", NORMAL), ("Failed to frobnicate", FAULT), ("Can't tell", NOTABLE)],
)
def test_an_unknown_line_is_graded_by_its_words(text, level):
    assert explain(text, LogKind.STARTER) == Explanation((), level)


def test_an_unknown_hold_code_is_not_made_up():
    assert "not a code" in hold_meaning(777).text


@pytest.mark.parametrize(
    ("code", "reason", "words"),
    [
        (13, "STARTER at 10.0.0.2 failed to send file(s) to <10.0.0.1:9618>: error reading from out.dat", "output"),
        (12, "STARTER at 10.0.0.2 failed to write to file /execute/dir_7/in.dat: (errno 28)", "the job's input"),
        (13, "Transfer input files failure at access point ap1 while sending files to execution point", "job's input"),
        (12, "", "a transfer failed: of its output, or before HTCondor 9.12, the side that received"),
    ],
)
def test_the_codes_of_a_failed_transfer_are_read_by_the_wording_of_their_version(code, reason, words):
    assert words in hold_meaning(code, 0, reason).text
    event = f"Job was held.\n\t{reason}\n\tCode {code} Subcode 0"
    assert hold_meaning(code, 0, reason) in explain(event, LogKind.EVENTS).meanings


def records_of(pattern):
    for path in sorted(CASES.glob(pattern)):
        if path.is_file() and path.suffix != ".json":
            parser, data = LogParser(path.name), path.read_bytes()
            for record in (*parser.feed(data), *parser.finish()):
                yield record, data[record.offset :].partition(b"\n")[0].decode("latin-1")


def test_every_fault_holds_a_word_that_the_search_for_errors_looks_for():
    faults = [raw + each.text for each, raw in records_of("**/*") if grade(each.text, each.kind, raw) is FAULT]
    faults += [text for text, level, _ in LINES if level is FAULT]
    assert len(faults) > 50
    assert [text for text in faults if not any(hint in text.lower() for hint in FAULT_HINTS)] == []


def test_healthy_logs_have_no_fault():
    """A DAG that was rescued did fail first."""
    assert [
        each.text for each, raw in records_of("healthy-[!d]*/**/*") if grade(each.text, each.kind, raw) is FAULT
    ] == []


@pytest.mark.skipif(sys.platform != "linux", reason="the tables hold Linux's numbers")
def test_the_numbers_are_linuxs():
    assert all(getattr(errno, name) == number for number, (name, _) in ERRORS.items())
    assert all(signal.Signals(number).name == name for number, (name, _, _) in SIGNALS.items() if number < 16)
