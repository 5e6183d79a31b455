"""Describes a plan's target to the probe, and builds a survey from a past state, where no probe can be asked."""

from ..model.machine import Machine
from ..model.process import Process, Role
from ..model.starter_job import job_of
from ..sources.process_tree import descendants
from ..sources.remote.steps import DaemonSurvey, Identity, SurveyedJob, TargetSurvey


def identity(process: Process) -> Identity:
    return {"pid": process.pid, "birth": process.birth, "role": process.role.value, "job": process.job}


def daemon_of(survey: TargetSurvey) -> DaemonSurvey:
    return survey["daemon"] or _plain_daemon(answers=None)


def _plain_daemon(answers: bool | None) -> DaemonSurvey:
    return {"answers": answers, "may_administer": True, "master_trouble": None, "drain": None, "unit": None}


def from_state(machine: Machine, target: Process, rescue_dir: str | None) -> TargetSurvey:
    starters = [each for each in (target, *descendants(machine.processes, target)) if each.role is Role.STARTER]
    own = machine.processes.get(target.starter or 0)
    if own and target.role in (Role.JOB, Role.HELPER, Role.HOOK):
        starters.insert(0, own)
    is_silent = any(each.pid == target.pid and each.contact.silent_since for each in machine.daemons)
    return {
        "state": target.state,
        "job": target.job,
        "may_signal": True,
        "untouchable": None,
        "runs": [_run_from_state(machine, starter) for starter in starters],
        "rescue_dir": {"path": rescue_dir or "the rescue folder", "free": None, "trouble": None},
        "daemon": _plain_daemon(answers=not is_silent),
        "read_only": False,
    }


def _run_from_state(machine: Machine, starter: Process) -> SurveyedJob:
    job = job_of(starter, machine.processes)
    slot = next((each for each in machine.slots if each.name == starter.slot), None)
    owner = submit_host = schedd = None
    if slot:
        owner = slot.owner if slot.user else None
        submit_host, schedd = slot.submit_host, slot.schedd
    return {
        "pid": starter.pid,
        "slot": starter.slot,
        "job": starter.job,
        "owner": owner,
        "submit_host": submit_host,
        "schedd": schedd,
        "run_time": machine.time - starter.started,
        "dead": starter.is_zombie,
        "state": job.state,
        "unreaped": job.unreaped is not None,
        "has_sandbox": True,
        "amount": None,
        "sandbox_trouble": None,
    }
