"""Two schedds of one host each have a job 5.0, and share a ShadowLog, a node and perhaps an event log."""

import json

import pytest

from condortop.cli.main import main
from condortop.diagnosis.naming import with_schedd_named
from condortop.diagnosis.runner import Runner
from condortop.model.job_key import JobKey
from condortop.model.machine import Daemon, Machine
from condortop.model.state import State
from condortop.model.tuning import Tuning
from condortop.sources.tail.stream import LogStream
from support.log_rules import START, check_logs, events, evicted, executing, log

HEAD, SECOND = "head.example.org", "second@head.example.org"
NODE = "ep1.example.org <198.51.100.7:9618>"


def evictions(starts, slot, owner, first_pid):
    """The lines of each log for runs of job 5.0 that last 20 s."""
    lines = {"schedd": [], "shadow": [], "startd": []}
    for pid, at in enumerate(starts, first_pid):
        lines["schedd"] += [
            (at, f"Started shadow for job 5.0 on slot1@{NODE} for {owner}, (shadow pid = {pid})"),
            (at + 20, f"Shadow pid {pid} for job 5.0 exited with status 107"),
        ]
        lines["shadow"] += [
            (at, f"(5.0) ({pid}): Request to run on {slot}@{NODE} was ACCEPTED"),
            (at + 20, f"(5.0) ({pid}): Job 5.0 is being evicted from {slot}@ep1.example.org"),
        ]
        lines["startd"] += [
            (at, f"{slot}: Remote owner is {owner}@example.org"),
            (at, f"{slot}: Remote job ID is 5.0"),
            (at + 19, f"{slot}: State change: PREEMPT is TRUE"),
            (at + 19, f"{slot}: Changing state and activity: Claimed/Busy -> Preempting/Vacating"),
        ]
    return lines


def site(bobs_runs):
    """alice's job is evicted twice, which is no loop. bob's runs beside it."""
    alice = evictions([0, 100], "slot1_1", "alice", 100)
    bob = evictions(range(1, 100 * bobs_runs, 100), "slot1_2", "bob", 200)
    return {
        "head/ShadowLog": log(alice["shadow"] + bob["shadow"]),
        "head/SchedLog": log(alice["schedd"]),
        "head/SchedLog2": log(bob["schedd"]),
        "ep1/StartLog": log(alice["startd"] + bob["startd"]),
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def why(capsys, *args):
    code = main(["why", "5.0", "--json", *map(str, args)])
    return code, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("part", ["", "head", "ep1"])
@pytest.mark.parametrize(("bobs_runs", "counts"), [(2, []), (3, [3])])
def test_two_jobs_evictions_are_not_added_up(tmp_path, part, bobs_runs, counts):
    _, findings = check_logs(write(tmp_path, site(bobs_runs)) / part)
    assert [each["count"] for each in findings if each["kind"] == "eviction-loop"] == counts


def test_a_live_finding_names_its_schedd_also_when_the_shadows_lines_come_first():
    rules, files = Runner(Tuning(), live=True), site(3)
    stream = LogStream(HEAD, None, rules.logs.interest)
    place = {"file": "1", "end": 0, "mark": 0, "modified": START, "next_line": None}
    kinds = {"ShadowLog": {"kind": "SHADOW"}, "SchedLog": {"kind": "SCHEDD"}}
    kinds["SchedLog2"] = {"kind": "SCHEDD", "schedd": SECOND}
    stream.take(HEAD, {"zone": [(0, 0)], "logs": [{**place, "name": name, **kinds[name]} for name in kinds]})
    for name in kinds:
        chunk = {**place, "name": name, "offset": 0, "line": 1, "text": files[f"head/{name}"]}
        rules.logs.feed(stream.take(HEAD, {"chunks": [chunk]}))
    rules.logs.feed(stream.take(HEAD, {"ready": True, "quiet": list(kinds)}))
    daemons = Daemon("SCHEDD", None, 1, schedd=HEAD), Daemon("SCHEDD2", None, 2, schedd=SECOND)
    state = State(now=START + 300, machines={HEAD: Machine(HEAD, HEAD, daemons=daemons)})
    (loop,) = rules.judge(state).findings
    assert (loop.job, loop.count) == (JobKey(SECOND, "5.0"), 3)
    assert loop.id == f"eviction-loop:ep1.example.org:5.0:{SECOND}"
    assert {each.source for each in loop.evidence} == {"ShadowLog"}
    assert f"`condortop why --name {SECOND} 5.0`" in with_schedd_named(loop, state).remedy


def test_why_tells_one_jobs_story_or_none(tmp_path, capsys):
    logs = write(tmp_path, site(3))
    code, story = why(capsys, "--logs", logs)
    assert code == 3 and "head/SchedLog, head/SchedLog2" in story["summary"]
    for name, runs, own, other in [("SchedLog", 2, "slot1_1", "slot1_2"), ("SchedLog2", 3, "slot1_2", "slot1_1")]:
        code, story = why(capsys, "--logs", logs, "--name", name)
        assert (code, [each["outcome"] for each in story["attempts"]]) == (0, ["evicted"] * runs)
        told = [each["text"] for each in story["timeline"]]
        assert told.count("State change: PREEMPT is TRUE") == runs
        assert own in " ".join(told) and other not in " ".join(told)


@pytest.mark.parametrize(("second_socket", "loops"), [("schedd2", 0), ("schedd_31_aaaa", 1)])
@pytest.mark.parametrize("second_log", ["a.log", "b.log"])
def test_event_logs_tell_schedds_apart_by_where_the_job_was_submitted(tmp_path, second_socket, second_log, loops):
    """A restart changes the numbers in a socket's name, and makes no other schedd."""
    entries = {"a.log": [], "b.log": []}
    for name, socket, begin in [("a.log", "schedd_30_7856", 0), (second_log, second_socket, 1000)]:
        entries[name].append((begin, 0, "5.0", f"Job submitted from host: <198.51.100.1:9618?sock={socket}>"))
        for at in (begin + 100, begin + 200):
            entries[name] += [executing(at, "5.0"), evicted(at + 20, "5.0")]
    _, findings = check_logs(write(tmp_path, {name: events(own) for name, own in entries.items() if own}))
    assert [each["kind"] for each in findings] == ["eviction-loop"] * loops
