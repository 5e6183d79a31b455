"""Data slots, a slot that cannot be made, and two collectors, on HTCondor 25."""

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import CHECK_PAUSE, wait_until

HEAD, EXEC1, EXEC2 = (f"{name}.example.org" for name in ("head", "exec1", "exec2"))
ALL_WELL = (0, {"schema": 1, "findings": [], "blind_spots": []})


@pytest.fixture(scope="module")
def pool(new_pool):
    with new_pool(version="25") as shared:
        yield shared


def found(pool, node, kind):
    def look():
        return [each for each in pool.check(node)[1]["findings"] if each["kind"] == kind]

    return wait_until(look, kind, timeout=180, pause=CHECK_PAUSE)


def test_common_files_raise_nothing(pool):
    pool.site("common-files")
    for node, *args in (("exec1",), ("head", "--all-hosts")):
        assert pool.check(node, *args) == ALL_WELL
    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        terminal.shows("data1_", "Shared files", "1.1")
    pool.sh("head", "condor_rm -all")


def test_a_node_sees_the_slot_that_it_could_not_make(pool):
    pool.configure("exec2", "SLOT_TYPE_1 = cpus=6", "NUM_SLOTS_TYPE_1 = 2")
    pool.sh("exec2", "condor_restart -fast -daemon startd")
    [finding] = found(pool, "exec2", "broken-slot")
    assert "Could not create required number" in finding["summary"]


def test_of_two_collectors_one_is_shown_and_the_other_is_named(pool):
    both = f"COLLECTOR_HOST = {HEAD}, {EXEC2}"
    pool.configure("exec2", both, "DAEMON_LIST = $(DAEMON_LIST) COLLECTOR", "SHARED_PORT_DEFAULT_ID = collector")
    pool.configure("head", both)
    wait_until(lambda: pool.run("head", "condor_status", "-pool", EXEC2, "-af", "Machine").stdout.split() == [EXEC2])

    def disagreement():
        return [spot["why"] for spot in pool.check("head")[1]["blind_spots"] if EXEC2 in spot["what"]]

    [why] = wait_until(disagreement, timeout=180, pause=CHECK_PAUSE)  # once exec1's startd is a minute old
    assert f"lacks 1 machine that {HEAD}, which is shown, lists, such as {EXEC1}" in why

    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        terminal.shows("2 machines")
        pool.sh("head", "condor_off -daemon collector")
        screen = terminal.shows("1 machine,", f"collector-unreachable {HEAD}", "not listed", timeout=120)
        assert "shut down" not in screen
