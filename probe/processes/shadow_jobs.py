"""Which job a shadow serves now. Shadows are reused, and their arguments name only the first."""

import contextlib
import os
import re
from typing import Dict, Optional, Set, Tuple

from ..base.owner import open_as
from ..base.refusal import Refusal
from ..condor.installations import Installation

WINDOW = 16 << 20
_NEWS = re.compile(rb"hadow pid (?:= (\d+)|(\d+) switching to job (\d+\.\d+))")


class ShadowJobs:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._position: Optional[Tuple[int, int]] = None  # inode and offset in SchedLog
        self.switched: Dict[int, str] = {}

    def update(self, shadows: Set[int]) -> None:
        path = self._installation.settings.get("SCHEDD_LOG", "")
        switched = {pid: job for pid, job in self.switched.items() if pid in shadows}
        rotated = self._position is None or os.stat(path).st_ino != self._position[0]
        for file in [path + ".old", path] if rotated else [path]:
            with contextlib.suppress(OSError, Refusal):
                for started, pid, job in _NEWS.findall(self._unread(file)):
                    if started:
                        switched.pop(int(started), None)
                    else:
                        switched[int(pid)] = job.decode()
        self.switched = switched

    def _unread(self, path: str) -> bytes:
        with os.fdopen(open_as(self._installation.reader, path), "rb") as file:
            status = os.fstat(file.fileno())
            inode, offset = self._position or (None, 0)
            start = max(offset if inode == status.st_ino and offset <= status.st_size else 0, status.st_size - WINDOW)
            file.seek(start)
            text = file.read(WINDOW)
        text = text[: text.rfind(b"\n") + 1]
        self._position = status.st_ino, start + len(text)
        return text
