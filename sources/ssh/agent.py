"""The keys that the user's ssh-agent holds. An agent that is missing, broken or hung holds none."""

import asyncio
import base64
import os
from collections import Counter
from collections.abc import Sequence

import asyncssh
from asyncssh import SSHAgentClient, SSHCertificate, SSHKey, SSHKeyPair

from .route import SshRoute

_ANSWER_SECONDS = 10
_FAILURES = (OSError, ValueError, asyncssh.Error, asyncio.TimeoutError)


class Agent:
    def __init__(self, client: SSHAgentClient | None) -> None:
        self._client = client

    @classmethod
    async def connect(cls, route: SshRoute) -> "Agent":
        setting = route.text("identityagent", "SSH_AUTH_SOCK")
        if setting == "SSH_AUTH_SOCK":
            path = os.environ.get(setting, "")  # Windows finds its agent without one
        elif not (path := route.path(setting)):
            return cls(None)
        try:
            return cls(await asyncio.wait_for(asyncssh.connect_agent(path), _ANSWER_SECONDS))
        except _FAILURES:
            return cls(None)

    async def holding(self, wanted: Sequence[SSHKey | SSHCertificate]) -> list[SSHKeyPair]:
        """The agent's pairs for those of the keys and certificates that it holds."""
        if not wanted:
            return []
        return await self._list([_blob(each) for each in wanted])

    async def others(self, taken: Sequence[SSHKeyPair]) -> list[SSHKeyPair]:
        """The agent's pairs other than those `taken`. Where two share a label, both are returned, so none is lost."""
        held = await self._list(None)
        left = Counter(map(_label, held)) - Counter(map(_label, taken))
        return [pair for pair in held if left[_label(pair)]]

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    async def _list(self, blobs: list[bytes] | None) -> list[SSHKeyPair]:
        if not self._client:
            return []
        try:
            return list(await asyncio.wait_for(self._client.get_keys(blobs), _ANSWER_SECONDS))
        except _FAILURES:
            self.close()
            return []


def _blob(public: SSHKey | SSHCertificate) -> bytes:
    """The bytes by which an agent names a key or a certificate. An X.509 certificate has none."""
    try:
        if isinstance(public, SSHCertificate):
            line = public.export_certificate("openssh")
        else:
            line = public.export_public_key("openssh")
    except asyncssh.KeyExportError:
        return b""
    return base64.b64decode(line.split()[1])


def _label(pair: SSHKeyPair) -> tuple[str, bytes | None]:
    """The algorithm and the comment: asyncssh's public interface tells nothing else of a pair."""
    return pair.get_algorithm(), pair.get_comment_bytes()
