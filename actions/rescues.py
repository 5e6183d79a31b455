"""Lists the rescues on the opened machines."""

import asyncio

from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.rescue import Receipt, Rescue, Rescues
from ..sources.remote.rescues import LIST, RescueEntry
from .watcher import Watcher


async def list_rescues(watcher: Watcher, rescue_dir: str | None) -> Rescues:
    answers = await asyncio.gather(*(_ask(watcher, each, rescue_dir) for each in watcher.state.machines.values()))
    found = {(rescue.host, rescue.path): rescue for answer in answers for rescue in answer.found}
    newest_first = sorted(found.values(), key=lambda rescue: -rescue.time)
    return Rescues(tuple(newest_first), tuple(each for answer in answers for each in answer.unseen))


async def _ask(watcher: Watcher, machine: Machine, rescue_dir: str | None) -> Rescues:
    name = machine.name or machine.key
    if machine.link.state is not LinkState.UP:
        return Rescues(unseen=((name, machine.link.why or "not connected yet"),))
    try:
        reply = await watcher.ask(machine.key, LIST, {"dir": rescue_dir})
    except Problem as problem:
        return Rescues(unseen=((name, str(problem)),))
    rescues = tuple(_rescue(name, entry) for entry in reply["rescues"])
    return Rescues(rescues, tuple((name, trouble) for trouble in reply["troubles"]))


def _rescue(host: str, entry: RescueEntry) -> Rescue:
    return Rescue(
        host=host,
        path=entry["path"],
        time=entry["time"],
        job=entry["job"],
        global_job_id=entry["global_job_id"],
        submit_host=entry["submit_host"],
        owner=entry["owner"],
        slot=entry["slot"],
        ending=entry["ending"],
        exit_code=entry["exit_code"],
        exit_signal=entry["exit_signal"],
        files=entry["files"],
        size=entry["size"],
        left_out=tuple(entry["left_out"]),
        suspected=tuple(entry["suspected"]),
        delivered=Receipt(**entry["delivered"]) if entry["delivered"] else None,
        trouble=entry["trouble"],
    )
