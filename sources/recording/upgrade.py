"""Brings the messages and replies of an earlier version's recording into today's shapes.

A step gets JSON that nothing has validated yet. If it raises, the frame counts as damaged.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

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


def _wait_fields(phrase: str | None) -> Any:
    """Version 2 holds a finished phrase, which always begins with "in" and the system call.

    The paths in it may hold any words, so it cannot be split safely. It goes whole into the call's name, where
    `wait_phrase` gives it back unchanged.
    """
    if not phrase:
        return None
    return {"call": phrase.removeprefix("in ")}


def _waits(news: Any) -> Any:
    return {**news, "set": [_wait_row(row) for row in news["set"]]}


def _wait_row(old: Any) -> Any:
    row = {**old}
    row["waits"] = _wait_fields(row.pop("text"))
    if "upload" in row:
        upload = {**row["upload"]}
        url = upload.pop("destination")
        row["upload"] = {**upload, "url": url, "addresses": []}
    return row


def _process_details(reply: RecordedReply) -> RecordedReply:
    return reply._replace(result={**reply.result, "waits": _wait_fields(reply.result.get("waits"))})


_STACK_HEAD = re.compile(
    r"(?P<name>.*?) \(pid (?P<pid>\d+)(?:, job (?P<job>\S+))?\) at (?P<taken>[^\n]*): (?P<state>[^\n]*)\.\n"
    r"(?:It waits (?P<waits>.*?)\.\n)?(?:It last ran (?P<idle>-?[\d,]+) s ago\.\n)?(?=\n|\Z)",
    re.DOTALL,
)
_STACK_STATES = {
    "running": "R",
    "asleep": "S",
    "blocked in the kernel": "D",
    "stopped": "T",
    "traced": "t",
    "ended": "Z",
}


def _stack_report(reply: RecordedReply) -> RecordedReply:
    """Version 2 holds the finished text: a head, and then paragraphs whose frames are indented."""
    text: str = reply.result["text"]
    head = _STACK_HEAD.match(text)
    if head is None:
        raise ValueError("a stack report has no head")
    report: dict[str, Any] = {
        "name": head["name"],
        "pid": int(head["pid"]),
        "job": head["job"],
        "taken": head["taken"],
        "state": _STACK_STATES.get(head["state"], head["state"]),
        "waits": _wait_fields(head["waits"]),
        "idle_seconds": int(head["idle"].replace(",", "")) if head["idle"] else None,
        "read_only": False,
        "tool": None,
        "samples": [],
        "problem": None,
        "kernel_stack": [],
    }
    for paragraph in text[head.end() :].strip("\n").split("\n\n"):
        title, *lines = paragraph.split("\n")
        frames = [line.removeprefix("  ") for line in lines]
        if sampled := re.fullmatch(r"(\d) of \d samples, by (.*):", title):
            report["tool"] = sampled[2]
            report["samples"] += ["\n".join(frames)] * int(sampled[1])
        elif title == "In the kernel:":
            report["kernel_stack"] = frames
        elif title.startswith("No samples:"):
            report["read_only"] = True
        elif paragraph:
            report["problem"] = paragraph.partition("samples. ")[2]
    return reply._replace(result=report)


class _Upgrade(NamedTuple):
    """The steps from one version to the next."""

    facts: dict[str, Callable[[Any], Any]]  # by the fact's name; each takes its data and returns the new data
    # By the call's name. A replay finds a reply by its arguments, so a step may have to change those too.
    replies: dict[str, Callable[[RecordedReply], RecordedReply]]
    dropped_replies: tuple[str, ...] = ()


# By the version that each one starts from.
_UPGRADES = {
    1: _Upgrade(
        facts={**pool_columns.STEPS},
        replies={"steps.survey": _survey},
        # A plan on a recording is made from the state, so nothing asks for these.
        dropped_replies=("steps.job", "steps.jobs", "steps.nodes"),
    ),
    2: _Upgrade(
        facts={"waits": _waits},
        replies={"details.process": _process_details, "stacks.sample": _stack_report},
    ),
}


def upgraded(frame: Frame, version: int) -> Frame:
    """Returns a frame of that version in today's shapes, or raises ValueError.

    The old shapes are declared nowhere, so only the steps can find that a frame does not fit.
    """
    try:
        for start, upgrade in _UPGRADES.items():
            if start >= version:
                heard = tuple(_heard(each, upgrade) for each in frame.heard)
                kept = (each for each in frame.replies if each.name not in upgrade.dropped_replies)
                frame = frame._replace(heard=heard, replies=tuple(_reply(each, upgrade) for each in kept))
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"not a frame of version {version}") from error
    return frame


def _heard(heard: Heard, upgrade: _Upgrade) -> Heard:
    step = upgrade.facts.get(heard.message.get("fact", ""))
    if step is None or "data" not in heard.message:
        return heard
    return heard._replace(message={**heard.message, "data": step(heard.message["data"])})


def _reply(reply: RecordedReply, upgrade: _Upgrade) -> RecordedReply:
    step = upgrade.replies.get(reply.name)
    return step(reply) if step else reply
