"""Opens the machines that a plan needs."""

import asyncio
from collections.abc import Iterable

from ..model.machine import LinkState, Machine
from ..model.problem import Problem
from ..model.state import State
from .draft import Draft

CONNECTING = 120  # seconds; a password may have to be typed
SETTLING = 10


async def open_machines(draft: Draft, hosts: Iterable[str]) -> None:
    """Opens the machines, and waits until each has shown its processes or cannot be reached."""
    closed = [host for host in dict.fromkeys(hosts) if _is_not_open_yet(draft.watcher.state, host)]
    if draft.live and closed:
        await asyncio.gather(*(_open(draft, host) for host in closed))
        draft.state = draft.watcher.state


def _is_not_open_yet(state: State, host: str) -> bool:
    machine = state.machine(host)
    if machine is None:
        return True
    return not machine.time and machine.link.state is not LinkState.DOWN


async def _open(draft: Draft, host: str) -> None:
    def has_settled(state: State) -> bool:
        machine = state.machine(host)
        return machine is None or machine.complete or machine.link.state is not LinkState.UP

    if host.startswith("-"):
        return
    draft.watcher.open_host(host)
    await draft.watcher.until(lambda state: not _is_not_open_yet(state, host), CONNECTING)
    await draft.watcher.until(has_settled, SETTLING)


async def reach(draft: Draft, host: str) -> Machine:
    """Returns the machine, after opening it over SSH if need be. Raises Problem if it cannot be reached."""
    await open_machines(draft, [host])
    machine = draft.state.machine(host)
    if machine is None:
        if draft.live:
            raise Problem(f"{host} could not be opened")
        raise Problem(f"{host} was not open at this time")
    if draft.live and machine.link.state is not LinkState.UP:
        raise Problem(f"There is no connection to {host}: {machine.link.why or 'not yet'}", machine.link.cure)
    return machine


def opened(draft: Draft, host: str) -> Machine | None:
    """Returns the machine if it is open and connected, and otherwise None."""
    machine = draft.state.machine(host)
    if machine and machine.link.state is LinkState.UP:
        return machine
    return None
