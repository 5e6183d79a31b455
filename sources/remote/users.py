"""The calls and orders that act on a user: the negotiator's account, and the schedd's record."""

from typing import Literal

from typing_extensions import TypedDict

from .jobs import PoolArgs, ScheddArgs
from .protocol import Call, Effect, Number

ShareSetting = Literal["factor", "ceiling", "floor"]


class AccountArgs(PoolArgs):
    account: str  # `physics.alice@example.org`; the domain may be left out if that is unambiguous


class AccountReply(TypedDict):
    account: str  # with its domain
    settings: dict[ShareSetting, Number]  # as condor_userprio takes them: no ceiling is -1, and no floor is 0
    in_use: Number
    may_change: bool
    read_only: bool


class ShareOrder(AccountArgs):
    do: Literal["set-share"]
    setting: ShareSetting
    old: float  # if it is something else by now, the plan no longer fits
    new: float


class SubmitterArgs(ScheddArgs):
    user: str  # without the domain


class SubmitterRow(TypedDict):
    user: str  # with its domain
    may_submit: bool
    reason: str  # why not


class SubmitterReply(TypedDict):
    records: list[SubmitterRow]  # none for a user who has never submitted there
    may_change: bool
    read_only: bool


class SubmittingOrder(ScheddArgs):
    do: Literal["set-submitting"]
    user: str  # with its domain
    may_submit: bool
    reason: str


ACCOUNT = Call[AccountArgs, AccountReply]("steps.account", Effect.STEERS)
SUBMITTER = Call[SubmitterArgs, SubmitterReply]("steps.submitter", Effect.STEERS)
