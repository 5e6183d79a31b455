"""Sums up jobs' fates by user, group, batch and machine, so that a long history makes a short reply."""

from array import array
from typing import TYPE_CHECKING, Dict, List, Optional, Sequence, Tuple

from ..condor.ads import Ad
from .archives import whole
from .fates import FateEvent, batch_of, text_in

if TYPE_CHECKING:
    from ...sources.remote.since import FateCause, Tally

MOST_GROUPS = 10_000  # of each kind; the rest are summed up as one
MOST_CAUSES = 1000
OTHERS = ("(all others)", "")

GroupKey = Tuple[str, str]  # the name, and a batch's owner


def group_key(by: str, ad: Ad, event: FateEvent) -> Optional[GroupKey]:
    """Returns the event's group, or None if it belongs to no machine because nothing ran."""
    if by == "user":
        return text_in(ad, "Owner"), ""
    if by == "group":
        return text_in(ad, "AcctGroup"), ""
    if by == "batch":
        return batch_of(ad), text_in(ad, "Owner")
    return _machine_key(event)


def _machine_key(event: FateEvent) -> Optional[GroupKey]:
    if event.machine or event.seconds or event.fate in ("evicted", "retried"):
        return event.machine, ""
    return None


class _Sums:
    def __init__(self, name: str = "", user: str = "") -> None:
        self.waits = array("I")
        self.tally: "Tally" = {
            "name": name,
            "user": user,
            "completed": 0,
            "failed": 0,
            "removed": 0,
            "held": 0,
            "evicted": 0,
            "retried": 0,
            "run_seconds": 0,
            "cpu_seconds": 0,
            "gpu_seconds": 0,
            "wasted_seconds": 0,
            "failed_seconds": 0,
            "started": 0,
            "median_wait": None,
            "longest_wait": None,
        }

    def add(self, event: FateEvent, cpus: int, gpus: int) -> None:
        tally = self.tally
        tally[event.fate] += event.times
        tally["run_seconds"] += event.seconds
        tally["cpu_seconds"] += event.seconds * cpus
        tally["gpu_seconds"] += event.seconds * gpus
        tally["wasted_seconds"] += event.wasted
        if event.fate == "failed":
            tally["failed_seconds"] += event.seconds

    def finished(self) -> "Tally":
        if self.waits:
            waits = sorted(self.waits)
            self.tally["started"] = len(waits)
            self.tally["median_wait"], self.tally["longest_wait"] = waits[len(waits) // 2], waits[-1]
        return self.tally


class _Groups(Dict[GroupKey, _Sums]):
    def __missing__(self, key: GroupKey) -> _Sums:
        if len(self) >= MOST_GROUPS and key != OTHERS:
            return self[OTHERS]
        return self.setdefault(key, _Sums(*key))

    def finished(self) -> List["Tally"]:
        return [sums.finished() for sums in self.values()]


class JobTallies:
    def __init__(self) -> None:
        self.total = _Sums()
        self.users, self.groups, self.batches, self.machines = _Groups(), _Groups(), _Groups(), _Groups()
        self.causes: Dict[Tuple[str, str], "FateCause"] = {}

    def add(self, ad: Ad, events: Sequence[FateEvent], wait: Optional[int]) -> None:
        if not events and wait is None:
            return
        owner = text_in(ad, "Owner")
        cpus, gpus = whole(ad.get("CpusProvisioned")) or 1, whole(ad.get("GPUsProvisioned"))
        belongs_to = [self.total, self.users[owner, ""], self.batches[batch_of(ad), owner]]
        group = text_in(ad, "AcctGroup")
        if group:
            belongs_to.append(self.groups[group, ""])
        for sums in belongs_to:
            if wait is not None:
                sums.waits.append(wait)
            for event in events:
                sums.add(event, cpus, gpus)
        for event in events:
            machine = _machine_key(event)
            if machine:
                self.machines[machine].add(event, cpus, gpus)
            if event.why:
                self._add_cause(event)

    def _add_cause(self, event: FateEvent) -> None:
        key = event.fate, event.cause
        if key in self.causes:
            self.causes[key]["count"] += event.times
        elif len(self.causes) < MOST_CAUSES:
            self.causes[key] = {"fate": event.fate, "count": event.times, "text": event.why}
