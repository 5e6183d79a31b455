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
    """Waits until each has shown its processes or cannot be reached."""
    closed = [host for host in dict.fromkeys(hosts) if _is_on_its_way(draft.watcher.state, host)]
    if draft.live and closed:
        await asyncio.gather(*(_open(draft, host) for host in closed))
        draft.state = draft.watcher.state


def _is_on_its_way(state: State, host: str) -> bool:
    machine = state.machine(host)
    return machine is None or (not machine.time and machine.link.state is not LinkState.DOWN)


async def _open(draft: Draft, host: str) -> None:
    def has_settled(state: State) -> bool:
        machine = state.machine(host)
        return machine is None or machine.complete or machine.link.state is not LinkState.UP

    if host.startswith("-"):
        return
    draft.watcher.open_host(host)
    await draft.watcher.until(lambda state: not _is_on_its_way(state, host), CONNECTING)
    await draft.watcher.until(has_settled, SETTLING)


async def reach(draft: Draft, host: str) -> Machine:
    """That machine, opened over SSH if need be."""
    await open_machines(draft, [host])
    machine = draft.state.machine(host)
    if machine is None:
        raise Problem(f"{host} could not be opened" if draft.live else f"{host} was not open at this time")
    if draft.live and machine.link.state is not LinkState.UP:
        raise Problem(f"There is no connection to {host}: {machine.link.why or 'not yet'}", machine.link.cure)
    return machine


def opened(draft: Draft, host: str) -> Machine | None:
    """That machine, if it is open and connected."""
    machine = draft.state.machine(host)
    return machine if machine and machine.link.state is LinkState.UP else None
