"""How a job's output is getting on: where it goes, and when a byte last moved."""

import contextlib
import os
import re
import time
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple

from ..base.owner import account_of, open_as
from ..base.refusal import Refusal
from ..processes.family import Member
from ..processes.procfs import read
from .peers import Peers, descriptors, socket_inode
from .sockets import TcpSocket, endpoint_text

if TYPE_CHECKING:
    from ...sources.remote.waits import UploadRow

LEAST_UNSENT = 16 << 10  # fewer unsent bytes are a message, not a file
_MOST_LISTED = 256 << 10
_TRANSFER = re.compile(r"\[[^\]]*\]")
_FIELD = re.compile(r'(Url|LocalFileName) = "([^"\n]{1,2000})"')


def is_uploading_plugin(member: Member) -> bool:
    """True if it has the arguments that a starter gives every plug-in that uploads."""
    return bool(member.starter) and "-upload" in member.argv and member.option("-infile") is not None


def over_connection(connection: TcpSocket) -> Optional["UploadRow"]:
    """Returns a starter's own upload if the other end has stopped taking it."""
    if connection.unsent < LEAST_UNSENT or connection.quiet_for is None:
        return None
    moved = round(time.time() - connection.quiet_for)
    return {"url": None, "addresses": [endpoint_text(connection.remote)], "moved": moved, "answered": True}


class PluginUpload:
    def __init__(self, plugin: Member) -> None:
        self._plugin = plugin
        self._counters: Optional[List[List[bytes]]] = None
        self._moved = 0.0
        self._urls: Optional[List[Tuple[str, str]]] = None

    def progress(self, pids: List[int], peers: Peers) -> Optional["UploadRow"]:
        """Returns None without the right to look into `pids`, which are the plug-in's and its helpers'."""
        targets = [target for pid in pids for target in descriptors(pid).values()]
        if not targets:
            return None
        inodes = filter(None, map(socket_inode, targets))
        connections = [peers.tcp[inode] for inode in inodes if inode in peers.tcp]
        ages = [each.quiet_for for each in connections if each.quiet_for is not None and not each.is_connecting]
        counters = [read(f"/proc/{pid}/io").split()[:4] for pid in pids]
        now = time.time()
        has_moved = counters != self._counters
        if self._counters is None and ages:
            has_moved = False  # at a first look, only the connections can tell
        if has_moved:
            self._moved = now
        self._counters = counters
        if ages and now - min(ages) > self._moved + 1:
            self._moved = max(now - min(ages), self._plugin.started)
        addresses = sorted({endpoint_text(each.remote) for each in connections})[:3]
        answered = not connections or any(each.received != 0 for each in connections)
        return {"url": self._url(targets), "addresses": addresses, "moved": self._moved, "answered": answered}

    def _url(self, open_files: List[str]) -> Optional[str]:
        """Returns the URL of the file that it has open, or else the first one. The query may be secret, and is cut."""
        if self._urls is None:
            self._urls = self._read_list()
        sending = [url for file, url in self._urls if file in open_files] or [url for _, url in self._urls]
        return sending[0].partition("?")[0] if sending else None

    def _read_list(self) -> List[Tuple[str, str]]:
        """Returns each file with its URL. The list lies in the sandbox, so it is read as the job's owner."""
        uid, text = self._plugin.uid, ""
        with contextlib.suppress(OSError, Refusal, ValueError):
            path = os.path.join(f"/proc/{self._plugin.pid}/cwd", os.path.basename(self._plugin.option("-infile") or ""))
            with os.fdopen(open_as(account_of(uid or 0), path, follow=False, deadline=2), "rb") as file:
                text = file.read(_MOST_LISTED).decode(errors="replace")
        transfers: List[Dict[str, str]] = [dict(_FIELD.findall(each)) for each in _TRANSFER.findall(text)]
        return [(each.get("LocalFileName", ""), each["Url"]) for each in transfers if "Url" in each]
