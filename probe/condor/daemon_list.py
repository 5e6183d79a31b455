"""What the configuration says of each daemon in DAEMON_LIST, under whichever name it runs."""

import os
import re
from typing import Dict, List, NamedTuple, Optional

# The master's own list of the programs that take HTCondor's commands. A script, such as a credmon, takes none.
_DAEMON_CORE = (
    "MASTER STARTD SCHEDD KBDD COLLECTOR NEGOTIATOR EVENTD VIEW_SERVER CONDOR_VIEW VIEW_COLLECTOR CREDD HAD "
    "REPLICATION JOB_ROUTER ROOSTER SHARED_PORT DEFRAG GANGLIAD ANNEXD PLACEMENTD"
)
_LOCAL_NAME = re.compile(r"-local-name[\s'\"]+([\w.-]+)")


class ListedDaemon(NamedTuple):
    name: str  # STARTD2
    program: str
    subsystem: str  # STARTD
    local_name: Optional[str]
    takes_commands: bool
    stands_by: bool  # it runs on whichever machine of a high-availability set is active

    def key(self, ending: str) -> str:
        """Returns the name of its `LOG` or `ADDRESS_FILE` setting. A local name does not inherit the subsystem's."""
        prefix = self.local_name.upper() + "." if self.local_name else ""
        return f"{prefix}{self.subsystem}_{ending}"


def names_in(value: str) -> List[str]:
    return value.replace(",", " ").upper().split()


def listed_daemons(settings: Dict[str, str]) -> Dict[str, ListedDaemon]:
    built_in = _DAEMON_CORE.split()
    declared = [name.lstrip("+") for name in names_in(settings.get("DC_DAEMON_LIST", ""))]
    subsystems = {settings[name]: name for name in reversed(built_in) if settings.get(name)}
    daemons: Dict[str, ListedDaemon] = {}
    for name in names_in(settings.get("DAEMON_LIST", "")):
        program = settings.get(name, "")
        takes_commands = name in built_in or name in declared or program in subsystems
        subsystem = subsystems.get(program, name)
        given = _LOCAL_NAME.search(settings.get(name + "_ARGS", ""))
        local_name = None
        if given and takes_commands:
            local_name = given.group(1)
        elif subsystem != name:
            local_name = name  # the master passes it
        is_shared = name in names_in(settings.get("MASTER_HA_LIST", ""))
        stands_by = is_shared or bool(settings.get(f"MASTER_{name}_CONTROLLER"))
        daemons[name] = ListedDaemon(name, program, subsystem, local_name, takes_commands, stands_by)
    return daemons


def default_log_name(daemon: str) -> str:
    """Returns JobRouterLog for JOB_ROUTER."""
    return "".join(word.capitalize() for word in daemon.split("_")) + "Log"


def default_logs(settings: Dict[str, str]) -> Dict[str, str]:
    """Returns the default log setting of each daemon with a local name that sets none."""
    named = (each for each in listed_daemons(settings).values() if each.local_name)
    unset = [each for each in named if not settings.get(each.key("LOG"))]
    return {each.key("LOG"): os.path.join(settings["LOG"], default_log_name(each.local_name or "")) for each in unset}
