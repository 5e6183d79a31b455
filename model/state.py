"""Everything known at one moment: what rules judge, the screen draws and `check` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from .coverage import Coverage
from .finding import BlindSpot, Finding
from .flow import Flow
from .investigation import Investigation
from .job_key import JobKey
from .machine import Machine
from .names import host_of
from .pool import Pool, PoolMachine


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
    investigations: Mapping[str, Investigation] = field(default_factory=dict[str, Investigation])  # by host
    flow: Flow = ()

    def machine(self, host: str | None) -> Machine | None:
        """Finds a machine by the name that it was opened by, or by its own name."""
        if found := self.machines.get(host or ""):
            return found
        return next((machine for machine in self.machines.values() if machine.name == host), None)

    def pool_machine(self, host: str) -> PoolMachine | None:
        """Returns the machine as the collector lists it, or None if it does not or no pool is watched."""
        if self.pool is None:
            return None
        return self.pool.machines.get(host)

    def is_windows(self, host: str | None) -> bool:
        """True if the machine, its logs or its ads say so."""
        machine, listed = self.machine(host), self.pool_machine(host or "")
        if machine is None and self.mode is Mode.FILES:  # a paste, or logs that name no host
            return bool(self.machines) and all(each.is_windows for each in self.machines.values())
        if machine and machine.is_windows:
            return True
        return listed is not None and any(startd.is_windows for startd in listed.startds.values())

    @cached_property
    def schedds(self) -> Mapping[str, str]:
        """Each known schedd's host by its name: the pool's, the watched machines', and those whose jobs these run."""
        hosts: dict[str, str] = {}
        for machine in self.machines.values():
            for name in {slot.schedd for slot in (*machine.slots, *(machine.claims or ()))}:
                if name:
                    hosts[name] = host_of(name)
        if self.pool:
            hosts.update(self.pool.schedds)
        for machine in self.machines.values():
            hosts.update(dict.fromkeys(machine.schedds, machine.name))
        return hosts

    @property
    def has_several_schedds(self) -> bool:
        """True if there is more than one schedd, so that an id alone does not tell which job is meant."""
        return len(self.schedds) > 1

    def submit_host(self, job: JobKey | None) -> str | None:
        """Returns the machine of the job's schedd. For a schedd that nothing lists, it is read from the name."""
        if job is None or job.schedd is None:
            return None
        return self.schedds.get(job.schedd) or host_of(job.schedd) or None
