"""What was tested on a suspected machine, and with which result."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Outcome(str, Enum):
    FAILED = "failed"
    DIFFERS = "differs"  # the machine is unlike its peers, which may be on purpose
    SOUND = "sound"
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
    time: float | None = None  # of the log's line that it quotes

    @property
    def line(self) -> str:
        return f"{self.topic.value} ({self.outcome.value}): {self.text}"


@dataclass(frozen=True)
class Investigation:
    host: str
    time: float
    tests: tuple[Trial, ...]
    needs_opening: bool = False  # HTCondor does not reach the machine, and it is not open over SSH
    differences: str = ""  # from its peers, in words, without those in which machines commonly differ

    @property
    def failed(self) -> tuple[Trial, ...]:
        return tuple(test for test in self.tests if test.outcome is Outcome.FAILED)


def lines_of(tests: Iterable[Trial]) -> list[tuple[Outcome, str]]:
    """Returns a line for each test, the failed ones first. Those that were not run for one reason share a line."""
    lines: list[tuple[Outcome, str]] = []
    not_run: dict[str, list[str]] = {}
    for test in sorted(tests, key=lambda test: list(Outcome).index(test.outcome)):
        if test.outcome is Outcome.NOT_RUN:
            not_run.setdefault(test.text, []).append(test.topic.value)
        else:
            lines.append((test.outcome, test.line))
    return lines + [(Outcome.NOT_RUN, f"{', '.join(topics)} (not run): {why}") for why, topics in not_run.items()]
