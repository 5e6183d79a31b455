"""Finds out one job's story: from live machines, from log files or from a recording."""

from collections.abc import Callable

from ...diagnosis.story.records import JobRecords, job_id
from ...model.story import Story
from ...sources.files.source import FileSource
from ..engine import Engine
from ..replay.player import Player
from .live import Inquiry
from .past import read_files, read_recording

Report = Callable[[str], None]  # what is being done now


async def tell_story(
    engine: Engine, job: str, submit_host: str | None = None, report: Report = lambda _: None
) -> Story:
    """The engine must be running. Raises Problem when nothing is known of the job."""
    case = JobRecords(job_id(job))
    source = engine.source
    if isinstance(source, FileSource):
        await read_files(source, case, report)
        return case.story()
    await Inquiry(engine, case, submit_host, report).run()
    if isinstance(source, Player) and not case.ad:  # nobody asked this while it was recorded
        case = JobRecords(case.job)
        await read_recording(engine, source.reader, case, report)
    return case.story()
