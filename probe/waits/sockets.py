"""This machine's sockets, asked of the kernel as `ss` asks: only that way tells peers, and when bytes last moved."""

import contextlib
import socket
import struct
from typing import Dict, Iterator, NamedTuple, Optional, Tuple

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY = 4, 20
_DUMP_REQUEST = 0x301
_HEADER = struct.Struct("=IHHII")
_ESTABLISHED, _SYN_SENT, _TIME_WAIT, _LISTEN = 1, 2, 6, 10
_INET_DIAG_INFO = 2
_UNIX_DIAG_NAME, _UNIX_DIAG_PEER = 0, 2
_UNIX_SHOW_NAME_AND_PEER = 0x5
_INET_MESSAGE, _UNIX_MESSAGE = 72, 16  # the sizes of what precedes the attributes
_LAST_DATA_SENT, _LAST_DATA_RECEIVED, _BYTES_RECEIVED = 44, 52, 128  # offsets in struct tcp_info

Endpoint = Tuple[str, int]


class TcpSocket(NamedTuple):
    state: int
    local: Endpoint
    remote: Endpoint
    unsent: int  # bytes that the peer has not taken
    quiet_for: Optional[float]  # seconds since a byte went either way
    received: Optional[int]

    @property
    def is_connected(self) -> bool:
        return self.state == _ESTABLISHED

    @property
    def is_connecting(self) -> bool:
        return self.state == _SYN_SENT

    @property
    def is_listening(self) -> bool:
        return self.state == _LISTEN


class UnixSocket(NamedTuple):
    name: str
    peer: Optional[int]  # the inode of the other end


def endpoint_text(endpoint: Endpoint) -> str:
    host, port = endpoint
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def tcp_sockets() -> Dict[int, TcpSocket]:
    """Returns them by inode. The kernel's own sockets, such as NFS's, have none and get a negative number."""
    found: Dict[int, TcpSocket] = {}
    for family in (socket.AF_INET, socket.AF_INET6):
        states = 0xFFF & ~(1 << _TIME_WAIT)
        request = struct.pack("=BBBxI48x", family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), states)
        for message in _dump(request):
            local_port, remote_port = struct.unpack_from("!HH", message, 4)
            unsent, _, inode = struct.unpack_from("=III", message, 60)
            info = _attributes(message[_INET_MESSAGE:]).get(_INET_DIAG_INFO, b"")
            quiet_for = received = None
            if len(info) >= _BYTES_RECEIVED + 8:
                ages = [struct.unpack_from("=I", info, at)[0] for at in (_LAST_DATA_SENT, _LAST_DATA_RECEIVED)]
                quiet_for = min(ages) / 1000
                received = struct.unpack_from("=Q", info, _BYTES_RECEIVED)[0]
            local, remote = (_host(family, message[8:24]), local_port), (_host(family, message[24:40]), remote_port)
            found[inode or -len(found) - 1] = TcpSocket(message[1], local, remote, unsent, quiet_for, received)
    return found


def unix_sockets() -> Dict[int, UnixSocket]:
    found: Dict[int, UnixSocket] = {}
    for message in _dump(struct.pack("=BxxxIII8x", socket.AF_UNIX, 0xFFFFFFFF, 0, _UNIX_SHOW_NAME_AND_PEER)):
        attributes = _attributes(message[_UNIX_MESSAGE:])
        name = attributes.get(_UNIX_DIAG_NAME, b"").rstrip(b"\0").replace(b"\0", b"@").decode(errors="replace")
        peer = struct.unpack("=I", attributes[_UNIX_DIAG_PEER])[0] if _UNIX_DIAG_PEER in attributes else None
        found[struct.unpack_from("=I", message, 4)[0]] = UnixSocket(name, peer)
    return found


def _host(family: int, packed: bytes) -> str:
    host = socket.inet_ntop(family, packed[:4] if family == socket.AF_INET else packed)
    return host[len("::ffff:") :] if host.startswith("::ffff:") else host


def _dump(request: bytes) -> Iterator[bytes]:
    """Yields the kernel's answers, or nothing where it lacks the module or a sandbox forbids the question."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(2)
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 1, 0) + request)
        while True:
            data, at = kernel.recv(1 << 16), 0
            while at < len(data):
                length, kind, _, _, _ = _HEADER.unpack_from(data, at)
                if kind != _SOCK_DIAG_BY_FAMILY:  # the end, or an error
                    return
                yield data[at + _HEADER.size : at + length]
                at += _aligned(length)


def _attributes(data: bytes) -> Dict[int, bytes]:
    found: Dict[int, bytes] = {}
    at = 0
    while at + 4 <= len(data):
        length, kind = struct.unpack_from("=HH", data, at)
        found[kind] = data[at + 4 : at + length]
        at += _aligned(max(length, 4))
    return found


def _aligned(length: int) -> int:
    return (length + 3) & ~3
