"""Plans for a daemon or a whole node: restart, start, drain, cancel a drain, reconfigure."""

from ..model.intent import Intent, Verb
from ..model.machine import Machine
from ..model.plan import Step
from ..model.process import Process, Role
from ..model.text import counted
from ..sources.source import Message
from .draft import SUDO, Draft
from .offers import daemon_name, describe, remedy_for
from .survey import Survey, SurveyedJob, descendants, identity

GRACEFUL, FAST, KILLING = 20, 8, 20  # seconds that each way of ending is given


def _need_to_administer(draft: Draft, machine: Machine, target: Process, survey: Survey) -> None:
    if survey.daemon.answers is False:
        why = f"The {daemon_name(target)} does not answer, so it would not take the command"
        draft.block(why, "It needs a remedy first.", remedy_for(machine, target))
    elif not survey.daemon.may_administer:
        draft.block(f"{machine.user} lacks HTCondor's ADMINISTRATOR right on {machine.name}", SUDO)


async def plan_restart(draft: Draft, machine: Machine, target: Process, survey: Survey) -> None:
    draft.title = f"Restart {describe(target)}"
    if target.daemon == "PROCD":
        why = "The procd keeps track of every job's processes, and cannot be restarted alone"
        return draft.block(why, "Restart the master.", Intent(Verb.RESTART, machine.name, daemon="MASTER"))
    daemon = survey.daemon
    if daemon.master_trouble and target.role is not Role.MASTER:
        master = machine.processes.get(target.master or 0)
        why = f"Its master {daemon.master_trouble}, so nothing would start the {daemon_name(target)} again"
        draft.block(why, "The master needs a remedy first.", remedy_for(machine, master) if master else None)
    if target.role is Role.MASTER:
        _check_master(draft, machine, target, survey)
    elif not (daemon.answers and daemon.may_administer):
        draft.need_to_signal(machine, target, survey)
    guard = draft.protect(machine, target, survey)
    unheld = await draft.hold_and_lose(machine, survey.runs)
    guard |= {"drain": daemon.drain, "most_jobs": None if len(draft.losses) > 1 or draft.sweeping else 1}
    _note_effects(draft, machine, target, survey)
    if target.role is Role.MASTER:
        text = f"systemctl restart {daemon.unit or 'condor'}; see that the new master answers"
        return draft.steps.append(Step(machine.key, text, {"do": "restart", "way": "service", **guard}))
    if target.daemon == "STARTD":
        held = {str(run.starter.pid): None for run in survey.runs}
        guard["cursors"] = held | {str(run.starter.pid): _stranded(draft, run) for run in unheld}
    if target.daemon == "STARTD" and unheld:
        draft.notes.append(
            f"SIGKILL on a startd cursors {counted(len(unheld), 'job')} as Running on the submit side, until the "
            "lease runs out (40 minutes by default) or the shadow is killed. The result names them and the cure."
        )
    return _escalate(draft, machine, target, survey, guard)


def _check_master(draft: Draft, machine: Machine, master: Process, survey: Survey) -> None:
    draft.sweeping = True
    if survey.daemon.unit:
        draft.need_to_signal(machine, master, survey)
    elif draft.live:
        command = "condor_restart" if survey.daemon.answers else f"kill -KILL {master.pid}; sleep 150; condor_master"
        why = "No service manager is known to run this master, so nothing would start it again"
        draft.block(why, f"Rescue what has ended, then run on {machine.name}: {command}")


def _note_effects(draft: Draft, machine: Machine, target: Process, survey: Survey) -> None:
    below = descendants(machine, target)
    if shadows := sum(each.role is Role.SHADOW for each in below):
        draft.notes.append(
            f"{counted(shadows, 'running job')} will lose contact and go on, to be picked up by the new schedd. "
            "One that was submitted without a lease starts over."
        )
    if target.daemon == "SCHEDD" and any(each.name.startswith("condor_dagman") for each in below):
        draft.notes.append("DAGMan is restarted too, and recovers from its logs.")
    if target.daemon == "COLLECTOR":
        draft.notes.append("The pool's machines are missing from condor_status until each sends its next update.")
    if survey.daemon.drain is not None:
        draft.notes.append(
            f'The node is draining ("{survey.daemon.drain}"). A restart forgets that, so it is put back.'
        )


def _stranded(draft: Draft, run: SurveyedJob) -> str:
    """The job, and as much of its cure as is known here."""
    home = draft.state.machine(run.submit_host)
    shadows = (each for each in home.processes.values() if each.role is Role.SHADOW) if home else ()
    shadow = next((each for each in shadows if run.job and each.job == run.job), None)
    host = run.submit_host or "its submit host"
    cure = f"`condortop kill {shadow.pid}` on {host}" if shadow else f"on {host}"
    return f"{run.job or run.slot} of {run.user or 'an unknown user'} ({cure})"


def _escalate(draft: Draft, machine: Machine, target: Process, survey: Survey, guard: Message) -> None:
    name, pid, daemon = daemon_name(target), target.pid, survey.daemon
    deaf = ""
    if survey.state in ("T", "t"):
        deaf = "a stopped process cannot act on it"
    elif not daemon.answers and (draft.has_finding("hung-daemon", machine, pid) or any(r.dead for r in survey.runs)):
        deaf = "a hung daemon does not act on it"
    elif daemon.answers is False:
        draft.notes.insert(0, "It does not answer, but is not yet known to be hung: it may be busy, and come back.")
    no_signal = "" if survey.may_signal else "it takes root"

    def add(way: str, wait: int, text: str, skip: str) -> None:
        order = {"do": "restart", "way": way, "wait": wait, "hung": daemon.answers is False and bool(deaf), **guard}
        draft.steps.append(Step(machine.key, text, order, goal="restarted", skip=skip))

    by_tool = bool(daemon.answers and daemon.may_administer)
    if by_tool or daemon.answers is False:
        silent = "it does not answer" if daemon.answers is False else ""
        add("ask", GRACEFUL, f"Ask it: condor_restart -daemon {name}; wait {GRACEFUL} s", deaf or silent)
    else:
        add("TERM", GRACEFUL, f"Ask pid {pid} to shut down (SIGTERM); wait {GRACEFUL} s", deaf or no_signal)
    if by_tool:
        add("ask-fast", FAST, f"Insist: condor_restart -fast -daemon {name}; wait {FAST} s", deaf)
    else:
        add("QUIT", FAST, f"Ask pid {pid} to end at once (SIGQUIT); wait {FAST} s", deaf or no_signal)
    text = f"Send SIGKILL to pid {pid} and have the master start another; see that it answers and nothing is left"
    add("KILL", KILLING, text, no_signal)


def plan_start(draft: Draft, machine: Machine, master: Process, survey: Survey, name: str) -> None:
    draft.title = f"Start the {name.lower()}, which is not running"
    _need_to_administer(draft, machine, master, survey)
    order = {"do": "start", "daemon": name, "target": identity(master)}
    draft.steps.append(Step(machine.key, f"condor_on -daemon {name.lower()}; see that it answers", order))


async def plan_drain(draft: Draft, machine: Machine, startd: Process, survey: Survey) -> None:
    draft.title = f"Drain {machine.name}"
    _need_to_administer(draft, machine, startd, survey)
    if survey.daemon.drain is not None:
        draft.block(f'It is draining already ("{survey.daemon.drain}")')
    guard = draft.protect(machine, startd, survey)
    # A healthy starter delivers its job's results during the drain; a hold would cut that short.
    await draft.hold_and_lose(machine, [run for run in survey.runs if run.unreaped])
    draft.lose([run for run in survey.runs if not run.unreaped], "starts over, unless it ends in its retirement time")
    draft.notes.append("The node takes no jobs until the drain is cancelled.")
    order = {"do": "drain", "most_jobs": None if len(draft.losses) > 1 else 1, **guard}
    draft.steps.append(Step(machine.key, "condor_drain -graceful; see that it is draining", order))


def plan_cancel_drain(draft: Draft, machine: Machine, startd: Process, survey: Survey) -> None:
    draft.title = f"Cancel the drain of {machine.name}"
    _need_to_administer(draft, machine, startd, survey)
    if survey.daemon.drain is None:
        draft.block("It is not draining")
    order = {"do": "cancel-drain", "target": identity(startd)}
    draft.steps.append(Step(machine.key, "condor_drain -cancel; see that it has stopped draining", order))


def plan_reconfigure(draft: Draft, machine: Machine, target: Process, survey: Survey) -> None:
    is_master = target.role is Role.MASTER
    draft.title = f"Reconfigure {'every daemon' if is_master else describe(target)}"
    _need_to_administer(draft, machine, target, survey)
    if survey.daemon.answers is None:
        why = f"The {daemon_name(target)} has no address file, so the result could not be seen"
        draft.block(why, "Reconfigure them all.", Intent(Verb.RECONFIGURE, machine.name, daemon="MASTER"))
    if is_master:
        draft.notes.append("The master also restarts any daemon whose program has changed on disk.")
    command = "condor_reconfig" if is_master else f"condor_reconfig -daemon {daemon_name(target)}"
    order = {"do": "reconfigure", "target": identity(target)}
    draft.steps.append(Step(machine.key, f"{command}; see that it has read its configuration and answers", order))
