"""Recordings of each version give the words that their screens showed."""

from pathlib import Path

import pytest

from condortop.model.wait_words import stack_text, wait_phrase
from condortop.sources.recording.frames import FORMAT_VERSION, Frame, Heard, RecordedReply
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.recording.upgrade import Upgrader
from condortop.sources.remote.details import PROCESS
from condortop.sources.remote.waits import STACKS, WAITS
from support.recordings import check, condortop, lines_of, save

SAMPLES = Path(__file__).parents[1] / "samples"
HEAD = "a (pid 1) b (pid 7) at 2027-01-02 19:00:59 CET: blocked in the kernel.\n"


def sample(version):
    """From version 2 on, each is a screen on exec1 during `fault spinning-starter` and `site plugin-upload`."""
    return SAMPLES / f"recording-v{version}.ctr"


def stored_replies(path, call):
    replies = [reply for frame in lines_of(path)[1:] for reply in frame.get("replies", ())]
    return [result for _, name, _, result in replies if name == call.name]


def read_replies(path, call):
    replies = [reply for frame in RecordingReader(str(path)).frames() for reply in frame.replies]
    return [call.read(reply.result) for reply in replies if reply.name == call.name]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_version_has_a_sample_that_opens_whole(version):
    reader = RecordingReader(str(sample(version)))
    assert reader.header["version"] == version
    assert (len(list(reader.frames())), reader.damage) == (len(lines_of(sample(version))) - 1, None)


@pytest.mark.parametrize("version", [2, 3])
def test_a_finding_says_what_the_process_waits_for(version):
    _, report = check("--replay", sample(version))
    [summary] = [each["summary"] for each in report["findings"] if each["kind"] == "stalled-job"]
    assert "uploading to http://head.example.org:8099/result.txt (192.0.2.10:8099)" in summary
    assert "in poll on the connection to 192.0.2.10:8099" in summary
    assert report["blind_spots"] == []


def test_the_stack_reports_of_version_2_keep_their_text():
    stored = [result["text"] for result in stored_replies(sample(2), STACKS)]
    assert len(stored) == 2
    assert list(map(stack_text, read_replies(sample(2), STACKS))) == stored


@pytest.mark.parametrize(
    "text",
    [
        HEAD,
        HEAD + "It waits in the kernel [x].\nIt last ran 1,200 s ago.\n\nNo samples. It is blocked.\n",
        HEAD + "It waits in read on /a.\nb.\n\nNo samples: they pause the process, and this session is read-only.\n",
        HEAD + "\n1 of 2 samples, by gdb:\n  #0 a\n\n1 of 2 samples, by gdb:\n  #0 b\n\nNo more samples. Ended.\n",
    ],
)
def test_rarer_stack_reports_of_version_2(text):
    frame = Upgrader(2).upgraded(Frame(1.0, replies=(RecordedReply("", STACKS.name, {}, {"text": text}),)))
    assert stack_text(STACKS.read(frame.replies[0].result)) == text


@pytest.mark.parametrize("phrase", ["in wait4 for its child sleep (pid 1108)", "in the kernel [do_sys_poll]", None])
def test_process_details_of_version_2_keep_their_phrase(phrase):
    details = dict.fromkeys(("executable", "cwd", "wait_channel", "io", "hidden"))
    details |= {"argv": [], "threads": 1, "files": [], "sockets": [], "waits": phrase}
    frame = Upgrader(2).upgraded(Frame(1.0, replies=(RecordedReply("", PROCESS.name, {}, details),)))
    assert wait_phrase(PROCESS.read(frame.replies[0].result)["waits"]) == (phrase or "")


def test_a_stack_report_of_version_2_that_does_not_fit_is_damage(tmp_path):
    frame = {"time": 1.0, "replies": [["", STACKS.name, {}, {"text": "?"}]]}
    reader = RecordingReader(str(save(tmp_path / "a.ctr", [lines_of(sample(2))[0], frame])))
    assert (list(reader.frames()), reader.damage) == ([], "frame 1 is damaged")


def test_why_quotes_the_match_analysis_of_version_1():
    told = " ".join(condortop("why", "5.0", "--replay", SAMPLES / "released" / "screen.ctr").stdout.split())
    assert "Job 5.0 is idle" in told
    assert "2 are rejected by your job's requirements. No slot meets " in told


def upgraded_facts(version, *facts):
    heard = tuple(Heard(1.0, "a", {"type": "fact", "fact": name, "time": 1.0, "data": data}) for name, data in facts)
    return {each.message["fact"]: each.message["data"] for each in Upgrader(version).upgraded(Frame(1.0, heard)).heard}


def test_what_a_process_of_version_1_is_blocked_on_becomes_its_wait():
    rows = {"7:1": {"blocked_on": "/data (nfs)"}, "8:1": {"blocked_on": None}}
    facts = upgraded_facts(1, ("processes", {"set": rows, "gone": []}))
    news = WAITS.read(facts["waits"])
    [wait] = news["set"]
    assert (wait["pid"], wait["mount"], news["gone"]) == (7, "/data (nfs)", [8])
    assert wait_phrase(wait["waits"]) == "in the kernel for /data (nfs)"
    assert facts["processes"]["set"] == {"7:1": {}, "8:1": {}}


@pytest.mark.parametrize(
    ("change", "state"),
    [({}, "running"), ({"state": "Z"}, "ended"), ({"state": "Z", "threads": 4}, "running")],
)
def test_a_job_of_version_1_has_ended_when_all_its_threads_have(change, state):
    job = {"role": "job", "ppid": 7, "state": "S", "threads": 1, **change}
    facts = upgraded_facts(1, ("processes", {"set": {"7:1": {"role": "starter"}, "8:1": job}, "gone": []}))
    assert facts["processes"]["set"]["7:1"]["job_state"] == state


def test_memory_that_version_1_could_not_measure_is_unknown():
    facts = upgraded_facts(1, ("jobs", {"7": {"own_mb": 0}, "8": {"own_mb": 900}}))
    assert facts["jobs"] == {"7": {}, "8": {"own_mb": 900}}


@pytest.mark.parametrize("version", [1, 2])
def test_the_first_schedd_gets_its_machines_name(version):
    installation = {"master": 32, "trusted": True, "settings": {"FULL_HOSTNAME": "head.example.org"}}
    daemons = [{"name": "SCHEDD", "master": 32}, {"name": "SCHEDD", "master": 99}, {"name": "MASTER", "master": 32}]
    facts = upgraded_facts(version, ("installations", {"all": [installation]}), ("daemons", daemons))
    assert [each.get("schedd") for each in facts["daemons"]] == ["head.example.org", None, None]
