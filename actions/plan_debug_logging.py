"""The plans that turn a daemon's debug logging on and off."""

from dataclasses import replace

from ..model.debug_logging import PER_JOB, daemon_words
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.process import Process
from ..model.verbs import Verb
from ..sources.remote.debug_logging import DEBUG_LOGGING, DebugOrder
from .draft import READ_ONLY, SUDO, Draft
from .opening import reach
from .plan_daemon import plan_reconfigure
from .survey import daemon_of


async def plan_debug_logging(draft: Draft, on: bool) -> None:
    intent = draft.intent
    daemon = intent.daemon or ""
    title = draft.title = f"{intent.verb.label} {daemon_words(daemon)}"
    machine = await reach(draft, intent.host)
    draft.host = machine.name
    reply = await draft.watcher.ask(machine.key, DEBUG_LOGGING, {"daemon": daemon})
    setting, file = reply["setting"], reply["file"]
    draft.details.append(("Now", f"{setting} = {reply['value']}"))
    if reply["read_only"]:
        raise Problem(READ_ONLY.why)
    if reply["is_on"] == on:
        raise Problem(f"condortop's debug logging is {'on' if on else 'off'} already")
    if not reply["may_change"]:
        raise Problem(f"{machine.user} may not write {file}", SUDO)
    order = DebugOrder(do="debug-logging", daemon=daemon, on=on)
    if on:
        draft.details.append(("New", " ".join(filter(None, [setting, "=", reply["value"], reply["flags"]]))))
        draft.offer_undo(replace(intent, verb=Verb.DEBUG_OFF), f"rm {file}; condor_reconfig")
        draft.add(machine, f"Write {file}; see that it takes effect", order)
        draft.notes.append("It stays on until it is turned off. The log grows faster, and reaches less far back.")
    else:
        draft.add(machine, f"Delete {file}", order)
    await _plan_to_apply(draft, machine, daemon)
    draft.title = title


def _running(machine: Machine, name: str) -> Process | None:
    daemon = machine.daemon(name)
    if daemon is None or daemon.pid is None or daemon.master != machine.main_master:
        return None
    return machine.processes.get(daemon.pid)


async def _plan_to_apply(draft: Draft, machine: Machine, daemon: str) -> None:
    """Has the daemon read its configuration, if it can now."""
    if daemon in PER_JOB:
        draft.notes.append("It applies to the jobs that start from now on.")
        return
    process = _running(machine, daemon)
    if process is None:
        draft.notes.append(f"The {daemon.lower()} is not running. It applies from its next start.")
        return
    survey = await draft.survey(machine, process, ask_daemon=True)
    master = _running(machine, "MASTER")
    if daemon_of(survey)["answers"] is None and master:  # without an address file, only its master can be asked
        process, survey = master, await draft.survey(machine, master, ask_daemon=True)
    if not daemon_of(survey)["answers"]:
        draft.notes.append(f"The {daemon.lower()} does not answer. It applies from its next start or reconfiguration.")
        return
    plan_reconfigure(draft, machine, process, survey)
    draft.steps[-1] = replace(draft.steps[-1], adds_to_result=True)
    draft.notes.append("Any other edit of the configuration since the last condor_reconfig takes effect too.")
