"""Fills in a selection: from what one pane knows of a row to everything that belongs with it."""

from msgspec.structs import replace

from ..model.finding import Evidence, Finding
from ..model.job_key import JobKey
from ..model.machine import Machine
from ..model.process import Process, Role
from ..model.slot import Slot
from ..model.state import Mode, State
from ..widgets.base.marks import Marks
from ..widgets.base.selection import Selection

_CLOCK_SLACK = 5.0
_ON_SUBMIT_SIDE = (Role.SHADOW, Role.STARTER, Role.JOB)


def complete(selection: Selection, state: State, marks: Marks) -> Selection:
    machine = state.machine(selection.host) or Machine("", selection.host or "")
    if selection.host is None and state.mode is Mode.FILES and len(state.machines) == 1:  # logs that name no host
        [machine] = state.machines.values()
    found = selection
    if selection.finding:
        found = _with_what_the_finding_names(selection, selection.finding, machine)
    if found.process:
        found = _with_owners_of_process(found, found.process, machine)
    elif found.daemon:
        if running := machine.daemon(found.daemon):
            found = replace(found, process=machine.processes.get(running.pid or -1))
    elif found.slot:
        found = replace(found, process=_starter_on(found, found.slot, machine))
    elif found.job:
        found = _with_place_of_job(found, found.job, machine, marks)
    slot, job = found.slot, found.job
    if slot:
        if not (job or selection.finding or selection.process):
            job = slot.job_key
        if job and job == slot.job_key and state.pool:
            job = state.pool.key_of(slot)  # the queues may know the schedd where the slot does not
    finding = selection.finding
    if finding is None:
        pid = found.process.pid if found.process else None
        slot_name = slot.name if slot else None
        finding = marks.finding(selection.host, pid, slot_name, job, found.daemon)
    return replace(found, job=job, finding=finding)


def _with_what_the_finding_names(selection: Selection, finding: Finding, machine: Machine) -> Selection:
    if machine.daemon(finding.subject):
        selection = replace(selection, daemon=finding.subject)
    return replace(
        selection,
        job=selection.job or finding.job,
        process=selection.process or _as_of(finding, machine.processes.get(finding.pid or -1)),
        slot=selection.slot or _slot_named(machine, finding.subject, *finding.slots[:1]),
    )


def _with_owners_of_process(selection: Selection, process: Process, machine: Machine) -> Selection:
    return replace(
        selection,
        slot=selection.slot or _slot_named(machine, process.slot),
        job=selection.job or machine.job_key(process),
        daemon=selection.daemon or _daemon_of(process),
    )


def _daemon_of(process: Process) -> str | None:
    """The daemon that the process is or works for, or None if it works for a job."""
    works_for_a_job = process.starter or process.role is Role.SHADOW
    if process.daemon and not works_for_a_job:
        return process.daemon
    if process.role is Role.MASTER:
        return "MASTER"
    return None


def _starter_on(selection: Selection, slot: Slot, machine: Machine) -> Process | None:
    """The slot's starter, or None if the slot has gone on to another job than the selection's."""
    own = _slot_named(machine, slot.name)
    if own is None:
        return None
    if selection.job and own.job is not None and not selection.job.may_be(own.job_key):
        return None
    return _as_of(selection.finding, machine.processes.get(own.starter or -1))


def _with_place_of_job(selection: Selection, job: JobKey, machine: Machine, marks: Marks) -> Selection:
    for slot in machine.slots:
        if marks.is_one_job(job, slot.job_key):
            return replace(selection, slot=slot, process=machine.processes.get(slot.starter or -1))
    return replace(selection, process=shadow_of(machine, job))


def shadow_of(machine: Machine, job: JobKey) -> Process | None:
    """The job's shadow, or what stands in its place: a local job's starter, or a scheduler job itself."""
    if not job.schedd:
        return None
    alike = (each for each in machine.processes.values() if each.job == job.id and not each.slot)
    own = [each for each in alike if machine.job_key(each) == job]
    return next((each for role in _ON_SUBMIT_SIDE for each in own if each.role is role), None)


def is_log_line(evidence: Evidence) -> bool:
    return evidence.line is not None or evidence.offset is not None


def _slot_named(machine: Machine, *names: str | None) -> Slot | None:
    return next((slot for name in names if name for slot in machine.slots if slot.name == name), None)


def _as_of(finding: Finding | None, process: Process | None) -> Process | None:
    """The process, or None if it started after the finding: an old log line's pid or slot may have been reused."""
    if finding and process and process.started > finding.last_seen + _CLOCK_SLACK:
        return None
    return process
