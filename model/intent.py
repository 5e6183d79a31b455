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
    EDIT = "edit"  # a job's requests
    DELIVER = "deliver"  # a rescue, to its job's folder
    CLEAR = "clear"  # a delivered rescue, and the job that is held for it


@dataclass(frozen=True)
class Intent:
    verb: Verb
    host: str
    process: ProcessKey | None = None
    daemon: str | None = None
    slot: str | None = None
    job: str | None = None
    jobs: tuple[str, ...] = ()  # in place of `job`: several, all in the queue of the schedd that `host` names
    hosts: tuple[str, ...] = ()  # several to drain, with `host` the first; with `jobs`, where those must be running
    rescue: str | None = None  # its path on `host`; without it, the newest of `job` from `submit_host`
    submit_host: str | None = None
