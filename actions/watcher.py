"""What actions need of the engine."""

from typing import Protocol

from ..model.state import State
from ..sources.remote.protocol import Args, Call, Data, OnProgress


class Watcher(Protocol):
    @property
    def state(self) -> State: ...

    async def ask(
        self, host: str, call: Call[Args, Data], args: Args, on_progress: OnProgress | None = None
    ) -> Data: ...
