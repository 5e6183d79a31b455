"""Keys that arrive in a burst, as they do over a slow link, take effect one after another.

Textual hands each key to the focused widget at once, but acts on it only when it has bubbled up to the app. Left
alone, the letters after a `/` or a `3` would go to whatever had the keyboard before.
"""

import asyncio
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_PATIENCE = 0.2  # seconds; a widget that is being removed never answers
_URGENT = ("ctrl+c", "ctrl+q")


class TypeAhead:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: deque[events.Key] = deque()
        self._released: events.Key | None = None
        self._feeding: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return self._feeding is None

    def holds(self, key: events.Key) -> bool:
        """True if the key must wait; it is then posted again in its turn."""
        if key.is_forwarded or key is self._released or key.key in _URGENT:
            return False
        if self._feeding:
            self._waiting.append(key)
            return True
        self._feeding = asyncio.create_task(self._feed())
        return False

    def stop(self) -> None:
        if self._feeding:
            self._feeding.cancel()

    async def _feed(self) -> None:
        try:
            await self._settle()
            while self._waiting:
                self._released = self._waiting.popleft()
                self._app.post_message(self._released)
                await self._settle()
        finally:
            self._feeding = None

    async def _settle(self) -> None:
        """Follows the key up to the app, and then whatever its action set off."""
        await self._pass_through(self._app)
        for _ in range(3):
            if not self._app.screen_stack:
                return
            for node in (self._app.focused or self._app.screen).ancestors_with_self:
                await self._pass_through(node)

    async def _pass_through(self, node: MessagePump) -> None:
        reached = asyncio.get_running_loop().create_future()
        # Textual inspects each callback's signature, which for a built-in method takes longer than the key itself.
        if node.call_later(lambda: reached.set_result(None)):
            await asyncio.wait([reached], timeout=_PATIENCE)
