"""The findings that come from the collector and the schedd, each from a real fault, and silence without one."""

import json
import subprocess
import sys

import pytest

from support.acting import job_attribute
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import CHECK_PAUSE, wait_until

HEAD, EXEC1, EXEC2 = (f"{name}.example.org" for name in ("head", "exec1", "exec2"))
KINDS = {"stale-slot", "missing-node", "phantom-job", "stalled-job", "overloaded-daemon", "collector-unreachable"}

# `check` prints only its last state, and a false alarm that passes is one too.
WATCH = """
import asyncio, json, sys
from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.opening import build_engine

async def watch():
    findings, rounds = set(), set()
    async with build_engine(parse(["check", *sys.argv[1:]]), Config()) as engine:
        def note(state):
            findings.update((each.kind, each.severity.value, each.summary) for each in state.findings)
            rounds.add(state.pool and state.pool.time)
        await engine.until(note, 45)
    print(json.dumps({"findings": sorted(findings), "rounds": len(rounds - {None, 0})}))

asyncio.run(watch())
"""


def finds(pool, node, kind, *args, timeout=120):
    """Checks until that kind is found above info, and returns the exit code, the finding and the report."""
    last = None

    def found():
        nonlocal last
        code, last = pool.check(node, *args)
        return next(((code, f, last) for f in last["findings"] if f["kind"] == kind and f["severity"] != "info"), None)

    return wait_until(found, lambda: f"{kind} in {last}", timeout, CHECK_PAUSE)


def ours(pool, node, *args):
    return [each for each in pool.check(node, *args)[1]["findings"] if each["kind"] in KINDS]


def plug(pool, *how):
    """exec1's cable, at the switch."""
    subprocess.run(["ip", "-n", f"{pool.name}-switch", "link", "set", "to-exec1", *how], check=True)


def tune(pool, node, text):
    pool.sh(node, "mkdir -p ~/.config/condortop; cat >~/.config/condortop/config.toml", stdin=text)


def test_a_phantom_jobs_remedy_has_it_running_again(pool):
    job = pool.fault("phantom-job")
    (shadow,) = pool.pids("head", "condor_shadow")
    code, phantom, _ = finds(pool, "head", "phantom-job")
    assert (code, phantom["job"], phantom["pid"]) == (2, job, shadow)
    assert f"condortop kill {shadow}" in phantom["remedy"]
    assert finds(pool, "exec1", "phantom-job")[1]["job"] == job

    with Terminal(pool.argv("head", CONDORTOP)) as terminal:
        terminal.shows("phantom-job")
        terminal.press("r")
        terminal.shows("Cancel", f"pid {shadow}")
        terminal.press("y")
        wait_until(lambda: pool.pids("exec1", "condor_starter"), terminal.screen, 60)
    wait_until(lambda: not ours(pool, "head"), lambda: ours(pool, "head"), pause=CHECK_PAUSE)


def test_a_blocked_job_and_an_overloaded_startd(pool):
    tune(pool, "exec1", "[thresholds.stalled-job]\nblocked = 5\n")
    # The daemon's average still holds its idle start, and would take minutes to pass the default.
    tune(pool, "head", "[thresholds.overloaded-daemon]\nuptime = 5\nduty_cycle = 0.6\n")
    # A query must cost the startd far more than it costs the tool, or on a busy machine the startd waits for the tools.
    costly = " || ".join(['regexp("^(a|aa)+$", strcat("aaaaaaaaaaaaaaaaaaaaaaaaa", Name))'] * 10)
    pool.sh("exec2", "cat >/tmp/costly", stdin=costly)
    query = 'condor_status -direct "$(head -1 /var/log/condor/.startd_address)" -constraint "$(cat /tmp/costly)"'
    # Linux shares the CPU out by session. The startd has its own, so each tool gets one too.
    pool.sh("exec2", "cat >/tmp/ask", stdin=f"until [ -e /tmp/stop ]; do {query}; done")
    pool.sh("exec2", "for tool in 1 2 3; do setsid -f sh /tmp/ask >/dev/null 2>&1; done")
    # A process that has called vfork waits in state D until its child execs, and this child first opens a FIFO.
    spawn = "import os; os.posix_spawn('/bin/true', ['true'], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, 'f', 0, 0)])"
    job = pool.submit(f'mkfifo f; exec python3 -c "{spawn}"', node="exec1")

    code, overloaded, _ = finds(pool, "head", "overloaded-daemon")
    assert (code, overloaded["host"], overloaded["subject"]) == (1, EXEC2, "STARTD")
    pool.sh("exec2", "touch /tmp/stop")
    code, stalled, _ = finds(pool, "exec1", "stalled-job")
    assert (code, stalled["job"], stalled["subject"]) == (1, job, "slot1_1")
    assert pool.sh("exec1", f"ps -o state= -p {stalled['pid']}") == "D"


@pytest.mark.parametrize("interval", [5, 300])
def test_a_busy_healthy_pool_raises_nothing(pool, interval):
    """At 300 the head keeps its 5, and so must find out from the nodes."""
    for node in ("exec1", "exec2"):
        pool.configure(node, f"UPDATE_INTERVAL = {interval}")
    pool.fault("healthy" if interval == 300 else "slow-upload")
    pool.submit("sleep 1", node="exec1", count=300)
    runs = [("head",), ("exec1",), ("head", "--all-hosts")]
    watchers = [
        subprocess.Popen(pool.argv(node, sys.executable, "-c", WATCH, *args), stdout=subprocess.PIPE, text=True)
        for node, *args in runs
    ]
    for run, watcher in zip(runs, watchers, strict=True):
        seen = json.loads(watcher.communicate(timeout=200)[0])
        assert seen["rounds"] >= (3 if run[0] == "head" else 0)
        assert [each for each in seen["findings"] if each[0] in KINDS and each[1] != "info"] == [], run
    assert pool.check("head")[0] == 0


class TestFaultsThatCanBeUndone:
    def test_a_node_that_cannot_advertise_is_missing(self, pool):
        pool.configure("head", f'COLLECTOR_REQUIREMENTS = MyType =!= "Machine" || Machine =!= "{EXEC1}"')
        pool.configure("exec1", "MASTER_UPDATE_INTERVAL = 5")
        invalidation = f'MyType = "Query"\nTargetType = "Machine"\nName = "slot1@{EXEC1}"\n'
        invalidation += f'Requirements = TARGET.Machine == "{EXEC1}"\n'

        def withdrawn():
            pool.sh("head", "condor_advertise INVALIDATE_STARTD_ADS", stdin=invalidation)
            return EXEC1 not in pool.sh("head", "condor_status -af Machine")

        wait_until(withdrawn)
        code, missing, _ = finds(pool, "exec1", "missing-node")
        assert (code, missing["subject"]) == (1, EXEC1)
        _, report = pool.watch_until("head", "missing-node", "warning")
        missing = [(each["subject"], each["severity"]) for each in report["findings"] if each["kind"] == "missing-node"]
        assert missing == [(EXEC1, "warning")]

    def test_the_screen_stays_live_and_names_a_stopped_collector_or_schedd(self, pool):
        pool.fault("healthy")
        with Terminal(pool.argv("head", CONDORTOP)) as terminal:
            terminal.shows("Pool", "exec1", "exec2", "alice")
            for daemon in ("collector", "schedd"):
                (pid, *_) = pool.pids("head", f"condor_{daemon}")
                pool.sh("head", f"kill -STOP {pid}")
                terminal.shows(f"hung-daemon {daemon.upper()}")
                for key, title in (
                    ("6", "1 Jobs  6 running"),
                    ("7", "1 Users"),
                    ("h", "1 Slots"),
                    ("5", "1 Pool  2 machines"),
                ):
                    terminal.press(key)
                    terminal.shows(title)
                code, hung, report = finds(pool, "head", "hung-daemon")
                assert (code, hung["subject"], hung["pid"]) == (2, daemon.upper(), pid)
                assert all(each["kind"] not in ("stale-slot", "phantom-job") for each in report["findings"])
                if daemon == "collector":
                    terminal.shows("collector-unreachable", "the collector does not answer")
                pool.sh("head", f"kill -CONT {pid}")
                wait_until(lambda: "CRITICAL" not in terminal.screen(), terminal.screen)

    def test_a_partitioned_node_goes_stale_and_an_open_screen_recovers(self, pool):
        job = pool.submit("exec sleep 86400", node="exec1")
        wait_until(lambda: "Busy" in pool.sh("head", "condor_status -af Activity"))
        slot = job_attribute(pool, job, "RemoteHost").partition("@")[0]
        with Terminal(pool.argv("head", CONDORTOP)) as terminal:
            terminal.shows("exec1", "Claimed/Busy")
            plug(pool, "nomaster")
            code, stale, _ = finds(pool, "head", "stale-slot")
            assert (code, stale["host"]) == (1, EXEC1)
            assert slot in stale["summary"]
            assert "Busy" in pool.sh("head", f"condor_status {slot}@{EXEC1} -af Activity")

            code, report = pool.check("head", "--host", "exec1", "--host", "exec2")
            assert code != 0
            assert {spot["host"].partition(".")[0] for spot in report["blind_spots"]} == {"exec1"}

            code, cut_off, _ = finds(pool, "exec1", "collector-unreachable")
            assert (code, cut_off["host"]) == (2, EXEC1)
            terminal.shows("stale-slot")
            plug(pool, "master", "bridge0")
            wait_until(lambda: "stale-slot" not in terminal.screen(), terminal.screen, 150)

    def test_a_collector_that_is_down_and_calls_that_are_wrong(self, pool, request):
        code, report = pool.check("head", "--constraint", "Cpus ==")
        assert (code, "constraint" in report["blind_spots"][0]["why"]) == (3, True)
        code, report = pool.check("head", "--pool", "nowhere.example.org")
        assert (code, "unknown host" in report["blind_spots"][0]["why"]) == (3, True)
        code, report = pool.check("head", "--all-hosts", "--constraint", "Cpus > 1000")
        assert (code, "no slot matches" in report["blind_spots"][0]["why"]) == (3, True)
        text = pool.condortop("exec2", "check", "--pool", "head", "--constraint", f'Machine == "{EXEC1}"').stdout
        assert "ads of 1 machine" in text

        request.addfinalizer(lambda: pool.sh("head", "condor_on -daemon collector"))
        pool.sh("head", "condor_off -fast -daemon collector")
        for node in ("head", "exec1"):
            code, unreachable, _ = finds(pool, node, "collector-unreachable")
            assert (code, unreachable["host"]) == (2, f"{node}.example.org")
