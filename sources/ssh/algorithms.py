"""The algorithms that ssh's configuration allows (a system's crypto policy comes this way), for asyncssh."""

import copy
from collections.abc import Sequence

from asyncssh import SSHKeyPair, compression, encryption, kex, mac, public_key

from .known_hosts import Expected
from .route import Route

_CERTIFICATE = "-cert-v01@"


def algorithms(route: Route, expected: Expected) -> dict[str, list[str]]:
    ciphers = _allowed(route, "ciphers", encryption.get_encryption_algs(), encryption.get_default_encryption_algs())
    exchanges = _allowed(route, "kexalgorithms", kex.get_kex_algs(), kex.get_default_kex_algs())
    kerberos = [name.decode() for name in kex.get_default_kex_algs() if name.startswith(b"gss-")]
    squeeze = [name.decode() for name in compression.get_compression_algs() if name != b"none"]
    return {
        "encryption_algs": sorted(ciphers, key=lambda name: "-gcm" not in name),  # the one that runs at native speed
        "kex_algs": list(dict.fromkeys(kerberos + exchanges)),  # asyncssh drops the first without GSSAPIKeyExchange
        "mac_algs": _allowed(route, "macs", mac.get_mac_algs(), mac.get_default_mac_algs()),
        "compression_algs": [*squeeze, "none"] if route.enabled("compression", False) else ["none", *squeeze],
        "server_host_key_algs": _host_key_algorithms(route, expected),
    }


def as_accepted(route: Route, pair: SSHKeyPair) -> SSHKeyPair | None:
    """The user's key with only the signatures that PubkeyAcceptedAlgorithms allows, if that leaves any."""
    listed = route.text("pubkeyacceptedalgorithms") or route.text("pubkeyacceptedkeytypes")  # its name before 8.5
    if not listed:
        return pair
    names = [name for name in listed.split(",") if (_CERTIFICATE in name) == (_CERTIFICATE in pair.algorithm.decode())]
    plain = {name.partition(_CERTIFICATE)[0].removesuffix("@openssh.com") for name in names}
    signatures = [each for each in pair.sig_algorithms if each.decode().removesuffix("@openssh.com") in plain]
    if not signatures:
        return None
    offer = copy.copy(pair)
    offer.sig_algorithms = signatures
    if offer.sig_algorithm not in signatures:
        offer.set_sig_algorithm(signatures[0])
    return offer


def _host_key_algorithms(route: Route, expected: Expected) -> list[str]:
    """Kinds that we can verify come first; the rest follow, so that a changed key is seen for what it is."""
    supported = public_key.get_certificate_algs() + public_key.get_public_key_algs()
    usual = public_key.get_default_certificate_algs() + public_key.get_default_public_key_algs()
    names = _allowed(route, "hostkeyalgorithms", supported, usual)
    known = {name.decode() for key in expected.keys for name in key.sig_algorithms}
    certificates = [name for name in names if _CERTIFICATE in name and expected.authorities]
    return certificates + sorted((name for name in names if _CERTIFICATE not in name), key=lambda n: n not in known)


def _allowed(route: Route, keyword: str, supported: Sequence[bytes], usual: Sequence[bytes]) -> list[str]:
    if not route.text(keyword):
        return [name.decode() for name in usual]
    return [name for name in route.text(keyword).split(",") if name.encode() in supported]
