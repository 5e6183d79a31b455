"""Has HTCondor's own code evaluate conditions between jobs and slots, on this machine and with no daemon.

A condition uses few attributes, so thousands of slots fall into a few classes for it, and most jobs ask the same.
Each distinct pair is evaluated once. A set of slots is an integer with a bit for each.
"""

from collections import defaultdict
from typing import Callable, Dict, FrozenSet, List, NamedTuple, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..condor.ads import Row
from .expressions import Ad, Reference, references, written

Evaluate = Callable[[Sequence[str], Sequence[str]], List[Row]]  # ads and columns to rows

JOB, SLOT = "condortop_job", "condortop_slot"
MOST_PAIRS = 100000
_OTHER = {JOB: SLOT, SLOT: JOB}


class TooManyPairs(Exception):
    pass


def pair(job: str, slot: str, more: str = "") -> str:
    """One ClassAd that holds two, each the other's TARGET."""
    return f"[ {JOB} = [ {job}TARGET = {SLOT} ]; {SLOT} = [ {slot}TARGET = {JOB} ]; {more} ]"


class ComparedSlots:
    """Slots' ads, by their place in the pool's list. Some places may be left out."""

    def __init__(self, ads: Dict[int, Ad]) -> None:
        self.ads = ads
        values: Dict[str, Set[str]] = defaultdict(set)
        for ad in ads.values():
            for name, value in ad.items():
                values[name].add(value)
        self._values = dict(values)
        self._references: Dict[str, Set[Reference]] = {}
        self._classes: Dict[FrozenSet[str], List[Tuple[Ad, int]]] = {}

    def has(self, name: str) -> bool:
        return name in self._values

    def values(self, name: str) -> Set[str]:
        return self._values.get(name, set())

    def references(self, name: str) -> Set[Reference]:
        """Returns what that attribute refers to, in any of the slots."""
        if name not in self._references:
            self._references[name] = {each for value in self.values(name) for each in references(value)}
        return self._references[name]

    def where(self, holds: Callable[[Ad], bool]) -> int:
        return sum(1 << place for place, ad in self.ads.items() if holds(ad))

    def classes(self, names: FrozenSet[str]) -> List[Tuple[Ad, int]]:
        """Groups the slots that agree in those attributes. Each group is its values and its set of slots."""
        if names not in self._classes:
            found: Dict[Tuple[Tuple[str, str], ...], int] = defaultdict(int)
            for place, ad in self.ads.items():
                found[tuple((name, ad[name]) for name in sorted(names.intersection(ad)))] |= 1 << place
            self._classes[names] = [(dict(values), members) for values, members in found.items()]
        return self._classes[names]


class Uses(NamedTuple):
    """The attributes that a condition depends on, directly or not."""

    names: Dict[str, Dict[str, str]]  # for JOB and for SLOT, each name as written, by its lower case
    scoped: Dict[str, Set[str]]  # for JOB and for SLOT, the names that are sought on that side alone


def uses(condition: str, side: str, job: Ad, slots: ComparedSlots) -> Uses:
    found = Uses({JOB: {}, SLOT: {}}, {JOB: set(), SLOT: set()})
    pending = [(side, each) for each in references(condition)]
    while pending:
        here, reference = pending.pop()
        name = reference.name
        if reference.scope:
            sides = [here if reference.scope == "my" else _OTHER[here]]
            found.scoped[sides[0]].add(name)
        elif here == JOB and name in job:
            sides = [JOB]
        else:
            sides = [SLOT, JOB]
        for each in sides:
            if name not in found.names[each]:
                found.names[each][name] = reference.written
                further = references(job.get(name, "")) if each == JOB else slots.references(name)
                pending += [(each, one) for one in further]
    return found


class SlotQuestion:
    """The question for which slots a condition is true. `slots` has the answer once the batch has run."""

    def __init__(self) -> None:
        self.slots = 0


class EvaluationBatch:
    def __init__(self) -> None:
        self._ads: List[str] = []
        self._purposes: List[Tuple[SlotQuestion, int]] = []
        self._asked: Dict[Tuple[str, str, str, int], SlotQuestion] = {}

    def ask(self, condition: str, side: str, job: Ad, slots: ComparedSlots) -> SlotQuestion:
        used = uses(condition, side, job, slots)
        own = {name: job[name] for name in sorted(used.names[JOB]) if name in job}
        job_text = written(own)
        key = (condition, side, job_text, id(slots))
        if key in self._asked:
            return self._asked[key]
        classes = slots.classes(frozenset(used.names[SLOT]))
        if len(self._ads) + len(classes) > MOST_PAIRS:
            raise TooManyPairs
        question = self._asked[key] = SlotQuestion()
        test = f"condortop_true = ifThenElse({condition}, true, false); "
        for values, members in classes:
            parts = {
                JOB: job_text + _borrowed(values, own, used.scoped[JOB]),
                SLOT: written(values) + _borrowed(own, values, used.scoped[SLOT]),
            }
            parts[side] += test
            self._ads.append(pair(parts[JOB], parts[SLOT], f"condortop_answer = {side}.condortop_true"))
            self._purposes.append((question, members))
        return question

    def run(self, evaluate: Evaluate) -> None:
        rows = evaluate(self._ads, ["condortop_answer"])
        if len(rows) != len(self._ads):
            raise Refusal("HTCondor's tools could not evaluate the requirements")
        for place, (question, members) in enumerate(self._purposes):
            if rows[place][0] is True:
                question.slots |= members


def _borrowed(other: Ad, own: Ad, scoped: Set[str]) -> str:
    """Returns definitions that look up in the other ad each bare name that `own` lacks, as matchmaking does."""
    return "".join(f"{name} = TARGET.{name}; " for name in other if name not in own and name not in scoped)
