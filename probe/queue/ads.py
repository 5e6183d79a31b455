"""Fetches the ads of some jobs and of the slots, with the attributes that either's requirements use of the other."""

from typing import Dict, Iterable, List, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..condor.installations import Installation
from ..condor.query import COLLECTOR, QUEUE, Query, ask
from .expressions import Ad, read_ads, references
from .matching import SLOT_ATTRIBUTES

JobId = Tuple[int, int]

DEADLINE = 20
MOST_SLOTS = 20000
_MOST_ATTRIBUTES = 2000
_MOST_ROUNDS = 3
# What condor_submit and the default policy use. Asking for them at once saves a second query.
_USUAL_OF_SLOTS = "Arch OpSys HasFileTransfer FileSystemDomain DedicatedScheduler"
_USUAL_OF_JOBS = "RequestCpus RequestMemory RequestDisk RequestGPUs"


def among(jobs: Sequence[JobId]) -> str:
    """A constraint that the schedd decides in a few comparisons for each job. `jobs` are in order."""
    if len(jobs) == 1:
        return "ClusterId == {} && ProcId == {}".format(*jobs[0])
    half = len(jobs) // 2
    cluster, proc = jobs[half]
    earlier = f"ClusterId < {cluster}"
    if jobs[half - 1][0] == cluster:
        earlier += f" || ClusterId == {cluster} && ProcId < {proc}"
    return f"({earlier}) ? ({among(jobs[:half])}) : ({among(jobs[half:])})"


class AdSource:
    """Remembers which attributes were needed, so that later readings take one query of each daemon."""

    def __init__(
        self, installation: Installation, schedd: Optional[str], pool: Optional[str], job_attributes: Iterable[str]
    ) -> None:
        self._installation = installation
        self._schedd = schedd
        self._pool = pool
        self._of_jobs = {name.lower() for name in [*job_attributes, *_USUAL_OF_JOBS.split()]}
        self._of_slots = {name.lower() for name in [*SLOT_ATTRIBUTES, *_USUAL_OF_SLOTS.split()]}

    def jobs(self, ids: Sequence[JobId]) -> List[Ad]:
        query = Query(QUEUE, attributes=sorted(self._of_jobs), name=self._schedd, pool=self._schedd and self._pool)
        if len(ids) == 1:
            return self._ads(query._replace(job="{}.{}".format(*ids[0])))
        return self._ads(query._replace(constraint=among(sorted(ids))))

    def with_slots(self, ids: Sequence[JobId], jobs: List[Ad]) -> Tuple[List[Ad], List[Ad]]:
        """The jobs, read again if the slots use more of them, and the static and partitionable slots."""
        _grow(self._of_slots, _wanted_of_others(jobs))
        slots = self._slots()
        for _ in range(_MOST_ROUNDS):
            if not _grow(self._of_jobs, _wanted_of_others(slots)):
                break
            jobs = self.jobs(ids)
            if not _grow(self._of_slots, _wanted_of_others(jobs)):
                break
            slots = self._slots()
        return jobs, slots

    def _slots(self) -> List[Ad]:
        totals = ["totalslot" + name for name in self._of_slots]
        attributes = sorted(self._of_slots.union(totals))
        query = Query(COLLECTOR, constraint='SlotType =!= "Dynamic"', pool=self._pool, attributes=attributes)
        slots = self._ads(query._replace(limit=MOST_SLOTS + 1))
        if len(slots) > MOST_SLOTS:
            raise Refusal(f"the pool has more than {MOST_SLOTS:,} static and partitionable slots")
        for slot in slots:
            _grow(self._of_slots, slot.get("machineresources", "").strip('"').lower().split())
        return slots

    def _ads(self, query: Query) -> List[Ad]:
        """A daemon adds the attributes of the same ad that the named ones use."""
        return read_ads(ask(self._installation, query, DEADLINE).result.out)


def _wanted_of_others(ads: List[Ad]) -> Set[str]:
    """What the ads' expressions seek in their TARGET: by its name, or for lack of their own."""
    users: Dict[str, Ad] = {value: ad for ad in ads for value in ad.values()}
    return {
        reference.name
        for value, ad in users.items()
        for reference in references(value)
        if reference.scope == "target" or (not reference.scope and reference.name not in ad)
    }


def _grow(names: Set[str], more: Iterable[str]) -> bool:
    new = {name for name in more if name.isidentifier()} - names
    if len(names) + len(new) > _MOST_ATTRIBUTES:
        raise Refusal(f"the requirements use more than {_MOST_ATTRIBUTES:,} attributes")
    names.update(new)
    return bool(new)
