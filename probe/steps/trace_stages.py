"""Tells from a test job's ad and its event log how far it has got. Time is an argument."""

import re
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Tuple

from ..base.job_status import HELD
from ..condor.ads import Ad

if TYPE_CHECKING:
    from ...sources.remote.trace import StageName, StageRow

STAGES: Tuple["StageName", ...] = ("submit", "match", "claim", "start", "input", "run", "output")
COLUMNS = (
    *("JobStatus", "HoldReason", "LastMatchTime", "NumJobMatches", "LastRejMatchTime", "LastRejMatchReason"),
    *("JobStartDate", "RemoteHost", "LastRemoteHost"),
)
_EVENT = re.compile(r"(?ms)^([0-9]{3}) \([0-9.]+\) \S+(?: [0-9]{2}:\S+)? (.*?)^\.\.\.$")
_STATISTICS = re.compile(r"(?ms)^\s*(?:Usr [0-9]|[0-9]+ +- +\w+ Bytes|Partitionable Resources|Code [0-9]).*")
_EXECUTE, _TERMINATED, _TRANSFER = 1, 5, 40
_SETBACKS = (2, 4, 7, 9, 12, 21, 24)  # not executable, evicted, shadow exception, removed, held, remote error, lost
_ABOUT_INPUT = re.compile(r"(?i)transfer input files|input (file|sandbox)|transferring input")
_PASSED = {
    "match": "the negotiator gave it a slot",
    "claim": "the schedd claimed the slot",
    "start": "its shadow reached a starter",
    "input": "its files arrived",
    "run": "it ran",
    "output": "its output came back whole",
}
_WAITING = {
    "match": "it was given no slot",
    "claim": "the slot was not claimed, or no shadow was started for it",
    "start": "no shadow got through to a starter",
    "input": "its files did not arrive",
    "run": "it did not end",
    "output": "its output did not come back",
}


class Event(NamedTuple):
    number: int
    text: str


def events_in(log: str) -> List[Event]:
    return [Event(int(number), " ".join(_STATISTICS.sub("", text).split())) for number, text in _EVENT.findall(log)]


class Journey:
    """One job's way through the stages, which ends at its first setback."""

    def __init__(self, began: float) -> None:
        self.job: Optional[str] = None
        self.slot: Optional[str] = None
        self.rows: List["StageRow"] = []
        self.is_over = False
        self.rejections: Dict[float, str] = {}  # the negotiator's reasons, by the time of its cycle
        self.entered = began  # when it came to its present stage
        self._sent = began
        self._matches = 0
        self._events: List[Event] = []

    @property
    def stage(self) -> "StageName":
        return STAGES[min(len(self.rows), len(STAGES) - 1)]

    def take_submission(self, job: str, owner: str, now: float) -> None:
        self.job = job
        self._add(True, now, f"job {job} of {owner} is in the queue")

    def take_ad(self, ad: Ad, now: float) -> None:
        self.slot = ad.get("RemoteHost") or ad.get("LastRemoteHost") or self.slot
        self._matches = ad.get("NumJobMatches") or 0
        if ad.get("LastRejMatchTime"):
            self.rejections[ad["LastRejMatchTime"]] = str(ad.get("LastRejMatchReason") or "").strip()
        if ad.get("LastMatchTime"):
            self._pass_up_to("match", min(now, ad["LastMatchTime"]))
        if ad.get("JobStartDate"):
            self._pass_up_to("claim", min(now, ad["JobStartDate"]))

    def take_hold(self, ad: Ad, now: float) -> None:
        """A job that the schedd holds as it is submitted has no event for that."""
        if ad.get("JobStatus") == HELD:
            self._set_back(f"Job was held. {ad.get('HoldReason') or ''}", now)

    def has_news(self, events: List[Event]) -> bool:
        return len(events) > len(self._events)

    def take_events(self, events: List[Event], now: float) -> None:
        for event in events[len(self._events) :]:
            self._events.append(event)
            if event.number == _TRANSFER:
                self._pass_up_to("start", now)
            elif event.number == _EXECUTE:
                self._pass_up_to("input", now)
            elif event.number == _TERMINATED and "(return value 0)" not in event.text:
                self._pass_up_to("input", now)
                self.stop(event.text, now)
            elif event.number in _SETBACKS:
                self._set_back(event.text, now)

    @property
    def has_terminated(self) -> bool:
        return any(event.number == _TERMINATED for event in self._events)

    def finish(self, is_output_right: bool, now: float) -> None:
        """Ends the journey of a job that has ended without a setback."""
        if is_output_right:
            self._pass_up_to("output", now)
            self.is_over = True
        elif self.has_terminated:
            self._pass_up_to("input", now)
            self.stop("It exited with status 0, but did not print what it should: something else ran instead", now)
        else:
            self.stop("It has left the queue without any output", now)

    def give_up(self, now: float) -> None:
        self._pass_transfers(now)
        why = _WAITING[self.stage]
        if self.stage == "match" and self.rejections:
            why += f"; the negotiator says: {self.rejections[max(self.rejections)]}"
        elif self.stage == "claim" and self._matches > 1:
            why += f"; it was matched {self._matches} times"
        elif self._events and self._events[-1].number == _TRANSFER:
            why += f"; its last event is: {self._events[-1].text}"
        self.stop(why, now)

    def stop(self, why: str, now: float) -> None:
        if not self.is_over:
            self._add(False, now, why.rstrip(". ")[:600])
            self.is_over = True

    def _set_back(self, why: str, now: float) -> None:
        if not _ABOUT_INPUT.search(why):
            self._pass_transfers(now)
        self.stop(why, now)

    def _pass_transfers(self, now: float) -> None:
        """These events are also written for a transfer or a run that fails, so they count only in the end."""
        for event in self._events:
            if event.number == _TRANSFER and "output" in event.text:
                self._pass_up_to("run", now)
            elif event.number == _TRANSFER and event.text.startswith("Finished"):
                self._pass_up_to("input", now)

    def _pass_up_to(self, last: "StageName", when: float) -> None:
        while not self.is_over and len(self.rows) <= STAGES.index(last):
            text = _PASSED[self.stage]
            if self.stage == "claim" and self.slot:
                text = f"the schedd claimed {self.slot}"
            self._add(True, when, text)

    def _add(self, passed: bool, when: float, text: str) -> None:
        seconds = max(0.0, when - self.entered)
        host = self.slot.rpartition("@")[2] if self.slot else None
        self.rows.append(
            {
                "stage": self.stage,
                "passed": passed,
                "seconds": seconds,
                "sent": self._sent,
                "text": text,
                "job": self.job,
                "host": host,
            }
        )
        self.entered += seconds
