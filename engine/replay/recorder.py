"""Stores all that the engine hears, and when it judged, so that a replay comes to the same findings."""

import atexit
import sys
from typing import Any

from ...model.finding import BlindSpot
from ...model.text import printable
from ...sources.recording.frames import Heard, Mark, RecordedReply
from ...sources.recording.writer import RecordingWriter
from ...sources.redaction import redact_value
from ...sources.source import Message
from ..engine import Engine


class Recorder:
    def __init__(self, engine: Engine, path: str) -> None:
        config = engine.config
        self._engine = engine
        self._writer = RecordingWriter(
            path, interval=config.interval, startd_interval=config.startd_interval, screen=not engine.batch
        )
        self._present: set[str] = set()
        self._complained = False

    def on_message(self, key: str, message: Message) -> None:
        self._writer.add(Heard(self._engine.clock(), key, message))

    def on_reply(self, key: str, name: str, args: Message, result: Any) -> None:
        self._writer.add(RecordedReply(key, name, redact_value(args), result))

    def end_frame(self) -> None:
        state = self._engine.state
        active = {finding.id: finding for finding in state.findings if finding.active}
        for name, finding in active.items():
            if name not in self._present:
                self._writer.add(Mark(name, finding.kind, finding.severity.value, finding.subject))
        self._present = set(active)
        self._writer.end_frame(state.now)
        if self._writer.failure and not self._complained:
            self._complained = True
            self._engine.report_blind_spot(BlindSpot(None, "the recording", self._why(), "The watch goes on."))

    def close(self) -> None:
        self._writer.close()
        if self._writer.failure:
            # At exit the screen has given the terminal back.
            atexit.register(lambda: print(f"condortop: {printable(self._why())}", file=sys.stderr))

    def _why(self) -> str:
        return f"recording to {self._writer.path} stopped: {self._writer.failure}; it opens up to its last whole frame"
