"""The schedd's ad of a rescued job, with its file names as they were in the rescued run."""

import re
from typing import Any, Dict, List, Optional, Sequence

from ..base.job_status import REMOVED
from ..base.names import SlotName, host_of
from ..base.universes import PARALLEL_UNIVERSE
from ..context import Json

URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# condortop sets it to the start of the run whose end it has recorded, so that no end counts twice.
ENDED_RUN = "CondortopEndedRun"
ENDED_ON = "CondortopEndedOn"  # that run's slot, or all of a parallel job's
# The attributes whose `$$()` the schedd expands at each match.
EXPANDED = (
    *("Out", "Err", "In", "Cmd", "TransferInput", "TransferOutput", "TransferOutputRemaps"),
    *("OutputDestination", "OutputDirectory"),
)
_NODE = "#pArAlLeLnOdE#"
_ATTRIBUTES = (
    *EXPANDED,
    *(f"MATCH_EXP_{name}" for name in EXPANDED),
    *("GlobalJobId", "Owner", "JobStatus", "JobUniverse", "QDate", "Iwd", "JobCurrentStartDate", ENDED_RUN, ENDED_ON),
    *("TerminationPending", "AllRemoteHosts", "StageInFinish", "SUBMIT_Iwd", "SUBMIT_TransferOutputRemaps"),
)


def columns(more: Sequence[str]) -> List[str]:
    return sorted({*_ATTRIBUTES, *more})


class JobAd:
    def __init__(self, ad: Json, slot: str = "", host: str = "") -> None:
        """`JobStatus` is None for an ad from the history. The slot tells which node of a parallel job is meant."""
        self._ad = dict(ad)
        self.expansions: Dict[str, str] = {}
        for name in EXPANDED:
            if "$$(" in self.text(name) and self.text(f"MATCH_EXP_{name}"):
                self._ad[name] = self.expansions[name] = self.text(f"MATCH_EXP_{name}")
        self.slots: List[str] = []  # of a parallel job's nodes
        if ad.get("JobUniverse") == PARALLEL_UNIVERSE:
            if ad.get("TerminationPending") and ad.get(ENDED_ON):
                self.slots = self.names(ENDED_ON)
            else:
                self.slots = self.names("AllRemoteHosts")
        self.node = self._node_in(slot, host)
        for name in EXPANDED:
            if self.node is not None and _NODE in self.text(name):
                self._ad[name] = self.text(name).replace(_NODE, str(self.node))
        self.is_spooled = bool(ad.get("StageInFinish"))
        has_left_queue = ad.get("JobStatus") in (None, REMOVED)
        if self.is_spooled and has_left_queue and self.text("SUBMIT_Iwd"):
            # Its folder in SPOOL has gone with it.
            self._ad["Iwd"] = self.text("SUBMIT_Iwd")
            self._ad["TransferOutputRemaps"] = self.text("SUBMIT_TransferOutputRemaps")
            self.is_spooled = False

    def _node_in(self, slot: str, host: str) -> Optional[int]:
        wanted = SlotName.on_machine(slot).slot.lower(), host.lower()
        places = [(SlotName.on_machine(name).slot, host_of(name)) for name in map(str.lower, self.slots)]
        if wanted not in places:
            return None
        return places.index(wanted)

    def get(self, name: str) -> Any:
        return self._ad.get(name)

    def text(self, name: str) -> str:
        value = self._ad.get(name)
        return value if isinstance(value, str) else ""

    def names(self, attribute: str) -> List[str]:
        return [name.strip() for name in self.text(attribute).split(",") if name.strip()]

    @property
    def folder(self) -> str:
        return self.text("Iwd")

    @property
    def run_started(self) -> Optional[int]:
        """The start of the job's last run. The extra shadow that completes a job does not count as a run."""
        started = self._ad.get("JobCurrentStartDate")
        if self._ad.get("TerminationPending") and self._ad.get(ENDED_RUN):
            started = self._ad[ENDED_RUN]
        return started if isinstance(started, int) else None

    def has_unknown_names(self) -> bool:
        """True if a name of its output still holds a part that only the run's match could tell."""
        outputs = ("Out", "Err", "TransferOutput", "TransferOutputRemaps", "OutputDirectory")
        return any("$$(" in self.text(name) or _NODE in self.text(name) for name in outputs)
