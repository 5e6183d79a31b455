"""Running jobs by cluster. The clusters that leave most of the pool unused come first."""

from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from ...model.accounting import Cluster, ClusterUse, Use, ranked_by_waste, use_in
from ...model.names import short_host
from ...model.pool import Pool, PoolMachine
from ...model.slot import Slot
from ...model.text import counted, size
from ...themes.tones import Tone
from ..base.cells import elapsed, gauge
from ..base.columns import Column
from ..base.filter_words import Words
from ..base.outline import STEP, Order, Outline, Shape, Steps
from ..base.selection import Selection
from ..base.spans import Span, toned
from ..base.table import Table
from ..machine.slot_rows import slot_fields, slot_subject
from .machines import short_name

Row = ClusterUse | Slot
_LITTLE = 0.25  # of what was given


def _key(row: Row) -> Hashable:
    return row[:2] if isinstance(row, Slot) else row.cluster


def _as_use(row: Row) -> ClusterUse:
    if isinstance(row, ClusterUse):
        return row
    alone = ClusterUse(Cluster("", None, ""))
    alone.count(row)
    return alone


def _used(use: Use, amount: Callable[[float], str]) -> list[Span]:
    if not use.given:
        return toned("-", Tone.MUTED)
    tone = Tone.WARNING if use.used < _LITTLE * use.given else Tone.PLAIN
    return [(amount(use.used), tone), (f"/{amount(use.given)}", Tone.MUTED)]


def _count(amount: float) -> str:
    return f"{round(amount, 1 if amount < 100 else None):,g}"


def _megabytes(amount: float) -> str:
    return size(amount * 2**20)


class WasteTable(Table[Row]):
    def __init__(self) -> None:
        shape = Shape[Row](
            key=_key,
            text=lambda row: "",  # the slots are filtered before they are summed up
            children=lambda row: () if isinstance(row, Slot) else row.slots,
            folded=lambda _: True,
            subject=self._subject,
            fields=slot_fields(),
        )
        super().__init__(self._make_columns(), shape, id="waste")
        self._pool: Pool = Pool()
        self._counted: dict[str, tuple[PoolMachine, Sequence[ClusterUse]]] = {}
        self.clusters: Sequence[ClusterUse] = ()

    def show(self, pool: Pool) -> None:
        before, self._pool = self._pool, pool
        if pool.machines is before.machines:
            self.redraw()
            return
        known, self._counted = self._counted, {}
        for name, machine in pool.machines.items():
            if name in known and known[name][0] is machine:
                self._counted[name] = known[name]
            else:
                self._counted[name] = (machine, use_in(machine.slots))
        self.clusters = ranked_by_waste(pool, (uses for _, uses in self._counted.values()))
        wanted = {"gpus": pool.totals.gpus, "schedd": len({each.cluster.schedd for each in self.clusters}) > 1}
        self.hidden_columns = [name for name, is_wanted in wanted.items() if not is_wanted]
        self.set_rows(self.clusters)

    def order(self) -> Order[Row]:
        return replace(super().order(), words=())

    def build_outline(self, outline: Outline[Row]) -> Steps[None]:
        clusters = self.clusters
        if self.words:
            clusters = yield from self._passing()
        yield from outline.build(clusters)

    def _passing(self) -> Steps[list[ClusterUse]]:
        """Sums up the clusters again from only the jobs that pass the filter."""
        uses: list[list[ClusterUse]] = []
        work = 0
        for use in self.clusters:
            passing = self._words_for(use).passing(use.slots)
            if len(passing) == len(use.slots):
                uses.append([use])
            else:
                uses.append(use_in(use.slots[place] for place in passing))
            work += len(use.slots) + 10
            if work >= STEP:
                work = 0
                yield
        return ranked_by_waste(self._pool, uses)

    def _words_for(self, use: ClusterUse) -> Words[Slot]:
        names = f"{use.cluster.user} {self._label(use)}"
        return Words[Slot](self.words, lambda slot: f"{names} {slot.job} {short_host(slot.host)}", slot_fields())

    def _subject(self, row: Row) -> Selection:
        if isinstance(row, Slot):
            return slot_subject(row, self._pool)
        jobs = tuple(dict.fromkeys(filter(None, map(self._pool.key_of, row.slots))))
        if len(jobs) == 1:
            return Selection(job=jobs[0], jobs=jobs)
        return Selection(jobs=jobs)

    def _label(self, row: Row) -> str:
        if isinstance(row, Slot):
            return f"{row.job} on {short_host(row.host)}"
        return f"{row.cluster.number} {self._batch(row)}"

    def _batch(self, use: ClusterUse) -> str:
        job = self._pool.job(self._pool.key_of(use.slots[0]))
        if job is None:
            return ""
        return job.batch or job.command

    def _schedd(self, row: Row) -> str:
        if isinstance(row, Slot):
            return ""
        return short_name(row.cluster.schedd or "", self._pool)

    def _user(self, row: Row) -> str:
        return "" if isinstance(row, Slot) else row.cluster.user

    def _waste(self, row: Row) -> float:
        return _as_use(row).waste(self._pool)

    def _waste_cell(self, row: Row) -> list[Span]:
        if _as_use(row).is_too_new:
            return toned("too new", Tone.MUTED)
        return toned(f"{self._waste(row):.0%}", Tone.PLAIN)

    def _make_columns(self) -> list[Column[Row]]:
        def resource(name: str, use: Callable[[ClusterUse], Use], amount: Callable[[float], str]) -> Column[Row]:
            title = f"{name.upper()} USED"
            return Column[Row](
                name,
                11,
                lambda row: _used(use(_as_use(row)), amount),
                lambda row: use(_as_use(row)).unused,
                right=True,
                title=title,
            )

        def jobs(row: Row) -> list[Span]:
            if isinstance(row, Slot):
                return []
            return toned(counted(len(row.slots), "job"), Tone.MUTED)

        def began(row: Row) -> float | None:
            return min((slot.entered for slot in _as_use(row).slots if slot.entered), default=None)

        column = Column[Row]
        return [
            column(
                "cluster", 12, lambda row: toned(self._label(row), Tone.JOB), self._label, grow=2, most=40, tree=True
            ),
            column("user", 7, self._user, self._user, grow=1, most=16),
            column("schedd", 8, lambda row: toned(self._schedd(row), Tone.MUTED), self._schedd, 1, grow=1, most=24),
            column("jobs", 8, jobs, lambda row: len(_as_use(row).slots), 2, right=True),
            column("time", 6, lambda row: elapsed(began(row), self._pool.time), None, 3, right=True),
            resource("cpus", lambda use: use.cpus, _count),
            resource("memory", lambda use: use.memory_mb, _megabytes),
            resource("gpus", lambda use: use.gpus, _count),
            column("waste", 11, self._waste_cell, self._waste, right=True, title="POOL WASTED"),
            column("gauge", 10, lambda row: gauge(self._waste(row), 10, Tone.WARNING), None, 4, title=""),
        ]
