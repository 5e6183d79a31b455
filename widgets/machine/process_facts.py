"""A process's details, as rows."""

import shlex

from ...model.process import Process
from ...model.text import clock_time, duration, size
from ...themes.tones import Tone
from ..base.facts import FactRow
from ..base.spans import toned
from .processes import state_cell


def process_facts(process: Process, waiting: str | None = None) -> list[FactRow]:
    """The rows that need no question to the machine. `waiting` replaces the process's own note with a newer one."""
    waiting = waiting or process.waiting
    waits: list[FactRow] = []
    if waiting:
        is_blocked = process.state == "D" or bool(process.wait and process.wait.blocked)
        waits.append(FactRow("Waits", toned(waiting, Tone.WARNING if is_blocked else Tone.PLAIN)))
        if process.wait:
            waits.append(FactRow("Waiting since", clock_time(process.wait.since, pattern="%Y-%m-%d %H:%M:%S")))
    return [
        FactRow("Command", shlex.join(process.argv) or process.name),
        FactRow("Pid", f"{process.pid}, child of {process.ppid}"),
        FactRow("Role", f"{process.role.value}, run by {process.user}"),
        FactRow("State", state_cell(process)),
        *waits,
        FactRow("Started", clock_time(process.started, pattern="%Y-%m-%d %H:%M:%S")),
        FactRow("CPU", f"{process.cpu:.0f}% now, {duration(process.cpu_seconds)} in all"),
        FactRow("Memory", f"{size(process.rss)} resident"),
    ]
