"""Carries a rescue's files from the probe that has them to the step that writes them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from ..model.plan import Feed, Step
from ..model.problem import Problem
from ..sources.remote.rescues import FEED, READ, PieceBatch, ReadArgs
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
    """Each batch is read while the one before it is being written."""

    def read(first: int, offset: int) -> asyncio.Future[PieceBatch] | None:
        wanted = list(feed.wanted[first : first + FILES_ASKED_FOR])
        args = ReadArgs(path=feed.path, follow=list(feed.followed), wanted=wanted, first=first, offset=offset)
        return asyncio.ensure_future(watcher.ask(feed.host, READ, args)) if wanted else None

    finished, reading = 0, read(0, 0)
    try:
        while reading:
            batch = await reading
            if not batch["pieces"]:
                raise Problem("its machine sent nothing")
            finished += batch["finished"]
            reading = read(finished, batch["offset"])
            await watcher.ask(to, FEED, {"stream": stream, "pieces": batch["pieces"], "failure": None})
    except Problem as problem:
        with contextlib.suppress(Problem):  # the step's own call then fails too
            await watcher.ask(to, FEED, {"stream": stream, "pieces": [], "failure": problem.why})
    finally:
        if reading:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
