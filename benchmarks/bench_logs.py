"""Large logs, and one that grows fast."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cost import timed
from figure import Figure, percentile
from make_logs import make_logs, repeat_start_log
from screen import Screen, announced

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

LAST_LINE = b"12/25/26 23:59:59 The-very-last-line\n"
FLOOD_SECONDS, FLOOD_RATE = 30, 20_000
FLOODER = f"""
import time
began = time.time()
with open("/var/log/condor/StartLog", "a") as log:
    for tick in range({FLOOD_SECONDS * 20}):
        time.sleep(max(0, began + tick / 20 - time.time()))
        stamp = time.strftime("%m/%d/%y %H:%M:%S")
        lines = [f"{{stamp}} slot1_{{n % 8 + 1}}: Changing activity: Idle -> Busy ({{tick}}.{{n}})"
                 for n in range({FLOOD_RATE // 20})]
        lines[tick % len(lines)] = f"{{stamp}} needle {{tick}}"
        log.write("\\n".join(lines) + "\\n")
        log.flush()
"""
NEEDLE_RULE = '[[rule]]\nkind = "needle"\npattern = "needle \\\\d+"\ntext = "a needle"\n'


def tail() -> Iterator[Figure]:
    def seconds(log: Path) -> float:
        with Screen(announced(CONDORTOP, "--logs", log)) as screen:
            return screen.printed(b"The-very-last-line") - screen.started

    with tempfile.TemporaryDirectory() as folder:
        made = max(make_logs(Path(folder, "made"), 20), key=lambda file: (file.name == "StartLog", file.stat().st_size))
        text, small, large = made.read_bytes(), Path(folder, "a", "StartLog"), Path(folder, "b", "StartLog")
        for log, blocks in (
            (small, [text[text.index(b"\n", len(text) - 10_000) + 1 :]]),
            (large, [text] * (10**9 // len(text) + 1)),
        ):
            log.parent.mkdir()
            with log.open("wb") as file:
                file.writelines([*blocks, LAST_LINE])
        os.sync()
        ours, base = map(statistics.median, zip(*((seconds(large), seconds(small)) for _ in range(7)), strict=True))
    yield Figure("The tail of a 1 GB log", ours, "s", 1.2, "of a 10 kB log", base)


def check_logs() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        files = make_logs(Path(folder, "large"), 200)
        make_logs(Path(folder, "small"), 20)
        os.sync()
        lnav = ["lnav", "-n", "-q", *files]
        runs = [
            (
                *timed([CONDORTOP, "check", "--logs", Path(folder, "large")], codes=[2]),
                timed([CONDORTOP, "check", "--logs", Path(folder, "small")], codes=[2])[0],
                timed(lnav, env={**os.environ, "HOME": folder})[0],
            )
            for _ in range(3)
        ]
    ours, memory, small, peer = map(statistics.median, zip(*runs, strict=True))
    yield Figure("check --logs on 200 MB", ours, "s", 1, "lnav -n", peer)
    yield Figure("check --logs on 200 MB: peak memory", memory, "MB", 150)
    yield Figure("check --logs on ten times the input", ours, "s", 11, "on 20 MB", small)


def recurring_jobs() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        log = repeat_start_log(Path(folder, "logs"), 200)
        os.sync()
        runs = [
            (
                timed([CONDORTOP, "check", "--logs", log], codes=[1])[0],
                timed(["lnav", "-n", "-q", log], env={**os.environ, "HOME": folder})[0],
            )
            for _ in range(3)
        ]
    ours, peer = map(statistics.median, zip(*runs, strict=True))
    yield Figure("check --logs on a StartLog repeated to 200 MB", ours, "s", 1.5, "lnav -n", peer)


def flood() -> Iterator[Figure]:
    with Pool("bench") as pool:
        pool.configure("exec1", "MAX_DEFAULT_LOG = 1 Gb")
        pool.submit("exec sleep 86400", node="exec1", count=4)
        pool.sh("exec1", "cat >/tmp/rule.toml", stdin=NEEDLE_RULE)
        with Screen(
            pool.argv("exec1", *announced(CONDORTOP, "--config", "/tmp/rule.toml", "--record", "/tmp/flood"))
        ) as screen:
            screen.printed(b"slot1_4")
            screen.press("m1")  # the log pane stays on all logs while the cursor moves
            flooder = subprocess.Popen(pool.argv("exec1", sys.executable, "-c", FLOODER))
            moves = screen.cursor_moves(lambda: flooder.poll() is None)
            wait_until(lambda: flooder.poll() == 0)
            time.sleep(3)
        _, report = pool.check("exec1", "--config", "/tmp/rule.toml", "--replay", "/tmp/flood")
    counted = sum(finding["count"] for finding in report["findings"] if finding["kind"] == "needle")
    yield Figure("20,000 log lines a second: key to frame, 95th percentile", percentile(moves, 0.95), "ms", 50)
    yield Figure(
        f"The same: of {FLOOD_SECONDS * 20} lines that a rule counts, missed",
        abs(FLOOD_SECONDS * 20 - counted),
        "lines",
        0,
    )
