"""What the user wants done, before it is planned."""

from dataclasses import dataclass
from enum import Enum

from .process import ProcessKey


class Verb(str, Enum):
    CONTINUE = "continue"
    KILL = "kill"
    RESTART = "restart"
    VACATE = "vacate"
    HOLD = "hold"
    RELEASE = "release"
    REMOVE = "remove"
    DRAIN = "drain"
    CANCEL_DRAIN = "cancel-drain"
    RECONFIGURE = "reconfigure"
    RESCUE = "rescue"


@dataclass(frozen=True)
class Intent:
    verb: Verb
    host: str
    process: ProcessKey | None = None
    daemon: str | None = None
    slot: str | None = None
    job: str | None = None
    jobs: tuple[str, ...] = ()  # in place of `job`: several, all in the queue of the schedd that `host` names
