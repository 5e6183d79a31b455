"""Whether memory and open files level off."""

import contextlib
import gc
import statistics
import time
from collections.abc import Iterator
from datetime import timezone
from typing import Any

import psutil
from cost import megabytes, open_files
from figure import Figure
from make_logs import ROUND, _templates
from screen import Screen, announced

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.history import StateHistory
from condortop.sources.parsing.parser import LogParser
from support.machines import captured_messages
from support.pool import CONDORTOP, Pool

CHURN_MINUTES = 30
ROUNDS_A_DAY = int(86400 / ROUND.total_seconds())


def churn() -> Iterator[Figure]:
    """The last third against the middle one: in the first, the screen's ten minutes of history fill up."""
    with Pool("bench") as pool, contextlib.ExitStack() as stack:
        screens = {
            node: stack.enter_context(Screen(pool.argv(node, *announced(CONDORTOP)))) for node in ("exec1", "head")
        }
        samples: dict[str, list[tuple[float, float]]] = {node: [] for node in screens}
        for _ in range(CHURN_MINUTES * 6):
            if int(pool.sh("head", "condor_q -allusers -af ClusterId | wc -l")) < 40:
                pool.submit("sleep 5", count=40)
            time.sleep(10)
            for node, screen in screens.items():
                screen.keeping = False
                samples[node].append((megabytes(screen.pid), open_files(screen.pid)))
        jobs = pool.sh("head", "grep -c '^005 ' /home/alice/job.log")
    for node, taken in samples.items():
        middle, last = (taken[len(taken) * part // 3 : len(taken) * (part + 1) // 3] for part in (1, 2))
        for at, (what, unit) in enumerate((("memory", "MB"), ("open files", "files"))):
            now, before = (statistics.median(sample[at] for sample in third) for third in (last, middle))
            yield Figure(
                f"{CHURN_MINUTES} minutes, {jobs} jobs: {what} on {node}", now, unit, 1.05, "ten minutes before", before
            )


def week() -> Iterator[Figure]:
    """A real five minutes of logs and a real sample of processes, again and again with new times, jobs and pids."""
    engine, history, turns = Engine(Config()), StateHistory(Config()), 7 * ROUNDS_A_DAY
    logs = {"healthy": _templates("healthy"), "faults": _templates("faults")}
    interest = engine.knowledge.runner.logs.interest
    parsers = {
        name: LogParser(name.rpartition("/")[2], name.partition("/")[0], zone=timezone.utc, interest=interest)
        for templates in logs.values()
        for name in templates
    }
    messages = captured_messages("zombie-starter")
    table = next(message for message in messages if message.get("fact") == "processes")
    engine.clock = lambda: engine.knowledge.newest
    for message in messages:
        engine.receive("node", message)
    daily: list[float] = []
    for turn in range(turns):
        for name, template in logs["faults" if turn % 12 == 0 else "healthy"].items():
            engine.read(parsers[name].feed(template.fill(turn, turns).encode()))
        known = engine.knowledge.machine("node")
        gone = [f"{each.pid}:{each.birth}" for each in known.processes.values()] if known else []
        for late in (0, 10):
            data = {
                **table["data"],
                "set": {} if late else _reborn(table["data"]["set"], turn),
                "gone": [] if late else gone,
            }
            engine.receive("node", {**table, "time": engine.clock() + late, "data": data})
            engine.step()
            history.keep(engine.state)
        if (turn + 1) % ROUNDS_A_DAY == 0:
            gc.collect()
            daily.append(psutil.Process().memory_info().rss / 1e6)
    assert {"zombie-starter", "daemon-crash"} <= {finding.kind for finding in engine.state.findings}
    yield Figure("A simulated week: memory on day 7", daily[-1], "MB", 1.05, "on day 5", daily[4])


def _reborn(rows: dict[str, Any], turn: int) -> dict[str, Any]:
    return {f"{key.partition(':')[0]}:{turn}": row for key, row in rows.items()}
