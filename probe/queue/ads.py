"""Fetches the ads of some jobs, and of the slots the attributes that matchmaking with those jobs uses."""

from typing import Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, QUEUE, ToolQuery, ask
from .expressions import Ad, read_ads, references
from .matching import ALL_GPUS, SLOT_ATTRIBUTES, with_all_gpus

JobId = Tuple[int, int]

DEADLINE = 20
MOST_SLOTS = 20000
_LONGEST_PROJECTION = 100000  # characters, which one argument can still hold
_MOST_ROUNDS = 4


def among(jobs: Sequence[JobId]) -> str:
    """Returns a constraint for the jobs, which must be in order. The schedd decides it in a few comparisons."""
    if len(jobs) == 1:
        return "ClusterId == {} && ProcId == {}".format(*jobs[0])
    half = len(jobs) // 2
    cluster, proc = jobs[half]
    earlier = f"ClusterId < {cluster}"
    if jobs[half - 1][0] == cluster:
        earlier += f" || ClusterId == {cluster} && ProcId < {proc}"
    return f"({earlier}) ? ({among(jobs[:half])}) : ({among(jobs[half:])})"


def closure(ad: Ad, names: Iterable[str]) -> Ad:
    """Returns the named attributes, and every attribute of the same ad that they use."""
    found: Ad = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in ad and name not in found:
            found[name] = ad[name]
            pending += [each.name for each in references(ad[name]) if each.scope != "target"]
    return found


class AdSource:
    """Fetches ads. It remembers which slot attributes were needed, so that later readings take one query."""

    def __init__(self, installation: MasterInstallation, schedd: Optional[str], pool: Optional[str]) -> None:
        self._installation = installation
        self._schedd = schedd
        self._pool = pool
        self._needed: Set[str] = set()

    def jobs(self, ids: Sequence[JobId]) -> List[Ad]:
        """Returns the jobs' whole ads, since a slot's policy may use any attribute."""
        pool = self._pool if self._schedd else None
        query = ToolQuery(QUEUE, attributes=[], name=self._schedd, pool=pool)
        if len(ids) == 1:
            return self._ads(query._replace(job="{}.{}".format(*ids[0])))
        # These are mostly the first of their clusters, and then one comparison rules out nearly every job.
        last_proc = max(proc for _, proc in ids)
        return self._ads(query._replace(constraint=f"ProcId <= {last_proc} && ({among(sorted(ids))})"))

    def slots(self, jobs: List[Ad]) -> List[Ad]:
        """Returns the static and partitionable slots, with the attributes that matching these jobs needs."""
        query = ToolQuery(COLLECTOR, constraint='SlotType =!= "Dynamic"', pool=self._pool, attributes=[])
        # One slot most often tells what all of them use.
        known = [] if self._needed else self._ads(query._replace(limit=1))
        names = self._needed | _needed(jobs, known)
        for _ in range(_MOST_ROUNDS):
            is_too_long = sum(len(name) + 1 for name in names) > _LONGEST_PROJECTION
            attributes = [] if is_too_long else sorted(names)  # an empty list asks for all
            slots = self._ads(query._replace(attributes=attributes, limit=MOST_SLOTS + 1))
            if len(slots) > MOST_SLOTS:
                raise Refusal(f"the pool has more than {MOST_SLOTS:,} static and partitionable slots")
            self._needed = _needed(jobs, slots)
            if is_too_long or self._needed <= names:
                return slots
            names |= self._needed
        raise Refusal("their policies refer to too long a chain of attributes")

    def _ads(self, query: ToolQuery) -> List[Ad]:
        ads = read_ads(ask(self._installation, query, DEADLINE).result.out)
        if query.source == COLLECTOR:
            return list(map(with_all_gpus, ads))
        return ads


def _needed(jobs: List[Ad], slots: List[Ad]) -> Set[str]:
    """The slots' attributes that the requirements lead to, back and forth between jobs and slots."""
    of_jobs, of_slots = _values(jobs), _values(slots)
    resources = {name for value in of_slots.get("machineresources", ()) for name in value.strip('"').lower().split()}
    totals = {"totalslot" + name for name in resources | {"cpus", "memory", "disk", "gpus"}}
    pending = [(True, name.lower()) for name in [*SLOT_ATTRIBUTES, *totals]] + [(False, "requirements")]
    seen: Set[Tuple[bool, str]] = set()
    while pending:
        is_slots, name = attribute = pending.pop()
        if attribute in seen:
            continue
        seen.add(attribute)
        if attribute == (True, "availablegpus"):
            pending += [(True, "assignedgpus"), (True, ALL_GPUS)]
        values = of_slots if is_slots else of_jobs
        for value in values.get(name, ()):
            for reference in references(value):
                sides = {"my": [is_slots], "target": [not is_slots], "": [True, False]}[reference.scope]
                pending += [(side, reference.name) for side in sides]
    return {name for is_slots, name in seen if is_slots and name.isidentifier()}


def _values(ads: List[Ad]) -> Dict[str, Set[str]]:
    values: Dict[str, Set[str]] = {}
    for ad in ads:
        for name, value in ad.items():
            values.setdefault(name, set()).add(value)
    return values
