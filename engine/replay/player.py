"""Feeds a recording to the engine: at once for a command that prints, or at the pace and place that a user chooses."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ...model.finding import BlindSpot, Finding, Severity
from ...model.machine import LinkState
from ...model.moment import Moment
from ...model.problem import Problem
from ...model.state import Progress, State
from ...sources.recording.answers import Answers
from ...sources.recording.frames import Frame
from ...sources.recording.reader import Bookmark, RecordingReader
from ...sources.remote.protocol import Call
from ...sources.source import OnProgress, SourceSink
from ..engine import Engine
from ..faults import describe_fault
from .checkpoints import Checkpoint, Checkpoints
from .history import StateHistory

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
_SLICE = 0.02  # seconds of work between turns for the keys
_TICK = 0.1
_REPORT = 0.5  # seconds between reports of progress
QUICK_REWIND = 0.5  # seconds of CPU; if checkpoints are further apart, a short way back is shown from the history
_MOST_KEPT = 10_000  # moments, and findings that have cleared


class Player:
    def __init__(self, engine: Engine, reader: RecordingReader) -> None:
        self.start = self.end = 0.0
        self.position = 0.0  # where the user wants to be
        self.now = 0.0  # the engine's clock, which follows it
        self.moments: list[Moment] = []
        self.paused = False
        self.speed: float = 1
        self.seeking = False
        self.show_past: Callable[[State | None], None] = lambda _: None
        self._engine = engine
        self._history = StateHistory(engine.config)
        self._past: State | None = None  # on screen in place of the engine's state
        self._checkpoints = Checkpoints(engine)
        self._cost = 0.0  # the CPU seconds that it took to play from the last checkpoint
        self._bookmark = Bookmark()
        self.reader = reader
        self._answers = Answers()
        self._frames: Iterator[Frame] = iter(())
        self._next: Frame | None = None
        self._played = 0.0  # the latest time of any frame played; a recorded clock may have been set back
        self._user_acted = asyncio.Event()
        self._seen: dict[str, Finding] = {}
        self._turn_at = 0.0

    @property
    def at_end(self) -> bool:
        return self.position >= self.end

    def seek(self, position: float) -> None:
        self.position = min(max(position, self.start), self.end)
        self.seeking = True
        self._user_acted.set()

    def toggle_pause(self) -> None:
        """Pauses or resumes. At the end of the recording, plays it again from the start."""
        self.paused = not (self.paused or self.at_end)
        if self.at_end:
            self.seek(self.start)
        self._user_acted.set()

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]

    async def call(self, key: str, call: Call[Any, Any], args: Any, on_progress: OnProgress | None = None) -> object:
        return self._answers.find(self._past.now if self._past else self.now, key, call, args)

    async def run(self, sink: SourceSink) -> None:
        engine, reader, report_at = self._engine, self.reader, time.monotonic() + _REPORT
        for frame in reader.frames(heard=engine.batch):
            self._index(frame)
            if engine.batch:
                self._play(frame)
                self._remember_findings()
            await self._give_way()
            if time.monotonic() >= report_at:
                report_at = time.monotonic() + _REPORT
                engine.report_progress(Progress("Reading the recording", reader.position, reader.size))
                if not engine.batch:
                    engine.step()
        if not self.end:
            why = f"{reader.path} holds no whole frame"
            if reader.damage:
                why += f": {reader.damage}"
            raise Problem(why)
        if engine.batch:
            self._note_gaps()
            engine.subscribe(self._add_cleared)
        else:
            # In a task of its own, since no state counts as settled while a source is still being read.
            playing = asyncio.ensure_future(self._follow_the_user())
            engine.on_close(partial(_stop, playing))

    def _index(self, frame: Frame) -> None:
        self.start, self.end = self.start or frame.time, max(self.end, frame.time)
        for reply in frame.replies:
            self._answers.add(frame.time, reply)
        for mark in frame.marks[: _MOST_KEPT - len(self.moments)]:
            with contextlib.suppress(ValueError):
                self.moments.append(Moment(self.end, mark.id, mark.kind, Severity(mark.severity), mark.subject))

    def _play(self, frame: Frame) -> None:
        for self.now, key, message in frame.heard:
            self._engine.receive(key, message)
        self.now, self._played = frame.time, max(self._played, frame.time)
        self._engine.step()

    async def _give_way(self) -> None:
        if time.monotonic() >= self._turn_at:
            await asyncio.sleep(0)
            self._turn_at = time.monotonic() + _SLICE

    def _note_gaps(self) -> None:
        engine = self._engine
        if damage := self.reader.damage:
            engine.report_blind_spot(BlindSpot(None, "the end of the recording", damage, "What came before is shown."))
        machines = engine.state.machines.values()
        if not machines or any(not each.time and each.link.state is not LinkState.DOWN for each in machines):
            why = "the recording ends before every machine had reported"
            engine.report_blind_spot(BlindSpot(None, "the machines", why, blocking=True))

    def _remember_findings(self) -> None:
        if self.reader.header.get("screen") and len(self._seen) < _MOST_KEPT:
            self._seen.update((finding.id, finding) for finding in self._engine.state.findings)

    def _add_cleared(self) -> None:
        """Adds the findings that came and went, which a recorded screen showed. A recorded check has none to add."""
        state = self._engine.state
        held = {finding.id for finding in state.findings}
        cleared = (replace(finding, active=False) for name, finding in self._seen.items() if name not in held)
        self._engine.state = replace(state, findings=(*state.findings, *cleared))

    def _go_on_from(self, checkpoint: Checkpoint | None) -> None:
        """Without a checkpoint, it begins at the start."""
        if checkpoint and (bookmark := self._checkpoints.restore(checkpoint)):
            self._bookmark, self._played, self.now = bookmark, checkpoint.time, self._engine.state.now
        else:
            self._engine.reset()
            self._bookmark, self._played = Bookmark(), 0.0
        self._frames, self._cost = self.reader.frames(bookmark=self._bookmark), 0.0
        self._history = StateHistory(self._engine.config)
        self._next = next(self._frames, None)

    async def _follow_the_user(self) -> None:
        opening = self.reader.header.get("opens_at")
        if isinstance(opening, float) and self.start < opening < self.end:
            self.start = opening
        self.seek(self.start)
        try:
            self._go_on_from(None)
            while True:
                self._user_acted.clear()
                began = time.monotonic()
                await self._catch_up()
                if self.seeking:
                    self.seeking, began = False, time.monotonic()
                resting = self.paused or self.at_end
                if resting:
                    await self._user_acted.wait()
                else:
                    await asyncio.sleep(_TICK)
                if not (resting or self.paused or self.seeking):
                    # A speed that cannot be kept up slows the replay; it does not pile up work.
                    self.position = min(self.end, self.position + min(time.monotonic() - began, 0.5) * self.speed)
        except Exception as error:
            spot = describe_fault(None, "the rest of the recording", error)
            if isinstance(error, Problem):
                spot = replace(spot, why=error.why, cure="")
            self._engine.report_blind_spot(spot)
            self._engine.step()

    async def _catch_up(self) -> None:
        """Plays up to `position`.

        Going back means playing again from a checkpoint, since the rules remember all before.
        """
        engine, shown, moved = self._engine, self._engine.state, False
        while True:
            is_behind = self.position < self._played
            if is_behind and self._history and self._history.start <= self.position:
                self._hold(self._history.at(self.position))
                return
            checkpoint = self._checkpoints.latest(self.position)
            can_skip = self.seeking and checkpoint is not None and checkpoint.time > self._played
            if is_behind or can_skip:
                self._go_on_from(checkpoint)
                moved = True
            if self._next is None or self._next.time > self.position:
                break
            self._advance(self._next)
            moved = True
            if self.seeking and time.monotonic() >= self._turn_at:
                # The screen keeps its state, and so its cursors, until the place is reached.
                progress = Progress("Seeking", self._played - self.start, self.position - self.start)
                reached, engine.state = engine.state, replace(shown, progress=progress)
                await self._give_way()
                engine.state = reached
            else:
                await self._give_way()
        if moved and self._next is None:
            self._note_gaps()
        if moved and (self.seeking or self._next is None):
            engine.step()
        self._hold(None)

    def _advance(self, frame: Frame) -> None:
        began = time.process_time()
        self._play(frame)
        is_near = self.position - frame.time < self._engine.config.history_minutes * 60
        if is_near and self._checkpoints.spacing > QUICK_REWIND:
            self._history.keep(self._engine.state)
        elif self._history:
            self._history = StateHistory(self._engine.config)  # the old one would have a gap
        self._cost += time.process_time() - began
        self._keep_checkpoint()
        self._next = next(self._frames, None)

    def _keep_checkpoint(self) -> None:
        latest = self._checkpoints.latest(self._played)
        if latest and latest.time == self._played:
            self._cost = 0.0
        elif self._cost > self._checkpoints.spacing:
            self._checkpoints.save(self._played, self._bookmark)
            self._cost = 0.0

    def _hold(self, past: State | None) -> None:
        if past is not self._past:
            self._past = past
            self.show_past(past)


def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
