"""What the head learns with no SSH, on each version: from the starters, and from a view's own queries."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

HERE = Path(__file__).parent
EXEC1 = "exec1.example.org"
SECRETS = "MY_TOKEN = hunter2\nMY_STEP = -t $(MY_TOKEN)\nMY_ARGS = $(MY_STEP) -v\n"


@pytest.fixture(scope="module")
def shared(new_pool, version):
    with new_pool(version=version) as pool:
        yield pool


@pytest.fixture
def pool(shared):
    """With an empty queue."""
    shared.run("head", "condor_rm", "-all")
    wait_until(lambda: not shared.sh("head", "condor_status -constraint 'Activity =!= \"Idle\"' -af Name"))
    return shared


def report_of(pool, *args, node="head", user="root"):
    return json.loads(pool.condortop(node, "check", "--json", *args, user=user).stdout)


def alarms(report):
    return [(each["kind"], each["host"], each["subject"]) for each in report["findings"] if each["severity"] != "info"]


def running(pool):
    return len(pool.sh("head", "condor_status -constraint 'Activity == \"Busy\"' -af Name").split())


def findings_while(pool, action, samples):
    """All that an open screen on the head would have shown, until so many samples after the action."""
    argv = pool.argv("head", sys.executable, HERE / "every_finding.py")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline() == "watching\n"
            action()
        finally:
            printed = watcher.communicate(f"{samples}\n", timeout=180)[0]
    return json.loads(printed)


def test_it_says_how_much_it_has_looked_into(pool):
    pool.submit("exec sleep 86400", node="exec1", count=2)
    wait_until(lambda: running(pool) == 2 and len(pool.pids("exec1", "sleep")) == 3)  # one is the node's own
    whole = {"machines": 2, "looked_into": 2, "starters_answered": 2}
    wait_until(lambda: report_of(pool)["coverage"]["pool"] == whole)

    as_bob = report_of(pool, user="bob")["coverage"]
    assert (as_bob["complete"], as_bob["pool"]["starters_answered"]) == (False, 0)
    assert "ADMINISTRATOR" in " ".join(as_bob["cannot_show"])
    assert "DC_AUTHENTICATE" not in pool.sh("exec1", "cat /var/log/condor/MasterLog")

    pool.sh("head", "echo 'ask_starters = false' >/tmp/off.toml")
    off = report_of(pool, "--config", "/tmp/off.toml")["coverage"]
    assert (off["complete"], off["pool"]) == (False, {**whole, "looked_into": 0, "starters_answered": 0})


def test_hundreds_of_short_jobs_raise_nothing(pool):
    def run_them():
        pool.submit("sleep $(($1 % 8 == 0 ? 8 : 0))", "arguments = $(Process)", "log = short.log", count=200)
        wait_until(lambda: pool.sh("head", "grep -c '^005 ' /home/alice/short.log || true") == "200", timeout=400)

    assert findings_while(pool, run_them, samples=2) == []
    assert [report_of(pool, node=node)["findings"] for node in ("exec1", "exec2")] == [[], []]


def test_a_query_reaches_every_source(pool):
    pool.sh("exec1", "cat >/etc/condor/config.d/91-secret; condor_reconfig", stdin=SECRETS)
    ran = pool.submit("exit 0")  # leaves an epoch
    wait_until(lambda: pool.sh("head", f"condor_history {ran} -af JobStatus") == "4")
    pool.sh("head", "condor_rm " + pool.submit("exit 0", "hold = true"))
    job = pool.submit("exec sleep 86400")
    # The submitter's ad alone may still count an earlier test's job.
    running = f"condor_q {job} -af JobStatus; condor_status -submitters -af RunningJobs"
    wait_until(lambda: pool.sh("head", running).split() == ["2", "1"])
    answers = json.loads(pool.sh("head", f"{sys.executable} {HERE / 'every_query.py'}"))

    def column(query, name):
        return [row[name] for row in answers[query]["rows"]]

    assert (column("slots", "value"), answers["one slot"]["cut"], len(column("one slot", "name"))) == (
        [16, 16],
        True,
        1,
    )
    assert column("submitters", "name") == ["alice@example.org"]
    assert (column("queue", "id"), column("other job", "id")) == ([job], [])
    assert column("history", "status")[0] == 3
    for query in ("accounting", "priorities"):
        assert {"name": "alice@example.org", "value": 1000} in answers[query]["rows"]
    if pool.version == "25":  # 23 keeps no epochs unless it is told to
        assert "alice" in column("epochs", "owner")
    settings = {row["name"]: row for row in answers["config"]["rows"]}
    assert (settings["NUM_CPUS"]["value"], settings["MY_TOKEN"]["value"]) == ("8", "*******")
    assert settings["MY_ARGS"]["value"] == "-t ******* -v"
    assert settings["NUM_CPUS"]["where"].startswith("/etc/condor/config.d/20-role, line")
    assert "no valid ClassAd expression" in answers["nonsense"]["why"]
    assert answers["nobody"] == {"why": "-debug is no name"}
    assert answers["repeats"]
    assert answers["after its end"] <= 1


def test_a_stopped_starter_is_reported_without_being_asked_again_until_it_moves(pool):
    def waiting():
        """Connections that the starter has yet to accept."""
        return int(pool.sh("exec1", "ss -xlH | awk '/slot1_/ {count += $3} END {print count}'"))

    def is_reported():
        return any(kind == "stuck-starter" for kind, _, _ in alarms(report_of(pool)))

    wait_until(lambda: not pool.pids("exec1", "condor_starter"))
    pool.submit("exec sleep 86400", node="exec1")
    wait_until(lambda: len(pool.pids("exec1", "sleep")) == 2)  # one is the node's own
    wait_until(lambda: report_of(pool)["coverage"]["pool"]["starters_answered"] == 1)
    pool.sh("exec1", "pkill -STOP -x condor_starter")
    try:
        for _ in range(2):
            wait_until(is_reported)
        assert waiting() in (1, 2)
    finally:
        pool.sh("exec1", "pkill -CONT -x condor_starter")
    wait_until(lambda: report_of(pool)["coverage"]["pool"]["starters_answered"] == 1)


def test_a_spinning_starter_is_named_with_no_ssh_and_two_keys_end_it(pool):
    pool.sh("exec1", "pkill -x sshd")
    with Terminal(pool.argv("head", CONDORTOP), 120, 40) as terminal:
        terminal.shows("2 machines")
        starter = pool.fault("spinning-starter")
        assert alarms(report_of(pool)) == [("stuck-starter", EXEC1, "slot1_1")]
        assert "Nothing wrong" not in terminal.shows("stuck-starter slot1_1", "r Remedy")

        pool.sh("exec1", "/usr/sbin/sshd")
        terminal.press("r")
        terminal.shows(f"(pid {starter})", "Run (y)")
        terminal.press("y")
        wait_until(lambda: int(starter) not in pool.pids("exec1", "condor_starter"))
        assert pool.sh("exec1", "find /var/lib/condortop/rescue -name result.txt")


def test_a_slow_upload_raises_nothing_and_is_not_called_seen(pool):
    assert findings_while(pool, lambda: pool.fault("slow-upload"), samples=8) == []
    report = report_of(pool)
    assert alarms(report) == []
    assert "Inside 1 machine: a starter is transferring files" in report["coverage"]["cannot_show"]
    pool.sh("exec2", "tc qdisc del dev eth0 root")
