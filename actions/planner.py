"""Turns an intent into a plan. Planning changes nothing."""

from ..model.intent import Intent
from ..model.machine import Machine
from ..model.plan import Choices, Obstacle, Plan
from ..model.problem import Problem
from ..model.process import Process, Role
from ..model.state import Mode, State
from ..model.verbs import Verb
from . import plan_daemon, plan_process
from .draft import Draft
from .guard_runs import find_starter
from .offers import DAEMONS, daemon_name, describe
from .opening import reach
from .plan_clearing import plan_clearing
from .plan_dag import plan_resubmission
from .plan_debug_logging import plan_debug_logging
from .plan_delivery import plan_delivery
from .plan_jobs import plan_jobs
from .plan_nodes import plan_nodes
from .plan_trace import plan_trace
from .plan_users import SHARE_SETTINGS, plan_jobs_of_user, plan_share, plan_submitting
from .tokens import plan_approval
from .watcher import Watcher

DEFAULTS = Choices()
PAST = Obstacle("No action is possible on a recording or on the past")
# A past state holds nothing to plan these on.
_ONLY_LIVE = {
    *(Verb.DELIVER, Verb.CLEAR, Verb.RESUBMIT_DAG, Verb.APPROVE_TOKEN, Verb.DEBUG_ON, Verb.DEBUG_OFF),
    Verb.TRACE,
    *SHARE_SETTINGS,
}


async def make_plan(watcher: Watcher, intent: Intent, choices: Choices = DEFAULTS, past: State | None = None) -> Plan:
    """Returns the plan, with an obstacle if it cannot be done. `past` is a state from the history to plan on."""
    state = past or watcher.state
    live = past is None and state.mode is Mode.LIVE
    draft = Draft(watcher, state, live, intent, choices)
    machine = state.machine(intent.host)
    draft.host = machine.name if machine else intent.host
    try:
        await _plan(draft)
    except Problem as problem:
        draft.block(problem.why, problem.cure)
    if not live and (draft.steps or not draft.obstacle):
        draft.obstacle, draft.instead = PAST, None
    return draft.plan()


async def _plan(draft: Draft) -> None:
    intent = draft.intent
    verb = intent.verb
    if not draft.live and (verb in _ONLY_LIVE or intent.user):
        draft.block(PAST.why)
    elif verb is Verb.DELIVER:
        await plan_delivery(draft)
    elif verb is Verb.CLEAR:
        await plan_clearing(draft)
    elif verb in SHARE_SETTINGS:
        await plan_share(draft, SHARE_SETTINGS[verb])
    elif verb in (Verb.ALLOW_SUBMITTING, Verb.STOP_SUBMITTING):
        await plan_submitting(draft, may_submit=verb is Verb.ALLOW_SUBMITTING)
    elif verb in (Verb.DEBUG_ON, Verb.DEBUG_OFF):
        await plan_debug_logging(draft, on=verb is Verb.DEBUG_ON)
    elif verb is Verb.APPROVE_TOKEN:
        await plan_approval(draft)
    elif verb is Verb.RESUBMIT_DAG:
        await plan_resubmission(draft)
    elif verb is Verb.TRACE:
        await plan_trace(draft)
    elif verb.on_jobs and intent.user:
        await plan_jobs_of_user(draft, verb.on_jobs)
    elif verb.on_jobs:
        await plan_jobs(draft, verb.on_jobs)
    elif verb in (Verb.DRAIN, Verb.CANCEL_DRAIN):
        await plan_nodes(draft)
    else:
        machine = await reach(draft, intent.host)
        draft.host = machine.name
        await _plan_on_machine(draft, machine)


async def _plan_on_machine(draft: Draft, machine: Machine) -> None:
    intent = draft.intent
    verb = intent.verb
    if verb is Verb.RESTART and intent.daemon and not intent.process and _is_down(machine, intent.daemon):
        master = _daemon(machine, "MASTER")
        survey = await draft.survey(machine, master, ask_daemon=True)
        return plan_daemon.plan_start(draft, machine, master, survey, intent.daemon)
    target = _target(machine, intent)
    draft.title = f"{verb.label} {describe(target)}"
    is_daemon = target.role in DAEMONS
    if target.is_zombie and verb is not Verb.RESCUE:
        return plan_process.refuse_zombie(draft, machine, target)
    survey = await draft.survey(machine, target, ask_daemon=is_daemon and verb is not Verb.CONTINUE)
    target = target._replace(job=survey["job"])  # as it is now, which is what the plan shows
    if verb is Verb.RESCUE:
        return plan_process.plan_rescue(draft, machine, target, survey)
    if survey["state"] == "Z":
        return plan_process.refuse_zombie(draft, machine, target)
    if verb is Verb.CONTINUE:
        return plan_process.plan_continue(draft, machine, target, survey)
    if verb is Verb.RECONFIGURE:
        return plan_daemon.plan_reconfigure(draft, machine, target, survey)
    if plan_process.continues_instead(draft, machine, target, survey):
        return None
    if is_daemon:  # a daemon that is killed comes back, so it needs the precautions of a restart
        return await plan_daemon.plan_restart(draft, machine, target, survey)
    return await plan_process.plan_kill(draft, machine, target, survey)


def _is_down(machine: Machine, name: str) -> bool:
    listed = [daemon for daemon in machine.daemons if daemon.name == name]
    if name == "MASTER" or not listed:
        return False
    return all(daemon.pid is None for daemon in listed) and all(daemon.pid is None for daemon in listed)


def _target(machine: Machine, intent: Intent) -> Process:
    if intent.verb is Verb.RESCUE:
        starter = plan_process.starter_of(machine, intent)
        if starter is None or starter.role is not Role.STARTER:
            raise Problem("No starter runs that job any more, so its sandbox is gone or about to be")
        return starter
    if intent.process:
        process = machine.processes.get(intent.process.pid)
        if process is None or process.key != intent.process:
            raise Problem(f"The process that was chosen (pid {intent.process.pid}) has ended")
        if intent.job and process.job and process.job != intent.job.id:
            raise Problem(f"Pid {process.pid} now has job {process.job}, not {intent.job}", "Choose it again.")
        return process
    if intent.verb is Verb.KILL and intent.slot and intent.job:  # chosen before the machine was open
        starter = find_starter(machine, intent.job.id, intent.slot)
        if starter is None or (starter.job and not intent.job.may_be(machine.job_key(starter))):
            raise Problem(f"No starter runs job {intent.job} in {intent.slot} any more")
        return starter
    if intent.verb is Verb.RECONFIGURE:
        return _daemon(machine, intent.daemon or "MASTER")
    if intent.verb in (Verb.RESTART, Verb.CONTINUE) and intent.daemon:
        return _daemon(machine, intent.daemon)
    raise Problem(f"There is nothing to {intent.verb.label.lower()} here")


def _daemon(machine: Machine, name: str) -> Process:
    running = [each for each in machine.processes.values() if each.role in DAEMONS]
    named = [each for each in running if daemon_name(each) == name.lower()]
    if len(named) > 1:
        # Glideins and personal pools come and go beside the machine's own HTCondor.
        masters = [each.master for each in machine.installations if each.trusted]
        own = [each for each in named if each.master in masters or each.pid in masters]
        if len(own) != 1:
            pids = ", ".join(str(each.pid) for each in named)
            raise Problem(f"{machine.name} runs several: pids {pids}", "Name one with `condortop kill PID`.")
        return own[0]
    if name in ("STARTER", "SHADOW"):
        raise Problem(f"A {name.lower()} serves one job and is not restarted", "End one with `condortop kill PID`.")
    if not named:
        others = ", ".join(sorted({daemon_name(each) for each in running}))
        cure = "Start HTCondor: systemctl start condor, or condor_master."
        if others:
            cure = f"It runs: {others}."
        raise Problem(f"No {name.lower()} is running on {machine.name}", cure)
    return named[0]
