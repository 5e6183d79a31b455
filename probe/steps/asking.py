"""The questions that plans and steps put to the daemons, each with a deadline."""

import os
import re
import shutil
import time
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.refusal import Refusal
from ..condor import tools
from ..condor.ads import Ad, on_machines, quote
from ..condor.installations import MasterInstallation, is_address
from ..condor.query import COLLECTOR, STARTD, ToolQuery, ask, chunks, is_plain_name
from ..context import Context
from ..processes import procfs
from ..processes.family import DAEMON, MASTER, Member
from .target import state_of

ANSWER = 6  # seconds
COMMAND = 20


def daemon_name(daemon: Member) -> str:
    """Returns the daemon's name in DAEMON_LIST, or "" if that is not known."""
    return daemon.daemon or ""


def address_of(installation: MasterInstallation, daemon: str) -> str:
    address = installation.address(daemon)
    if address is None:
        raise Refusal(f"The {daemon.lower()} has no address file")
    return address


def command(installation: MasterInstallation, *argv: str) -> None:
    result = installation.run(argv, COMMAND)
    if not result.ok:
        raise Refusal(f"{argv[0]} failed: {result.why}")


def allowed(
    installation: MasterInstallation, whom: Sequence[str], *levels: str, deadline: float = ANSWER
) -> Dict[str, str]:
    """Returns the access levels that the daemon grants us, each with the identity that it took us for."""
    result = installation.run(["condor_ping", *whom, "-table", *levels], deadline)
    return dict(re.findall(r"(?m)^\s*(\w+) .* ALLOW (\S+)", result.out))


def rights_at(installation: MasterInstallation, daemon: str, deadline: float = ANSWER) -> Optional[Dict[str, str]]:
    """Returns our rights at the daemon: empty if it does not answer, None if no address file is configured."""
    if installation.daemon(daemon).key("ADDRESS_FILE") not in installation.settings:
        return None
    address = installation.address(daemon)
    if not address:
        return {}
    return allowed(installation, ["-address", address], "READ", "ADMINISTRATOR", deadline=deadline)


def master_trouble(context: Context, daemon: Member) -> Optional[str]:
    """Returns why the daemon's master could not be relied on to start it again, or None if it can."""
    master = context.family().get(daemon.stat.ppid)
    if master is None or master.role != MASTER:
        return "is gone"
    if state_of(master) in ("T", "t", "Z", None):
        return "is stopped"
    installation = context.installation(daemon.master)
    if rights_at(installation, "MASTER"):
        return None
    # Every query goes through the shared port, so with that hung, the master's log must vouch for it.
    if daemon.daemon == "SHARED_PORT" and state_of(master) == "S" and _touches_its_log(installation):
        return None
    return "does not answer"


def _touches_its_log(installation: MasterInstallation) -> bool:
    try:
        age = time.time() - os.stat(installation.settings["MASTER_LOG"]).st_ctime
        return age < float(installation.settings.get("TOUCH_LOG_INTERVAL", 60)) + 5
    except (KeyError, OSError, ValueError):
        return False


def startd_of(context: Context, daemon: Member) -> Optional[Member]:
    """Returns the daemon itself if it is a startd, or a master's first startd. None for any other daemon."""
    installation = context.installation(daemon.master)
    startds = [each.name for each in installation.runs("STARTD")] or ["STARTD"]
    if daemon.role != MASTER:
        return daemon if daemon.daemon in startds else None
    children = (each for each in list(context.family().values()) if each.stat.ppid == daemon.pid)
    return next((each for each in children if each.role == DAEMON and each.daemon == startds[0]), None)


def own_slots(installation: MasterInstallation, startd: str, *columns: str) -> Optional[List[Ad]]:
    """Returns the slots' ads, asked of that startd directly. None if it does not answer."""
    try:
        return ask(installation, ToolQuery(STARTD, columns, address=installation.address(startd)), ANSWER).ads() or None
    except Refusal:
        return None


def pool_option(pool: Optional[str]) -> List[str]:
    if not pool:
        return []
    if pool.startswith("-"):
        raise Refusal("a pool's name cannot start with a dash")
    return ["-pool", pool]


def may_administer_pool(installation: MasterInstallation, pool: Optional[str]) -> bool:
    """True if the collector grants us ADMINISTRATOR. It then hands the tools a capability for any daemon."""
    return bool(allowed(installation, [*pool_option(pool), "-type", "collector"], "ADMINISTRATOR"))


class Listed(NamedTuple):
    host: str
    name: str  # the daemon's own, by which the tools find it
    address: str


def listed_daemons(
    installation: MasterInstallation, hosts: Sequence[str], kind: str, pool: Optional[str]
) -> List[Listed]:
    """The startds or the masters that the collector lists on those machines. A short name stands for any domain."""
    found: List[Listed] = []
    for some in chunks(list(hosts), 500):
        short = ", ".join(quote(host) for host in some if "." not in host)
        on_them = on_machines(some)
        if short:
            on_them += f' || member(split(Machine, ".")[0], {{{short}}}) =?= true'
        query = ToolQuery(COLLECTOR, ("Machine", "Name", "MyAddress"), f"({on_them}) && DynamicSlot =!= true", kind)
        for host, name, address in ask(installation, query._replace(pool=pool), 30).rows():
            own_name = str(name)
            if kind == "Machine":  # a slot's name is its startd's, with the slot in front
                own_name = own_name.split("@", 1)[-1]
            if is_address(str(address)) and is_plain_name(own_name):
                found.append(Listed(str(host), own_name, address))
    return sorted(set(found))


def own_daemon(daemons: Sequence[Listed], host: str) -> Optional[Listed]:
    """Returns the machine's main daemon. That has the shortest name: those of glideins are longer."""
    there = [each for each in daemons if each.host.lower() == host.lower()]
    return min(there, key=lambda each: (each.name.count("@"), len(each.name)), default=None)


def shutting_down(installation: MasterInstallation) -> Dict[int, str]:
    """The names of the daemons that the master has told to exit, by pid."""
    try:
        answer = installation.run(["condor_who", "-quick"], ANSWER).out
    except Refusal:
        return {}
    pids = dict(re.findall(r"(?m)^(\w+)_PID = (\d+)", answer))
    names = re.findall(r'(?m)^(\w+) = "Shutdown', answer)
    return {int(pids[name]): name for name in names if name in pids}


def systemctl(deadline: float, *args: str) -> tools.Result:
    return tools.run([shutil.which("systemctl") or "/usr/bin/systemctl", *args], deadline)


def unit_of(master: Member, cgroups: Optional[bytes] = None) -> Optional[str]:
    """Returns the systemd service whose main process is the master, or None.

    A master started by hand sits in another service, such as sshd's, and is not its main process.
    """
    if cgroups is None:
        cgroups = procfs.read(f"/proc/{master.pid}/cgroup")
    for unit in sorted(set(re.findall(r"/(\w[\w@.-]*\.service)\b", cgroups.decode(errors="replace")))):
        try:
            if systemctl(ANSWER, "show", "--property=MainPID", unit).out.strip() == f"MainPID={master.pid}":
                return unit
        except Refusal:
            return None
    return None
