"""Finds out one job's story: from live machines, from log files or from a recording."""

from collections.abc import Callable

from ...diagnosis.story.records import JobRecords, job_id
from ...model.job_key import JobKey
from ...model.state import Mode
from ...model.story import Story
from ...sources.files.source import FileSource
from ..engine import Engine
from ..replay.player import Player
from .incidents import look_for_incidents
from .live import StoryInquiry
from .past import read_files, read_recording

Report = Callable[[str], None]  # is called with a few words on what is being done now


async def tell_story(engine: Engine, job: JobKey, report: Report = lambda _: None) -> Story:
    """Asks the running engine about a job. Raises Problem if nothing is known of it, or its id is ambiguous."""
    job = job._replace(id=job_id(job.id))
    source = engine.source
    if isinstance(source, FileSource):
        return (await read_files(source, job, report)).story()
    case = JobRecords(job.id)
    await StoryInquiry(engine, case, job.schedd, report).run()
    if isinstance(source, Player) and not case.ad:  # nobody asked this while it was recorded
        case = await read_recording(engine, source.reader, job, report)
    if engine.mode is Mode.LIVE:
        return await look_for_incidents(engine, case, report)
    return case.story()
