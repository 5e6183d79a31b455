"""Investigating a suspected machine (probe/investigation/). The results come as facts, so that a recording has them."""

from typing_extensions import TypedDict

from ...model.observations import (
    BadPath,
    ChangedFile,
    Comparison,
    FromAfar,
    Head,
    Key,
    OnMachine,
    PastJob,
    Reach,
    RunningJob,
    Token,
    Trust,
)
from .logs import ZoneChanges
from .protocol import Call, Effect, Fact, Whole

__all__ = [
    "BadPath",
    "ChangedFile",
    "Comparison",
    "FromAfar",
    "Head",
    "Key",
    "OnMachine",
    "PastJob",
    "Reach",
    "RunningJob",
    "Token",
    "Trust",
]


class OnMachineArgs(TypedDict):
    salt: str  # keys the fingerprints. The call steers, so no recording holds it


class FromAfarArgs(OnMachineArgs):
    host: str  # a full name, a short name or an IP address
    pool: str | None
    suspects: list[str]  # these are no peers to compare with
    fetch_logs: bool
    as_any_user: bool  # if not, only root and condor ask what a node may refuse, and would log as an error


class LogEnd(TypedDict):
    """The last lines of another machine's log. The text is Latin-1, so that a character is a byte."""

    host: str
    name: str
    offset: Whole
    text: str
    zone: ZoneChanges  # turns its stamps into times on the collector's clock
    format: str | None


ASK_FROM_AFAR = Call[FromAfarArgs, None]("investigation.from_afar", Effect.STEERS, deadline=90)
ASK_ON_MACHINE = Call[OnMachineArgs, None]("investigation.on_machine", Effect.STEERS, deadline=30)
FROM_AFAR = Fact[FromAfar]("seen_from_afar")
ON_MACHINE = Fact[OnMachine]("seen_on_machine")
LOG_END = Fact[LogEnd]("fetched_log")


class NotInvestigated(TypedDict):
    """Says why a probe could not investigate. The engine sends it, not the probe."""

    host: str
    why: str


NOT_INVESTIGATED = Fact[NotInvestigated]("not_investigated")
