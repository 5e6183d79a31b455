"""From what one pane knows of a row to everything that belongs with it."""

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
    finding, process, slot = selection.finding, selection.process, selection.slot
    daemon, job = selection.daemon, selection.job
    if finding:
        job = job or finding.job
        process = process or _as_of(finding, machine.processes.get(finding.pid or -1))
        slot = slot or _slot_named(machine, finding.subject, *finding.slots[:1])
        if machine.daemon(finding.subject):
            daemon = finding.subject
    if process:
        slot = slot or _slot_named(machine, process.slot)
        job = job or machine.job_key(process)
        daemon = daemon or (None if process.starter or process.role is Role.SHADOW else process.daemon)
        daemon = daemon or ("MASTER" if process.role is Role.MASTER else None)
    elif daemon:
        running = machine.daemon(daemon)
        process = machine.processes.get(running.pid or -1) if running else None
    elif slot:
        own = _slot_named(machine, slot.name)
        if own and (not job or own.job is None or job.may_be(own.job_key)):  # the slot may have gone on to another job
            process = _as_of(finding, machine.processes.get(own.starter or -1))
    elif job:
        slot = next((each for each in machine.slots if marks.is_one_job(job, each.job_key)), None)
        process = machine.processes.get(slot.starter or -1) if slot else shadow_of(machine, job)
    if slot and not finding and not selection.process:
        job = job or slot.job_key
    if slot and job and job == slot.job_key and state.pool:
        job = state.pool.key_of(slot)
    finding = finding or marks.finding(selection.host, process and process.pid, slot and slot.name, job, daemon)
    return replace(selection, slot=slot, process=process, daemon=daemon, job=job, finding=finding)


def shadow_of(machine: Machine, job: JobKey) -> Process | None:
    """Or what stands in its place: a local job's starter, or a scheduler job itself."""
    alike = (each for each in machine.processes.values() if each.job == job.id and not each.slot)
    own = [each for each in alike if job.schedd and machine.job_key(each) == job]
    return next((each for role in _ON_SUBMIT_SIDE for each in own if each.role is role), None)


def is_log_line(evidence: Evidence) -> bool:
    return evidence.line is not None or evidence.offset is not None


def _slot_named(machine: Machine, *names: str | None) -> Slot | None:
    return next((slot for name in names if name for slot in machine.slots if slot.name == name), None)


def _as_of(finding: Finding | None, process: Process | None) -> Process | None:
    """The pid or slot in an old log line may be another process's by now."""
    return None if finding and process and process.started > finding.last_seen + _CLOCK_SLACK else process
