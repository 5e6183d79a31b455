"""Plans for one process: continue it, kill it, rescue its sandbox."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from ..model.finding import KindName
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.job_status import JobStatus
from ..model.machine import Machine
from ..model.plan import Loss, PlanOption, Saving, WayPast
from ..model.problem import Problem
from ..model.process import Process, Role
from ..model.text import counted, duration
from ..model.verbs import Verb
from ..sources.process_tree import descendants
from ..sources.remote.steps import SignalOrder, StepGuard, SurveyedJob, TargetSurvey
from .cost import (
    Evictions,
    add_requeue,
    files_fate,
    record_guarded_loss,
    record_loss,
    record_parallel_losses,
    rerun_fate,
)
from .draft import Draft, job_label
from .guard_runs import block_if_in_doubt, guard_runs
from .offers import describe, remedy_for, starter_above
from .schedd import Queued, look_up
from .survey import identity

ASKING, INSISTING, KILLING = 10, 5, 20  # seconds that each signal is given
GONE = "gone"


def refuse_zombie(draft: Draft, machine: Machine, zombie: Process) -> None:
    parent = machine.processes.get(zombie.ppid)
    why = f"Pid {zombie.pid} is a zombie: it is already dead, so no signal can affect it"
    if parent is None:
        draft.block(f"{why}. It holds nothing but its pid, until its parent (pid {zombie.ppid}) reaps it")
    else:
        why += f". It stays because its parent, {describe(parent)}, has not reaped it"
        draft.block(why, "The remedy is for the parent.", remedy_for(machine, parent))


def _own_run(target: Process, survey: TargetSurvey) -> SurveyedJob | None:
    return next((run for run in survey["runs"] if run["pid"] == target.starter), None)


def _is_suspended(target: Process, survey: TargetSurvey) -> bool:
    """True if HTCondor has suspended this job, by stopping its processes or freezing its cgroup."""
    run = _own_run(target, survey)
    return target.role is Role.JOB and run is not None and run.get("suspended", False)


def _refuse_suspended(draft: Draft, target: Process) -> None:
    why = f"HTCondor has suspended {job_label(target.job, target.slot)}: after SIGCONT it would run behind its back"
    cure = f"`condortop continue {target.job or 'JOB'}` resumes it, unless the machine's SUSPEND policy stopped it."
    ways: list[WayPast] = []
    if draft.intent.verb is Verb.KILL:
        ways.append(WayPast(PlanOption.EVEN_IF_STOPPED, "To kill it all the same: {}."))
    draft.block(why, cure, ways=ways)


def plan_continue(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> None:
    draft.title = f"Continue {describe(target)}"
    if _is_suspended(target, survey):
        return _refuse_suspended(draft, target)
    if survey["state"] == "t":
        draft.block(f"Pid {target.pid} is held by a debugger, which SIGCONT does not override", "End the debugger.")
    elif survey["state"] != "T":
        draft.block(f"Pid {target.pid} is not stopped")
    draft.need_to_signal(machine, target, survey)
    # A daemon that wakes reaps its dead starters, and a starter may wake to a hold or an expired lease.
    is_starter = target.role is Role.STARTER
    guard = draft.protect(machine, target, survey, only_dead=not is_starter)
    if is_starter and "rescue" in guard:
        guard["rescue"]["precaution"] = True
    if draft.steps:
        draft.notes.append("The rescue is a precaution: HTCondor may have given up on the job in the meantime.")
    for run in survey["runs"]:
        if run["dead"]:
            record_loss(draft, run, "has lost its starter already, and starts over")
    return draft.add(machine, f"Send SIGCONT to pid {target.pid}, and see that it runs", {"do": "continue", **guard})


def continues_instead(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> bool:
    """Plans SIGCONT for a process that is only stopped, unless the user insists. Returns True if the plan is made."""
    is_suspended = _is_suspended(target, survey)
    if survey["state"] != "T" and not is_suspended:
        return False
    draft.offers.add("even_if_stopped")
    if draft.choices.even_if_stopped:
        return False
    if is_suspended:
        _refuse_suspended(draft, target)
        return True
    draft.notes.append(
        f"It is only stopped, so there is no need to {draft.intent.verb.label.lower()} it: SIGCONT loses nothing."
    )
    plan_continue(draft, machine, target, survey)
    return True


async def plan_kill(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> None:
    draft.title = f"Kill {describe(target)}"
    draft.need_to_signal(machine, target, survey)
    deaf = ""
    if survey["state"] in ("T", "t") or _is_suspended(target, survey):
        deaf = "a stopped process cannot act on it"
    if survey["state"] == "D":
        draft.notes.append("It is waiting for a disk or a mount (state D); even SIGKILL may have to wait for that.")
    if target.role is Role.STARTER:
        await _kill_starter(draft, machine, target, survey, deaf)
    elif target.role is Role.SHADOW:
        await _kill_shadow(draft, machine, target, deaf)
    else:
        await _kill_tree(draft, machine, target, survey, deaf)


def _signal(guard: StepGuard, name: Literal["TERM", "QUIT", "KILL"], wait: int, tree: bool = False) -> SignalOrder:
    return {"do": "signal", "signal": name, "wait": wait, "tree": tree, **guard}


async def _kill_starter(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey, deaf: str) -> None:
    parent = machine.processes.get(target.ppid)
    if parent and (parent.is_stopped or draft.has_finding(KindName.HUNG_DAEMON, machine, parent.pid)):
        why = f"Its parent, {describe(parent)}, is hung: the starter would stay as a zombie, and its job as an orphan"
        draft.block(why, "The remedy is for the parent.", remedy_for(machine, parent))
    own = _own_run(target, survey)
    is_stuck = draft.has_finding(KindName.STUCK_STARTER, machine, target.pid) or (own is not None and own["unreaped"])
    if is_stuck and not deaf:
        deaf = "a stuck starter does not act on it"
    guard = draft.protect(machine, target, survey)
    await record_parallel_losses(draft, machine, survey["runs"])
    await Evictions(draft, machine, GONE).hold_and_record_losses(survey["runs"])
    pid = target.pid
    seconds, waiting = _vacate_time(draft, None if deaf else own)
    draft.add(
        machine, f"Ask pid {pid} to vacate its job (SIGTERM); {waiting}", _signal(guard, "TERM", seconds), GONE, deaf
    )
    draft.add(
        machine, f"Ask it to end at once (SIGQUIT); wait {INSISTING} s", _signal(guard, "QUIT", INSISTING), GONE, deaf
    )
    text = f"Send SIGKILL to pid {pid}; see that it is gone and the slot free"
    draft.add(machine, text, _signal(guard, "KILL", KILLING), GONE)


def _vacate_time(draft: Draft, run: SurveyedJob | None) -> tuple[int, str]:
    """Returns the seconds that a starter gets after SIGTERM, and the words for that wait.

    Only a job that may still be running gets its own vacate time.
    """
    granted = None
    if run and run["state"] != "ended":
        granted = run.get("vacate_time")
    chosen = draft.choices.vacate_time
    if granted is None:
        seconds = ASKING if chosen is None else chosen
        return seconds, f"wait {seconds} s"
    draft.offers.add("vacate_time")
    if chosen is None:
        return granted, f"wait up to {duration(granted)}, the job's vacate time"
    return chosen, f"wait {chosen} s, in place of the job's vacate time of {duration(granted)}"


def _is_phantom(draft: Draft, shadow: Process, key: JobKey | None) -> bool:
    """True if an active phantom-job finding names this shadow and its job."""
    if key is None:
        return False
    remedies = (each.intent for each in draft.state.findings if each.kind == KindName.PHANTOM_JOB and each.active)
    return any(intent.process == shadow.key and key.may_be(intent.job) for intent in remedies if intent)


async def _kill_shadow(draft: Draft, machine: Machine, target: Process, deaf: str) -> None:
    key = machine.job_key(target)
    is_phantom = _is_phantom(draft, target, key)
    queued = None
    if key and key.schedd:
        with suppress(Problem):
            queued = await look_up(draft, key.schedd, [key.id], near=machine)
    owner = target.user
    if queued and queued.reply["groups"]:
        owner = queued.reply["groups"][0]["owner"]
    if is_phantom:
        deaf = deaf or "it would wait for a starter that no longer exists"
        draft.losses.append(Loss(key, owner, None, 0, "has no process left, and is started again"))
    elif queued:
        await _record_loss_of_runs(draft, queued)
    else:
        _record_loss_of_unknown_run(draft, Loss(key, owner, None, None, "starts over"))
    if queued and key and any(group["status"] == JobStatus.SUSPENDED for group in queued.reply["groups"]):
        add_requeue(draft, queued, key.id, GONE)
    guard: StepGuard = {"target": identity(target)}
    text = f"Ask pid {target.pid} to vacate (SIGTERM); wait {ASKING} s"
    draft.add(machine, text, _signal(guard, "TERM", ASKING), GONE, deaf)
    draft.add(machine, f"Send SIGKILL to pid {target.pid}; see that it is gone", _signal(guard, "KILL", KILLING), GONE)


async def _record_loss_of_runs(draft: Draft, queued: Queued) -> None:
    """Guards the job's runs first, because the end of a shadow deletes the sandbox on the execute side."""
    guarded = await guard_runs(draft, queued.via, queued.reply["runs"])
    block_if_in_doubt(draft, queued.via, guarded)
    for each in guarded:
        if each.machine:
            await Evictions(draft, each.machine).hold_and_record_losses(each.inside)
        record_guarded_loss(draft, each, "{again}", rerun_fate(each.surveyed))


def _record_loss_of_unknown_run(draft: Draft, loss: Loss) -> None:
    draft.offers.add("saving")
    draft.losses.append(loss)
    if draft.choices.saving is Saving.NONE:
        draft.deletions.append("the job's results, if it has ended: the schedd did not say where it runs.")
    else:
        why = "The schedd did not say where the job runs. If it has ended there, its results would be deleted"
        draft.block(why, ways=[WayPast(PlanOption.NO_RESCUE, "{} gives them up.")])


async def _kill_tree(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey, deaf: str) -> None:
    below = [each for each in descendants(machine.processes, target) if not each.is_zombie]
    whom = f"pid {target.pid}"
    if below:
        whom += f" and {counted(len(below), 'process', 'processes')} below it"
    # The end of a transfer plug-in or a post command can make its starter give up, and delete the sandbox.
    guard = draft.protect(machine, target, survey)
    own = _own_run(target, survey)
    await record_parallel_losses(draft, machine, survey["runs"])
    await Evictions(draft, machine, GONE).hold_and_record_losses([run for run in survey["runs"] if run is not own])
    if target.role is Role.HOOK:
        draft.notes.append("Killing a hook is no cure: HTCondor starts it again. Mend it, or take it out of the setup.")
    if own and own["state"] != "running":
        record_loss(draft, own, f"{files_fate(draft, own)}, and HTCondor may hold it or run it again")
    elif target.role is Role.JOB or (target.role is Role.HELPER and target.starter):
        fate = "may fail, and then leaves the queue without running again"
        owner = own["owner"] if own else target.user
        draft.losses.append(Loss(machine.job_key(target), owner, target.slot, machine.time - target.started, fate))
        if target.role is Role.JOB:
            draft.notes.append("HTCondor takes this for the job's own end. To have it run again, vacate it instead.")
    elif target.role is Role.STRAY:
        fate = "that it may belong to may fail; condortop cannot tell which job that is"
        draft.losses.append(Loss(None, target.user, None, None, fate))
    text = f"Ask {whom} to end (SIGTERM); wait {INSISTING} s"
    draft.add(machine, text, _signal(guard, "TERM", INSISTING, tree=True), GONE, deaf)
    text = f"Send SIGKILL to {whom}; see that nothing is left"
    draft.add(machine, text, _signal(guard, "KILL", KILLING, tree=True), GONE)


def plan_rescue(draft: Draft, machine: Machine, starter: Process, survey: TargetSurvey) -> None:
    draft.title = f"Rescue the sandbox of {job_label(starter.job, starter.slot)}"
    draft.choices = replace(draft.choices, saving=Saving.ALL)
    draft.protect(machine, starter, survey)
    draft.offers.discard("saving")
    if not draft.steps:
        draft.block("It has no sandbox any more")
    elif any(run["state"] == "running" for run in survey["runs"]):
        draft.notes.append("The job is not disturbed. It is still running, so files may be caught half written.")


def starter_of(machine: Machine, intent: Intent) -> Process | None:
    named = machine.processes.get(intent.process.pid) if intent.process else None
    if named and named.key == intent.process:
        return starter_above(machine, named)
    if intent.verb is Verb.RESCUE and intent.slot and not intent.process:
        starters = (each for each in machine.processes.values() if each.role is Role.STARTER)
        return next(
            (each for each in starters if each.slot == intent.slot and _may_run(machine, each, intent.job)), None
        )
    return None


def _may_run(machine: Machine, starter: Process, job: JobKey | None) -> bool:
    return job is None or job.may_be(machine.job_key(starter))
