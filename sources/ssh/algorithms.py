"""The algorithms that ssh's configuration allows (a system's crypto policy comes this way), for asyncssh."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import asyncssh

from ...model.text import printable
from ..remote.client import Final
from .known_hosts import Expected
from .route import Route

_RSA_SIGNATURES = ("rsa-sha2-512", "rsa-sha2-256", "ssh-rsa")
_KERBEROS_EXCHANGES = "gss-curve25519-sha256,gss-nistp256-sha256,gss-group14-sha256,gss-group16-sha512"
_COMPRESSIONS = ("zlib@openssh.com", "zlib")
_EDITED_LIST = re.compile(r"^[-+^]|[*?]")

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


def algorithms(route: Route, expected: Expected) -> dict[str, Sequence[str]]:
    """Options for `asyncssh.connect`. An empty tuple leaves its default, and a leading `^` puts names before that."""
    ciphers = _allowed(route, "ciphers", "encryption_algs")
    fastest_first = sorted(ciphers, key=lambda name: "-gcm" not in name)  # the one that runs at native speed
    accepted = _allowed(route, "pubkeyacceptedalgorithms", "pubkey_signature_algs")
    accepted_before_8_5 = _allowed(route, "pubkeyacceptedkeytypes", "pubkey_signature_algs")
    compresses = route.enabled("compression", False)
    return {
        "encryption_algs": fastest_first or "^aes128-gcm@openssh.com,aes256-gcm@openssh.com",
        "kex_algs": _exchanges(route),
        "mac_algs": _allowed(route, "macs", "mac_algs"),
        "compression_algs": [*_COMPRESSIONS, "none"] if compresses else ["none", *_COMPRESSIONS],
        "server_host_key_algs": _host_key_algorithms(route, expected),
        "pubkey_signature_algs": accepted or accepted_before_8_5,
    }


def _exchanges(route: Route) -> Sequence[str]:
    listed = _allowed(route, "kexalgorithms", "kex_algs")
    if listed and route.enabled("gssapikeyexchange", False):
        return [*_supported("kex_algs", _KERBEROS_EXCHANGES), *listed]
    return listed


def _host_key_algorithms(route: Route, expected: Expected) -> list[str]:
    """Kinds that we can verify come first; the rest follow, so that a changed key is seen for what it is."""
    names = _allowed(route, "hostkeyalgorithms", "server_host_key_algs") or _USUAL_HOST_KEYS
    known = {key.get_algorithm() for key in expected.keys}
    if "ssh-rsa" in known:
        known.update(_RSA_SIGNATURES)
    certificates = [name for name in names if "-cert" in name]
    plain = sorted((name for name in names if name not in certificates), key=lambda name: name not in known)
    return certificates + plain if expected.authorities else plain


def _allowed(route: Route, keyword: str, option: str) -> tuple[str, ...]:
    """The algorithms that the route lists and asyncssh has. Empty if the route lists none."""
    listed = route.text(keyword)
    if not listed or _EDITED_LIST.search(listed):  # `ssh -G` spells these out; without it, the defaults hold
        return ()
    names = _supported(option, listed)
    if not names:
        raise Final(
            f"The built-in client has none of the {keyword} that ssh's configuration allows: {printable(listed[:200])}",
            'Set client = "system" under [ssh] in the configuration.',
        )
    return names


@functools.cache
def _supported(option: str, listed: str) -> tuple[str, ...]:
    return tuple(name for name in listed.split(",") if _is_supported(option, name))


def _is_supported(option: str, name: str) -> bool:
    """asyncssh has no public list of its algorithms, but it refuses options that name an unknown one."""
    options: dict[str, Any] = {option: [name]}
    try:
        asyncssh.SSHClientConnectionOptions(
            config=None, known_hosts=None, client_keys=None, x509_trusted_certs=None, gss_host=None, **options
        )
    except ValueError:
        return False
    return True
