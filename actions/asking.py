"""Puts a plan's question to the watched machines in turn, until one has the right to act on the answer."""

from collections.abc import Callable

from ..model.machine import Machine
from ..model.problem import Problem
from ..sources.remote.protocol import Args, Call, Data
from .schedd import askers
from .watcher import Watcher


async def ask_who_may_act(
    watcher: Watcher, home: str | None, call: Call[Args, Data], args: Args, may_act: Callable[[Data], bool]
) -> tuple[Machine, Data]:
    """Returns the first machine that may act, or else the first that answered. `home` is asked first."""
    answers: list[tuple[Machine, Data]] = []
    problems: list[Problem] = []
    for machine in askers(watcher.state, home):
        try:
            reply = await watcher.ask(machine.key, call, args)
        except Problem as problem:
            problems.append(problem)
            continue
        if may_act(reply):
            return machine, reply
        answers.append((machine, reply))
    if answers:
        return answers[0]
    raise next(iter(problems), Problem("No watched machine has HTCondor"))
