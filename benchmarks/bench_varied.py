"""The CPU that `check --logs` and `why` take on logs whose names vary."""

import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from cost import cpu_and_memory
from figure import Figure
from make_varied_logs import Site

from support.pool import CONDORTOP

RUNS = 3


def varied() -> Iterator[Figure]:
    yield _against_lnav("dag", 100_000, "`check --logs`, CPU: a dagman.out of 100,000 nodes", 3)
    yield _against_lnav("named", 800_000, "800,000 lines of SchedLog and ShadowLog", 3)
    yield _against_lnav("errors", 500_000, "500,000 errors in 40 wordings", 10)
    with tempfile.TemporaryDirectory() as name:
        many, one, large = Path(name, "many"), Path(name, "one"), Path(name, "large")
        Site(many).small(5000)
        Site(one).events(5000)
        ours, peer = _in_turn(_check(many), _check(one))
        yield Figure("5,000 event logs of one job each", ours, "s", 2, "The same as one file", peer)
        Site(large).events(100_000)
        ours, peer = _in_turn([CONDORTOP, "why", "12.50000", "--logs", large], _check(large))
        yield Figure("`why` for one of 100,000 jobs in an event log: CPU", ours, "s", 0.2, "A whole `check`", peer)


def _check(folder: Path) -> list[object]:
    return [CONDORTOP, "check", "--logs", folder]


def _against_lnav(kind: str, size: int, work: str, target: float) -> Figure:
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "logs")
        getattr(Site(folder), kind)(size)
        ours, peer = _in_turn(_check(folder), ["env", f"HOME={home}", "lnav", "-n", "-q", *folder.iterdir()])
    return Figure(work, ours, "s", target, "`lnav -n`", peer)


def _in_turn(*commands: Sequence[object]) -> list[float]:
    os.sync()
    runs = [[cpu_and_memory(command, codes=(0, 1))[0] for command in commands] for _ in range(RUNS)]
    return [statistics.median(each) for each in zip(*runs, strict=True)]
