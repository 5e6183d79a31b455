"""Which schedds a machine runs, and under which names."""

import re
from typing import List, Optional, Sequence

from .daemon_list import ListedDaemon
from .installations import MasterInstallation, is_site_account

_NAME_OPTION = re.compile(r"(?:^|[\s'\"])-n\w*[\s'\"]+([^\s'\"]+)")


def local_schedds(installation: MasterInstallation) -> List[str]:
    """Returns their names as in GlobalJobId. The one without a local name comes first."""
    names = [_name_of(installation, daemon) for daemon in installation.runs("SCHEDD")]
    return sorted(set(names), key=names.index)


def schedd_name(installation: MasterInstallation, daemon: Optional[str]) -> Optional[str]:
    """Returns the name of the schedd that DAEMON_LIST calls `daemon`, or None if that is no schedd."""
    listed = installation.daemons.get(daemon or "")
    if listed is None or listed.subsystem != "SCHEDD":
        return None
    return _name_of(installation, listed)


def first_schedd(installations: Sequence[MasterInstallation]) -> Optional[str]:
    """Returns the name of the machine's first schedd. Of several masters, the main one comes first."""
    return next((name for each in installations for name in local_schedds(each)), None)


def schedd_writing(installation: MasterInstallation, log: str) -> Optional[str]:
    """Returns the name of the schedd whose SchedLog has that path."""
    writers = (daemon for daemon in installation.runs("SCHEDD") if installation.log_of(daemon.name).strip() == log)
    return next((_name_of(installation, daemon) for daemon in writers), None)


def is_own_schedd(installation: MasterInstallation, name: str) -> bool:
    """True if the tools reach that schedd with no `-name`: by its address file, also when the collector is down."""
    if installation.settings.get("SCHEDD_HOST"):  # the tools then ask that one
        return False
    for daemon in installation.runs("SCHEDD"):
        # One of a high-availability set may be running on another machine.
        has_usual_address_file = daemon.local_name is None and not daemon.stands_by
        if has_usual_address_file and _name_of(installation, daemon) == name:
            return True
    return False


def _name_of(installation: MasterInstallation, daemon: ListedDaemon) -> str:
    host = installation.settings.get("FULL_HOSTNAME", "")
    given = _given_name(installation, daemon)
    if not given:
        is_personal = installation.master is not None and not is_site_account(installation.owner.uid)
        if is_personal:
            return f"{installation.owner.name}@{host}"
        return host
    if "@" in given:
        return given
    if given.lower() in (host.lower(), host.lower().partition(".")[0]):
        return host
    return f"{given}@{host}"


def _given_name(installation: MasterInstallation, daemon: ListedDaemon) -> str:
    """Returns the configured name. An argument counts before the settings, and of those the most specific."""
    settings = installation.settings
    option = _NAME_OPTION.search(settings.get(daemon.name + "_ARGS", ""))
    if option:
        return option.group(1)
    if daemon.local_name and settings.get(daemon.key("NAME")):
        return settings[daemon.key("NAME")]
    return settings.get("SCHEDD.SCHEDD_NAME") or settings.get("SCHEDD_NAME", "")
