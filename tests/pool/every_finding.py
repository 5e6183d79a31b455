"""Run on a node: watches it, and when told how many more samples to take, prints every finding that ever showed."""

import asyncio
import json
import sys

from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.engine import LOCAL
from condortop.engine.opening import build_engine


def alarms(state):
    """A loaded machine leaves stray lines in the logs, which are rightly noted."""
    return [each for each in state.findings if (each.kind, each.severity.value) != ("unexplained-error", "info")]


async def main():
    engine = build_engine(parse([]), Config())
    seen = {}
    engine.subscribe(lambda: seen.update({each.id: each.summary for each in alarms(engine.state)}))
    engine.subscribe(lambda: seen.update({each.what: each.why for each in engine.state.blind_spots if each.blocking}))
    async with engine:
        await engine.until(lambda state: state.machines and state.machines[LOCAL].time)
        print("watching", flush=True)
        for _ in range(int(await asyncio.to_thread(sys.stdin.readline))):
            last = engine.state.machines[LOCAL].time
            await engine.until(lambda state, last=last: state.machines[LOCAL].time > last + 1)
    print(json.dumps(list(seen.items())))


asyncio.run(main())
