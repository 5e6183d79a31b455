"""The calls and orders for pending token requests. The token itself goes only from the daemon to who asked for it."""

from typing import Literal

from typing_extensions import TypedDict

from .jobs import PoolArgs
from .protocol import Call, Effect, Whole


class IssuerArgs(PoolArgs):
    schedd: str | None  # None: the collector


class TokenRequestRow(TypedDict):
    id: str
    identity: str  # whom the token would stand for
    limits: list[str]  # the access levels that it is limited to; none: every right of that identity
    lifetime: Whole | None  # seconds; None: it never expires
    asked_by: str  # whom the daemon took the requester for
    address: str


class TokenRequestsReply(TypedDict):
    requests: list[TokenRequestRow]
    sees_all: bool  # without the ADMINISTRATOR right, only the requests for one's own identity are listed
    read_only: bool


class ApproveOrder(IssuerArgs):
    do: Literal["approve-token"]
    request: TokenRequestRow  # as the plan showed it


TOKEN_REQUESTS = Call[IssuerArgs, TokenRequestsReply]("steps.token_requests", Effect.STEERS)
