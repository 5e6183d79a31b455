"""When a startd's ads are due in the collector, and when we last heard from either."""

from ...model.machine import Contact, Machine
from ...model.process import Process
from ..kind import Thresholds
from ..kinds import STALE_SLOT

_DEFAULT_INTERVAL = 300.0


def overdue_after(interval: float, thresholds: Thresholds) -> float:
    """The age at which an ad that is sent every `interval` seconds is late beyond doubt."""
    return interval * thresholds[STALE_SLOT]["intervals"] + thresholds[STALE_SLOT]["grace"]


def last_answer(contact: Contact) -> float | None:
    """When the daemon last answered us, or None if it has failed since."""
    if contact.error:
        return None
    return contact.answered


def own_interval(machine: Machine) -> float:
    """The machine's configured UPDATE_INTERVAL. One that is given as an expression counts as the default."""
    text = machine.setting("UPDATE_INTERVAL")
    if text and text.isdecimal():
        return float(text)
    return _DEFAULT_INTERVAL


def startd_process(machine: Machine) -> Process | None:
    daemon = machine.daemon("STARTD")
    if daemon is None or daemon.pid is None:
        return None
    return machine.processes.get(daemon.pid)
