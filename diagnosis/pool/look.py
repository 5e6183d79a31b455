"""What the pool's rules are given, and what they share about time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from ...model.finding import BlindSpot
from ...model.machine import Contact, Machine
from ...model.pool import Pool
from ...model.tuning import Limits
from ..stopwatch import Stopwatch


class PoolLook(Struct, frozen=True):
    """For rules that set the pool beside the watched machines. They run on each state."""

    machines: Sequence[Machine]  # those whose processes we see as they are now
    pool: Pool | None
    now: float
    limits: Limits
    stopwatch: Stopwatch
    blind_spots: list[BlindSpot] = field(default_factory=list[BlindSpot])  # a rule adds what it could not check


class Expiry(NamedTuple):
    """A machine whose ads ran out in the collector."""

    heard: float
    noticed: float
    slots: int


class Round(NamedTuple):
    """For rules that walk all of the collector's ads. They run once for each round of queries."""

    pool: Pool
    limits: Limits
    stopwatch: Stopwatch
    last_outage: tuple[float, float]  # the collector's, from when until when: no ad could reach it then
    expired: Mapping[str, Expiry]  # by host


def overdue_after(interval: float, limits: Limits) -> float:
    """The age at which an ad that is sent every `interval` seconds is late beyond doubt."""
    return interval * limits["stale-slot"]["intervals"] + limits["stale-slot"]["grace"]


def last_answer(contact: Contact) -> float | None:
    """Unless it has failed since."""
    return None if contact.error else contact.answered


def own_interval(machine: Machine) -> float:
    """Its configured UPDATE_INTERVAL. One given as an expression counts as the default."""
    text = machine.setting("UPDATE_INTERVAL") or ""
    return float(text) if text.isdecimal() else 300.0
