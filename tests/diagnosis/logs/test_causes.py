"""The table of causes: each wording is heard, what is passing stays quiet, and the remedy follows from the cause."""

import pytest

from condortop.diagnosis.causes.known_cause import Proof
from condortop.diagnosis.causes.table import CAUSES, cause_of
from condortop.diagnosis.rule import default_thresholds
from support.log_rules import Tail, check_logs, check_texts, events, log

WORDINGS = [(cause, wording) for cause in CAUSES if not cause.only_with for wording in cause.wordings]
NO_REPLY = "    Failed to get reply from schedd"
ON_LOOPBACK = "DaemonCore: command socket at <127.0.0.1:9618?addrs=127.0.0.1-9618&noUDP&sock=startd_9_aa01>"


def fatal(why):
    return f'ERROR "{why}" at line 5 in file /build/src/condor_utils/x.cpp'


def repeated(line, gap=200):
    return log((gap * at, line) for at in range(4))


@pytest.mark.parametrize(("cause", "wording"), WORDINGS, ids=[wording.words for _, wording in WORDINGS])
def test_each_wording_gives_its_own_cause_and_that_its_finding(cause, wording):
    assert cause_of(wording.sample) is cause
    if cause.kind:
        assert cause.proof is Proof.ONCE or "count" in default_thresholds()[cause.kind.name]
        found = Tail().feed("SchedLog", repeated(wording.sample)).at(700)
        assert (cause.kind.name, cause.remedy) in [(each.kind, each.remedy) for each in found]


@pytest.mark.parametrize(
    ("name", "line", "kind", "words"),
    [
        (
            "SchedLog",
            "Create_Process(/usr/sbin/condor_shadow): child failed with errno 13 (Permission denied) before exec()",
            "launch-failure",
            "cannot execute condor_shadow",
        ),
        (
            "StartLog",
            'Create_Process: Cannot access specified executable "/usr/sbin/condor_starter": errno = 2 (No such '
            "file or directory)",
            "launch-failure",
            "cannot execute condor_starter",
        ),
        (
            "StarterLog.slot1",
            "couldn't create dir /var/lib/condor/execute/dir_72: Read-only file system",
            "launch-failure",
            "sandbox",
        ),
        ("StarterLog.slot1", "Cannot find/execute USER_JOB_WRAPPER file /opt/wrap", "launch-failure", "/opt/wrap"),
        (
            "StarterLog.slot1",
            'ERROR: Uid for "carol" not found in passwd file and SOFT_UID_DOMAIN is False',
            "launch-failure",
            "carol",
        ),
        (
            "SchedLog",
            "Create Process: fork() for '/usr/sbin/condor_shadow' failed: Resource temporarily unavailable (11)",
            "launch-failure",
            "new processes",
        ),
        (
            "StartLog",
            "CCBListener: failed to create reversed connection for request id 7 to <10.0.0.5:9618?sock=schedd_1>:"
            " failed to connect",
            "connection-failure",
            "10.0.0.5",
        ),
        (
            "SharedPortLog",
            "SharedPortServer: server was busy, failed to connect to collector as requested by <192.0.2.7:4>: "
            "primary (ab12/collector): Connection refused (111); alt (/var/lock/condor/daemon_sock/collector): No"
            " such file or directory (2)",
            "connection-failure",
            "not there",
        ),
        ("MasterLog", "procd (pid = 77) exited unexpectedly with status 9", "procd-failure", "has lost the procd"),
        (
            "CollectorLog",
            "QueryWorker: dropping low priority query request due to max pending workers of 50 ( max 4 reserved 1"
            " active 3 pending 50 )",
            "overloaded-daemon",
            "drops queries",
        ),
        (
            "SchedLog",
            "Failed to map SCITOKENS authenticated identity 'https://issuer.example.org,bob', failing "
            "authentication to give another authentication method a go.",
            "access-denied",
            "issuer.example.org",
        ),
    ],
)
def test_whole_lines(tmp_path, name, line, kind, words):
    assert words in check_texts(tmp_path, {name: repeated(line)})[kind]["summary"]


LOOK_ALIKES = {
    "one slow answer": {"NegotiatorLog": log([(0, NO_REPLY)])},
    "several in one cycle": {"NegotiatorLog": repeated(NO_REPLY, gap=1)},
    "a schedd that is restarted": {
        "cm/NegotiatorLog": repeated(NO_REPLY, gap=600),
        "ap/SchedLog": repeated("** condor_schedd (CONDOR_SCHEDD) STARTING UP", gap=610),
    },
    "a pool of one machine": {
        "StartLog": log([(0, ON_LOOPBACK), (1, "Failed to start non-blocking update to <127.0.0.1:9618>.")])
    },
    "a node with a real address": {"StartLog": log([(1, "Failed to start non-blocking update to <192.0.2.1:9618>.")])},
    "a starter that has ended": {
        "SharedPortLog": repeated(
            "SharedPortServer: server was busy, failed to connect to slot1_1_812_aa01_7 as requested by SHADOW "
            "<192.0.2.1:4>: primary (ab12/slot1_1_812_aa01_7): Connection refused (111)"
        )
    },
    "a job's process ends as it is measured": {
        "StarterLog.slot1": repeated("error getting family usage in VanillaProc::PublishUpdateAd() for pid 81")
    },
    "a name that a job's owner chose": {"StarterLog.slot1": repeated("Output file: /home/eve/JOB QUEUE DAMAGED")},
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alike(tmp_path, name):
    assert check_texts(tmp_path, LOOK_ALIKES[name]) == {}


def test_a_loopback_address_is_the_cause_of_the_updates_that_fail(tmp_path):
    updates = [(at, "Failed to start non-blocking update to <192.0.2.1:9618>.") for at in (5, 305, 605)]
    found = check_texts(tmp_path, {"StartLog": log([(0, ON_LOOPBACK), *updates])})
    assert found["collector-unreachable"]["caused_by"] == found["loopback-address"]["id"]


def test_a_site_that_is_down_shows_in_a_jobs_event_log(tmp_path):
    down = [
        (300 * at, 26, f"31.{at}", "Detected Down Grid Resource\n    GridResource: arc ce2.example.org")
        for at in range(3)
    ]
    assert "ce2.example.org" in check_texts(tmp_path, {"job.log": events(down)})["grid-resource-down"]["summary"]


def test_a_failure_that_has_stopped_turns_inactive():
    tail = Tail().feed("NegotiatorLog", repeated(NO_REPLY))
    assert [(each.kind, each.active) for each in tail.at(700)] == [("negotiation-failure", True)]
    assert [each.active for each in tail.at(1600)] == [False]


def test_a_line_that_is_too_rare_for_a_finding_is_a_note_with_its_remedy():
    (note,) = Tail(unexplained=True).feed("SchedLog", log([(0, "ForkWorker::Fork: Fork failed")])).at(5)
    assert (note.severity.value, "cannot make new processes" in note.remedy) == ("info", True)


@pytest.mark.parametrize(
    ("why", "advice"),
    [
        ("Assertion ERROR on (sock)", "upgrade, or report it"),
        ("Error parsing PREEMPTION_RANK expression: (", "condor_config_val -v PREEMPTION_RANK"),
        ("Ran out of system resources", "SLOT_TYPE_"),
        ("failed to open log /var/lib/condor/spool/job_queue.log, errno = 13", "belong to the condor account"),
        ("CCB: Failed to open /var/lib/condor/spool/ccb: Read-only file system", "findmnt"),
        ("The widget is sideways", "The lines before it"),
    ],
)
def test_the_remedy_of_a_fatal_error_follows_from_its_cause(tmp_path, why, advice):
    remedy = check_texts(tmp_path, {"SchedLog": log([(0, fatal(why))])})["daemon-crash"]["remedy"]
    assert advice in remedy and ("condor_config_val" in remedy) == ("condor_config_val" in advice)


def test_a_crash_is_listed_under_the_cause_that_its_error_names(tmp_path):
    found = check_texts(tmp_path, {"StartLog": log([(0, fatal("ProcD has failed"))])})
    assert found["daemon-crash"]["caused_by"] == found["procd-failure"]["id"]


@pytest.mark.parametrize(("name", "subject"), [("ShadowLog", "SHADOW"), ("StarterLog.slot1", "STARTER")])
def test_one_jobs_daemon_crashes_too_and_live_that_is_critical_when_it_repeats(name, subject):
    for count, severity in ((1, "info"), (3, "critical")):
        lines = [(60 * at, f"(pid:{at + 7}) {fatal('Assertion ERROR on (sock)')}") for at in range(count)]
        (crash,) = Tail().feed(name, log(lines)).at(200)
        assert (crash.kind, crash.subject, crash.severity.value) == ("daemon-crash", subject, severity)


def test_an_error_of_no_known_daemon_belongs_to_the_one_that_died_just_then(tmp_path):
    error, exit_line = log([(0, fatal("No lever"))]), log([(1, "The STARTD (pid 61) exited with status 4")])
    (tmp_path / "paste.txt").write_text(f"Its log ends with\n\n{error}\nMasterLog:\n\n{exit_line}")
    (crash,) = [each for each in check_logs(tmp_path)[1] if each["kind"] == "daemon-crash"]
    assert (crash["subject"], "No lever" in crash["summary"]) == ("STARTD", True)
