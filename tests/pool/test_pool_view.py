"""The pool's views on the head, in a real terminal."""

from support.pool import CONDORTOP
from support.terminal import Terminal


def test_from_the_head_to_a_jobs_starter_and_through_a_crowd(pool):
    pool.fault("healthy")
    pool.submit("exit 0", "hold = true")
    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        terminal.shows("Pool  2 machines", "alice 6 CPUs, 1 held", "Claimed/Busy")
        terminal.press("Enter")
        terminal.shows("Slots on exec1", "Processes on exec1", "starter")
        terminal.press("6")
        terminal.shows("Jobs  6 running, 0 idle, 1 held", "submitted on hold")
        terminal.press("s")
        terminal.shows("Processes on head", "shadow")
        terminal.press("S")
        terminal.shows("Processes on exec1")

        pool.script("crowd", "2000")
        terminal.press("5")
        terminal.shows("Pool  42 machines", "pool 2,008 slots")
        for name, test, left in (
            ("slot1_7@node00003", 'Name == "slot1_7@node00003.example.org"', ("pool 2,007 slots",)),
            ("slot1@node00004", 'Machine == "node00004.example.org"', ("pool 1,957 slots", "Pool  41 machines")),
        ):
            query = f'MyType = "Query"\nTargetType = "Machine"\nRequirements = {test}\n'
            pool.sh("head", f"cat >/tmp/{name}; condor_advertise -tcp INVALIDATE_STARTD_ADS /tmp/{name}", stdin=query)
            terminal.press("F5")
            terminal.shows(*left)
    # The crowd's machines do not exist, and a plain `check` stays long enough to be sure of that.
    code, report = pool.check("head")
    worst = report["findings"][0]
    assert (code, worst["kind"], worst["subject"]) == (2, "stage-failure", "claim"), report["findings"]
