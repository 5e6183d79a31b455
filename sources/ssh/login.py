"""One handshake's dealings with the user: the host's key, passphrases, passwords and codes."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence

import asyncssh
from asyncssh import SSHKey, SSHKeyPair

from ...model.prompts import Prompter, SecretQuestion
from .identities import Keyring
from .known_hosts import Expected
from .route import SshRoute

Passwords = dict[tuple[str, str, int], str]  # by user, host and port; in memory only, for reconnecting
_MOST_PROMPTS = 10  # in one challenge, and rounds of challenges in one login


class Login(asyncssh.SSHClient):
    def __init__(
        self,
        route: SshRoute,
        expected: Expected,
        prompter: Prompter,
        keyring: Keyring,
        passwords: Passwords,
        before_asking: Callable[[], None],
    ) -> None:
        self.shown_key: SSHKey | None = None  # the host's key, if it is not a listed one
        self.last_answer = 0.0  # on the loop's clock
        self.asking = False
        self.began = False  # the key exchange is over
        self.missed = ""  # what was wanted and not given
        self.lost: Exception | None = None
        self._route = route
        self._expected = expected
        self._prompter = prompter
        self._passwords = passwords
        self._account = (route.user, route.host, route.port)
        self._before_asking = before_asking
        self._keys: AsyncGenerator[SSHKeyPair] = keyring.offers(route, self._ask_passphrase)
        self._tries_left = int(route.number("numberofpasswordprompts", 3))
        self._rounds_left = _MOST_PROMPTS
        self._password: str | None = None
        self._declined = False
        self._challenged = True

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost = exc

    def begin_auth(self, username: str) -> None:
        self.began = True

    def auth_completed(self) -> None:
        if self._password is not None:
            self._passwords[self._account] = self._password

    async def finish(self) -> None:
        """Hangs up on the agent."""
        if not self._keys.ag_running:  # type: ignore[attr-defined]  # else its cancelled task unwinds it
            await self._keys.aclose()

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        if key in self._expected.keys:
            return True
        self.shown_key = key
        return False  # this callback cannot wait for the user, so the caller asks and connects again

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return key in self._expected.authorities

    async def public_key_auth_requested(self) -> list[SSHKeyPair] | None:
        pair = await anext(self._keys, None)
        return [pair] if pair else None

    async def password_auth_requested(self) -> str | None:
        if not self._another_try():
            return None
        return await self._ask_password()

    def kbdint_auth_requested(self) -> str | None:
        # A server that offers the method and has nothing to ask must not use up the tries.
        challenged, self._challenged = self._challenged, False
        if not challenged or self._declined or self._tries_left <= 0:
            return None
        return ""  # try the method, with no particular submethod

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        self._rounds_left -= 1
        if self._rounds_left < 0 or len(prompts) > _MOST_PROMPTS:
            return None
        if not self._challenged and not self._another_try():
            return None
        self._challenged = True
        preamble = "\n".join(filter(None, (name.strip(), instructions.strip())))[:1000]
        answers: list[str] = []
        for prompt, echo in prompts:
            if prompt.strip().lower() == "password:" and not echo and not preamble:
                answer = await self._ask_password()
            else:
                answer = await self._ask(prompt.strip()[:300], preamble, echo, "an answer to its challenge")
            if answer is None:
                self._declined = True
                return None
            answers.append(answer)
        return answers

    def _another_try(self) -> bool:
        self._tries_left -= 1
        return self._tries_left >= 0 and not self._declined

    async def _ask_password(self) -> str | None:
        note = "That was not accepted." if self._password is not None else ""
        # Taken out, so that one which no longer works is not sent again and again until the account is locked.
        self._password = self._passwords.pop(self._account, None)
        if self._password is None:
            self._password = await self._ask(f"Password of {self._route.user}:", note, False, "a password")
            self._declined = self._password is None
        return self._password

    async def _ask_passphrase(self, path: str, again: bool) -> str | None:
        note = "That passphrase is wrong." if again else ""
        return await self._ask(f"Passphrase of {path}:", note, False, f"the passphrase of {path}")

    async def _ask(self, prompt: str, instructions: str, echo: bool, wanted: str) -> str | None:
        if not self._prompter.interactive or self._route.enabled("batchmode", False):
            self._note_missed(f"it needs {wanted}, and there is nobody to ask")
            return None
        self._before_asking()
        self.asking = True
        try:
            answer = await self._prompter.ask(SecretQuestion(self._route.target.host, prompt, instructions, echo))
        finally:
            self.asking = False
            self.last_answer = asyncio.get_running_loop().time()
        if answer is None:
            self._note_missed(f"it needs {wanted}")
        return answer

    def _note_missed(self, what: str) -> None:
        if not self.missed:
            self.missed = what
