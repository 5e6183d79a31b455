"""Which job a shadow serves now. Shadows are reused, and their arguments name only the first."""

import contextlib
import re
from typing import Dict, Set

from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..logs.files import Log
from ..logs.follower import Place
from ..logs.reading import read_on

WINDOW = 16 << 20
_NEWS = re.compile(rb"hadow pid (?:= (\d+)|(\d+) switching to job (\d+\.\d+))")


class ShadowJobs:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._place = Place()
        self.switched: Dict[int, str] = {}

    def update(self, shadows: Set[int]) -> None:
        log = Log("SchedLog", "SCHEDD", self._installation.settings.get("SCHEDD_LOG", ""), self._installation.reader)
        switched = {pid: job for pid, job in self.switched.items() if pid in shadows}
        with contextlib.suppress(OSError, Refusal):
            for stretch in read_on(log, self._place, WINDOW):
                for started, pid, job in _NEWS.findall(stretch.data):
                    if started:
                        switched.pop(int(started), None)
                    else:
                        switched[int(pid)] = job.decode()
        self.switched = switched
