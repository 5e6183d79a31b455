"""Follows the schedd's history file. Reading it costs the schedd nothing, and works while the schedd is down."""

import os
import re
import time
from typing import Any, Dict, List, Optional

from ..base.owner import open_as
from ..condor.installations import Installation

RECENT = 3600
MOST_BYTES = 4 << 20  # at a time; about a thousand jobs
_BANNER = re.compile(rb"^\*\*\* [^\n]*\n", re.MULTILINE)
_WANTED = re.compile(
    rb"\n(ClusterId|ProcId|Owner|JobStatus|EnteredCurrentStatus|CompletionDate|JobCurrentStartDate|LastRemoteHost"
    rb'|ExitCode|ExitBySignal|ExitSignal) = (?:(-?\d{1,18})|"([^"\n]{0,255})"|(true))(?=\r?\n)'
)

Ad = Dict[str, Any]


def job_id(ad: Ad) -> str:
    return "{}.{}".format(ad.get("ClusterId"), ad.get("ProcId"))


class History:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self._inode: Optional[int] = None
        self._offset = 0

    def read(self) -> List[Ad]:
        """The jobs that have left the queue since the last call, or at first within the last hour."""
        path = self.installation.settings.get("HISTORY")
        if not path:
            return []
        try:
            descriptor = open_as(self.installation.reader, path)
        except FileNotFoundError:  # no job has ended yet
            return []
        with os.fdopen(descriptor, "rb") as file:
            status = os.fstat(descriptor)
            if status.st_ino != self._inode or status.st_size < self._offset:
                self._inode, self._offset = status.st_ino, 0
            start = max(self._offset, status.st_size - MOST_BYTES)
            file.seek(start)
            *texts, unfinished = _BANNER.split(file.read(MOST_BYTES))
            skipped, self._offset = start > self._offset, file.tell() - len(unfinished)
        ads = [_parse(text) for text in texts[1 if skipped else 0 :]]
        oldest = time.time() - RECENT
        return [
            ad for ad in ads if isinstance(ad.get("EnteredCurrentStatus"), int) and ad["EnteredCurrentStatus"] > oldest
        ]


def _parse(text: bytes) -> Ad:
    return {
        name.decode(): int(number) if number else bool(true) or string.decode(errors="replace")
        for name, number, string, true in _WANTED.findall(b"\n" + text)
    }
