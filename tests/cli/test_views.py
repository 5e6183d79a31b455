"""`condortop jobs`, `machines` and `users`, on the demo's recording of a real pool."""

import json

import pytest

from support.recordings import SAMPLE, condortop


def lines(*args):
    done = condortop(*args, "--demo")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def records(command, *args):
    return json.loads("\n".join(lines(command, "--json", *args)))[command]


def test_jobs_are_printed_by_batch_with_whole_reasons():
    heading, *rows = lines("jobs")
    assert "WHERE, OR WHY NOT" in heading
    assert any("scan" in row and "0/90" in row and "over the weekly allowance" in row for row in rows)
    assert any("DAG failed: align (exit 3); 1 of 3 nodes done" in row for row in rows)
    assert not set("━─╍▸") & set("".join(rows))


def test_json_has_each_job_that_passes_the_filter_with_its_reason_and_columns():
    jobs = records("jobs", "user:alice", "reason:allowance")
    assert [job["id"] for job in jobs] == [f"10.{proc}" for proc in range(90)]
    first = jobs[0]
    assert (first["status"], first["reason"]["cause"], first["ended"]) == ("held", "held", None)
    assert "condor_release 10.0" in first["reason"]["remedy"]
    assert first["columns"]["where"] == "over the weekly allowance"


def test_columns_and_order_can_be_chosen():
    rows = lines("jobs", "--column", "job", "--column", "idle", "--sort", "idle")
    assert [row.split() for row in rows[:3]] == [["BATCH,", "JOB", "IDLE"], ["sweep", "24"], ["assemble", "5"]]


def test_machines_are_one_line_each_and_a_filter_unfolds_the_slots_that_match():
    assert [name for row in lines("machines") for name in row.split() if name.startswith(("exec", "slot"))] == [
        "exec1",
        "exec2",
    ]
    (machine,) = records("machines", "exec", "user:alice")
    assert (machine["name"], machine["cpus"]) == ("exec1.example.org", 8)
    assert {slot["owner"] for slot in machine["slots"]} == {"alice"}


def test_users_figures_are_numbers():
    assert [user["held"] for user in records("users") if user["users"] == ["alice"]] == [90]


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (["jobs", "--demo", "--sort", "idel"], "idle"),
        (["users", "--demo", "--column", "Cpus"], 'there is no column "Cpus"'),
        (["jobs", "--demo", "ProcId > 1"], "need a live pool"),
        (["machines", "--replay", SAMPLE], "holds no pool"),
        (["jobs", "--logs", __file__], "log files do not list"),
    ],
)
def test_what_cannot_be_answered_is_exit_3_and_still_json(args, why):
    done = condortop(*args, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed[args[0]]) == (3, [])
    assert why in done.stderr and why in printed["blind_spots"][0]["why"]
