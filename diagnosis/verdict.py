"""What every family of rules gives back."""

from typing import NamedTuple, Protocol

from ..model.finding import BlindSpot, Finding
from ..model.state import State


class Verdict(NamedTuple):
    findings: tuple[Finding, ...] = ()  # all that hold now; one left out has cleared
    unsettled: bool = False  # something looks suspicious, and a few more seconds will tell
    blind_spots: tuple[BlindSpot, ...] = ()  # what a rule could not check


class Rules(Protocol):
    def judge(self, state: State) -> Verdict:
        """Called with each new state, whose own `findings` are still those of the state before."""
        ...
