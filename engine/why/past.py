"""Reads log files or a recording once more, for one job."""

import asyncio
from collections.abc import Callable

from ...diagnosis.story.records import JobRecords
from ...model.state import Progress
from ...sources.files.source import FileSource
from ...sources.recording.reader import Reader
from ..engine import Engine
from ..logs.listener import LogListener


async def read_files(source: FileSource, case: JobRecords, report: Callable[[str], None]) -> None:
    def on_progress(progress: Progress | None) -> None:
        if progress:
            report(f"{progress.what}: {progress.done / progress.total:.0%}" if progress.total else progress.what)

    await source.scan(case.interest, case.feed, on_progress)
    case.blind_spots += source.catalog.blind_spots


async def read_recording(engine: Engine, reader: Reader, case: JobRecords, report: Callable[[str], None]) -> None:
    """The lines that were being followed, up to the moment that is being played."""
    listener = LogListener(engine.ask, case.interest, engine.knowledge.name_of, case.feed)
    until = engine.clock()
    report("Reading the recording")
    for frame in reader.frames():
        if frame.time > until:
            break
        for _, key, message in frame.heard:
            listener.on_message(key, message)
        await asyncio.sleep(0)
    case.now = until
