"""A sandbox that was saved, as its machine lists it."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .plan import Rescued


class Receipt(NamedTuple):
    time: float
    host: str
    folder: str
    files: int


class Rescue(NamedTuple):
    host: str
    path: str  # the folder of its manifest; the files are in `files` there
    time: float
    job: str | None = None
    global_job_id: str | None = None
    submit_host: str | None = None
    owner: str | None = None
    slot: str | None = None
    ending: str = ""  # "exited with status 0"
    exit_code: int | None = None
    exit_signal: int | None = None
    files: int = 0
    size: int = 0
    left_out: tuple[str, ...] = ()  # the first few, as "name: why"
    suspected: tuple[str, ...] = ()  # kept, though their names suggest credentials
    delivered: Receipt | None = None
    trouble: str | None = None  # why it cannot be read

    @property
    def state(self) -> str:
        if self.trouble:
            return "unreadable"
        return "delivered" if self.delivered else "waiting"


class Rescues(NamedTuple):
    """Those of the opened machines, newest first."""

    found: tuple[Rescue, ...] = ()
    unseen: tuple[tuple[str, str], ...] = ()  # a machine, and why it may have more


_HOLD_REASON = "condortop: the job "
_IN_PLACE = "; its output is in "
_FILES = "; its files are in "


def hold_reason(saved: "Rescued") -> str:
    ending = saved.ending
    if saved.output_in_place:
        return f"{_HOLD_REASON}{ending}{_IN_PLACE}{saved.output_in_place}; its sandbox is in {saved.host}:{saved.path}"
    return f"{_HOLD_REASON}{ending}{_FILES}{saved.host}:{saved.path}"


class RescueHold(NamedTuple):
    ending: str
    place: str  # HOST:PATH, or the job's own folder
    to_deliver: bool

    @property
    def has_finished(self) -> bool:
        return tells_of_an_end(self.ending)


def tells_of_an_end(ending: str) -> bool:
    return ending.startswith(("exited", "died", "ended"))


def read_hold_reason(reason: str) -> RescueHold | None:
    """Only for showing, since a job's owner can hold it with any reason."""
    told = reason.partition(_HOLD_REASON)[2].partition(" (by user ")[0]
    for words in (_FILES, _IN_PLACE):
        ending, found, place = told.partition(words)
        if found:
            return RescueHold(ending, place.partition("; its sandbox")[0], words == _FILES)
    return None
