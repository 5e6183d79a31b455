"""Plans for a daemon or a whole node: restart, start, reconfigure."""

from ..model.finding import KindName
from ..model.intent import Intent
from ..model.job_key import JobKey
from ..model.machine import Machine
from ..model.plan import Loss, Step
from ..model.process import Process, Role
from ..model.text import counted
from ..model.verbs import Verb
from ..sources.process_tree import descendants
from ..sources.remote.steps import DaemonSurvey, RestartOrder, RestartWay, SurveyedJob, TargetSurvey
from .cost import Evictions, record_parallel_losses
from .draft import SUDO, Draft, key_of
from .offers import daemon_name, describe, remedy_for
from .survey import daemon_of, identity

GRACEFUL, FAST, KILLING = 20, 8, 20  # seconds that each way of ending is given
RESTARTED = "restarted"
_DRAIN_SEQUELS = {
    "nothing": ". A restart forgets that, so it is put back.",
    "resume": ", to resume on completion. The restart completes the drain, so the node takes jobs again.",
    "exit": ", to exit on completion. That is put back, so the new startd exits too.",
    "unknown": ". It is put back until it is cancelled, since StartLog does not tell if it was to end by itself.",
}
_SCHEDD_JOB_FATES = {
    "scheduler": "runs under the schedd itself, and starts over",
    "no lease": "has no lease, so it starts over",
}


def _need_to_administer(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> None:
    daemon = daemon_of(survey)
    if daemon["answers"] is False:
        why = f"The {daemon_name(target)} does not answer, so it would not take the command"
        draft.block(why, "It needs a remedy first.", remedy_for(machine, target))
    elif not daemon["may_administer"]:
        draft.block(f"{machine.user} lacks HTCondor's ADMINISTRATOR right on {machine.name}", SUDO)


def _takes_our_commands(daemon: DaemonSurvey) -> bool:
    return bool(daemon["answers"]) and daemon["may_administer"]


async def plan_restart(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> None:
    draft.title = f"Restart {describe(target)}"
    if target.daemon == "PROCD":
        why = "The procd keeps track of every job's processes, and cannot be restarted alone"
        return draft.block(why, "Restart the master.", Intent(Verb.RESTART, machine.name, daemon="MASTER"))
    daemon = daemon_of(survey)
    if daemon["master_trouble"] and target.role is not Role.MASTER:
        master = machine.processes.get(target.master or 0)
        why = f"Its master {daemon['master_trouble']}, so nothing would start the {daemon_name(target)} again"
        remedy = remedy_for(machine, master) if master else None
        draft.block(why, "The master needs a remedy first.", remedy)
    if target.role is Role.MASTER:
        _check_master(draft, machine, target, survey)
    elif not _takes_our_commands(daemon):
        draft.need_to_signal(machine, target, survey)
    guard = draft.protect(machine, target, survey)
    await record_parallel_losses(draft, machine, survey["runs"])
    unheld = await Evictions(draft, machine, RESTARTED).hold_and_record_losses(survey["runs"])
    _count_schedd_jobs(draft, machine, target, daemon)
    if len(draft.losses) <= 1 and not draft.sweeping:
        guard["most_jobs"] = 1
    if target.daemon == "COLLECTOR":
        draft.notes.append("The pool's machines are missing from condor_status until each sends its next update.")
    _note_drain(draft, daemon)
    order: RestartOrder = {
        "do": "restart",
        "way": "service",
        "wait": KILLING,
        "hung": False,
        "shutting_down": _note_shutdown(draft, target, daemon),
        **guard,
    }
    if target.role is Role.MASTER:
        text = f"systemctl restart {daemon['unit'] or 'condor'}; see that the new master answers"
        return draft.add(machine, text, order, RESTARTED)
    stranding: dict[int, str | None] | None = None
    if any(run["slot"] for run in survey["runs"]):  # a startd, under whatever name
        stranding = {}
        for run in survey["runs"]:
            stranding[run["pid"]] = _stranded(draft, run) if run in unheld else None
    if stranding and unheld:
        draft.notes.append(
            f"SIGKILL on a startd strands {counted(len(unheld), 'job')} as Running on the submit side, until the "
            "lease runs out (40 minutes by default) or the shadow is killed. The result names them and the cure."
        )
    return _escalate(draft, machine, target, survey, order, stranding)


def _check_master(draft: Draft, machine: Machine, master: Process, survey: TargetSurvey) -> None:
    draft.sweeping = "restarts every daemon"
    daemon = daemon_of(survey)
    if daemon["unit"]:
        draft.need_to_signal(machine, master, survey)
    elif draft.live:
        command = "condor_restart"
        if not daemon["answers"]:
            command = f"kill -KILL {master.pid}; sleep 150; condor_master"
        why = "No service manager is known to run this master, so nothing would start it again"
        draft.block(why, f"Rescue what has ended, then run on {machine.name}: {command}")


def _count_schedd_jobs(draft: Draft, machine: Machine, target: Process, daemon: DaemonSurvey) -> None:
    jobs = daemon.get("schedd_jobs", [])
    for job in jobs:
        if job["kind"] == "dag":
            draft.notes.append("DAGMan is restarted too, and recovers from its logs.")
        else:
            key = JobKey.of(machine.schedd_above(target), job["job"])
            draft.losses.append(Loss(key, job["owner"], None, job["run_time"], _SCHEDD_JOB_FATES[job["kind"]]))
    shadows = sum(each.role is Role.SHADOW for each in descendants(machine.processes, target))
    leased = shadows - sum(job["kind"] == "no lease" for job in jobs)
    if leased > 0:
        note = f"{counted(leased, 'running job')} will lose contact and go on, to be picked up by the new schedd."
        if not daemon["answers"]:
            note += " One that was submitted without a lease starts over."
        draft.notes.append(note)


def _note_drain(draft: Draft, daemon: DaemonSurvey) -> None:
    if daemon["drain"] is not None:
        sequel = _DRAIN_SEQUELS[daemon.get("after_drain", "unknown")]
        draft.notes.append(f'The node is draining ("{daemon["drain"]}"){sequel}')


def _note_shutdown(draft: Draft, target: Process, daemon: DaemonSurvey) -> bool:
    """Notes a shutdown that is under way. Returns True if it goes on despite the restart."""
    names = [name.lower() for name in daemon.get("shutting_down", [])]
    if not names:
        return False
    if target.role is Role.MASTER:
        draft.notes.append(f"A shutdown of the {', '.join(names)} is under way (condor_off?). The restart undoes it.")
        return False
    draft.notes.append(
        f"The {names[0]} is in a shutdown, as after condor_off -peaceful. This only hastens it: the {names[0]} stays "
        f"off unless its master was told to restart it. `condortop restart {names[0]}` then starts it."
    )
    return True


def _stranded(draft: Draft, run: SurveyedJob) -> str:
    """Names a job that would be stranded, with as much of the cure as is known here."""
    job = key_of(run)
    host = draft.state.submit_host(job) or "its submit host"
    home = draft.state.machine(host)
    shadows: list[Process] = []
    if home and job:
        shadows = [each for each in home.processes.values() if each.role is Role.SHADOW and home.job_key(each) == job]
    cure = f"on {host}"
    if len(shadows) == 1:
        cure = f"`condortop kill {shadows[0].pid}` on {host}"
    return f"{job or run['slot']} of {run['owner'] or 'an unknown user'} ({cure})"


def _escalate(
    draft: Draft,
    machine: Machine,
    target: Process,
    survey: TargetSurvey,
    order: RestartOrder,
    stranding: dict[int, str | None] | None,
) -> None:
    """Adds the ways to end the daemon, from the gentlest to SIGKILL. Each that cannot work says why."""
    name, pid, daemon = daemon_name(target), target.pid, daemon_of(survey)
    has_dead_child = any(run["dead"] for run in survey["runs"])
    deaf = ""
    if survey["state"] in ("T", "t"):
        deaf = "a stopped process cannot act on it"
    elif not daemon["answers"] and (has_dead_child or draft.has_finding(KindName.HUNG_DAEMON, machine, pid)):
        deaf = "a hung daemon does not act on it"
    elif daemon["answers"] is False:
        draft.notes.insert(0, "It does not answer, but is not yet known to be hung: it may be busy, and come back.")
    no_signal = "" if survey["may_signal"] else "it takes root"
    is_hung = daemon["answers"] is False and bool(deaf)
    asked_before = "it has been asked already" if order["shutting_down"] else ""

    def add(way: RestartWay, wait: int, text: str, skip: str) -> None:
        this: RestartOrder = {**order, "way": way, "wait": wait, "hung": is_hung}
        draft.steps.append(Step(machine.key, text, this, goal=RESTARTED, skip=skip, stranding=stranding))

    by_tool = _takes_our_commands(daemon)
    text = f"Ask it: condor_restart -daemon {name}; wait {GRACEFUL} s"
    if by_tool:
        add("ask", GRACEFUL, text, deaf or asked_before)
    elif daemon["answers"] is False:
        add("ask", GRACEFUL, text, deaf or "it does not answer")
    else:
        text = f"Ask pid {pid} to shut down (SIGTERM); wait {GRACEFUL} s"
        add("TERM", GRACEFUL, text, deaf or no_signal or asked_before)
    if by_tool:
        add("ask-fast", FAST, f"Insist: condor_restart -fast -daemon {name}; wait {FAST} s", deaf)
    else:
        add("QUIT", FAST, f"Ask pid {pid} to end at once (SIGQUIT); wait {FAST} s", deaf or no_signal)
    if order["shutting_down"]:
        text = f"Send SIGKILL to pid {pid}; see that nothing is left"
    else:
        text = f"Send SIGKILL to pid {pid} and have the master start another; see that it answers and nothing is left"
    add("KILL", KILLING, text, no_signal)


def plan_start(draft: Draft, machine: Machine, master: Process, survey: TargetSurvey, name: str) -> None:
    draft.title = f"Start the {name.lower()}, which is not running"
    _need_to_administer(draft, machine, master, survey)
    text = f"condor_on -daemon {name.lower()}; see that it answers"
    draft.add(machine, text, {"do": "start", "daemon": name, "target": identity(master)})


def plan_reconfigure(draft: Draft, machine: Machine, target: Process, survey: TargetSurvey) -> None:
    is_master = target.role is Role.MASTER
    if is_master:
        draft.title, command = "Reconfigure every daemon", "condor_reconfig"
    else:
        draft.title, command = f"Reconfigure {describe(target)}", f"condor_reconfig -daemon {daemon_name(target)}"
    _need_to_administer(draft, machine, target, survey)
    if daemon_of(survey)["answers"] is None:
        why = f"The {daemon_name(target)} has no address file, so the result could not be seen"
        draft.block(why, "Reconfigure them all.", Intent(Verb.RECONFIGURE, machine.name, daemon="MASTER"))
    if is_master:
        draft.notes.append("The master also restarts any daemon whose program has changed on disk.")
    text = f"{command}; see that it has read its configuration and answers"
    draft.add(machine, text, {"do": "reconfigure", "target": identity(target)})
