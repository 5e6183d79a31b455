"""How to reach a host, as ssh's own configuration says."""

import getpass
import os
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...model.problem import Problem
from ...model.text import printable
from .. import system_settings

# Names come from ads, and reach a shell through ProxyCommand's %h and %r.
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,252}"
_IPV6 = r"[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*(?:%[A-Za-z0-9_.]+)?"
_TARGET = re.compile(
    rf"(?:ssh://)?(?:(?P<user>{_NAME}(?:@{_NAME})?)@)?"
    rf"(?:(?P<bare>{_IPV6})|(?:(?P<name>{_NAME})|\[(?P<bracketed>{_IPV6}|{_NAME})\])(?::(?P<port>[0-9]{{1,5}}))?)"
)
_KEY_TYPES = ("rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk")


class Target(NamedTuple):
    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Target":
        """Reads `[user@]host[:port]`. Nothing that passes can be taken for an option or for shell syntax."""
        match = _TARGET.fullmatch(text)
        port = int(match["port"]) if match and match["port"] else None
        if not match or not (port is None or 0 < port < 65536):
            raise Problem(f"'{printable(text[:80])}' is not a host name", "Give it as [USER@]HOST[:PORT].")
        return cls(match["bare"] or match["name"] or match["bracketed"], match["user"], port)

    def arguments(self) -> list[str]:
        """The arguments that name this target to the system's ssh."""
        arguments: list[str] = []
        if self.user:
            arguments += ["-l", self.user]
        if self.port:
            arguments += ["-p", str(self.port)]
        return [*arguments, "--", self.host]


@dataclass(frozen=True)
class SshRoute:
    target: Target
    options: Mapping[str, Sequence[str]]  # by lower-case keyword, as `ssh -G` prints them
    trusts_certificates: bool = True

    def text(self, keyword: str, default: str = "") -> str:
        value = next(iter(self.options.get(keyword, ())), default)
        return "" if value == "none" else value

    def enabled(self, keyword: str, default: bool) -> bool:
        return self.text(keyword, "yes" if default else "no") not in ("no", "false")

    def number(self, keyword: str, default: float) -> float:
        value = self.text(keyword)
        if value.isdigit() and int(value):
            return int(value)
        return default

    @property
    def host(self) -> str:
        return self.text("hostname", self.target.host)

    @property
    def port(self) -> int:
        return int(self.number("port", 22))

    @property
    def user(self) -> str:
        return self.text("user") or getpass.getuser()

    @property
    def strict(self) -> bool:
        """True if unknown host keys are to be refused, rather than offered to the user."""
        return self.text("stricthostkeychecking") in ("yes", "true")

    @property
    def needs_openssh(self) -> bool:
        """True if the route uses options that asyncssh would ignore, and so fail or trust a revoked key."""
        special = any(map(self.text, ("knownhostscommand", "revokedhostkeys", "pkcs11provider")))
        return special or self.enabled("proxyusefdpass", False)

    def expand(self, text: str) -> str:
        """The text with ssh's %-tokens filled in."""
        here = socket.gethostname()
        tokens = {
            "%": "%",
            "d": os.path.expanduser("~"),
            "h": self.host,
            "i": str(os.getuid()) if hasattr(os, "getuid") else "",
            "k": self.text("hostkeyalias", self.target.host),
            "L": here.partition(".")[0],
            "l": here,
            "n": self.target.host,
            "p": str(self.port),
            "r": self.user,
            "u": getpass.getuser(),
        }
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)

    def path(self, text: str) -> str:
        return os.path.expanduser(os.path.expandvars(self.expand(text)))

    def identity_files(self) -> list[str]:
        return [self.path(name) for name in self.options.get("identityfile", [f"~/.ssh/id_{t}" for t in _KEY_TYPES])]

    def known_hosts_files(self) -> tuple[list[str], list[str]]:
        """The user's known-hosts files, and the system's."""
        own = self.text("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2")
        usual = f"{system_settings.FOLDER}/ssh/ssh_known_hosts"
        shared = self.text("globalknownhostsfile", f"{usual} {usual}2")
        return self._paths(own), self._paths(shared)

    def _paths(self, text: str) -> list[str]:
        # `ssh -G` drops the quotes round a path with a blank in it.
        return [self.path(name) for name in re.split(r" (?=[/~%$]|[A-Za-z]:[/\\]|__PROGRAMDATA__)", text) if name]
