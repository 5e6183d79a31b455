"""The algorithms that ssh's configuration allows (a system's crypto policy comes this way), for asyncssh."""

import functools
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import asyncssh

from ...model.text import printable
from ..remote.client import Final
from .known_hosts import Expected
from .route import SshRoute

_Option = str | tuple[()]
_RSA_SIGNATURES = ("rsa-sha2-512", "rsa-sha2-256", "ssh-rsa")
_KERBEROS_EXCHANGES = "gss-curve25519-sha256,gss-nistp256-sha256,gss-group14-sha256,gss-group16-sha512"
_COMPRESSIONS = "zlib@openssh.com,zlib"

# For a route that lists none. They are ordered below, which asyncssh's own defaults cannot be.
_USUAL_HOST_KEYS = (
    "ssh-ed25519-cert-v01@openssh.com",
    "ecdsa-sha2-nistp256-cert-v01@openssh.com",
    "ecdsa-sha2-nistp384-cert-v01@openssh.com",
    "ecdsa-sha2-nistp521-cert-v01@openssh.com",
    "rsa-sha2-512-cert-v01@openssh.com",
    "rsa-sha2-256-cert-v01@openssh.com",
    "ssh-ed25519",
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "rsa-sha2-512",
    "rsa-sha2-256",
)


class _AlgorithmList(NamedTuple):
    """A list of algorithms. `ssh -G` spells each out; straight from a file, it may hold wildcards or be an edit."""

    edit: str  # `+`, `-` or `^` adds the names to the defaults, takes them out, or puts them first
    names: tuple[str, ...]

    @property
    def is_whole(self) -> bool:
        return bool(self.names) and not self.edit

    def as_option(self) -> _Option:
        """The list as an option of asyncssh, which reads the same syntax and takes an empty tuple for its defaults."""
        if not self.names:
            return ()
        return self.edit + ",".join(self.names)


def algorithms(route: SshRoute, expected: Expected) -> dict[str, _Option]:
    """Options for `asyncssh.connect`."""
    accepted = _chosen(route, "pubkeyacceptedalgorithms", "pubkey_signature_algs")
    if not accepted.names:
        accepted = _chosen(route, "pubkeyacceptedkeytypes", "pubkey_signature_algs")  # its name before OpenSSH 8.5
    compresses = route.enabled("compression", False)
    return {
        "encryption_algs": _ciphers(route).as_option(),
        "kex_algs": _exchanges(route).as_option(),
        "mac_algs": _chosen(route, "macs", "mac_algs").as_option(),
        "compression_algs": f"{_COMPRESSIONS},none" if compresses else f"none,{_COMPRESSIONS}",
        "server_host_key_algs": ",".join(_host_key_algorithms(route, expected)),
        "pubkey_signature_algs": accepted.as_option(),
    }


def _ciphers(route: SshRoute) -> _AlgorithmList:
    """The ciphers to offer. GCM comes first, since it runs at native speed."""
    chosen = _chosen(route, "ciphers", "encryption_algs")
    if not chosen.names:
        return _AlgorithmList("^", ("aes*-gcm@openssh.com",))
    return _AlgorithmList(chosen.edit, tuple(sorted(chosen.names, key=lambda name: "-gcm" not in name)))


def _exchanges(route: SshRoute) -> _AlgorithmList:
    """The key exchanges to offer. Those for Kerberos are added if enabled, since ssh's list never holds them."""
    chosen = _chosen(route, "kexalgorithms", "kex_algs")
    if chosen.is_whole and route.enabled("gssapikeyexchange", False):
        return _AlgorithmList("", _supported("kex_algs", _KERBEROS_EXCHANGES) + chosen.names)
    return chosen


def _host_key_algorithms(route: SshRoute, expected: Expected) -> list[str]:
    """The kinds of host key to accept. Those that we can verify come first; with the rest, a changed key is seen."""
    names = _applied(_chosen(route, "hostkeyalgorithms", "server_host_key_algs"), _USUAL_HOST_KEYS)
    known = {key.get_algorithm() for key in expected.keys}
    if "ssh-rsa" in known:
        known.update(_RSA_SIGNATURES)
    certificates = [name for name in names if "-cert" in name]
    plain = sorted((name for name in names if name not in certificates), key=lambda name: name not in known)
    if expected.authorities:
        return certificates + plain
    return plain


def _applied(choice: _AlgorithmList, defaults: tuple[str, ...]) -> tuple[str, ...]:
    if choice.is_whole:
        return choice.names
    if choice.edit == "-":
        return tuple(name for name in defaults if not any(fnmatchcase(name, each) for each in choice.names))
    if choice.edit == "^":
        return choice.names + defaults
    return defaults + choice.names


def _chosen(route: SshRoute, keyword: str, option: str) -> _AlgorithmList:
    """The route's list, less the algorithms that asyncssh lacks."""
    listed = route.text(keyword)
    edit = listed[0] if listed.startswith(("+", "-", "^")) else ""
    names = _supported(option, listed.removeprefix(edit))
    if listed and not edit and not names:
        raise Final(
            f"The built-in client has none of the {keyword} that ssh's configuration allows: {printable(listed[:200])}",
            'Set client = "system" under [ssh] in the configuration.',
        )
    return _AlgorithmList(edit, names)


@functools.cache
def _supported(option: str, listed: str) -> tuple[str, ...]:
    return tuple(name for name in listed.split(",") if name and _is_supported(option, name))


def _is_supported(option: str, name: str) -> bool:
    """asyncssh has no public list of its algorithms, but it refuses options that name an unknown one."""
    options: dict[str, Any] = {option: name}
    try:
        asyncssh.SSHClientConnectionOptions(
            config=None, known_hosts=None, client_keys=None, x509_trusted_certs=None, gss_host=None, **options
        )
    except ValueError:
        return False
    return True
