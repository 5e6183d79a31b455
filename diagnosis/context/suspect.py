"""One suspected machine: what was seen of it, and the findings that made it a suspect."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...model.finding import Finding
from ...model.investigation import Investigation
from ...model.machine import Machine
from ...model.observations import FromAfar, OnMachine
from ..kind import Thresholds
from .base import Context


@dataclass(frozen=True)
class Suspect:
    host: str
    now: float
    thresholds: Thresholds
    harms: Sequence[Finding] = ()  # empty if the user asked for the investigation
    afar: FromAfar | None = None
    inside: OnMachine | None = None
    machine: Machine | None = None  # if it is open
    skew: float | None = None  # its clock minus the head's
    not_run: Mapping[str, str] = field(default_factory=dict[str, str])  # why, by topic

    @property
    def is_head(self) -> bool:
        return self.afar is not None and self.afar["head"]["name"] == self.host

    @property
    def since(self) -> float:
        """When the harm began."""
        return min((harm.since for harm in self.harms), default=self.now)


class SuspectContext(Context):
    """For rules that turn an investigation's failed tests into causes."""

    def __init__(self, suspect: Suspect, investigation: Investigation) -> None:
        super().__init__(suspect.host, suspect.thresholds)
        self.suspect = suspect
        self.investigation = investigation
        self.causes: dict[str, str] = {}  # a cause's id, by the id of each harm that it explains

    def explain(self, harms: Iterable[Finding], cause: Finding) -> Finding:
        """Notes that these harms are to be listed under the cause, and returns the cause."""
        for harm in harms:
            if harm.kind != cause.kind:
                self.causes.setdefault(harm.id, cause.id)
        return cause
