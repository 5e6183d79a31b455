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
    """True if it is the kind of row that takes marks, even if it stands for nothing just now."""
    if selection.process or selection.finding or selection.rescue:
        return False
    return selection.is_machine or selection.slot is not None or selection.is_about_jobs


class Targets(Struct):
    jobs: set[JobKey] = field(default_factory=set[JobKey])  # only jobs whose schedd is known
    hosts: set[str] = field(default_factory=set[str])
    nodes: set[str] = field(default_factory=set[str])  # where the jobs were seen to run, if they come from slots
    factories: set[JobKey] = field(default_factory=set[JobKey])  # by their clusters' ids

    @classmethod
    def of(cls, selections: Iterable[Selection]) -> "Targets":
        """What the rows stand for.

        A busy slot stands for its job, and an idle one for nothing. Only a machine's own row stands for the machine.
        """
        targets = cls()
        for each in filter(can_be_marked, selections):
            targets.factories.update(each.factories)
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
        return len(self.jobs) + len(self.hosts) + len(self.factories)

    def __str__(self) -> str:
        counts = [(self.jobs, "job", ""), (self.factories, "factory", "factories"), (self.hosts, "machine", "")]
        return " and ".join(counted(len(each), noun, plural) for each, noun, plural in counts if each)

    def shared_with(self, other: "Targets") -> "Targets":
        factories = self.factories & other.factories
        return Targets(self.jobs & other.jobs, self.hosts & other.hosts, self.nodes & other.nodes, factories)

    def add(self, other: "Targets") -> None:
        self.jobs |= other.jobs
        self.hosts |= other.hosts
        self.nodes |= other.nodes
        self.factories |= other.factories

    def remove(self, other: "Targets") -> None:
        self.jobs -= other.jobs
        self.hosts -= other.hosts
        self.factories -= other.factories
        if not self.jobs:
            self.nodes.clear()
