"""`condortop why JOB`."""

import argparse
import asyncio
import json
import shutil
import sys

from ..diagnosis.story.records import job_id
from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..engine.why.story import tell_story
from ..model.finding import BlindSpot
from ..model.job_key import JobKey
from ..model.problem import Problem
from ..model.state import Mode, Progress
from ..model.story import Story
from ..model.text import iso_time, printable
from ..widgets.base.spans import text_of, wrap
from ..widgets.findings.story_text import advice_rows, attempt_rows, timeline_rows, verdict_rows
from .output import SCHEMA, blind_spot_json
from .progress import showing_progress
from .prompts import TerminalPrompter

MOST_LINES = 120
MOST_ATTEMPTS = 30
UNSEEN = 3


def run(options: argparse.Namespace, config: Config) -> int:
    try:
        job = JobKey(options.name, job_id(options.job))
        story = asyncio.run(_find(build_engine(options, config, pool=False), job))
    except Problem as problem:
        if options.json:  # a script gets JSON even when the call fails
            unseen = BlindSpot(None, "the job", problem.why, problem.cure)
            print(as_json(Story(JobKey(options.name, options.job), verdict=(str(problem),), blind_spots=(unseen,))))
        raise
    width = shutil.get_terminal_size((160, 0)).columns
    if options.json:
        print(as_json(story))
    else:
        print(as_text(story, width, wrapped=sys.stdout.isatty()))
    return UNSEEN if any(spot.blocking for spot in story.blind_spots) else 0


async def _find(engine: Engine, job: JobKey) -> Story:
    engine.prompter.to = TerminalPrompter()

    def report(what: str) -> None:
        engine.report_progress(Progress(what, 0))
        if engine.mode is Mode.FILES:
            engine.step()

    with showing_progress(engine):
        if engine.mode is Mode.FILES:  # the engine is not started, since the rules need not read the files too
            return await tell_story(engine, job, report=report)
        async with engine:
            await engine.until(lambda _: engine.finished)
            if engine.problem:
                raise engine.problem
            return await tell_story(engine, job, report=report)


def as_json(story: Story) -> str:
    def stamp(time: float | None) -> str | None:
        return None if time is None else iso_time(time, story.zoned)

    attempts = [
        {
            "host": each.host,
            "started": stamp(each.started),
            "ended": stamp(each.ended),
            "outcome": each.outcome,
            "cause": each.cause,
        }
        for each in story.attempts
    ]
    timeline = [
        {"time": stamp(each.time), "host": each.host, "source": each.source, "line": each.line, "text": each.text}
        for each in story.timeline
    ]
    blind_spots = [blind_spot_json(spot) for spot in story.blind_spots]
    body = {
        "job": story.job.id,
        "schedd": story.job.schedd,
        "summary": story.summary,
        "attempts": attempts,
        "timeline": timeline,
    }
    return json.dumps({"schema": SCHEMA, **body, "blind_spots": blind_spots}, indent=2)


def as_text(story: Story, width: int, wrapped: bool = False) -> str:
    """Returns the story as text. The verdict comes last, where a terminal still shows it."""
    title = f"Job {story.name}"
    if story.status:
        title += f": {story.status}"
    timeline: list[str] = []
    if len(story.timeline) > MOST_LINES:
        timeline.append(f"({len(story.timeline) - MOST_LINES:,} earlier lines are in --json)")
    timeline += [" ".join(text_of(row).splitlines()) for row, _ in timeline_rows(story, story.timeline[-MOST_LINES:])]
    parts = [[title], timeline]
    for rows in (attempt_rows(story, width, MOST_ATTEMPTS), [*verdict_rows(story), *advice_rows(story)]):
        lines: list[str] = []
        for row, indent in rows:
            if wrapped:
                lines += map(text_of, wrap(row, width, indent))
            else:
                lines.append(text_of(row))
        parts.append(lines)
    return "\n\n".join("\n".join(printable(line).rstrip() for line in part) for part in parts if part)
