"""The jobs of the schedds' queues."""

from collections.abc import Mapping
from itertools import chain

from ...model.order import job_order
from ...model.pool import Job, JobStatus, Pool, Queue
from ...model.state import State
from ...model.text import size
from ...themes.tones import Tone
from ..base.cells import elapsed, mark
from ..base.columns import Column
from ..base.marks import Marks
from ..base.outline import Shape
from ..base.selection import Selection
from ..base.spans import Span, toned
from ..base.table import Table
from .machines import short_name

_STATUSES = {
    JobStatus.IDLE: ("Idle", Tone.MUTED),
    JobStatus.RUNNING: ("Running", Tone.GOOD),
    JobStatus.REMOVED: ("Removed", Tone.MUTED),
    JobStatus.COMPLETED: ("Done", Tone.MUTED),
    JobStatus.HELD: ("Held", Tone.WARNING),
    JobStatus.TRANSFERRING: ("Running", Tone.GOOD),
    JobStatus.SUSPENDED: ("Paused", Tone.INFO),
    JobStatus.FAILED: ("Failed", Tone.WARNING),
    JobStatus.BLOCKED: ("Blocked", Tone.INFO),
    JobStatus.PREPARING: ("Preparing", Tone.INFO),
}
_TRANSFERS = {"input": ", fetching input", "output": ", sending output", "queued": ", queued to transfer"}


def _status(job: Job) -> tuple[str, Tone]:
    return _STATUSES.get(job.status) or (f"{job.status_code or ''}?", Tone.WARNING)


def _text(job: Job) -> str:
    status = _status(job)[0]
    return f"{job.id} {job.owner} {status} {job.slot or ''}@{job.host or ''} {job.command} {job.hold_reason}"


def _memory(job: Job) -> list[Span]:
    used = size(job.memory_used_mb * 2**20) if job.memory_used_mb else "-"
    return [(used, Tone.PLAIN), (f"/{size(job.memory_mb * 2**20)}", Tone.MUTED)] if job.memory_mb else []


class JobTable(Table[Job]):
    def __init__(self) -> None:
        shape = Shape[Job](
            key=lambda job: job[:2],
            text=_text,
            subject=lambda job: Selection(job.submit_host, job=job.id, submit_host=job.submit_host),
        )
        super().__init__(self._make_columns(), shape, id="jobs")
        self._pool, self._marks, self._now = Pool(), Marks(), 0.0
        self._queues: Mapping[str, Queue] = {}

    def show(self, state: State) -> None:
        self._pool, self._marks, self._now = state.pool or Pool(), Marks(state.findings), state.now
        if self._pool.queues is self._queues:
            self.redraw()
            return
        self._queues = self._pool.queues
        self.hidden_columns = () if len(self._queues) > 1 else ("schedd",)
        self.set_rows(list(chain.from_iterable(queue.jobs.values() for queue in self._queues.values())))

    def choose(self, selection: Selection) -> bool:
        job = self._pool.job(selection.job, selection.submit_host)
        return job is not None and self.select(lambda row: row[:2] == job[:2])

    def _where(self, job: Job) -> list[Span]:
        if job.status is JobStatus.HELD:
            return toned(job.hold_reason, Tone.PLAIN)
        if not job.host:
            return []
        place = f"{job.slot}@{short_name(job.host, self._pool)}"
        return [(place, Tone.ACCENT), (_TRANSFERS.get(job.transfer, ""), Tone.INFO)]

    def _make_columns(self) -> list[Column[Job]]:
        column = Column[Job]
        return [
            column("mark", 2, lambda job: mark(self._marks.severity(job.submit_host, job.id)), title=""),
            column("job", 8, lambda job: toned(job.id, Tone.JOB), lambda job: job_order(job.id), grow=1, most=13),
            column("user", 8, lambda job: job.owner, lambda job: job.owner, grow=1, most=14),
            column("status", 7, lambda job: [_status(job)], lambda job: _status(job)[0]),
            column(
                "time", 6, lambda j: elapsed(j.entered, self._now), lambda j: j.entered and -j.entered, 1, right=True
            ),
            column("starts", 6, lambda job: str(job.starts or ""), lambda job: job.starts, 2, right=True),
            column("where", 34, self._where, lambda j: j.hold_reason or j.host, grow=8, title="WHERE, OR WHY HELD"),
            column("memory", 9, _memory, lambda job: job.memory_used_mb, 4, right=True),
            column("cpus", 4, lambda job: f"{job.cpus:g}" if job.cpus else "", lambda job: job.cpus, 6, right=True),
            column("command", 12, lambda job: toned(job.command, Tone.MUTED), lambda j: j.command, 5, 1, most=24),
            column("schedd", 10, lambda j: short_name(j.submit_host, self._pool), lambda j: j.submit_host, 3, 1, 20),
        ]
