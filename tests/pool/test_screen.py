"""The real screen, in a terminal, on the real pool."""

import re

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


@pytest.fixture(scope="module")
def busy(new_pool):
    """One pool for all: the tests that break it come last."""
    with new_pool() as pool:
        pool.fault("healthy")
        yield pool


def screen_on(pool, node, *environment, user="root", size=(200, 60)):
    return Terminal(pool.argv(node, "env", "LANG=C.UTF-8", *environment, CONDORTOP, user=user), *size)


def shows_line(terminal, pattern):
    return wait_until(lambda: re.search(pattern, terminal.screen()), lambda: f"{pattern} on:\n{terminal.screen()}")


def running_jobs(pool):
    """(job, slot, host), as the schedd has them, once all six run."""

    def listed():
        rows = pool.sh("head", "condor_q -all -run -af:j RemoteHost").splitlines()
        return len(rows) == 6 and [tuple(re.split("[ @]", row)) for row in rows]

    return wait_until(listed)


def starters(pool):
    rows = pool.sh("exec1", "pgrep -ax condor_starter").splitlines()
    return {re.search(r"slot1_\d+", row)[0]: row.split()[0] for row in rows}


def ours(pool, node):
    return [row for row in pool.sh(node, "ps -eo comm=,args=").splitlines() if re.match("python|condortop", row)]


@pytest.mark.parametrize("user", ["root", "bob"])
def test_an_execute_node_shows_its_slots_jobs_pids_and_log(busy, user):
    here = [(job, slot) for job, slot, host in running_jobs(busy) if host.startswith("exec1")]
    pids = starters(busy)
    assert here
    with screen_on(busy, "exec1", user=user) as terminal:
        for job, slot in here:
            shows_line(terminal, rf"{slot} +Claimed/Busy .* {job} +alice")
            shows_line(terminal, rf"starter +{slot} +{job} +{pids[slot]} ")
        terminal.shows("HTCondor 23.9", "● startd", "Nothing wrong was found" if user == "root" else "unseen")
        terminal.press("Down")
        terminal.shows("Log: slot1_1", "Create_Process succeeded")


def test_a_head_node_opens_on_the_pool_and_shows_its_shadows(busy):
    with screen_on(busy, "head") as terminal:
        terminal.shows("1 Pool", "exec1", "exec2", "alice", "● schedd", "● collector", "Nothing wrong was found")
        terminal.press("2", "z")
        for job, _, _ in running_jobs(busy):
            shows_line(terminal, rf"shadow .* {job} +\d+ ")


def test_a_jobs_output_is_followed_live(busy):
    with screen_on(busy, "exec1", size=(80, 24)) as terminal:
        terminal.shows("Claimed/Busy")
        terminal.press("/", *"slot1_1", "Enter", "G", "Enter")
        terminal.shows("attributes, from the startd")
        terminal.press("5")
        terminal.shows("followed live")
        sandbox = f"/var/lib/condor/execute/dir_{starters(busy)['slot1_1']}"
        busy.sh("exec1", f"echo '[b]a late line' >>{sandbox}/_condor_stdout")
        terminal.shows("[b]a late line")


def test_a_plain_terminal_gets_neither_colour_nor_unicode(busy):
    with screen_on(busy, "exec1", "LC_ALL=C", "NO_COLOR=1", size=(80, 24)) as terminal:
        assert terminal.shows("Claimed/Busy", "* startd").isascii()
        codes = set(";".join(re.findall(r"\x1b\[([\d;]*)m", terminal.screen(colours=True))).split(";"))
        assert "7" in codes and codes <= {"", "0", "1", "2", "4", "7", "39", "49"}


@pytest.mark.parametrize("way", ["q", "C-c", "TERM"])
def test_quitting_restores_the_terminal_and_leaves_no_process(busy, way):
    wait_until(lambda: not ours(busy, "exec1"), "those of closed terminals to end")
    with screen_on(busy, "exec1") as terminal:
        terminal.shows("Claimed/Busy")
        assert len(ours(busy, "exec1")) >= 2
        if way == "TERM":
            busy.sh("exec1", f"kill {busy.pids('exec1', 'condortop')[0]}")
        else:
            terminal.press(way)
        assert terminal.shows("[exit 0]").split() == ["[exit", "0]"]
        assert ours(busy, "exec1") == []


def test_without_htcondor_the_screen_suggests_the_demo(busy):
    hide = f"mount -t tmpfs none /etc/condor; mount --bind /dev/null /usr/bin/condor_config_val; exec {CONDORTOP}"
    with Terminal(busy.argv("exec2", "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", hide)) as terminal:
        assert "✓" not in terminal.shows("HTCondor was not found", "condortop --demo")


def test_a_stuck_starter_appears_is_linked_and_clears(busy):
    with screen_on(busy, "exec1") as terminal:
        terminal.shows("Nothing wrong was found")
        pid = busy.fault("frozen-starter")
        slot = next(slot for slot, starter in starters(busy).items() if starter == pid)
        terminal.shows(f"stuck-starter {slot}", "1 critical", "ZOMBIE")
        shows_line(terminal, rf"!! .* starter +{slot} .* {pid} .* STOP")
        terminal.press("3")
        terminal.shows(f"Log: {slot}")
        terminal.press("Enter")
        terminal.shows(f"condor_starter {pid}", "EVIDENCE")
        terminal.press("Escape")
        busy.sh("exec1", f"kill -CONT {pid}")
        terminal.shows("Nothing wrong was found")


def test_with_a_hung_startd_the_rows_still_come_and_the_keys_still_work(busy):
    busy.fault("hung-startd")
    pids = starters(busy)
    with screen_on(busy, "exec1") as terminal:
        terminal.shows("hung-daemon STARTD", "startd silent")
        shows_line(terminal, r"slot1_1 +Claimed/Busy")
        terminal.press("/", *"slot1_1", "Enter", "G", "Enter", "3")  # leaves a query to the startd unanswered
        terminal.shows(f"{pids['slot1_1']}, child of", "Open files")
        terminal.press("q")
        terminal.shows("[exit 0]")
        assert ours(busy, "exec1") == []
        assert busy.pids("exec1", "condor_status") == []
