"""A real fault, recorded and replayed."""

import gzip
import subprocess

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


@pytest.fixture(scope="module")
def spinning(new_pool):
    with new_pool() as pool:
        yield pool, int(pool.fault("spinning-starter"))


@pytest.mark.parametrize(("node", "options"), [("exec1", []), ("head", ["--all-hosts"])])
def test_a_recording_replays_to_the_findings_that_were_seen_live(spinning, node, options):
    pool, starter = spinning
    code, live = pool.check(node, "--record", "/tmp/a.ctr", *options)
    assert (code, [each["pid"] for each in live["findings"] if each["kind"] == "stuck-starter"]) == (2, [starter])
    replayed_code, replayed = pool.check(node, "--replay", "/tmp/a.ctr")
    assert (replayed_code, replayed["findings"]) == (code, live["findings"])

    text = gzip.decompress(subprocess.check_output(pool.argv(node, "cat", "/tmp/a.ctr"))).decode()
    claims = pool.sh("exec1", "cat /var/log/condor/.startd_claim_id*").split()
    assert claims and not any(claim[-16:] in text for claim in claims)


def test_a_full_disk_ends_the_recording_and_not_the_check(spinning):
    pool, _ = spinning
    pool.sh("exec1", "mkdir /mnt/small; mount -t tmpfs -o size=4k tmpfs /mnt/small")
    done = pool.condortop("exec1", "check", "--for", "12", "--record", "/mnt/small/a.ctr")
    assert done.returncode == 2
    assert "No space left on device" in done.stdout and "No space left on device" in done.stderr
    _, replayed = pool.check("exec1", "--replay", "/mnt/small/a.ctr")
    assert any("cut off" in spot["why"] for spot in replayed["blind_spots"])


def test_the_live_screen_steps_back_to_a_process_that_has_gone_and_cannot_act_there(spinning):
    pool, starter = spinning
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        terminal.shows("stuck-starter")
        pool.sh("exec1", f"kill -KILL {starter}; ssh head condor_rm -all")
        wait_until(lambda: "stuck-starter" not in terminal.screen(), terminal.screen)
        # The kill has left notes of its own, which lie on the way back.
        wait_until(lambda: "stuck-starter" in terminal.screen() or terminal.type("{"), terminal.screen)
        terminal.shows("PAST", "stuck-starter", f"pid {starter}")
        terminal.type("r")
        terminal.shows("Dry run")
        terminal.press("Escape")
        wait_until(lambda: "Dry run" not in terminal.screen(), terminal.screen)
        terminal.shows("PAST")
        terminal.type("P")
        wait_until(lambda: not {"PAST", "stuck-starter"} & set(terminal.screen().split()), terminal.screen)
