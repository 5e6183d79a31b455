"""HTCondor's processes and its jobs', as a tree."""

from collections.abc import Mapping
from itertools import groupby
from operator import attrgetter

from ...model.machine import Machine
from ...model.order import job_order, slot_order
from ...model.process import Process, Role, with_role
from ...model.resources import FROZEN
from ...model.text import counted, size
from ...themes.tones import Tone
from ..base.cells import elapsed, mark, sparkline
from ..base.columns import Column
from ..base.filter_words import Field
from ..base.marks import Marks
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Span, toned
from ..base.table import Table
from .slot_columns import image_name

_STATES: dict[str, Span] = {
    "R": ("run", Tone.GOOD),
    "S": ("sleep", Tone.MUTED),
    "I": ("idle", Tone.MUTED),
    "D": ("D-WAIT", Tone.WARNING),
    "T": ("STOP", Tone.CRITICAL),
    "t": ("TRACED", Tone.CRITICAL),
    FROZEN: ("FROZEN", Tone.INFO),
    "Z": ("ZOMBIE", Tone.CRITICAL),
}
_UNWELL = ("D", "T", "t", "Z")
_OWN_ROLES = (Role.MASTER, Role.DAEMON, Role.STARTER, Role.SHADOW)
_TAGS: dict[Role, Span] = {
    Role.HOOK: ("hook ", Tone.INFO),
    Role.ORPHAN: ("orphan ", Tone.WARNING),
    Role.STRAY: ("whose? ", Tone.WARNING),
}
_SHORT_NAMES = ("master", "startd", "starter", "schedd", "shadow")  # how the tree writes HTCondor's daemons
_pid = attrgetter("pid")


def process_name(process: Process) -> str:
    """The name in full. The kernel keeps only 15 characters, which cuts `condor_negotiator` short."""
    if len(process.name) == 15 and process.argv:
        program = process.argv[0].rpartition("/")[2]
        if program.startswith(process.name):
            return program
    return process.name


def state_cell(process: Process) -> list[Span]:
    return [_STATES.get(process.state, (process.state, Tone.MUTED))]


def family_tree(processes: Mapping[int, Process]) -> tuple[list[Process], dict[int, list[Process]]]:
    """The roots, and each pid's children. A job's process that lost its parent stays under its starter."""
    roots: list[Process] = []
    children: dict[int, list[Process]] = {}
    masters = {each.pid for each in with_role(processes, Role.MASTER)}
    for parent, siblings in groupby(map(processes.__getitem__, sorted(processes)), attrgetter("ppid")):
        if parent in processes and parent not in masters:
            children.setdefault(parent, []).extend(siblings)
            continue
        for process in siblings:
            belongs_to_starter = process.role is Role.JOB or (process.role is Role.MASTER and parent not in masters)
            if belongs_to_starter and process.starter and process.starter in processes:
                children.setdefault(process.starter, []).append(process)
            elif parent in processes:
                children.setdefault(parent, []).append(process)
            else:
                roots.append(process)
    reached = list(map(_pid, roots))
    parents = [pid for pid in reached if pid in children]
    for parent in parents:
        pids = list(map(_pid, children[parent]))
        reached += pids
        parents += children.keys() & pids
    if len(reached) < len(processes):  # a sample is not atomic, so reused pids can form a ring
        for pid in sorted(processes.keys() - reached):
            roots.append(processes[pid])
            children.pop(pid, None)
    return sorted(roots, key=lambda process: process.role is not Role.MASTER), children


def _name_tone(process: Process) -> Tone:
    if process.state in _UNWELL:
        return _STATES[process.state][1]
    if process.runtime:
        return Tone.MUTED
    if process.role in _OWN_ROLES:
        return Tone.STRONG
    return Tone.PLAIN


def _label(process: Process) -> list[Span]:
    name = process_name(process)
    arguments = process.argv[1:20]
    spans: list[Span] = []
    if process.role in _OWN_ROLES:
        name, arguments = name.removeprefix("condor_"), ()
    elif process.role in _TAGS:
        spans.append(_TAGS[process.role])
    elif process.role is Role.JOB and name in _SHORT_NAMES:
        spans.append(("job ", Tone.JOB))
    spans.append((name, _name_tone(process)))
    if process.name == "apptainer" and process.argv:  # "Apptainer runtime parent: IMAGE"
        arguments = (process.argv[0].partition(": ")[2], *arguments)
    if arguments and arguments[0].rpartition("/")[2][:15] == process.name:  # a script, after its interpreter
        arguments = arguments[1:]
    if arguments:
        spans.append((" " + " ".join(arguments), Tone.MUTED))
    return spans


def _cpu(process: Process) -> list[Span]:
    if process.cpu >= 50:
        tone = Tone.STRONG
    elif process.cpu >= 0.5:
        tone = Tone.PLAIN
    else:
        tone = Tone.MUTED
    return toned(f"{process.cpu:.0f}", tone)


def _searchable(process: Process) -> str:
    facts = (
        process_name(process),
        process.role.value,
        process.user,
        process.slot,
        process.job,
        state_cell(process)[0][0],
    )
    return " ".join((str(process.pid), *filter(None, facts)))


class ProcessTree(Table[Process]):
    def __init__(self) -> None:
        shape = Shape[Process](
            key=attrgetter("pid", "birth"),
            text=_searchable,
            children=lambda process: self._offspring.get(process.pid, ()),
            subject=lambda process: Selection(self._host, process=process),
            fields=[
                Field[Process]("args", lambda process: " ".join(process.argv)),
                Field[Process]("user", attrgetter("user"), is_whole=True),
            ],
        )
        super().__init__(self._make_columns(), shape, id="processes")
        self._host: str | None = None
        self._processes: Mapping[int, Process] = {}
        self._offspring: dict[int, list[Process]] = {}
        self._images: dict[int, str] = {}  # by starter
        self._marks = Marks()
        self._now = 0.0
        self.note = ""

    def show(self, machine: Machine | None, marks: Marks, now: float) -> None:
        self._marks, self._now = marks, now
        self._host, self._images = None, {}
        processes: Mapping[int, Process] = {}
        if machine:
            self._host, processes = machine.name, machine.processes
            self._images = {slot.starter: image_name(slot) for slot in machine.slots if slot.starter}
        if processes is self._processes:
            self.redraw()
            return
        self._processes = processes
        roots, self._offspring = family_tree(processes)
        awake = [process.state for process in processes.values() if process.state != "S"]
        notes = [f"{len(processes):,} in all"] if processes else []
        if zombies := awake.count("Z"):
            notes.append(counted(zombies, "zombie"))
        if stopped := awake.count("T") + awake.count("t"):
            notes.append(f"{stopped} stopped")
        if blocked := awake.count("D"):
            notes.append(f"{blocked} in state D")
        self.note = ", ".join(notes)
        self.make_room("slot", {process.slot for process in processes.values()}, most=24)
        self.make_room("job", {process.job for process in processes.values()}, most=16)
        self.make_room("pid", [str(max(processes, default=0))], most=10)
        self.hidden_columns = [name for name in ("slot", "job") if not self._least_widths[name]]  # until one is seen
        self.set_rows(roots)

    def _mark(self, process: Process) -> list[Span]:
        return mark(self._marks.severity(self._host, process.pid))

    def _label(self, process: Process) -> list[Span]:
        spans = _label(process)
        if image := self._images.get(process.pid):
            spans.append((f" {image}", Tone.INFO))
        return spans

    def _history(self, process: Process) -> list[Span]:
        width = next((width for column, width in self._fitted if column.name == "history"), 0)
        return sparkline(process.cpu_history, width) if width else []

    def _make_columns(self) -> list[Column[Process]]:
        column = Column[Process]
        return [
            column("mark", 2, self._mark, title=""),
            column("process", 22, self._label, lambda p: p.name, grow=10, tree=True),
            column("slot", 7, lambda p: toned(p.slot or "", Tone.ACCENT), lambda p: p.slot and slot_order(p.slot), 2),
            column("job", 4, lambda p: toned(p.job or "", Tone.JOB), lambda p: p.job and job_order(p.job), 2),
            column("pid", 5, lambda p: str(p.pid), lambda p: p.pid, right=True),
            column("user", 6, lambda p: toned(p.user, Tone.MUTED), lambda p: p.user, 6, grow=1, most=12),
            column("state", 6, state_cell, lambda p: (p.state not in _UNWELL, p.state), 1),
            column("cpu", 4, _cpu, lambda p: p.cpu, 1, right=True, title="CPU%"),
            column("history", 5, self._history, None, 4, grow=2, most=10, title=""),
            column("memory", 4, lambda p: size(p.rss) if p.rss else "", lambda p: p.rss, 3, right=True, title="MEM"),
            column("age", 6, lambda p: elapsed(p.started, self._now), lambda p: -p.started, 5, right=True),
        ]
