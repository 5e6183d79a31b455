"""One machine: the time to the first screen, and the cost of leaving it open."""

import statistics
import sys
import time
from collections.abc import Iterator

from cost import cpu_percent, megabytes
from figure import Figure
from screen import Screen, announced

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

BARE_APP = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self): yield Static("first" + "paint")
Bare().run()
"""
SETTLE_SECONDS, STEADY_SECONDS = 15, 60


def start() -> Iterator[Figure]:
    def seconds(command: list[object], *texts: bytes) -> float:
        with Screen(pool.argv("exec1", *announced(*command))) as screen:
            return screen.printed(*texts) - screen.started

    with Pool("bench") as pool:
        pool.fault("healthy")
        pairs = [
            (
                seconds([CONDORTOP], b"slot1_1", b"Claimed", b"starter"),
                seconds([sys.executable, "-c", BARE_APP], b"firstpaint"),
            )
            for _ in range(9)
        ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield Figure("Start to slots and processes", ours, "s", 1.6, "bare Textual app", theirs)


def busy() -> Iterator[Figure]:
    with Pool("bench") as pool:
        # In each job, ten processes wake every second and start another; the rest sleep.
        job = (
            "for i in $(seq 10); do while :; do sleep 1; done & done; for i in $(seq 229); do sleep 86400 & done; wait"
        )
        pool.submit(job, "request_memory = 900", node="exec1", count=8)
        wait_until(lambda: int(pool.run("exec1", "pgrep", "-cu", "alice").stdout) >= 1990)
        with (
            Screen(pool.argv("exec1", *announced(CONDORTOP))) as ours,
            Screen(pool.argv("exec1", *announced("htop", "-d", "20"))) as htop,
        ):
            ours.printed(b"slot1_8")
            time.sleep(SETTLE_SECONDS)
            cpu, htop_cpu = cpu_percent([ours.pid, htop.pid], STEADY_SECONDS)
            memory = megabytes(ours.pid)
    yield Figure("CPU with 2,000 processes", cpu, "%", 0.5, "htop -d 20", htop_cpu)
    yield Figure("Memory with 2,000 processes", memory, "MB", 100)


def quiet() -> Iterator[Figure]:
    with Pool("bench") as pool:
        pool.submit("exec sleep 86400", node="exec1", count=4)
        with Screen(pool.argv("exec1", *announced(CONDORTOP))) as screen:
            screen.printed(b"slot1_4")
            time.sleep(SETTLE_SECONDS)
            [cpu] = cpu_percent([screen.pid], STEADY_SECONDS)
    yield Figure("CPU on a quiet node", cpu, "%", 2)
