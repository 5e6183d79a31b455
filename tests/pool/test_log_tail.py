"""Real daemons' logs, followed over SSH and fetched without it."""

import json
import subprocess
import sys

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

# Runs on head. Notes each record of exec1's StartLog, until the last one that the test causes.
WATCH = """
import asyncio, json
from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.logs.store import Logs
from condortop.engine.opening import build_engine

async def main():
    engine = build_engine(parse(["exec1"]), Config())
    engine.knowledge.logs, texts = Logs(engine.ask), []
    engine.knowledge.read = lambda records: texts.extend(each.text for each in records if each.source == "StartLog")
    async with engine:
        await engine.until(lambda _: engine.logs.ready("exec1"))
        print("ready", flush=True)
        await engine.until(lambda _: any("the last line" in text for text in texts[-500:]))
    print(json.dumps(texts))

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def busy(new_pool):
    with new_pool() as pool:
        pool.fault("healthy")
        yield pool


def test_no_line_is_lost_while_the_startd_rotates_its_log_and_the_connection_drops(busy):
    busy.configure("exec1", "MAX_STARTD_LOG = 20000", "MAX_NUM_STARTD_LOG = 30", "STARTD_DEBUG = D_COMMAND D_FULLDEBUG")

    def files():
        return busy.sh("exec1", "cd /var/log/condor; ls StartLog.2* 2>/dev/null; echo StartLog").split()

    def rotate():
        """Rotated files are named by the second, so two within one would overwrite each other."""
        before = len(files())
        ask = 'condor_status -direct "$(head -1 /var/log/condor/.startd_address)" >/dev/null'
        wait_until(lambda: busy.sh("exec1", ask) or len(files()) > before, "a rotation")

    with subprocess.Popen(busy.argv("head", sys.executable, "-c", WATCH), stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert watch.stdout.readline() == "ready\n"
            rotate()
            probe = int(busy.sh("exec1", "pgrep -n -f '[p]ython3.* -I'"))
            busy.sh("exec1", f"kill -STOP {probe}")
            rotate()
            rotate()
            busy.sh("exec1", f"kill -KILL {probe}")
            busy.configure("exec1", "STARTD_DEBUG =")
            wait_until(lambda: "D_COMMAND" not in busy.sh("exec1", "condor_config_val -startd STARTD_DEBUG || true"))
            busy.sh("exec1", "date '+%m/%d/%y %H:%M:%S the last line' >>/var/log/condor/StartLog")
            texts = json.loads(watch.communicate(timeout=120)[0])
        finally:
            watch.terminate()
    written = busy.sh("exec1", f"cd /var/log/condor; cat {' '.join(files())} | grep -a '^../../.. ' | cut -c19-")
    lines = written.partition("the last line")[0].splitlines()
    assert len(lines) > 300
    texts = texts[: texts.index("the last line")]
    assert len(texts) == len(lines)
    # A record lacks its line's prefixes, and has secrets masked.
    assert [
        text for text, line in zip(texts, lines, strict=True) if text.partition("\n")[0].strip()[:12] not in line
    ] == []


def test_the_pane_shows_an_unconnected_machines_logs_by_fetchlog(busy):
    with Terminal(busy.argv("head", CONDORTOP)) as terminal:
        terminal.shows("exec2")
        terminal.press("1", "/")
        terminal.type("exec2")
        terminal.press("Enter", "g")
        terminal.shows("Fetch logs")
        terminal.press("F")
        terminal.shows("on exec2", "copy of")
        terminal.press("f")
        terminal.type("CONDOR_STARTD STARTING")
        terminal.press("Enter")
        terminal.shows("** condor_startd (CONDOR_STARTD) STARTING UP")


def test_a_log_that_the_user_cannot_read_is_a_blind_spot(busy):
    busy.sh("exec2", "chmod 600 /var/log/condor/StarterLog.testing")
    _, report = busy.check("exec2", user="bob")
    assert any(spot["what"] == "StarterLog.testing" and "denied" in spot["why"] for spot in report["blind_spots"])
