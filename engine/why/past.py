"""Reads log files or a recording once more, for one job."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ...diagnosis.facts.runs.run import Origin
from ...diagnosis.story.own_records import Namesakes, OwnRecords
from ...diagnosis.story.records import JobRecords
from ...model.job_key import JobKey
from ...model.log import LogRecord
from ...model.problem import Problem
from ...model.state import Progress
from ...sources.files.source import FileSource
from ...sources.recording.reader import RecordingReader
from ..engine import Engine
from ..logs.listener import LogListener
from .choice import ambiguous

Take = Callable[[Sequence[LogRecord]], None]
Scan = Callable[[frozenset[bytes], Take], Awaitable[None]]


async def read_files(source: FileSource, job: JobKey, report: Callable[[str], None]) -> JobRecords:
    def on_progress(progress: Progress | None) -> None:
        if progress is None:
            return
        if progress.total:
            report(f"{progress.what}: {progress.done / progress.total:.0%}")
        else:
            report(progress.what)

    def name_of(origin: Origin) -> str:
        """A stand-in for the schedd's name, which log files do not hold."""
        return "/".join(filter(None, (origin.host, origin.schedd or "SchedLog")))

    case = await _read(lambda interest, take: source.scan(interest, take, on_progress), job, name_of)
    case.blind_spots += source.catalog.blind_spots
    return case


async def read_recording(
    engine: Engine, reader: RecordingReader, job: JobKey, report: Callable[[str], None]
) -> JobRecords:
    """Reads the log lines that the recording followed, up to the moment that is being played."""
    until, state = engine.clock(), engine.state

    async def scan(interest: frozenset[bytes], take: Take) -> None:
        listener = LogListener(engine.ask, interest, engine.knowledge.name_of, take)
        for frame in reader.frames():
            if frame.time > until:
                break
            for _, key, message in frame.heard:
                listener.on_message(key, message)
            await asyncio.sleep(0)

    def name_of(origin: Origin) -> str:
        if origin.schedd:
            return origin.schedd
        machine = state.machine(origin.host)
        if machine and machine.schedds:
            return machine.schedds[0]
        return origin.host or ""

    report("Reading the recording")
    sought = job if state.has_several_schedds else job._replace(schedd=None)
    case = await _read(scan, sought, name_of)
    case.now, case.schedd, case.needs_name = until, job.schedd, state.has_several_schedds
    return case


async def _read(scan: Scan, job: JobKey, name_of: Callable[[Origin], str]) -> JobRecords:
    """Scans the logs for one job. It scans them again if the first pass shows that several jobs have its id."""
    case, namesakes = JobRecords(job.id), Namesakes(job.id)

    def take(records: Sequence[LogRecord]) -> None:
        namesakes.feed(records)
        case.feed(records)

    await scan(case.interest, take)
    origins = {name_of(origin): origin for origin in namesakes.logged}
    if job.schedd:
        named = [origin for name, origin in origins.items() if job.schedd in (name, *name.split("/"))]
        if len(named) != 1:
            known = ""
            if origins:
                known = f"They tell of it as {', '.join(sorted(origins))}."
            raise Problem(f"These logs do not tell of one job {job} on {job.schedd}", known)
        if len(origins) == 1 and len(namesakes.submitted) <= 1:
            return case
        own = JobRecords(job.id, OwnRecords(named[0], has_namesakes=True))
        await scan(own.interest, own.feed)
        return own
    if len(origins) > 1:
        raise ambiguous(job.id, origins)
    if len(namesakes.submitted) > 1:
        logs = ", ".join(sorted(set(namesakes.submitted.values())))
        cure = "Give only the logs of one of them."
        if origins:
            cure = f"Add --name {min(origins)}."
        raise Problem(f"Job {job} was submitted to {len(namesakes.submitted)} schedds, by {logs}", cure)
    return case
