"""Reads log files or a recording once more, for one job."""

import asyncio
from collections.abc import Callable
from typing import Any

from ...diagnosis.story.records import JobRecords
from ...model.problem import Problem
from ...model.state import Progress
from ...sources.files.source import FileSource
from ...sources.recording.reader import Reader
from ..engine import Engine
from ..logs.job_logs import JobLogs
from ..logs.store import Logs


async def read_files(source: FileSource, case: JobRecords, report: Callable[[str], None]) -> None:
    def on_progress(progress: Progress | None) -> None:
        if progress:
            report(f"{progress.what}: {progress.done / progress.total:.0%}" if progress.total else progress.what)

    await source.scan(case.interest, case.feed, on_progress)
    case.blind_spots += source.catalog.blind_spots


async def read_recording(engine: Engine, reader: Reader, case: JobRecords, report: Callable[[str], None]) -> None:
    """The lines that were being followed, up to the moment that is being played."""
    logs, job_logs = Logs(_nobody_to_ask, lambda: case.interest), JobLogs()
    names = {key: machine.name for key, machine in engine.state.machines.items()}
    until = engine.clock()
    report("Reading the recording")
    for frame in reader.frames():
        if frame.time > until:
            break
        for _, key, message in frame.heard:
            fact = str(message.get("fact", ""))
            if part := job_logs if fact.startswith("job_logs") else logs if fact.startswith("log") else None:
                case.feed(part.receive(key, names.get(key, key), message))
        await asyncio.sleep(0)
    case.now = until


async def _nobody_to_ask(*_: object) -> Any:
    raise Problem("not recorded")
