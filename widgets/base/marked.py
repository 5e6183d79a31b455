"""The jobs and machines that the user has marked in a table.

A mark belongs to the job or the machine, not to its row, so it outlasts sorting, filtering and regrouping.
"""

from collections.abc import Iterable

from msgspec import Struct, field

from ...model.text import counted
from .selection import Selection


def can_be_marked(selection: Selection) -> bool:
    return not (selection.process or selection.finding or selection.rescue)


class Targets(Struct):
    jobs: dict[str, set[str]] = field(default_factory=dict[str, set[str]])  # by schedd, or its host
    hosts: set[str] = field(default_factory=set[str])
    nodes: set[str] = field(default_factory=set[str])  # where the jobs were seen to run, if they come from slots

    @classmethod
    def of(cls, selections: Iterable[Selection]) -> "Targets":
        """A busy slot stands for its job, and an idle one for nothing."""
        targets = cls()
        for each in filter(can_be_marked, selections):
            schedd = each.schedd or each.submit_host
            if schedd and (each.jobs or each.job):
                targets.jobs.setdefault(schedd, set()).update(each.jobs or [str(each.job)])
                if each.slot:
                    targets.nodes.add(each.slot.host)
            elif each.host and not each.slot and not each.job:
                targets.hosts.add(each.host)
        return targets

    @property
    def job_count(self) -> int:
        return sum(map(len, self.jobs.values()))

    def __len__(self) -> int:
        return self.job_count + len(self.hosts)

    def __str__(self) -> str:
        counts = [(self.job_count, "job"), (len(self.hosts), "machine")]
        return " and ".join(counted(count, noun) for count, noun in counts if count)

    def shared_with(self, other: "Targets") -> int:
        jobs = sum(len(ids & other.jobs.get(schedd, set())) for schedd, ids in self.jobs.items())
        return jobs + len(self.hosts & other.hosts)

    def add(self, other: "Targets") -> None:
        for schedd, ids in other.jobs.items():
            self.jobs.setdefault(schedd, set()).update(ids)
        self.hosts |= other.hosts
        self.nodes |= other.nodes

    def remove(self, other: "Targets") -> None:
        for schedd, ids in other.jobs.items():
            self.jobs.get(schedd, set()).difference_update(ids)
        self.jobs = {schedd: ids for schedd, ids in self.jobs.items() if ids}
        self.hosts -= other.hosts
