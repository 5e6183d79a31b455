"""Carries a rescue's files from the probe that has them to the step that writes them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from ..model.plan import Feed, Step
from ..model.problem import Problem
from ..sources.remote.rescues import FEED, READ, ReadArgs
from ..sources.remote.steps import STOP
from .watcher import Watcher

FILES_ASKED_FOR = 500


@contextlib.asynccontextmanager
async def feeding(watcher: Watcher, plan: str, step: Step) -> AsyncGenerator[None]:
    """Feeds files to the step for as long as it runs. Does nothing for a step that takes no files."""
    if step.feed is None:
        yield
        return
    carrying = asyncio.ensure_future(_carry(watcher, str(step.order["stream"]), step.host, step.feed))
    try:
        yield
    except BaseException:  # the step must be stopped, or it would wait for more files
        carrying.cancel()
        with contextlib.suppress(Problem):
            await watcher.ask(step.host, STOP, {"plan": plan})
        raise
    finally:
        carrying.cancel()


async def _carry(watcher: Watcher, stream: str, to: str, feed: Feed) -> None:
    finished = offset = 0
    try:
        while finished < len(feed.wanted):
            wanted = list(feed.wanted[finished : finished + FILES_ASKED_FOR])
            args = ReadArgs(path=feed.path, follow=list(feed.followed), wanted=wanted, first=finished, offset=offset)
            batch = await watcher.ask(feed.host, READ, args)
            if not batch["pieces"]:
                raise Problem("its machine sent nothing")
            await watcher.ask(to, FEED, {"stream": stream, "pieces": batch["pieces"], "failure": None})
            finished, offset = finished + batch["finished"], batch["offset"]
    except Problem as problem:
        with contextlib.suppress(Problem):  # the step's own call then fails too
            await watcher.ask(to, FEED, {"stream": stream, "pieces": [], "failure": problem.why})
