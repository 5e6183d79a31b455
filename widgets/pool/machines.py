"""The pool's machines, each unfolding to its slots."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...model.finding import Finding, Severity
from ...model.inside import has_answered
from ...model.order import job_order, name_order, slot_order
from ...model.pool import Pool, PoolMachine, Reply
from ...model.slot import Slot, SlotKind
from ...model.state import State
from ...model.text import counted, size
from ...themes.tones import Tone
from ..base.ad_table import AdTable
from ..base.cells import SEVERITY_TONES, brief, elapsed, gauge, mark
from ..base.columns import Column
from ..base.marks import Marks
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Span, joined, toned
from ..machine import slot_columns as cells
from ..machine.comparison import connection, truth_of
from ..machine.slot_rows import slot_fields, slot_subject

Row = PoolMachine | Slot
_UNFOLDED_UP_TO = 8  # machines


def _key(row: Row) -> Hashable:
    """Text, since 100,000 new tuples would set off the garbage collector at each refresh."""
    return f"{row.name}\0{row.host}" if isinstance(row, Slot) else row.name


def _text(row: Row) -> str:
    if isinstance(row, Slot):
        state = "Broken" if row.broken else row.state
        return f"{row.name}@{row.host} {state}/{row.activity} {row.job or ''} {row.user or ''}"
    return row.name


def _reach(finding: Finding) -> tuple[object, ...]:
    """What decides the rows that it marks. Its words and times may change with each state."""
    hosts = {finding.host, *(evidence.host for evidence in finding.evidence)}
    return finding.active, finding.severity, hosts, finding.subject, finding.slots, finding.job, finding.jobs


def pool_now(state: State) -> float:
    """The time on the collector's clock, which goes on while it does not answer."""
    pool = state.pool or Pool()
    answered = next((each.time for each in pool.freshness if each.source == "collector"), None)
    return pool.time + max(0.0, state.now - answered) if answered else pool.time or state.now


def short_name(host: str, pool: Pool) -> str:
    """Without the domain, if it is ours."""
    domain = pool.asker.partition(".")[2]
    return host.removesuffix(f".{domain}") if domain else host


class MachineTable(AdTable[Row]):
    def __init__(self) -> None:
        shape = Shape[Row](
            key=_key,
            text=_text,
            children=lambda row: () if isinstance(row, Slot) else row.slots,
            folded=lambda _: len(self._pool.machines) > _UNFOLDED_UP_TO,
            subject=self._subject,
            fields=slot_fields(),
        )
        super().__init__(self._make_columns(), shape, id="pool")
        self._state: State = State()
        self._pool: Pool = Pool()
        self._now = 0.0
        self._marks = Marks()
        self._findings: dict[str | None, list[Finding]] = {}
        self._names: list[str] = []
        self._absent: Sequence[PoolMachine] = ()

    def show(self, state: State, absent: Sequence[PoolMachine]) -> None:
        before, pool = self._pool, state.pool or Pool()
        marks_moved = False
        if (state.findings, state.has_several_schedds) != (self._state.findings, self._state.has_several_schedds):
            marks_moved = list(map(_reach, state.findings)) != list(map(_reach, self._state.findings))
            self._note_findings(state)
        self._state, self._pool, self._now = state, pool, pool_now(state)
        wanted = {"gpus": pool.totals.gpus, "schedd": state.has_several_schedds}
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        if pool.machines.keys() != before.machines.keys():
            self._names = sorted(pool.machines, key=name_order)
        is_relisted = pool.machines is not before.machines or absent is not self._absent
        self._absent = absent
        if is_relisted or (marks_moved and self.sorted_by == "findings"):
            self.set_rows([*(pool.machines[name] for name in self._names), *absent])
        else:
            self.redraw()

    def choose(self, selection: Selection) -> bool:
        """The selection's slot, or else its machine."""
        machine = self._pool.machines.get(selection.host or "")
        if machine is None:
            return False
        named = (selection.slot_name, selection.finding and selection.finding.subject)
        slot = next(filter(None, (machine.slot(name) for name in named if name)), None)
        found = self.select(lambda row: _key(row) == machine.name)
        if slot and found:  # among the rows in view it is found far sooner than among all
            self.action_fold(False)
            return self.select(lambda row: _key(row) == _key(slot))
        return found

    def _subject(self, row: Row) -> Selection:
        return slot_subject(row, self._pool) if isinstance(row, Slot) else Selection(row.name, is_machine=True)

    def ad_key(self, row: Row) -> Hashable:
        return (row.host, row.name) if isinstance(row, Slot) else None

    def action_flatten(self) -> None:
        """Out of the tree, a slot needs its machine's name beside its own."""
        self._least_widths.pop("name", None)
        if not self._flat:
            hosts = (short_name(name, self._pool) for name in self._names)
            self.make_room("name", hosts, most=32, extra=len("slot1_10@"))
        super().action_flatten()

    def _note_findings(self, state: State) -> None:
        self._marks, self._findings = Marks(state.findings, self._marks, state.has_several_schedds), {}
        for finding in state.findings:
            hosts = {finding.host, *(evidence.host for evidence in finding.evidence)} if finding.active else ()
            for host in hosts:
                self._findings.setdefault(host, []).append(finding)

    def _severity(self, row: Row) -> tuple[Severity | None, int]:
        if isinstance(row, Slot):
            return self._marks.of_slot(row), 1
        found = self._findings.get(row.name, ())
        return max((each.severity for each in found), key=lambda each: each.rank, default=None), len(found)

    def _mark(self, row: Row) -> list[Span]:
        return mark(self._severity(row)[0])

    def _gravity(self, row: Row) -> Any:
        if isinstance(row, Slot) and self._marks.of_slot(row) is None:  # nearly all of them
            return None
        severity, count = self._severity(row)
        return severity and (-severity.rank, -count)

    def _label(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            where = f"@{short_name(row.host, self._pool)}" if self._flat else ""
            return [(row.name, Tone.ACCENT), (where, Tone.MUTED)]
        return toned(short_name(row.name, self._pool), Tone.STRONG)

    def _use(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return cells.state_cell(row)
        if not row.slots and row.name in self._pool.unlisted:
            return toned("not listed", Tone.WARNING)
        if not row.slots:
            found = self._findings.get(row.name, ())
            fell_silent = any(each.kind == "missing-node" and each.severity is not Severity.INFO for each in found)
            return toned("gone silent", Tone.WARNING) if fell_silent else toned("shut down", Tone.MUTED)
        if any(startd.offline for startd in row.startds.values()):
            return toned("offline", Tone.MUTED)
        if not self._pool.loaded and len(row.slots) == 1:
            return toned("loading…", Tone.MUTED)
        return _condition(row)

    def _job(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return toned(row.job or "", Tone.JOB)
        jobs = sum(1 for slot in row.slots if slot.job)
        return toned(counted(jobs, "job") if jobs else "", Tone.MUTED)

    def _user(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return toned(cells.user_name(row), Tone.PLAIN)
        users = {cells.user_name(slot) for slot in row.slots if slot.user}
        return toned(counted(len(users), "user") if len(users) > 1 else "".join(users), Tone.MUTED)

    def _schedd(self, row: Row) -> list[Span]:
        return toned(short_name(row.schedd, self._pool), Tone.MUTED) if isinstance(row, Slot) and row.schedd else []

    def _age(self, row: Row) -> list[Span]:
        heard = row.heard if isinstance(row, Slot) else row.newest
        host = row.host if isinstance(row, Slot) else row.name
        stale = any(
            each.kind == "stale-slot" and (row.name in each.slots or row.name == host)
            for each in self._findings.get(host, ())
        )
        return toned(brief(self._now - heard), Tone.WARNING if stale else Tone.MUTED) if heard else []

    def _truth(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return truth_of(row, self._state.machine(row.host)) or self._starters_word(row)
        severity, count = self._severity(row)
        found = toned(counted(count, "finding"), SEVERITY_TONES[severity]) if severity else []
        return joined([self._how_seen(row) if row.slots else [], found], ", ")

    def _how_seen(self, row: PoolMachine) -> list[Span]:
        if machine := self._state.machine(row.name):
            return connection(machine, self._state.now)
        if row.name in self._pool.published:
            return toned("by cron", Tone.MUTED)
        return toned("by asking" if row.slots and has_answered(self._pool, row) else "not yet", Tone.MUTED)

    def _starters_word(self, slot: Slot) -> list[Span]:
        asking = self._pool.replies.get(slot.host, {}).get(slot.name)
        is_silent = asking and asking.is_about(slot) and asking.reply is Reply.SILENT
        return toned("≠ starter silent", Tone.CRITICAL) if is_silent else []

    def _make_columns(self) -> list[Column[Row]]:
        column = Column[Row]
        return [
            column("findings", 2, self._mark, self._gravity, title=""),
            column("name", 12, self._label, _name_order, grow=3, most=32, tree=True),
            column("state", 14, self._use, _use_order, grow=1, most=22),
            column(
                "time", 6, lambda r: elapsed(_entered(r), self._now), lambda r: _negated(_entered(r)), 8, right=True
            ),
            column("job", 7, self._job, _job_order, 2, 2, most=13),
            column("user", 7, self._user, lambda r: r.user if isinstance(r, Slot) else None, 4, 1, most=16),
            column("schedd", 8, self._schedd, lambda r: r.schedd if isinstance(r, Slot) else None, 2, 1, most=24),
            column(
                "cpus", 7, _cpus, lambda r: r.cpus_used if isinstance(r, Slot) else r.totals.cpus_claimed, 5, right=True
            ),
            column("cpu-gauge", 6, _cpu_gauge, None, 9, title=""),
            column("memory", 9, _memory, _memory_order, 7, right=True),
            column("gpus", 6, _gpus, lambda r: r.gpus if isinstance(r, Slot) else r.totals.gpus, 6, right=True),
            column("load", 5, _load, lambda r: None if isinstance(r, Slot) else r.load, 3, right=True),
            column(
                "ad",
                6,
                self._age,
                lambda r: _negated(r.heard if isinstance(r, Slot) else r.newest),
                3,
                right=True,
                title="HEARD",
            ),
            column("machine", 11, self._truth, None, 1, grow=6, most=22, title="LOOKED INTO"),
        ]


def _condition(machine: PoolMachine) -> list[Span]:
    totals = machine.totals
    busy = f"{totals.cpus_claimed:g}"
    if totals.cpus_drained or any(startd.draining for startd in machine.startds.values()):
        return toned(f"draining, {busy} busy", Tone.WARNING) if totals.cpus_claimed else toned("drained", Tone.WARNING)
    if totals.cpus_refused and totals.cpus_refused + totals.cpus_claimed >= totals.cpus:
        return toned("refuses new jobs" if totals.cpus_claimed else "refuses jobs", Tone.WARNING)
    return [(busy, Tone.PLAIN), (f" of {totals.cpus:g} CPUs", Tone.MUTED)]


def _name_order(row: Row) -> str:
    return slot_order(row.name) if isinstance(row, Slot) else name_order(row.name)


def _job_order(row: Row) -> str | None:
    return job_order(row.job) if isinstance(row, Slot) and row.job else None


def _negated(time: float | None) -> float | None:
    return -time if time else None


def _entered(row: Row) -> float | None:
    return row.entered if isinstance(row, Slot) else None


def _use_order(row: Row) -> str:
    """Machines come first, the busiest at the top."""
    return f"1{row.state}/{row.activity}" if isinstance(row, Slot) else f"0{10**9 - row.totals.cpus_claimed:013.2f}"


def _of(claimed: str, total: str) -> list[Span]:
    return [(claimed, Tone.PLAIN), (f"/{total}", Tone.MUTED)]


def _cpus(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.cpus_cell(row)
    return _of(f"{row.totals.cpus_claimed:g}", f"{row.totals.cpus:g}") if row.slots else []


def _cpu_gauge(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.use_gauge(row, row.cpus_used, row.cpus, 6)
    return gauge(row.totals.cpus_claimed / row.totals.cpus, 6, Tone.INFO) if row.totals.cpus else []


def _memory(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.memory_cell(row)
    return _of(size(row.totals.memory_claimed_mb * 2**20), size(row.totals.memory_mb * 2**20)) if row.slots else []


def _memory_order(row: Row) -> float | None:
    if isinstance(row, Slot):
        return None if row.kind is SlotKind.PARTITIONABLE else row.memory_used_mb or row.memory_mb
    return row.totals.memory_claimed_mb


def _gpus(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.gpus_cell(row)
    return _of(f"{row.totals.gpus_claimed:g}", f"{row.totals.gpus:g}") if row.totals.gpus else []


def _load(row: Row) -> list[Span]:
    if isinstance(row, Slot) or (load := row.load) is None:
        return []
    crowded = load > 1.5 * max(row.totals.cpus, 1) + 1
    return toned(f"{load:.1f}" if load < 100 else f"{load:.0f}", Tone.WARNING if crowded else Tone.PLAIN)
