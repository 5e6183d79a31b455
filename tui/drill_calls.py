"""The questions that a drill-down asks, and of which machine. A recording answers them by name and arguments."""

from typing import Any, NamedTuple

from ..model.machine import Machine
from ..model.state import State
from ..widgets.base.selection import Selection

STREAMS = {"stdout": "_condor_stdout", "stderr": "_condor_stderr"}


class Call(NamedTuple):
    host: str  # a machine's key
    name: str
    args: dict[str, Any]


def _pool_member(state: State) -> Machine | None:
    """Whom to ask about a machine that has not been opened."""
    return state.machine(state.pool.asker if state.pool else None) or next(iter(state.machines.values()), None)


def starter_of(selection: Selection) -> int | None:
    process, slot = selection.process, selection.slot
    return process.starter if process else slot.starter if slot and slot.job == selection.job else None


def slot_ad(state: State, selection: Selection) -> Call | None:
    if selection.slot is None:
        return None
    if machine := state.machine(selection.host):
        return Call(machine.key, "details.ad", {"slot": selection.slot.name})
    asked, args = _pool_member(state), {"slot": selection.slot.name, "host": selection.slot.host}
    return Call(asked.key, "details.ad", args | _collector(state)) if asked else None


def job_ad(state: State, selection: Selection) -> Call | None:
    job = selection.job
    if job is None:
        return None
    submitted_on = state.machine(selection.submit_host)
    if submitted_on and not (starter_of(selection) and state.machine(selection.host)):
        return Call(submitted_on.key, "details.ad", {"job": job})
    queues = state.pool.queues.values() if state.pool else ()
    schedd = next((queue.schedd for queue in queues if queue.host == selection.submit_host), selection.submit_host)
    running_on = state.machine(selection.host) if selection.slot_name else None
    asked = running_on or _pool_member(state)
    args = {"job": job, "slot": selection.slot_name, "schedd": schedd}
    return Call(asked.key, "details.ad", args if running_on else args | _collector(state)) if asked else None


def _collector(state: State) -> dict[str, Any]:
    return {"pool": state.pool.name} if state.pool and state.pool.name else {}


def process_details(state: State, selection: Selection) -> Call | None:
    machine, process = state.machine(selection.host), selection.process
    return Call(machine.key, "details.process", process.key._asdict()) if machine and process else None


def sandbox_list(state: State, selection: Selection) -> Call | None:
    machine, starter = state.machine(selection.host), starter_of(selection)
    return Call(machine.key, "sandbox.list", {"starter": starter}) if machine and starter else None


def sandbox_read(listing: Call, name: str, offset: int | None) -> Call:
    return Call(listing.host, "sandbox.read", {**listing.args, "name": name, "offset": offset})
