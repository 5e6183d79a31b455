"""Questions that a connection puts to the user, and who answers them."""

import asyncio
from typing import NamedTuple, Protocol


class HostKeyQuestion(NamedTuple):
    """Asks whether to trust a host key that no known-hosts file lists."""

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
    """Puts questions to the user. Cancelling a call withdraws its question."""

    @property
    def interactive(self) -> bool:
        """False when nobody is there to answer."""
        ...

    async def trust(self, question: HostKeyQuestion) -> bool: ...

    async def ask(self, question: SecretQuestion) -> str | None:
        """Returns the answer, or None if the user declines."""


class Unattended:
    """A prompter that declines every question, for when nobody is there."""

    interactive = False

    async def trust(self, question: HostKeyQuestion) -> bool:
        return False

    async def ask(self, question: SecretQuestion) -> str | None:
        return None


class Relay:
    """Passes questions, one at a time, to the current prompter.

    It exists because sources are made before the screen.
    """

    def __init__(self, to: Prompter | None = None) -> None:
        self.to: Prompter = to or Unattended()
        self._turn = asyncio.Lock()

    @property
    def interactive(self) -> bool:
        return self.to.interactive

    @property
    def waiting(self) -> bool:
        """True while a question is open, so that the user's time is not counted against a host's deadline."""
        return self._turn.locked()

    async def trust(self, question: HostKeyQuestion) -> bool:
        async with self._turn:
            return await self.to.trust(question)

    async def ask(self, question: SecretQuestion) -> str | None:
        async with self._turn:
            return await self.to.ask(question)
