"""The schedds' queues: a row for each batch or reason, which unfolds to its jobs."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...model.finding import Severity
from ...model.job_key import JobKey
from ...model.order import job_order
from ...model.pool import Job, Pool, Queue
from ...model.state import State
from ...themes.tones import Tone
from ..base.ad_table import AdTable, Evaluated
from ..base.cells import elapsed, mark
from ..base.columns import GAP, Column
from ..base.filter_words import Field, Words
from ..base.lines import Line
from ..base.marks import Marks
from ..base.outline import Order, Outline, Shape, Steps
from ..base.selection import Selection
from ..base.spans import Cell, Span, text_of, toned, wrap
from . import cells
from .groups import WAITING, JobGroup, JobSeries, Keeps, Part, QueueListing, Row, by_batch, by_reason, divide, series_of
from .summary import reason_in_full

_BAR = 7
_SCHEDD = 8
_WIDE_REASON = 64
_BESIDE_REASON = 64  # cells for the main columns: the reason grows before any lesser one is shown
_MOST_DETAIL = 4  # lines under the rows
_ROOMY = 20  # from this height on, those lines are always kept free


class _Basis(NamedTuple):
    """All that the groups depend on."""

    listings: Sequence[QueueListing]
    by_reason: bool
    flat: bool
    owner: str | None
    filter: str
    evaluated: Evaluated


def _key(row: Row) -> Hashable:
    """A row's identity. A job's is text, since 100,000 new tuples would set off the garbage collector."""
    if isinstance(row, JobGroup):
        return row.key
    return f"{row.id} {row.schedd}"


def _job_of(row: Row) -> Job | None:
    return row.lone_job if isinstance(row, JobGroup) else row


def _ended_dag(row: Row) -> Job | None:
    """DAGMan's own job if the row is a DAG that has ended. That job's story is the DAG's."""
    if not (isinstance(row, JobGroup) and row.dag and row.has_ended):
        return None
    return _manager(row)


def _manager(group: JobGroup) -> Job | None:
    """DAGMan's own job, or None if the group is no DAG or a filter hides that job."""
    if group.dag is None:
        return None
    return next((part.jobs[0] for part in group.parts if part.jobs[0].id == group.dag.job), None)


def _telling_job(group: JobGroup) -> JobKey:
    """The job whose story is told for the group: the DAG's own, or else one that failed or waits, if any does."""
    if job := _manager(group) or _first_job(group):
        return job.key
    listing, factory = group.factories[0]
    return JobKey(listing.queue.schedd, f"{factory.cluster}.{factory.made}")


def _first_job(row: Row) -> Job | None:
    if isinstance(row, Job):
        return row
    return row.parts[0].jobs[0] if row.parts else None


def _of_job(value: Callable[[Job], Any], otherwise: Any = None) -> Callable[[Row], Any]:
    return lambda row: value(job) if (job := _job_of(row)) else otherwise


def _of_first(value: Callable[[Job], Any], otherwise: Any = None) -> Callable[[Row], Any]:
    return lambda row: value(job) if (job := _first_job(row)) else otherwise


def _queued_by_factory(listings: Sequence[QueueListing]) -> Counter[JobKey]:
    counts = Counter[JobKey]()
    for listing in listings:
        if clusters := {factory.cluster for factory in listing.factories}:
            queued = (job.partition(".")[0] for job in listing.queue.jobs)
            counts.update(JobKey(listing.queue.schedd, cluster) for cluster in queued if cluster in clusters)
    return counts


class JobTable(AdTable[Row]):
    def __init__(self) -> None:
        shape = Shape[Row](
            key=_key,
            text=lambda row: "",  # the jobs are filtered before they are grouped
            children=lambda row: row.children if isinstance(row, JobGroup) else (),
            folded=lambda row: not (isinstance(row, JobGroup) and row.unfolded),
            subject=self._subject,
            fields=_fields(self._reason_text),
        )
        super().__init__(self._make_columns(), shape, id="jobs")
        self.by_reason = False
        self.owner: str | None = None  # whose jobs alone are shown
        self._pool, self._marks, self._now = Pool(), Marks(), 0.0
        self._listings: Sequence[QueueListing] = ()
        self._shown: Sequence[QueueListing] = ()  # those that the rows were made of
        self._basis: _Basis | None = None
        self._series: dict[str, tuple[Mapping[str, Job], list[JobSeries]]] = {}  # by schedd
        self._marked: dict[tuple[str | None, str], Severity] = {}  # by schedd and cluster
        self._shared: dict[tuple[str, Hashable], object] = {}
        self._made: Counter[JobKey] | None = None  # the queued jobs of each factory, once a row has asked
        self._said: dict[Hashable, list[Span]] = {}

    def show(self, state: State, listings: Sequence[QueueListing]) -> None:
        self._pool, self._now = state.pool or Pool(), state.now
        self._marks = Marks(state.findings, self._marks, state.has_several_schedds)
        self._marked = {
            (finding.job.schedd, finding.job.cluster): finding.severity
            for finding in sorted(state.findings, key=lambda each: each.severity.rank)
            if finding.active and finding.job
        }
        if list(listings) == list(self._listings):
            self.redraw()
            return
        self._listings = listings
        self.hidden_columns = () if len(listings) > 1 else ("schedd",)
        self.set_rows(self._roots)

    def choose(self, selection: Selection) -> bool:
        job = self._pool.job(selection.job)
        return job is not None and self.select(lambda row: self.ad_key(row) == job.key)

    def regroup(self) -> None:
        """Makes the rows again. Call it after changing `by_reason` or `owner`."""
        self.filter_changed()

    @property
    def chosen_owner(self) -> str | None:
        if self.current is None:
            return None
        job = _first_job(self.current)
        return job.owner if job else None

    def listing_of(self, job: Job) -> QueueListing:
        """The listing that a job on screen came from."""
        return next(each for each in self._shown if each.queue.schedd == job.schedd)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.filter or self.owner)

    @property
    def has_rows(self) -> bool:
        """The jobs are filtered before they become rows, so this asks the listings."""
        return any(each.queue.jobs or each.ended or each.factories for each in self._listings)

    @property
    def awaits_rows(self) -> bool:
        seeks_reasons = any(word.startswith("reason:") for word in self.words)
        return super().awaits_rows or (seeks_reasons and any(each.queue.analysing for each in self._listings))

    def ad_key(self, row: Row) -> Hashable:
        job = _job_of(row)
        return job.key if job else None

    def value_of(self, expression: str, row: Row) -> object:
        """A group has the value that all of its jobs in the queue share."""
        if isinstance(row, Job):
            return super().value_of(expression, row)
        if (expression, row.key) not in self._shared:
            values = self.evaluated.values.get(expression, {})
            found = {values.get(job.key) for part in row.parts if not part.has_ended for job in part.jobs}
            if len(found) > 1:
                self._shared[expression, row.key] = "(varies)"
            else:
                self._shared[expression, row.key] = next(iter(found), None)
        return self._shared[expression, row.key]

    def order(self) -> Order[Row]:
        return replace(super().order(), words=(), only=None, flat=False)

    def build_outline(self, outline: Outline[Row]) -> Steps[None]:
        basis = _Basis(self._listings, self.by_reason, self._flat, self.owner, self.filter, self.evaluated)
        if basis != self._basis:
            self._roots = yield from self._grouped(basis)
            self._basis, self._shared = basis, {}
            self._fit_names()
        yield from outline.build(self._roots)
        self._shown, self._said, self._made = basis.listings, {}, None

    def _grouped(self, basis: _Basis) -> Steps[Sequence[Row]]:
        keeps = self._keeps()
        parts: list[Part] = []
        unfiltered: list[Part] | None = [] if basis.filter else None
        schedds = {listing.queue.schedd for listing in basis.listings}
        self._series = {schedd: known for schedd, known in self._series.items() if schedd in schedds}
        for listing in basis.listings:
            series = yield from self._series_of(listing.queue)
            parts += yield from divide(listing, series, keeps)
            if unfiltered is not None:
                unfiltered += yield from divide(listing, series, None)
        if basis.flat:
            return [job for part in parts for job in part.jobs]
        if basis.by_reason:
            return (yield from by_reason(parts))
        factories = [
            (listing, factory)
            for listing in basis.listings
            for factory in listing.factories
            if basis.owner in (None, factory.owner) and not basis.filter
        ]
        return (yield from by_batch(parts, factories, unfiltered))

    def _series_of(self, queue: Queue) -> Steps[list[JobSeries]]:
        """The queue's series of like jobs, found once for each reading and reused when its reasons arrive."""
        known = self._series.get(queue.schedd)
        if known and known[0] is queue.jobs:
            return known[1]
        series = yield from series_of(queue.jobs.values())
        self._series[queue.schedd] = queue.jobs, series
        return series

    def _keeps(self) -> Keeps | None:
        owner, only, words = self.owner, self.only(), Words[Job](self.words, _names, _fields(self._reason_text))

        def keeps(jobs: list[Job]) -> list[Job]:
            if owner and jobs[0].owner != owner:  # they differ only in their ids
                return []
            if only:
                jobs = list(filter(only, jobs))
            return [jobs[place] for place in words.passing_of_alike(jobs)]

        if owner or only or self.words:
            return keeps
        return None

    def _reason_text(self, job: Job) -> str:
        """Why it is held or idle, or how it ended."""
        if job.ending:
            return job.ending.text
        for listing in self._listings:
            if listing.queue.schedd == job.schedd and (reason := listing.reasons.of(job)):
                return f"{job.hold_reason} {reason.brief}"
        return job.hold_reason

    def _fit_names(self) -> None:
        groups = [row for row in self._roots[:500] if isinstance(row, JobGroup)]
        self.make_room("user", (group.owner for group in groups), most=10)
        self.make_room("job", (group.title for group in groups), most=16, extra=2)
        self.make_room("done", (f"{group.tally.total}/{group.tally.total}" for group in groups), most=13)
        for name, field in (("run", "running"), ("idle", "idle"), ("held", "held")):
            self.make_room(name, (str(getattr(group.tally, field)) for group in groups), most=7)

    def _subject(self, row: Row) -> Selection:
        factories = self._factories_of(row) if isinstance(row, JobGroup) else ()
        if not factories and (job := _job_of(row) or _ended_dag(row)):
            return Selection(job.submit_host, job=job.key, has_ended=job.ending is not None)
        assert isinstance(row, JobGroup)
        if not row.job_keys:
            return Selection(has_ended=row.has_ended, factories=factories, telling_job=_telling_job(row))
        hosts = {part.listing.queue.host for part in row.parts}
        host = hosts.pop() if len(hosts) == 1 else None
        return Selection(host, jobs=row.job_keys, factories=factories, telling_job=_telling_job(row))

    def _factories_of(self, group: JobGroup) -> tuple[JobKey, ...]:
        """A row stands for a factory if it shows all that the factory has in the queue, whatever the filter."""
        found = {JobKey(listing.queue.schedd, factory.cluster) for listing, factory in group.factories}
        if self._made is None:
            self._made = _queued_by_factory(self._shown)
        if self._made:
            shown = Counter(JobKey(key.schedd, key.cluster) for key in group.job_keys)
            found.update(cluster for cluster, count in shown.items() if self._made.get(cluster) == count)
        return tuple(sorted(found))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Draws the chosen row's reason in full under the rows, where there is room."""
        beside = _BESIDE_REASON
        if len(self._shown) > 1:
            beside += _SCHEDD + GAP
        self._least_widths["where"] = min(_WIDE_REASON, width - beside)
        room = _MOST_DETAIL
        if height < _ROOMY:
            room = min(room, height - len(self.rows) - 2)
        row = self.current
        if room <= 0 or row is None or self.typing:
            return super().draw(width, height)
        lines = wrap(self._detail(row), width - 2)
        if len(lines) > room:
            lines[room - 1 :] = [[span for line in lines[room - 1 :] for span in line]]
        detail = [Line([(" ", Tone.PLAIN), *spans]) for spans in lines]
        return [*super().draw(width, height - room), *[Line()] * (room - len(detail)), *detail]

    def _detail(self, row: Row) -> Cell:
        if isinstance(row, Job):
            reason, count = self.listing_of(row).reasons.of(row), 1
        elif waiting := cells.alike([part for part in row.parts if part.state in WAITING]):
            reason, count = cells.reason_of(waiting[0]), cells.count(waiting[0])
        else:
            return ""
        if reason is None:
            return ""
        return toned(reason_in_full(reason, count), Tone.MUTED)

    def _mark(self, row: Row) -> list[Span]:
        if job := _job_of(row):
            return mark(self._marks.severity(job.submit_host, job.key) or self._of_job_elsewhere(job))
        if not self._marked or not isinstance(row, JobGroup):
            return []
        clusters = {(part.listing.queue.schedd, part.cluster) for part in row.parts}
        if not self._marks.several_schedds:  # a node's log does not name the schedd
            clusters |= {(None, part.cluster) for part in row.parts}
        found = [severity for cluster, severity in self._marked.items() if cluster in clusters]
        return mark(max(found, key=lambda each: each.rank, default=None))

    def _of_job_elsewhere(self, job: Job) -> Severity | None:
        return self._marks.severity(job.host, job.slot) if job.has_shadow else None

    def _name(self, row: Row) -> list[Span]:
        if isinstance(row, Job):
            return [(row.id, Tone.JOB), (f" {self._job_label(row)}", Tone.PLAIN)]
        job = row.lone_job
        if job and not job.batch:
            return [(job.id, Tone.JOB), (f" {job.command}", Tone.MUTED)]
        return toned(row.title, Tone.MUTED if row.has_ended else Tone.STRONG)

    def _job_label(self, job: Job) -> str:
        if job.node:
            return job.node
        if job.command == "condor_dagman":
            return "DAGMan"
        return job.batch if self._flat else ""

    def _status(self, row: Row) -> list[Span]:
        if isinstance(row, JobGroup):
            return cells.progress_bar(row.tally, _BAR)
        return [cells.status(row)]

    def _where(self, row: Row) -> list[Span]:
        if isinstance(row, Job):
            return cells.where_or_why(row, self.listing_of(row), self._pool)
        if row.key not in self._said:
            if row.lone_job and not (row.dag or row.factories):
                self._said[row.key] = self._where(row.lone_job)
            else:
                self._said[row.key] = cells.group_says(row, self._pool)
        return self._said[row.key]

    def _schedd(self, row: Row) -> str:
        if isinstance(row, Job):
            return cells.schedd_label(row.schedd, self._pool)
        listings = [part.listing for part in row.parts] + [listing for listing, _ in row.factories]
        schedds = {listing.queue.schedd for listing in listings}
        if len(schedds) > 1:
            return "several"
        return cells.schedd_label(schedds.pop(), self._pool)

    def _make_columns(self) -> list[Column[Row]]:
        column = Column[Row]

        def tallied(name: str, field: str, tone: Tone) -> Column[Row]:
            def number(row: Row) -> int | None:
                return getattr(row.tally, field) if isinstance(row, JobGroup) else None

            return column(name, len(name), lambda row: toned(str(number(row) or ""), tone), number, right=True)

        def done(row: Row) -> Cell:
            if isinstance(row, Job):
                return ""
            total = row.dag.total if row.dag else row.tally.total
            return [(str(row.tally.done), Tone.PLAIN), (f"/{total}", Tone.MUTED)]

        def ids(row: Row) -> Cell:
            if isinstance(row, Job):
                return ""
            return toned(cells.id_range(row), Tone.JOB)

        def memory_used(job: Job) -> float | None:
            return cells.memory_used_mb(job, self._pool)

        starts = _of_job(lambda job: str(cells.starts(job) or ""), "")
        memory = _of_job(lambda job: cells.memory(job, self._pool), "")
        time = _of_first(lambda job: elapsed(job.entered, self._now), "")
        command = _of_first(lambda job: toned(job.command, Tone.MUTED), "")
        return [
            column("mark", 2, self._mark, title=""),
            column("job", 11, self._name, _name_order, grow=1, most=28, tree=True, title="BATCH, JOB"),
            column("user", 5, lambda row: row.owner, lambda row: row.owner),
            column("status", _BAR, self._status, _status_order),
            column("done", 7, done, lambda row: row.tally.done if isinstance(row, JobGroup) else None, 1, right=True),
            tallied("run", "running", Tone.GOOD),
            tallied("idle", "idle", Tone.PLAIN),
            tallied("held", "held", Tone.WARNING),
            column("where", 34, self._where, lambda row: text_of(self._where(row)), grow=12, title="WHERE, OR WHY NOT"),
            column("time", 6, time, _of_first(lambda job: job.entered and -job.entered), 2, right=True),
            column("ids", 12, ids, _of_first(lambda job: job_order(job.id)), 3),
            column("starts", 6, starts, _of_job(cells.starts), 7, right=True),
            column("memory", 9, memory, _of_job(memory_used), 5, right=True),
            column("cpus", 4, _of_job(lambda j: f"{j.cpus or 0:g}", ""), _of_job(lambda j: j.cpus), 8, right=True),
            column("command", 12, command, _of_first(lambda job: job.command), 6, 1, most=24),
            column("schedd", _SCHEDD, self._schedd, _of_first(lambda job: job.schedd), 0, 1, 20),
        ]


def _names(job: Job) -> str:
    place = ""
    if job.machine:
        place = f"{job.slot or ''}@{job.host or ''}"
    return f"{job.id} {job.owner} {job.batch} {job.node} {cells.status(job)[0]} {job.command} {place}"


def _fields(reason: Callable[[Job], str]) -> list[Field[Any]]:
    return [
        Field("reason", reason),
        Field[Job]("user", lambda job: job.owner, is_whole=True),
        Field[Job]("schedd", lambda job: job.schedd),
    ]


def _name_order(row: Row) -> tuple[str, str]:
    job = _first_job(row)
    title = ""
    if isinstance(row, JobGroup) and (job is None or job.batch):
        title = row.title.lower()
    return title, job_order(job.id) if job else ""


def _status_order(row: Row) -> tuple[float, str]:
    if isinstance(row, Job):
        return 0, cells.status(row)[0]
    return row.tally.done / max(1, row.tally.total), ""
