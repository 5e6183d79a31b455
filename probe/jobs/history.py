"""Follows the schedd's history file. Reading it costs the schedd nothing, and works while the schedd is down."""

import re
import time
from typing import List

from ..condor.ads import Ad, read_values
from ..condor.installations import Installation
from ..logs.files import Log
from ..logs.follower import Place
from ..logs.reading import read_on

RECENT = 3600
MOST_BYTES = 4 << 20  # at a time; about a thousand jobs
_BANNER = re.compile(rb"^\*\*\* [^\n]*\n", re.MULTILINE)
_WANTED = [
    *("ClusterId", "ProcId", "Owner", "JobStatus", "EnteredCurrentStatus", "CompletionDate", "JobCurrentStartDate"),
    *("LastRemoteHost", "ExitCode", "ExitBySignal", "ExitSignal"),
]


def job_id(ad: Ad) -> str:
    return "{}.{}".format(ad.get("ClusterId"), ad.get("ProcId"))


class History:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self._place = Place(modified=time.time() - RECENT)
        self._unfinished = b""  # an ad whose banner, which ends it, has not been written yet

    def read(self) -> List[Ad]:
        """The jobs that have left the queue since the last call, or at first within the last hour."""
        path = self.installation.settings.get("HISTORY")
        if not path:
            return []
        ads: List[Ad] = []
        for stretch in read_on(Log("history", "HISTORY", path, self.installation.reader), self._place, MOST_BYTES):
            begun = self._unfinished if stretch.offset and not stretch.after_gap else b""
            *texts, unfinished = _BANNER.split(begun + stretch.data)
            self._unfinished = unfinished[-MOST_BYTES:]
            is_cut = stretch.after_gap and stretch.offset > 0
            ads += [read_values(text.decode(errors="replace"), _WANTED) for text in texts[1 if is_cut else 0 :]]
        oldest = time.time() - RECENT
        return [
            ad for ad in ads if isinstance(ad.get("EnteredCurrentStatus"), int) and ad["EnteredCurrentStatus"] > oldest
        ]
