"""A process's details, as rows."""

import shlex

from ...model.process import Process
from ...model.text import clock_time, duration, size
from ...themes.tones import Tone
from ..base.facts import Fact
from ..base.spans import toned
from .processes import state_cell


def process_facts(process: Process) -> list[Fact]:
    """What the process table already knows."""
    waiting = toned(f", waiting for {process.blocked_on}" if process.blocked_on else "", Tone.WARNING)
    return [
        Fact("Command", shlex.join(process.argv) or process.name),
        Fact("Pid", f"{process.pid}, child of {process.ppid}"),
        Fact("Role", f"{process.role.value}, run by {process.user}"),
        Fact("State", state_cell(process) + waiting),
        Fact("Started", clock_time(process.started, pattern="%Y-%m-%d %H:%M:%S")),
        Fact("CPU", f"{process.cpu:.0f}% now, {duration(process.cpu_seconds)} in all"),
        Fact("Memory", f"{size(process.rss)} resident"),
    ]
