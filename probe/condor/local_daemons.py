"""Where this machine's daemons listen, and whether connections are waiting for them there."""

import contextlib
import re
from typing import Callable, Iterator, List, Optional

from ..base.refusal import Refusal
from .installations import MasterInstallation, is_address
from .unanswered import AskedDaemon

NET = "/proc/net"
_UNIX_CONNECTING, _TCP_LISTEN = b"02", b"0A"
_PORT = re.compile(r":(\d{1,5})[?>]")
_SOCKET = re.compile(r"[?&]sock=([^&>]+)")


def find_address(installation: MasterInstallation, daemon: str) -> Optional[str]:
    """Returns the daemon's address without asking the collector, whose silence would be blamed on this daemon."""
    address = installation.address(daemon)
    if address:
        return address
    master = installation.address("MASTER") or ""
    if daemon == "SHARED_PORT":
        if "sock=" not in master:
            return None
        return re.sub(r"sock=[^&>]+", "sock=self", master)
    try:
        log = installation.read_end(installation.log_of(daemon), 1 << 20).decode(errors="replace")
    except (OSError, Refusal):
        log = ""
    logged = [each for each in re.findall(r"DaemonCore: [Cc]ommand [Ss]ocket at (<\S+>)", log) if is_address(each)]
    if logged:
        return logged[-1]
    local_name = installation.daemon(daemon).local_name
    if local_name and "-local-name" in installation.settings.get(daemon + "_ARGS", "") and "sock=" in master:
        return re.sub(r"sock=[^&>]+", "sock=" + local_name.lower(), master)
    # Behind a shared port, a master names its children's sockets after its own.
    if "sock=master_" in master:
        return master.replace("sock=master_", f"sock={daemon.lower()}_")
    return None


def local_daemon(installation: MasterInstallation, name: str) -> AskedDaemon:
    def addresses() -> List[Optional[str]]:
        # Root's tools take a schedd's and a collector's second port.
        return [find_address(installation, name), installation.address(name, "SUPER_ADDRESS_FILE")]

    return AskedDaemon(f"{name} in {installation.settings.get('LOG')}", _Backlog(addresses).sign, is_local=True)


def daemon_at(address: str) -> AskedDaemon:
    return AskedDaemon(address, _Backlog(lambda: [address]).sign, is_local=True)


def is_this_machine(installation: MasterInstallation, collector: str) -> bool:
    """True if that entry of COLLECTOR_HOST names this machine."""
    host = re.split(r"[:?]", collector)[0].lower()
    return host in (installation.settings.get(name, "").lower() for name in ("FULL_HOSTNAME", "HOSTNAME", "IP_ADDRESS"))


class _Backlog:
    """The kernel tells anyone how many connections a daemon has yet to accept. One that accepts them is alive."""

    def __init__(self, addresses: Callable[[], List[Optional[str]]]) -> None:
        self._find_addresses = addresses
        self._addresses: List[str] = []
        self._waiting = 0

    def sign(self) -> Optional[str]:
        self._addresses = self._addresses or [each for each in self._find_addresses() if each]
        before, self._waiting = self._waiting, sum(map(_waiting_at, self._addresses))
        # The queue of an overloaded daemon is seldom empty, but it does get shorter.
        if self._waiting == 0 or self._waiting < before:
            return None
        return "not accepting"


def _waiting_at(address: str) -> int:
    """Counts the connections that wait at the daemon's socket, or else at its port, which may be a shared one."""
    socket, port = _SOCKET.search(address), _PORT.search(address)
    waiting = _waiting_at_socket(socket.group(1)) if socket else 0
    if port and not waiting:
        return _waiting_at_port(int(port.group(1)))
    return waiting


def _waiting_at_socket(name: str) -> int:
    return sum(fields[5] == _UNIX_CONNECTING for fields in _rows("unix", f"/{name}\n".encode()))


def _waiting_at_port(port: int) -> int:
    own = b":%04X" % port
    rows = [*_rows("tcp", own), *_rows("tcp6", own)]
    listeners = [fields for fields in rows if fields[1].endswith(own) and fields[3] == _TCP_LISTEN]
    return sum(int(fields[4].partition(b":")[2], 16) for fields in listeners)


def _rows(table: str, holding: bytes) -> Iterator[List[bytes]]:
    """Yields the table's rows that hold those bytes. Without /proc there are none, and no question is withheld."""
    with contextlib.suppress(OSError), open(f"{NET}/{table}", "rb") as file:
        for line in file:
            fields = line.split() if holding in line else []
            if len(fields) >= 8:
                yield fields
