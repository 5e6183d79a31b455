"""`since 24h` on a history of 500,000 jobs."""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from cost import cpu_and_memory
from figure import Figure

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

JOBS = 500_000
DAYS = (7, 1)  # over which they ended
RUNS = 1  # each takes many seconds, and CPU time varies little
_MAKER = Path(__file__).with_name("make_history.py")


def since() -> Iterator[Figure]:
    with Pool("bench") as pool:
        pool.configure("head", "ENABLE_HISTORY_ROTATION = false")
        history = pool.sh("head", "condor_config_val HISTORY")
        pool.submit("true", "batch_name = seed")
        wait_until(lambda: pool.sh("head", "condor_history -af ClusterId"), "a job in the history")
        pool.sh("head", f"cp {history} /root/seed")
        for days in DAYS:
            pool.sh("head", f"{sys.executable} {_MAKER} /root/seed {JOBS} {days} >{history}")
            yield from _measure(pool, f"since 24h, on {JOBS:,} jobs of {days * 24} h", JOBS / days)


def _measure(pool: Pool, work: str, expected: float) -> Iterator[Figure]:
    ours = pool.argv("head", CONDORTOP, "since", "24h")
    peer = pool.argv("head", "condor_history", "-completedsince", int(time.time()) - 86400)
    jobs = json.loads(pool.condortop("head", "since", "24h", "--json").stdout)["jobs"]
    assert abs(jobs["completed"] + jobs["failed"] - expected) < expected / 100, jobs
    runs = [(*cpu_and_memory(ours), cpu_and_memory(peer)[0]) for _ in range(RUNS)]
    seconds, _, theirs = map(statistics.median, zip(*runs, strict=True))
    yield Figure(f"{work}: CPU", seconds, "s", 1, "condor_history -completedsince", theirs)
    yield Figure(f"{work}: peak memory", max(run[1] for run in runs), "MB", 300)
