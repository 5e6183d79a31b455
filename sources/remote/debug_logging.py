"""The call and the order that turn a daemon's debug logging on and off."""

from typing import Literal

from typing_extensions import TypedDict

from .protocol import Call, Effect


class DebugArgs(TypedDict):
    daemon: str  # its name in DAEMON_LIST, or STARTER or SHADOW


class DebugReply(TypedDict):
    setting: str  # SCHEDD_DEBUG
    value: str
    flags: str  # what condortop adds to it
    file: str  # where it does so
    is_on: bool
    may_change: bool
    read_only: bool


class DebugOrder(DebugArgs):
    do: Literal["debug-logging"]
    on: bool


DEBUG_LOGGING = Call[DebugArgs, DebugReply]("steps.debug_logging", Effect.STEERS)
