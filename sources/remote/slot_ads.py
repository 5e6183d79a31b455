"""A machine's own slot ads (probe/machine/slot_ads.py). sources/ads reads their values."""

from typing import Any

from typing_extensions import NotRequired, TypedDict

from .protocol import Fact, Time, Whole


class AdChanges(TypedDict):
    """The slot ads that have changed or gone, by the slot's short name."""

    set: dict[str, dict[str, Any]]  # the attributes that differ
    gone: list[str]


class StartdAdChanges(AdChanges):
    master: Whole | None
    daemon: NotRequired[str]  # its name in DAEMON_LIST; STARTD if absent
    duty: Any  # RecentDaemonCoreDutyCycle
    broken: NotRequired[Any]  # BrokenReasons


class ClaimChanges(TypedDict, total=False):
    """What the collector says of this machine: changes, or `why` it gave none."""

    set: dict[str, dict[str, Any]]
    gone: list[str]
    uptime: Any  # the collector's StatsLifetime, if it lists no slot
    why: str
    asked: Time
    silent: bool
    pending: bool


SLOTS = Fact[StartdAdChanges]("slots")
CLAIMS = Fact[ClaimChanges | None]("claims")  # None: this machine has no startd, or no collector
