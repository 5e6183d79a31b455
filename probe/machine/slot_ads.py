"""This machine's slot ads: from its startd, and from the collector."""

import json
import time
from typing import Any, Dict, List, Optional, Tuple

from ..base.changes import Changes, Row
from ..condor.ads import projection, read_rows
from ..condor.installations import Installation
from ..condor.query import QUICK_PAUSE, QUICK_TRIES, complaint, patience
from ..condor.tools import Result
from ..context import Context

DEADLINE = 30
COLLECTOR_SECONDS = 30
COLUMNS = [
    "Name",
    "SlotType",
    "State",
    "Activity",
    "EnteredCurrentActivity",
    "JobId",
    "RemoteUser",
    "ClientMachine",
    "JobStart",
    "Cpus",
    "Memory",
    "GPUs",
    "GPUsAverageUsage",
    "DeviceGPUsAverageUsage",
    "SlotBrokenReason",
    *("BrokenSlot" + resource for resource in ("Cpus", "Memory", "GPUs", "Disk")),
]


def short_name(name: Any, installation: Installation) -> str:
    """slot1_1 for slot1_1@host. An old machine with one slot gives it the host's name."""
    return (str(name).partition("@")[0] if "@" in str(name) else "slot1") + installation.slot_suffix


def ask(installation: Installation, how: List[str], extra: List[str]) -> Tuple[Result, Dict[str, Row]]:
    columns = COLUMNS + extra
    result = installation.run(["condor_status", *how, *projection(columns)], DEADLINE)
    ads = [{name: row[at] for at, name in enumerate(columns)} for row in read_rows(result.out, len(columns))]
    return result, {short_name(ad.pop("Name"), installation): ad for ad in ads}


def _collector_uptime(installation: Installation) -> Any:
    result = installation.run(["condor_status", "-collector", *projection(["Name", "StatsLifetime"])], DEADLINE)
    return next((row[1] for row in read_rows(result.out, 2)), None)


class StartdAds:
    """The `slots` fact. Asking for it is also how the startd is asked whether it lives."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._changes: Dict[Optional[int], Changes] = {}

    def ask(self, installation: Installation, address: str) -> Result:
        result, ads = ask(installation, ["-direct", address], ["RecentDaemonCoreDutyCycle"])
        if result.ok:
            duty = [ad.pop("RecentDaemonCoreDutyCycle") for ad in ads.values()]
            changes = self._changes.setdefault(installation.master, Changes()).since_last(ads)
            self._context.publish("slots", {**changes, "master": installation.master, "duty": next(iter(duty), None)})
        return result

    def keep_only(self, masters: List[Optional[int]]) -> None:
        self._changes = {master: changes for master, changes in self._changes.items() if master in masters}


class Claims:
    """The `claims` fact: what the collector says of this machine."""

    def __init__(self, context: Context, seconds: float) -> None:
        self._context = context
        self._seconds = max(seconds, COLLECTOR_SECONDS)
        self._changes = Changes()
        self._failures = 0

    def gather(self) -> None:
        loop = self._context.loops["claims"]
        main = next(iter(self._context.installations()), None)
        if main is None or "STARTD" not in main.names("DAEMON_LIST") or not main.settings.get("COLLECTOR_HOST"):
            self._context.publish_if_changed("claims", None)
            return
        asked = time.time()
        mine = "Machine == " + json.dumps(main.settings.get("FULL_HOSTNAME", ""))
        waiting = {"asked": asked, "why": "the query is still waiting", "silent": True, "pending": True}
        with patience(3, lambda: self._context.publish("claims", waiting)):
            result, ads = ask(main, ["-constraint", mine], ["LastHeardFrom"])
        self._failures = 0 if result.ok else self._failures + 1
        if result.ok:
            loop.seconds = self._seconds
        elif self._failures < QUICK_TRIES and result.seconds < 1:
            loop.seconds = QUICK_PAUSE
        else:
            loop.seconds = min(max(loop.seconds, result.seconds, 5) * 2, 120)
        if result.ok:
            uptime = None if ads else _collector_uptime(main)
            self._context.publish("claims", {**self._changes.since_last(ads), "uptime": uptime})
        else:
            self._context.publish("claims", {"asked": asked, "why": complaint(result), "silent": result.seconds > 5})
