"""100,000 slots in a real collector."""

import statistics
import time
from collections.abc import Iterator

from cost import PeakMemory, timed
from figure import Figure, percentile
from screen import Screen, announced

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

SLOTS = 100_000
MAP_MACHINES = 5000
ALL_LOADED = f"{SLOTS + 2:,} slots".encode()
MAP_KEYS = ("j", "\x1b[C", "\x1b[C", "k", "\x1b[D", "X", "j", "\x1b[D", "k", "c")  # the escapes are right and left
ONE_SLOT = 'MyType = "Query"\nTargetType = "Machine"\nRequirements = Name == "slot1_7@node00003.example.org"\n'


def crowd() -> Iterator[Figure]:
    with Pool("bench") as pool:
        pool.sh("head", "condor_off -daemon negotiator")  # it would fetch every slot every two seconds
        pool.script("crowd", str(SLOTS))
        wait_until(lambda: int(pool.sh("head", "condor_status -af Name | wc -l")) == SLOTS + 2)
        runs = [(timed(pool.argv("head", "condor_status"))[0], *_load(pool)) for _ in range(5)]
        peer, usable, loaded, _ = map(statistics.median, zip(*runs, strict=True))
        yield Figure("100,000 slots: a usable view", usable, "s", 0.35, "condor_status", peer)
        yield Figure("100,000 slots: all loaded", loaded, "s", 1.5, "condor_status", peer)
        yield Figure("100,000 slots: peak memory", max(run[3] for run in runs), "MB", 300)
        yield from _keys(pool)


def machine_map() -> Iterator[Figure]:
    """Moves, marks and changes of colour, while the pool is refreshed. Neighbouring machines differ in their use."""
    with Pool("bench") as pool:
        pool.sh("head", "condor_off -daemon negotiator")
        pool.script("crowd", str(SLOTS), str(SLOTS // MAP_MACHINES), "60")
        wait_until(lambda: int(pool.sh("head", "condor_status -af Name | wc -l")) == SLOTS + 2)
        with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
            screen.printed(ALL_LOADED)
            screen.press("#z")
            screen.printed(b"STRANDED")
            time.sleep(2)

            def cells() -> list[str]:
                return [line[:150] for line in screen.terminal.display[6:40]]

            screen.press("jjj")
            time.sleep(1)
            times: list[float] = []
            until = time.monotonic() + 35
            while time.monotonic() < until:
                times += [screen.response(key, cells) for key in MAP_KEYS]
        yield Figure(
            f"A map of {MAP_MACHINES:,} machines: key to frame, 95th percentile", percentile(times, 0.95), "ms", 50
        )


def _load(pool: Pool) -> tuple[float, float, float]:
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        peak = PeakMemory(screen.pid)
        usable, loaded = screen.printed(b"node00010"), screen.printed(ALL_LOADED)
        return usable - screen.started, loaded - screen.started, peak.stop()


def _keys(pool: Pool) -> Iterator[Figure]:
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        screen.printed(b"node00010")
        until = time.monotonic() + 35  # the load, and then some refreshes
        moves = screen.cursor_moves(lambda: time.monotonic() < until)
        yield Figure("100,000 slots: key to frame, 95th percentile", percentile(moves, 0.95), "ms", 50)

        def rows() -> list[str]:
            return [line[:24] for line in screen.terminal.display[6:20]]

        screen.response("*", rows)  # every slot is a row now
        screen.response("t", rows)
        sorts = [screen.response(key, lambda: screen.terminal.display[5][:99]) for key in ">>>I>>I"]
        yield Figure("100,000 slots: the slowest sort", max(sorts), "ms", 300)
        screen.press("/node0123")
        time.sleep(2)
        filtered = screen.response("4", lambda: any("51 shown" in line for line in screen.terminal.display[24:30]))
        yield Figure("100,000 slots: a key in the filter", filtered, "ms", 300)

    pool.sh("head", "cat >/tmp/gone", stdin=ONE_SLOT)
    with Screen(pool.argv("head", *announced(CONDORTOP))) as screen:
        screen.printed(ALL_LOADED)
        pool.sh("head", "condor_advertise INVALIDATE_STARTD_ADS /tmp/gone")
        gone = time.monotonic()
        noticed = screen.printed(f"{SLOTS + 1:,} slots".encode(), timeout=400)
        yield Figure("100,000 slots: one that vanishes is noticed after", noticed - gone, "s", 300)
