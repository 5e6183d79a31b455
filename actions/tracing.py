"""Words a test job's stages, and looks for the cause where it stopped."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from ..model.investigation import Investigation, Outcome, Topic, Trial, lines_of
from ..model.job_key import JobKey
from ..model.plan import StepLine, StepState
from ..model.problem import Problem
from ..model.story import Story
from ..model.text import duration
from ..sources.remote.trace import StageRow, TraceOrder
from .watcher import Watcher

TellStory = Callable[[JobKey], Awaitable[Story]]

_STATES = {
    Outcome.FAILED: StepState.FAILED,
    Outcome.DIFFERS: StepState.NO_EFFECT,
    Outcome.SOUND: StepState.DONE,
    Outcome.NOT_RUN: StepState.SKIPPED,
}
_MOST_TOLD = 2  # failed tests, in the outcome
_CLOCK_SLACK = 3  # seconds


def stage_line(row: StageRow) -> StepLine:
    took = duration(round(row["seconds"])) if row["seconds"] >= 1 else "<1s"  # the queue's times are whole seconds
    text = f"{row['stage']:<6} {took:>5}  "
    if row["passed"]:
        return StepLine(text + row["text"], StepState.DONE)
    return StepLine(f"{text}STOPPED: {row['text']}", StepState.FAILED)


async def investigate_stop(
    watcher: Watcher, tell_story: TellStory | None, order: TraceOrder, stop: StageRow, submit_host: str
) -> tuple[str, list[StepLine]]:
    """Returns what was found, in sentences, and a line for each test."""
    node = None
    if stop["stage"] != "submit":
        node = order["host"] or stop["host"]
    hosts = list(dict.fromkeys(filter(None, (node, submit_host))))
    tested = await asyncio.gather(*map(watcher.investigate, hosts))
    investigations = [_without_old_errors(each, stop["sent"]) for each in tested]
    lines = [line for each in investigations for line in _lines(each, in_full=each is investigations[0])]
    found = _failures(investigations, in_logs=False)
    if stop["stage"] == "match" and tell_story and not found:
        found = await _why_it_waits(tell_story, JobKey(order["schedd"], stop["job"] or ""))
    found += _failures(investigations, in_logs=True)[:1]
    found += [f"On {each.host}, {each.differences}." for each in investigations if each.differences]
    if not found:
        found.append("No test found the cause.")
    if stop["stage"] == "submit":
        found.append("If the schedd turns only this account away, name another user.")
    for each in investigations:
        if each.needs_opening:
            found.append(f"To test it from inside: condortop check --host {shlex.quote(each.host)}")
    return " ".join(found), lines


async def _why_it_waits(tell_story: TellStory, job: JobKey) -> list[str]:
    try:
        story = await tell_story(job)
    except Problem as problem:
        return [f"Why it waits could not be examined: {problem.why.rstrip('.')}."]
    return list(filter(None, (story.summary, story.remedy)))


def _without_old_errors(investigation: Investigation, sent: float) -> Investigation:
    """An error that a log had before the job was sent is listed, but is not given as the cause."""

    def judged(test: Trial) -> Trial:
        if test.time is None or test.time >= sent - _CLOCK_SLACK:
            return test
        return test._replace(outcome=Outcome.DIFFERS, text=f"from before the job, {test.text}")

    return replace(investigation, tests=tuple(map(judged, investigation.tests)))


def _failures(investigations: list[Investigation], in_logs: bool) -> list[str]:
    failed = [(each.host, test) for each in investigations for test in each.failed]
    chosen = [(host, test) for host, test in failed if (test.topic is Topic.LOGS) == in_logs]
    return [f"On {host}, {test.text.rstrip('.')}. {test.remedy}".strip() for host, test in chosen[:_MOST_TOLD]]


def _lines(investigation: Investigation, in_full: bool) -> Iterator[StepLine]:
    yield StepLine(f"{investigation.host}:", StepState.WAITING)
    sound = [test for test in investigation.tests if test.outcome is Outcome.SOUND and not in_full]
    for outcome, line in lines_of(test for test in investigation.tests if test not in sound):
        yield StepLine(f"  {line}", _STATES[outcome])
    if sound:
        yield StepLine(f"  {', '.join(test.topic.value for test in sound)} (sound)", StepState.DONE)
