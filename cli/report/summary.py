"""The part of a report that people read."""

import platform
import textwrap
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from ...model.machine import LinkState, Machine
from ...model.pool import Pool
from ...model.problem import Problem
from ...model.process import Process
from ...model.state import Mode
from ...model.text import counted, duration, iso_time, printable, size
from ...sources.files.bundle_text import TITLE
from ...sources.files.source import UNNAMED
from ...sources.redaction import redact
from ...sources.remote.details import Setup
from ..output import as_text
from .bundle import ReportedLog
from .gather import Gathered

_MOST_ROWS = 300
_ORIGINS = {Mode.LIVE: "live machines", Mode.FILES: "log files", Mode.REPLAY: "a recording"}


def summary(gathered: Gathered, logs: Sequence[ReportedLog], anonymized: bool) -> str:
    state = gathered.state
    masking = "Secrets are starred out."
    if anonymized:
        masking += " Users, hosts and addresses are replaced, each always by the same name."
    lines = [
        TITLE,
        f"Made {iso_time(time.time())} from {_ORIGINS[state.mode]}"
        f" by condortop {version('condortop')} on Python {platform.python_version()}.",
        masking,
        "`condortop check --logs` on this report finds again what its logs show.",
        *_section("Findings", as_text(state).split("\n")),
    ]
    if state.pool:
        lines += _section("Pool", _pool(state.pool))
    for key, machine in state.machines.items():
        title = "Unnamed machine" if key == UNNAMED else f"Machine {machine.name}"
        lines += _section(title, _machine(machine, gathered.setups.get(key), state.mode))
        if stacks := gathered.stacks.get(key):
            lines += _section(f"Where processes are stuck on {machine.name}", "\n".join(stacks).splitlines())
    listing = [f"{log.path}: {counted(log.text.count(chr(10)), 'line')}" for log in logs]
    note = "An empty line marks a gap. Line numbers above are those of the whole logs. Times with a Z are in UTC."
    if logs:
        lines += _section("Stretches of log", [note, *listing])
    else:
        lines += _section("Stretches of log", ["None could be had."])
    return redact("\n".join(printable(line).rstrip() for line in lines) + "\n")


def _section(title: str, lines: Iterable[str]) -> list[str]:
    # Indented, so that no line of outside text can pass for a log's heading.
    return ["", title, "-" * 60, *(f"  {line}" for line in lines)]


def _pool(pool: Pool) -> Iterator[str]:
    totals = pool.totals
    yield f"Collector {pool.name}: {counted(len(pool.machines), 'machine')}, {counted(totals.slots, 'slot')}"
    yield f"Slots: {totals.slots:,}, of which {totals.claimed:,} are claimed"
    versions = Counter(each.version for machine in pool.machines.values() for each in machine.startds.values())
    yield from (f"HTCondor {name}: {counted(count, 'startd')}" for name, count in versions.most_common(10) if name)
    for queue in pool.queues.values():
        counts: Counter[str] = Counter()
        for (_, status), count in queue.counts.items():
            counts[status.name.lower()] += count
        yield f"Queue of {queue.schedd}: {', '.join(f'{n:,} {name}' for name, n in counts.items()) or 'empty'}"


def _machine(machine: Machine, setup: Setup | Problem | None, mode: Mode) -> Iterator[str]:
    if machine.link.state is not LinkState.UP and not machine.time:
        yield f"Could not be reached: {machine.link.why}"
        return
    yield f"HTCondor {machine.version or 'of unknown version'}"
    if isinstance(setup, dict):
        yield setup["system"]
    usage = machine.usage
    if usage.cpus:
        memory = f"{size(usage.memory_used)} of {size(usage.memory_total)} memory used"
        yield f"{counted(usage.cpus, 'CPU')}, load {' '.join(f'{each:.1f}' for each in usage.load)}, {memory}"
    yield from (f"{disk.setting} {disk.path}: {size(disk.free)} of {size(disk.total)} free" for disk in machine.disks)
    yield from _part("Slots", _slots(machine))
    if mode is not Mode.FILES:
        yield from _part(f"Processes, as {machine.user} sees them", _tree(machine))
        yield from _settings(machine, setup)


def _part(title: str, rows: Iterable[str]) -> Iterator[str]:
    shown = list(rows)
    if shown:
        yield from ("", f"{title}:", *(f"  {row}" for row in shown[:_MOST_ROWS]))
    if len(shown) > _MOST_ROWS:
        yield f"  and {len(shown) - _MOST_ROWS:,} more"


def _slots(machine: Machine) -> Iterator[str]:
    for slot in machine.slots:
        age = job = ""
        if slot.entered:
            age = f"for {duration(machine.time - slot.entered)}"
        if slot.job:
            job = f"job {slot.job}"
        state = f"{slot.state}/{slot.activity}"
        about = " ".join(filter(None, (job, slot.user, slot.broken)))
        yield f"{slot.name:<10} {state:<20} {age:<11} {about}"


def _tree(machine: Machine) -> Iterator[str]:
    children: dict[int | None, list[Process]] = {}
    for process in sorted(machine.processes.values(), reverse=True):
        has_parent = process.ppid in machine.processes and process.ppid != process.pid
        children.setdefault(process.ppid if has_parent else None, []).append(process)
    if children:
        yield f"{'PID':>7} {'USER':<10} S {'CPU':>4} {'RSS':>5} {'AGE':>6} COMMAND"
    pending = [(process, 0) for process in children.get(None, ())]
    while pending:
        process, depth = pending.pop()
        pending += [(child, depth + 1) for child in children.get(process.pid, ())]
        yield (
            f"{process.pid:>7} {process.user:<10} {process.state} {process.cpu:>3.0f}% {size(process.rss):>5}"
            f" {duration(machine.time - process.started):>6} {'  ' * min(depth, 20)}{_command(process)}"
        )


def _command(process: Process) -> str:
    command = textwrap.shorten(redact(" ".join(process.argv)), 200, placeholder=" ...") or process.name
    if process.is_zombie:
        command += " <defunct>"
    job = f"job {process.job}" if process.job else None
    if notes := " ".join(filter(None, (process.slot, job, process.hook))):
        command += f"  [{notes}]"
    return command


def _settings(machine: Machine, setup: Setup | Problem | None) -> Iterator[str]:
    if not isinstance(setup, dict):
        why = setup.why if setup else "no answer"
        yield from ("", f"Settings that differ from the defaults are not known: {why}.")
        for each in machine.installations:
            yield from _part("Settings in use", (f"{name} = {value}" for name, value in sorted(each.settings.items())))
        return
    for each in setup["installations"]:
        whose = ""
        if len(setup["installations"]) > 1:
            whose = f" (master {each['master']} of {each['owner']})"
        yield from ("", f"Settings that differ from the defaults{whose}:")
        text = each.get("settings", f"not known: {each.get('problem')}")
        yield from (f"  {line}" for line in text.splitlines() if line.strip("# "))
