"""The attributes of the ads that daemons send of themselves."""

from ...model.pool import DaemonAd
from ...probe.condor.ads import BROKEN_REASONS
from .slot import BORN, CLOCK, DUTY_CYCLE, PUBLISHED, place, skew
from .table import Decoder, derived, number, text, word

_DAEMONS = {
    "scheduler": "SCHEDD",
    "negotiator": "NEGOTIATOR",
    "collector": "COLLECTOR",
    "startd": "STARTD",
    "daemonmaster": "MASTER",
}


def daemon_of(my_type: str) -> str:
    """The daemon that sends ads of this MyType, or "" if no daemon does."""
    return _DAEMONS.get(my_type.lower(), "")


def _host(name: str, machine: str | None) -> str:
    return place(name, machine)[1]


def _or_never(time: float | None) -> float:
    return time or 0.0


def _on_collectors_clock(time: float | None, ahead: float) -> float | None:
    return time - ahead if time else None


_NAME = text("Name", "")
_HEARD = number("LastHeardFrom")
_SKEW = derived(skew, CLOCK, _HEARD)

DAEMON = Decoder(
    DaemonAd,
    daemon=derived(daemon_of, word("MyType", "")),
    name=_NAME,
    host=derived(_host, _NAME, word("Machine")),
    heard=derived(_or_never, _HEARD),
    started=derived(_on_collectors_clock, BORN, _SKEW),
    duty_cycle=DUTY_CYCLE,
    startd_started=derived(_on_collectors_clock, number("STARTD_StartTime"), _SKEW),
    broken=word(BROKEN_REASONS),
    published=PUBLISHED,
)
