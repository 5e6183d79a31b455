"""Fetches the logs of a pool machine that is not connected, by running condor_fetchlog on one that is."""

import contextlib

from ....model.logbook import Scope
from ....model.machine import LinkState
from ....model.names import SlotName
from ....model.problem import Problem
from ....model.state import State
from ...feature import ScreenController


def can_fetch(controller: ScreenController, scope: Scope) -> bool:
    if not controller.is_live or scope.host is None:
        return False
    machine = controller.state.machine(scope.host)
    if machine and (machine.local or machine.link.state is not LinkState.DOWN):
        return False
    return _via(controller.state) is not None


async def fetch(controller: ScreenController, scope: Scope) -> None:
    via, host = _via(controller.state), scope.host
    if via is None or host is None:
        return
    logs, pool = controller.engine.logs, controller.engine.pool_options["pool"]
    controller.tell(f"Fetching logs from {host}…")
    await logs.fetch(via, host, "STARTD", pool)
    others = ["MASTER"]
    if scope.slot:
        others.insert(0, f"STARTER.{SlotName.on_machine(scope.slot).slot}")
    for log in others:
        with contextlib.suppress(Problem):  # a slot that has run no job has no log
            await logs.fetch(via, host, log, pool)


def _via(state: State) -> str | None:
    """The key of the connected machine that should run condor_fetchlog: a head node if there is one."""
    usable = [each for each in state.machines.values() if each.link.state is LinkState.UP and each.installations]
    if not usable:
        return None
    return min(usable, key=lambda machine: not machine.is_head).key
