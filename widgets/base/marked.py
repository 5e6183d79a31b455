"""The jobs and machines that the user has marked in a table.

A mark belongs to the job or the machine, not to its row, so it outlasts sorting, filtering and regrouping.
"""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct, field

from ...model.job_key import JobKey
from ...model.text import counted
from .selection import Selection

_SCHEDD = attrgetter("schedd")


def can_be_marked(selection: Selection) -> bool:
    """Whether it is the kind of row that takes marks, even if it stands for nothing just now."""
    if selection.process or selection.finding or selection.rescue:
        return False
    return bool(selection.is_machine or selection.slot or selection.job or selection.jobs or selection.has_ended)


class Targets(Struct):
    jobs: set[JobKey] = field(default_factory=set[JobKey])  # each with a known schedd
    hosts: set[str] = field(default_factory=set[str])
    nodes: set[str] = field(default_factory=set[str])  # where the jobs were seen to run, if they come from slots

    @classmethod
    def of(cls, selections: Iterable[Selection]) -> "Targets":
        """A busy slot stands for its job, and an idle one for nothing. Only a machine's own row stands for it."""
        targets = cls()
        for each in filter(can_be_marked, selections):
            if each.is_machine and each.host:
                targets.hosts.add(each.host)
            elif each.jobs:
                targets.jobs.update(filter(_SCHEDD, each.jobs))
            elif each.job and each.job.schedd and not each.has_ended:
                targets.jobs.add(each.job)
                if each.slot:
                    targets.nodes.add(each.slot.host)
        return targets

    def __len__(self) -> int:
        return len(self.jobs) + len(self.hosts)

    def __str__(self) -> str:
        counts = [(len(self.jobs), "job"), (len(self.hosts), "machine")]
        return " and ".join(counted(count, noun) for count, noun in counts if count)

    def shared_with(self, other: "Targets") -> "Targets":
        return Targets(self.jobs & other.jobs, self.hosts & other.hosts, self.nodes & other.nodes)

    def add(self, other: "Targets") -> None:
        self.jobs |= other.jobs
        self.hosts |= other.hosts
        self.nodes |= other.nodes

    def remove(self, other: "Targets") -> None:
        self.jobs -= other.jobs
        self.hosts -= other.hosts
