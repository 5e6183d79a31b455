"""Finds a suspect and its peers in the collector."""

import contextlib
import re
import socket
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.refusal import Refusal
from ..condor.ads import Ad, all_of, quote
from ..condor.installations import MasterInstallation, is_address
from ..condor.query import COLLECTOR, FIRST_SLOTS, ToolQuery, ask, is_plain_name, listed_daemon
from ..condor.unanswered import AskedDaemon

DEADLINE = 8
MOST_PEERS = 12
# What a job may depend on, and what should be alike on machines that do the same work.
COMPARED = """
    UidDomain FileSystemDomain CondorVersion OpSysAndVer Arch OfflineUniverses DockerOfflineReason HasSingularity
    HasDocker HasFileTransfer HasFileTransferPluginMethods TotalGPUs TotalCpus DetectedMemory TotalMemory TotalDisk
""".split()  # noqa: SIM905
_COLUMNS = ["Name", "Machine", "MyAddress", "MyCurrentTime", "LastHeardFrom", "time()", "ClockMin", "DaemonStartTime"]
_AD_TYPES = (("STARTD", "Machine"), ("SCHEDD", "Scheduler"), ("MASTER", "DaemonMaster"))
_HOST_AND_PORT = re.compile(r"<\[?([\w.:%-]+?)\]?:(\d{1,5})[?>]", re.ASCII)
_IP = re.compile(r"[\d.]+|[\da-f]*:[\da-f:.]+")


class Listed(NamedTuple):
    """A daemon as the collector lists it."""

    daemon: str
    name: str
    host: str
    address: str
    ad: Ad

    @property
    def host_and_port(self) -> Tuple[str, int]:
        found = _HOST_AND_PORT.match(self.address)
        if found is None:
            raise Refusal("its ad has no address that could be used")
        return found.group(1), int(found.group(2))

    def number(self, attribute: str) -> Optional[float]:
        return as_number(self.ad.get(attribute))

    def asked(self, installation: MasterInstallation, pool: Optional[str]) -> AskedDaemon:
        return listed_daemon(installation, self.daemon, self.name, pool)

    def compared(self) -> Dict[str, str]:
        return {name: _plain(name, self.ad[name]) for name in COMPARED if self.ad.get(name) is not None}


def as_number(value: Any) -> Optional[float]:
    if isinstance(value, (int, float)) and abs(value) < 1e15:
        return value
    return None


def _plain(name: str, value: Any) -> str:
    if name == "CondorVersion":
        return " ".join(str(value).split()[1:2])
    if name == "HasFileTransferPluginMethods":  # their order is by chance
        return ",".join(sorted(str(value).split(",")))
    return str(value)


def name_of(host: str) -> str:
    """Returns an IP address's name, if it has one. Any other name stays."""
    if _IP.fullmatch(host):
        with contextlib.suppress(OSError):
            return socket.gethostbyaddr(host)[0]
    return host


def addresses_of(host: str) -> List[str]:
    with contextlib.suppress(OSError, UnicodeError):
        return [str(each[4][0]) for each in socket.getaddrinfo(host, None)]
    return []


def daemons_of(installation: MasterInstallation, host: str, pool: Optional[str]) -> Dict[str, Listed]:
    """Returns the machine's main startd, schedd and master in that order, as far as the collector lists them."""
    if not is_plain_name(host):
        raise Refusal("its name is none that HTCondor would use")
    if _IP.fullmatch(host):
        is_it = _starts_with("MyAddress", f"<{host}:")
    elif "." in host:
        is_it = f"Machine == {quote(host)}"
    else:
        is_it = f"(Machine == {quote(host)} || {_starts_with('Machine', host + '.')})"
    daemons: Dict[str, Listed] = {}
    for daemon, kind in _AD_TYPES:
        found = _listed(installation, daemon, kind, is_it, pool)
        if found:
            daemons[daemon] = min(found, key=lambda each: len(each.name))  # a glidein's name is longer
    return daemons


def peers_of(installation: MasterInstallation, suspects: Sequence[str], pool: Optional[str]) -> List[Listed]:
    others = all_of(*(f"Machine != {quote(host)}" for host in suspects), "Offline =!= true")
    return list({each.host: each for each in _listed(installation, "STARTD", "Machine", others, pool)}.values())


def _starts_with(attribute: str, start: str) -> str:
    return f"substr({attribute}, 0, {len(start)}) == {quote(start)}"


def _listed(
    installation: MasterInstallation, daemon: str, kind: str, constraint: Optional[str], pool: Optional[str]
) -> List[Listed]:
    if daemon == "STARTD":
        constraint = all_of(constraint, FIRST_SLOTS)
    query = ToolQuery(COLLECTOR, [*_COLUMNS, *COMPARED], constraint, kind, pool=pool, limit=MOST_PEERS)
    found: List[Listed] = []
    for ad in ask(installation, query, DEADLINE).ads():
        name, address = str(ad.get("Name")), str(ad.get("MyAddress"))
        if daemon == "STARTD":
            name = name.split("@", 1)[-1]
        if is_plain_name(name) and is_address(address):
            found.append(Listed(daemon, name, str(ad.get("Machine")), address, ad))
    return found
