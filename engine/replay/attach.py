"""Joins an engine to a recording, to play it or to make it."""

from dataclasses import replace
from pathlib import Path

from ...model.state import Mode
from ...model.tuning import Tuning
from ...sources.recording import frames
from ...sources.recording.reader import RecordingReader
from ..engine import Engine
from ..knowledge import Knowledge
from .player import Player
from .recorder import Recorder

DEMO = Path(frames.__file__).with_name("demo.ctr")


def attach_replay(engine: Engine, path: str) -> Player:
    """Has the engine play a recording. Call it before anything else uses the engine."""
    reader = RecordingReader(path)
    # Whether a source is overdue depends on how often it was asked then.
    given = {name: reader.header.get(name) for name in ("interval", "startd_interval")}
    intervals = {name: value for name, value in given.items() if isinstance(value, int | float) and 0 < value < 1e6}
    engine.config = replace(engine.config, **intervals)
    engine.knowledge = Knowledge(engine.config, True, engine.ask, replays=True)
    player = Player(engine, reader)
    engine.mode, engine.self_paced, engine.clock = Mode.REPLAY, False, lambda: player.now
    engine.add_source(player)
    return player


def attach_demo(engine: Engine) -> Player:
    engine.config = replace(engine.config, tuning=Tuning())  # a site's silences would spoil the story
    return attach_replay(engine, str(DEMO))


def attach_recorder(engine: Engine, path: str) -> None:
    recorder = Recorder(engine, path)
    engine.taps.append(recorder)
    engine.subscribe(recorder.end_frame)
    engine.on_close(recorder.close)
