"""One master's HTCondor: its configuration, its tools, and whose rights they get."""

import os
import re
from typing import Callable, Dict, List, Optional, Sequence, Tuple

from ..base.owner import UserAccount, account_named, current_account, open_as
from ..base.refusal import Refusal
from ..base.system import IS_WINDOWS, find_program, tool_folders
from . import tools
from .daemon_list import ListedDaemon, default_logs, listed_daemons, names_in

CONFIG_DEADLINE = 10
_NO_TOOL = "Add HTCondor's bin folder to PATH."
_NO_TOOL_ON_WINDOWS = "It must be in the folder of the service `condor`, which `sc qc condor` shows."
_SETTING = re.compile(r"^([A-Za-z_][\w.]*) ?= ?(.*?)\r?$", re.MULTILINE)
_ADDRESS = re.compile(r"<[\w.:\[\]?&=+%#~-]+>$")
# A master hands these down to its children; they are not configuration.
_INHERITED = (
    "_CONDOR_ANCESTOR_",
    "_CONDOR_JOB_",
    "_CONDOR_MACHINE_AD",
    "_CONDOR_CHIRP",
    "_CONDOR_WRAPPER",
    "CONDOR_INHERIT",
    "CONDOR_PRIVATE_INHERIT",
)


def is_site_account(uid: Optional[int]) -> bool:
    """True for root and condor, and where the uid is unknown. On Windows this is never a reason for trust."""
    condor = account_named("condor")
    return uid is None or uid == 0 or (condor is not None and uid == condor.uid)


class MasterInstallation:
    def __init__(
        self,
        master: Optional[int],
        owner: UserAccount,
        trusted: bool,
        environment: Dict[str, str],
        executable: Optional[str] = None,
    ) -> None:
        self.master = master  # None if HTCondor is installed and no master is seen
        self.owner = owner
        self.trusted = trusted  # it is the site's own, or belongs to the probe's user
        self.settings: Dict[str, str] = {}  # all of them, expanded, by upper-case name
        self.version: Optional[str] = None
        self.problem: Optional[Refusal] = None  # why the settings could not be read
        self.slot_suffix = ""  # tells its slots from the main installation's
        # The name that its first startd gives itself. A STARTD_NAME made with $(PID) expands otherwise for us.
        self.advertised_name: Optional[str] = None
        self._listed: Tuple[Dict[str, str], Dict[str, ListedDaemon]] = ({}, {})  # with the settings they came from
        self._master_program = executable
        own = {
            name: value
            for name, value in environment.items()
            if name.upper().startswith(("CONDOR_CONFIG", "_CONDOR_")) and not name.startswith(_INHERITED)
        }
        # Another user's tools get nothing of our environment. They get their master's, which their configuration
        # may read with $ENV().
        theirs = {name: value for name, value in environment.items() if not name.startswith(_INHERITED)}
        base = dict(os.environ) if trusted else {"PATH": os.defpath, **theirs}
        if environment:
            base.pop("CONDOR_CONFIG", None)
        self._environment = {**base, **own}

    @property
    def reader(self) -> Optional[UserAccount]:
        """The account that its files are read as, or None for our own. Its configuration may name any file."""
        return None if self.trusted else self.owner

    def find(self, tool: str) -> Optional[str]:
        configured = [self.settings.get("BIN", ""), self.settings.get("SBIN", "")]
        return find_program(tool, configured + tool_folders(self._master_program, self._environment.get("PATH", "")))

    def run(
        self,
        argv: Sequence[str],
        deadline: float,
        on_output: Optional[Callable[[bytes], None]] = None,
        account: Optional[UserAccount] = None,
        env: Optional[Dict[str, str]] = None,
        given: Optional[bytes] = None,
    ) -> tools.Result:
        """Runs one of its tools. `account` lowers a trusted installation's tool to that user."""
        if not self.trusted and IS_WINDOWS:
            raise Refusal("its master is not the service's, and its tools and configuration could run commands as you")
        if not self.trusted and current_account().uid != 0:
            why = f"it belongs to {self.owner.name}, whose configuration could run commands as you"
            raise Refusal(why, f"Run as root or as {self.owner.name}.")
        program = self.find(argv[0])
        if program is None:
            raise Refusal(f"{argv[0]} was not found", _NO_TOOL_ON_WINDOWS if IS_WINDOWS else _NO_TOOL)
        environment = {**self._environment, **(env or {})}
        return tools.run([program, *argv[1:]], deadline, environment, self.reader or account, on_output, given)

    def load(self) -> None:
        """Reads the configuration. After a failure the last good settings stay."""
        try:
            result = self.run(["condor_config_val", "-dump", "-expand"], CONFIG_DEADLINE)
            settings = {name.upper(): value for name, value in _SETTING.findall(result.out)}
            if not result.ok or "LOG" not in settings:
                raise Refusal(
                    f"condor_config_val failed: {result.why}", "Mend the configuration, or set CONDOR_CONFIG."
                )
        except Refusal as refusal:
            self.problem = refusal
            return
        self.problem = None
        settings.update(default_logs(settings))
        if self.trusted and _uses_syslog(settings):
            from .journal import redirected

            settings.update(redirected(settings))
        if settings != self.settings:
            self.settings = settings
        self.version = settings.get("CONDOR_VERSION") or self.version or self._ask_version()

    def _ask_version(self) -> Optional[str]:
        found = re.search(r"CondorVersion: (\S+)", self.run(["condor_config_val", "-version"], CONFIG_DEADLINE).out)
        return found.group(1) if found else None

    def names(self, setting: str) -> List[str]:
        return names_in(self.settings.get(setting, ""))

    @property
    def daemons(self) -> Dict[str, ListedDaemon]:
        settings = self.settings
        if self._listed[0] is not settings:
            self._listed = settings, listed_daemons(settings)
        return self._listed[1]

    def daemon(self, name: str) -> ListedDaemon:
        """Returns the daemon of that name, even one that the master runs unlisted, such as the shared port."""
        return self.daemons.get(name) or ListedDaemon(name, self.settings.get(name, ""), name, None, True, False)

    def runs(self, subsystem: str) -> List[ListedDaemon]:
        """Returns the daemons of that kind, the one without a local name first."""
        found = [each for each in self.daemons.values() if each.subsystem == subsystem]
        return sorted(found, key=lambda each: each.local_name is not None)

    def log_of(self, daemon: str) -> str:
        return self.settings.get(self.daemon(daemon).key("LOG"), "")

    def startd_name(self, daemon: Optional[str] = None) -> str:
        """Returns the part between slot and host in that startd's slot names. The default is the first startd."""
        startds = [self.daemon(daemon)] if daemon else self.runs("STARTD")
        if self.advertised_name is not None and startds[:1] == self.runs("STARTD")[:1]:
            return self.advertised_name
        local_name = startds[0].local_name if startds else None
        name = self.settings.get(f"{(local_name or '').upper()}.STARTD_NAME") or self.settings.get("STARTD_NAME", "")
        host = self.settings.get("FULL_HOSTNAME", "").lower()
        if name.lower() in (host, host.partition(".")[0]):
            return ""
        return name.partition("@")[0]

    def slot_suffix_of(self, daemon: Optional[str]) -> str:
        """Returns what follows a slot's short name. A master's further startds add their names: slot1@second."""
        further = [each.name for each in self.runs("STARTD")[1:]]
        if daemon is None or daemon not in further:
            return self.slot_suffix
        name = self.startd_name(daemon)
        if name in ("", self.startd_name()):
            name = daemon.lower()
        return "@" + name

    def execute_folders(self) -> List[str]:
        candidates = (name for name in self.settings if name.endswith("EXECUTE"))
        names = [name for name in candidates if re.match(r"(\w+\.)?(SLOT(_TYPE_)?\d+_)?EXECUTE$", name)]
        return sorted({self.settings[name].rstrip("/") for name in names if self.settings[name]})

    def read_end(self, path: str, size: int) -> bytes:
        """Returns the last bytes of a file that its configuration names."""
        with os.fdopen(open_as(self.reader, path), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read(size)

    def address(self, daemon: str, setting: str = "ADDRESS_FILE") -> Optional[str]:
        """Returns the address in the daemon's address file, which needs no collector."""
        try:
            path = self.settings[self.daemon(daemon).key(setting)]
            lines = self.read_end(path, 8192).decode(errors="replace").split()
        except (KeyError, OSError, Refusal):
            return None
        return lines[0] if lines and is_address(lines[0]) else None


def _uses_syslog(settings: Dict[str, str]) -> bool:
    switches = (value for name, value in settings.items() if name.endswith("LOG_TO_SYSLOG"))
    return "SYSLOG" in settings.values() or any(value.lower() not in ("", "false") for value in switches)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))
