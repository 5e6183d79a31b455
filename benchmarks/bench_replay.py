"""Going back in a long recording."""

import asyncio
import gc
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from figure import Figure
from make_logs import ROUND, _templates

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay.attach import attach_replay
from condortop.engine.replay.player import Player
from condortop.sources.parsing.kinds import kind_of_name
from condortop.sources.recording.frames import Frame, Heard
from condortop.sources.recording.writer import RecordingWriter
from support.machines import captured_messages

SAMPLE_SECONDS = 2
SAMPLES_A_ROUND = int(ROUND.total_seconds()) // SAMPLE_SECONDS
STEPS = 20


def step_back() -> Iterator[Figure]:
    gc.set_threshold(50_000, 20, 100)  # as the command does
    with tempfile.TemporaryDirectory() as folder:
        long, short = (
            asyncio.run(_seconds_a_step(record(Path(folder, f"{rounds}.ctr"), rounds))) for rounds in (96, 2)
        )
    yield Figure("A step back in an 8-hour recording, CPU", long, "s", 2, "In one of 10 minutes", short)


async def _seconds_a_step(path: Path) -> float:
    """The mean of steps from the end towards the start, each a twentieth of the recording."""
    engine = Engine(Config())
    player = attach_replay(engine, str(path))
    player.paused = True
    async with engine:
        while not player.position or player.seeking:
            await asyncio.sleep(0.01)
        await _seek(player, player.end)
        step = (player.end - player.start) / STEPS
        seconds = [await _seek(player, player.end - number * step) for number in range(1, STEPS)]
        assert 0 <= player.position - engine.state.now < SAMPLE_SECONDS, "it did not get there"
        assert engine.state.findings and not [each for each in engine.state.blind_spots if each.blocking]
    return statistics.mean(seconds)


async def _seek(player: Player, position: float) -> float:
    began, deadline = time.process_time(), time.monotonic() + 600
    player.seek(position)
    while player.seeking:
        assert time.monotonic() < deadline, "the seek never ended"
        await asyncio.sleep(0.005)
    return time.process_time() - began


def record(path: Path, rounds: int) -> Path:
    """One node: a real sample of its processes every two seconds, and real logs with new times, jobs and pids."""
    templates = {name: each for name, each in _templates("healthy").items() if name.startswith("exec1/")}
    stamp = templates["exec1/StartLog"].fill(0, rounds)[:17]
    now = datetime.strptime(stamp, "%m/%d/%y %H:%M:%S").replace(tzinfo=timezone.utc).timestamp()
    logs = {name: _GrowingLog(name.rpartition("/")[2]) for name in templates}
    opening = [each for each in captured_messages("zombie-starter") if each.get("fact") != "logs"]
    table = next(each for each in opening if each.get("fact") == "processes")["data"]
    listing = {"zone": [[0, 0]], "logs": [each.entry() for each in logs.values()], "ready": True}
    chance, writer = random.Random(1), RecordingWriter(str(path), interval=SAMPLE_SECONDS, screen=True)

    def write(*messages: dict[str, Any]) -> None:
        writer.write(Frame(now, tuple(Heard(now, "node", {**each, "time": now}) for each in messages)))

    write(*opening, _fact("logs", listing))
    for turn in range(rounds):
        lines = {name: each.fill(turn, rounds).splitlines(keepends=True) for name, each in templates.items()}
        for sample in range(SAMPLES_A_ROUND):
            now += SAMPLE_SECONDS
            chunks = [logs[name].grow(_share(each, sample), now) for name, each in lines.items()]
            rows = {key: {**row, "cpu": round(chance.random() * 20, 1)} for key, row in table["set"].items()}
            write(
                _fact("processes", {**table, "set": rows}),
                _fact("logs", {"chunks": [each for each in chunks if each["text"]]}),
            )
        time.sleep(0.15)  # lets the writer's thread keep up
    writer.close()
    assert not writer.failure, writer.failure
    return path


def _fact(name: str, data: object) -> dict[str, Any]:
    return {"type": "fact", "fact": name, "data": data}


def _share(lines: list[str], sample: int) -> str:
    return "".join(lines[len(lines) * sample // SAMPLES_A_ROUND : len(lines) * (sample + 1) // SAMPLES_A_ROUND])


class _GrowingLog:
    def __init__(self, name: str) -> None:
        self._place: dict[str, Any] = {"name": name, "file": name, "end": 0, "mark": 0, "modified": 0, "next_line": 1}

    def entry(self) -> dict[str, Any]:
        kind = kind_of_name(self._place["name"])
        return {**self._place, "kind": kind.value if kind else "other"}

    def grow(self, text: str, now: float) -> dict[str, Any]:
        offset, line = self._place["end"], self._place["next_line"]
        self._place.update(end=offset + len(text.encode()), next_line=line + text.count("\n"), modified=now)
        return {**self._place, "offset": offset, "line": line, "text": text}
