"""Everything known at one moment: what rules judge, the screen draws and `check` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .coverage import Coverage
from .finding import BlindSpot, Finding
from .machine import Machine
from .pool import Pool


class Mode(str, Enum):
    LIVE = "live"
    FILES = "files"  # --logs: `now` is the newest record
    REPLAY = "replay"


class Progress(NamedTuple):
    """Long work under way."""

    what: str
    done: float
    total: float | None = None


@dataclass(frozen=True)
class State:
    mode: Mode = Mode.LIVE
    now: float = 0.0
    machines: Mapping[str, Machine] = field(default_factory=dict[str, Machine])  # by key, in the order opened
    pool: Pool | None = None
    findings: tuple[Finding, ...] = ()  # gravest first, each symptom after its cause
    blind_spots: tuple[BlindSpot, ...] = ()
    progress: Progress | None = None
    settled: bool = False  # every source has reported, and no rule is waiting to be sure
    judged: bool = True  # False only for a screen's first rows, which do not wait for the rules
    coverage: Coverage = field(default_factory=Coverage)

    def machine(self, host: str | None) -> Machine | None:
        """By the name that it was opened by, or its own."""
        found = self.machines.get(host or "")
        return found or next((machine for machine in self.machines.values() if machine.name == host), None)
