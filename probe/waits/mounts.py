"""Which mount a path lies on, and how its server is doing. Nothing here touches a file system that could hang."""

import os
import re
from typing import List, NamedTuple, Optional

from ..processes.procfs import read_whole

MOST_LINKS = 40
_SERVED = ("nfs", "cifs", "smb", "ceph", "lustre", "gpfs", "afs", "fuse", "beegfs", "9p", "autofs")


class Mount(NamedTuple):
    path: str
    type: str
    source: str
    options: str

    @property
    def may_hang(self) -> bool:
        """True if a server or a program stands behind the mount."""
        return self.type.startswith(_SERVED) and self.type not in ("nfsd", "fusectl")

    def option(self, name: str) -> str:
        found = re.search(rf"(?:^|,){name}=([^,]*)", self.options)
        return found.group(1) if found else ""

    def __str__(self) -> str:
        return f"{self.path} ({self.type}, {self.source})"


def _unescaped(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found.group(1), 8)), word)


def parse_mounts(text: bytes) -> List[Mount]:
    """Returns the deepest mounts first. Of several in one place, the one on top comes first."""
    rows = [line.split() for line in reversed(os.fsdecode(text).splitlines())]
    mounts = [Mount(_unescaped(row[1]), row[2], _unescaped(row[0]), row[3]) for row in rows if len(row) > 3]
    return sorted(mounts, key=lambda mount: -len(mount.path))


def mounts_of(pid: int) -> List[Mount]:
    return parse_mounts(read_whole(f"/proc/{pid}/mounts"))


def mount_of(path: str, mounts: List[Mount]) -> Optional[Mount]:
    return next((mount for mount in mounts if (path + "/").startswith(mount.path.rstrip("/") + "/")), None)


def resolve(pid: int, path: str, mounts: List[Mount]) -> str:
    """Follows links as that process would, but only as far as the first mount that may hang."""
    done, left, links = "/", path.split("/"), 0
    while left:
        step = os.path.normpath(os.path.join(done, left.pop(0)))
        mount = mount_of(step, mounts)
        if links > MOST_LINKS or (mount and mount.may_hang):
            return os.path.normpath(os.path.join(step, *left))
        try:
            target = os.readlink(f"/proc/{pid}/root{step}")
        except OSError:
            done = step
            continue
        links += 1
        left = target.split("/") + left
        if target.startswith("/"):
            done = "/"
    return done


class NfsHealth(NamedTuple):
    replies: int  # how many the server has sent so far
    silent_for: Optional[int]  # seconds since its last one; known once an NFSv4 lease has run out


def nfs_health(mountstats: bytes, path: str) -> Optional[NfsHealth]:
    sections = os.fsdecode(mountstats).split("device ")
    heading = re.compile(r"\S+ mounted on (\S+) with fstype nfs4? ")
    for section in reversed(sections):
        found = heading.match(section)
        if not found or _unescaped(found.group(1)) != path:
            continue
        # One line for each connection. Its counters: port, binds, connects, connect time, idle time, sends, replies.
        replies = re.findall(r"xprt:\s+(?:tcp|rdma)(?: \d+){6} (\d+)", section)
        if not replies:
            return None
        lease = re.search(r"lease_time=(\d+),lease_expired=([1-9]\d*)", section)
        silent_for = int(lease.group(1)) + int(lease.group(2)) if lease else None
        return NfsHealth(sum(map(int, replies)), silent_for)
    return None
