"""Who is at the other end of a pipe, a socket, a lock or a FUSE mount."""

import os
import re
from typing import Dict, List, Optional, Tuple

from ..processes.procfs import link, read, read_whole
from .mounts import Mount
from .sockets import TcpSocket, UnixSocket, tcp_sockets, unix_sockets

MOST_DESCRIPTORS = 4096  # read of each process
MOST_IN_ALL = 200_000


def descriptors(pid: int) -> Dict[int, str]:
    """Returns what each descriptor has open. Links are only read: a stat would hang where the process does."""
    try:
        names = os.listdir(f"/proc/{pid}/fd")[:MOST_DESCRIPTORS]
    except OSError:
        return {}
    return {int(name): link(f"/proc/{pid}/fd/{name}") or "" for name in names}


def socket_inode(target: str) -> Optional[int]:
    found = re.match(r"socket:\[(\d+)\]$", target)
    return int(found.group(1)) if found else None


def _access_mode(pid: int, descriptor: int) -> Optional[int]:
    found = re.search(rb"flags:\s*([0-7]+)", read(f"/proc/{pid}/fdinfo/{descriptor}"))
    return int(found.group(1), 8) & os.O_ACCMODE if found else None


class Peers:
    """The machine at one moment. Each table is read when it is first needed, and then serves all questions."""

    def __init__(self) -> None:
        self._holders: Optional[Dict[str, List[Tuple[int, int]]]] = None
        self._tcp: Optional[Dict[int, TcpSocket]] = None
        self._unix: Optional[Dict[int, UnixSocket]] = None

    @property
    def tcp(self) -> Dict[int, TcpSocket]:
        if self._tcp is None:
            self._tcp = tcp_sockets()
        return self._tcp

    @property
    def unix(self) -> Dict[int, UnixSocket]:
        if self._unix is None:
            self._unix = unix_sockets()
        return self._unix

    def holders(self, target: str) -> List[Tuple[int, int]]:
        """Returns the pid and descriptor of each process that has the target open."""
        if self._holders is None:
            self._holders = {}
            count = 0
            for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
                if count >= MOST_IN_ALL:
                    break
                held = descriptors(pid)
                count += len(held)
                for descriptor, each in held.items():
                    self._holders.setdefault(each, []).append((pid, descriptor))
        return self._holders.get(target, [])

    def across_pipe(self, pid: int, descriptor: int, pipe: str) -> List[int]:
        ours = _access_mode(pid, descriptor)
        return sorted({other for other, its in self.holders(pipe) if _access_mode(other, its) != ours})

    def across_tcp(self, ours: TcpSocket) -> List[int]:
        """Returns the other end's pids, if it is on this machine. An unaccepted connection is its listener's."""
        mirrored = (inode for inode, each in self.tcp.items() if (each.local, each.remote) == (ours.remote, ours.local))
        inode = next(mirrored, None)
        if inode is not None and inode < 0:
            listeners = (at for at, each in self.tcp.items() if each.is_listening and each.local[1] == ours.remote[1])
            inode = next(listeners, None)
        return self.with_socket(inode)

    def with_socket(self, inode: Optional[int]) -> List[int]:
        if not inode:
            return []
        return sorted({pid for pid, _ in self.holders(f"socket:[{inode}]")})

    def fuse_servers(self, mount: Mount) -> List[int]:
        """The kernel does not say which server has which mount, but a server's arguments mostly do."""
        if not mount.type.startswith("fuse"):
            return []
        servers = sorted({pid for pid, _ in self.holders("/dev/fuse")})
        named = [pid for pid in servers if os.fsencode(mount.path) in read(f"/proc/{pid}/cmdline").split(b"\0")]
        if named:
            return named
        return servers if len(servers) == 1 else []

    def is_connected_to(self, mount: Mount) -> Optional[bool]:
        """True if the NFS client has a connection to the mount's server, or None where that cannot be told."""
        if not mount.option("proto").startswith("tcp") or not self.tcp:
            return None
        server = mount.option("addr"), int(mount.option("port") or 0) or 2049
        return any(each.is_connected and each.remote == server for each in self.tcp.values())


def lock_holders(pid: int, descriptor: int) -> List[int]:
    """Returns who holds the awaited lock. In /proc/locks, a waiter has the holder's number and an arrow."""
    inode = re.search(rb"ino:\s*(\d+)", read(f"/proc/{pid}/fdinfo/{descriptor}"))
    line = re.compile(rb"^(\d+): +(-> )?\S+ +\S+ +\S+ +(-?\d+) \w+:\w+:(\d+) ", re.MULTILINE)
    locks = line.findall(read_whole("/proc/locks"))
    awaited = {number for number, waits, owner, _ in locks if waits and int(owner) == pid}
    if not awaited and inode:  # a lock on an open file description names no pid
        awaited = {number for number, waits, _, file in locks if waits and file == inode.group(1)}
    return sorted({int(owner) for number, waits, owner, _ in locks if number in awaited and not waits} - {-1, 0})
