"""Where processes are stuck: the fact that says what they wait for, and the call that samples a stack."""

from typing import Annotated

import msgspec
from typing_extensions import NotRequired, TypedDict

from ...model.wait import OtherProcess, StackReport, WaitFields, WaitKind, WaitTarget
from .details import ProcessArgs
from .protocol import Call, Effect, Fact, Time, Whole

__all__ = [
    "STACKS",
    "WAITS",
    "OtherProcess",
    "StackReport",
    "UploadRow",
    "WaitFields",
    "WaitNews",
    "WaitRow",
    "WaitTarget",
]

KindName = Annotated[str, msgspec.Meta(pattern=f"^({'|'.join(kind.value for kind in WaitKind)})$")]


class UploadRow(TypedDict):
    url: str | None
    addresses: list[str]  # of the other end, each with its port
    moved: Time
    answered: bool


class WaitRow(TypedDict):
    pid: Whole
    birth: Whole
    kind: KindName
    waits: WaitFields | None  # None if the probe may not look into the process
    since: Time
    blocked: bool
    mount: str | None
    cut_off: bool
    others: list[Whole]
    upload: NotRequired[UploadRow]


class WaitNews(TypedDict):
    set: list[WaitRow]
    gone: list[Whole]  # pids


WAITS = Fact[WaitNews]("waits")

# The process pauses for each sample, and is then as it was.
STACKS = Call[ProcessArgs, StackReport]("stacks.sample", Effect.LOOKS, deadline=60)
