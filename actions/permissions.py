"""What this user may do, so that a menu offers nothing else.

Where the rights are not known the action is offered, and its plan says if it is refused.
"""

import asyncio
from typing import NamedTuple

from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.process import Process
from ..model.state import Mode, State
from ..sources.remote.jobs import RIGHTS, RightsArgs, RightsReply
from .watcher import Watcher

MOST_SCHEDDS = 8
PATIENCE = 3  # seconds for which a menu waits


class Permissions(NamedTuple):
    granted: RightsReply | None = None  # what HTCondor grants; None for root, and if it has not answered

    def may_change(self, schedd: str | None, owner: str) -> bool:
        if not self.granted:
            return True
        rights = self.granted["queues"].get(schedd or "")
        if rights is None or rights["on_all_jobs"]:
            return True
        return rights["user"] is not None and owner in ("", rights["user"])

    @property
    def may_manage_users(self) -> bool:
        """True unless every schedd that answered denies us a queue superuser's rights."""
        if not self.granted or not self.granted["queues"]:
            return True
        return any(rights["on_all_jobs"] for rights in self.granted["queues"].values())

    def may_administer(self, machine: Machine | None) -> bool:
        if machine and machine.privileged:
            return True
        return self.granted is None or self.granted["may_administer"]

    def may_signal(self, machine: Machine, process: Process) -> bool:
        return machine.privileged or process.user == machine.user

    def may_read_sandbox(self, machine: Machine, starter: Process) -> bool:
        below = (each for each in machine.processes.values() if each.starter == starter.pid)
        return machine.privileged or any(each.user == machine.user for each in below)


def asker_of_permissions(state: State) -> Machine | None:
    """Returns the machine to ask for the user's rights. None if there is none, and for root, who may do everything."""
    usable = [each for each in state.machines.values() if each.link.state is LinkState.UP and each.complete]
    if state.mode is not Mode.LIVE or any(each.privileged for each in usable):
        return None
    return min((each for each in usable if each.installations), key=lambda each: not each.is_head, default=None)


async def ask_permissions(watcher: Watcher, asker: Machine) -> Permissions:
    args = RightsArgs(pool=watcher.other_pool, schedds=list(watcher.state.schedds)[:MOST_SCHEDDS])
    try:
        return Permissions(await asyncio.wait_for(watcher.ask(asker.key, RIGHTS, args), PATIENCE))
    except (Problem, asyncio.TimeoutError):
        return Permissions()
