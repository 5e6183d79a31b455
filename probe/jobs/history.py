"""Follows the schedd's history file. Reading it costs the schedd nothing, and works while the schedd is down."""

import re
import time
from typing import List, Optional

from ..base.refusal import Refusal
from ..base.universes import SCHEDULER_UNIVERSE
from ..condor.ads import Ad, read_values
from ..condor.installations import MasterInstallation
from ..logs.files import Log
from ..logs.follower import Place
from ..logs.reading import read_on

RECENT = 3600  # seconds
MOST_BYTES = 4 << 20  # at a time; about a thousand jobs
_BANNER = re.compile(rb"^\*\*\* [^\n]*\n", re.MULTILINE)
_WANTED = [
    *("ClusterId", "ProcId", "Owner", "JobStatus", "EnteredCurrentStatus", "CompletionDate", "JobCurrentStartDate"),
    *("LastRemoteHost", "ExitCode", "ExitBySignal", "ExitSignal", "RemoveReason", "JobUniverse", "UserLog", "Iwd"),
]


def job_id(ad: Ad) -> str:
    return "{}.{}".format(ad.get("ClusterId"), ad.get("ProcId"))


class HistoryFollower:
    def __init__(self, installation: MasterInstallation) -> None:
        self.installation = installation
        self._place = Place(modified=time.time() - RECENT)
        self._unfinished = b""  # an ad whose banner, which ends it, has not been written yet
        self._unread_until = 0

    def read(self) -> List[Ad]:
        """Returns the jobs that have left the queue since the last call, or at first within the last hour."""
        path = self.installation.settings.get("HISTORY")
        if not path:
            return []
        ads: List[Ad] = []
        has_gap = False
        for stretch in read_on(Log("history", "HISTORY", path, self.installation.reader), self._place, MOST_BYTES):
            begun = self._unfinished if stretch.offset and not stretch.after_gap else b""
            *texts, unfinished = _BANNER.split(begun + stretch.data)
            self._unfinished = unfinished[-MOST_BYTES:]
            is_cut = stretch.after_gap and stretch.offset > 0
            if is_cut:  # the first ad lacks its beginning
                texts = texts[1:]
                has_gap = True
            ads += [read_values(text.decode(errors="replace"), _WANTED) for text in texts]
        oldest = time.time() - RECENT
        recent = [_trimmed(ad) for ad in ads if _left_at(ad) > oldest]
        if has_gap and recent and len(recent) == len(ads):
            self._unread_until = _left_at(recent[0])
        return recent

    def gap(self) -> Optional[Refusal]:
        """Returns a problem to report for as long as the last hour holds jobs that were passed over."""
        if self._unread_until <= time.time() - RECENT:
            return None
        return Refusal(f"only {MOST_BYTES >> 20} MB of it are read at a time, so some of the last hour's jobs were not")


def _left_at(ad: Ad) -> int:
    entered = ad.get("EnteredCurrentStatus")
    return entered if isinstance(entered, int) else 0


def _trimmed(ad: Ad) -> Ad:
    """Drops the attributes that locate a job's files, except for a DAGMan: only its files are read afterwards."""
    if ad.get("JobUniverse") == SCHEDULER_UNIVERSE:
        return ad
    return {name: value for name, value in ad.items() if name not in ("JobUniverse", "UserLog", "Iwd")}
