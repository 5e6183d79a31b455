"""Users, shells, debug logging, a token request, a failed DAG and spooled output, on a real head at 80x24."""

import re

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

DAG = """
mkdir 'my flow'; cd 'my flow'
printf 'executable = /bin/test\\narguments = -e /home/alice/mended\\nuniverse = local\\nqueue\\n' >node.sub
echo 'JOB A node.sub' >flow.dag
_CONDOR_DAGMAN_USER_LOG_SCAN_INTERVAL=1 condor_submit_dag -maxjobs 3 -batch-name myflow flow.dag
"""
SPOOLED = "executable = /bin/echo\noutput = out\nshould_transfer_files = yes\nrequest_memory = 64\nqueue\n"


@pytest.fixture(scope="module")
def head(new_pool, version):
    with new_pool(version=version) as pool:
        pool.submit("exec sleep 86400", "batch_name = sleeper")
        pool.sh("head", "condor_submit -spool -batch-name spooled", "alice", SPOOLED)
        pool.sh("head", DAG, "alice")
        statuses = "condor_q -allusers -af JobStatus"
        wait_until(lambda: sorted(pool.sh("head", statuses).split()) == ["2", "4"], "the DAG to fail", 180)
        with Terminal(pool.argv("head", CONDORTOP), 80, 24) as terminal:
            terminal.shows("exec1")
            yield pool, terminal


def select(terminal, view, word):
    terminal.press(view, "/", "C-u")
    terminal.type(word)
    terminal.press("Enter", "g")
    wait_until(lambda: terminal.screen().count(word) > 1 and " shown" in terminal.screen(), terminal.screen)


def choose(terminal, key, entry):
    terminal.press(key)
    terminal.shows("type to filter")
    terminal.type(entry)
    terminal.press("Enter")


def run(terminal, *plan):
    terminal.shows("Run (y)", *plan)
    terminal.press("y")
    terminal.shows("Done  ")


def close(terminal):
    terminal.press("q")
    terminal.shows("q Quit")


def test_a_ceiling_is_set_and_submissions_are_stopped_and_allowed(head):
    pool, terminal = head
    select(terminal, "7", "alice")
    choose(terminal, "K", "ceiling")
    terminal.shows("is none")
    terminal.press("9", "Enter")
    run(terminal, "-setceiling alice@example.org -1")
    assert "9" in pool.sh("head", "condor_userprio -allusers -af Ceiling").split()
    close(terminal)
    choose(terminal, "K", "stop")
    run(terminal, "alice@example.org may submit")
    assert pool.sh("head", "condor_qusers -af Enabled").split()[0] in ("0", "false")
    terminal.press("r")
    run(terminal, "Allow submissions by alice")
    close(terminal)
    terminal.shows("ceiling 9")


def test_a_shell_opens_in_the_job_and_the_screen_comes_back(head):
    pool, terminal = head
    wait_until(lambda: pool.run("head", "condor_ssh_to_job", "1.0", "true").returncode == 0, "its starter", 120)
    select(terminal, "6", "sleeper")
    choose(terminal, "!", "in job")
    terminal.shows("alice@exec")
    terminal.type("echo in $_CONDOR_SLOT as $(id -un); exit\n")
    terminal.shows("q Quit", "sleeper")
    wait_until(lambda: "It ended with status 0" in pool.sh("head", "cat /var/lib/condortop/audit.log"), "its entry")


def test_spooled_output_is_pointed_out(head):
    pool, terminal = head
    select(terminal, "6", "spooled")
    terminal.shows("output waits in SPOOL")
    assert "`condor_transfer_data 2.0`" in " ".join(pool.condortop("head", "why", "2.0").stdout.split())


def test_a_failed_dag_goes_on_as_its_owner_with_its_options(head):
    pool, terminal = head
    pool.sh("head", "touch mended", "alice")
    select(terminal, "6", "myflow")
    choose(terminal, "K", "rescue file")
    run(terminal, "as alice", "flow.dag.rescue001")
    close(terminal)
    last = "condor_history -limit 1 -constraint 'JobUniverse == 7' -af Owner ExitCode DAGMan_MaxJobs"
    wait_until(lambda: pool.sh("head", last) == "alice 0 3", lambda: pool.sh("head", last), 120)


def test_a_token_request_is_approved_and_the_token_is_seen_nowhere(head):
    pool, terminal = head
    ask = "condor_token_request -identity node@example.org -authz ADVERTISE_STARTD -lifetime 3600"
    pool.sh("exec1", f"nohup {ask} >/tmp/token 2>&1 &")
    wait_until(lambda: "RequestId" in pool.sh("head", "condor_token_request_list"), "the request")
    choose(terminal, "L", "node@")
    run(terminal, "node@example.org, for 1h", "join as an execute node", "192.0.2.11")
    wait_until(lambda: "eyJ" in pool.sh("exec1", "cat /tmp/token"), "the token")
    assert "eyJ" not in terminal.screen() + pool.sh("head", "cat /var/lib/condortop/audit.log")
    close(terminal)


def test_debug_logging_is_noted_while_it_is_on(head):
    pool, terminal = head
    running_with = "condor_config_val -schedd SCHEDD_DEBUG"
    before = pool.sh("head", running_with)
    select(terminal, "2", "master")
    choose(terminal, "K", "debug schedd")
    run(terminal, "D_FULLDEBUG")
    close(terminal)
    assert re.search(r"Debug logging is on for the schedd on head \(root", terminal.shows("Debug logging is on"))
    assert pool.sh("head", running_with) == f"{before} D_FULLDEBUG D_COMMAND"
    choose(terminal, "K", "debug off")
    run(terminal, "Delete /etc/condor")
    close(terminal)
    wait_until(lambda: "Debug logging is on" not in terminal.screen(), terminal.screen)
    assert pool.sh("head", running_with) == before
