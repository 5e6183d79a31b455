"""What the engine needs of a source, and what a source may tell it."""

from collections.abc import Sequence
from typing import Any, Protocol

from ..model.finding import BlindSpot
from ..model.log import LogRecord
from ..model.machine import Machine
from ..model.state import Progress
from .remote.protocol import Call, Message, OnProgress

__all__ = ["Message", "OnProgress", "Source", "SourceSink"]


class SourceSink(Protocol):
    def receive(self, key: str, message: Message) -> None:
        """Takes a message from the machine that was opened as `key`."""

    def read(self, records: Sequence[LogRecord]) -> None:
        """Takes log records for the rules. They come in order within each file."""

    def show(self, machine: Machine) -> None:
        """Takes a machine that was rebuilt from logs, and has no probe."""

    def report_progress(self, progress: Progress | None) -> None: ...

    def report_blind_spot(self, blind_spot: BlindSpot) -> None: ...


class Source(Protocol):
    async def run(self, sink: SourceSink) -> None:
        """Feeds the sink until the input ends or the task is cancelled. Raises Problem for unusable input."""

    async def call(self, key: str, call: Call[Any, Any], args: Any, on_progress: OnProgress | None = None) -> object:
        """Returns the answer of machine `key`, not yet validated. Raises Problem if there is none."""
