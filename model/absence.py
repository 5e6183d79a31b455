"""What is on record about a daemon that should run, and does not."""

from typing import NamedTuple


class Service(NamedTuple):
    """The master's systemd unit."""

    unit: str
    state: str  # ActiveState
    phase: str  # SubState
    result: str
    enabled: bool
    ended: float | None  # when its main process ended
    wait_status: int
    restart_after: float  # seconds

    @property
    def is_restarting(self) -> bool:
        return self.state == "activating"


class Absence(NamedTuple):
    program: str
    lines: tuple[tuple[float, str], ...] = ()  # the last lines of MasterLog about it, with their times
    log: str = "MasterLog"
    has_log: bool = True
    stands_by: bool = False  # another machine of a high-availability set may be running it
    touched: float | None = None  # the master's last sign of life
    service: Service | None = None
