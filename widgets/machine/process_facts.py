"""A process's details, as rows."""

import shlex

from ...model.process import Process
from ...model.text import clock_time, duration, size
from ...themes.tones import Tone
from ..base.facts import Fact
from ..base.spans import toned
from .processes import state_cell


def process_facts(process: Process, waiting: str | None = None) -> list[Fact]:
    """What the process table already knows. `waiting` is a fresher word on what it waits for."""
    waiting = waiting or process.waiting
    is_blocked = process.state == "D" or bool(process.wait and process.wait.blocked)
    waits = [Fact("Waits", toned(waiting, Tone.WARNING if is_blocked else Tone.PLAIN))] if waiting else []
    if waits and process.wait:
        waits.append(Fact("Waiting since", clock_time(process.wait.since, pattern="%Y-%m-%d %H:%M:%S")))
    return [
        Fact("Command", shlex.join(process.argv) or process.name),
        Fact("Pid", f"{process.pid}, child of {process.ppid}"),
        Fact("Role", f"{process.role.value}, run by {process.user}"),
        Fact("State", state_cell(process)),
        *waits,
        Fact("Started", clock_time(process.started, pattern="%Y-%m-%d %H:%M:%S")),
        Fact("CPU", f"{process.cpu:.0f}% now, {duration(process.cpu_seconds)} in all"),
        Fact("Memory", f"{size(process.rss)} resident"),
    ]
