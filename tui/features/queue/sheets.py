"""Enter in the jobs view: a group's summary; or a job's, with its ad and its output a tab away."""

from typing import Literal

from ....model.batches import JobFiles
from ....model.finding import Severity
from ....model.pool import Job, Pool
from ....model.problem import Problem
from ....model.text import clock_time
from ....sources.ads.batch import job_files
from ....sources.remote.pool import QUERY
from ....sources.remote.queue import JOB_OUTPUT, JobOutputArgs
from ....themes.tones import Tone
from ....widgets.base.page import Page
from ....widgets.base.selection import Selection
from ....widgets.base.sheet import Sheet
from ....widgets.base.spans import joined, toned
from ....widgets.machine.sandbox import GrowingFile
from ....widgets.queue.groups import JobGroup, QueueListing, Row
from ....widgets.queue.summary import group_summary, job_summary
from ....widgets.queue.table import JobTable
from ... import drill_calls as calls
from ...drill import LiveSheet
from ...drill_calls import ProbeQuestion
from ...feature import ScreenController


def sheet_for(controller: ScreenController, table: JobTable, row: Row) -> Sheet:
    if isinstance(row, JobGroup) and (row.lone_job is None or row.factories):
        return Sheet(
            f"{row.title}  {row.owner}", {"Summary": Page(group_summary(row, controller.state.pool or Pool()))}
        )
    job = row.lone_job if isinstance(row, JobGroup) else row
    assert job
    return JobSheet(controller, job, table.listing_of(job))


class JobSheet(LiveSheet):
    def __init__(self, controller: ScreenController, job: Job, listing: QueueListing) -> None:
        title = [toned(f"job {job.id}", Tone.JOB), toned(job.node or job.batch, Tone.STRONG)]
        super().__init__(controller, joined([*title, toned(job.schedd, Tone.MUTED)]))
        self._job, self._listing = job, listing
        self._pool = controller.state.pool or Pool()
        self._add_summary()
        self.add_ad("Job ad", calls.job_ad(controller.state, Selection(job=job.key)))
        self._add_output("stdout")
        self._add_output("stderr")

    @property
    def _asker(self) -> str:
        return self._controller.engine.pool_key or self._pool.asker

    def _add_summary(self) -> None:
        page, query = Page(), job_files(self._listing.queue.schedd, self._job)

        def show(files: JobFiles | None) -> None:
            page.show(job_summary(self._job, self._listing, files, self._pool, self._controller.state.now))

        async def load() -> str:
            ads = await self.ask(
                ProbeQuestion(self._asker, QUERY, query.args(self._controller.engine.pool_options["pool"]))
            )
            if not ads:
                raise Problem("The job has left the queue since it was read")
            show(query.read_ads(ads)[0])
            return ""

        show(None)
        self.add("Summary", page, load)

    def _add_output(self, stream: Literal["stdout", "stderr"]) -> None:
        page, engine = GrowingFile(), self._controller.engine

        async def load() -> str:
            host, args = self._output_question(stream)
            output = await self.ask(ProbeQuestion(host, JOB_OUTPUT, args))
            page.offset_read = None
            page.extend(output["text"], int(output["cut"]), 0)
            tab = list(self.tabs).index(stream) + 1
            return f"From {output['origin']}, at {clock_time(engine.clock())}; {tab} reads it again"

        self.add(stream, page, load, engine.config.schedd_interval)

    def _output_question(self, stream: Literal["stdout", "stderr"]) -> tuple[str, JobOutputArgs]:
        """The machine to ask for the output, and the arguments. The submit host has the files, so it is preferred."""
        job, state = self._job, self._controller.state
        args = JobOutputArgs(job=job.id, stream=stream, schedd=None, pool=None, ask_starter=not self._is_troubled())
        submit_host = state.machine(job.submit_host)
        if submit_host and submit_host.schedds[:1] == [job.schedd]:
            return submit_host.key, args
        pool = self._controller.engine.pool_options["pool"]
        return self._asker, {**args, "schedd": self._listing.queue.schedd, "pool": pool}

    def _is_troubled(self) -> bool:
        """True if a critical finding is about this job or its machine."""
        job = self._job
        grave = (each for each in self._controller.state.findings if each.active and each.severity is Severity.CRITICAL)
        return any(job.key.may_be(each.job) or (each.host == job.host and not each.job) for each in grave)
