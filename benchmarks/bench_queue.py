"""100,000 jobs in 200 batches in a real schedd."""

import random
import statistics
import time
from collections.abc import Iterator

from cost import PeakMemory, cpu_percent, timed
from figure import Figure, percentile
from screen import Screen, announced

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

JOBS = SLOTS = 100_000
BATCHES = 200
CLUSTERS = 20_000
RUNS = 3
READING_SECONDS = 60  # from one reading of the queue to the next
WATCH_SECONDS = 180  # three readings of the queue
_REASONS = (b"no slot has", b"submitted on hold", b"is full")
_DAEMONS = {"schedd": "-schedd -direct head.example.org", "collector": "-collector"}


def queue() -> Iterator[Figure]:
    with Pool("bench") as pool:
        fill(pool)
        runs = [(timed(pool.argv("head", "condor_q", "-allusers"))[0], *load(pool)) for _ in range(RUNS)]
        peer, loaded, _ = map(statistics.median, zip(*runs, strict=True))
        yield Figure(f"{JOBS:,} jobs: the grouped queue with reasons", loaded, "s", 1.5, "condor_q -allusers", peer)
        yield Figure(f"{JOBS:,} jobs: peak memory", max(run[2] for run in runs), "MB", 300)
        yield Figure(f"{JOBS:,} jobs: key to frame, 95th percentile", percentile(key_times(pool), 0.95), "ms", 50)
        yield from duty_cycles(pool)


def fill(pool: Pool) -> None:
    """No two batches ask for the same. One in five is held, and one in five asks for more than any machine has."""
    pool.configure("head", "SCHEDD_INTERVAL = 300", "NEGOTIATOR_INTERVAL = 60", f"MAX_JOBS_PER_OWNER = {2 * JOBS}")
    for batch in range(BATCHES):
        memory = 20_000 + batch if batch % 5 == 1 else 100 + batch
        lines = [f"batch_name = batch{batch}", f"request_memory = {memory}", f"request_disk = {1024 + batch}"]
        lines += ["log =", "output = /dev/null", f"hold = {batch % 5 == 2}"]
        pool.submit("exec sleep 86400", *lines, count=JOBS // BATCHES)
    _wait_until_full(pool)


def _wait_until_full(pool: Pool) -> None:
    busy = "condor_status -constraint 'State == \"Claimed\"' -af Name | wc -l"
    wait_until(lambda: pool.sh("head", busy) == "16", "a full pool", 300)


def _open_queue(screen: Screen, reasons: tuple[bytes, ...] = _REASONS) -> float:
    """When the reasons came."""
    screen.printed(b"exec2")
    screen.press("v")
    return screen.printed(*reasons, timeout=300)


def load(pool: Pool) -> tuple[float, float]:
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        peak = PeakMemory(screen.pid)
        return _open_queue(screen) - screen.started, peak.stop()


def key_times(pool: Pool) -> list[float]:
    """While the queue is read again and regrouped, and with every job a row."""
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        _open_queue(screen)
        folded = _moves_during_refresh(screen)
        # A move before the rows have unfolded would scroll them, and later moves would not show.
        screen.response("*", lambda: "├─" in screen.terminal.display[7])
        return folded + _moves_during_refresh(screen)


def _moves_during_refresh(screen: Screen) -> list[float]:
    screen.press("\x12")  # Ctrl+R
    until = time.monotonic() + 15
    return screen.cursor_moves(lambda: time.monotonic() < until)


def duty_cycles(pool: Pool) -> Iterator[Figure]:
    pool.sh("head", "condor_off -daemon negotiator")  # its cycles would drown what is measured
    pool.script("crowd", str(SLOTS))
    alone = _duty_over(pool, WATCH_SECONDS)
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        screen.printed(b"node00010")
        screen.press("v")
        screen.printed(b"no slot has", timeout=300)
        watched = _duty_over(pool, WATCH_SECONDS)
    for daemon in _DAEMONS:
        work = f"{JOBS:,} jobs and slots: what an open screen adds to the {daemon}'s duty cycle"
        yield Figure(work, max(0.0, watched[daemon] - alone[daemon]), "", 0.05)


def _duty_over(pool: Pool, seconds: float) -> dict[str, float]:
    before, began = _busy_seconds(pool), time.monotonic()
    time.sleep(seconds)
    after = _busy_seconds(pool)
    assert all(after[daemon] != before[daemon] for daemon in _DAEMONS), f"stale statistics: {before}, {after}"
    return {daemon: (after[daemon] - before[daemon]) / (time.monotonic() - began) for daemon in _DAEMONS}


def _busy_seconds(pool: Pool) -> dict[str, float]:
    """By each daemon's own account, since it started. Its lifetime is in whole seconds, so this can be a second off."""
    busy = "'DaemonCoreDutyCycle * StatsLifetime'"
    return {daemon: float(pool.sh("head", f"condor_status {ad} -af {busy}")) for daemon, ad in _DAEMONS.items()}


def clusters() -> Iterator[Figure]:
    with Pool("bench") as pool:
        fill_with_clusters(pool)
        with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
            _open_queue(screen, _REASONS[:2])  # the jobs that wait for a full pool are below the first page
            screen.keeping = False
            time.sleep(10)
            [cpu] = cpu_percent([screen.pid], READING_SECONDS)
    yield Figure(f"CPU of the jobs view on {CLUSTERS:,} one-job clusters that all differ", cpu, "%", 3)


def fill_with_clusters(pool: Pool) -> None:
    """Each job has a name and requests of its own. One in five is held, and one in five can never match."""
    settings = ["SCHEDD_INTERVAL = 300", "NEGOTIATOR_INTERVAL = 300", "MAX_JOBS_PER_SUBMISSION = 1000000"]
    pool.configure("head", *settings, "CONDOR_FSYNC = false")
    chance = random.Random(1)
    lines = ["arguments = 86400", "transfer_executable = false"]
    for number in range(CLUSTERS):
        memory = chance.randrange(100, 1000) + 20_000 * (number % 5 == 1)
        program = ("/bin/sleep", "/usr/bin/sleep")[number % 2]  # another executable starts another cluster
        lines += [f"executable = {program}", f"batch_name = run_{chance.getrandbits(32):x}"]
        lines += [f"request_memory = {memory}", f"request_disk = {1024 + number}", f"hold = {number % 5 == 2}", "queue"]
    pool.sh("head", "condor_submit -terse >/dev/null", "alice", "\n".join(lines) + "\n")
    assert pool.sh("head", "condor_q -allusers -af ClusterId | sort -u | wc -l") == str(CLUSTERS)
    _wait_until_full(pool)
