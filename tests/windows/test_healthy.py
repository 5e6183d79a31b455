"""A healthy node, and what only looks like a fault. Each is watched for longer than the fault takes to be found."""

import pytest

from support.waiting import wait_until

LONG_ENOUGH = "15"


def assert_healthy(outcome):
    code, report = outcome
    assert (code, report["findings"]) == (0, [])
    assert [spot["what"] for spot in report["blind_spots"]] == ["sandboxes, open files, and what processes wait for"]


def test_a_healthy_node_is_ok_from_both_sides(node):
    with node.serving():
        for outcome in node.from_both_sides(lambda check: check()):
            assert_healthy(outcome)


@pytest.mark.parametrize("node", ["unusual"], indirect=True)
def test_other_folders_batch_files_as_jobs_a_busy_daemon_and_a_console_host(node):
    node.tune("hung-hook", seconds=5)
    node.script("order", "SCHEDD", "work")
    node.script("order", "STARTD", "console")
    assert_healthy(node.check("--for", LONG_ENOUGH))


def test_a_starter_that_sends_the_output_of_a_crashed_job(node):
    """It has logged the job's end, with an exception's negative code. While it sends, it need not answer."""
    node.script("order", "STARTER", "linger")
    (node.sandbox / "crash").touch()
    wait_until(lambda: "signal=-1073741819" in node.log("StarterLog.slot1_1"), "the job's end")
    node.script("order", "STARTER", "hang")
    _, report = node.check("--for", LONG_ENOUGH)
    assert "stuck-starter" not in [each["kind"] for each in report["findings"]]


def test_a_starter_that_answers_although_its_log_misses_the_jobs_end(node):
    node.script("order", "STARTER", "overlook")
    (node.sandbox / "finish").touch()
    wait_until(lambda: not node.pids("job"), "the job's end")
    assert_healthy(node.check("--for", LONG_ENOUGH))
