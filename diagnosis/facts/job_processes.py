"""Which jobs have a shadow or a starter on a watched machine."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...model.machine import Machine
from ...model.names import SlotName
from ...model.pool import Job, Queue
from ...model.process import Process, Role

_NO_JOB = re.compile(r"\d+\.-\d+")


class Shadows:
    """One schedd's shadows, by the job that each serves."""

    def __init__(self, machine: Machine, queue: Queue) -> None:
        self.machine = machine
        self.by_job: dict[str | None, list[Process]] = {}
        has_other_schedds = len(machine.schedds) > 1
        for each in machine.processes.values():
            if each.role is not Role.SHADOW or each.is_zombie or _stages_files(each):
                continue
            schedd = machine.schedd_above(each) if has_other_schedds else queue.schedd
            if schedd == queue.schedd:
                self.by_job.setdefault(each.job, []).append(each)
            elif schedd is None:  # it has lost its parent, and may serve a job of any schedd
                self.by_job.setdefault(None, []).append(each)
        # A reused shadow carries its first job's id once SchedLog has rotated, and may then serve any job.
        self.unknown = [
            each
            for job, shadows in self.by_job.items()
            if len(shadows) > 1 or job not in queue.jobs
            for each in shadows
            if each.started <= queue.time
        ]

    def of(self, job: Job) -> Process | None:
        """The job's shadow, or None unless exactly one matches: the remedy kills it."""
        found = self.by_job.get(job.id, ())
        if len(found) == 1:
            return found[0]
        return None


def shadows_of(queue: Queue, machines: Iterable[Machine]) -> Shadows | None:
    """The queue's shadows, or None unless its schedd is seen to run on one of the machines."""
    for machine in machines:
        if machine.complete and any(daemon.pid and daemon.schedd == queue.schedd for daemon in machine.daemons):
            return Shadows(machine, queue)
    return None


def _stages_files(shadow: Process) -> bool:
    """True for the shadow of a data slot, which serves no job and has a negative ProcId."""
    return shadow.job is None and any(map(_NO_JOB.fullmatch, shadow.argv[1:4]))


class Starters(NamedTuple):
    slots: set[str]
    jobs: set[str]  # of those whose slot is not known
    nameless: list[Process]  # those of which neither is known

    def may_run(self, slot: str | None, job: str | None) -> bool:
        if self.nameless or job in self.jobs:
            return True
        return slot is not None and SlotName.on_machine(slot).slot in self.slots


def starters_on(machine: Machine) -> Starters | None:
    """The machine's starters, or None if we do not see HTCondor's processes there."""
    if not machine.complete or not any(daemon.pid for daemon in machine.daemons):
        return None
    starters = Starters(set(), set(), [])
    for each in machine.processes.values():
        if each.role is not Role.STARTER:
            continue
        if each.slot:
            starters.slots.add(SlotName.on_machine(each.slot).slot)
        elif each.job:
            starters.jobs.add(each.job)
        else:
            starters.nameless.append(each)
    return starters
