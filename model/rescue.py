"""A sandbox that was saved, as its machine lists it."""

from typing import TYPE_CHECKING, NamedTuple

from .job_key import JobKey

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
    schedd: str | None = None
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
    has_ended: bool = False  # the job had ended when it was saved
    is_precaution: bool = False  # its starter was continued, and may have delivered the files itself

    @property
    def key(self) -> JobKey | None:
        return JobKey.of(self.schedd, self.job)

    @property
    def state(self) -> str:
        if self.trouble:
            return "unreadable"
        return "delivered" if self.delivered else "waiting"


class Rescues(NamedTuple):
    """The rescues on the opened machines, newest first."""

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
    rescue: str  # its path on the execute node

    @property
    def has_finished(self) -> bool:
        return self.ending.startswith(("exited", "died", "ended"))


def read_hold_reason(reason: str) -> RescueHold | None:
    """Reads what `hold_reason` wrote. A job's owner can write any hold reason, so never act on a file it names."""
    told = reason.partition(_HOLD_REASON)[2].partition(" (by user ")[0]
    for words in (_FILES, _IN_PLACE):
        ending, found, place = told.partition(words)
        if found:
            rescue = told.rpartition(":/")[2].removesuffix("/files")
            return RescueHold(ending, place.partition("; its sandbox")[0], words == _FILES, f"/{rescue}")
    return None
