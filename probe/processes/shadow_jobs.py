"""Which job a shadow serves now. Shadows are reused, and their arguments name only the first."""

import contextlib
import re
from typing import Dict, Optional, Set

from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..logs.files import Log
from ..logs.follower import Place
from ..logs.reading import read_on

WINDOW = 16 << 20
_NEWS = re.compile(rb"hadow pid (?:= (\d+)|(\d+) switching to job (\d+\.\d+))")


class ShadowJobs:
    def __init__(self, installation: MasterInstallation) -> None:
        self._installation = installation
        self._places: Dict[str, Place] = {}  # in each schedd's log
        self.switched: Dict[str, Dict[int, str]] = {}  # by schedd, as DAEMON_LIST names it, and then by pid

    def update(self, shadows: Set[int]) -> None:
        for schedd in self._installation.runs("SCHEDD"):
            self._read(schedd.name, shadows)

    def job_of(self, schedd: Optional[str], shadow: int) -> Optional[str]:
        """Returns the job that the shadow has switched to, or None if it still serves its first."""
        return self.switched.get(schedd or "", {}).get(shadow)

    def _read(self, schedd: str, shadows: Set[int]) -> None:
        log = Log("SchedLog", "SCHEDD", self._installation.log_of(schedd), self._installation.reader)
        switched = {pid: job for pid, job in self.switched.get(schedd, {}).items() if pid in shadows}
        with contextlib.suppress(OSError, Refusal):
            for stretch in read_on(log, self._places.setdefault(schedd, Place()), WINDOW):
                for started, pid, job in _NEWS.findall(stretch.data):
                    if started:
                        switched.pop(int(started), None)
                    else:
                        switched[int(pid)] = job.decode()
        self.switched[schedd] = switched
