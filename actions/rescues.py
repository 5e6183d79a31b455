"""Lists the rescues on the opened machines."""

import asyncio

from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.rescue import Rescues
from ..sources.machine.rescues import rescue_of
from ..sources.remote.rescues import LIST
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
    rescues = tuple(rescue_of(name, entry) for entry in reply["rescues"])
    return Rescues(rescues, tuple((name, trouble) for trouble in reply["troubles"]))
