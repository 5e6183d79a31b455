"""Run on a node: prints its slots and processes as the screen gets them, and the replies to the given calls.

`snapshot.py CALLS HOST` looks at another node, over SSH.
"""

import asyncio
import json
import sys
from typing import Any

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.problem import Problem
from condortop.sources.remote.protocol import Call, Effect


async def reply(engine, key, name, args):
    try:
        return await engine.ask(key, Call[Any, Any](name, Effect.LOOKS), args)
    except Problem as problem:
        return {"problem": str(problem)}


async def main():
    engine = Engine(Config())
    async with engine:
        key, patience = (engine.open_host(sys.argv[2]), 180) if sys.argv[2:] else (engine.open_local(), 8)
        await engine.until(lambda state: state.machines and state.machines[key].complete, patience)
        replies = [await reply(engine, key, *call) for call in json.loads(sys.argv[1])]
    machine = engine.state.machines[key]
    slots, processes = ([each._asdict() for each in rows] for rows in (machine.slots, machine.processes.values()))
    print(json.dumps({"slots": slots, "processes": processes, "replies": replies}))


asyncio.run(main())
