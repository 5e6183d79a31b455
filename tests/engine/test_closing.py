import asyncio
import contextlib

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine


async def test_the_engine_closes_though_a_source_misses_its_cancellation():
    began, missed = asyncio.Event(), []

    async def reconnecting():
        began.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        missed.append(True)
        await asyncio.Event().wait()

    async with Engine(Config()) as engine:
        engine._spawn(reconnecting)
        await began.wait()
    assert missed == [True]
