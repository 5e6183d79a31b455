"""The rescue that comes before many runs are ended at once: one step for each opened machine."""

import asyncio
from collections.abc import Sequence

from ..model.machine import Machine
from ..model.plan import Saving
from ..model.problem import Problem
from ..model.process import Process
from ..model.text import counted
from ..sources.remote.steps import Guard, Survey, SurveyedJob
from .draft import Draft

SURVEYS_AT_ONCE = 4


async def guard_starters(draft: Draft, machine: Machine, starters: Sequence[Process]) -> dict[int, list[SurveyedJob]]:
    """Returns each starter's jobs by its pid: its own, and those inside a glidein. One that has exited has none."""
    turn = asyncio.Semaphore(SURVEYS_AT_ONCE)

    async def survey(starter: Process) -> Survey | None:
        async with turn:
            try:
                return await draft.survey(machine, starter)
            except Problem:
                now = draft.watcher.state.machine(machine.key)
                if now and starter.pid not in now.processes:
                    return None
                raise

    surveys = await asyncio.gather(*map(survey, starters))
    planned, sandboxes = len(draft.steps), len(draft.sandboxes)
    guards: list[Guard] = []
    runs: dict[int, list[SurveyedJob]] = {}
    for starter, found in zip(starters, surveys, strict=True):
        if found:
            guards.append(draft.protect(machine, starter, found))
            runs[starter.pid] = found["runs"]
    del draft.steps[planned:]
    if guards and draft.choices.saving is not Saving.NONE:
        saved = sum(each.saved for each in draft.sandboxes[sandboxes:])
        if saved:
            text = f"Rescue {counted(saved, 'sandbox', 'sandboxes')}, and that of any other job that has ended by then"
        else:
            text = f"Look at {counted(len(guards), 'job')} again, and rescue the sandbox of any that has ended by then"
        draft.add(machine, text, {"do": "rescue-each", "guards": guards})
    return runs
