"""Brings the messages and replies of an earlier version's recording into today's shapes.

A step gets JSON that nothing has validated yet. If it raises, the frame counts as damaged.
"""

from collections.abc import Callable
from typing import Any

from . import pool_columns
from .frames import Frame, Heard, RecordedReply


def _survey(reply: RecordedReply) -> RecordedReply:
    survey = dict(reply.result)
    folder = survey.pop("shelter")
    trouble = {"why": folder["why"], "cure": folder.get("cure", "")} if "why" in folder else None
    survey["rescue_dir"] = {"path": folder["path"] or "", "free": folder.get("free"), "trouble": trouble}
    survey["runs"] = [_surveyed_job(run) for run in survey["runs"]]
    return reply._replace(result=survey)


def _surveyed_job(run: Any) -> Any:
    amount = {name: run[name] for name in ("size", "files", "at_least")} if "size" in run else None
    trouble = {"why": run["unreadable"], "cure": ""} if run.get("unreadable") else None
    state = {True: "ended", False: "running", None: "unknown"}[run["ended"]]
    return {**run, "owner": run["user"], "state": state, "amount": amount, "sandbox_trouble": trouble}


# By the fact's name: its data in, its data out.
_FACTS_OF_1: dict[str, Callable[[Any], Any]] = {
    **pool_columns.STEPS,
}

# By the call's name. A replay finds a reply by its arguments, so a step may have to change those too.
_REPLIES_OF_1: dict[str, Callable[[RecordedReply], RecordedReply]] = {
    "steps.survey": _survey,
}
# A plan on a recording is made from the state, so nothing asks for these.
_NEVER_REPLAYED = ("steps.job", "steps.jobs", "steps.nodes")


def from_version_1(frame: Frame) -> Frame:
    """Raises ValueError. The old shapes are declared nowhere, so only the steps can find that a frame does not fit."""
    try:
        replies = tuple(_reply(each) for each in frame.replies if each.name not in _NEVER_REPLAYED)
        return frame._replace(heard=tuple(map(_heard, frame.heard)), replies=replies)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("not a frame of version 1") from error


def _heard(heard: Heard) -> Heard:
    step = _FACTS_OF_1.get(heard.message.get("fact", ""))
    if step is None or "data" not in heard.message:
        return heard
    return heard._replace(message={**heard.message, "data": step(heard.message["data"])})


def _reply(reply: RecordedReply) -> RecordedReply:
    step = _REPLIES_OF_1.get(reply.name)
    return step(reply) if step else reply
