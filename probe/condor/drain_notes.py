"""Who drained a machine, when and why, kept as an ad in the pool's collector.

A startd forgets its drain when it stops. The collector keeps the note for any account on any machine to read.
"""

import os
import re
from typing import Dict, List, Optional, Sequence

from ..base.owner import current_account
from ..base.refusal import Refusal
from .installations import MasterInstallation
from .query import COLLECTOR, ToolQuery, ask

NOTE_TYPE = "CondortopDrain"
LIFETIME = 90 * 86400  # seconds
_DEADLINE = 30


def put_notes(installation: MasterInstallation, pool_option: List[str], hosts: Sequence[str], reason: str) -> None:
    """Notes the drain of each machine, in place of any earlier note. Raises Refusal if a collector did not take it."""
    ads = [
        f"MyType = {_quoted(NOTE_TYPE)}\nName = {_quoted(host)}\nMachine = {_quoted(host)}\n"
        f"DrainReason = {_quoted(reason)}\nDrainedBy = {_quoted(_who(installation))}\nClassAdLifetime = {LIFETIME}\n"
        for host in hosts
    ]
    _advertise(installation, pool_option, "UPDATE_AD_GENERIC", ads)


def remove_notes(installation: MasterInstallation, pool_option: List[str], hosts: Sequence[str]) -> None:
    ads = [
        f'MyType = "Query"\nTargetType = {_quoted(NOTE_TYPE)}\nName = {_quoted(host)}\n'
        f"Requirements = TARGET.Name == {_quoted(host)}\n"
        for host in hosts
    ]
    _advertise(installation, pool_option, "INVALIDATE_ADS_GENERIC", ads)


def drained_or_off(installation: MasterInstallation, pool: Optional[str]) -> Dict[str, str]:
    """Returns the machines that have a note or whose startd is off, each with the note's reason or with ""."""
    wanted = f'MyType == "{NOTE_TYPE}" || (MyType == "DaemonMaster" && STARTD_StartTime == 0)'
    query = ToolQuery(COLLECTOR, ("Machine", "DrainReason"), wanted, "Any", pool=pool)
    reasons: Dict[str, str] = {}
    for host, reason in ask(installation, query, _DEADLINE).rows():
        if isinstance(host, str) and not reasons.get(host):
            reasons[host] = reason if isinstance(reason, str) else ""
    return reasons


def _quoted(text: str) -> str:
    """Returns a string of the old ClassAd syntax, which is all that condor_advertise reads.

    It escapes nothing but the quote, and a line break would begin another attribute.
    """
    one_line = re.sub(r"[\x00-\x1f]", " ", text)
    return '"%s"' % one_line.replace('"', '\\"')


def _who(installation: MasterInstallation) -> str:
    """The person behind sudo, or else the account, with this machine's short name."""
    user = os.environ.get("SUDO_USER") or current_account().name
    host: Optional[str] = installation.settings.get("FULL_HOSTNAME")
    if not host:
        return user
    return f"{user}@{host.partition('.')[0]}"


def _advertise(installation: MasterInstallation, pool_option: List[str], command: str, ads: Sequence[str]) -> None:
    argv = ["condor_advertise", *pool_option, "-tcp", "-multiple", command, "-"]
    result = installation.run(argv, _DEADLINE, given="\n".join(ads).encode(errors="replace"))
    if not result.ok:
        raise Refusal(result.why)
