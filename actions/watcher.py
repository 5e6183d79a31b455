"""What actions need of the engine."""

from collections.abc import Callable
from typing import Protocol

from ..model.investigation import Investigation
from ..model.state import State
from ..sources.remote.protocol import Args, Call, Data, OnProgress


class Watcher(Protocol):
    @property
    def state(self) -> State: ...

    @property
    def other_pool(self) -> str | None: ...

    def open_host(self, name: str) -> str: ...

    async def until(self, condition: Callable[[State], object], timeout: float | None = None) -> bool: ...

    async def investigate(self, host: str) -> Investigation: ...

    async def ask(
        self, host: str, call: Call[Args, Data], args: Args, on_progress: OnProgress | None = None
    ) -> Data: ...
