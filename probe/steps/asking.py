"""The questions that plans and steps put to the daemons, each with a deadline."""

import json
import os
import re
import shutil
import time
from typing import Dict, List, Optional, Sequence

from ..base.refusal import Refusal
from ..condor import tools
from ..condor.installations import Installation
from ..context import Context, Json
from ..processes import procfs
from ..processes.family import MASTER, Member
from .target import state_of

ANSWER = 6  # seconds
COMMAND = 20
_DRAIN_NEWS = re.compile(rb"Initiating \w+ draining|cancel drain request|no longer draining|STARTING UP")


def ads_of(result: tools.Result) -> List[Json]:
    """From `-json`, which prints nothing for no ads. Names come in any case, so they are lowered."""
    try:
        ads: List[Json] = json.loads(result.out or "[]")
    except ValueError:
        raise Refusal(f"the answer is not JSON: {result.why}") from None
    return [{name.lower(): value for name, value in ad.items()} for ad in ads]


def allowed(installation: Installation, whom: Sequence[str], *levels: str, deadline: float = ANSWER) -> Dict[str, str]:
    """The levels that the daemon grants us, each with the identity that it took us for."""
    result = installation.run(["condor_ping", *whom, "-table", *levels], deadline)
    return dict(re.findall(r"(?m)^\s*(\w+) .* ALLOW (\S+)", result.out))


def rights_at(installation: Installation, daemon: str, deadline: float = ANSWER) -> Optional[Dict[str, str]]:
    """Empty if it does not answer; None if it has no address file to ask it by."""
    if daemon + "_ADDRESS_FILE" not in installation.settings:
        return None
    address = installation.address(daemon)
    return allowed(installation, ["-address", address], "READ", "ADMINISTRATOR", deadline=deadline) if address else {}


def master_trouble(context: Context, daemon: Member) -> Optional[str]:
    """Why its master could not be relied on to start it again."""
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


def _touches_its_log(installation: Installation) -> bool:
    try:
        age = time.time() - os.stat(installation.settings["MASTER_LOG"]).st_ctime
        return age < float(installation.settings.get("TOUCH_LOG_INTERVAL", 60)) + 5
    except (KeyError, OSError, ValueError):
        return False


def own_slots(installation: Installation, *attributes: str) -> Optional[List[Json]]:
    """From the startd itself; None if it does not answer."""
    address = installation.address("STARTD")
    if address is None:
        return None
    result = installation.run(
        ["condor_status", "-direct", address, "-json", "-attributes", ",".join(attributes)], ANSWER
    )
    return (ads_of(result) or None) if result.ok else None


def drain_in(ads: List[Json]) -> Optional[str]:
    return next((str(ad.get("drainreason") or "by command") for ad in ads if ad.get("draining") is True), None)


def drain_of(installation: Installation, startd: Member, answers: bool) -> Optional[str]:
    """The reason of a drain under way. For a hung startd, its log or else the collector must tell."""
    ads = own_slots(installation, "Draining", "DrainReason") if answers else None
    if ads is not None:
        return drain_in(ads)
    try:
        news = _DRAIN_NEWS.findall(installation.read_end(installation.settings["STARTD_LOG"], 16 << 20))
    except (KeyError, OSError, Refusal):
        news = []
    if news and not news[-1].startswith(b"Initiating"):
        return None
    ours = (
        f"Machine == {quoted(installation.settings.get('FULL_HOSTNAME', ''))} && DynamicSlot =!= true"
        f" && DaemonStartTime >= {int(startd.started) - 5}"
    )
    result = installation.run(
        ["condor_status", "-constraint", ours, "-json", "-attributes", "Draining,DrainReason"], ANSWER
    )
    return (drain_in(ads_of(result)) if result.ok else None) or ("by command" if news else None)


def quoted(text: str) -> str:
    """As a ClassAd string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def systemctl(deadline: float, *args: str) -> tools.Result:
    return tools.run([shutil.which("systemctl") or "/usr/bin/systemctl", *args], deadline)


def unit_of(master: Member, cgroups: Optional[bytes] = None) -> Optional[str]:
    """Its systemd service. A master started by hand sits in another's, such as sshd's, and is not its main process."""
    if cgroups is None:
        cgroups = procfs.read(f"/proc/{master.pid}/cgroup")
    for unit in sorted(set(re.findall(r"/(\w[\w@.-]*\.service)\b", cgroups.decode(errors="replace")))):
        try:
            if systemctl(ANSWER, "show", "--property=MainPID", unit).out.strip() == f"MainPID={master.pid}":
                return unit
        except Refusal:
            return None
    return None
