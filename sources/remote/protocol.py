"""How a fact or a call is declared, and how what comes back is validated.

The modules beside this one hold the declarations. The probe imports their types for the type checker alone, so that
pyright compares both ends of the pipe while the probe still needs no library.
"""

import enum
from collections.abc import Callable
from typing import Annotated, Any, Generic, Protocol, TypeVar, get_args

import msgspec
from typing_extensions import TypedDict

from ...model.problem import Problem

Args = TypeVar("Args")
Data = TypeVar("Data")

Message = dict[str, Any]  # one JSON line of a probe's, secrets masked; or {"type": "link", ...} from its transport
OnProgress = Callable[[Message], None]

Whole = Annotated[int, msgspec.Meta(gt=-(1 << 62), lt=1 << 62)]
Number = Annotated[float, msgspec.Meta(gt=-1e30, lt=1e30)]
# Calendar functions can fail on later times. A time that a user can set, such as a file's, is declared a Number.
Time = Annotated[float, msgspec.Meta(ge=0, lt=4e9)]


class NoArgs(TypedDict):
    pass


class Failure(TypedDict):
    why: str
    cure: str


class Unreadable(Problem):
    """A message from the probe does not fit its declared type."""


def validate(data: object, shape: Any, what: str) -> Any:
    try:
        return msgspec.convert(data, shape, str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        cure = "If the probe is an installed one, replace it with the output of `condortop probe`."
        raise Unreadable(f"the probe's {what} could not be read ({error})", cure) from None


def problem_of(failure: Failure) -> Problem:
    return Problem(failure["why"], failure["cure"])


def _last_type_argument(declaration: object) -> Any:
    return get_args(vars(declaration)["__orig_class__"])[-1]


class Fact(Generic[Data]):
    """What a probe sends unasked: `DISKS = Fact[list[Disk]]("disks")`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, data: object) -> Data:
        return validate(data, _last_type_argument(self), f"report of {self.name}")


class Effect(enum.Enum):
    LOOKS = "changes nothing, so a recording keeps its answer"
    STEERS = "starts, wakes or stops the probe's own work"
    CHANGES = "changes the machine or the pool: a replay must never seem to have done it"


class Call(Generic[Args, Data]):
    """What a probe can be asked: `PROCESS = Call[ProcessArgs, ProcessDetails]("details.process", Effect.LOOKS)`."""

    def __init__(self, name: str, effect: Effect, deadline: float = 60.0, timeless: bool = False) -> None:
        self.name = name
        self.effect = effect
        self.deadline = deadline  # seconds with neither an answer nor a word of progress
        self.timeless = timeless  # a recorded answer holds at any time, as the past of a log does

    def __repr__(self) -> str:
        return self.name

    def read(self, result: object) -> Data:
        return validate(result, _last_type_argument(self), f"answer to {self.name}")


class Ask(Protocol):
    """The type of `Engine.ask`, for code that needs nothing else of the engine."""

    async def __call__(
        self, host: str, call: Call[Args, Data], args: Args, on_progress: OnProgress | None = None
    ) -> Data: ...
