"""Which slots would suit a job if they were empty, and what keeps each of those from running it now."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING, Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

from ..condor.ads import literal
from .expressions import Ad, clauses, references
from .pairing import JOB, SLOT, ComparedSlots, EvaluationBatch, SlotQuestion, uses

if TYPE_CHECKING:
    from ...sources.remote.queue import Clause, Fit, Places

SLOT_ATTRIBUTES = [
    "Name",
    "Machine",
    "SlotType",
    "State",
    "Requirements",
    "Start",
    "WithinResourceLimits",
    "Draining",
    "DrainReason",
    "Offline",
    "MachineResources",
    "Cpus",
    "Memory",
    "Disk",
    "GPUs",
]
ALL_GPUS = "totalslotavailablegpus"  # no ad has it: what AvailableGPUs would be if the slot were empty
MOST_NAMES = 4
MOST_TEXT = 600
_STEPS = 16  # of memory and of disk, where the slots have more different amounts than that
_OPEN_STATES = ('"Unclaimed"', '"Owner"', '"Backfill"')
_CHANGING = re.compile(
    r"\b(time\(|random\(|(My)?CurrentTime|\w*LoadAvg|KeyboardIdle|ConsoleIdle|Clock(Min|Day)|State|Activity"
    r"|EnteredCurrent\w+|Remote(User|Owner)|NumDynamicSlots|Child\w+|SlotType|DynamicSlot)",
    re.IGNORECASE,
)
_MINDS_UNDEFINED = re.compile(r"=[?!]=|\?:|\bis(nt)?\b|isUndefined", re.IGNORECASE)


class _Condition(NamedTuple):
    text: str
    side: str
    applies: int  # the slots that it is a condition for
    is_policy: bool  # True for a slot's own choice, as against its size or the job's wishes


class _AskedCondition(NamedTuple):
    condition: _Condition
    when_empty: SlotQuestion
    now: SlotQuestion


class Matcher:
    """Matches jobs with slots. Call `ask` for every job, run the batch, and then read each job's `fit`."""

    def __init__(self, ads: List[Ad]) -> None:
        self.batch = EvaluationBatch()
        self._actual = ComparedSlots(dict(enumerate(ads)))
        self._all = (1 << len(ads)) - 1
        self._empty = ComparedSlots(_coarsened({place: _emptied(ad) for place, ad in enumerate(ads)}, upwards=True))
        with_room = {place: ad for place, ad in enumerate(ads) if _has_room(ad)}
        self._open = ComparedSlots(_coarsened(with_room, upwards=False))
        self._has_room = self._open.where(lambda ad: True)
        self._offline = self._actual.where(lambda ad: ad.get("offline") == "true")
        self._draining = self._actual.where(lambda ad: ad.get("draining") == "true" or ad.get("state") == '"Drained"')
        self._hiding_gpus = self._actual.where(_hides_gpus)
        self._of_slots = list(self._slot_conditions())
        self._places: Dict[int, "Places"] = {}

    def _slot_conditions(self) -> Iterator[_Condition]:
        applies: Dict[Tuple[str, bool], int] = defaultdict(int)
        for values, members in self._actual.classes(frozenset(["requirements", "withinresourcelimits"])):
            for text in clauses(values.get("requirements", "false")):
                if text.lower() == "withinresourcelimits":
                    for size_limit in clauses(values.get("withinresourcelimits", "true")):
                        applies[size_limit, False] |= members
                else:
                    applies[text, True] |= members
        return (_Condition(text, SLOT, members, is_policy) for (text, is_policy), members in applies.items())

    def ask(self, job: Ad) -> List[_AskedCondition]:
        conditions = [_Condition(text, JOB, self._all, False) for text in _job_clauses(job)] + self._of_slots
        return [
            _AskedCondition(
                each,
                self.batch.ask(each.text, each.side, job, self._empty),
                self.batch.ask(each.text, each.side, job, self._open),
            )
            for each in conditions
        ]

    def fit(self, job: Ad, asked: List[_AskedCondition]) -> "Fit":
        suited = willing = self._all
        free = self._has_room
        needs: List[Tuple[_Condition, int]] = []
        for condition, when_empty, now in asked:
            exempt = self._all & ~condition.applies
            free &= now.slots | exempt
            met = when_empty.slots | exempt
            if condition.is_policy:
                willing &= met
                continue
            if self._hiding_gpus and self._asks_about_gpus(condition, job):
                met |= self._hiding_gpus  # one of those may be what it wants
            suited &= met
            needs.append((condition, met))
        offline = suited & self._offline
        online = suited & ~offline
        free &= online
        unwilling = online & ~willing & ~free
        drained, refusing = unwilling & self._draining, unwilling & ~self._draining
        full = online & willing & ~free
        unmet: List[Tuple[_Condition, int]] = []
        if self._all and not suited:
            unmet = _unmet(needs, self._all)
        return {
            "slots": len(self._actual.ads),
            "unmet": [self._describe(condition, job) for condition, _ in unmet[:MOST_NAMES]],
            "only_together": bool(unmet) and all(met for _, met in unmet),
            "suited": self._name(suited),
            "offline": self._name(offline),
            "drained": self._name(drained),
            "refusing": self._name(refusing),
            "full": self._name(full),
            "short_of": self._short_of(asked, full & self._has_room),
            "free": self._name(free),
            "drain_reasons": sorted({_text(ad, "drainreason") for ad in self._ads(drained)} - {""})[:MOST_NAMES],
            "refusal": next(map(_policy, self._ads(refusing)), ""),
            "refusal_lacks": [name for ad in islice(self._ads(refusing), 1) for name in self._lacking(ad, job)],
            "refusal_is_chosen": all(map(_is_chosen, self._ads(refusing))),
        }

    def _lacking(self, slot: Ad, job: Ad) -> List[str]:
        """The names in the slot's START that no slot and not the job defines, where START does not allow for that."""
        start = slot.get("start", "")
        if _MINDS_UNDEFINED.search(start):
            return []
        unscoped = (each for each in references(start) if each.scope != "target")
        return sorted({each.written for each in unscoped if each.name not in job and not self._actual.has(each.name)})

    def _short_of(self, asked: List[_AskedCondition], slots: int) -> List[str]:
        """The resources that none of those slots has enough of now."""
        resources = {name.lower(): name for ad in islice(self._ads(slots), 1) for name in _resources(ad)}
        if "gpus" in resources:
            resources["availablegpus"] = resources["gpus"]
        failing = (each.condition for each in asked if each.condition.applies & slots and not each.now.slots & slots)
        names = {reference.name for condition in failing for reference in references(condition.text)}
        return sorted({shown for name, shown in resources.items() if name in names})

    def _asks_about_gpus(self, condition: _Condition, job: Ad) -> bool:
        return "availablegpus" in uses(condition.text, condition.side, job, self._empty).names[SLOT]

    def _ads(self, members: int) -> Iterator[Ad]:
        return (self._actual.ads[place] for place, bit in enumerate(reversed(bin(members))) if bit == "1")

    def _name(self, members: int) -> "Places":
        if members not in self._places:
            hosts = [_text(ad, "machine") for ad in self._ads(members)]
            machines = sorted(set(hosts))
            self._places[members] = {"slots": len(hosts), "machines": len(machines), "names": machines[:MOST_NAMES]}
        return self._places[members]

    def _describe(self, condition: _Condition, job: Ad) -> "Clause":
        used = uses(condition.text, condition.side, job, self._empty).names
        asked = {shown: job[name][:MOST_TEXT] for name, shown in sorted(used[JOB].items()) if name in job}
        direct = {each.name for each in references(condition.text)}
        offered: Dict[str, str] = {}
        for name, shown in sorted(used[SLOT].items()):
            if name not in direct:
                continue
            is_expected_of_slot = condition.side == JOB and name not in job
            if self._empty.has(name) or is_expected_of_slot:
                offered[shown] = _range(self._empty.values(name))
        involved = " ".join([condition.text, *asked.values(), *used[SLOT]])
        changes = bool(_CHANGING.search(re.sub(r'"(?:[^"\\]|\\.)*"', "", involved)))
        return {"text": condition.text[:MOST_TEXT], "asked": asked, "offered": offered, "changes": changes}


def _job_clauses(job: Ad) -> List[str]:
    """Returns the job's conditions, except the one that condor_submit adds for a deferral.

    A deferral is reported as a reason of its own.
    """
    return [
        text
        for text in dict.fromkeys(clauses(job.get("requirements", "false")))
        if not any(each.name == "deferraltime" for each in references(text))
    ]


def _unmet(needs: List[Tuple[_Condition, int]], everyone: int) -> List[Tuple[_Condition, int]]:
    """Returns the job's conditions that no slot meets, or else a minimal set that no slot meets together."""
    alone = [(condition, met) for condition, met in needs if not met and condition.side == JOB]
    if alone:
        return alone
    kept = list(needs)
    for need in reversed(needs):
        without = [each for each in kept if each is not need]
        left = everyone
        for _, met in without:
            left &= met
        if not left:
            kept = without
    return kept


def _text(ad: Ad, name: str) -> str:
    value = literal(ad.get(name, ""))
    return value[:MOST_TEXT] if isinstance(value, str) else ""


def _amount(expression: Optional[str]) -> Optional[float]:
    try:
        return float(expression or "")
    except ValueError:
        return None


def _policy(ad: Ad) -> str:
    requirements = ad.get("requirements", "false")
    if "start" in ad and any(each.name == "start" for each in references(requirements)):
        return f"START = {ad['start'][:MOST_TEXT]}"
    return f"Requirements = {requirements[:MOST_TEXT]}"


def _is_chosen(ad: Ad) -> bool:
    """True if the slot is closed on purpose, or only while its load, its user or the hour says so."""
    start = ad.get("start", "false")
    return start.lower() == "false" or bool(_CHANGING.search(start))


def _range(values: Set[str]) -> str:
    amounts = [amount for amount in map(_amount, values) if amount is not None]
    if amounts and len(amounts) == len(values):
        return f"at most {max(amounts):.15g}"
    shown = [value[:80] for value in sorted(values)[:MOST_NAMES]]
    if len(values) > MOST_NAMES:
        shown.append("…")
    return ", ".join(shown) or "undefined"


def _is_partitionable(ad: Ad) -> bool:
    return ad.get("slottype") == '"Partitionable"'


def _has_room(ad: Ad) -> bool:
    return ad.get("state") in _OPEN_STATES and _amount(ad.get("cpus")) != 0


def with_all_gpus(ad: Ad) -> Ad:
    devices = re.findall(r"[^, ]+", _text(ad, "assignedgpus"))
    if devices and "availablegpus" in ad:
        ad[ALL_GPUS] = "{ %s }" % ",".join("GPUs_" + re.sub(r"\W", "_", device, flags=re.ASCII) for device in devices)
    return ad


def _hides_gpus(ad: Ad) -> bool:
    """True if the slot has given out GPUs that its ad no longer describes."""
    if not _is_partitionable(ad):
        return False
    left, total = _amount(ad.get("gpus")) or 0, _amount(ad.get("totalslotgpus")) or 0
    if left >= total:
        return False
    return ALL_GPUS not in ad or any(each.name not in ad for each in references(ad[ALL_GPUS]))


def _resources(ad: Ad) -> List[str]:
    return (_text(ad, "machineresources") or "Cpus Memory Disk GPUs").split()


def _emptied(ad: Ad) -> Ad:
    """Returns the slot's ad as it would be without jobs. A partitionable slot advertises only what it has left."""
    if not _is_partitionable(ad):
        return ad
    resources = [*map(str.lower, _resources(ad)), "availablegpus"]
    return {**ad, **{name: ad["totalslot" + name] for name in resources if "totalslot" + name in ad}}


def _coarsened(ads: Dict[int, Ad], upwards: bool) -> Dict[int, Ad]:
    """Rounds memory and disk to a few steps, since no two machines have quite the same disk.

    Rounded upwards, no slot is ever taken for too small.
    """
    ads = {place: dict(ad) for place, ad in ads.items()}
    for name in ("memory", "disk"):
        steps = _steps(_amount(ad.get(name)) for ad in ads.values())
        if not steps:
            continue
        for ad in ads.values():
            amount = _amount(ad.get(name))
            if amount is not None:
                step = bisect_left(steps, amount) if upwards else bisect_right(steps, amount) - 1
                ad[name] = f"{steps[step]:.15g}"
    return ads


def _steps(amounts: Iterable[Optional[float]]) -> List[float]:
    distinct = sorted({amount for amount in amounts if amount is not None})
    if len(distinct) <= _STEPS:
        return []
    return [distinct[step * (len(distinct) - 1) // (_STEPS - 1)] for step in range(_STEPS)]
