"""One watched machine at one moment: what HTCondor says, joined with what the system shows."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .absence import Absence
from .coverage import LogsRead
from .finding import BlindSpot
from .job_key import JobKey
from .process import Process
from .rescue import Rescue
from .resources import Gpu, Pressure
from .slot import Slot


class LinkState(str, Enum):
    CONNECTING = "connecting"
    UP = "up"
    DOWN = "down"  # the last data is kept, and ages


@dataclass(frozen=True)
class Link:
    state: LinkState = LinkState.CONNECTING
    why: str = ""
    cure: str = ""


@dataclass(frozen=True)
class Usage:
    cpus: int = 0
    cpu: float | None = None  # percent of all cores
    memory_total: int = 0  # bytes
    memory_used: int = 0
    load: tuple[float, ...] = ()
    pressure: Pressure | None = None


@dataclass(frozen=True)
class Contact:
    """How a daemon has been answering our queries."""

    answered: float | None = None  # when it last answered
    silent_since: float | None = None  # when the first query still without an answer was sent
    error: str | None = None  # a refusal or failure, which unlike silence is an answer
    failures: int = 0  # in a row; counted for the collector only
    uptime: float | None = None  # the collector's, if its last answer listed no slot of this machine


@dataclass(frozen=True)
class Daemon:
    name: str  # STARTD
    master: int | None  # pid
    pid: int | None  # None: its master should run it, and does not
    log: str | None = None  # a LogFile's name
    log_touched: float | None = None  # a daemon whose main loop runs touches its log every `touch_interval`
    touch_interval: float = 60.0
    contact: Contact = Contact()
    duty_cycle: float | None = None  # the startd's only
    busy: bool = False  # its log shows work during which it answers nobody, such as a negotiator's cycle
    subsystem: str = ""  # STARTD for STARTD2; empty if it is the name
    takes_commands: bool = True  # False for a script, which cannot be asked whether it lives
    broken: str | None = None  # why a startd has taken resources out of service
    absence: Absence | None = None  # set while a daemon of the site's own master is not running
    schedd: str | None = None  # a schedd's name, as in GlobalJobId
    stopping_since: float | None = None  # when a master was told to shut down fast, if it still runs

    @property
    def kind(self) -> str:
        return self.subsystem or self.name


class Installation(NamedTuple):
    """One master and its configuration. A machine may have several: personal pools, glideins."""

    master: int | None  # pid; None when HTCondor is installed and not running
    owner: str
    version: str | None
    settings: Mapping[str, str]  # the few that we read, by upper-case name
    trusted: bool = True  # it is the site's own, or the user's


class Disk(NamedTuple):
    setting: str  # LOG, SPOOL or EXECUTE
    path: str
    total: int
    free: int
    inodes: int = 0  # 0 where the file system has no such limit, as on Windows
    free_inodes: int = 0


class Freshness(NamedTuple):
    """The age of one source of facts."""

    source: str  # processes, startd, collector, schedd, logs
    time: float | None  # of its last success, on this program's clock
    interval: float  # how often it is asked
    error: str | None = None


@dataclass(frozen=True)
class Machine:
    key: str  # the name that it was opened by
    name: str  # its own full name, as in slot ads and findings
    time: float = 0.0  # of the last sample, on the machine's clock; 0 before the first
    skew: float = 0.0  # its clock minus ours
    link: Link = Link()
    local: bool = False
    user: str = ""  # whom the probe runs as
    privileged: bool = False
    is_windows: bool = False
    usage: Usage = Usage()
    installations: tuple[Installation, ...] = ()
    daemons: tuple[Daemon, ...] = ()
    processes: Mapping[int, Process] = field(default_factory=dict[int, Process])
    slots: tuple[Slot, ...] = ()
    claims: tuple[Slot, ...] | None = None  # the collector's ads of this machine; None until it has answered
    collector: Contact = Contact()  # `answered` is the time of `claims`
    disks: tuple[Disk, ...] = ()
    rescues: tuple[Rescue, ...] = ()  # those of the probe's user that have not been delivered
    gpus: tuple[Gpu, ...] = ()
    freshness: tuple[Freshness, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    files: LogsRead | None = None  # set for a machine that is rebuilt from log files
    complete: bool = False  # every source has reported once, or failed

    @property
    def version(self) -> str | None:
        return next((each.version for each in self.installations if each.version), None)

    @property
    def main_master(self) -> int | None:
        return self.installations[0].master if self.installations else None

    @property
    def is_head(self) -> bool:
        return self._runs("SCHEDD", "COLLECTOR", "NEGOTIATOR")

    @property
    def is_execute(self) -> bool:
        return self._runs("STARTD")

    def _runs(self, *names: str) -> bool:
        """True if the machine runs one of these daemons or is configured to, which is known sooner."""
        listed = (self.setting("DAEMON_LIST") or "").upper().replace(",", " ").split()
        own = [daemon.kind for daemon in self.daemons if daemon.master == self.main_master]
        return any(name in listed or name in own for name in names)

    @property
    def host_option(self) -> str:
        """The option to add to a condortop command so that it acts on this machine."""
        if self.local:
            return ""
        return f" --host {shlex.quote(self.key)}"

    def daemon(self, name: str) -> Daemon | None:
        """Returns the daemon of that name, or else the first of that kind, for when all have local names."""
        named = [daemon for daemon in self.daemons if daemon.name == name]
        return next(iter(named or (daemon for daemon in self.daemons if daemon.kind == name)), None)

    def stopping_since(self, master: int | None) -> float | None:
        """When that master began a fast shutdown, which is how a service stops. None if it has not."""
        return next((each.stopping_since for each in self.daemons if master and each.pid == master), None)

    @property
    def schedds(self) -> list[str]:
        """The names of the machine's schedds, beginning with the site's own main one."""
        daemons = [each for each in self.daemons if each.schedd]
        daemons.sort(key=lambda each: (each.master != self.main_master, each.name != "SCHEDD"))
        return list(dict.fromkeys(str(each.schedd) for each in daemons))

    def schedd_above(self, process: Process) -> str | None:
        """The schedd that started a shadow, a local job or a scheduler job."""
        above = (each for each in self.daemons if (each.master, each.name) == (process.master, process.daemon))
        return next((each.schedd for each in above), None)

    def job_key(self, process: Process) -> JobKey | None:
        """The job that a process runs or serves. A slot's ad tells its schedd; outside a slot, its parent does."""
        if process.job is None:
            return None
        if process.slot is None:
            return JobKey(self.schedd_above(process), process.job)
        for slot in self.slots:
            if process.starter and slot.starter == process.starter and slot.job == process.job:
                return slot.job_key
        return JobKey(None, process.job)

    def setting(self, name: str, master: int | None = None) -> str | None:
        """Returns a setting from that master's configuration, or from the main one if there is no such master."""
        own = [each for each in self.installations if each.master == master]
        return next((each.settings.get(name) for each in own or self.installations), None)
