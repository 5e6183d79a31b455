"""The user's keys and certificates, in the order that ssh would offer them."""

import asyncio
import copy
import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

import asyncssh
from asyncssh import SSHCertificate, SSHKey, SSHKeyPair

from ..threads import in_thread
from .agent import Agent
from .route import SshRoute

AskPassphrase = Callable[[str, bool], Awaitable[str | None]]  # the key's file, and whether the last answer was wrong
_PASSPHRASE_TRIES = 3
_DECLINED_SECONDS = 3  # one refusal holds for all the hosts that were opened together


class _KeyFile(NamedTuple):
    path: str
    public: SSHKey | None
    private: SSHKey | None
    locked: bool


class Keyring:
    """Reads each key file once, so that a hundred hosts cost one passphrase."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, int], _KeyFile] = {}
        self._unlocked: dict[_KeyFile, SSHKey] = {}
        self._declined_until: dict[_KeyFile, float] = {}
        self._asking = asyncio.Lock()

    async def offers(self, route: SshRoute, ask: AskPassphrase) -> AsyncGenerator[SSHKeyPair]:
        """Yields the next key each time that the last one has failed."""
        files, certificates = await in_thread(lambda: self._read_all(route))
        named = [file.public for file in files if file.public]
        with closing(await Agent.connect(route)) as agent:
            # Named keys first: servers hang up after a few refusals.
            held = await agent.holding([*certificates, *named])
            if not route.enabled("identitiesonly", False):
                held += await agent.others(held)
            for pair in held:
                for offer in _certified(pair, certificates):
                    yield offer
            for file in files:
                if file.public and await agent.holding([file.public]):
                    continue
                async for offer in self._offers_of(file, certificates, ask):
                    yield offer

    async def _offers_of(
        self, file: _KeyFile, certificates: Sequence[SSHCertificate], ask: AskPassphrase
    ) -> AsyncGenerator[SSHKeyPair]:
        refused = 0
        if file.locked and file.public and file not in self._unlocked:
            # The passphrase is asked for only once a server would take the key.
            locked = _LockedKey(file.path, file.public)
            for offer in await in_thread(lambda: locked.offers(certificates)):
                yield offer
                if locked.is_wanted:
                    break
                refused += 1
            if not locked.is_wanted:
                return
        key = await self._unlock(file, ask) if file.locked else file.private
        if key:
            for offer in _certified(asyncssh.load_keypairs([key])[0], certificates)[refused:]:
                yield offer

    async def _unlock(self, file: _KeyFile, ask: AskPassphrase) -> SSHKey | None:
        async with self._asking:
            if file in self._unlocked:
                return self._unlocked[file]
            declined = time.monotonic() < self._declined_until.get(file, 0)
            if not declined and (key := await _decrypt(file.path, ask)):
                self._unlocked[file] = key
            else:
                self._declined_until[file] = time.monotonic() + _DECLINED_SECONDS
            return self._unlocked.get(file)

    def _read_all(self, route: SshRoute) -> tuple[list[_KeyFile], list[SSHCertificate]]:
        files: list[_KeyFile] = []
        for path in route.identity_files():
            with suppress(OSError):
                version = (path, os.stat(path).st_mtime_ns)
                if version not in self._files:
                    self._files.setdefault(version, _read_key(path))  # another thread may have been quicker
                files.append(self._files[version])
        certificates: list[SSHCertificate] = []
        named = map(route.path, route.options.get("certificatefile", ()))
        for path in [*named, *(f"{file.path}-cert.pub" for file in files)]:
            with suppress(OSError, ValueError):
                certificates.append(asyncssh.read_certificate(path))
        return files, certificates


class _LockedKey:
    """A key that is offered by its public half, to learn whether the server wants a signature from it."""

    def __init__(self, path: str, public: SSHKey) -> None:
        self.is_wanted = False
        self._path = path
        self._public = public

    def offers(self, certificates: Sequence[SSHCertificate]) -> list[SSHKeyPair]:
        try:
            pair = asyncssh.load_keypairs([(self._path, self._public)], self._note_request)[0]
        except (OSError, ValueError):
            return []
        return _certified(pair, certificates)

    def _note_request(self, path: str) -> str:
        """Notes that a passphrase is needed, and fails: asyncssh calls this in a thread that must not wait."""
        self.is_wanted = True
        raise ValueError("no passphrase yet")  # it goes on to the next key, which is this one unlocked


def _read_key(path: str) -> _KeyFile:
    try:
        private = asyncssh.read_private_key(path)
        return _KeyFile(path, private.convert_to_public(), private, locked=False)
    except ValueError as error:
        locked = "passphrase" in str(error).lower()
    for candidate in (path, f"{path}.pub"):
        with suppress(OSError, ValueError):
            return _KeyFile(path, asyncssh.read_public_key(candidate), None, locked)
    return _KeyFile(path, None, None, locked)


async def _decrypt(path: str, ask: AskPassphrase) -> SSHKey | None:
    for attempt in range(_PASSPHRASE_TRIES):
        if not (passphrase := await ask(path, attempt > 0)):
            break
        with suppress(OSError, ValueError):
            return await in_thread(lambda secret=passphrase: asyncssh.read_private_key(path, secret))
    return None


def _certified(pair: SSHKeyPair, certificates: Sequence[SSHCertificate]) -> list[SSHKeyPair]:
    """The key with each of its certificates, and last without one."""
    offers: list[SSHKeyPair] = []
    for certificate in certificates:
        offer = copy.copy(pair)
        with suppress(ValueError):  # it certifies another key
            offer.set_certificate(certificate)
            offers.append(offer)
    return [*offers, pair]
