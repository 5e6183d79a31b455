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
_SHORT_NAMES = ("master", "startd", "starter", "schedd", "shadow")  # as the tree writes HTCondor's own
_pid = attrgetter("pid")


def process_name(process: Process) -> str:
    """The kernel keeps 15 characters of a name, which cuts `condor_negotiator` short."""
    program = process.argv[0].rpartition("/")[2] if process.argv else ""
    return program if len(process.name) == 15 and program.startswith(process.name) else process.name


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
            is_adopted = process.role is Role.JOB or (process.role is Role.MASTER and parent not in masters)
            above = process.starter if is_adopted and process.starter and process.starter in processes else parent
            (children.setdefault(above, []) if above in processes else roots).append(process)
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


def _label(process: Process) -> list[Span]:
    own = process.role in _OWN_ROLES
    name = process_name(process)
    tone = state_cell(process)[0][1] if process.state in _UNWELL else Tone.STRONG if own else Tone.PLAIN
    spans = [_TAGS[process.role]] if process.role in _TAGS else []
    if process.role is Role.JOB and name in _SHORT_NAMES:
        spans.append(("job ", Tone.JOB))
    if process.runtime and process.state not in _UNWELL:
        tone = Tone.MUTED
    spans.append((name.removeprefix("condor_") if own else name, tone))
    arguments = () if own else process.argv[1:20]
    if process.name == "apptainer" and process.argv:  # "Apptainer runtime parent: IMAGE"
        arguments = (process.argv[0].partition(": ")[2], *arguments)
    if arguments and arguments[0].rpartition("/")[2][:15] == process.name:  # a script, after its interpreter
        arguments = arguments[1:]
    if arguments:
        spans.append((" " + " ".join(arguments), Tone.MUTED))
    return spans


def _cpu(process: Process) -> list[Span]:
    return toned(
        f"{process.cpu:.0f}", Tone.STRONG if process.cpu >= 50 else Tone.PLAIN if process.cpu >= 0.5 else Tone.MUTED
    )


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
        self._host, self._marks, self._now = machine.name if machine else None, marks, now
        self._images = {slot.starter: image_name(slot) for slot in machine.slots if slot.starter} if machine else {}
        processes: Mapping[int, Process] = machine.processes if machine else {}
        if processes is self._processes:
            self.redraw()
            return
        self._processes = processes
        roots, self._offspring = family_tree(processes)
        awake = [process.state for process in processes.values() if process.state != "S"]
        notes = [
            counted(awake.count("Z"), "zombie"),
            f"{awake.count('T') + awake.count('t')} stopped",
            f"{awake.count('D')} in state D",
        ]
        self.note = ", ".join(note for note in (f"{len(processes):,} in all", *notes) if not note.startswith("0 "))
        self.make_room("slot", {process.slot for process in processes.values()}, most=24)
        self.make_room("job", {process.job for process in processes.values()}, most=16)
        self.make_room("pid", [str(max(processes, default=0))], most=10)
        self.hidden_columns = [name for name in ("slot", "job") if not self._least_widths[name]]  # until one is seen
        self.set_rows(roots)

    def _mark(self, process: Process) -> list[Span]:
        return mark(self._marks.severity(self._host, process.pid))

    def _label(self, process: Process) -> list[Span]:
        image = self._images.get(process.pid)
        return [*_label(process), (f" {image}", Tone.INFO)] if image else _label(process)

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
