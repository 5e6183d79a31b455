"""The stages that a job passes through, and how work moves through each."""

from dataclasses import dataclass
from enum import Enum


class Stage(str, Enum):
    """In the order in which a job meets them. The last is a machine's way into the pool."""

    SUBMIT = "submit"
    MATCH = "match"
    CLAIM = "claim"
    START = "start"
    INPUT = "input"
    RUN = "run"
    OUTPUT = "output"
    JOIN = "join"


@dataclass(frozen=True)
class StageFlow:
    stage: Stage
    per_minute: float | None = None  # how many passed it of late; None if nothing tells
    present: int | None = None  # the jobs that are at it now, or for JOIN the machines in the pool
    held_up_by: tuple[str, ...] = ()  # the ids of the findings that say that it fails

    @property
    def is_held_up(self) -> bool:
        return bool(self.held_up_by)


Flow = tuple[StageFlow, ...]  # one for each stage, in their order; empty while nothing is known
