"""This machine's slot ads: from its startd, and from the collector."""

import contextlib
import time
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Tuple

from ..base.changes import Changes
from ..base.names import SlotName
from ..condor.ads import BROKEN_REASONS, Ad, quote
from ..condor.installations import MasterInstallation
from ..condor.query import (
    COLLECTOR,
    QUICK_PAUSE,
    QUICK_TRIES,
    STARTD,
    NoAnswer,
    ToolQuery,
    ask,
    columns_with,
    has_startd_ads,
    patience,
)
from ..condor.tools import Result
from ..context import Context

if TYPE_CHECKING:
    from ...sources.remote import slot_ads as wire

DEADLINE = 30
COLLECTOR_SECONDS = 30
BROKEN_SECONDS, BROKEN_DEADLINE = 60, 3
_DUTY_CYCLE = "RecentDaemonCoreDutyCycle"


def short_name(name: Any, installation: MasterInstallation, daemon: Optional[str] = None) -> str:
    """Returns slot1_1 for slot1_1@host. An old machine with one slot gives it the host's name.

    The collector's ads come with no `daemon`: there the name tells another startd's slot, as in slot1@second@host.
    """
    slot, startd, _ = SlotName.in_pool(str(name))
    if daemon is None and startd not in ("", installation.startd_name()):
        return f"{slot}@{startd}"
    return (slot or "slot1") + installation.slot_suffix_of(daemon)


def _slots(
    context: Context, installation: MasterInstallation, query: ToolQuery, daemon: Optional[str] = None
) -> Tuple[Result, Dict[str, Ad]]:
    """Returns the ads by short name. An undefined attribute is None, so that its loss counts as a change."""
    columns = columns_with(["Name"], query.columns)
    answer = ask(installation, query._replace(columns=columns), DEADLINE)
    rows = list(answer.rows())
    if rows and [daemon] == [each.name for each in installation.runs("STARTD")[:1]]:
        configured, installation.advertised_name = installation.startd_name(), SlotName.in_pool(str(rows[0][0])).startd
        if configured != installation.advertised_name:
            context.scanner.sort_again()
    ads = {
        short_name(row[0], installation, daemon): {name: row[at] for at, name in enumerate(columns) if at}
        for row in rows
    }
    return answer.result, ads


def _collector_uptime(installation: MasterInstallation) -> Any:
    try:
        ads = ask(installation, ToolQuery(COLLECTOR, ["Name", "StatsLifetime"], kind="Collector"), DEADLINE).ads()
    except NoAnswer:
        return None
    return ads[0].get("StatsLifetime") if ads else None


class SlotsFact:
    """The `slots` fact. Asking for it is also how the startd is asked whether it lives."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._changes: Dict[Tuple[Optional[int], str], Changes] = {}
        self._broken: Dict[str, Tuple[float, Any]] = {}  # by address: when it was asked, and what it said

    def ask(self, installation: MasterInstallation, daemon: str, address: str) -> Result:
        columns = [*self._context.shared["slot_columns"], _DUTY_CYCLE]
        try:
            result, ads = _slots(self._context, installation, ToolQuery(STARTD, columns, address=address), daemon)
        except NoAnswer as failure:
            return failure.result
        duties = [ad.pop(_DUTY_CYCLE) for ad in ads.values()]
        changes = self._changes.setdefault((installation.master, daemon), Changes()).since_last(ads)
        fact: "wire.StartdAdChanges" = {
            "set": changes["set"],
            "gone": changes["gone"],
            "master": installation.master,
            "daemon": daemon,
            "duty": duties[0] if duties else None,
            "broken": self._broken_reasons(installation, address),
        }
        self._context.publish("slots", fact)
        return result

    def _broken_reasons(self, installation: MasterInstallation, address: str) -> Any:
        """A slot that could not be made has no ad, and only the startd's own tells of it."""
        asked, reasons = self._broken.get(address, (-float("inf"), None))
        is_due = time.monotonic() - asked >= BROKEN_SECONDS or asked < self._context.refreshed
        if is_due and has_startd_ads(installation):
            query = ToolQuery(STARTD, ["Name", BROKEN_REASONS], kind="StartD", address=address)
            with contextlib.suppress(NoAnswer):  # the next query for its slots shows whether it lives
                ads = ask(installation, query, BROKEN_DEADLINE).ads()
                reasons = ads[0].get(BROKEN_REASONS) if ads else None
            recent = {key: each for key, each in self._broken.items() if time.monotonic() - each[0] < 3600}
            self._broken = {**recent, address: (time.monotonic(), reasons)}
        return reasons

    def keep_only(self, masters: List[Optional[int]]) -> None:
        self._changes = {key: changes for key, changes in self._changes.items() if key[0] in masters}


class ClaimsFact:
    """The `claims` fact: what the collector says of this machine."""

    def __init__(self, context: Context, seconds: float) -> None:
        self._context = context
        self._seconds = max(seconds, COLLECTOR_SECONDS)
        self._changes = Changes()
        self._failures = 0

    def gather(self) -> None:
        loop = self._context.loops["claims"]
        main = next(iter(self._context.installations()), None)
        if main is None or not main.runs("STARTD") or not main.settings.get("COLLECTOR_HOST"):
            self._context.publish_if_changed("claims", None)
            return
        asked = time.time()
        columns = [*self._context.shared["slot_columns"], "LastHeardFrom"]
        query = ToolQuery(COLLECTOR, columns, "Machine == " + quote(main.settings.get("FULL_HOSTNAME", "")))
        waiting: "wire.ClaimChanges" = {
            "asked": asked,
            "why": "the query is still waiting",
            "silent": True,
            "pending": True,
        }
        try:
            with patience(3, lambda: self._send(waiting)):
                _, ads = _slots(self._context, main, query)
        except NoAnswer as failure:
            self._failures += 1
            took = failure.result.seconds
            if self._failures < QUICK_TRIES and took < 5:
                loop.seconds = QUICK_PAUSE
            else:
                loop.seconds = min(max(loop.seconds, took, 5) * 2, 120)
            # A host that has left the network fails a query after 3 s, which is too slow for failures to add up.
            self._send({"asked": asked, "why": failure.why, "silent": took > 2})
            return
        self._failures, loop.seconds = 0, self._seconds
        changes = self._changes.since_last(ads)
        uptime = None if ads else _collector_uptime(main)
        self._send({"set": changes["set"], "gone": changes["gone"], "uptime": uptime})

    def _send(self, claims: "wire.ClaimChanges") -> None:
        self._context.publish("claims", claims)
