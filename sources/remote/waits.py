"""Where processes are stuck: the fact that says what they wait for, and the call that samples a stack."""

from typing import Annotated

import msgspec
from typing_extensions import NotRequired, TypedDict

from ...model.wait import WaitKind
from .details import ProcessArgs
from .protocol import Call, Effect, Fact, Time, Whole

KindName = Annotated[str, msgspec.Meta(pattern=f"^({'|'.join(kind.value for kind in WaitKind)})$")]


class UploadRow(TypedDict):
    destination: str
    moved: Time
    answered: bool


class WaitRow(TypedDict):
    pid: Whole
    birth: Whole
    kind: KindName
    text: str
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


class StackReport(TypedDict):
    text: str  # what it waits for, the kernel's stack, and the samples or why there are none


# The process pauses for each sample, and is then as it was.
STACKS = Call[ProcessArgs, StackReport]("stacks.sample", Effect.LOOKS, deadline=60)
