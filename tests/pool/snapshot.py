"""Run on a node: prints its slots and processes as the screen gets them, and the replies to the given calls."""

import asyncio
import json
import sys
from typing import Any

from condortop.engine.config.settings import Config
from condortop.engine.engine import LOCAL, Engine
from condortop.model.problem import Problem
from condortop.sources.remote.protocol import Call, Effect


async def reply(engine, name, args):
    try:
        return await engine.ask(LOCAL, Call[Any, Any](name, Effect.LOOKS), args)
    except Problem as problem:
        return {"problem": str(problem)}


async def main():
    engine = Engine(Config())
    engine.open_local()
    async with engine:
        await engine.until(lambda state: state.machines and state.machines[LOCAL].complete, 8)
        replies = [await reply(engine, *call) for call in json.loads(sys.argv[1])]
    machine = engine.state.machines[LOCAL]
    slots, processes = ([each._asdict() for each in rows] for rows in (machine.slots, machine.processes.values()))
    print(json.dumps({"slots": slots, "processes": processes, "replies": replies}))


asyncio.run(main())
