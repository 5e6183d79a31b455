"""The test job: on a healthy pool, interrupted, and stopped by faults at several stages."""

import re
import signal
import subprocess

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

STAGES = ["submit", "match", "claim", "start", "input", "run", "output"]
LEFT = (
    "condor_q -allusers -constraint 'CondortopTrace =!= undefined' -af ClusterId; find /tmp -name 'condortop-trace-*'"
)


@pytest.fixture(scope="module")
def head(new_pool, version):
    with new_pool(version=version) as pool:
        yield pool


def trace(pool, *args, user="root"):
    done = pool.condortop("head", "trace", *args, user=user)
    assert pool.sh("head", LEFT) == ""
    return done


def stages_in(output):
    return re.findall(r"(?m)^   (\w+) +(?:<1|\d+)s  (STOPPED)?", output)


def passed(count):
    return [(stage, "") for stage in STAGES[:count]]


def test_nothing_is_sent_unasked_or_as_root(head):
    assert "As       nobody" in trace(head, "exec1", "--dry-run").stdout
    for args, user, why in [
        (["exec1"], "root", "Add --yes"),
        (["exec1", "--yes", "--read-only"], "root", "switched off"),
        (["exec1", "--yes", "--user", "root"], "root", "never sent as root"),
        (["exec1", "--yes", "--user", "alice"], "bob", "Only root"),
        (["exec9", "--yes"], "root", "lists no startd on exec9"),
    ]:
        done = trace(head, *args, user=user)
        assert (done.returncode, why in done.stderr) == (3, True), done.stderr
    assert head.sh("head", "condor_history -af ClusterId") == ""


def test_it_passes_every_stage_and_is_audited(head):
    done = trace(head, "exec2", "--yes")
    assert (done.returncode, stages_in(done.stdout)) == (0, passed(7)), done.stdout
    last = "condor_history -limit 1 -af Owner LastRemoteHost ExitCode"
    assert head.sh("head", last) == "nobody slot1_1@exec2.example.org 0"
    assert '"user": "nobody"' in head.sh("head", "cat /var/lib/condortop/audit.log")


def test_undraining_offers_it_on_the_screen(head):
    assert head.condortop("head", "drain", "exec1", "--yes").returncode == 0
    with Terminal(head.argv("head", CONDORTOP), 80, 24) as terminal:
        terminal.shows("exec1")
        terminal.press("R")
        terminal.shows("by condortop")
        terminal.press("K")
        terminal.shows("Cancel the drain of")
        terminal.type("cancel")
        terminal.press("Enter")
        terminal.shows("Run (y)")
        terminal.press("y")
        terminal.shows("Plan a test job (r)")
        terminal.press("r")
        terminal.shows("Send a test job to exec1", "nobody", "Run (y)")
        terminal.press("e")
        terminal.shows("Submit as")
        terminal.type("bob")
        terminal.press("Enter")
        terminal.shows("bob, as you asked", "Run (y)")
        terminal.press("y")
        terminal.shows("of bob is in the queue", "passed every stage on exec1")


def test_a_start_policy_stops_it_and_an_interruption_removes_it(head):
    head.configure("exec2", "START = KeybordIdle > 60")
    wait_until(lambda: "KeybordIdle" in head.sh("head", "condor_status -af:r Start"), "the new policy")
    done = trace(head, "exec2", "--yes", "--for", "3", user="alice")
    assert (done.returncode, stages_in(done.stdout)) == (2, [*passed(1), ("match", "STOPPED")]), done.stdout
    assert "KeybordIdle" in done.stdout.partition("Failed")[2]
    for number in (signal.SIGINT, signal.SIGKILL):
        argv = head.argv("head", CONDORTOP, "trace", "exec2", "--yes")
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as running:
            assert any("is in the queue" in line for line in running.stdout)
            (pid,) = head.pids("head", "condortop")
            head.sh("head", f"kill -{number:d} {pid}")
            output = running.stdout.read()
        assert ("Stopped" in output) == (number == signal.SIGINT)
        wait_until(lambda: head.sh("head", LEFT) == "", "the job's removal")
    wait_until(lambda: "lost connection" in head.sh("head", "cat /var/lib/condortop/audit.log"), "the audit log")


def test_a_read_only_execute_folder_stops_it_at_start(head):
    head.sh("exec1", "d=$(condor_config_val EXECUTE); mount --bind $d $d; mount -o remount,bind,ro $d")
    done = trace(head, "exec1", "--yes", "--for", "20")
    assert (done.returncode, stages_in(done.stdout)) == (2, [*passed(3), ("start", "STOPPED")]), done.stdout
    assert "Read-only file system" in done.stdout.partition("Failed")[2]
