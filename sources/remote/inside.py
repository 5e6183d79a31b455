"""Asking a machine's startd and starters from afar (probe/pool/starters.py)."""

from typing import Literal

from typing_extensions import NotRequired, TypedDict

from .protocol import Call, Effect, Fact, Time


class StarterToAsk(TypedDict):
    slot: str  # its short name
    job: str
    schedd: str | None  # None: this machine's own


class Visit(TypedDict):
    host: str
    startd: str  # empty for the machine's main one
    master: NotRequired[str]  # its name, which MASTER_NAME can set apart from the startd's
    address: str  # the startd's, from its ad
    starters: list[StarterToAsk]
    pool: str | None
    as_any_user: bool  # if not, only root and condor fetch logs: a refusal leaves errors in the node's MasterLog


class Replied(TypedDict):
    host: str
    slot: str  # for a startd, `@` and its name
    job: str | None
    reply: Literal["answered", "silent", "unreachable", "gone", "unknown"]
    since: Time  # when the silence began
    why: str  # why it is "unknown" or "unreachable"; if it is "silent", what a healthy starter might be busy with


VISIT = Call[Visit, None]("pool.visit", Effect.STEERS, deadline=120)
REPLIED = Fact[Replied]("pool_reply")
