"""The ways to colour the map. Each kind of cell has a sign of its own, so that the map reads without colour too."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.capacity import JobSize, Rooms, jobs_fitting
from ...model.finding import Severity
from ...model.pool import PoolMachine
from ...model.service import ServiceState
from ...themes.tones import Tone


class Tile(NamedTuple):
    """What the map knows of one machine."""

    machine: PoolMachine
    rooms: Rooms
    service: ServiceState | None = None  # None while it takes jobs
    needs_restart: bool = False
    severity: Severity | None = None  # of its gravest finding


class CellKind(NamedTuple):
    sign: str
    tone: Tone
    meaning: str


class Colouring(NamedTuple):
    name: str
    kinds: Sequence[CellKind]  # in the legend's order
    kind_of: Callable[[Tile, JobSize], CellKind]


_OUT = CellKind("x", Tone.WARNING, "out of service")
_GONE = CellKind("?", Tone.CRITICAL, "gone")
_IDLE = CellKind("·", Tone.MUTED, "idle")
_UNDER_HALF = CellKind("○", Tone.GOOD, "under half")
_OVER_HALF = CellKind("●", Tone.INFO, "half or more")
_FULL = CellKind("■", Tone.ACCENT, "full")
_WORKING = CellKind("○", Tone.GOOD, "in service")
_ASLEEP = CellKind("z", Tone.MUTED, "offline")
_RESTART = CellKind("R", Tone.INFO, "needs a restart")
_STATES = {
    ServiceState.DRAINING: CellKind("d", Tone.WARNING, "draining"),
    ServiceState.DRAINED: CellKind("D", Tone.WARNING, "drained"),
    ServiceState.STARTD_OFF: CellKind("x", Tone.WARNING, "startd off"),
    ServiceState.LEFT: CellKind("X", Tone.WARNING, "left the pool"),
    ServiceState.REFUSING: CellKind("n", Tone.JOB, "refuses jobs"),
}
_FINDINGS = {
    None: CellKind("·", Tone.MUTED, "no finding"),
    Severity.INFO: CellKind("i", Tone.INFO, "note"),
    Severity.WARNING: CellKind("!", Tone.WARNING, "warning"),
    Severity.CRITICAL: CellKind("#", Tone.ALARM, "critical"),
}
_NO_ROOM = CellKind("·", Tone.MUTED, "no room")
_ROOM_FOR_ONE = CellKind("○", Tone.INFO, "room for one")
_ROOM_FOR_MORE = CellKind("●", Tone.GOOD, "room for more")


def _by_use(tile: Tile, _job: JobSize) -> CellKind:
    """Goes by CPUs or memory, whichever is the more claimed. A grave finding shows here too."""
    if tile.severity in (Severity.WARNING, Severity.CRITICAL):
        return _FINDINGS[tile.severity]
    if tile.service:
        return _OUT
    if not tile.machine.slots:
        return _GONE
    if _is_asleep(tile.machine):
        return _ASLEEP
    totals = tile.machine.totals
    share = max(totals.cpus_claimed / (totals.cpus or 1), totals.memory_claimed_mb / (totals.memory_mb or 1))
    if not share:
        return _IDLE
    if share < 0.5:
        return _UNDER_HALF
    if share < 1:
        return _OVER_HALF
    return _FULL


def _is_asleep(machine: PoolMachine) -> bool:
    return machine.startd is not None and machine.startd.offline


def state_of(tile: Tile) -> CellKind:
    if tile.service:
        return _STATES[tile.service]
    if not tile.machine.slots:
        return _GONE
    if _is_asleep(tile.machine):
        return _ASLEEP
    if tile.needs_restart:
        return _RESTART
    return _WORKING


def _by_state(tile: Tile, _job: JobSize) -> CellKind:
    return state_of(tile)


def _by_finding(tile: Tile, _job: JobSize) -> CellKind:
    return _FINDINGS[tile.severity]


def _by_room(tile: Tile, job: JobSize) -> CellKind:
    if tile.service:
        return _OUT
    return (_NO_ROOM, _ROOM_FOR_ONE, _ROOM_FOR_MORE)[min(2, jobs_fitting(tile.rooms, job))]


_GRAVE = _FINDINGS[Severity.WARNING], _FINDINGS[Severity.CRITICAL]
BY_ROOM = Colouring("room", (_ROOM_FOR_MORE, _ROOM_FOR_ONE, _NO_ROOM, _OUT), _by_room)
COLOURINGS = (
    Colouring("use", (_IDLE, _UNDER_HALF, _OVER_HALF, _FULL, *_GRAVE, _OUT, _GONE, _ASLEEP), _by_use),
    Colouring("state", (_WORKING, *_STATES.values(), _RESTART, _GONE, _ASLEEP), _by_state),
    Colouring("finding", tuple(_FINDINGS.values()), _by_finding),
    BY_ROOM,
)
