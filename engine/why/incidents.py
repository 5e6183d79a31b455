"""Looks on a live pool for what holds a job up: investigates the suspected machines, and asks the rules."""

import asyncio
from collections.abc import Callable

from ...diagnosis.story.incidents import Suspicion, with_incidents
from ...diagnosis.story.records import JobRecords
from ...model.investigation import Investigation
from ...model.machine import LinkState
from ...model.state import State
from ...model.story import Story
from ...model.text import listed
from ..engine import Engine

MOST_SUSPECTS = 3
_RULES_SECONDS = 15.0  # the longest wait for the pool's ads and the rules' verdict
_OPENING_SECONDS = 10.0


async def look_for_incidents(engine: Engine, case: JobRecords, report: Callable[[str], None]) -> Story:
    suspicion = case.suspicion()
    investigations: list[Investigation] = []
    if suspicion:
        engine.watch_pool()
    if suspicion or case.is_in_a_run:
        report("Looking for incidents")
        engine.step()
        await engine.until(lambda state: state.settled, _RULES_SECONDS)
    if hosts := _known_to_the_pool(engine.state, suspicion)[:MOST_SUSPECTS]:
        report(f"Testing {listed(hosts)}")
        if suspicion.is_policy:  # only the machine's own files show a policy that was changed and not reloaded
            await asyncio.gather(*(_open(engine, host) for host in hosts))
        investigations = await asyncio.gather(*map(engine.investigate, hosts))
        engine.step()
    return with_incidents(case.story(), suspicion, engine.state.findings, investigations)


def _known_to_the_pool(state: State, suspicion: Suspicion) -> list[str]:
    """A job's owner can write any name into its ad, and no machine is tested for that alone."""
    known = {machine.name for machine in state.machines.values()}
    if state.pool:
        known.update(state.pool.machines, state.pool.masters)
    return [host for host in suspicion.hosts if host in known]


async def _open(engine: Engine, host: str) -> None:
    key = engine.open_host(host)

    def has_answered(state: State) -> bool:
        machine = state.machine(key)
        return machine is not None and (machine.complete or machine.link.state is LinkState.DOWN)

    await engine.until(has_answered, _OPENING_SECONDS)
