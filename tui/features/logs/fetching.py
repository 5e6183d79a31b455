"""The logs of a pool machine that is not connected, by condor_fetchlog on one that is."""

import contextlib

from ....model.logbook import Scope
from ....model.machine import LinkState
from ....model.problem import Problem
from ....model.state import State
from ...feature import ScreenController


def can_fetch(controller: ScreenController, scope: Scope) -> bool:
    machine = controller.state.machine(scope.host)
    connected = machine is not None and (machine.local or machine.link.state is not LinkState.DOWN)
    return controller.is_live and scope.host is not None and not connected and _via(controller.state) is not None


async def fetch(controller: ScreenController, scope: Scope) -> None:
    via, host = _via(controller.state), scope.host
    if via is None or host is None:
        return
    logs, pool = controller.engine.logs, controller.engine.pool_options["pool"]
    controller.tell(f"Fetching logs from {host}…")
    await logs.fetch(via, host, "STARTD", pool)
    for log in [*([f"STARTER.{scope.slot.partition('@')[0]}"] if scope.slot else []), "MASTER"]:
        with contextlib.suppress(Problem):  # a slot that has run no job has no log
            await logs.fetch(via, host, log, pool)


def _via(state: State) -> str | None:
    """A head node, if one is connected."""
    usable = [each for each in state.machines.values() if each.link.state is LinkState.UP and each.installations]
    return min(usable, key=lambda machine: not machine.is_head).key if usable else None
