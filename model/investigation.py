"""What was tested on a suspected machine, and with which result."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Outcome(str, Enum):
    SOUND = "sound"
    FAILED = "failed"
    DIFFERS = "differs"  # the machine is unlike its peers, which may be on purpose
    NOT_RUN = "not run"


class Topic(str, Enum):
    """What a test is about, the cheapest first."""

    NAME = "name"  # only one startd advertises under it
    REACH = "reach"  # it answers at the address that it advertises
    CLOCK = "clock"
    TRUST = "trust"  # it accepts the head
    PEERS = "peers"
    HISTORY = "history"
    REQUESTS = "requests"  # for a token, which wait for approval
    LOGS = "logs"
    # These need the machine to be opened.
    TOKEN = "token"
    KEY = "key"
    CONFIGURATION = "configuration"
    FILES = "files"  # HTCondor's programs and folders
    DISK = "disk"


class Trial(NamedTuple):
    """One test with its result."""

    topic: Topic
    outcome: Outcome
    text: str  # what was seen, or why the test was not run
    remedy: str = ""  # for one that failed

    @property
    def line(self) -> str:
        return f"{self.topic.value} ({self.outcome.value}): {self.text}"


@dataclass(frozen=True)
class Investigation:
    host: str
    time: float
    tests: tuple[Trial, ...]
    needs_opening: bool = False  # HTCondor does not reach the machine, and it is not open over SSH

    @property
    def failed(self) -> tuple[Trial, ...]:
        return tuple(test for test in self.tests if test.outcome is Outcome.FAILED)
