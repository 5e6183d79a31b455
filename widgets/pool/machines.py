"""The pool's machines, each unfolding to its slots."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...model.finding import Finding, KindName, Severity
from ...model.inside import has_answered
from ...model.order import job_order, name_order, slot_order
from ...model.pool import Pool, PoolMachine, Reply
from ...model.service import OutOfService, out_of_service, why_restart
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
    """A row's identity. It is text, since 100,000 new tuples would set off the garbage collector at each refresh."""
    return f"{row.name}\0{row.host}" if isinstance(row, Slot) else row.name


def _text(row: Row) -> str:
    if isinstance(row, Slot):
        state = "Broken" if row.broken else row.state
        return f"{row.name}@{row.host} {state}/{row.activity} {row.job or ''} {row.user or ''}"
    return row.name


def hosts_named(finding: Finding) -> set[str | None]:
    return {finding.host, *(evidence.host for evidence in finding.evidence)}


def _reach(finding: Finding) -> tuple[object, ...]:
    """The parts of a finding that decide which rows it marks. Its words and times may change with each state."""
    hosts = hosts_named(finding)
    return finding.active, finding.severity, hosts, finding.subject, finding.slots, finding.job, finding.jobs


def pool_now(state: State) -> float:
    """The time on the collector's clock, which goes on while it does not answer."""
    pool = state.pool or Pool()
    answered = next((each.time for each in pool.freshness if each.source == "collector"), None)
    if answered:
        return pool.time + max(0.0, state.now - answered)
    return pool.time or state.now


def short_name(host: str, pool: Pool) -> str:
    """The host's name, without its domain if that is the domain of the machine that asks the collector."""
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
        self._out_of_service: dict[str, OutOfService] = {}

    def show(self, state: State, absent: Sequence[PoolMachine]) -> None:
        before, pool = self._pool, state.pool or Pool()
        marks_moved = False
        if (state.findings, state.has_several_schedds) != (self._state.findings, self._state.has_several_schedds):
            marks_moved = list(map(_reach, state.findings)) != list(map(_reach, self._state.findings))
            self._note_findings(state)
        self._state, self._pool, self._now = state, pool, pool_now(state)
        out_before = self._out_of_service
        if pool.machines is not before.machines or pool.daemons is not before.daemons:
            self._out_of_service = {each.host: each for each in out_of_service(pool) if not each.state.takes_jobs}
            if any(why_restart(machine, pool.masters.get(name)) for name, machine in pool.machines.items()):
                self.make_room("version", ["25.10.10 restart"], 16)
        wanted = {"gpus": pool.totals.gpus, "schedd": state.has_several_schedds, "service": self._out_of_service}
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        if pool.machines.keys() != before.machines.keys():
            self._names = sorted(pool.machines, key=name_order)
        is_relisted = pool.machines is not before.machines or absent is not self._absent
        self._absent = absent
        is_relisted |= self._out_of_service.keys() != out_before.keys()
        if is_relisted or (marks_moved and self.sorted_by == "findings"):
            self.set_rows([*(pool.machines[name] for name in self._names), *self._without_slots()])
        else:
            self.redraw()

    def _without_slots(self) -> list[PoolMachine]:
        """The machines that have just left the collector, and those that are out of service and not in it."""
        stopped = {host: PoolMachine(host, ()) for host in self._out_of_service if host not in self._pool.machines}
        return list((stopped | {each.name: each for each in self._absent}).values())

    def choose(self, selection: Selection) -> bool:
        """Moves the cursor to the selection's slot, or else to its machine. Returns False if it has neither."""
        machine = self._pool.machines.get(selection.host or "")
        if machine is None:
            return False
        named = [selection.slot_name]
        if selection.finding:
            named.append(selection.finding.subject)
        slot = next(filter(None, (machine.slot(name) for name in named if name)), None)
        found = self.select(lambda row: _key(row) == machine.name)
        if slot and found:  # unfolding first makes it a row in view, which is found far sooner
            self.action_fold(False)
            return self.select(lambda row: _key(row) == _key(slot))
        return found

    def _subject(self, row: Row) -> Selection:
        if isinstance(row, Slot):
            return slot_subject(row, self._pool)
        return Selection(row.name, is_machine=True)

    def ad_key(self, row: Row) -> Hashable:
        return (row.host, row.name) if isinstance(row, Slot) else None

    def value_of(self, expression: str, row: Row) -> object:
        if isinstance(row, Slot):
            return super().value_of(expression, row)
        return self.shared_value(expression, map(self.ad_key, row.slots))

    def action_flatten(self) -> None:
        """Switches between tree and flat list. In the list, the name column is widened to hold the machine too."""
        self._least_widths.pop("name", None)
        if not self._flat:
            hosts = (short_name(name, self._pool) for name in self._names)
            self.make_room("name", hosts, most=32, extra=len("slot1_10@"))
        super().action_flatten()

    def _note_findings(self, state: State) -> None:
        self._marks, self._findings = Marks(state.findings, self._marks, state.has_several_schedds), {}
        for finding in state.findings:
            if finding.active:
                for host in hosts_named(finding):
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
        if severity is None:
            return None
        return -severity.rank, -count

    def _label(self, row: Row) -> list[Span]:
        if not isinstance(row, Slot):
            return toned(short_name(row.name, self._pool), Tone.STRONG)
        if self._flat:
            return [(row.name, Tone.ACCENT), (f"@{short_name(row.host, self._pool)}", Tone.MUTED)]
        return toned(row.name, Tone.ACCENT)

    def _use(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return cells.state_cell(row)
        if not row.slots:
            return self._why_absent(row)
        if any(startd.offline for startd in row.startds.values()):
            return toned("offline", Tone.MUTED)
        if not self._pool.loaded and len(row.slots) == 1:
            return toned("loading…", Tone.MUTED)
        return _condition(row)

    def _why_absent(self, machine: PoolMachine) -> list[Span]:
        if machine.name in self._pool.unlisted:
            return toned("not listed", Tone.WARNING)
        found = self._findings.get(machine.name, ())
        if any(each.kind == KindName.MISSING_NODE and each.severity is not Severity.INFO for each in found):
            return toned("gone silent", Tone.WARNING)
        if out := self._out_of_service.get(machine.name):
            return toned(out.state.value, Tone.WARNING)
        return toned("shut down", Tone.MUTED)

    def _job(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return toned(row.job or "", Tone.JOB)
        if jobs := row.jobs:
            return toned(counted(jobs, "job"), Tone.MUTED)
        return []

    def _user(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return toned(cells.user_name(row), Tone.PLAIN)
        users = {cells.user_name(slot) for slot in row.slots if slot.user}
        if len(users) > 1:
            return toned(counted(len(users), "user"), Tone.MUTED)
        return toned("".join(users), Tone.MUTED)

    def _schedd(self, row: Row) -> list[Span]:
        if isinstance(row, Slot) and row.schedd:
            return toned(short_name(row.schedd, self._pool), Tone.MUTED)
        return []

    def _service(self, row: Row) -> list[Span]:
        """Why the machine is out of service, who took it out, and how long ago."""
        out = None if isinstance(row, Slot) else self._out_of_service.get(row.name)
        if out is None:
            return []
        by_whom = [out.who] if out.who else []
        if out.since:
            by_whom.append(f"{brief(max(0.0, self._now - out.since))} ago")
        parts = [(out.why, Tone.PLAIN), (", ".join(by_whom), Tone.MUTED)]
        return joined(([part] for part in parts if part[0]), " · ")

    def _version(self, row: Row) -> list[Span]:
        if isinstance(row, Slot) or not (version := _version_of(row)):
            return []
        if why_restart(row, self._pool.masters.get(row.name)):
            return toned(f"{version} restart", Tone.WARNING)
        return toned(version, Tone.MUTED)

    def _age(self, row: Row) -> list[Span]:
        heard = _last_heard(row)
        if not heard:
            return []
        return toned(brief(self._now - heard), Tone.WARNING if self._is_stale(row) else Tone.MUTED)

    def _is_stale(self, row: Row) -> bool:
        if isinstance(row, Slot):
            return any(
                each.kind == KindName.STALE_SLOT and row.name in each.slots for each in self._findings.get(row.host, ())
            )
        return any(each.kind == KindName.STALE_SLOT for each in self._findings.get(row.name, ()))

    def _truth(self, row: Row) -> list[Span]:
        if isinstance(row, Slot):
            return truth_of(row, self._state.machine(row.host)) or self._starters_word(row)
        parts: list[list[Span]] = []
        if row.slots:
            parts.append(self._how_seen(row))
        severity, count = self._severity(row)
        if severity:
            parts.append(toned(counted(count, "finding"), SEVERITY_TONES[severity]))
        return joined(parts, ", ")

    def _how_seen(self, row: PoolMachine) -> list[Span]:
        if machine := self._state.machine(row.name):
            return connection(machine, self._state.now)
        if row.name in self._pool.published:
            return toned("by cron", Tone.MUTED)
        if has_answered(self._pool, row):
            return toned("by asking", Tone.MUTED)
        return toned("not yet", Tone.MUTED)

    def _starters_word(self, slot: Slot) -> list[Span]:
        asking = self._pool.replies.get(slot.host, {}).get(slot.name)
        if asking and asking.is_about(slot) and asking.reply is Reply.SILENT:
            return toned("≠ starter silent", Tone.CRITICAL)
        return []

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
            column("user", 7, self._user, _user_order, 4, 1, most=16),
            column("schedd", 8, self._schedd, _schedd_order, 5, 1, most=24),
            column("cpus", 7, _cpus, _cpus_order, 3, right=True),
            column("cpu-gauge", 6, _cpu_gauge, None, 9, title=""),
            column("memory", 9, _memory, _memory_order, 1, right=True),
            column("gpus", 6, _gpus, _gpus_order, 6, right=True),
            column("load", 5, _load, _load_order, 6, right=True),
            column("service", 16, self._service, None, 5, grow=6, most=60, title="OUT OF SERVICE"),
            column("version", 8, self._version, _version_order, 8),
            column("up", 6, lambda r: elapsed(_started(r), self._now), lambda r: _negated(_started(r)), 8, right=True),
            column("ad", 6, self._age, lambda row: _negated(_last_heard(row)), 11, right=True, title="HEARD"),
            column("machine", 11, self._truth, None, 7, grow=6, most=22, title="LOOKED INTO"),
        ]


def _condition(machine: PoolMachine) -> list[Span]:
    totals = machine.totals
    busy = f"{totals.cpus_claimed:g}"
    if totals.cpus_drained or any(startd.draining for startd in machine.startds.values()):
        if totals.cpus_claimed:
            return toned(f"draining, {busy} busy", Tone.WARNING)
        return toned("drained", Tone.WARNING)
    if totals.cpus_refused and totals.cpus_refused + totals.cpus_claimed >= totals.cpus:
        if totals.cpus_claimed:
            return toned("refuses new jobs", Tone.WARNING)
        return toned("refuses jobs", Tone.WARNING)
    return [(busy, Tone.PLAIN), (f" of {totals.cpus:g} CPUs", Tone.MUTED)]


def _name_order(row: Row) -> str:
    if isinstance(row, Slot):
        return slot_order(row.name)
    return name_order(row.name)


def _job_order(row: Row) -> str | None:
    if isinstance(row, Slot) and row.job:
        return job_order(row.job)
    return None


def _user_order(row: Row) -> str | None:
    return row.user if isinstance(row, Slot) else None


def _schedd_order(row: Row) -> str | None:
    return row.schedd if isinstance(row, Slot) else None


def _cpus_order(row: Row) -> float | None:
    if isinstance(row, Slot):
        return row.cpus_used
    return row.totals.cpus_claimed


def _gpus_order(row: Row) -> float | None:
    if isinstance(row, Slot):
        return row.gpus
    return row.totals.gpus


def _load_order(row: Row) -> float | None:
    return None if isinstance(row, Slot) else row.load


def _version_of(row: Row) -> str | None:
    if isinstance(row, Slot) or row.startd is None:
        return None
    return row.startd.version


def _version_order(row: Row) -> str | None:
    version = _version_of(row)
    return name_order(version) if version else None


def _started(row: Row) -> float | None:
    if isinstance(row, Slot) or row.startd is None:
        return None
    return row.startd.started


def _last_heard(row: Row) -> float | None:
    if isinstance(row, Slot):
        return row.heard
    return row.newest


def _negated(time: float | None) -> float | None:
    return -time if time else None


def _entered(row: Row) -> float | None:
    return row.entered if isinstance(row, Slot) else None


def _use_order(row: Row) -> str:
    """Machines come first, the busiest at the top."""
    if isinstance(row, Slot):
        return f"1{row.state}/{row.activity}"
    return f"0{10**9 - row.totals.cpus_claimed:013.2f}"


def _of(claimed: str, total: str) -> list[Span]:
    return [(claimed, Tone.PLAIN), (f"/{total}", Tone.MUTED)]


def _cpus(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.cpus_cell(row)
    if not row.slots:
        return []
    return _of(f"{row.totals.cpus_claimed:g}", f"{row.totals.cpus:g}")


def _cpu_gauge(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.use_gauge(row, row.cpus_used, row.cpus, 6)
    if not row.totals.cpus:
        return []
    return gauge(row.totals.cpus_claimed / row.totals.cpus, 6, Tone.INFO)


def _memory(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.memory_cell(row)
    if not row.slots:
        return []
    return _of(size(row.totals.memory_claimed_mb * 2**20), size(row.totals.memory_mb * 2**20))


def _memory_order(row: Row) -> float | None:
    if not isinstance(row, Slot):
        return row.totals.memory_claimed_mb
    if row.kind is SlotKind.PARTITIONABLE:
        return None
    return row.memory_used_mb or row.memory_mb


def _gpus(row: Row) -> list[Span]:
    if isinstance(row, Slot):
        return cells.gpus_cell(row)
    if not row.totals.gpus:
        return []
    return _of(f"{row.totals.gpus_claimed:g}", f"{row.totals.gpus:g}")


def _load(row: Row) -> list[Span]:
    if isinstance(row, Slot) or (load := row.load) is None:
        return []
    crowded = load > 1.5 * max(row.totals.cpus, 1) + 1
    figure = f"{load:.1f}" if load < 100 else f"{load:.0f}"
    return toned(figure, Tone.WARNING if crowded else Tone.PLAIN)
