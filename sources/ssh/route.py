"""How to reach a host, as ssh's own configuration says."""

import asyncio
import getpass
import os
import re
import shutil
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from ...model.problem import Problem
from ...model.text import printable
from ..threads import in_thread
from .children import dismiss
from .settings import SshSettings

# Names come from ads, and reach a shell through ProxyCommand's %h and %r.
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,252}"
_IPV6 = r"[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*(?:%[A-Za-z0-9_.]+)?"
_TARGET = re.compile(
    rf"(?:ssh://)?(?:(?P<user>{_NAME}(?:@{_NAME})?)@)?"
    rf"(?:(?P<bare>{_IPV6})|(?:(?P<name>{_NAME})|\[(?P<bracketed>{_IPV6}|{_NAME})\])(?::(?P<port>[0-9]{{1,5}}))?)"
)
_RESOLVE_SECONDS = 30  # `Match exec` may run anything
_SYSTEM_CONFIG = "/etc/ssh/ssh_config"
_KEY_TYPES = ("rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk")


class Target(NamedTuple):
    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Target":
        """From `[user@]host[:port]`. Nothing that passes can be taken for an option or for shell syntax."""
        match = _TARGET.fullmatch(text)
        port = int(match["port"]) if match and match["port"] else None
        if not match or not (port is None or 0 < port < 65536):
            raise Problem(f"'{printable(text[:80])}' is not a host name", "Give it as [USER@]HOST[:PORT].")
        return cls(match["bare"] or match["name"] or match["bracketed"], match["user"], port)

    def arguments(self) -> list[str]:
        """For the system's ssh."""
        return [
            *(["-l", self.user] if self.user else []),
            *(["-p", str(self.port)] if self.port else []),
            "--",
            self.host,
        ]


@dataclass(frozen=True)
class Route:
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
        return int(value) if value.isdigit() and int(value) else default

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
        """The user wants unknown keys refused, not offered."""
        return self.text("stricthostkeychecking") in ("yes", "true")

    @property
    def needs_openssh(self) -> bool:
        """asyncssh would ignore these, and so fail, or trust a revoked key."""
        special = any(map(self.text, ("knownhostscommand", "revokedhostkeys", "pkcs11provider")))
        return special or self.enabled("proxyusefdpass", False)

    def expand(self, text: str) -> str:
        """With ssh's %-tokens filled in."""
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
        """The user's, and the system's."""
        own = self.text("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2")
        shared = self.text("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2")
        return self._paths(own), self._paths(shared)

    def _paths(self, text: str) -> list[str]:
        # `ssh -G` drops the quotes round a path with a blank in it.
        return [self.path(name) for name in re.split(r" (?=[/~%$])", text) if name]


def client_argv(settings: SshSettings) -> list[str]:
    config = ["-F", os.path.expanduser(settings.config_file)] if settings.config_file else []
    return [*settings.command, *config]


async def resolve(target: Target, settings: SshSettings) -> Route:
    """OpenSSH reads its own configuration best (`ssh -G` connects to nothing); without it, asyncssh does."""
    if not shutil.which(settings.command[0]):
        return Route(target, await in_thread(lambda: _read_without_openssh(target, settings)))
    process = await asyncio.create_subprocess_exec(
        *client_argv(settings),
        "-G",
        "-T",
        *target.arguments(),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), _RESOLVE_SECONDS)
    except asyncio.TimeoutError:
        raise Problem("ssh did not finish reading its configuration", f"Try `ssh -G {target.host}`.") from None
    finally:
        dismiss(process)
    if process.returncode:
        first = complaint.decode(errors="replace").strip().partition("\n")[0].strip()
        raise Problem(f"ssh cannot read its configuration: {printable(first)}", f"Try `ssh -G {target.host}`.")
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(output).splitlines():
        keyword, _, value = line.partition(" ")
        options.setdefault(keyword.lower(), []).append(value)
    return Route(target, options)


def _read_without_openssh(target: Target, settings: SshSettings) -> dict[str, list[str]]:
    from asyncssh.config import SSHClientConfig

    usual = [path for path in (os.path.expanduser("~/.ssh/config"), _SYSTEM_CONFIG) if os.path.isfile(path)]
    paths = [os.path.expanduser(settings.config_file)] if settings.config_file else usual
    try:
        who = (getpass.getuser(), target.user or (), target.host, target.port or ())
        config = SSHClientConfig.load(None, paths, False, False, False, *who)
    except (OSError, ValueError) as error:
        raise Problem(f"The SSH configuration cannot be read: {printable(str(error))}") from None
    options: dict[str, list[str]] = {}
    for keyword, value in config.get_options(False).items():
        if isinstance(value, list):
            values = cast(list[str], value)
            options[keyword.lower()] = [" ".join(values) or "none"] if keyword.endswith("HostsFile") else values
        elif isinstance(value, bool):
            options[keyword.lower()] = ["yes" if value else "no"]
        elif keyword not in ("Ciphers", "MACs", "KexAlgorithms", "HostKeyAlgorithms"):  # may be edits: `+name`
            options[keyword.lower()] = ["none" if value is None else str(value)]
    return options
