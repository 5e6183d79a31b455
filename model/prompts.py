"""Questions that a connection puts to the user, and who answers them."""

import asyncio
from typing import NamedTuple, Protocol


class HostKeyQuestion(NamedTuple):
    """May this key, which no known-hosts file lists, stand for the host?"""

    host: str
    algorithm: str
    fingerprint: str
    saved_in: str  # the file that remembers a yes; empty when there is none


class SecretQuestion(NamedTuple):
    """A passphrase, a password or a one-time code. Every field may be a server's own words."""

    host: str
    prompt: str
    instructions: str = ""
    echo: bool = False  # the answer may be shown while it is typed


class Prompter(Protocol):
    """Cancelling the call withdraws the question."""

    @property
    def interactive(self) -> bool:
        """False when nobody is there to answer."""
        ...

    async def trust(self, question: HostKeyQuestion) -> bool: ...

    async def ask(self, question: SecretQuestion) -> str | None:
        """None when the user declines."""


class Unattended:
    """Nobody is there: every question is declined."""

    interactive = False

    async def trust(self, question: HostKeyQuestion) -> bool:
        return False

    async def ask(self, question: SecretQuestion) -> str | None:
        return None


class Relay:
    """Passes questions, one at a time, to whoever is in front now: sources are made before the screen is."""

    def __init__(self, to: Prompter | None = None) -> None:
        self.to: Prompter = to or Unattended()
        self._turn = asyncio.Lock()

    @property
    def interactive(self) -> bool:
        return self.to.interactive

    @property
    def waiting(self) -> bool:
        """A question is open, so time that passes is the user's and not a host's."""
        return self._turn.locked()

    async def trust(self, question: HostKeyQuestion) -> bool:
        async with self._turn:
            return await self.to.trust(question)

    async def ask(self, question: SecretQuestion) -> str | None:
        async with self._turn:
            return await self.to.ask(question)
